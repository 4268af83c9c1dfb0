//! Real upgrades of node agents, each taken as docs/living-with-exemptions.md says.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::sandbox::{ROOT, Sandbox};

const RECOMMEND: &str = "recommend --level baseline --reason r --owner o";

fn names(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut names = Vec::from_iter(entries.map(|name| name.into_string().unwrap()));
    names.sort();
    names
}

/// The lines of all the files.
fn lines(folder: &Path) -> Vec<String> {
    let texts = names(folder).into_iter().map(|it| fs::read_to_string(folder.join(it)).unwrap());
    texts.collect::<String>().lines().map(str::to_owned).collect()
}

/// Each control that the exemptions allow, with its value and whether that is only read.
fn privileges(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let ledger = sandbox.run(&format!("exemptions --format json {folder}")).json();
    let exemptions = ledger["exemptions"].as_array().unwrap().iter();
    let grants = exemptions.flat_map(|exemption| exemption["grants"].as_array().unwrap());
    grants.map(|it| format!("{} {} {}", it["control"], it["value"], it["readOnly"])).collect()
}

#[test]
#[ignore = "needs ../shared/upgrades"]
fn after_each_revision_both_versions_run_and_a_second_run_changes_no_byte() {
    let sandbox = Sandbox::new();
    let archive = format!("{ROOT}/../shared/upgrades/agents.tar.xz");
    let mut tar = Command::new("tar");
    assert!(tar.args(["-xf", &archive]).current_dir(sandbox.path("")).status().unwrap().success());
    let [mut upgrades, mut revised, mut privileged, mut new_lines] = [0; 4];
    for agent in names(&sandbox.path("")) {
        let versions = names(&sandbox.path(&agent)).into_iter().map(|it| format!("{agent}/{it}"));
        for pair in Vec::from_iter(versions).windows(2) {
            let [old, new] = pair else { unreachable!() };
            let out = format!("{old}.exemptions");
            let write = |version: &str| {
                sandbox.run(&format!("{RECOMMEND} --output-dir {out} {version}")).assert(0, "");
                lines(&sandbox.path(&out))
            };
            let before = write(old);
            let was_admitted =
                sandbox.run(&format!("check --level baseline {new} {out}")).exit == 0;
            let held = (!was_admitted).then(|| privileges(&sandbox, &out));
            let after = write(new);
            upgrades += 1;
            assert_eq!(after == before, was_admitted, "{new}");
            let Some(held) = held else { continue };

            sandbox.run(&format!("check --level baseline {old} {new} {out}")).assert(0, "");
            assert_eq!(write(new), after, "{new}");
            // Only an entry's line changes in place, as it gains a value, a container or an image.
            let gone = before.iter().filter(|line| !after.contains(line));
            assert_eq!(gone.clone().find(|line| !line.contains("- {control: ")), None, "{new}");
            revised += 1;
            new_lines += after.len() - before.len() + gone.count();
            privileged +=
                usize::from(privileges(&sandbox, &out).iter().any(|it| !held.contains(it)));

            sandbox.run(&format!("{RECOMMEND} --prune --output-dir {out} {new}")).assert(0, "");
            sandbox.run(&format!("check --level baseline {new} {out}")).assert(0, "");
        }
    }
    println!(
        "{revised} of {upgrades} need a revision, of {new_lines} lines in all; {privileged} gain a privilege"
    );
    assert!(upgrades == 91 && (1..=28).contains(&revised), "{revised} of {upgrades}");
}
