//! Gives a sandbox the real `kustomize`, `kubectl` or `helm`, and no other program.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::sandbox::{PROGRAMS, ROOT, Sandbox};

impl Sandbox {
    pub fn with_programs(programs: &[&str]) -> Self {
        Self::new().using(programs)
    }

    /// `helm3` stands in as `helm`.
    pub fn using(self, programs: &[&str]) -> Self {
        let _ = fs::remove_dir_all(self.path(PROGRAMS));
        fs::create_dir(self.path(PROGRAMS)).unwrap();
        for program in programs {
            let mut tools = Command::new(format!("{ROOT}/tests/scripts/tools"));
            let installed = tools.arg(program).stderr(Stdio::inherit()).output().unwrap();
            assert!(installed.status.success(), "could not install {program}");
            let folder = String::from_utf8(installed.stdout).unwrap();
            let link = self.path(PROGRAMS).join(program.trim_end_matches('3'));
            symlink(Path::new(folder.trim()).join(program), link).unwrap();
        }
        self
    }

    /// Runs one of the sandbox's programs, or else one of this machine's, and gives what it printed.
    pub fn execute(&self, line: &str) -> String {
        let path = format!("{}:{}", self.path(PROGRAMS).display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(self.path("")).env("PATH", path);
        let output = shell.env("KUBECONFIG", "/dev/null").output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn script(&self, program: &str, body: &str) {
        let name = format!("{PROGRAMS}/{program}");
        self.write(&name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(&name), fs::Permissions::from_mode(0o755)).unwrap();
    }
}
