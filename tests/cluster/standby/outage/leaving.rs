//! The manual's steps for leaving plimsoll, as they are written there.

use serde_json::json;

use super::{exempted, populate, submit, under_load, values, violating};
use crate::harness::api::Reply;
use crate::harness::control_plane::{ControlPlane, Options};
use crate::harness::installation::terminal::Terminal;
use crate::harness::installation::{Installation, WEBHOOKS};
use crate::harness::wait::until;
use crate::support::assert_mentions;
use crate::support::objects::exemption;

/// No Service works here, so the webhooks are not Helm's. This deletes them as Helm would.
const HELM: &str = "helm() {
  kubectl delete validatingwebhookconfiguration,mutatingwebhookconfiguration -l app.kubernetes.io/name=plimsoll
}";

fn steps() -> String {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/standby.md");
    let page = std::fs::read_to_string(page).unwrap();
    let block = page
        .split("```")
        .find(|block| block.starts_with("sh\n") && block.contains("helm uninstall"));
    block.unwrap().trim_start_matches("sh").to_owned()
}

/// With this many exemptions in it, the API server takes seconds to load the exported policy.
#[test]
fn no_violating_pod_gets_in_while_plimsoll_is_replaced_by_its_policy() {
    let cluster =
        ControlPlane::start(Options { controllers: &["serviceaccount"], ..Options::default() });
    let (api, installation) = (&cluster.api, Installation::prepare(&cluster, &values(false)));
    populate(api);
    for number in 1..1000 {
        let team = format!("team-{number}");
        let allow = json!([{"control": "hostPathVolumes", "values": [format!("/srv/{team}")]}]);
        api.create(&exemption(&team, &team, allow)).ok();
    }
    let server = installation.serve();
    installation.apply(&WEBHOOKS);
    until("the webhooks", || submit(api, "shop", &violating()), |reply| !reply.is_ok());
    until("an exempted pod", || submit(api, "shop", &exempted()), Reply::is_ok);

    let refusals = under_load(api, || {
        Terminal::at(&cluster).run(&format!("{HELM}\n{}", steps()));
    });
    assert_eq!(refusals, Vec::<String>::new());

    drop(server);
    submit(api, "shop", &exempted()).ok();
    assert_mentions(&submit(api, "shop", &violating()).refused(403), &["plimsoll-stand-alone"]);
}
