//! Pins for the containers that need an exemption, written from what they run.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::departure::{Attachment, Volumes};
use super::program::Program;
use crate::exemption::spec::{Pin, PinnedMount, glob, image};
use crate::pod::{Pod, Text};

/// Variables that make a loader, a shell or an interpreter run other code.
#[rustfmt::skip]
const STEERING: &[&str] = &[
    "LD_*", "PATH", "PATHEXT", "HOME", "GCONV_PATH", "GLIBC_TUNABLES", "OPENSSL_CONF", "OPENSSL_ENGINES",
    "OPENSSL_MODULES", "BASH_ENV", "BASH_FUNC_*", "ENV", "IFS", "PS4", "SHELL", "SHELLOPTS", "ZDOTDIR", "COMSPEC",
    "PSMODULEPATH", "NODE_OPTIONS", "NODE_PATH", "PYTHON*", "PERL*", "RUBYOPT", "RUBYLIB", "GEM_*", "BUNDLE_GEMFILE",
    "LUA_*", "PHPRC", "PHP_INI_SCAN_DIR", "CLASSPATH", "JAVA_HOME", "*JAVA_OPT*", "JAVA_TOOL_OPTIONS", "*JVM_OPT*",
    "DOTNET_STARTUP_HOOKS", "CORECLR_*", "ERL_*FLAGS", "GIT_SSH*", "GIT_EXEC_PATH",
];

/// The pins of some workloads, and what they leave open.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pinning {
    pub pins: BTreeSet<Pin>,
    pub cautions: BTreeSet<String>,
}

impl Pinning {
    /// For the containers with these names, and any that share their processes. An empty name stands
    /// for more containers than can be listed, and then those that run the same share a pin.
    pub fn of(pod: &Pod, needy: &HashSet<&str>) -> Self {
        if needy.is_empty() {
            return Self::default();
        }
        let are_countless = needy.contains("");
        let pins_all = are_countless || pod.spec.share_process_namespace == Some(true);
        let containers = pod
            .containers()
            .filter(|(at, it)| !at.is_ephemeral() || needy.contains(&*it.name))
            .map(|(_, container)| container);
        let (pinned, unpinned): (Vec<_>, Vec<_>) =
            containers.partition(|it| pins_all || needy.contains(&*it.name));
        let volumes = Volumes::of(pod);
        let mut writers = HashMap::new();
        for container in unpinned {
            let written = container.mounts.iter().filter(|it| !it.read_only).map(|it| &*it.name);
            let devices = container.devices.iter().map(|it| &*it.name);
            writers.extend(written.chain(devices).map(|volume| (volume, &*container.name)));
        }
        let mut pinning = Self::default();
        for container in pinned {
            let mut caution = |text: String| {
                pinning.cautions.insert(format!("container {} {text}", container.name));
            };
            let bare = Pin {
                // Any tag, so that an upgrade which changes nothing else needs no new exemption.
                image: image::split(&container.image).0.to_owned(),
                container: filled(&container.name).filter(|_| !are_countless),
                ..Pin::default()
            };
            let program = match Program::of(container) {
                Ok(program) => program,
                Err(field) => {
                    caution(format!("has a malformed {field}, so no pin admits it"));
                    pinning.pins.insert(bare);
                    continue;
                }
            };
            let attachments: Vec<_> = volumes
                .mounts(container)
                .chain(volumes.devices(container))
                .map(|it| it.1)
                .collect();
            for volume in attachments.iter().filter_map(|it| it.volume) {
                let is_writable = volume.files().next().is_none() && volume.image.is_none();
                if let Some(writer) = writers.get(&*volume.name).filter(|_| is_writable) {
                    caution(format!(
                        "mounts volume {}, which the unpinned container {writer} can write",
                        volume.name
                    ));
                }
            }
            let sources: BTreeSet<_> = program.env_from.iter().flat_map(|it| it.names()).collect();
            for source in &sources {
                caution(format!(
                    "has envFrom {source}: whoever can edit that can set any variable"
                ));
            }
            let env = variables(&program, &attachments, &mut caution);
            let words = |list: &[Text]| list.iter().map(ToString::to_string).collect::<Vec<_>>();
            let patterns = |list: &[Text]| unless_empty(list.iter().map(|it| glob::escape(it)));
            pinning.pins.insert(Pin {
                command: patterns(&program.command),
                args: patterns(&program.args),
                env: unless_empty(env),
                env_from: unless_empty(sources.into_iter().map(str::to_owned)),
                mounts: unless_empty(attachments.iter().filter_map(mount)),
                exec: unless_empty(BTreeSet::from_iter(program.exec.iter().map(|it| words(&it.1)))),
                working_dir: filled(&container.working_dir),
                ..bare
            });
        }
        pinning
    }

    pub fn absorb(&mut self, other: &Self) {
        self.pins.extend(other.pins.iter().cloned());
        self.cautions.extend(other.cautions.iter().cloned());
    }
}

/// Names alone, but with their values for those that decide what runs.
fn variables(
    program: &Program,
    attachments: &[Attachment],
    caution: &mut impl FnMut(String),
) -> BTreeSet<String> {
    let commands =
        [&program.command, &program.args].into_iter().chain(program.exec.iter().map(|it| &it.1));
    let texts = commands.flat_map(|it| it.iter()).map(|it| &**it);
    let mut expanded: HashSet<&str> =
        texts.chain(attachments.iter().map(|it| it.sub_path)).flat_map(references).collect();
    let mut env = BTreeSet::new();
    // A value can refer only to the variables before it.
    for variable in program.env.iter().rev() {
        let (name, capitals) = (&*variable.name, variable.name.to_ascii_uppercase());
        let decides =
            expanded.contains(name) || STEERING.iter().any(|it| glob::matches(it, &capitals));
        match variable.literal() {
            Some(value) if decides => {
                expanded.extend(references(value));
                env.insert(format!("{name}={value}"));
                continue;
            }
            None if decides => caution(format!(
                "depends on the variable {name}, whose valueFrom no pin can hold: a pod may give it any value"
            )),
            _ => {}
        }
        env.insert(name.to_owned());
    }
    env
}

/// The names that Kubernetes or a shell may expand: `$(A)`, `$A`, `${A}`, `$env:A` and `%A%`.
fn references(text: &str) -> impl Iterator<Item = &str> {
    text.split(['$', '%']).skip(1).filter_map(|rest| match rest.strip_prefix('(') {
        Some(rest) => rest.split(')').next(),
        None => {
            let rest = rest.trim_start_matches('{').trim_start_matches("env:");
            rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next()
        }
    })
}

fn mount(given: &Attachment) -> Option<PinnedMount> {
    let volume = given.volume?;
    let mut mount = PinnedMount {
        path: given.path.to_owned(),
        sub_path: filled(given.sub_path),
        ..PinnedMount::default()
    };
    match (&volume.host_path, &volume.config_map, &volume.secret) {
        (Some(host), ..) => mount.host_path = Some(host.path.to_string()),
        (_, Some(files), _) => mount.config_map = Some(files.name.to_string()),
        (.., Some(files)) => mount.secret = Some(files.secret_name.to_string()),
        _ => mount.kind = Some(volume.known_source().to_owned()),
    }
    Some(mount)
}

fn filled(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn unless_empty<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}
