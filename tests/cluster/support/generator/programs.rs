//! Random programs for a pod's containers, pins for them, and changes that may leave those pins.

use serde_json::{Value, json};

use super::{Generator, IMAGES};
use crate::harness::api::items;
use crate::support::objects::{container, containers, merged};

const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const WORDS: [&str; 9] = [
    "/agent",
    "--port=80",
    "--port=8080",
    "--files=*.log",
    "--files=a.log",
    "a\n(b|c)+ $x",
    "é\"\\",
    "",
    "--port",
];

impl Generator {
    /// A pod with a finding, whose containers have all that a pin can speak of.
    pub fn pod_with_programs(&mut self) -> Value {
        let volumes = json!([
            {"name": "scratch", "emptyDir": {}}, {"name": "second", "emptyDir": {}},
            {"name": "config", "configMap": {"name": "settings-7g2k9"}},
            {"name": "keys", "secret": {"secretName": "keys"}},
            {"name": "claim", "persistentVolumeClaim": {"claimName": "c"}},
            {"name": "block", "persistentVolumeClaim": {"claimName": "b"}},
        ]);
        let mut spec = json!({"volumes": volumes, "shareProcessNamespace": self.rng.u8(..8) == 0});
        if self.rng.bool() {
            let logs = json!({"name": "logs", "hostPath": {"path": self.pick(&["/var/log", "/var/log/"])}});
            spec["volumes"].as_array_mut().unwrap().push(logs);
        }
        spec["hostNetwork"] = json!(self.rng.u8(..5) == 0);
        let mut all: Vec<_> =
            ["agent", "web", "setup"].map(|name| self.program(name, &spec)).into();
        all[0]["securityContext"] = json!({"privileged": true});
        let setup = merged(all.remove(2), json!({"livenessProbe": null, "lifecycle": null}));
        spec["initContainers"] = json!(self.rng.bool().then_some([setup]));
        spec["containers"] = all.into();
        crate::support::objects::pod(spec)
    }

    fn program(&mut self, name: &str, spec: &Value) -> Value {
        let mut fields = json!({"image": self.pick(&IMAGES)});
        for field in [
            "command",
            "args",
            "env",
            "envFrom",
            "volumeDevices",
            "livenessProbe",
            "lifecycle",
            "workingDir",
        ] {
            if self.rng.u8(..3) == 0 {
                fields[field] = self.part(field);
            }
        }
        let mounted = items(&spec["volumes"]).iter().filter(|it| it["name"] != "block");
        let mounted: Vec<_> = mounted.filter(|_| self.rng.u8(..3) == 0).collect();
        fields["volumeMounts"] = mounted.into_iter().map(|volume| self.mount_of(volume)).collect();
        container(name, fields)
    }

    /// A value for a container's field.
    fn part(&mut self, field: &str) -> Value {
        let exec =
            json!({"exec": {"command": self.pick(&[&["/check"][..], &["/check", "*"], &["sh"]])}});
        match field {
            "command" | "args" => json!(self.several(&WORDS)),
            "env" => json!(self.several(&[
                json!({"name": "MODE", "value": "quiet"}),
                json!({"name": "MODE", "value": "a=*"}),
                json!({"name": "EMPTY"}),
                json!({"name": "EMPTY", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}),
                json!({"name": "LD_PRELOAD", "value": "/mnt/scratch/x.so"}),
            ])),
            "envFrom" => json!(self.several(&[
                json!({"configMapRef": {"name": "settings-7g2k9"}}),
                json!({"configMapRef": {"name": "settings"}}),
                json!({"secretRef": {"name": "settings-bb4m2"}}),
            ])),
            "volumeDevices" => {
                json!([{"name": "block", "devicePath": self.pick(&["/dev/a", "/dev/b"])}])
            }
            "lifecycle" => json!({self.pick(&["postStart", "preStop"]): exec}),
            "workingDir" => json!(self.pick(&["/", "/mnt/scratch"])),
            "image" => json!(self.pick(&[IMAGES[0], IMAGES[1], "registry.example/app:2"])),
            "name" => json!("renamed"),
            _ => exec,
        }
    }

