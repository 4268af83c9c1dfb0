//! The webhook and every command agree, on random workloads in random surroundings.

mod asking;
mod world;

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::api::items;
use crate::support::objects::merged;
use asking::{Commands, Webhook, namespaces};
use world::{OWN, Tenant, UPSTREAM, World};

const WORLDS: usize = 12;

/// Counts what was compared, so that no property can hold for want of cases.
#[derive(Default)]
struct Comparisons {
    /// By question: how often both said no, and how often yes.
    counts: BTreeMap<&'static str, [usize; 2]>,
    /// What a failure needs in order to be understood.
    surroundings: String,
}

impl Comparisons {
    #[track_caller]
    fn agree(&mut self, question: &'static str, tenant: &Tenant, said: bool, webhook: bool) {
        assert_eq!(said, webhook, "{question}: {}\n{}", self.surroundings, describe(tenant));
        self.counts.entry(question).or_default()[usize::from(said)] += 1;
    }

    /// Each question must have had each of the answers this often.
    #[track_caller]
    fn demand(&self, least: &[(&str, [usize; 2])]) {
        println!("compared, as [no, yes]: {:?}", self.counts);
        for (question, [noes, yeses]) in least {
            let [no, yes] = self.counts.get(question).copied().unwrap_or_default();
            assert!(no >= *noes && yes >= *yeses, "{question} was no {no} times, and yes {yes}");
        }
    }
}

fn describe(tenant: &Tenant) -> Value {
    json!([tenant.labels, tenant.exemptions, tenant.workload()])
}

