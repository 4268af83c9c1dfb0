//! The operating systems, and the labels that name them.

pub const OS_LABEL: &str = "kubernetes.io/os";
pub const OS_LABELS: [&str; 2] = [OS_LABEL, "beta.kubernetes.io/os"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Os {
    Linux,
    Windows,
}

impl Os {
    pub fn parse(name: &str) -> Option<Self> {
        [Self::Linux, Self::Windows].into_iter().find(|os| os.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::Windows => "windows",
        }
    }

    /// The system that a node's labels, or a selector for them, name.
    pub fn from_labels<'a>(label: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        OS_LABELS.into_iter().find_map(label).and_then(Self::parse)
    }
}
