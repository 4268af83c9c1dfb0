//! `make demo`: examples/ on a real control plane. As a test it keeps the examples true.

use std::process::Output;

use serde_json::json;

use crate::harness::control_plane::{ControlPlane, EXEMPTIONS, Options};
use crate::harness::plimsoll::Serve;
use crate::harness::wait::until;
use crate::harness::webhooks::Webhooks;
use crate::support::assert_mentions;

struct Demo(ControlPlane);

impl Demo {
    /// Prints a kubectl command and its output, and returns the output.
    fn kubectl(&self, arguments: &str) -> String {
        println!("$ kubectl {arguments}");
        let mut kubectl = self.0.kubectl();
        let Output { stdout, stderr, .. } = kubectl.args(arguments.split(' ')).output().unwrap();
        let output = String::from_utf8([stderr, stdout].concat()).unwrap();
        println!("{}", output.trim_end());
        output
    }

    fn await_pods(&self, namespace: &str, count: usize) {
        let pods = || self.0.api.list(&format!("/api/v1/namespaces/{namespace}/pods")).len();
        until("the controllers' pods", pods, |found| *found == count);
    }

    fn await_exemption(&self, field: &str) {
        let exemption = || self.0.api.get(&format!("{EXEMPTIONS}/node-exporter")).ok();
        until(field, exemption, |exemption| !exemption["status"][field].is_null());
    }
}

#[test]
fn the_examples_do_what_they_say() {
    println!("# Starting etcd, kube-apiserver, kube-controller-manager and plimsoll on loopback.");
    let demo = Demo(ControlPlane::start(Options {
        controllers: &["deployment", "replicaset", "daemonset"],
        disable_admission: &["TaintNodesByCondition"],
        ..Options::default()
    }));
    let api = &demo.0.api;
    demo.0.install_crd();
    let plimsoll = Serve::cluster(&demo.0).start();
    let _webhooks = Webhooks::plimsoll(&plimsoll).register(api);
    let metadata = json!({"name": "node-1", "labels": {"kubernetes.io/os": "linux"}});
    api.create(&json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata})).ok();

    println!("\n# Two namespaces opt in: shop to restricted, monitoring to baseline.");
    demo.kubectl("apply -f examples/0-namespaces.yaml");
    for namespace in ["shop", "monitoring"] {
        api.service_account(namespace, "default");
    }

    println!("\n# One app is compliant. The other only names its user, and its pods are patched.");
    let applied = demo.kubectl("apply -f examples/1-compliant.yaml -f examples/2-patched.yaml");
    assert!(!applied.contains("Warning"));
    demo.await_pods("shop", 2);
    let columns = r"NAME:.metadata.name,PATCHED:.metadata.annotations.plimsoll\.dev/patched";
    let pods = demo.kubectl(&format!("get pods -n shop -o custom-columns={columns}"));
    assert_mentions(&pods, &["<none>", "seccompProfile"]);

    println!("\n# A privileged pod is refused, in the words of the built-in admission.");
    assert_mentions(&demo.kubectl("apply -f examples/3-refused.yaml"), &["violates PodSecurity"]);

    println!("\n# A node agent would be refused too.");
    let warned = demo.kubectl("apply -f examples/5-node-agent.yaml --dry-run=server");
    assert_mentions(&warned, &["would violate PodSecurity"]);

    println!("\n# An exemption grants what it needs, and counts each use.");
    demo.kubectl("apply -f examples/4-exemption.yaml");
    demo.await_exemption("conditions");
    assert!(!demo.kubectl("apply -f examples/5-node-agent.yaml").contains("would violate"));
    demo.await_pods("monitoring", 1);
    demo.await_exemption("lastUsed");
    demo.kubectl("get psx");

    println!("\n# A Windows pod loses the Linux field that some kubelets hang on.");
    assert_mentions(&demo.kubectl("apply -f examples/6-windows.yaml"), &["runAsUser", "created"]);

    println!("\n# Whoever lowers a level is recorded.");
    demo.kubectl("label namespace shop plimsoll.dev/enforce=baseline --overwrite");
    let columns = ["by", "at", "from"].map(|part| {
        format!(
            r"LOWERED-{}:.metadata.annotations.plimsoll\.dev/lowered-{part}",
            part.to_uppercase()
        )
    });
    let record =
        demo.kubectl(&format!("get namespace shop -o custom-columns={}", columns.join(",")));
    assert_mentions(&record, &["admin", "restricted"]);

    println!("\n# Stopping everything.");
}
