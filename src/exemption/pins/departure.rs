//! One pin, held against one container.

use std::collections::HashMap;
use std::fmt;

use super::program::{Program, Variable};
use crate::exemption::spec::{Pin, PinnedMount, glob};
use crate::pod::{Container, ContainerRef, FieldPath, Pod, Text, Volume};
use crate::standard::GoQuoted;

/// The first field of a container that a pin does not allow. They are compared in this order, so
/// the greatest departure is from the pin that was meant. None holds a value, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Departure {
    Command(usize),
    Args(usize),
    Env(usize, Box<str>),
    EnvFrom(usize),
    Mount(usize, Box<str>),
    Device(usize, Box<str>),
    Exec(&'static str),
    WorkingDir,
}

impl fmt::Display for Departure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Command(index) => write!(out, "command[{index}]"),
            Self::Args(index) => write!(out, "args[{index}]"),
            Self::Env(index, name) => write!(out, "env[{index}] ({})", GoQuoted(name)),
            Self::EnvFrom(index) => write!(out, "envFrom[{index}]"),
            Self::Mount(index, path) => write!(out, "volumeMounts[{index}] ({})", GoQuoted(path)),
            Self::Device(index, path) => write!(out, "volumeDevices[{index}] ({})", GoQuoted(path)),
            Self::Exec(field) => write!(out, "{field}.exec.command"),
            Self::WorkingDir => write!(out, "workingDir"),
        }
    }
}

impl Departure {
    pub fn path(&self, of: ContainerRef) -> FieldPath<'static> {
        match *self {
            Self::Command(index) => of.field("command.#").index(index),
            Self::Args(index) => of.field("args.#").index(index),
            Self::Env(index, _) => of.field("env.#").index(index),
            Self::EnvFrom(index) => of.field("envFrom.#").index(index),
            Self::Mount(index, _) => of.field("volumeMounts.#").index(index),
            Self::Device(index, _) => of.field("volumeDevices.#").index(index),
            Self::Exec(field) => of.field(field),
            Self::WorkingDir => of.field("workingDir"),
        }
    }
}

/// The kubelet mounts these read-only, whatever the pod says.
pub const READ_ONLY_VOLUMES: [&str; 5] =
    ["configMap", "secret", "projected", "downwardAPI", "image"];

/// A pod's volumes by name.
pub struct Volumes<'p>(HashMap<&'p str, &'p Volume<'p>>);

/// A mount or a device, with the volume behind it.
pub struct Attachment<'p> {
    pub path: &'p str,
    pub sub_path: &'p str,
    pub volume: Option<&'p Volume<'p>>,
}

impl<'p> Volumes<'p> {
    pub fn of(pod: &'p Pod<'p>) -> Self {
        Self(pod.spec.volumes.iter().map(|volume| (&*volume.name, volume)).collect())
    }

    /// With their indexes, and without the API server's token.
    pub fn mounts(&self, of: &'p Container<'p>) -> impl Iterator<Item = (usize, Attachment<'p>)> {
        of.mounts.iter().enumerate().filter_map(|(index, mount)| {
            let volume = self.0.get(&*mount.name).copied();
            let sub_path = mount.written_sub_path();
            let is_token = volume.is_some_and(|volume| mount.is_automatic_token(volume));
            (!is_token).then_some((index, Attachment { path: &mount.path, sub_path, volume }))
        })
    }

    pub fn devices(&self, of: &'p Container<'p>) -> impl Iterator<Item = (usize, Attachment<'p>)> {
        let devices = of.devices.iter().map(|device| Attachment {
            path: &device.path,
            sub_path: "",
            volume: self.0.get(&*device.name).copied(),
        });
        devices.enumerate()
    }

    /// The names of the container's volumes that any container could write.
    pub fn writable(&self, of: &'p Container<'p>) -> impl Iterator<Item = &'p str> {
        let volumes = self.mounts(of).chain(self.devices(of)).filter_map(|(_, given)| given.volume);
        volumes.filter(|it| !READ_ONLY_VOLUMES.contains(&it.source())).map(|it| &*it.name)
    }
}

impl Pin {
    pub fn is_for(&self, container: &Container) -> bool {
        self.container.as_ref().is_none_or(|name| container.name == &**name)
    }

