//! The webhook and every command agree, on random workloads in random surroundings.

mod world;

use base64::prelude::*;
use futures::FutureExt;
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::check::diagnose::{Diagnoser, Patches};
use super::check::report::Report;
use super::exemptions::ledger;
use super::exemptions::usage::Usage;
use super::fix::agreement::Agreement;
use super::fix::fixer::Fixer;
use super::recommend::labelling::{Labelling, labelling};
use super::recommend::plan::Planner;
use super::recommend::request::{Pinned, Request};
use super::recommend::samples::Samples;
use super::setting::Setting;
use super::survey::contexts::at_target;
use super::survey::readiness::{Survey, Surveyor};
use super::survey::tally::Tally;
use super::survey::{Reading, Status, Subject};
use crate::checks::{self, Danger};
use crate::cluster::{Lookup, Manifests};
use crate::exemption::Requester;
use crate::input::repository::Purpose;
use crate::pod::{Workload, WorkloadKind};
use crate::server::App;
use crate::server::review::{Route, answer};
use crate::server::tls::Identity;
use crate::snapshot::Snapshot;
use crate::standard::{Level, Standard};
use world::{OWN, UPSTREAM, World, exemption, worlds};

fn review(app: &App, route: Route, object: &Value) -> Value {
    let kind = WorkloadKind::of(object).unwrap();
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "u", "operation": "CREATE", "namespace": "shop", "object": object,
        "resource": {"group": kind.group(), "resource": kind.resource()},
    }});
    let answer = answer(app, route, review.to_string().as_bytes()).now_or_never().unwrap();
    serde_json::from_slice::<Value>(&answer.unwrap()).unwrap()["response"].take()
}

fn server(world: &World) -> App {
    App::new(world.snapshot(), Lookup::Standalone(Manifests::default()), Identity::new())
}

/// The pods that the workload's controller asks for.
fn pods(world: &World) -> Vec<Value> {
    let pod = World { kind: "Pod", ..world.clone() }.object();
    let selected = &world.spec["nodeSelector"]["kubernetes.io/os"];
    if world.kind != "DaemonSet" || !selected.is_null() {
        return vec![pod];
    }
    let on = |node| {
        let mut pod = pod.clone();
        pod["spec"]["nodeName"] = json!(node);
        pod
    };
    world.nodes().map(on).collect()
}

fn passes_built_in(world: &World, level: Level, pod: &Value) -> bool {
    let version = world.labels[format!("{UPSTREAM}-version")].as_str().unwrap_or("latest");
    let pod = Workload::from_value(WorkloadKind::Pod, pod).unwrap().unwrap().pod;
    let standard = Standard { level, version: version.parse().unwrap() };
    checks::pod_security(&pod, standard, world.release).is_empty()
}

fn upstream(world: &World) -> Level {
    world.labels[UPSTREAM].as_str().map_or(Level::Privileged, |it| it.parse().unwrap())
}

/// Each pod goes the API server's way: to be patched, to the built-in, and to be validated.
fn is_admitted(world: &World) -> bool {
    let app = server(world);
    pods(world).into_iter().all(|mut pod| {
        if let Some(patch) = review(&app, Route::Mutate, &pod)["patch"].as_str() {
            let patch = BASE64_STANDARD.decode(patch).unwrap();
            json_patch::patch(
                &mut pod,
                &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap(),
            )
            .unwrap();
        }
        let verdict = review(&app, Route::Validate, &pod);
        // The built-in has the same static exemptions, and is switched off beside `manage: all`.
        let is_spared =
            verdict["auditAnnotations"]["exempt"].is_string() || world.config["manage"] == "all";
        (is_spared || passes_built_in(world, upstream(world), &pod)) && verdict["allowed"] == true
    })
}

fn setting(snapshot: &Snapshot, level: Option<Level>) -> Setting<'_> {
    Setting {
        snapshot,
        level: level.map(Standard::from),
        now: Timestamp::UNIX_EPOCH,
        requester: Requester::Controller,
    }
}

fn diagnoser(snapshot: &Snapshot, patched: bool) -> Diagnoser<'_> {
    let patches = if patched { Patches::Always } else { Patches::Never };
    Diagnoser { patches, ..Diagnoser::new(setting(snapshot, None), "shop") }
}

fn passes_check(snapshot: &Snapshot, patched: bool, text: &str) -> bool {
    let report = diagnoser(snapshot, patched).text(&"f".into(), Purpose::Plain, text);
    assert!(report.errors.is_empty() && report.verdicts.len() == 1, "{:?}", report.errors);
    report.refused() == 0
}

fn subject(object: &Value) -> Subject<'_> {
    let workload =
        Workload::from_value(WorkloadKind::of(object).unwrap(), object).unwrap().unwrap();
    Subject { namespace: "shop", object, workload }
}

fn survey(world: &World, setting: Setting) -> Survey {
    let mut surveyor = Surveyor::new(setting, &Reading::default());
    surveyor.add(&subject(&world.object()));
    surveyor.finish(Reading { knows_release: true, ..Reading::default() })
}

