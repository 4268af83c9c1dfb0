//! Verdicts against upstream's fixtures, and against what kube-apiserver said of real manifests.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, corpus, shared};

#[test]
fn every_conformance_fixture_gets_upstreams_verdict() {
    let Some(archive) = shared("conformance/fixtures.tar.xz") else {
        return;
    };
    let sandbox = Sandbox::new();
    let tar = Command::new("tar").arg("-xJf").arg(archive).current_dir(sandbox.path("")).status();
    assert!(tar.unwrap().success());

    let (mut judged, mut wrong) = (0, Vec::new());
    for level in ["baseline", "restricted"] {
        for minor in 0..=37 {
            let run = sandbox
                .run(&format!("check {level}/v1.{minor} --level {level}:v1.{minor} --format json"));
            for result in run.assert(1, "").results() {
                let passes = result["file"].as_str().unwrap().contains("/pass/");
                judged += 1;
                if result["allowed"] != passes || result["violation"].is_null() != passes {
                    wrong.push(result);
                }
            }
        }
    }
    assert_eq!(wrong, Vec::<Value>::new());
    assert_eq!(judged, 4537);
}

#[test]
fn every_real_manifest_gets_the_api_servers_words() {
    let (Some(files), Some(expected)) = (corpus(), shared("corpus/expected.json")) else {
        return;
    };
    let expected: Vec<Value> = serde_json::from_slice(&fs::read(expected).unwrap()).unwrap();
    let sandbox = Sandbox::new();
    let mut compared = 0;
    for (file, text) in files {
        for level in ["baseline", "restricted"] {
            let run = sandbox.pipe(&text, &format!("check - --level {level}:v1.34 --format json"));
            assert_eq!(run.json()["errors"], json!([]), "{file}");
            let outline =
                |entry: &Value, words: &str| json!([entry["kind"], entry["name"], entry[words]]);
            let seen: Vec<_> = run.results().iter().map(|it| outline(it, "violation")).collect();
            let wanted = expected.iter().filter(|entry| entry["file"] == file);
            assert_eq!(
                seen,
                wanted.map(|it| outline(it, level)).collect::<Vec<_>>(),
                "{file} at {level}"
            );
            compared += seen.len();
        }
    }
    assert_eq!(compared, 2 * expected.len());
}
