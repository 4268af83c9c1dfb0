//! Writing the pin for a container: one that outlasts an upgrade of its images, and keeps no secret.

use std::collections::BTreeSet;
use std::ops::Range;

use super::credentials::{self, is_credential};
use super::departure::{Attachment, Volumes};
use super::program::{Program, Variable};
use super::steering::{Steering, code_among};
use crate::exemption::spec::{Pin, PinnedMount, glob, image};
use crate::pod::Container;

/// Why no pin can be written. It completes "container NAME", and holds no value.
#[derive(Debug, thiserror::Error)]
pub enum Unpinnable {
    #[error("has a malformed {0}")]
    Malformed(&'static str),
    #[error(
        "has a credential in {0}, which a pin can neither hold nor leave open; move it to a Secret"
    )]
    Credential(String),
}

impl Pin {
    /// `is_injected` says of a variable whether a webhook added it, and so may give it another value.
    pub fn of(
        container: &Container,
        volumes: &Volumes,
        is_injected: impl Fn(&str) -> bool,
    ) -> Result<Self, Unpinnable> {
        let program = Program::of(container).map_err(Unpinnable::Malformed)?;
        let attachments = volumes.mounts(container).chain(volumes.devices(container));
        let mounts = BTreeSet::from_iter(attachments.filter_map(|(_, given)| mount(&given)));
        let words = Vec::from_iter(program.command.iter().chain(&*program.args).map(|it| &**it));
        let mut command = patterns(&words, program.command.len())?;
        let args = command.split_off(program.command.len());

        let mut steering = Steering::default();
        steering.read_command(&words);
        mounts.iter().flat_map(|it| &it.sub_path).for_each(|path| steering.read_value(path));
        let mut exec = BTreeSet::new();
        for (field, command) in &program.exec {
            let words = Vec::from_iter(command.iter().map(|word| &**word));
            if (0..words.len()).any(|at| !secrets(&words, at).is_empty()) {
                return Err(Unpinnable::Credential(format!("its {field}")));
            }
            steering.read_command(&words);
            exec.insert(words.into_iter().map(str::to_owned).collect());
        }
        let (repository, version) = image::split(&container.image);
        let env = variables(&program.env, steering, version, is_injected)?;
        let sources = program.env_from.iter().flat_map(|source| source.names());
        Ok(Self {
            // Any tag, so that an upgrade which changes nothing else needs no new exemption.
            image: repository.to_owned(),
            container: filled(&container.name),
            command: unless_empty(command),
            args: unless_empty(args),
            env: unless_empty(env),
            env_from: unless_empty(BTreeSet::from_iter(sources.map(without_hash))),
            mounts: unless_empty(mounts),
            exec: unless_empty(exec),
            working_dir: filled(&container.working_dir),
        })
    }

    pub fn admits(&self, container: &Container, volumes: &Volumes) -> bool {
        let fits = |program| self.departure(container, &program, volumes).is_none();
        self.is_for(container)
            && image::matches(&self.image, &container.image)
            && Program::of(container).is_ok_and(fits)
    }

    /// The variables that it names without a value, each with whether it steers the container.
    pub fn open_variables(&self) -> Vec<(&str, bool)> {
        let words = self.command.iter().chain(&self.args).flatten().map(String::as_str);
        let mut steering = Steering::default();
        steering.read_command(&Vec::from_iter(words));
        let names = self.env.iter().flatten().filter(|variable| !variable.contains('='));
        names.map(|name| (&**name, steering.has(name))).collect()
    }
}

/// `words` are a command of this length, and then its arguments.
fn patterns(words: &[&str], command: usize) -> Result<Vec<String>, Unpinnable> {
    let pattern = |(at, is_code): (usize, bool)| {
        let word = words[at];
        let secrets = secrets(words, at);
        if !is_code && (at > 0 || command == 0) {
            let open = if secrets.is_empty() { image_tags(words, at) } else { secrets };
            return Ok(starred(word, &open));
        }
        match (secrets.is_empty(), at.checked_sub(command)) {
            (true, _) => Ok(glob::escape(word)),
            (false, None) => Err(Unpinnable::Credential(format!("the script at command[{at}]"))),
            (false, Some(at)) => Err(Unpinnable::Credential(format!("the script at args[{at}]"))),
        }
    };
    code_among(words).into_iter().enumerate().map(pattern).collect()
}