fn is_opted_in(world: &World) -> bool {
    world.labels[OWN].is_string()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(std::env::var("PLIMSOLL_SEED").map_or(1, |it| it.parse().unwrap())),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_webhook_and_the_commands_give_one_verdict(world in worlds().prop_filter("opted in", is_opted_in)) {
        let (snapshot, object, admitted) = (world.snapshot(), world.object(), is_admitted(&world));
        let text = object.to_string();
        prop_assert_eq!(passes_check(&snapshot, true, &text), admitted, "check --patched");
        let status = survey(&world, setting(&snapshot, None)).namespaces[0].status;
        prop_assert_eq!(status != Status::NeedsExemptions, admitted, "scan");
        prop_assert_eq!(status == Status::Ready, admitted && passes_check(&snapshot, false, &text), "check");
        if world.kind != "Pod" {
            let template = review(&server(&world), Route::Validate, &object);
            prop_assert_eq!(template["allowed"] == true, admitted, "workloads: deny");
        }
        // What differs between a DaemonSet's pods cannot be written into its template.
        if pods(&world).len() == 1 {
            let agreement = Agreement::default();
            let fixer = Fixer::new(diagnoser(&snapshot, false), &agreement, Report::new(world.release));
            let (fixed, _) = fixer.rewrite(&"f".into(), "f".as_ref(), Purpose::Plain, &text);
            prop_assert_eq!(passes_check(&snapshot, false, &fixed), admitted, "fix");
        }
    }

    #[test]
    fn a_namespace_that_is_left_to_the_built_in_gets_its_verdict(mut world in worlds(), level in 0..3_usize) {
        world.labels = json!({UPSTREAM: Level::ALL[level].name()});
        world.config["manage"] = json!("labelled");
        prop_assert_eq!(passes_check(&world.snapshot(), false, &world.object().to_string()), is_admitted(&world));
    }

    #[test]
    fn what_the_ledger_calls_unneeded_can_go(world in worlds().prop_filter("opted in", is_opted_in)) {
        let (snapshot, mut reading) = (world.snapshot(), Reading::default());
        world.exemptions.iter().for_each(|it| reading.records.note(it));
        let mut usage = Usage::new(setting(&snapshot, None));
        usage.add(&subject(&world.object()));
        let ledger = ledger::Ledger::new(&reading, usage, setting(&snapshot, None));
        let needed = ledger.exemptions.iter().filter(|it| it.grants.iter().any(|it| it.needed == Some(true)));
        let needed: Vec<_> = needed.map(|it| json!(it.name)).collect();
        let mut tidied = world.clone();
        tidied.exemptions.retain(|it| needed.contains(&it["metadata"]["name"]));
        prop_assert!(is_admitted(&tidied) || !is_admitted(&world));
        prop_assert!(needed.is_empty() || world.config["exemptions"]["namespaces"].is_null());
    }

    #[test]
    fn what_recommend_writes_admits_the_workload_behind_the_strictest_floor(
        world in worlds(),
        level in prop::sample::select(vec![None, Some(Level::Baseline), Some(Level::Restricted)]),
        wants_pins: bool,
    ) {
        let snapshot = world.snapshot();
        let survey = survey(&world, setting(&snapshot, level));
        let request = Request {
            reason: Some("r".into()), owner: Some("o".into()), expires: None, link: None,
            max_danger: Danger::Node, pin: wants_pins.then_some(Pinned::All), as_written: false,
            workloads: Vec::new(), output_dir: None, prune: false, renew: false,
        };
        let (object, setting) = (world.object(), setting(&snapshot, level));
        let mut samples = Tally::default();
        samples.add(&subject(&object), || Samples::of(&subject(&object), &at_target(setting, "shop")));
        let samples = samples.into_groups();
        let planner = Planner { survey: &survey, samples, setting, live: None, request: &request, directory: &Default::default() };
        let plan = planner.plan().unwrap();
        let (readiness, mut then) = (plan.namespaces[0].readiness, world.clone());
        let written = plan.proposals.iter().map(|it| exemption(&it.exemption().name, json!(it.exemption().spec)));
        then.exemptions.extend(written);
        match labelling(&plan.namespaces[0], false, &survey.reading, Setting { snapshot: &plan.snapshot, ..setting }) {
            labelling @ Labelling::Set { .. } => {
                for (key, value) in labelling.labels() {
                    then.labels[key] = json!(value);
                }
            }
            Labelling::Keep if readiness.enforce == Some(readiness.target) && !readiness.target.is_privileged() => {}
            _ => return Ok(()),
        }
        prop_assert!(is_admitted(&then), "{}", then.labels);

        // An earlier exemption may be for a pod that is yet to come.
        if world.exemptions.is_empty() && world.config["manage"] != "all" {
            let floor = upstream(&then);
            let stricter = Level::ALL.into_iter().filter(|it| floor < *it && *it <= readiness.target.level);
            for level in stricter {
                prop_assert!(!passes_built_in(&then, level, &pods(&then)[0]), "{level} would do");
            }
            let mut unlowered = then.clone();
            unlowered.labels[UPSTREAM] = json!(upstream(&world).name());
            // An exempted workload must get past the floor with no patch.
            prop_assert!(upstream(&world) <= floor || !plan.proposals.is_empty() || !is_admitted(&unlowered), "lowered to {floor} for nothing");
        }
    }
}