    /// Everything but the image and the container's name, which say whether this is its pin at all.
    pub fn departure<'p>(
        &self,
        container: &'p Container<'p>,
        program: &Program,
        volumes: &Volumes<'p>,
    ) -> Option<Departure> {
        let is_stray = |(_, given): &(usize, Attachment)| {
            !items(&self.mounts).iter().any(|mount| mount.allows(given))
        };
        let env = || {
            let index = program.env.iter().position(|variable| !self.allows(variable))?;
            Some(Departure::Env(index, excerpt(&program.env[index].name)))
        };
        let env_from = || {
            let is_pinned = |name| items(&self.env_from).iter().any(|it| glob::matches(it, name));
            program.env_from.iter().position(|source| !source.names().all(is_pinned))
        };
        let mount = || volumes.mounts(container).find(is_stray);
        let device = || volumes.devices(container).find(is_stray);
        let exec = || {
            let is_pinned = |given: &[Text]| {
                let given = || given.iter().map(|item| &**item);
                items(&self.exec).iter().any(|command| given().eq(command))
            };
            program.exec.iter().find(|(_, command)| !is_pinned(command))
        };
        let has_moved = container.working_dir != self.working_dir.as_deref().unwrap_or_default();
        first_difference(&self.command, &program.command)
            .map(Departure::Command)
            .or_else(|| first_difference(&self.args, &program.args).map(Departure::Args))
            .or_else(env)
            .or_else(|| env_from().map(Departure::EnvFrom))
            .or_else(|| mount().map(|(index, it)| Departure::Mount(index, excerpt(it.path))))
            .or_else(|| device().map(|(index, it)| Departure::Device(index, excerpt(it.path))))
            .or_else(|| exec().map(|(field, _)| Departure::Exec(field)))
            .or(has_moved.then_some(Departure::WorkingDir))
    }

    /// How many comparisons [`Self::departure`] makes at most.
    pub(in crate::exemption) fn comparisons(
        &self,
        container: &Container,
        program: &Program,
    ) -> usize {
        let attachments = container.mounts.len() + container.devices.len();
        program.size / 16
            + program.env.len() * items(&self.env).len()
            + program.env_from.len() * items(&self.env_from).len()
            + attachments * (8 + items(&self.mounts).len())
    }

    fn allows(&self, variable: &Variable) -> bool {
        items(&self.env).iter().any(|pinned| match pinned.strip_prefix(&*variable.name) {
            Some("") => !variable.name.contains('='),
            Some(rest) => rest.strip_prefix('=').is_some_and(|it| variable.literal() == Some(it)),
            None => false,
        })
    }
}

impl PinnedMount {
    fn allows(&self, given: &Attachment) -> bool {
        let same = |pinned: &str, given: &str| {
            pinned.strip_suffix('/').unwrap_or(pinned) == given.strip_suffix('/').unwrap_or(given)
        };
        let is_source = |volume: &Volume| match (&self.host_path, &self.config_map, &self.secret) {
            (Some(path), ..) => volume.host_path.as_ref().is_some_and(|it| same(path, &it.path)),
            (_, Some(name), _) => {
                volume.config_map.as_ref().is_some_and(|it| glob::matches(name, &it.name))
            }
            (.., Some(name)) => {
                volume.secret.as_ref().is_some_and(|it| glob::matches(name, &it.secret_name))
            }
            _ => self.kind.as_deref() == Some(volume.known_source()),
        };
        same(&self.path, given.path)
            && self.sub_path.as_deref().unwrap_or_default() == given.sub_path
            && given.volume.is_some_and(is_source)
    }
}

fn items<T>(list: &Option<Vec<T>>) -> &[T] {
    list.as_deref().unwrap_or_default()
}

fn first_difference(pinned: &Option<Vec<String>>, given: &[Text]) -> Option<usize> {
    let pinned = items(pinned);
    let differing = pinned.iter().zip(given).position(|(it, item)| !glob::matches(it, item));
    differing.or((pinned.len() != given.len()).then(|| pinned.len().min(given.len())))
}

fn excerpt(text: &str) -> Box<str> {
    text[..text.floor_char_boundary(100)].into()
}
