//! A shell in which kubectl and plimsoll reach a control plane, for commands as a user types them.

use std::process::Command;

use crate::harness::control_plane::ControlPlane;
use crate::harness::plimsoll;
use crate::harness::process::{Scratch, tool};

pub struct Terminal {
    kubeconfig: String,
    folder: Scratch,
}

impl Terminal {
    pub fn at(cluster: &ControlPlane) -> Self {
        let folder = Scratch::default();
        std::os::unix::fs::symlink(tool("kubectl"), folder.path("kubectl")).unwrap();
        std::os::unix::fs::symlink(plimsoll::command().get_program(), folder.path("plimsoll"))
            .unwrap();
        Self { kubeconfig: cluster.kubeconfig.clone(), folder }
    }

    /// Writes a file into the shell's folder.
    pub fn write(&self, name: &str, text: &str) {
        self.folder.write(name, text);
    }

    /// The script's standard output or, if it fails or takes five minutes, its standard error.
    pub fn try_run(&self, script: &str) -> Result<String, String> {
        let folder = self.folder.path("");
        let output = Command::new("timeout")
            .args(["300", "bash", "-c", script])
            .current_dir(&folder)
            .env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()))
            .env("KUBECONFIG", &self.kubeconfig)
            .env("KUBECACHEDIR", self.folder.path("cache"))
            .env_remove("KUBERNETES_SERVICE_HOST")
            .output()
            .unwrap();
        match output.status.success() {
            true => Ok(String::from_utf8(output.stdout).unwrap()),
            false => Err(String::from_utf8(output.stderr).unwrap()),
        }
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        self.try_run(script).unwrap_or_else(|error| panic!("{script}\n{error}"))
    }
}
