//! A kubeconfig that kubectl takes works, and one that cannot work gives its cause and no secret.

use std::io::{BufReader, Write};
use std::process::Command;
use std::sync::{Arc, mpsc};

use base64::prelude::*;
use serde_json::{Value, json};

use super::desk::{Desk, SECRET, Variables};
use super::relay::{Call, Relay};
use super::stubs::{Proxy, head, listen};
use crate::harness::pki::{self, Identity};
use crate::harness::process::free_port;

fn credential(status: Value) -> String {
    let version = "client.authentication.k8s.io/v1";
    json!({"apiVersion": version, "kind": "ExecCredential", "status": status}).to_string()
}

#[test]
fn files_as_people_keep_them_work_as_with_kubectl() {
    let (desk, none) = (Desk::new(), json!({}));
    let token_file = desk.scratch.write("token", format!("{}\n", desk.token));
    let bundle = pki::ca_bundle();
    let wrapped = format!("{}\r\n{}\n", &bundle[..76], &bundle[76..]);
    let plain = desk.kubeconfig(none.clone(), none.clone());
    let choosing_nothing = desk.scratch.write("first", "current-context: \"\"\nclusters: null\n");
    for kubeconfig in [
        format!("{}:{plain}", desk.scratch.path("absent")),
        format!("{choosing_nothing}::{plain}"),
        desk.kubeconfig(none.clone(), json!({"token": null, "tokenFile": "token"})),
        desk.kubeconfig(none.clone(), json!({"token": SECRET, "tokenFile": token_file})),
        desk.kubeconfig(json!({"certificate-authority-data": wrapped}), none.clone()),
        desk.kubeconfig(
            json!({"proxy-url": "", "tls-server-name": ""}),
            json!({"client-certificate": "", "client-key-data": "", "tokenFile": ""}),
        ),
    ] {
        desk.works_with_kubectl(&kubeconfig, &[]);
        desk.works(&kubeconfig, &[]);
    }
    desk.works(&desk.kubeconfig(json!({"server": format!("127.0.0.1:{}", desk.port)}), none), &[]);
}

#[test]
fn a_server_that_is_not_verified_needs_no_system_authorities() {
    let desk = Desk::new();
    let unverified = json!({"certificate-authority-data": null, "insecure-skip-tls-verify": true});
    let nothing = desk.scratch.write("empty", "");
    let variables = [("SSL_CERT_FILE", &*nothing), ("SSL_CERT_DIR", "")];
    desk.works(&desk.kubeconfig(unverified, json!({})), &variables);
}

#[test]
fn a_proxy_is_used_when_kubectl_uses_it_and_gets_its_password() {
    let desk = Desk::new();
    let proxy = Proxy::to(desk.port);
    let with_password = |scheme| format!("{scheme}me:{SECRET}%40@{}", proxy.address);
    let (http, bare) = (with_password("http://"), with_password(""));
    let (login, socks) = (format!("me:{SECRET}@"), format!("socks5://{}", proxy.address));
    // This address reaches loopback, though Go does not count it as that.
    let far =
        json!({"server": format!("https://0.0.0.0:{}", desk.port), "tls-server-name": "localhost"});
    let check = |cluster: &Value, variables: Variables, logins: &[&str]| {
        let kubeconfig = desk.kubeconfig(cluster.clone(), json!({}));
        desk.works_with_kubectl(&kubeconfig, variables);
        assert_eq!(proxy.take_logins(), logins, "kubectl: {cluster} {variables:?}");
        desk.works(&kubeconfig, variables);
        assert_eq!(proxy.take_logins(), logins, "{cluster} {variables:?}");
    };
    check(&far, &[("HTTPS_PROXY", &http), ("NO_PROXY", "other.test")], &[&login]);
    check(&far, &[("https_proxy", &bare)], &[&login]);
    let malformed = [("HTTPS_PROXY", &*http), ("NO_PROXY", "a.test,,b.test")];
    desk.fails(&desk.kubeconfig(far.clone(), json!({})), &malformed, "NO_PROXY is malformed");
    check(&far, &[("HTTPS_PROXY", &http), ("no_proxy", "other.test, 0.0.0.0/8")], &[]);
    check(&json!({}), &[("HTTPS_PROXY", &http)], &[]);
    check(&json!({"proxy-url": http}), &[("NO_PROXY", "*")], &[&login]);
    check(&json!({"proxy-url": socks}), &[], &[""]);
}

