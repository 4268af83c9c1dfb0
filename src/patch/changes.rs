//! What was done to a pod, as operations and in words. `add` creates no parents and replaces what is
//! there, so each is made with care.

use std::borrow::Cow;
use std::collections::BTreeMap;

use json_patch::jsonptr::{PointerBuf, Token};
use json_patch::{AddOperation, PatchOperation, RemoveOperation};
use serde_json::{Value, json};

use crate::pod::{ContainerRef, FieldPath, Pod, Scope, Segment};

/// The API server refuses a pod whose annotations are larger than this in all.
const ANNOTATION_BYTES: usize = 256 << 10;

/// Lists what was done to a pod.
pub const ANNOTATION: &str = "plimsoll.dev/patched";

#[derive(Debug, Default)]
pub struct Patch {
    /// With paths from the pod's root.
    pub operations: Vec<PatchOperation>,
    pub changes: Vec<Change>,
    /// Patches that were called for, but would not have been safe.
    pub declined: Vec<Declined>,
}

#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub kind: PatchKind,
    pub path: FieldPath<'static>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declined {
    pub path: FieldPath<'static>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PatchKind {
    NodeSelector,
    Os,
    RemoveForeignField,
    RunAsUser,
    RunAsNonRoot,
    AllowPrivilegeEscalation,
    DropCapabilities,
    SeccompProfile,
    FsGroup,
    WithdrawFsGroup,
}

impl PatchKind {
    pub const ALL: [Self; 10] = [
        Self::NodeSelector,
        Self::Os,
        Self::RemoveForeignField,
        Self::RunAsUser,
        Self::RunAsNonRoot,
        Self::AllowPrivilegeEscalation,
        Self::DropCapabilities,
        Self::SeccompProfile,
        Self::FsGroup,
        Self::WithdrawFsGroup,
    ];

    /// Its name in the annotation and in metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::NodeSelector => "nodeSelector",
            Self::Os => "os",
            Self::RemoveForeignField => "removed",
            Self::RunAsUser => "runAsUser",
            Self::RunAsNonRoot => "runAsNonRoot",
            Self::AllowPrivilegeEscalation => "allowPrivilegeEscalation",
            Self::DropCapabilities => "dropCapabilities",
            Self::SeccompProfile => "seccompProfile",
            Self::FsGroup => "fsGroup",
            Self::WithdrawFsGroup => "withdrawn",
        }
    }

    /// How it can change the way an image runs, where nothing forced the pod to be hardened.
    pub fn risk(self) -> Option<&'static str> {
        match self {
            Self::RunAsUser => Some("the image's files may belong to another user"),
            Self::AllowPrivilegeEscalation => {
                Some("setuid programs such as sudo and ping stop working")
            }
            Self::DropCapabilities => Some("programs with file capabilities no longer start"),
            Self::SeccompProfile => {
                Some("a few system calls, such as unshare and keyctl, now fail")
            }
            Self::FsGroup => {
                Some("every container gains the group, and can read every mounted file")
            }
            _ => None,
        }
    }
}

impl Change {
    /// `os`, or `removed:runAsUser`.
    pub fn label(&self) -> Cow<'static, str> {
        match self.kind {
            PatchKind::RemoveForeignField | PatchKind::WithdrawFsGroup => {
                format!("{}:{}", self.kind.name(), self.path.leaf()).into()
            }
            kind => kind.name().into(),
        }
    }
}

/// With its value, by which a later call tells it from a group that another webhook has set.
pub fn fs_group_label(group: i64) -> String {
    format!("{}:{group}", PatchKind::FsGroup.name())
}

/// `PointerBuf::push_back` would allocate for each step.
fn pointer(path: FieldPath) -> String {
    let mut pointer = String::with_capacity(80);
    path.segments().for_each(|segment| {
        pointer.push('/');
        match segment {
            Segment::Key(key) if key == path.map_key() => {
                pointer.push_str(Token::new(key).encoded())
            }
            Segment::Key(field) => pointer.push_str(field),
            Segment::Index(index) => pointer.push_str(&index.to_string()),
        }
    });
    pointer
}

fn parsed(pointer: String) -> PointerBuf {
    PointerBuf::parse(pointer).expect("field names need no escapes, and keys have theirs")
}

fn distinct_labels<'c>(changes: impl Iterator<Item = &'c Change>) -> Vec<Cow<'static, str>> {
    let mut labels: Vec<_> = changes.map(Change::label).collect();
    labels.sort_unstable();
    labels.dedup();
    labels
}

impl Patch {
    /// A field of the object that the previous operation added goes into that operation.
    pub fn add(&mut self, path: FieldPath, value: Value) {
        let pointer = pointer(path);
        if let Some(PatchOperation::Add(previous)) = self.operations.last_mut()
            && let Some(below) = pointer.strip_prefix(previous.path.as_str())
            && let Some((between, _)) = below.rsplit_once('/')
            && let Some(Value::Object(parent)) = previous.value.pointer_mut(between)
        {
            let key = if path.leaf() == "$" { path.map_key() } else { path.leaf() };
            parent.insert(key.to_owned(), value);
        } else {
            self.operations
                .push(PatchOperation::Add(AddOperation { path: parsed(pointer), value }));
        }
    }

    pub fn remove(&mut self, path: FieldPath) {
        self.operations
            .push(PatchOperation::Remove(RemoveOperation { path: parsed(pointer(path)) }));
    }

    /// What was done, each kind once.
    pub fn labels(&self) -> Vec<Cow<'static, str>> {
        distinct_labels(self.changes.iter())
    }

    pub fn labels_by_container(
        &self,
    ) -> impl Iterator<Item = (ContainerRef, Vec<Cow<'static, str>>)> {
        let mut changes = BTreeMap::<_, Vec<_>>::new();
        for change in &self.changes {
            if let Scope::Container(at) = change.path.scope {
                changes.entry(at).or_default().push(change);
            }
        }
        changes.into_iter().map(|(at, changes)| (at, distinct_labels(changes.into_iter())))
    }

    /// Adds the annotation that lists the changes, beside those of an earlier invocation.
    pub fn annotate(&mut self, pod: &Pod) {
        if self.changes.is_empty() {
            return;
        }
        let mut labels = self.labels();
        if let Some(label) = labels.iter_mut().find(|it| *it == PatchKind::FsGroup.name()) {
            *label = fs_group_label(pod.security().fs_group.unwrap_or_default()).into();
        }
        let earlier = pod.annotation(ANNOTATION).unwrap_or_default().split_terminator(',');
        let mut all: Vec<&str> = earlier.chain(labels.iter().map(AsRef::as_ref)).collect();
        all.sort_unstable();
        all.dedup();
        let list = all.join(",");
        let used: usize = pod.annotations().map(|(key, value)| key.len() + value.len()).sum();
        if used + ANNOTATION.len() + list.len() > ANNOTATION_BYTES {
            return;
        }
        if pod.metadata.is_none() {
            self.add(Scope::Metadata.field(""), json!({}));
        }
        if pod.metadata.as_ref().is_none_or(|metadata| metadata.annotations.is_none()) {
            self.add(Scope::Metadata.field("annotations"), json!({}));
        }
        self.add(Scope::Metadata.field("annotations.$").key(ANNOTATION), list.into());
    }
}
