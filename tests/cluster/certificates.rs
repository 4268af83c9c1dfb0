//! Serving certificates: issued into a Secret, or read from files.

use std::net::TcpStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::*;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, date_time_ymd};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore};
use serde_json::{Value, json};

use crate::harness::api::{Api, items};
use crate::harness::control_plane::{ControlPlane, Options};
use crate::harness::pki::{self, Identity};
use crate::harness::plimsoll::{Plimsoll, Serve};
use crate::harness::process::{Scratch, free_port};
use crate::harness::wait::{PATIENCE, eventually, until};
use crate::harness::webhooks::rule;

const SECRET: &str = "/api/v1/namespaces/default/secrets/tls";
const VALIDATING: &str =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/plimsoll";
const MUTATING: &str =
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/zzz-plimsoll";

type Certificate = CertificateDer<'static>;

fn certificates(pem: &[u8]) -> Vec<Certificate> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

fn decoded(value: &Value) -> Vec<Certificate> {
    certificates(&BASE64_STANDARD.decode(value.as_str().unwrap_or_default()).unwrap())
}

/// The certificate that a new connection gets, if one of `cas` vouches for it.
fn served(server: &Plimsoll, cas: &[Certificate]) -> std::io::Result<Certificate> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(cas.iter().cloned());
    let config = ClientConfig::builder_with_provider(pki::provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let mut tls = ClientConnection::new(Arc::new(config), "127.0.0.1".try_into().unwrap()).unwrap();
    tls.complete_io(&mut TcpStream::connect(&server.https)?)?;
    Ok(tls.peer_certificates().unwrap()[0].clone())
}

/// Three replicas, all of which the API server must reach for a pod to be admitted.
struct Replicas {
    servers: Vec<Plimsoll>,
    api: Api,
    _cluster: ControlPlane,
}

impl Replicas {
    fn start(lifetime: &str, secret: Option<Value>) -> Self {
        let cluster = ControlPlane::start(Options::default());
        let api = cluster.api.clone();
        api.namespace("shop", json!({}));
        if let Some(secret) = secret {
            api.create_in("default", &secret).ok();
        }
        let ports = [free_port(), free_port(), free_port()];
        for (kind, name, route) in
            [("Validating", "plimsoll", "validate"), ("Mutating", "zzz-plimsoll", "mutate")]
        {
            let webhooks = ports.map(|port| json!({
                "name": format!("{port}.plimsoll.test"), "rules": [rule("", &["pods"], &["CREATE"])],
                "clientConfig": {"url": format!("https://127.0.0.1:{port}/{route}")},
                "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30,
            }));
            api.create(&json!({
                "apiVersion": "admissionregistration.k8s.io/v1", "kind": format!("{kind}WebhookConfiguration"),
                "metadata": {"name": name}, "webhooks": webhooks,
            }))
            .ok();
        }

        let flags = ["--tls-secret=tls", "--tls-lifetime", lifetime];
        let start = |port| Serve::cluster_with_tls(&cluster, &flags).port(port).start();
        let servers = std::thread::scope(|scope| {
            let racing = ports.map(|port| scope.spawn(move || start(port)));
            racing.map(|server| server.join().unwrap()).into()
        });
        let replicas = Self { servers, api, _cluster: cluster };
        until("a pod to be admitted", || replicas.admit(), Result::is_ok).unwrap();
        replicas
    }

    fn admit(&self) -> Result<(), String> {
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"},
            "spec": {"containers": [{"name": "a", "image": "a"}]}});
        let reply = self.api.dry_run().create_in("shop", &pod);
        reply.is_ok().then_some(()).ok_or(reply.message().into())
    }

    fn bundle(&self, configuration: &str) -> Vec<Certificate> {
        decoded(&self.api.get(configuration).ok()["webhooks"][2]["clientConfig"]["caBundle"])
    }

    /// What every replica serves, if they agree. Panics if a call could fail at this moment.
    fn working(&self) -> Option<Certificate> {
        self.admit().unwrap();
        let mut all = Vec::new();
        for configuration in [VALIDATING, MUTATING] {
            let bundle = self.bundle(configuration);
            all.extend(self.servers.iter().map(|server| served(server, &bundle).unwrap()));
        }
        all.dedup();
        all.pop().filter(|_| all.is_empty())
    }

    fn stored(&self) -> Option<Certificate> {
        decoded(&self.api.get(SECRET).body["data"]["tls.crt"]).pop()
    }

    /// Waits, with no call failing, until all serve the Secret's certificate and that is not `old`.
    fn changed_over(&self, old: Option<&Certificate>) -> Certificate {
        eventually("a new certificate", || {
            self.working()
                .filter(|new| Some(new) != old && Some(new) == self.stored().as_ref())
                .ok_or("not yet")
        })
    }
}

