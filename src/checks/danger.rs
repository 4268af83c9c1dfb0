//! How much a pod gains by being excused from a control. Each control's file has its own table.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

/// A later variant is worse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Danger {
    #[default]
    Container,
    Host,
    Node,
}

impl Danger {
    /// The worst first.
    pub const ALL: [Self; 3] = [Self::Node, Self::Host, Self::Container];

    pub fn name(self) -> &'static str {
        match self {
            Self::Container => "container",
            Self::Host => "host",
            Self::Node => "node",
        }
    }

    /// Completes "the pod can".
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Container => "do no more than baseline allows",
            Self::Host => "see or disturb the node or its network",
            Self::Node => "take over the node",
        }
    }
}

impl fmt::Display for Danger {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

impl FromStr for Danger {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|it| it.name() == name).ok_or("must be node, host or container")
    }
}

impl Serialize for Danger {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.name())
    }
}

/// A row of a control's table. The first that covers a value holds.
#[derive(Debug)]
pub struct Risk {
    pub danger: Danger,
    pub covers: Covers,
    /// A few words that complete "the pod".
    pub why: &'static str,
}

#[derive(Debug)]
pub enum Covers {
    Any,
    /// In any case and with or without `CAP_`, since runtimes take capabilities so.
    Named(&'static [&'static str]),
    Writable,
    /// One of these paths, anything below one, and any directory that holds one.
    Paths(&'static [&'static str]),
    /// One of these paths, and anything below one.
    Within(&'static [&'static str]),
    /// A process's directory in `/proc`, whose links lead to its files.
    Process,
    /// A file with one of these names, wherever it is.
    Files(&'static [&'static str]),
}

pub const fn node(covers: Covers, why: &'static str) -> Risk {
    Risk { danger: Danger::Node, covers, why }
}

pub const fn host(covers: Covers, why: &'static str) -> Risk {
    Risk { danger: Danger::Host, covers, why }
}

pub const fn container(covers: Covers, why: &'static str) -> Risk {
    Risk { danger: Danger::Container, covers, why }
}

/// For plimsoll's own controls, whose tables are empty.
static NOTHING: Risk = container(Covers::Any, "is only spared a warning or a patch");

impl Risk {
    /// The first of the most dangerous.
    pub fn worst(all: impl IntoIterator<Item = &'static Self>) -> &'static Self {
        all.into_iter().min_by_key(|it| std::cmp::Reverse(it.danger)).unwrap_or(&NOTHING)
    }

    pub(super) fn among(
        table: &'static [Self],
        value: Option<&str>,
        read_only: bool,
    ) -> &'static Self {
        let mut rows = table.iter().filter(|row| row.covers.holds(value, read_only));
        match value {
            Some(_) => rows.next().unwrap_or(&NOTHING),
            None => Self::worst(rows),
        }
    }
}

impl Covers {
    fn holds(&self, value: Option<&str>, read_only: bool) -> bool {
        match (self, value) {
            (Self::Writable, _) => !read_only,
            (Self::Any, _) | (_, None) => true,
            (Self::Named(names), Some(value)) => {
                let value = value.to_ascii_uppercase();
                names.iter().any(|it| it.eq_ignore_ascii_case(value.trim_start_matches("CAP_")))
            }
            (Self::Paths(paths), Some(path)) => {
                let given = steps(path);
                let overlaps = |known| steps(known).iter().zip(&given).all(|(a, b)| a == b);
                given.iter().any(|it| it == "..") || paths.iter().copied().any(overlaps)
            }
            (Self::Within(paths), Some(path)) => {
                let given = steps(path);
                paths.iter().any(|known| given.starts_with(&steps(known)))
            }
            (Self::Process, Some(path)) => match &steps(path)[..] {
                [root, process, ..] if root == "proc" => {
                    matches!(&**process, "self" | "thread-self") || process.parse::<u64>().is_ok()
                }
                _ => false,
            },
            (Self::Files(names), Some(path)) => {
                steps(path).last().is_some_and(|last| names.contains(&last.as_str()))
            }
        }
    }
}

/// A path's directories as Linux or Windows might take them, without the drive.
fn steps(path: &str) -> Vec<String> {
    let steps = path.split(['/', '\\']).filter(|step| !matches!(*step, "" | "." | "?"));
    steps.skip_while(|step| step.ends_with(':')).map(str::to_ascii_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::Danger::{Container, Host, Node};
    use super::*;
    use crate::checks::{CONTROLS, Control};

    fn danger(control: &str, value: Option<&str>, read_only: bool) -> Danger {
        Control::named(control).unwrap().risk(value, read_only).danger
    }

    #[test]
    fn a_value_has_the_danger_of_what_it_does() {
        for (control, value, expected) in [
            ("privileged", None, Node),
            ("windowsHostProcess", None, Node),
            ("hostNamespaces", Some("hostPID"), Node),
            ("hostNamespaces", Some("hostNetwork"), Host),
            ("hostNamespaces", Some("hostIPC"), Host),
            ("hostNamespaces", None, Node),
            ("capabilities", Some("SYS_ADMIN"), Node),
            ("capabilities", Some("cap_sys_module"), Node),
            ("capabilities", Some("ALL"), Node),
            ("capabilities", Some("NET_ADMIN"), Host),
            ("capabilities", Some("CHOWN"), Container),
            ("capabilities", None, Node),
            ("hostPorts", Some("80"), Host),
            ("hostPathVolumes", Some("/var/log"), Node),
            ("seccompProfile", Some("Unconfined"), Host),
            ("seccompProfile", Some("unset"), Container),
            ("seccompProfile", None, Host),
            ("appArmorProfile", Some("Unconfined"), Host),
            ("restrictedVolumes", Some("nfs"), Container),
            ("runAsNonRoot", None, Container),
            ("osUnpinned", None, Container),
        ] {
            assert_eq!(danger(control, value, false), expected, "{control} {value:?}");
        }
    }

    #[test]
    fn a_read_only_path_takes_the_node_unless_it_is_known_to_be_harmless() {
        for (expected, paths) in [
            (Node, r"/ /etc /run /var /var/run/ /var/lib //var/./run/docker.sock /run/containerd"),
            (Node, r"/var/lib/kubelet /var/lib/kubelet/pki/kubelet.key /opt/x/containerd.sock"),
            (Node, r"/var/log/../run C:\ c:\K \\.\pipe\docker_engine \\?\C:\var\lib\kubelet"),
            (Node, r"/var/lib/etcd /root /etc/ssh /etc/cni/net.d /home/ada /dev/sda /run/udev"),
            (Node, r"/var/lib/docker/containers /etc/machine-id/../shadow C:\Windows c:/users/ada"),
            (Node, r"/proc/1/root /proc/self /proc/thread-self/cwd //proc/./4711"),
            (Host, r"/var/log /proc /proc/sys/net /sys /etc/machine-id /etc/os-release"),
            (Host, r"/runner /etcd /run/udev/data /lib/modules C:\var\log"),
        ] {
            for path in paths.split(' ') {
                assert_eq!(danger("hostPathVolumes", Some(path), true), expected, "{path}");
            }
        }
        assert_eq!(danger("hostPathVolumes", None, true), Node);
    }

    #[test]
    fn every_table_of_the_standards_covers_every_value() {
        for control in CONTROLS.iter().filter(|it| it.level.is_some()) {
            let last = control.risks.last().map(|row| &row.covers);
            assert!(matches!(last, Some(Covers::Any)), "{}", control.name);
        }
    }
}
