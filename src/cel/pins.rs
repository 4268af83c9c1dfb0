//! Pins as data for the policy, and the expressions that hold containers against them.
//!
//! A mount, a device or a source of variables is compared as one text, `path/*subPath*type*name`.
//! No pinned path has a star, so two different mounts cannot spell the same text.

use serde::Serialize;

use super::image;
use crate::exemption::READ_ONLY_VOLUMES;
use crate::exemption::spec::{Pin, PinnedMount, glob};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PinRow<'a> {
    pub image: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    container: Option<&'a str>,
    /// Of `command` and of `args`.
    sizes: [usize; 2],
    /// The command and then the arguments. CEL cannot walk two lists together, so `exact` has the
    /// positions of the plain texts, and `globs` those of the regular expressions.
    pub words: Vec<String>,
    exact: Vec<usize>,
    pub globs: Vec<usize>,
    env: &'a [String],
    attached: Vec<String>,
    /// As `attached`, but only the start must agree.
    pub starts: Vec<String>,
    exec: &'a [Vec<String>],
    working_dir: &'a str,
}

impl<'a> PinRow<'a> {
    pub fn of(pin: &'a Pin) -> Self {
        let Pin { image, container, command, args, env, env_from, mounts, exec, working_dir } = pin;
        let mut row = Self {
            image: image::regex(std::slice::from_ref(image)),
            container: container.as_deref(),
            sizes: [command, args].map(|list| list.as_ref().map_or(0, Vec::len)),
            words: Vec::new(),
            exact: Vec::new(),
            globs: Vec::new(),
            env: env.as_deref().unwrap_or_default(),
            attached: Vec::new(),
            starts: Vec::new(),
            exec: exec.as_deref().unwrap_or_default(),
            working_dir: working_dir.as_deref().unwrap_or_default(),
        };
        command.iter().chain(args).flatten().for_each(|word| row.add_word(word));
        let sources = env_from.iter().flatten().map(|name| format!("envFrom*{name}"));
        for text in mounts.iter().flatten().map(mount_text).chain(sources) {
            match text.strip_suffix('*') {
                Some(start) => row.starts.push(start.to_owned()),
                None => row.attached.push(text),
            }
        }
        row
    }

    fn add_word(&mut self, pattern: &str) {
        let parts: Vec<_> = glob::literal_parts(pattern).collect();
        if let [text] = &parts[..] {
            self.exact.push(self.words.len());
            self.words.push(text.to_string());
        } else {
            let parts: Vec<_> = parts.iter().map(|part| image::escape(part)).collect();
            self.globs.push(self.words.len());
            self.words.push(format!("(?s)^{}$", parts.join(".*")));
        }
    }
}

/// It ends in a star if the rest may be anything.
fn mount_text(mount: &PinnedMount) -> String {
    let PinnedMount { path, host_path, config_map, secret, kind, sub_path } = mount;
    let folder = |path: &str| format!("{}/", path.strip_suffix('/').unwrap_or(path));
    let source = match (host_path, config_map, secret) {
        (Some(path), ..) => format!("hostPath*{}", folder(path)),
        (_, Some(name), _) => format!("configMap*{name}"),
        (.., Some(name)) => format!("secret*{name}"),
        _ => format!("{}**", kind.as_deref().unwrap_or_default()),
    };
    format!("{}*{}*{source}", folder(path), sub_path.as_deref().unwrap_or_default())
}

/// They end in `cleared`, which has for each exemption its `allow`, the names of the containers that
/// are `pinned`, and the names of those that are `cleared` to get a finding.
pub fn variables() -> Vec<(&'static str, String)> {
    let is_writable = format!("!v.exists(key, key in {READ_ONLY_VOLUMES:?})");
    vec![
        ("containerNames", "variables.containers.map(c, c.name)".into()),
        ("volumeNames", "variables.volumes.map(v, v.name)".into()),
        ("writableVolumes", format!("variables.volumes.map(v, {is_writable}, v.name)")),
        ("sources", SOURCES.into()),
        ("programs", PROGRAMS.into()),
        ("pinned", PINNED.into()),
        ("cleared", CLEARED.into()),
    ]
}

