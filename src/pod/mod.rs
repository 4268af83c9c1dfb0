//! A borrowed view of a pod: the fields that some rule reads, and no others.

mod affinity;
mod borrowed;
mod container;
mod custom;
pub mod glob;
pub mod image;
mod name;
mod os;
mod path;
mod placement;
mod scheduling;
mod spec;
mod template;
mod unreadable;
mod volume;
mod workload;

pub use affinity::{Node, Taint};
pub(crate) use borrowed::view;
pub use borrowed::{List, Map, Present, Text, bounded};
pub use container::{Capabilities, Container, Named, Profile, SecurityContext};
pub use custom::{CustomKind, group_of, takes_pod_fields};
pub use name::{is_dns_label, is_dns_subdomain, is_label_key, is_label_value};
pub use os::{OS_LABEL, Os};
pub use path::{ContainerKind, ContainerRef, FieldPath, Scope, Segment};
pub use placement::{Platform, Topology};
pub use spec::{
    APPARMOR_ANNOTATION, Metadata, Pod, PodSpec, SECCOMP_CONTAINER_ANNOTATION,
    SECCOMP_POD_ANNOTATION,
};
pub use template::{Pods, Template, child, descendant, dotted, keys, select};
pub use unreadable::Unreadable;
pub use volume::{OTHER_VOLUME_TYPES, Volume, VolumeFile};
pub use workload::{Workload, WorkloadKind};