/// The flag that a word is the value of, be it `--flag=value` or the word before, and where that
/// value starts.
fn flag_of<'a>(words: &[&'a str], at: usize) -> (&'a str, usize) {
    let is_name = |name: &str| !name.contains(|it: char| it.is_whitespace() || ":/=".contains(it));
    let before = at.checked_sub(1).map_or("", |before| words[before]);
    match words[at].split_once('=') {
        _ if before.starts_with('-') && is_name(before) && !words[at].starts_with('-') => {
            (before, 0)
        }
        Some((name, _)) if name.starts_with('-') && is_name(name) => (name, name.len() + 1),
        _ => ("", 0),
    }
}

fn secrets(words: &[&str], at: usize) -> Vec<Range<usize>> {
    let (flag, start) = flag_of(words, at);
    match is_credential(flag, &words[at][start..]) {
        true => std::iter::once(start..words[at].len()).collect(),
        false => credentials::find(words[at]),
    }
}

/// Where the word has the tag or the digest of an image.
fn image_tags(words: &[&str], at: usize) -> Vec<Range<usize>> {
    let (flag, _) = flag_of(words, at);
    let mut tags = Vec::new();
    let mut end = 0;
    for part in words[at].split(['=', ',']) {
        end += part.len();
        if names_image(flag, part) {
            tags.push(end - image::split(part).1.len() + 1..end);
        }
        end += 1;
    }
    tags
}

/// Without a slash, only the `name` of its flag or variable tells `redis:7` from a host and a port.
fn names_image(name: &str, text: &str) -> bool {
    let (repository, version) = image::split(text);
    let is_step = |step: &str| {
        step.starts_with(|it: char| it.is_ascii_alphanumeric())
            && !step.ends_with(':')
            && step.chars().all(|it| it.is_ascii_lowercase() || "0123456789._-:".contains(it))
    };
    (repository.contains('/') || name.to_ascii_lowercase().contains("image"))
        && repository.split('/').all(is_step)
        && repository.contains(|it: char| it.is_ascii_lowercase())
        && version.len() > 1
        && version.chars().all(|it| it.is_ascii_alphanumeric() || "._-:@".contains(it))
}

/// The pattern for the word, with a `*` for each of these parts.
fn starred(word: &str, parts: &[Range<usize>]) -> String {
    let mut pattern = String::new();
    let mut done = 0;
    for part in parts {
        // After a backslash, a star would stand for itself.
        pattern += &glob::escape(word[done..part.start].trim_end_matches('\\'));
        pattern.push('*');
        done = part.end;
    }
    pattern + &glob::escape(&word[done..])
}

/// `version` is the tag and the digest of the container's image.
fn variables<'a>(
    all: &'a [Variable],
    mut steering: Steering<'a>,
    version: &str,
    is_injected: impl Fn(&str) -> bool,
) -> Result<BTreeSet<String>, Unpinnable> {
    let tag = version.trim_start_matches(':').split('@').next().unwrap_or_default();
    let is_tag = |name: &str, value: &str| {
        // Beside an image of the tag 1, `WORKERS=1` is a coincidence.
        let name = name.to_ascii_lowercase();
        let is_telling = tag.len() > 2 || name.contains("version") || name.contains("tag");
        is_telling
            && !tag.is_empty()
            && value.trim_start_matches('v') == tag.trim_start_matches('v')
    };
    let mut env = BTreeSet::new();
    // A value can refer only to the variables before it.
    for variable in all.iter().rev() {
        let name = &*variable.name;
        let Some(value) = variable.literal() else {
            env.insert(name.to_owned());
            continue;
        };
        let is_secret = is_credential(name, value) || !credentials::find(value).is_empty();
        if steering.has(name) {
            if is_secret {
                return Err(Unpinnable::Credential(format!("the variable {name}")));
            }
            steering.read_value(value);
        } else if is_secret || names_image(name, value) || is_tag(name, value) || is_injected(name)
        {
            env.insert(name.to_owned());
            continue;
        }
        env.insert(format!("{name}={value}"));
    }
    Ok(env)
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
        (_, Some(files), _) => mount.config_map = Some(without_hash(&files.name)),
        (.., Some(files)) => mount.secret = Some(without_hash(&files.secret_name)),
        _ => mount.kind = Some(volume.known_source().to_owned()),
    }
    Some(mount)
}

/// Kustomize ends a generated name with a hash of the content, in an alphabet that spells no word.
fn without_hash(name: &str) -> String {
    let is_hash = |it: &str| it.len() == 10 && it.chars().all(|it| "2456789bcdfghkmt".contains(it));
    match name.rsplit_once('-') {
        Some((stem, hash)) if is_hash(hash) => format!("{stem}-*"),
        _ => name.to_owned(),
    }
}

fn filled(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn unless_empty<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}