fn expired_secret() -> Value {
    let expired = |mut params: CertificateParams| {
        params.not_after = date_time_ymd(2020, 1, 1);
        params
    };
    let mut ca = expired(CertificateParams::default());
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let names = ["127.0.0.1".into(), "plimsoll.default.svc".into()];
    let leaf = expired(CertificateParams::new(names).unwrap());
    json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "tls"}, "type": "kubernetes.io/tls",
        "stringData": {"ca.crt": ca.pem(), "tls.crt": leaf.signed_by(&key, &ca).unwrap().pem(), "tls.key": key.serialize_pem()},
    })
}

#[test]
fn racing_replicas_agree_and_renew_with_no_failed_call() {
    let replicas = Replicas::start("1m", None);
    let first = replicas.changed_over(None);
    let old_cas = replicas.bundle(VALIDATING);
    assert_eq!(old_cas.len(), 1);

    replicas.changed_over(Some(&first));
    let deadline = Instant::now() + PATIENCE;
    while replicas.bundle(VALIDATING).contains(&old_cas[0]) {
        assert!(Instant::now() < deadline, "the old CA is still trusted");
        replicas.working();
        std::thread::sleep(Duration::from_millis(200));
    }
    replicas.working();

    for configuration in [VALIDATING, MUTATING] {
        let object = replicas.api.get(configuration).ok();
        let managers = items(&object["metadata"]["managedFields"]);
        let ours = managers.iter().find(|entry| entry["manager"] == "plimsoll");
        let owned = ours.unwrap()["fieldsV1"].as_object().unwrap();
        assert_eq!(owned.keys().collect::<Vec<_>>(), ["f:webhooks"]);
        for fields in owned["f:webhooks"].as_object().unwrap().values() {
            assert_eq!(*fields, json!({"f:clientConfig": {"f:caBundle": {}}}));
        }
    }
}

#[test]
fn an_expired_or_deleted_secret_and_a_wiped_bundle_are_healed() {
    let replicas = Replicas::start("8760h", Some(expired_secret()));
    let first = replicas.changed_over(None);

    replicas.api.delete(SECRET).ok();
    let second = replicas.changed_over(Some(&first));

    replicas.api.put(SECRET, &expired_secret()).ok();
    let third = replicas.changed_over(Some(&second));

    // As `kubectl replace` would.
    let mut configuration = replicas.api.get(VALIDATING).ok();
    for webhook in configuration["webhooks"].as_array_mut().unwrap() {
        webhook["clientConfig"]["caBundle"] = Value::Null;
    }
    replicas.api.put(VALIDATING, &configuration).ok();
    let bundle = until("the bundle", || replicas.bundle(VALIDATING), |cas| !cas.is_empty());
    assert_eq!(served(&replicas.servers[0], &bundle).unwrap(), third);
}

#[test]
fn files_are_reloaded_and_a_bad_pair_keeps_the_last_good_one() {
    let scratch = Scratch::default();
    let (first, second) = (Identity::issue(), Identity::issue());
    let certificate = scratch.write("tls.crt", &first.certificate);
    let key = scratch.write("tls.key", &first.key);
    let cluster = ControlPlane::start(Options::default());
    let server =
        Serve::cluster_with_tls(&cluster, &["--tls-cert", &certificate, "--tls-key", &key]).start();
    let cas = certificates(pki::ca_pem().as_bytes());
    let serves = |pair: &Identity| {
        certificates(pair.certificate.as_bytes()) == [served(&server, &cas).unwrap()]
    };

    scratch.write("tls.crt", &second.certificate);
    until(
        "the mismatch to be reported",
        || server.process.log(),
        |log| log.contains("the key does not belong to the certificate"),
    );
    assert!(serves(&first));

    scratch.write("tls.key", &second.key);
    until("the new pair", || serves(&second), |done| *done);
}
