//! Warnings that the API server will pass on whole.
//!
//! It drops a warning with a control character. And once a request's warnings, from all sources,
//! pass 4,096 characters, it cuts every one of them to 256.

use std::fmt::Display;

use crate::checks::Finding;
use crate::patch::{Patch, PatchKind};
use crate::pod::{Os, Pod};
use crate::standard::shortened;

const REQUEST_BUDGET: usize = 4096;
const CUT_LENGTH: usize = 256;
/// The shares of the two phases, which leave a little for the API server's own warnings.
const VALIDATING_BUDGET: usize = 2600;
const MUTATING_BUDGET: usize = 1200;
const LINE_LENGTH: usize = 420;
/// More lines than can ever fit, so that no words are made for the rest.
const MOST_LINES: usize = 32;

#[derive(Debug, Default)]
pub struct Warnings {
    /// In the built-in's words, which are given up only as the API server would give them up.
    verbatim: Vec<String>,
    advice: Vec<String>,
    unworded: usize,
    pub is_mutating: bool,
}

impl Warnings {
    pub fn verbatim(&mut self, text: String) {
        if self.verbatim.last() != Some(&text) {
            self.verbatim.push(text);
        }
    }

    pub fn advise(&mut self, line: impl Display) {
        if self.advice.len() < MOST_LINES {
            self.advice.push(line.to_string());
        } else {
            self.unworded += 1;
        }
    }

    pub fn append(&mut self, other: Self) {
        other.verbatim.into_iter().for_each(|text| self.verbatim(text));
        other.advice.into_iter().for_each(|line| self.advise(line));
        self.unworded += other.unworded;
    }

    /// One line a finding. Every control gets its first line before any gets a second.
    pub fn findings(&mut self, prefix: &str, pod: &Pod, findings: &[Finding]) {
        let groups = findings.chunk_by(|a, b| a.control == b.control);
        let mut ranked: Vec<_> = groups.flat_map(|group| group.iter().enumerate()).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        for (_, finding) in ranked {
            self.advise(line(prefix, pod, finding));
        }
    }

    /// What a patch removed, and what it declined to do.
    pub fn patch(&mut self, prefix: &str, pod: &Pod, patch: &Patch) {
        let removed = if prefix.is_empty() { "removed" } else { "will be removed from each pod" };
        let os = if pod.declared_os() == Some(Os::Windows) { "Windows" } else { "Linux" };
        for change in &patch.changes {
            let path = change.path;
            match change.kind {
                PatchKind::RemoveForeignField => {
                    self.advise(format_args!(
                        "{prefix}{path}: {removed}, as it has no effect on {os}"
                    ));
                }
                PatchKind::WithdrawFsGroup => {
                    self.advise(format_args!(
                        "{prefix}{path}: {removed} again, as it could harm a volume"
                    ));
                }
                _ => {}
            }
        }
        for declined in &patch.declined {
            self.advise(format_args!("{prefix}{}: {}", declined.path, declined.reason));
        }
    }

    pub fn fitted(&self) -> Vec<String> {
        let length = |text: &String| text.chars().count();
        let mut lines: Vec<String> = self.verbatim.iter().map(|text| one_line(text)).collect();
        if lines.iter().map(length).sum::<usize>() > REQUEST_BUDGET {
            let mut total = 0;
            lines.retain_mut(|line| {
                line.truncate(shortened(line, CUT_LENGTH).len());
                total += length(line);
                total <= REQUEST_BUDGET
            });
        }
        let budget = if self.is_mutating { MUTATING_BUDGET } else { VALIDATING_BUDGET };
        let mut total: usize = lines.iter().map(length).sum();
        let mut left_out = self.unworded;
        for line in &self.advice {
            let line = one_line(shortened(line, LINE_LENGTH));
            if total + length(&line) <= budget {
                total += length(&line);
                lines.push(line);
            } else {
                left_out += 1;
            }
        }
        if left_out > 0 {
            let rest =
                format!("{left_out} more not shown; `plimsoll check --patched` lists all findings");
            lines.extend(Some(rest).filter(|rest| total + length(rest) <= REQUEST_BUDGET));
        }
        lines
    }
}

/// `PATH: MESSAGE (CONTROL)`
pub fn line(prefix: &str, pod: &Pod, finding: &Finding) -> impl Display {
    std::fmt::from_fn(move |out| {
        write!(out, "{prefix}{}: {} ({})", finding.path, finding.message(pod), finding.control.name)
    })
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_gives_way_to_the_built_ins_words_and_is_counted() {
        let mut warnings = Warnings::default();
        warnings.verbatim("v".repeat(2000));
        (0..1000).for_each(|index| warnings.advise(format_args!("{index:0>99}\n")));
        let lines = warnings.fitted();
        assert_eq!(lines[0].len(), 2000);
        assert_eq!(lines.len(), 1 + 6 + 1);
        assert!(lines[7].starts_with("994 more not shown"));
        assert!(!lines.concat().contains('\n'));
    }

    #[test]
    fn words_past_the_whole_budget_are_cut_as_the_api_server_cuts_them() {
        let mut warnings = Warnings::default();
        (0..30).for_each(|index| warnings.verbatim(format!("{index:é>300}")));
        let lengths: Vec<usize> = warnings.fitted().iter().map(|it| it.chars().count()).collect();
        assert_eq!(lengths, [256; 16]);
    }
}
