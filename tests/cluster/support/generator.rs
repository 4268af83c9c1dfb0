//! Random pods that cross every control, most of them valid.

mod programs;

use serde_json::{Value, json};

use super::objects::{container, merged, pod, restricted_context, token_volume};

pub const CONTAINER_NAMES: [&str; 5] = ["web", "agent", "z-init", "b2", "b10"];
pub const IMAGES: [&str; 3] =
    ["registry.example/app:1", "registry.example/app-debug:1", "registry.example/proxy:2"];
pub const CAPABILITIES: [&str; 7] =
    ["NET_BIND_SERVICE", "CHOWN", "NET_RAW", "NET_ADMIN", "SYS_ADMIN", "CAP_KILL", "ALL"];
pub const HOST_PATHS: [&str; 3] = ["/var/log", "/var/logs", "/"];
pub const SYSCTLS: [&str; 9] = [
    "kernel.shm_rmid_forced",
    "kernel/shm_rmid_forced",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_notsent_lowat",
    "net.core.somaxconn",
    "vm.swappiness",
    "kernel.msgmax",
];

pub struct Generator {
    pub rng: fastrand::Rng,
    /// The chance that the current pod departs from the ordinary in any one field.
    oddness: f64,
}

impl Generator {
    /// Seeded by `PLIMSOLL_SEED`. The test runner shows the printed seed when a test fails.
    pub fn seeded() -> Self {
        let seed = std::env::var("PLIMSOLL_SEED").map_or(1, |seed| seed.parse().expect("a number"));
        eprintln!("PLIMSOLL_SEED={seed}");
        Self { rng: fastrand::Rng::with_seed(seed), oddness: 0.0 }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// One to three of `choices`, in any order.
    pub fn several<T: Clone>(&mut self, choices: &[T]) -> Vec<T> {
        let mut choices = choices.to_vec();
        self.rng.shuffle(&mut choices);
        choices.truncate(self.rng.usize(1..=3));
        choices
    }

    fn odd(&mut self) -> bool {
        self.rng.f64() < self.oddness
    }

    /// Now and then sets `key` to one of the elements of `choices`, or removes it for a null.
    fn vary(&mut self, object: &mut Value, key: &str, choices: Value) {
        if self.odd() {
            let choice = self.pick(choices.as_array().unwrap());
            json_patch::merge(object, &json!({key: null}));
            json_patch::merge(object, &json!({key: choice}));
        }
    }

    /// A pod that only Pod Security can object to: it has no error of operating system.
    pub fn pod(&mut self) -> Value {
        self.oddness = self.pick(&[0.02, 0.06, 0.15, 0.35]);
        if self.rng.u8(..8) == 0 { self.windows_pod() } else { self.linux_pod() }
    }

    /// A pod with any evidence of an operating system, and fields that may not suit it.
    pub fn placed_pod(&mut self) -> Value {
        let mut pod = self.pod();
        self.oddness = 0.3;
        let spec = &mut pod["spec"];
        self.vary(spec, "os", json!([null, null, {"name": "linux"}]));
        if self.rng.u8(..3) > 0 {
            let key = self.pick(&["kubernetes.io/os", "beta.kubernetes.io/os"]);
            spec["nodeSelector"] = json!({key: self.pick(&["linux", "windows"])});
        }
        self.oddness = 0.1;
        self.vary(spec, "resources", json!([{"limits": {"cpu": "1"}}]));
        self.vary(spec, "shareProcessNamespace", json!([false]));
        let users = json!([{"runAsUserName": "ContainerUser"}, {"runAsUserName": "ContainerAdministrator"}, {}]);
        self.vary(&mut spec["securityContext"], "windowsOptions", users);
        pod
    }

    /// A pod that passes `restricted`, and often `hardened`. Some have the label `tier: node`.
    pub fn hardened_pod(&mut self) -> Value {
        self.oddness = self.pick(&[0.03, 0.1, 0.25]);
        let is_windows = self.rng.u8(..8) == 0;
        let mut spec = json!({"automountServiceAccountToken": false, "securityContext": {}});
        self.vary(&mut spec, "automountServiceAccountToken", json!([true, null]));
        self.vary(&mut spec, "serviceAccountName", json!(["default", "agent"]));
        self.vary(&mut spec, "nodeName", json!(["n1"]));
        let taint = "node-role.kubernetes.io/control-plane";
        let tolerations = json!([
            [{"operator": "Exists"}], [{"operator": "Exists", "effect": "NoExecute"}], [{"key": "gpu"}],
            [{"key": taint}], [{"key": taint, "value": "true"}], [{"key": taint, "effect": "PreferNoSchedule"}],
            [{"key": taint, "operator": "Exists", "effect": "NoSchedule"}],
        ]);
        self.vary(&mut spec, "tolerations", tolerations);
        if is_windows {
            spec["os"] = json!({"name": "windows"});
        } else {
            self.vary(&mut spec, "hostUsers", json!([false, true]));
            let shared = &mut spec["securityContext"];
            shared["runAsGroup"] = json!(1000);
            self.vary(shared, "runAsGroup", json!([0, null]));
            self.vary(shared, "fsGroup", json!([0, 2000]));
            self.vary(shared, "supplementalGroups", json!([[3000], [3000, 0]]));
        }
        let names = self.several(&CONTAINER_NAMES);
        let mut all: Vec<_> =
            names.iter().map(|it| self.hardened_container(it, is_windows)).collect();
        spec["initContainers"] = all.split_off(self.rng.usize(1..=all.len())).into();
        spec["containers"] = all.into();
        merged(pod(spec), json!({"metadata": {"labels": {"tier": self.pick(&["node", "web"])}}}))
    }

    fn hardened_container(&mut self, name: &str, is_windows: bool) -> Value {
        let mut context = json!({"runAsNonRoot": true});
        if !is_windows {
            context = merged(restricted_context(), json!({"readOnlyRootFilesystem": true}));
            self.vary(&mut context, "readOnlyRootFilesystem", json!([false, null]));
            self.vary(&mut context, "runAsGroup", json!([0, 7, 7]));
        }
        let mut container = container(name, json!({"securityContext": context}));
        self.vary(&mut container, "image", json!(IMAGES));
        let from =
            |source: &str| json!([{"name": "A", "valueFrom": {source: {"name": "s", "key": "k"}}}]);
        self.vary(&mut container, "env", json!([from("secretKeyRef"), from("configMapKeyRef")]));
        let sources = json!([[{"secretRef": {"name": "s"}}], [{"configMapRef": {"name": "s"}}]]);
        self.vary(&mut container, "envFrom", sources);
        container
    }

    fn windows_pod(&mut self) -> Value {
        let mut spec =
            json!({"os": {"name": "windows"}, "securityContext": {"runAsNonRoot": true}});
        self.vary(&mut spec["securityContext"], "runAsNonRoot", json!([false, null]));
        let host_process = json!({"windowsOptions": {"hostProcess": true}});
        let mut context = json!({});
        if self.rng.u8(..3) == 0 {
            spec["hostNetwork"] = json!(true);
            let (on_pod, on_containers) = self.pick(&[(true, false), (false, true), (true, true)]);
            if on_pod {
                json_patch::merge(&mut spec["securityContext"], &host_process);
            }
            if on_containers {
                context = host_process;
            }
        }
        self.fill(&mut spec, |this| {
            let mut context = context.clone();
            this.vary(&mut context, "runAsNonRoot", json!([true, false]));
            context
        });
        pod(spec)
    }

    fn linux_pod(&mut self) -> Value {
        let mut spec = json!({"securityContext": self.pod_context()});
        let user_namespace = self.odd();
        if user_namespace {
            spec["hostUsers"] = json!(false);
        } else {
            for field in ["hostNetwork", "hostPID", "hostIPC"] {
                self.vary(&mut spec, field, json!([true]));
            }
        }
        // The API refuses sysctls for a namespace that the pod shares with its host.
        if spec["hostNetwork"].is_null() && spec["hostIPC"].is_null() && self.odd() {
            let sysctl = |name| json!({"name": name, "value": "1"});
            spec["securityContext"]["sysctls"] =
                self.several(&SYSCTLS).into_iter().map(sysctl).collect();
        }
        let hardened = self.rng.u8(..3) > 0;
        self.fill(&mut spec, |this| this.container_context(hardened, user_namespace));
        let annotations = self.legacy_annotations(&spec);
        merged(pod(spec), json!({"metadata": {"annotations": annotations}}))
    }

    fn pod_context(&mut self) -> Value {
        let mut context = json!({});
        if self.rng.bool() {
            context["runAsUser"] = json!(1000);
        }
        self.vary_common_fields(&mut context);
        self.vary(&mut context, "fsGroup", json!([0, 2000]));
        self.vary(&mut context, "supplementalGroups", json!([[3000]]));
        context
    }

    /// The fields that both pods and containers have.
    fn vary_common_fields(&mut self, context: &mut Value) {
        self.vary(context, "runAsNonRoot", json!([true, false, null]));
        self.vary(context, "runAsUser", json!([0, 1000, 1337]));
        self.vary(context, "runAsGroup", json!([0, 3000]));
        let profiles = json!([
            null, {"type": "RuntimeDefault"}, {"type": "Unconfined"},
            {"type": "Localhost", "localhostProfile": "mine"},
        ]);
        self.vary(context, "seccompProfile", profiles.clone());
        self.vary(context, "appArmorProfile", profiles);
        let selinux = json!([
            {"type": "container_t"}, {"type": "container_engine_t"}, {"type": "spc_t"}, {"level": "s0"},
            {"user": "u"}, {"role": "r", "type": "a_t"}, {"user": "u", "role": "r"},
        ]);
        self.vary(context, "seLinuxOptions", selinux);
    }

    fn container_context(&mut self, hardened: bool, user_namespace: bool) -> Value {
        let mut context = if hardened { restricted_context() } else { json!({}) };
        self.vary_common_fields(&mut context);
        self.vary(&mut context, "allowPrivilegeEscalation", json!([true, false, null]));
        self.vary(&mut context, "privileged", json!([true, true, false]));
        if context["privileged"] == true {
            context["allowPrivilegeEscalation"] = self.pick(&[Value::Null, json!(true)]);
        }
        let drops =
            json!([null, {"drop": ["all"]}, {"drop": ["NET_RAW"]}, {"drop": ["KILL", "ALL"]}]);
        self.vary(&mut context, "capabilities", drops);
        if self.odd() {
            context["capabilities"]["add"] = json!(self.several(&CAPABILITIES));
        }
        if user_namespace && self.rng.bool() {
            context["procMount"] = json!(self.pick(&["Unmasked", "Unmasked", "Default"]));
        }
        merged(json!({}), context)
    }

    /// Adds volumes and containers.
    fn fill(&mut self, spec: &mut Value, mut context: impl FnMut(&mut Self) -> Value) {
        let volumes = self.volumes();
        let mut ports = vec![80, 443, 8080, 9000, 9192, 10000];
        self.rng.shuffle(&mut ports);
        let (mut regular, mut init) = (Vec::new(), Vec::new());
        for name in self.several(&CONTAINER_NAMES) {
            let fields = json!({"image": self.pick(&IMAGES), "securityContext": context(self)});
            let mut container = container(name, fields);
            let mounts = volumes.iter().filter(|_| self.rng.bool()).map(|volume| {
                let name = volume["name"].as_str().unwrap();
                json!({"name": name, "mountPath": format!("/mnt/{name}")})
            });
            container["volumeMounts"] = mounts.collect();
            if self.odd() {
                let on_host = self.pick(&["hostPort", "hostPort", "containerPort"]);
                let port = |port| merged(json!({"containerPort": port}), json!({on_host: port}));
                container["ports"] = ports.drain(..self.rng.usize(1..=2)).map(port).collect();
            }
            if regular.is_empty() || self.rng.bool() {
                self.probe(&mut container);
                regular.push(container);
            } else {
                init.push(container);
            }
        }
        json_patch::merge(
            spec,
            &json!({"containers": regular, "initContainers": init, "volumes": volumes}),
        );
    }

    fn probe(&mut self, container: &mut Value) {
        let host = self.pick(&["", "127.0.0.1", "b.example", "a.example"]);
        let (http, tcp) = (
            json!({"httpGet": {"port": 80, "host": host}}),
            json!({"tcpSocket": {"port": 80, "host": host}}),
        );
        let probe = self.pick(&["livenessProbe", "readinessProbe", "startupProbe"]);
        self.vary(container, probe, json!([http, tcp]));
        self.vary(container, "lifecycle", json!([null, {"postStart": http}, {"preStop": tcp}]));
    }

    fn volumes(&mut self) -> Vec<Value> {
        let harmless = [
            json!({"name": "scratch", "emptyDir": {}}),
            json!({"name": "sourceless"}),
            json!({"name": "config", "configMap": {"name": "c", "defaultMode": 0o440}}),
            json!({"name": "keys", "secret": {"secretName": "s", "defaultMode": 0o400}}),
            json!({"name": "claim", "persistentVolumeClaim": {"claimName": "c"}}),
            json!({"name": "inline", "csi": {"driver": "csi.example"}}),
            json!({"name": "facts", "downwardAPI": {}}),
            token_volume(),
            merged(token_volume(), json!({"name": "second-token"})),
        ];
        let forbidden = [
            json!({"name": "host-b", "hostPath": {"path": self.pick(&HOST_PATHS)}}),
            json!({"name": "host-a", "hostPath": {"path": self.pick(&HOST_PATHS)}}),
            json!({"name": "share", "nfs": {"server": "nfs.example", "path": "/"}}),
            json!({"name": "disk", "gcePersistentDisk": {"pdName": "d"}}),
            json!({"name": "flex", "flexVolume": {"driver": "example/flex"}}),
            json!({"name": "repo", "gitRepo": {"repository": "https://git.example/r"}}),
        ];
        let mut volumes = if self.rng.bool() { self.several(&harmless) } else { Vec::new() };
        if self.odd() {
            volumes.extend(self.several(&forbidden));
        }
        self.rng.shuffle(&mut volumes);
        volumes
    }

    /// Profiles as annotations, where no field is there to contradict them.
    fn legacy_annotations(&mut self, spec: &Value) -> Value {
        let mut annotations = json!({});
        let profiles = json!(["unconfined", "runtime/default", "localhost/mine"]);
        if spec["securityContext"]["seccompProfile"].is_null() {
            self.vary(
                &mut annotations,
                "seccomp.security.alpha.kubernetes.io/pod",
                profiles.clone(),
            );
        }
        for container in spec["containers"].as_array().unwrap() {
            let name = container["name"].as_str().unwrap();
            for (field, prefix) in [
                ("seccompProfile", "container.seccomp.security.alpha.kubernetes.io"),
                ("appArmorProfile", "container.apparmor.security.beta.kubernetes.io"),
            ] {
                if container["securityContext"][field].is_null()
                    && spec["securityContext"][field].is_null()
                {
                    self.vary(&mut annotations, &format!("{prefix}/{name}"), profiles.clone());
                }
            }
        }
        annotations
    }
}
