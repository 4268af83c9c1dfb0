//! What `plimsoll grant` prints, applied and cleaned up with kubectl.

use serde_json::json;

use crate::harness::installation::terminal::Terminal;
use crate::harness::plimsoll;
use crate::harness::wait::until;
use crate::support::assert_mentions;
use crate::support::objects::*;
use crate::support::site::{CLUSTER, Namespace, STOCK, api, node, permit, unique};

const UPSTREAM: &str = "pod-security.kubernetes.io/enforce";

fn grant(flags: &str) -> String {
    let mut command = plimsoll::command();
    command.args(["grant", "--for=1h", "--reason=r"]).args(flags.split(' '));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Somebody whom RBAC lets debug pods and nodes.
fn engineer() -> String {
    let user = unique("engineer");
    let resources = ["pods", "pods/ephemeralcontainers", "nodes"];
    let verbs = ["get", "create", "patch"];
    permit(api(), &user, json!({"apiGroups": [""], "resources": resources, "verbs": verbs}));
    user
}

fn upstream_level(namespace: &Namespace) -> String {
    api().get(&namespace.path()).ok()["metadata"]["labels"][UPSTREAM].as_str().unwrap().to_owned()
}

/// Applying a grant again prolongs it only if it has the name that it was stored under.
#[test]
fn a_grant_keeps_its_name() {
    for (who, ending) in [
        ("--user=ada@example.com", "ada-example-com-860aab13"),
        ("--group=ada@example.com", "ada-example-com-44e85bbf"),
        ("--user=Ada", "ada-6310bd56"),
        ("--user=é", "170c3100"),
    ] {
        let printed = grant(&format!("--namespace=shop --profile=netadmin {who}"));
        assert_mentions(&printed, &[&format!("name: debug.shop.netadmin.{ending}\n")]);
    }
}

#[test]
fn one_person_may_debug_a_node_with_any_profile_and_the_pod_is_not_hardened() {
    let (terminal, node) = (Terminal::at(&CLUSTER), node("linux", json!({})));
    let [ada, bob] = [engineer(), engineer()];
    for level in ["baseline", "restricted", "hardened"] {
        let namespace = STOCK.enforcing(level);
        let debug = |user: &str, profile: &str| {
            terminal.try_run(&format!(
                "kubectl debug node/{node} --image=busybox --profile={profile} --as={user} --namespace={}",
                namespace.name
            ))
        };
        assert_mentions(&debug(&ada, "general").unwrap_err(), &["violates PodSecurity"]);

        let flags = format!("--namespace={} --profile=node --user={ada}", namespace.name);
        terminal.write("grant.yaml", &grant(&flags));
        terminal.run("kubectl apply --filename grant.yaml");
        for profile in ["legacy", "general", "netadmin", "sysadmin"] {
            until(profile, || debug(&ada, profile), Result::is_ok).unwrap();
            assert_mentions(&debug(&bob, profile).unwrap_err(), &["violates PodSecurity"]);
        }
        let pods = namespace.pods();
        assert_eq!(pods.len(), 4);
        for pod in pods {
            assert!(effective(&pod, "debugger", "capabilities")["drop"].is_null(), "{pod}");
            for field in ["runAsNonRoot", "allowPrivilegeEscalation", "seccompProfile"] {
                assert!(effective(&pod, "debugger", field).is_null(), "{pod}");
            }
        }
    }
}

#[test]
fn the_clean_up_names_the_debugged_pods_and_restores_the_upstream_label() {
    let (terminal, user) = (Terminal::at(&CLUSTER), engineer());
    let node = format!("node/{}", node("linux", json!({})));
    for (profile, target, floor, debugged) in
        [("general", "web", "baseline", "web"), ("node", &node, "restricted", "node-debugger-")]
    {
        let namespace =
            STOCK.namespace(json!({"plimsoll.dev/enforce": "restricted", UPSTREAM: floor}));
        for name in ["web", "other"] {
            namespace.create(&named(name, pod_with_context(restricted_context()))).ok();
        }
        let name = &namespace.name;
        let printed = grant(&format!("--namespace={name} --profile={profile} --user={user}"));
        terminal.write("grant.yaml", &printed);
        terminal.run("kubectl apply --filename grant.yaml");
        terminal.run(&format!("kubectl label --overwrite namespace {name} {UPSTREAM}=privileged"));
        let debug = format!(
            "kubectl debug {target} --image=busybox --profile=general --as={user} --namespace={name}"
        );
        until("the grant", || terminal.try_run(&debug), Result::is_ok).unwrap();

        let commands = Vec::from_iter(printed.lines().filter_map(|line| line.strip_prefix("#   ")));
        let [list, remove, restore] = commands[..] else { panic!("{printed}") };
        let listed = terminal.run(list);
        assert!(listed.starts_with(debugged) && !listed.contains(' '), "{listed}");
        terminal.run(&format!("kubectl delete pod --namespace={name} --force {listed}"));
        terminal.run(remove);
        assert_eq!(terminal.run("kubectl get --filename grant.yaml --ignore-not-found"), "");
        terminal.run(restore);
        assert_eq!(upstream_level(&namespace), floor);
    }
}