    pub fn mount_of(&mut self, volume: &Value) -> Value {
        let name = volume["name"].as_str().unwrap();
        let path = format!("/mnt/{name}{}", self.pick(&["", "", "/"]));
        let mount = json!({"name": name, "mountPath": path, "readOnly": self.rng.bool()});
        let sub_path = self.pick(&[
            json!({}),
            json!({}),
            json!({"subPath": "a"}),
            json!({"subPathExpr": "a"}),
        ]);
        merged(mount, sub_path)
    }

    /// Pins for most of the pod's containers, each loosened here and there.
    pub fn pins_for(&mut self, pod: &Value) -> Vec<Value> {
        let pinned = containers(pod).filter(|it| it["name"] == "agent" || self.rng.u8(..4) > 0);
        Vec::from_iter(pinned).into_iter().map(|container| self.pin(container, pod)).collect()
    }

    fn pin(&mut self, container: &Value, pod: &Value) -> Value {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let image = text(&container["image"]);
        let mut pin = json!({
            "image": self.pick(&[&*image, image.split(':').next().unwrap(), "registry.example/*"]),
            "container": self.pick(&[&container["name"], &Value::Null]),
            "workingDir": container["workingDir"],
        });
        for field in ["command", "args"] {
            pin[field] =
                items(&container[field]).iter().map(|it| self.glob_for(&text(it))).collect();
        }
        let variable = |it: &Value| match it["valueFrom"].is_null() && self.rng.bool() {
            true => format!("{}={}", text(&it["name"]), text(&it["value"])),
            false => text(&it["name"]),
        };
        pin["env"] = items(&container["env"]).iter().map(variable).collect();
        let sources =
            items(&container["envFrom"]).iter().flat_map(|it| it.as_object().unwrap().values());
        pin["envFrom"] = sources.map(|it| self.start_of(&it["name"])).collect();
        let attached =
            ["volumeMounts", "volumeDevices"].iter().flat_map(|it| items(&container[it]));
        pin["mounts"] = attached.map(|mount| self.pinned_mount(mount, pod)).collect();
        let hooks = &container["lifecycle"];
        let handlers = [&container["livenessProbe"], &hooks["postStart"], &hooks["preStop"]];
        pin["exec"] =
            handlers.iter().filter_map(|it| it.pointer("/exec/command")).cloned().collect();
        pin.as_object_mut().unwrap().retain(|_, value| !value.is_null() && *value != json!([]));
        pin
    }

    fn glob_for(&mut self, word: &str) -> String {
        let letters: Vec<_> = word.chars().map(|it| it.to_string().replace('*', r"\*")).collect();
        let start = self.rng.usize(..=letters.len());
        let end = self.rng.usize(start..=letters.len());
        let (before, after) = (letters[..start].concat(), letters[end..].concat());
        match self.rng.u8(..3) {
            0 if !before.ends_with('\\') => format!("{before}*{after}"),
            _ => letters.concat(),
        }
    }

    fn start_of(&mut self, name: &Value) -> String {
        let name = name.as_str().unwrap();
        self.pick(&[name.to_owned(), format!("{}*", name.split_inclusive('-').next().unwrap())])
    }

    fn pinned_mount(&mut self, mount: &Value, pod: &Value) -> Value {
        let volumes = items(&pod["spec"]["volumes"]);
        let volume = volumes.iter().find(|it| it["name"] == mount["name"]).unwrap();
        let kind = volume.as_object().unwrap().keys().find(|key| *key != "name").unwrap();
        let source = match (&**kind, &volume[kind]) {
            _ if self.rng.u8(..4) == 0 => json!({"type": kind}),
            ("hostPath", source) => json!({kind: source["path"]}),
            ("configMap", source) => json!({kind: self.start_of(&source["name"])}),
            ("secret", source) => json!({kind: self.start_of(&source["secretName"])}),
            _ => json!({"type": kind}),
        };
        let either = |one, other| mount.get(one).or(mount.get(other));
        let place = json!({"path": either("mountPath", "devicePath"), "subPath": either("subPath", "subPathExpr")});
        merged(source, place)
    }

