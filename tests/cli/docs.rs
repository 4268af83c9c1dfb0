//! The reference pages are the program's own words. `make docs` rewrites them.

use std::fs;

use crate::sandbox::{ROOT, Sandbox};

const NOTICE: &str = "<!-- Generated from the code by `make docs`. -->";

fn assert_current(page: &str, text: &str) {
    let path = format!("{ROOT}/docs/{page}");
    if std::env::var_os("PLIMSOLL_UPDATE_DOCS").is_some() {
        fs::write(&path, text).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == text,
        "docs/{page} is out of date: run `make docs`"
    );
}

fn printed(call: &str) -> String {
    let run = Sandbox::new().run(call);
    run.assert(0, "").stdout.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

#[test]
fn the_command_reference_is_current() {
    let overview = printed("--help");
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = listed.map_while(|line| line.split_whitespace().next());
    let mut page = format!("# Commands\n\n{NOTICE}\n\n```text\n{overview}```\n");
    for command in commands.filter(|command| *command != "help") {
        page +=
            &format!("\n## {command}\n\n```text\n{}```\n", printed(&format!("{command} --help")));
    }
    assert_current("cli.md", &page);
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
    assert_current("controls.md", &page);
}