fn in_many_worlds(mut compare: impl FnMut(&World, &mut Rng, &mut Comparisons)) -> Comparisons {
    let seed = std::env::var("PLIMSOLL_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut dice = Rng::with_seed(seed);
    let mut comparisons = Comparisons::default();
    for _ in 0..WORLDS {
        let world = World::random(&mut dice);
        comparisons.surroundings =
            format!("seed {seed}, {}, {:?}, {}", world.release, world.nodes, world.config);
        compare(&world, &mut dice, &mut comparisons);
    }
    comparisons
}

fn opted_in(world: &World) -> impl Iterator<Item = &Tenant> {
    world.tenants.iter().filter(|tenant| tenant.label(OWN).is_some())
}

#[test]
fn check_scan_fix_and_policy_give_the_webhooks_verdict() {
    let compared = in_many_worlds(|world, _, compared| {
        let (webhook, commands) = (Webhook::of(world, ""), Commands::of(world));
        let (allowed, as_written) = (commands.allowed(""), commands.allowed("--as-written"));
        let scan = commands.json("scan");
        let policy = commands.run("policy");
        commands.run("fix --write");
        let fixed = commands.allowed("--as-written");

        for tenant in &world.tenants {
            let (name, admitted) = (&tenant.name, webhook.admits(tenant));
            if tenant.label(OWN).is_none() {
                if tenant.label(UPSTREAM).is_some() {
                    compared.agree("check, not opted in", tenant, allowed.contains(name), admitted);
                }
                continue;
            }
            compared.agree("check", tenant, allowed.contains(name), admitted);
            let pods = world.pods(tenant);
            let unpatched = pods.iter().all(|pod| webhook.validates(tenant, pod));
            compared.agree("check --as-written", tenant, as_written.contains(name), unpatched);

            let row = items(&scan["namespaces"]).iter().find(|row| row["name"] == **name).unwrap();
            compared.agree("scan", tenant, row["status"] != "needs-exemptions", admitted);
            compared.agree("scan, ready", tenant, row["status"] == "ready", admitted && unpatched);
            if tenant.kind != "Pod" {
                let template = webhook.review("/validate", tenant, &tenant.workload());
                compared.agree("workloads: deny", tenant, template["allowed"] == true, admitted);
            }
            // What differs between a DaemonSet's pods cannot be written into its template.
            if pods.len() == 1 {
                compared.agree("fix", tenant, fixed.contains(name), admitted);
            }
            if admitted {
                let lost = format!("{} w in {name} will be refused", tenant.kind);
                compared.agree(
                    "policy's warning",
                    tenant,
                    policy.stderr.contains(&lost),
                    !unpatched,
                );
                assert!(unpatched || policy.status == 1, "{}", policy.stderr);
            }
        }
    });
    compared.demand(&[
        ("check", [50, 50]),
        ("check, not opted in", [10, 10]),
        ("check --as-written", [50, 30]),
        ("scan", [50, 50]),
        ("scan, ready", [50, 30]),
        ("workloads: deny", [30, 30]),
        ("fix", [40, 40]),
        ("policy's warning", [30, 8]),
    ]);
}

#[test]
fn preview_names_just_the_workloads_whose_verdict_turns() {
    let compared = in_many_worlds(|world, dice, compared| {
        let mut later = world.clone();
        let mut call = "preview --apply change.yaml".to_owned();
        for tenant in &mut later.tenants {
            if dice.bool() {
                tenant.labels = merged(tenant.labels.take(), world::labels(dice));
            } else {
                let renewed = world::exemptions(dice, &tenant.name);
                for gone in tenant.exemptions.iter().skip(renewed.len()) {
                    call += &format!(" --delete {}", gone["metadata"]["name"].as_str().unwrap());
                }
                tenant.exemptions = renewed;
            }
        }
        let commands = Commands::of(world);
        commands.write("change.yaml", &later.surroundings());
        let preview = commands.json(&call);
        let (refused, admitted) =
            (namespaces(items(&preview["refused"])), namespaces(items(&preview["admitted"])));

        let (today, then) = (Webhook::of(world, ""), Webhook::of(&later, ""));
        for (tenant, changed) in world.tenants.iter().zip(&later.tenants) {
            let (before, after) = (today.admits(tenant), then.admits(changed));
            let is_personal = |exemption: &Value| exemption["spec"]["match"]["users"].is_array();
            let question = match changed.label(OWN) {
                None => "refused, not opted in",
                Some(_) if tenant.kind == "Pod" && tenant.exemptions.iter().any(is_personal) => {
                    "refused, for a person"
                }
                Some(_) => "refused",
            };
            compared.agree(question, changed, refused.contains(&tenant.name), before && !after);
            compared.agree("admitted", changed, admitted.contains(&tenant.name), after && !before);
        }
    });
    compared.demand(&[
        ("refused", [100, 10]),
        ("refused, not opted in", [30, 1]),
        ("refused, for a person", [10, 0]),
        ("admitted", [100, 10]),
    ]);
}

#[test]
fn a_trial_reports_what_enforce_refuses() {
    let compared = in_many_worlds(|world, _, compared| {
        let mut trying = world.clone();
        trying.config["defaults"] = json!({});
        for tenant in &mut trying.tenants {
            let versions = [OWN, UPSTREAM].map(|family| format!("{family}-version"));
            let version = versions.iter().find_map(|key| tenant.label(key)).unwrap_or("latest");
            let mut labels = json!({"plimsoll.dev/patch": tenant.label("plimsoll.dev/patch")});
            for mode in ["plimsoll.dev/warn", "plimsoll.dev/audit"] {
                labels[mode] = json!(tenant.label(OWN));
                labels[format!("{mode}-version")] = json!(version);
            }
            tenant.labels = merged(json!({}), labels);
        }
        let (enforcing, trial) = (Webhook::of(world, ""), Webhook::of(&trying, ""));
        for tenant in opted_in(world).filter(|it| it.label(UPSTREAM) != Some("restricted")) {
            for pod in world.pods(tenant) {
                let enforced =
                    enforcing.review("/validate", tenant, &enforcing.patched(tenant, pod.clone()));
                let denial = enforced["status"]["message"].as_str().unwrap_or_default();
                let is_refused = denial.contains("violates PodSecurity");
                let tried = trial.review("/validate", tenant, &trial.patched(tenant, pod));
                let audited = tried["auditAnnotations"]["audit-violations"].as_str();
                compared.agree("audit", tenant, audited.is_some(), is_refused);
                if let Some(words) = audited {
                    let is_warned = items(&tried["warnings"]).contains(&json!(words));
                    compared.agree("warn", tenant, is_warned, tried["allowed"] == true);
                    let words = words.strip_prefix("would violate").unwrap();
                    assert!(denial.contains(words), "{denial}\n{words}\n{}", describe(tenant));
                }
            }
        }
    });
    compared.demand(&[("audit", [50, 50]), ("warn", [0, 40])]);
}

#[test]
fn what_the_ledger_calls_unneeded_can_go() {
    let compared = in_many_worlds(|world, _, compared| {
        let ledger = Commands::of(world).json("exemptions");
        let is_needed = |exemption: &Value| {
            let name = &exemption["metadata"]["name"];
            let listed =
                items(&ledger["exemptions"]).iter().find(|it| it["name"] == *name).unwrap();
            items(&listed["grants"]).iter().any(|grant| grant["needed"] == true)
        };
        let mut tidied = world.clone();
        tidied.tenants.iter_mut().for_each(|tenant| tenant.exemptions.retain(is_needed));
        let (before, after) = (Webhook::of(world, ""), Webhook::of(&tidied, ""));
        for (tenant, left) in world.tenants.iter().zip(&tidied.tenants) {
            let has_lost = left.exemptions.len() < tenant.exemptions.len();
            if tenant.label(OWN).is_some() && has_lost && before.admits(tenant) {
                compared.agree("still admitted", tenant, after.admits(left), true);
            }
        }
    });
    compared.demand(&[("still admitted", [0, 20])]);
}

#[test]
fn what_recommend_writes_admits_the_workload_behind_the_strictest_floor() {
    let compared = in_many_worlds(|world, dice, compared| {
        let level = dice.choice(["", "--level baseline", "--level restricted", "--level hardened"]);
        let pins = dice.choice(["", "--pin"]);
        let call = format!("recommend --reason r --owner o {} {}", level.unwrap(), pins.unwrap());
        let advice = Commands::of(world).run(&call);
        let mut labelled = world.clone();
        let mut advised = Vec::new();
        for (index, tenant) in labelled.tenants.iter_mut().enumerate() {
            let is_its_command = |line: &&str| {
                line.contains("kubectl label") && line.split(' ').any(|word| word == tenant.name)
            };
            if let Some(command) = advice.stdout.lines().find(is_its_command) {
                for (key, value) in command.split(' ').filter_map(|word| word.split_once('=')) {
                    tenant.labels[key] = json!(value);
                }
                advised.push(index);
            }
        }
        let webhook = Webhook::of(&labelled, &advice.stdout);
        for tenant in advised.into_iter().map(|index| &labelled.tenants[index]) {
            compared.agree("admitted", tenant, webhook.admits(tenant), true);
            // An earlier exemption may be for a pod that is yet to come.
            if tenant.exemptions.is_empty() && world.config["manage"] != "all" {
                let stricter = match (tenant.label(UPSTREAM), tenant.label(OWN)) {
                    (Some("privileged"), Some("baseline" | "restricted" | "hardened")) => {
                        "baseline"
                    }
                    (Some("baseline"), Some("restricted" | "hardened")) => "restricted",
                    _ => continue,
                };
                let pods = labelled.pods(tenant);
                let would_do =
                    pods.iter().all(|pod| webhook.passes_built_in(tenant, stricter, pod));
                compared.agree("a stricter floor would do", tenant, would_do, false);
            }
        }
    });
    compared.demand(&[("admitted", [0, 150]), ("a stricter floor would do", [20, 0])]);
}
