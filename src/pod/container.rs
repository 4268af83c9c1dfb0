//! Containers and security contexts.

use serde::de::IgnoredAny;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use super::borrowed::Unparsed;
use super::{List, Map, Present, Text, Volume, bounded, view};

/// Where the API server mounts a pod's token.
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

view! {
    pub struct Container<'a> {
        "name" => name: Text<'a>,
        "image" => image: Text<'a>,
        "command" => command: Unparsed,
        "args" => args: Unparsed,
        "env" => env: Unparsed,
        "envFrom" => env_from: Unparsed,
        "workingDir" => working_dir: Text<'a>,
        "targetContainerName" => target: Text<'a>,
        "securityContext" => security_context: Option<Box<SecurityContext<'a>>>,
        "ports" => ports: List<Port>,
        "volumeMounts" => mounts: List<Mount<'a>>,
        "volumeDevices" => devices: List<Device<'a>>,
        "resources" => resources: Resources<'a>,
        "livenessProbe" => liveness: Option<Box<Handler<'a>>>,
        "readinessProbe" => readiness: Option<Box<Handler<'a>>>,
        "startupProbe" => startup: Option<Box<Handler<'a>>>,
        "lifecycle" => lifecycle: Lifecycle<'a>,
    }

    pub struct Named<'a> {
        "name" => name: Text<'a>,
    }

    pub struct Port {
        "containerPort" => container_port: i32,
        "hostPort" => host_port: i32,
    }

    pub struct Mount<'a> {
        "name" => name: Text<'a>,
        "mountPath" => path: Text<'a>,
        "subPath" => plain_sub_path: Text<'a>,
        "subPathExpr" => sub_path_expression: Text<'a>,
        "readOnly" => read_only: bool,
        "mountPropagation" => propagation: Text<'a>,
    }

    pub struct Device<'a> {
        "name" => name: Text<'a>,
        "devicePath" => path: Text<'a>,
    }

    pub struct Resources<'a> {
        /// Huge pages must have a limit, so requests need no reading.
        "limits" => limits: Map<'a, IgnoredAny>,
    }

    pub struct Lifecycle<'a> {
        "postStart" => post_start: Option<Box<Handler<'a>>>,
        "preStop" => pre_stop: Option<Box<Handler<'a>>>,
    }

    pub struct Handler<'a> {
        "exec" => exec: Unparsed,
        "httpGet" => http_get: Endpoint<'a>,
        "tcpSocket" => tcp_socket: Endpoint<'a>,
    }

    pub struct Endpoint<'a> {
        "host" => host: Text<'a>,
    }

    /// A pod's or a container's. Rules read a field only at the level where the API has it.
    pub struct SecurityContext<'a> {
        "runAsUser" => run_as_user: Option<i64>,
        "runAsGroup" => run_as_group: Option<i64>,
        "runAsNonRoot" => run_as_non_root: Option<bool>,
        "appArmorProfile" => app_armor: Option<Profile<'a>>,
        "seccompProfile" => seccomp: Option<Profile<'a>>,
        "seLinuxOptions" => se_linux: Option<SeLinuxOptions<'a>>,
        "windowsOptions" => windows: Option<WindowsOptions<'a>>,

        "privileged" => privileged: Option<bool>,
        "allowPrivilegeEscalation" => allow_privilege_escalation: Option<bool>,
        "readOnlyRootFilesystem" => read_only_root: Option<bool>,
        "capabilities" => capabilities: Option<Capabilities<'a>>,
        "procMount" => proc_mount: Option<Text<'a>>,

        "fsGroup" => fs_group: Option<i64>,
        "fsGroupChangePolicy" => fs_group_change_policy: Present,
        "supplementalGroups" => supplemental_groups: Option<List<i64>>,
        "supplementalGroupsPolicy" => supplemental_groups_policy: Present,
        "seLinuxChangePolicy" => se_linux_change_policy: Present,
        "sysctls" => sysctls: List<Sysctl<'a>>,
    }

    pub struct Sysctl<'a> {
        "name" => name: Text<'a>,
        "value" => value: Text<'a>,
    }

    pub struct Profile<'a> {
        "type" => kind: Text<'a>,
    }

    pub struct SeLinuxOptions<'a> {
        "type" => kind: Text<'a>,
        "user" => user: Text<'a>,
        "role" => role: Text<'a>,
    }

    pub struct WindowsOptions<'a> {
        "hostProcess" => host_process: bool,
        "runAsUserName" => user_name: Option<Text<'a>>,
    }

    pub struct Capabilities<'a> {
        "add" => add: List<Text<'a>>,
        "drop" => drop: Option<List<Text<'a>>>,
    }
}