/// The type and name of each volume. The API server's token is known by its files, as in `Volume`.
const SOURCES: &str = "\
variables.volumes.map(v,
  has(v.hostPath) ? 'hostPath*' + v.hostPath.path + (v.hostPath.path.endsWith('/') ? '' : '/') :
  has(v.configMap) ? 'configMap*' + v.configMap.?name.orValue('') :
  has(v.secret) ? 'secret*' + v.secret.?secretName.orValue('') :
  size(v.?projected.?sources.orValue([])) in [1, 2, 3, 4] && v.projected.sources.all(s, size(s) == 1 && (
    has(s.serviceAccountToken) ? s.serviceAccountToken.path == 'token' && !has(s.serviceAccountToken.audience) :
    size(s.?configMap.?items.orValue([])) == 1 ? s.configMap.items.all(i, i.key == i.path &&
      s.configMap.?name.orValue('') + '/' + i.key in ['kube-root-ca.crt/ca.crt', 'openshift-service-ca.crt/service-ca.crt']) :
    size(s.?downwardAPI.?items.orValue([])) == 1 && s.downwardAPI.items.all(i,
      i.path == 'namespace' && i.?fieldRef.?fieldPath.orValue('') == 'metadata.namespace'))) ? 'projected*token' :
  v.map(key, key != 'name', string(key)).join() + '*')";

/// What each container runs, in the terms of [`PinRow`].
const PROGRAMS: &str = "\
variables.containers.map(c, {
  'name': dyn(c.name),
  'image': dyn(c.?image.orValue('')),
  'sizes': dyn([size(c.?command.orValue([])), size(c.?args.orValue([]))]),
  'words': dyn(c.?command.orValue([]) + c.?args.orValue([])),
  'env': dyn(c.?env.orValue([])),
  'attached': dyn(c.?envFrom.orValue([]).map(s, 'envFrom*' + s.?configMapRef.or(s.?secretRef).?name.orValue('')) +
    (c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).map(m, [
      string(m.?mountPath.or(m.?devicePath).orValue('')), string(m.?subPathExpr.or(m.?subPath).orValue('')),
      string(variables.sources[variables.volumeNames.indexOf(string(m.name))])
    ]).map(m, m != ['/var/run/secrets/kubernetes.io/serviceaccount', '', 'projected*token'],
      (m[0] + m[1]).contains('*') ? '' : m[0] + (m[0].endsWith('/') ? '*' : '/*') + m[1] + '*' + m[2])),
  'exec': dyn([c.?livenessProbe, c.?readinessProbe, c.?startupProbe, c.?lifecycle.?postStart, c.?lifecycle.?preStop]
    .map(h, h.?exec.hasValue(), h.?exec.?command.orValue([]))),
  'workingDir': dyn(c.?workingDir.orValue('')),
  'volumes': dyn((c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).map(m, m.name in variables.writableVolumes, m.name)),
  'writes': dyn((c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).map(m, !m.?readOnly.orValue(false), m.name))
})";

/// As `Pin::departure`. Without pins, every container counts as pinned.
const PINNED: &str = "\
variables.exemptions.map(x, {'allow': dyn(x.allow), 'pinned': dyn(
  !has(x.pins) ? variables.containerNames : variables.programs.map(c, x.pins.exists(p,
    (!has(p.container) || p.container == c.name) && p.sizes == c.sizes && p.workingDir == c.workingDir && c.image.matches(p.image) &&
    p.exact.all(i, c.words[i] == p.words[i]) && p.globs.all(i, c.words[i].matches(p.words[i])) &&
    c.env.all(v, v.name in p.env || (!has(v.valueFrom) && v.name + '=' + v.?value.orValue('') in p.env)) &&
    c.attached.all(text, text in p.attached || p.starts.exists(start, text.startsWith(start))) &&
    c.exec.all(command, command in p.exec)), c.name))})";

/// As `Fit::pins_miss`: all that share a container's processes or can write its volumes are pinned.
const CLEARED: &str = "\
variables.pinned.map(x, {'allow': dyn(x.allow), 'pinned': dyn(x.pinned), 'cleared': dyn(
  size(x.pinned) == size(variables.containers) ? x.pinned :
  variables.spec.?shareProcessNamespace.orValue(false) ? dyn([]) :
  dyn([variables.programs.map(c, c.name in x.pinned && variables.programs.all(other,
    other.name in x.pinned || !other.writes.exists(volume, volume in c.volumes)), c.name)].map(safe,
    safe.filter(name, variables.debugContainers.all(d, d.?targetContainerName.orValue('') != name || d.name in safe)))[0]))})";
