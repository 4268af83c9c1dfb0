//! The chart on a control plane that has no nodes: its webhooks call a server on loopback.

pub mod terminal;

use serde_json::{Value, json};

use super::api::{Api, Reply};
use super::chart::Release;
use super::control_plane::{ControlPlane, EXEMPTIONS};
use super::pki;
use super::plimsoll::{Plimsoll, Serve};
use super::process::{Scratch, free_port};
use super::wait::until;

pub const TABLES: &str = "/apis/plimsoll.dev/v1/standbytables";
pub const TABLE: &str = "/apis/plimsoll.dev/v1/standbytables/plimsoll";
pub const WEBHOOKS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
pub const POLICY: [&str; 2] = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];

pub struct Installation {
    pub release: Release,
    api: Api,
    kubeconfig: String,
    port: u16,
    _scratch: Scratch,
}

impl Installation {
    /// Installs the CRDs and the server's rights, and nothing that judges pods.
    pub fn prepare(cluster: &ControlPlane, values: &Value) -> Self {
        let (api, release) = (cluster.api.clone(), Release::with(&values.to_string()));
        api.namespace("gate", json!({}));
        for kind in
            ["CustomResourceDefinition", "ServiceAccount", "ClusterRole", "ClusterRoleBinding"]
        {
            release.all(kind).for_each(|object| apply(&api, object));
        }
        for path in [EXEMPTIONS, TABLES] {
            until("the CRD to be served", || api.get(path), Reply::is_ok);
        }
        let account = "/api/v1/namespaces/gate/serviceaccounts/plimsoll/token";
        let token = api.post(account, &json!({"spec": {}})).ok()["status"]["token"].take();
        let mut kubeconfig: Value =
            serde_json::from_slice(&std::fs::read(&cluster.kubeconfig).unwrap()).unwrap();
        kubeconfig["users"][0]["user"]["token"] = token;
        let scratch = Scratch::default();
        let kubeconfig = scratch.write("kubeconfig", kubeconfig.to_string());
        Self { release, api, kubeconfig, port: free_port(), _scratch: scratch }
    }

    /// Starts the server with the chart's configuration and rights, where the webhooks call.
    pub fn serve(&self) -> Plimsoll {
        let mut maps = self.release.all("ConfigMap");
        let config = maps.find_map(|map| map["data"]["config.yaml"].as_str()).unwrap();
        Serve::kubeconfig(&self.kubeconfig).config(config).port(self.port).start()
    }

    /// The release's object of this kind, with its webhooks pointed at the server.
    pub fn object(&self, kind: &str) -> Value {
        let mut object = self.release.only(kind).clone();
        for webhook in
            object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten()
        {
            let path = webhook["clientConfig"]["service"]["path"].as_str().unwrap();
            let url = format!("https://127.0.0.1:{}{path}", self.port);
            webhook["clientConfig"] = json!({"url": url, "caBundle": pki::ca_bundle()});
            webhook["timeoutSeconds"] = json!(30);
        }
        object
    }

    pub fn apply(&self, kinds: &[&str]) {
        kinds.iter().for_each(|kind| apply(&self.api, &self.object(kind)));
    }

    pub fn delete(&self, kinds: &[&str]) {
        kinds.iter().for_each(|kind| drop(self.api.delete(&path(&self.object(kind))).ok()));
    }
}

/// Server-side apply.
#[track_caller]
pub fn apply(api: &Api, object: &Value) {
    let path = format!("{}?fieldManager=test&force=true", path(object));
    let body = object.to_string().into_bytes();
    api.try_send("PATCH", &path, "application/apply-patch+yaml", body).unwrap().ok();
}

fn path(object: &Value) -> String {
    super::api::path_of(object).replace("policys/", "policies/")
}
