//! The Helm chart, rendered.

use std::process::{Command, Output};

use serde_json::Value;

use super::process::{Scratch, tool};

/// `helm template` for the release `plimsoll` in the namespace `gate`. `values` is YAML.
pub fn template(values: &str) -> Output {
    helm("template", values, &["--kube-version=1.30.0", "--no-hooks"])
}

/// A Helm command for that release.
pub fn helm(command: &str, values: &str, options: &[&str]) -> Output {
    let scratch = Scratch::default();
    Command::new(tool("helm"))
        .args([command, "plimsoll"])
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/charts/plimsoll"))
        .args(["--namespace=gate", "--values", &scratch.write("values.yaml", values)])
        .args(options)
        .output()
        .unwrap()
}

/// The objects of a render.
pub struct Release(pub Vec<Value>);

impl Release {
    #[track_caller]
    pub fn with(values: &str) -> Self {
        Self::read(template(values))
    }

    /// What `helm test` creates.
    #[track_caller]
    pub fn hooks(values: &str) -> Self {
        let options = ["--kube-version=1.30.0", "--show-only=templates/tests/denial.yaml"];
        Self::read(helm("template", values, &options))
    }

    /// What a program printed.
    #[track_caller]
    pub fn read(output: Output) -> Self {
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{errors}");
        let text = String::from_utf8(output.stdout).unwrap();
        Self(serde_saphyr::from_multiple(&text).unwrap())
    }

    pub fn all(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |object| object["kind"] == kind)
    }

    #[track_caller]
    pub fn only(&self, kind: &str) -> &Value {
        let found: Vec<_> = self.all(kind).collect();
        assert_eq!(found.len(), 1, "objects of kind {kind}");
        found[0]
    }
}
