//! The kubelet's rules for owner and mode, and Linux's for reading.

use std::collections::HashMap;

use crate::pod::{Container, ContainerRef, Pod, VolumeFile};

pub const GROUP_READ: i32 = 0o040;
const OWNER_READ: i32 = 0o400;
const OTHER_READ: i32 = 0o004;

/// Bounds the work on a pod built to be slow; a real volume's first files show its trouble.
const FILES_PER_VOLUME: usize = 64;

/// A file as it lies on the node when the pod has no `fsGroup`. Its group is root.
#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    pub spec: VolumeFile<'a>,
    pub owner: i64,
    pub mode: i32,
}

impl<'a> File<'a> {
    fn new(spec: VolumeFile<'a>, common_uid: Option<i64>) -> Self {
        match common_uid.filter(|_| spec.is_credential) {
            Some(uid) => Self { spec, owner: spec.owner.unwrap_or(uid), mode: 0o600 },
            None => Self { spec, owner: spec.owner.unwrap_or(0), mode: spec.mode },
        }
    }

    fn is_public(&self) -> bool {
        self.mode & 0o444 == 0o444
    }
}

/// A path's steps, each before a slash, so that a folder is a prefix of all that it holds.
fn steps(path: &str) -> String {
    let steps = path.split('/').filter(|step| !matches!(*step, "" | "."));
    steps.flat_map(|step| [step, "/"]).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Denied,
    /// The image's own user or groups decide.
    Uncertain,
}

/// A mounted file that a container cannot count on reading.
#[derive(Clone, Copy, Debug)]
pub struct Obstacle<'a> {
    pub container: ContainerRef,
    pub mount: usize,
    pub file: File<'a>,
    pub access: Access,
}

/// For each mount, the first obstacle that `matters`, given the UID that owns the pod's tokens.
/// `fsGroup` removes them all.
pub fn obstacles<'a>(
    pod: &'a Pod<'a>,
    common_uid: Option<i64>,
    matters: impl Fn(&Obstacle) -> bool,
) -> Vec<Obstacle<'a>> {
    let mut guarded: HashMap<&str, Vec<(File, Option<String>)>> = HashMap::new();
    for volume in pod.spec.volumes.iter().filter(|_| pod.security().fs_group.is_none()) {
        let files = volume.files().map(|spec| File::new(spec, common_uid));
        for file in files.filter(|file| !file.is_public()) {
            // Before validation, many volumes can share a name.
            let known = guarded.entry(&volume.name).or_default();
            if known.len() < FILES_PER_VOLUME {
                known.push((file, file.spec.path.map(steps)));
            }
        }
    }
    let mut obstacles = Vec::new();
    let has_root_group =
        pod.security().supplemental_groups.as_ref().is_some_and(|it| it.contains(&0));
    for (at, container) in pod.containers().filter(|_| !guarded.is_empty()) {
        let reader = Reader::new(pod, container, has_root_group);
        for (index, mount) in container.mounts.iter().enumerate() {
            let Some(files) = guarded.get(&*mount.name) else {
                continue;
            };
            let folder = steps(mount.sub_path());
            let visible = files
                .iter()
                .filter(|(_, path)| path.as_ref().is_none_or(|it| it.starts_with(&folder)));
            let mut blocked = visible.filter_map(|(file, _)| {
                Some(Obstacle {
                    container: at,
                    mount: index,
                    file: *file,
                    access: reader.obstacle_to(file)?,
                })
            });
            obstacles.extend(blocked.find(&matters));
        }
    }
    obstacles
}

struct Reader {
    uid: Option<i64>,
    may_be_root: bool,
    /// Whether root would keep the capabilities that ignore modes.
    overrides_modes: bool,
    in_root_group: Option<bool>,
}

impl Reader {
    fn new<'a>(pod: &Pod<'a>, container: &Container<'a>, has_root_group: bool) -> Self {
        let own = container.security();
        let gid = pod.effective(container, |security| security.run_as_group);
        Self {
            uid: pod.uid_of(container),
            may_be_root: !pod.is_non_root(container),
            overrides_modes: own.privileged == Some(true)
                || !own.drops_any(&["ALL", "DAC_OVERRIDE"])
                || own.adds_any(&["ALL", "DAC_OVERRIDE", "DAC_READ_SEARCH"]),
            // With no runAsGroup the image decides, and gives group 0 to a UID that it does not list.
            in_root_group: has_root_group.then_some(true).or(gid.map(|gid| gid == 0)),
        }
    }

    fn obstacle_to(&self, file: &File) -> Option<Access> {
        let has = |bit| file.mode & bit != 0;
        let as_stranger = || match self.in_root_group {
            Some(true) => [has(GROUP_READ); 2],
            Some(false) => [has(OTHER_READ); 2],
            None => [has(GROUP_READ), has(OTHER_READ)],
        };
        let as_user = |uid| match uid {
            0 if self.overrides_modes => [true; 2],
            _ if uid == file.owner => [has(OWNER_READ); 2],
            _ => as_stranger(),
        };
        let outcomes = match self.uid {
            Some(uid) => [as_user(uid); 2],
            None if self.may_be_root => [as_user(0), as_stranger()],
            None => [as_stranger(); 2],
        };
        match (outcomes.as_flattened().contains(&true), outcomes.as_flattened().contains(&false)) {
            (_, false) => None,
            (true, true) => Some(Access::Uncertain),
            (false, true) => Some(Access::Denied),
        }
    }
}
