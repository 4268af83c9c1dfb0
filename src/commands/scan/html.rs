//! One page that needs no other file. Without its script it lacks only the filter.

use std::fmt::Display;
use std::io::{self, Write};

use super::wording::{
    Needed, SHADOWED, UNKNOWN, blockers, needed_worst_first, upcoming, violating, worst_first,
};
use crate::checks::Danger;
use crate::commands::output::phrases::{counted, granted};
use crate::commands::output::terminal::printable;
use crate::commands::survey::readiness::{Readiness, Survey};
use crate::commands::survey::{Group, Remark, Status, Summary};

const MOST_BLOCKERS: usize = 8;

pub fn write(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    write!(
        out,
        r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>Pod Security readiness</title>
<style>
{style}</style>
<h1>Pod Security readiness</h1>
<p class="muted">{source} · Kubernetes {release} · {time} · plimsoll {version}</p>
"#,
        style = include_str!("page.css"),
        source = text(&survey.reading.source),
        release = survey.release,
        time = survey.now.strftime("%Y-%m-%d %H:%M UTC"),
        version = env!("CARGO_PKG_VERSION"),
    )?;
    let reading = &survey.reading;
    for (class, lines) in [("error", &reading.errors), ("warning", &reading.warnings)] {
        for line in lines {
            writeln!(out, r#"<p class="notice {class}"><b>{class}:</b> {}</p>"#, text(line))?;
        }
    }
    writeln!(out, r#"<div class="cards">"#)?;
    readiness(survey, out)?;
    dangers(survey, out)?;
    commonest(survey, out)?;
    writeln!(out, "</div>")?;
    table(survey, out)?;
    writeln!(out, "<script>\n{}</script>\n</html>", include_str!("page.js"))
}

/// Whatever came from a manifest or a cluster goes through this.
fn text(value: impl Display) -> String {
    quick_xml::escape::escape(printable(&value.to_string())).into_owned()
}

fn readiness(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, r#"<section class="card"><h2>Readiness</h2>"#)?;
    chart("namespace", &survey.namespaces.iter().map(|it| it.status).collect::<Vec<_>>(), out)?;
    chart(
        "workload",
        &survey.workloads().map(|(_, it)| it.found.status()).collect::<Vec<_>>(),
        out,
    )?;
    writeln!(out, "</section>")
}

fn chart(noun: &str, statuses: &[Status], out: &mut dyn Write) -> io::Result<()> {
    let count = |status| (status, statuses.iter().filter(|it| **it == status).count());
    let counts: Vec<_> = Status::ALL.into_iter().map(count).filter(|it| it.1 > 0).collect();
    let ready = statuses.iter().filter(|it| **it <= Status::ReadyWithPatches).count();
    let all = counted(statuses.len(), noun);
    write!(out, r#"<p class="figure"><b>{ready}</b> of {all} ready</p><div class="stack">"#)?;
    for (status, count) in &counts {
        write!(out, r#"<span class="{}" style="flex-grow:{count}"></span>"#, status.name())?;
    }
    write!(out, r#"</div><ul class="legend">"#)?;
    for (status, count) in &counts {
        write!(out, r#"<li class="{}">{} <b>{count}</b></li>"#, status.name(), status.words())?;
    }
    writeln!(out, "</ul>")
}

/// Counts each workload under the worst that it needs.
fn dangers(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, r#"<section class="card"><h2>Worst need, in workloads</h2>"#)?;
    for danger in Danger::ALL {
        let count = survey.workloads().filter(|(_, it)| it.found.danger() == Some(danger)).count();
        writeln!(
            out,
            r#"<button class="danger" value="{danger}"><span><span class="badge {danger}">{danger}</span></span><span>The pod can {}.</span><b>{count}</b></button>"#,
            danger.meaning()
        )?;
    }
    writeln!(out, "</section>")
}

fn commonest(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, r#"<section class="card"><h2>Commonest blockers, in workloads</h2>"#)?;
    let blockers = blockers(survey);
    let Some(&(_, most)) = blockers.first() else {
        return writeln!(out, r#"<p class="muted">No control blocks a workload.</p></section>"#);
    };
    for (control, count) in blockers.into_iter().take(MOST_BLOCKERS) {
        writeln!(
            out,
            r#"<button class="blocker" value="{control}"><code>{control}</code><span><i style="width:{}%"></i></span><b>{count}</b></button>"#,
            count * 100 / most
        )?;
    }
    writeln!(out, "</section>")
}

fn table(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    let option = |it: Status| format!(r#"<option value="{}">{}</option>"#, it.name(), it.words());
    write!(
        out,
        r#"<section class="card"><h2>Workloads by namespace, the most dangerous first</h2>
<p class="muted"><b>Ready</b>: admitted as it is, by existing exemptions too. <b>Ready with patches</b>: admitted once
plimsoll has filled in safe defaults. <b>Today</b> is the level that a namespace enforces, and <b>target</b> the one that it was scanned for.
Its <b>floor</b> is the strictest of Kubernetes' own levels that its pods pass with no patch and no exemption. Keep that on the label
<code>pod-security.kubernetes.io/enforce</code>, where Kubernetes itself enforces it, even if plimsoll is removed.</p>
<div class="filter" hidden>
<input id="words" type="search" aria-label="Filter" placeholder="Filter by namespace, workload, control or value">
<select id="status" aria-label="Status"><option value="">any status</option>{}</select>
<output id="shown" class="muted"></output>
</div>
<table>
<thead><tr><th>Workload</th><th>Pods</th><th>Status</th><th>Details</th></tr></thead>
"#,
        Status::ALL.map(option).concat()
    )?;
    for (namespace, groups) in worst_first(survey) {
        heading(namespace, out)?;
        groups.into_iter().try_for_each(|group| row(group, out))?;
        writeln!(out, "</tbody>")?;
    }
    writeln!(out, "</table></section>")
}

fn badge(status: Status) -> String {
    format!(r#"<span class="badge {}">{}</span>"#, status.name(), status.words())
}

fn heading(namespace: &Readiness, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        r#"<tbody><tr class="namespace" data-status="{}"><th>{}</th><td>{}</td><td>{}</td><td>today <b>{}</b> · target <b>{}</b> · floor <b>{}</b>{}</td></tr>"#,
        namespace.status.name(),
        text(namespace.name()),
        namespace.pods(),
        badge(namespace.status),
        namespace.enforce.map_or("unknown".into(), |it| it.brief()),
        namespace.target.brief(),
        namespace.floor.map_or("unknown", |it| it.name()),
        namespace.asides().map(|aside| format!(" · {aside}")).collect::<String>(),
    )
}

fn row(
    Group { owner, pods, violators, found }: &Group<Summary>,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(
        out,
        r#"<tr data-status="{}" data-blockers="{}" data-danger="{}"><td><span class="muted">{}</span> {}</td><td>{pods}</td><td>{}</td><td><dl>"#,
        found.status().name(),
        found.blocking().join(" "),
        found.danger().map_or("", Danger::name),
        text(&owner.kind),
        text(&owner.name),
        badge(found.status()),
    )?;
    let mut detail = |term: &str, lines: Vec<String>| match lines.is_empty() {
        true => Ok(()),
        false => write!(out, "<dt>{term}</dt><dd>{}</dd>", lines.join("</dd><dd>")),
    };
    let listed = |list: String| Vec::from_iter((!list.is_empty()).then(|| text(list)));
    let need = |Needed { entry, danger, risk }: &Needed| {
        let (what, why) = (led_by(&entry.control, &granted(entry)), text(risk.why));
        match danger {
            Danger::Container => {
                format!(r#"<span class="badge container">container</span> {what}"#)
            }
            _ => format!(
                r#"<span class="badge {danger}">{danger}</span> {what} <span class="muted">· the pod {why}</span>"#
            ),
        }
    };
    let needs = |all: &[Needed]| all.iter().map(need).collect();
    let remarks =
        |all: &[Remark]| all.iter().map(|it| led_by(it.control, &it.to_string())).collect();
    detail("needs", needs(&needed_worst_first(found)))?;
    detail("unknown", Vec::from_iter((found.status() == Status::Unknown).then(|| UNKNOWN.into())))?;
    detail("change", found.remedies.advised().iter().map(text).collect())?;
    detail("violating", violators.iter().map(|it| text(violating(it))).collect())?;
    detail("must fix", remarks(&found.admission.errors))?;
    detail("floor", Vec::from_iter(found.admission.is_shadowed().then(|| SHADOWED.into())))?;
    detail("patches", listed(found.patches().join(", ")))?;
    detail("excused by", listed(found.exemptions().join(", ")))?;
    detail(
        "in an outage",
        found.waits().iter().map(|why| text(format!("waits: {why}"))).collect(),
    )?;
    detail("exempt", Vec::from_iter(found.admission.exempt.map(|by| format!("by its {by}"))))?;
    for (version, entries) in upcoming(found) {
        detail(&format!("from {version}"), needs(&entries))?;
    }
    detail("warnings", remarks(&found.admission.warnings))?;
    writeln!(out, "</dl></td></tr>")
}

/// A line that begins with a control's name, which is made to stand out.
fn led_by(control: &str, line: &str) -> String {
    format!("<b>{}</b>{}", text(control), text(line.strip_prefix(control).unwrap_or(line)))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    /// As WCAG 2 defines it.
    fn contrast(a: [f64; 3], b: [f64; 3]) -> f64 {
        let linear =
            |c: f64| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) };
        let [a, b] = [a, b]
            .map(|it| it.map(linear))
            .map(|[r, g, b]| 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05);
        a.max(b) / a.min(b)
    }

    /// The colours that a `:root` rule names.
    fn palette(rule: &str) -> HashMap<&str, [f64; 3]> {
        let colour = |hex: &str| {
            let digits = hex.len() / 3;
            let channel = |at: usize| hex[at * digits..][..digits].repeat(2 / digits);
            [0, 1, 2].map(|at| f64::from(u8::from_str_radix(&channel(at), 16).unwrap()) / 255.0)
        };
        let settings = rule.split('}').next().unwrap().split(';');
        let colours = settings.filter_map(|it| it.trim().strip_prefix("--")?.split_once(": #"));
        colours.map(|(name, hex)| (name, colour(hex))).collect()
    }

    #[test]
    fn text_has_the_usual_contrast_in_the_light_and_the_dark() {
        assert_eq!(contrast([0.0; 3], [1.0; 3]).round(), 21.0);
        let style = include_str!("page.css");
        let tint = style.split_once("in srgb, var(--tone) ").unwrap().1.split_once('%').unwrap().0;
        let tint = tint.parse::<f64>().unwrap() / 100.0;
        let themes: Vec<_> = style.split(":root {").skip(1).map(palette).collect();
        assert_eq!(themes.len(), 2);
        for theme in themes {
            for name in ["ready", "patched", "unknown", "needs", "node"] {
                let (tone, card) = (theme[name], theme["card"]);
                let badge = [0, 1, 2].map(|at| tint * tone[at] + (1.0 - tint) * card[at]);
                assert!(contrast(tone, badge) >= 4.5, "{name}: {}", contrast(tone, badge));
            }
            for text in ["ink", "muted"] {
                for ground in ["page", "card", "band"] {
                    assert!(contrast(theme[text], theme[ground]) >= 4.5, "{text} on {ground}");
                }
            }
        }
    }
}