#[test]
fn a_credential_plugin_runs_once() {
    let desk = Desk::new();
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_mins(10);
    for status in
        [json!({"token": desk.token}), json!({"token": desk.token, "expirationTimestamp": soon})]
    {
        let answer = desk.scratch.write("answer", credential(status));
        let told =
            format!(r#"case $KUBERNETES_EXEC_INFO in *:{}*) cat {answer};; esac"#, desk.port);
        desk.works(&desk.kubeconfig(json!({}), desk.plugin(&told)), &[]);
        assert_eq!(desk.runs(), 1);
    }
}

#[test]
fn an_oidc_token_is_sent_as_it_is_stored_and_never_refreshed() {
    let desk = Desk::new();
    let (called, calls) = mpsc::channel();
    let issuer = listen(move |_| called.send(()).map_err(std::io::Error::other));
    let user = |id_token: &str| {
        let settings = json!({
            "idp-issuer-url": format!("https://{issuer}"), "client-id": "kubectl",
            "id-token": id_token, "refresh-token": SECRET,
        });
        json!({"token": null, "auth-provider": {"name": "oidc", "config": settings}})
    };
    desk.works(&desk.kubeconfig(json!({}), user(&desk.token)), &[]);
    // It ran out in 1970.
    let expired = desk.kubeconfig(json!({}), user("e30.eyJleHAiOjF9."));
    let before = std::fs::read(&expired).unwrap();
    desk.fails(&expired, &[], "run kubectl once");
    assert_eq!(std::fs::read(&expired).unwrap(), before);
    assert!(calls.try_recv().is_err());
}

#[test]
fn a_server_without_tls_gets_no_credential() {
    let (desk, relay) = (Desk::new(), Relay::start());
    let token_file = desk.scratch.write("token", SECRET);
    for user in [
        json!({"token": SECRET}),
        json!({"token": null, "tokenFile": token_file}),
        json!({"token": null, "username": "me", "password": SECRET}),
        desk.plugin("exit 1"),
    ] {
        desk.works(&desk.kubeconfig(json!({"server": relay.url}), user), &[]);
    }
    let requests = relay.seen(Call::List);
    assert!(!requests.is_empty() && requests.iter().all(|it| !it.contains_key("authorization")));
    assert_eq!(desk.runs(), 0);
}

#[test]
fn a_certificate_that_is_its_own_authority_is_explained() {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let identity =
        Identity { certificate: params.self_signed(&key).unwrap().pem(), key: key.serialize_pem() };
    let tls: Arc<rustls::ServerConfig> = identity.server_config();
    let server = listen(move |socket| {
        let connection = rustls::ServerConnection::new(tls.clone()).unwrap();
        let mut stream = BufReader::new(rustls::StreamOwned::new(connection, socket));
        head(&mut stream);
        stream.get_mut().flush()
    });
    let authority = BASE64_STANDARD.encode(&identity.certificate);
    let cluster =
        json!({"server": format!("https://{server}"), "certificate-authority-data": authority});
    let desk = Desk::new();
    desk.fails(&desk.kubeconfig(cluster, json!({})), &[], "a CA's certificate as its own");
}

#[test]
fn what_cannot_work_names_its_cause_and_no_secret() {
    let (desk, identity) = (Desk::new(), Identity::issue());
    let cluster = |changes, cause| desk.fails(&desk.kubeconfig(changes, json!({})), &[], cause);
    let user = |changes, cause| desk.fails(&desk.kubeconfig(json!({}), changes), &[], cause);
    let closed = format!("127.0.0.1:{}", free_port());
    cluster(json!({"proxy-url": format!("http://me:{SECRET}@{closed}")}), "through the proxy");
    cluster(json!({"proxy-url": format!("socks5://me:{SECRET}@{closed}")}), "through the proxy");
    cluster(json!({"proxy-url": format!("ftp://me:{SECRET}@{closed}")}), "proxy is not");
    cluster(json!({"server": format!("https://me:{SECRET}@{closed}")}), "refused");
    cluster(
        json!({"server": format!("https://me:{SECRET}/@{closed}")}),
        "server is not an address",
    );
    cluster(json!({"server": "/api"}), "server is not an address");
    cluster(json!({"certificate-authority-data": "AAAA"}), "no PEM certificate");
    user(json!({"token": format!("{SECRET}\n{SECRET}")}), "line break");
    user(json!({"token": null, "tokenFile": "absent"}), "cannot read the token file");
    user(json!({"as-groups": SECRET}), "malformed at line 1");
    user(desk.plugin(&format!("echo {SECRET}; exit 3")), "plugin sh failed");
    user(desk.plugin(&format!("echo 'status: {SECRET}'")), "printed no credential");

    let pair = |certificate: &str, key: &[u8]| {
        let [certificate, key] = [certificate.as_bytes(), key].map(|it| BASE64_STANDARD.encode(it));
        json!({"client-certificate-data": certificate, "client-key-data": key})
    };
    let mut der = pem::parse(&identity.certificate).unwrap().into_contents();
    let version = der.windows(5).position(|it| it == [0xa0, 3, 2, 1, 2]).unwrap();
    der[version + 4] = 0;
    let first_version = pem::encode(&pem::Pem::new("CERTIFICATE", der));
    user(pair(&first_version, identity.key.as_bytes()), "X.509 version 3");
    let mut openssl = Command::new("openssl");
    let p521 = openssl.args(["ecparam", "-genkey", "-name", "secp521r1"]).output().unwrap();
    user(pair(&identity.certificate, &p521.stdout), "P-521");
    user(pair(&identity.certificate, Identity::issue().key.as_bytes()), "does not belong");
}

#[test]
fn a_named_kubeconfig_that_is_broken_never_falls_back_to_the_pods_cluster() {
    let (desk, port) = (Desk::new(), free_port().to_string());
    let in_a_pod = [("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", &*port)];
    let broken = desk.scratch.write("broken", format!("users:\n- user: {{token: {SECRET}\n"));
    desk.fails(&broken, &in_a_pod, &format!("cannot use the kubeconfig {broken}: it is malformed"));
    desk.fails(&desk.scratch.write("empty", ""), &in_a_pod, "no current-context");
    desk.fails(&desk.scratch.path("absent"), &in_a_pod, "KUBECONFIG names no file that exists");
}

#[test]
fn requests_name_plimsoll_and_accept_gzip() {
    let (desk, relay) = (Desk::new(), Relay::start());
    desk.works(&relay.kubeconfig, &[]);
    let list = &relay.seen(Call::List)[0];
    assert_eq!(list["user-agent"], concat!("plimsoll/", env!("CARGO_PKG_VERSION")));
    assert_eq!(list["accept-encoding"], "gzip");
}
