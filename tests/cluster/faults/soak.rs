//! Many mixed reviews: memory stays flat, and every reply is its request's.

use std::ops::Range;

use serde_json::{Value, json};

use crate::exemptions::status::await_uses;
use crate::harness::plimsoll::{Plimsoll, Serve};
use crate::support::objects::*;
use crate::support::site::{CLUSTER, Namespace, api, unique};

const CLIENTS: usize = 4;

/// The route, the review with `SERIAL` wherever reviews differ, and a part of the right answer.
type Case = (&'static str, String, &'static str);

fn cases(namespace: &str) -> [Case; 5] {
    let review = |pod: Value| {
        let review = pod_review(namespace, &named("pod-SERIAL", pod));
        merged(
            review,
            json!({"request": {"uid": "uid-SERIAL", "userInfo": {"username": "user-SERIAL"}}}),
        )
        .to_string()
    };
    let compliant = |spec| merged(pod_with_context(restricted_context()), json!({"spec": spec}));
    [
        ("/validate", review(compliant(json!({"hostPID": true}))), r#""allowed":true"#),
        ("/validate", review(compliant(json!({}))), r#""allowed":true"#),
        ("/validate", review(compliant(json!({"hostIPC": true}))), "hostIPC=true"),
        ("/validate", review(compliant(json!({"hostIPC": "SERIAL"}))), r#""allowed":false"#),
        ("/mutate", review(pod_with_context(json!({"runAsUser": 1000}))), "JSONPatch"),
    ]
}

/// Sends every case once for each serial number.
fn send(server: &Plimsoll, cases: &[Case], rounds: Range<usize>) {
    std::thread::scope(|scope| {
        for client in 0..CLIENTS {
            let rounds = rounds.clone().skip(client).step_by(CLIENTS);
            scope.spawn(move || {
                for round in rounds {
                    for (index, (route, review, expected)) in cases.iter().enumerate() {
                        let serial = format!("{round}-{index}");
                        let (_, answer) = server
                            .post(route, review.replace("SERIAL", &serial).as_bytes())
                            .unwrap();
                        let uid = format!(r#""uid":"uid-{serial}""#);
                        assert!(
                            answer.contains(&uid) && answer.contains(expected),
                            "{serial}: {answer}"
                        );
                    }
                }
            });
        }
    });
}

/// `PLIMSOLL_SOAK_REVIEWS` sets the count; `make soak` sends a million.
#[test]
#[cfg(target_os = "linux")]
fn memory_is_flat_and_every_reply_carries_its_own_uid() {
    let reviews = std::env::var("PLIMSOLL_SOAK_REVIEWS")
        .map_or(20_000, |count| count.parse().expect("a number"));
    let namespace = Namespace::new(unique("soak"), json!({"plimsoll.dev/enforce": "restricted"}));
    let exemption =
        api().create(&exemption(&namespace.name, &namespace.name, allow_host_pid())).ok();
    let server = Serve::cluster(&CLUSTER).start();
    let cases = cases(&namespace.name);
    let rounds = reviews / cases.len();

    // The first write of the status is part of warming up.
    send(&server, &cases, 0..rounds / 10);
    await_uses(&exemption, rounds as u64 / 10);
    let warm = server.process.memory_mib("VmRSS");
    send(&server, &cases, rounds / 10..rounds);
    await_uses(&exemption, rounds as u64);
    let end = server.process.memory_mib("VmRSS");
    eprintln!("{reviews} reviews: {warm:.1} MiB after a tenth, {end:.1} MiB at the end");
    assert!(end < warm + 4.0);
}
