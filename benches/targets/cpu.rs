//! The CPU that one review costs, and the memory of an idle server.

use crate::harness::control_plane::ControlPlane;
use crate::harness::plimsoll::Serve;
use crate::load::{Load, in_turns};
use crate::pods::{self, ALLOWED, DENIED};
use crate::rivals::Rival;
use crate::table::{against, heading, median, ratio};

const MOST_TIMES_THE_ECHO: f64 = 2.2;
const EXEMPT: &str = r#""exempt":"namespace""#;

pub fn run(cluster: &ControlPlane) {
    let [compliant, violating, unhardened] =
        pods::reviews(&cluster.api, [pods::compliant(), pods::violating(), pods::unhardened()]);
    let (plimsoll, bare, opa) = (Serve::cluster(cluster).start(), Rival::bare(), Rival::opa());
    let idle = plimsoll.process.memory_mib("VmRSS");
    let opa_idle = opa.process.memory_mib("VmRSS");

    let exempting = format!("exemptions: {{namespaces: [{}]}}", pods::NAMESPACE);
    let reader = Serve::cluster(cluster).config(&exempting).start();

    let ours = |route, review, expected| {
        Load::new(plimsoll.process.pid(), &plimsoll.https, route, review, expected)
    };
    let theirs = |rival: &Rival, route, review, expected| {
        Load::new(rival.process.pid(), &rival.address, route, review, expected)
    };
    let rows = [
        (
            "a webhook that parses the review and echoes its uid",
            None,
            theirs(&bare, "/echo", &compliant, ALLOWED),
        ),
        (
            "`/validate`, a pod that is read and not judged",
            None,
            Load::new(reader.process.pid(), &reader.https, "/validate", &compliant, EXEMPT),
        ),
        (
            "`/validate`, compliant pod",
            Some(MOST_TIMES_THE_ECHO),
            ours("/validate", &compliant, ALLOWED),
        ),
        ("`/validate`, denial", Some(MOST_TIMES_THE_ECHO), ours("/validate", &violating, DENIED)),
        (
            "`/mutate`, nothing to patch",
            Some(MOST_TIMES_THE_ECHO),
            ours("/mutate", &compliant, ALLOWED),
        ),
        ("`/mutate`, patch", Some(MOST_TIMES_THE_ECHO), ours("/mutate", &unhardened, "JSONPatch")),
        ("OPA, compliant pod", None, theirs(&opa, "/", &compliant, ALLOWED)),
        ("OPA, denial", None, theirs(&opa, "/", &violating, DENIED)),
    ];
    let labels = rows.each_ref().map(|(name, most, _)| (*name, *most));
    let figures = in_turns(rows.map(|(.., load)| load));

    let title = format!("CPU a review of {:.1} kB", compliant.len() as f64 / 1e3);
    heading(&title, &["", "CPU", "Times the echo", "Target"]);
    for ((name, most), rounds) in labels.into_iter().zip(&figures) {
        let times = ratio(rounds, &figures[0]);
        println!("| {name} | {:.0} µs | {times:.2} | {} |", median(rounds), against(times, most));
    }
    heading("Resident memory", &["", "Idle", "Peak in the CPU rounds"]);
    let peak = plimsoll.process.memory_mib("VmHWM");
    println!("| plimsoll | {idle:.1} MiB | {peak:.1} MiB |");
    println!("| OPA | {opa_idle:.1} MiB | {:.1} MiB |", opa.process.memory_mib("VmHWM"));
}
