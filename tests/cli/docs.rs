//! The reference pages and the chart's CRD are the program's own words. `make docs` rewrites them.

use std::fs;
use std::path::PathBuf;

use crate::sandbox::{ROOT, Sandbox};

const NOTICE: &str = "<!-- Generated from the code by `make docs`. -->";

fn assert_current(page: &str, text: &str) {
    let path = format!("{ROOT}/{page}");
    if std::env::var_os("PLIMSOLL_UPDATE_DOCS").is_some() {
        fs::write(&path, text).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == text, "{page} is out of date: run `make docs`");
}

fn printed(call: &str) -> String {
    let run = Sandbox::new().run(call);
    run.assert(0, "").stdout.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// A command's `--help`: the text before its arguments, and each argument as a row of a table.
fn help_of(command: &str) -> (String, Vec<(String, String)>) {
    let help = printed(&format!("{command} --help"));
    let mut lines = help.lines().peekable();
    let is_heading = |line: &str| line.ends_with(':') && !line.contains(' ');
    let opening: Vec<_> = std::iter::from_fn(|| lines.next_if(|line| !is_heading(line))).collect();
    let mut rows: Vec<(String, String)> = Vec::new();
    for line in lines.filter(|line| !line.is_empty() && !is_heading(line)) {
        let text = line.trim_start();
        if line.len() - text.len() <= 6 {
            let (name, meaning) = text.split_once("  ").unwrap_or((text, ""));
            rows.push((name.to_owned(), meaning.trim().to_owned()));
        } else {
            let (_, meaning) = rows.last_mut().unwrap();
            *meaning = format!("{meaning} {text}").trim().to_owned();
        }
    }
    rows.retain(|(name, _)| name != "-h, --help");
    (opening.join("\n").trim().to_owned(), rows)
}

fn table<'r>(rows: impl Iterator<Item = &'r (String, String)>) -> String {
    let row = |(name, meaning): &(String, String)| format!("| `{name}` | {meaning} |\n");
    let rows: String = rows.map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

#[test]
fn the_command_reference_is_current() {
    let overview = printed("--help");
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = listed.map_while(|line| line.split_whitespace().next());
    let helps: Vec<_> = commands.filter(|it| *it != "help").map(|it| (it, help_of(it))).collect();
    let takers = |row: &(String, String)| -> Vec<&str> {
        helps.iter().filter(|(_, (_, rows))| rows.contains(row)).map(|(name, _)| *name).collect()
    };
    let is_shared = |row: &(String, String)| row.0.starts_with('-') && takers(row).len() > 2;

    let mut page = format!("# Commands\n\n{NOTICE}\n\n```text\n{overview}```\n");
    let mut shared = Vec::new();
    for (command, (opening, rows)) in &helps {
        page += &format!("\n## {command}\n\n```text\n{opening}\n```\n");
        page += &table(rows.iter().filter(|row| !is_shared(row)));
        if rows.iter().any(is_shared) {
            page += "\nIt also takes [shared flags](#shared-flags).\n";
        }
        shared.extend(rows.iter().filter(|row| is_shared(row) && takers(row)[0] == *command));
    }
    page += "\n## Shared flags\n";
    shared.sort_by_key(|row| takers(row));
    for rows in shared.chunk_by(|one, other| takers(one) == takers(other)) {
        page += &format!("\nThese are for `{}`.\n", takers(rows[0]).join("`, `"));
        page += &table(rows.iter().copied());
    }
    assert_current("docs/cli.md", &page);
}

#[test]
fn every_link_of_the_manual_leads_somewhere() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    let folders = [PathBuf::from(ROOT), PathBuf::from(ROOT).join("docs")];
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let pages = files.map(|file| file.unwrap().path());
    let (mut links, mut broken) = (0, Vec::new());
    for page in pages.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, place) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let there = fs::read_to_string(&file).unwrap_or_default();
            let mut headings = there.lines().filter(|line| line.starts_with('#'));
            links += 1;
            if !file.exists() || !(place.is_empty() || headings.any(|it| anchor(it) == place)) {
                broken.push(format!("{}: {target}", page.display()));
            }
        }
    }
    assert!(links > 100 && broken.is_empty(), "{links} links, of which broken: {broken:#?}");
}

#[test]
fn the_control_reference_is_current() {
    let index = printed("explain");
    let controls = index.lines().skip(2).map(|row| row.split_whitespace().nth(1).unwrap());
    let mut page = format!(
        "# Controls\n\n{NOTICE}\n\n`plimsoll explain CONTROL` prints a section of this page. \
         `containers[*]` stands for init and ephemeral containers too.\n\n{index}"
    );
    for control in controls {
        page += &format!("\n{}", printed(&format!("explain {control}")));
    }
    assert_current("docs/controls.md", &page);
}

#[test]
fn the_charts_crd_is_current() {
    assert_current("charts/plimsoll/files/crd.yaml", &printed("crd"));
}

/// The YAML blocks of a page that hold an object of this kind.
fn objects_on(page: &str, kind: &str) -> Vec<String> {
    let text = fs::read_to_string(format!("{ROOT}/{page}")).unwrap();
    let blocks = text.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
    blocks.filter(|block| block.contains(&format!("\nkind: {kind}\n"))).map(str::to_owned).collect()
}

#[test]
fn the_manuals_exemptions_and_configuration_can_be_read() {
    let sandbox = Sandbox::new();
    let exemptions = objects_on("docs/exemptions.md", "PodSecurityExemption");
    sandbox.write("exemptions.yaml", exemptions.join("---\n"));
    sandbox.write("config.yaml", &objects_on("docs/configuration.md", "Configuration")[0]);
    let ledger = sandbox.run("exemptions --format json --config config.yaml exemptions.yaml");
    let read = ledger.assert(0, "").json()["exemptions"].as_array().unwrap().len();
    assert_eq!(read, exemptions.len());
    assert!(read >= 5);
}

#[test]
fn the_readme_shows_what_the_commands_print() {
    let readme = fs::read_to_string(format!("{ROOT}/README.md")).unwrap();
    let examples = readme.split("```console\n$ plimsoll ").skip(1);
    let examples: Vec<_> =
        examples.filter_map(|it| it.split_once("```")?.0.split_once('\n')).collect();
    assert_eq!(examples.len(), 2);
    for (call, shown) in examples {
        let printed = Sandbox::new().command(call).current_dir(ROOT).output().unwrap().stdout;
        assert_eq!(String::from_utf8(printed).unwrap(), shown, "{call}");
    }
}
