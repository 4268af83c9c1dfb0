//! The ways in which an exemption can fail to excuse a finding, and the words for each.

use jiff::Timestamp;

use crate::exemption::Requester;
use crate::exemption::pins::departure::Departure;
use crate::pod::{ContainerRef, FieldPath, Pod, Scope};
use crate::standard::GoQuoted;

/// The first text of a variant is the control's name, unless it says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub enum Miss<'a> {
    Expired(Timestamp),
    PodSelector,
    Requester(Requester<'a>),
    RuntimeClass,
    UserNamespace,
    Control(&'a str),
    Value(&'a str),
    Writable,
    Ephemeral(&'a str),
    EphemeralOnly(&'a str),
    Container(&'a str, ContainerRef),
    Image(&'a str, ContainerRef),
    PinnedImage(ContainerRef),
    PinnedContainer(ContainerRef),
    Departure(ContainerRef, Departure),
    Unreadable(ContainerRef, &'static str),
    /// A pinned container's volume, and why one that can write it matches no pin.
    Writer(&'a str, Box<Miss<'a>>),
    /// With the exemption's image of the same name.
    Moved(ContainerRef, &'a str),
    /// With the exemption's spelling.
    ImageSpelling(ContainerRef, &'a str),
    ValueSpelling(&'a str),
    TooLarge,
}

impl Miss<'_> {
    /// An entry that got further is more likely the one that was meant.
    pub fn distance(&self) -> u8 {
        match self {
            Self::Departure(..) | Self::Writer(..) | Self::Writable => 1,
            Self::Moved(..) | Self::ImageSpelling(..) | Self::ValueSpelling(_) => 2,
            Self::Image(..) | Self::PinnedImage(_) => 4,
            Self::Value(_) => 5,
            Self::Control(_) => 6,
            _ => 3,
        }
    }

    /// The pod's field that is at fault, if that is not the finding's own.
    pub fn field(&self) -> Option<FieldPath<'static>> {
        match self {
            Self::RuntimeClass => Some(Scope::Spec.field("runtimeClassName")),
            Self::UserNamespace => Some(Scope::Spec.field("hostUsers")),
            Self::Image(_, at)
            | Self::PinnedImage(at)
            | Self::Moved(at, _)
            | Self::ImageSpelling(at, _) => Some(at.field("image")),
            Self::PinnedContainer(at) => Some(at.field("name")),
            Self::Departure(at, departure) => Some(departure.path(*at)),
            Self::Unreadable(at, field) => Some(at.field(field)),
            Self::Writer(_, miss) => miss.field(),
            _ => None,
        }
    }

    /// `value` is that of the finding.
    pub fn words(&self, pod: &Pod, value: &str) -> String {
        let value = GoQuoted(value);
        let name = |at: &ContainerRef| GoQuoted(&pod.container(*at).name);
        let image = |at: &ContainerRef| GoQuoted(&pod.container(*at).image);
        let spelling = |allowed, given: &GoQuoted| {
            format!("the spelling differs: it has {}, and the pod {given}", GoQuoted(allowed))
        };
        match self {
            Self::Expired(at) => format!("it expired at {at}"),
            Self::PodSelector => "its podSelector does not match the pod's labels".into(),
            Self::Requester(Requester::User { name, .. }) => {
                format!("its users and groups do not include user {}", GoQuoted(name))
            }
            Self::Requester(_) => {
                "it is only for pods that its users or groups send themselves".into()
            }
            Self::RuntimeClass => {
                "the pod's runtimeClassName is not among its runtimeClasses".into()
            }
            Self::UserNamespace => {
                "it is only for pods in a user namespace (hostUsers: false)".into()
            }
            Self::Control(control) => format!("it has no entry for {control}"),
            Self::Value(control) => format!("its {control} values do not include {value}"),
            Self::Writable => format!("it allows {value} only if every mount is readOnly"),
            Self::Ephemeral(control) => {
                format!("its {control} entry is not for ephemeral containers")
            }
            Self::EphemeralOnly(control) => {
                format!("its {control} entry is only for ephemeral containers")
            }
            Self::Container(control, at) => {
                format!("its {control} entry is not for container {}", name(at))
            }
            Self::Image(control, at) => {
                format!("its {control} entry is not for image {}", image(at))
            }
            Self::PinnedImage(at) => {
                format!("it has no pin for image {} of container {}", image(at), name(at))
            }
            Self::PinnedContainer(at) => {
                format!("its pins for that image are not for container {}", name(at))
            }
            Self::Departure(at, field) => {
                format!("container {} leaves its pin at {field}", name(at))
            }
            Self::Unreadable(at, field) => {
                format!("container {} has a malformed {field}", name(at))
            }
            Self::Writer(volume, miss) => format!(
                "{}, and that container can write volume {}, which a pinned one mounts",
                miss.words(pod, ""),
                GoQuoted(volume)
            ),
            Self::Moved(at, allowed) => format!(
                "container {} has moved to image {}, and the exemption is for {}",
                name(at),
                image(at),
                GoQuoted(allowed)
            ),
            Self::ImageSpelling(at, allowed) => spelling(allowed, &image(at)),
            Self::ValueSpelling(allowed) => spelling(allowed, &value),
            Self::TooLarge => "the pod is too large to be held against it".into(),
        }
    }
}