    /// The pod with one change, which may be harmless or make it invalid.
    pub fn changed(&mut self, pod: &Value) -> Value {
        let mut pod = pod.clone();
        let spec = &mut pod["spec"];
        let volume = self.pick(items(&spec["volumes"]));
        let position = self.rng.usize(..items(&spec["containers"]).len());
        let field = self.pick(&[
            "image",
            "name",
            "command",
            "args",
            "env",
            "envFrom",
            "volumeDevices",
            "livenessProbe",
            "readinessProbe",
            "startupProbe",
            "lifecycle",
            "workingDir",
        ]);
        let own = &mut spec["containers"][position];
        match self.rng.u8(..12) {
            0..3 => own[field] = self.part(field),
            3 => own[field] = Value::Null,
            4 | 5 => self.respell(own),
            6 => push(&mut own["volumeMounts"], self.mount_of(&volume)),
            7 => {
                push(
                    &mut own["volumeMounts"],
                    json!({"name": "own-token", "mountPath": TOKEN_PATH}),
                );
                push(&mut spec["volumes"], self.token_look_alike());
            }
            8 => {
                let volumes = spec["volumes"].as_array_mut().unwrap();
                let source = self.pick(&[
                    json!({"configMap": {"name": "settings-bb4m2"}}),
                    json!({"secret": {"secretName": "settings-7g2k9"}}),
                    json!({"secret": {"secretName": "keys-2"}}),
                    json!({"hostPath": {"path": "/var/log/pods"}}),
                    json!({"emptyDir": {}}),
                ]);
                volumes.retain(|it| *it != volume);
                volumes.push(merged(source, json!({"name": volume["name"]})));
            }
            9 => spec["shareProcessNamespace"] = json!(true),
            _ => {
                let fields = json!({"image": "other.example/shell", "volumeMounts": [self.mount_of(&volume)]});
                push(&mut spec["initContainers"], container("guest", fields));
            }
        }
        pod
    }

    /// Changes the end of one of the texts in a container.
    fn respell(&mut self, container: &mut Value) {
        let places = [
            "/command/0",
            "/args/0",
            "/args/1",
            "/env/0/value",
            "/volumeMounts/0/mountPath",
            "/volumeMounts/0/subPath",
            "/envFrom/0/configMapRef/name",
            "/livenessProbe/exec/command/0",
        ];
        let present: Vec<_> =
            places.into_iter().filter(|it| container.pointer(it).is_some()).collect();
        let ending = self.pick(&["0", "/", "\n", "*", "/**configMap*settings-", ".log"]);
        if let Some(Value::String(text)) =
            self.rng.choice(present).and_then(|it| container.pointer_mut(it))
        {
            text.push_str(ending);
        }
    }

    /// A volume that has the files of the API server's token, or nearly.
    fn token_look_alike(&mut self) -> Value {
        let file = |name, key, path| json!({"configMap": {"name": name, "items": [{"key": key, "path": path}]}});
        let fact = |field| json!({"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": field}}]}});
        let mut sources = self.several(&[
            json!({"serviceAccountToken": {"path": "token"}}),
            file("kube-root-ca.crt", "ca.crt", "ca.crt"),
            file("openshift-service-ca.crt", "service-ca.crt", "service-ca.crt"),
            fact("metadata.namespace"),
        ]);
        if self.rng.bool() {
            sources[0] = self.pick(&[
                json!({"serviceAccountToken": {"path": "token", "audience": "vault"}}),
                json!({"serviceAccountToken": {"path": "run.sh"}}),
                json!({"configMap": {"name": "kube-root-ca.crt"}}),
                json!({"secret": {"name": "keys"}}),
                file("mine", "ca.crt", "ca.crt"),
                file("kube-root-ca.crt", "ca.crt", "run.sh"),
                fact("metadata.name"),
            ]);
        }
        json!({"name": "own-token", "projected": {"sources": sources}})
    }
}

fn push(list: &mut Value, item: Value) {
    *list = items(list).iter().cloned().chain([item]).collect();
}