impl Mount<'_> {
    /// Variables are left as they are, and so name no file.
    pub fn sub_path(&self) -> &str {
        self.written_sub_path().trim_start_matches("./")
    }

    pub fn written_sub_path(&self) -> &str {
        let is_plain = self.sub_path_expression.is_empty();
        if is_plain { &self.plain_sub_path } else { &self.sub_path_expression }
    }

    /// Whether this is the token as the API server mounts it. Anyone can copy its volume's name.
    pub fn is_automatic_token(&self, volume: &Volume) -> bool {
        self.path == TOKEN_PATH
            && self.written_sub_path().is_empty()
            && volume.projects_only_token()
    }
}

impl<'a> Container<'a> {
    pub fn security(&self) -> &SecurityContext<'a> {
        SecurityContext::or_unset(&self.security_context)
    }

    /// Gives it a variable whose value a controller will choose, unless it has one of that name.
    pub(super) fn add_variable(&mut self, name: &str) {
        let written = self.env.as_deref().map_or("[]", RawValue::get);
        let Ok(List(mut env)) = bounded(|| serde_json::from_str::<List<Unparsed>>(written)) else {
            return;
        };
        let is_namesake = |variable: &RawValue| {
            serde_json::from_str::<Named>(variable.get()).is_ok_and(|it| it.name == name)
        };
        if !env.iter().flatten().any(|variable| is_namesake(variable)) {
            env.push(to_raw_value(&json!({"name": name, "valueFrom": {}})).ok());
            self.env = to_raw_value(&env).ok();
        }
    }

    /// The liveness, readiness and startup probes, then the postStart and preStop hooks.
    pub fn handlers(&self) -> [Option<&Handler<'a>>; 5] {
        let Lifecycle { post_start, pre_stop } = &self.lifecycle;
        [&self.liveness, &self.readiness, &self.startup, post_start, pre_stop].map(Option::as_deref)
    }
}

impl<'a> SecurityContext<'a> {
    pub(super) fn or_unset(given: &Option<Box<Self>>) -> &Self {
        static UNSET: std::sync::LazyLock<SecurityContext> =
            std::sync::LazyLock::new(SecurityContext::default);
        given.as_deref().unwrap_or_else(|| &UNSET)
    }

    pub fn added_capabilities(&self) -> &[Text<'a>] {
        self.capabilities.as_ref().map_or(&[], |it| &it.add)
    }

    pub fn dropped_capabilities(&self) -> &[Text<'a>] {
        let dropped = self.capabilities.as_ref().and_then(|it| it.drop.as_ref());
        dropped.map_or(&[], |list| list)
    }

    /// Whether any of `names` is added, in any spelling that a runtime takes.
    pub fn adds_any(&self, names: &[&str]) -> bool {
        names_any(self.added_capabilities(), names)
    }

    pub fn drops_any(&self, names: &[&str]) -> bool {
        names_any(self.dropped_capabilities(), names)
    }

    pub fn is_host_process(&self) -> bool {
        self.windows.as_ref().is_some_and(|it| it.host_process)
    }

    pub fn windows_user(&self) -> Option<&str> {
        self.windows.as_ref()?.user_name.as_deref()
    }
}

fn names_any(capabilities: &[Text], names: &[&str]) -> bool {
    capabilities.iter().any(|given| {
        let given = given.strip_prefix("CAP_").unwrap_or(given);
        names.iter().any(|name| given.eq_ignore_ascii_case(name))
    })
}

impl Profile<'_> {
    pub fn confines(&self) -> bool {
        self.kind == "RuntimeDefault" || self.kind == "Localhost"
    }
}
