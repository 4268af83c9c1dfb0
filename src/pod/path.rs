//! Where a field sits in a pod. Paths are plain data; words are made only when one is shown.

use std::collections::HashMap;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ContainerKind {
    Init,
    Regular,
    Ephemeral,
}

impl ContainerKind {
    pub const ALL: [Self; 3] = [Self::Init, Self::Regular, Self::Ephemeral];

    pub fn field(self) -> &'static str {
        match self {
            Self::Init => "initContainers",
            Self::Regular => "containers",
            Self::Ephemeral => "ephemeralContainers",
        }
    }
}

/// A container's place in its pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContainerRef {
    pub kind: ContainerKind,
    pub index: usize,
}

impl ContainerRef {
    pub fn is_ephemeral(self) -> bool {
        self.kind == ContainerKind::Ephemeral
    }

    pub fn field(self, field: &'static str) -> FieldPath<'static> {
        Scope::Container(self).field(field)
    }
}

/// The part of a pod that a path starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Metadata,
    Spec,
    Container(ContainerRef),
    Volume(usize),
}

impl Scope {
    /// `field` is dotted. In it `#` stands for [`FieldPath::index`] and `$` for [`FieldPath::key`].
    pub fn field(self, field: &'static str) -> FieldPath<'static> {
        FieldPath { scope: self, field, index: 0, key: "" }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldPath<'a> {
    pub scope: Scope,
    field: &'static str,
    index: usize,
    key: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> FieldPath<'a> {
    pub fn index(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub fn key(self, key: &'a str) -> Self {
        Self { key, ..self }
    }

    /// The steps from the pod's root.
    pub fn segments(self) -> impl Iterator<Item = Segment<'a>> {
        let (root, item) = match self.scope {
            Scope::Metadata => ("metadata", None),
            Scope::Spec => ("spec", None),
            Scope::Container(at) => ("spec", Some((at.kind.field(), at.index))),
            Scope::Volume(index) => ("spec", Some(("volumes", index))),
        };
        let item = item.map(|(list, index)| [Segment::Key(list), Segment::Index(index)]);
        let field = self.field.split_terminator('.').map(move |step| match step {
            "#" => Segment::Index(self.index),
            "$" => Segment::Key(self.key),
            key => Segment::Key(key),
        });
        std::iter::once(Segment::Key(root)).chain(item.into_iter().flatten()).chain(field)
    }

    /// Whether this is `ancestor` or lies below it.
    pub fn is_within(self, ancestor: FieldPath) -> bool {
        let mut own = self.segments();
        self.scope == ancestor.scope && ancestor.segments().all(|step| own.next() == Some(step))
    }

    /// Looks up paths by their scope, in which there are never many.
    pub fn by_scope(paths: &[Self]) -> HashMap<Scope, Vec<Self>> {
        let mut by_scope = HashMap::<_, Vec<_>>::new();
        paths.iter().for_each(|path| by_scope.entry(path.scope).or_default().push(*path));
        by_scope
    }

    /// What `$` stands for.
    pub fn map_key(self) -> &'a str {
        self.key
    }

    /// The field's own name.
    pub fn leaf(self) -> &'static str {
        self.field.rsplit('.').next().unwrap_or_default()
    }
}

/// As the API server writes paths: `spec.containers[0].name`, `metadata.labels[a.b/c]`.
impl fmt::Display for FieldPath<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (position, segment) in self.segments().enumerate() {
            match segment {
                Segment::Index(index) => write!(out, "[{index}]")?,
                Segment::Key(key) if position == 0 => out.write_str(key)?,
                Segment::Key(key) if key.contains(['.', '/']) => write!(out, "[{key}]")?,
                Segment::Key(key) => write!(out, ".{key}")?,
            }
        }
        Ok(())
    }
}
