//! How long an ordinary review and a probe wait beside each kind of bad neighbour.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde_json::json;

use crate::harness::control_plane::ControlPlane;
use crate::harness::neighbours::{Stream, answer, connect, costly_review, send, silent};
use crate::harness::plimsoll::{Plimsoll, Serve};
use crate::pods::{self, ALLOWED, NAMESPACE};
use crate::table::{against, heading};

const ROUND: Duration = Duration::from_millis(1500);
const OTHER: &str = "neighbour";
const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

enum Neighbour {
    None,
    Silent {
        on_admin_port: bool,
    },
    /// Each has had one answer.
    Idle,
    Stalled {
        callers: usize,
        declared: usize,
        sent: usize,
    },
    /// Each sends costly reviews one after another, and hangs up on each unless it `waits`.
    Costly {
        callers: usize,
        bytes: usize,
        namespace: &'static str,
        waits: bool,
    },
    /// Each asks for a large patch, and never reads it.
    Deaf,
}

/// The neighbour that takes the most memory.
const FLOOD: Neighbour = Neighbour::Stalled { callers: 2000, declared: 100 * KIB, sent: 90 * KIB };

pub fn flood(server: &Plimsoll) {
    FLOOD.beside(server, || std::thread::sleep(ROUND));
}

/// Does something beside costly reviews of each lane's size, and 300 stalled bodies.
pub fn beside_the_worst(server: &Plimsoll, act: impl FnOnce()) {
    let costly =
        |callers, bytes| Neighbour::Costly { callers, bytes, namespace: NAMESPACE, waits: true };
    let stalled = Neighbour::Stalled { callers: 300, declared: 100 * KIB, sent: 90 * KIB };
    let large = || costly(16, 900 * KIB).beside(server, || costly(12, 3 * MIB).beside(server, act));
    let all =
        || costly(32, 60 * KIB).beside(server, || costly(32, 250 * KIB).beside(server, large));
    stalled.beside(server, all);
}

pub fn run(cluster: &ControlPlane) {
    let mut large = pods::compliant();
    large["metadata"]["annotations"]["pad"] = json!("x".repeat(75 * KIB));
    let reviews = pods::reviews(&cluster.api, [pods::compliant(), large]);
    cluster.api.namespace(OTHER, json!({"plimsoll.dev/enforce": "restricted"}));

    let stalled = |callers, declared, sent| Neighbour::Stalled { callers, declared, sent };
    let costly =
        |callers, bytes, namespace, waits| Neighbour::Costly { callers, bytes, namespace, waits };
    let rows = [
        ("nobody", Neighbour::None),
        ("2,100 connections that send nothing", Neighbour::Silent { on_admin_port: false }),
        ("the same, on the admin port", Neighbour::Silent { on_admin_port: true }),
        ("2,100 connections that asked once and fell idle", Neighbour::Idle),
        ("8 that declare 1 MiB, send 66 KiB and stop", stalled(8, MIB, 66 * KIB)),
        ("2,000 that declare 100 KiB, send 90 KiB and stop", FLOOD),
        ("2,000 that declare 100 KiB, send 15 KiB and stop", stalled(2000, 100 * KIB, 15 * KIB)),
        ("8 that send costly pods of 3 MiB and hang up", costly(8, 3 * MIB, OTHER, false)),
        ("8 that send costly pods of 3 MiB", costly(8, 3 * MIB, OTHER, true)),
        ("32 that send costly pods of 60 KiB", costly(32, 60 * KIB, OTHER, true)),
        ("32 that send costly pods of 100 KiB", costly(32, 100 * KIB, OTHER, true)),
        ("the same, in the waiting reviews' namespace", costly(32, 100 * KIB, NAMESPACE, true)),
        ("128 that send costly pods of 15 KiB", costly(128, 15 * KIB, OTHER, true)),
        ("16 that never read their patch of megabytes", Neighbour::Deaf),
    ];
    let columns =
        ["Beside", "Review of 5 kB", "Of 80 kB", "Probe", "Peak memory", "Target, seconds"];
    heading("The longest wait, each time over a new connection", &columns);
    for (name, neighbour) in rows {
        let server = Serve::cluster(cluster).start();
        let waits = neighbour.beside(&server, || longest_waits(&server, &reviews));
        let target = against(waits.into_iter().fold(0.0, f64::max), Some(1.0));
        let waits = waits.map(|wait| format!("{:.0} ms", wait * 1e3)).join(" | ");
        let peak = server.process.memory_mib("VmHWM");
        println!("| {name} | {waits} | {peak:.0} MiB | {target} |");
    }
}

/// In seconds: of each review, and of a probe. One that is turned away waits for ever.
fn longest_waits(server: &Plimsoll, [small, large]: &[String; 2]) -> [f64; 3] {
    let review = |body: &str| {
        let mut stream = connect(&server.https);
        let sent = send(&mut stream, "/validate", body.len(), body.as_bytes());
        sent.is_ok() && answer(&mut stream).contains(ALLOWED)
    };
    let probe = || {
        let (mut stream, mut answer) = (silent(&server.admin), String::new());
        stream
            .write_all(b"GET /readyz HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n")
            .unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer.ends_with("ok\n")
    };
    let longest = |ask: &(dyn Fn() -> bool + Sync)| {
        let (end, mut longest) = (Instant::now() + ROUND, Duration::ZERO);
        while Instant::now() < end {
            let asked = Instant::now();
            if !ask() {
                return f64::INFINITY;
            }
            longest = longest.max(asked.elapsed());
            std::thread::sleep(Duration::from_millis(20));
        }
        longest.as_secs_f64()
    };
    let asks: [&(dyn Fn() -> bool + Sync); 3] = [&|| review(small), &|| review(large), &probe];
    std::thread::scope(|scope| {
        asks.map(|ask| scope.spawn(move || longest(ask))).map(|it| it.join().unwrap())
    })
}

impl Neighbour {
    fn beside<T>(self, server: &Plimsoll, measure: impl FnOnce() -> T) -> T {
        let https = &server.https;
        let asking = |body: &[u8]| {
            let mut stream = connect(https);
            let _ = send(&mut stream, "/mutate", body.len(), body);
            stream
        };
        let answered = |callers: usize| -> Vec<Stream> {
            let body = costly_review(OTHER, 100);
            let ask = |_| {
                let mut stream = asking(&body);
                assert_ne!(answer(&mut stream), "");
                stream
            };
            (0..callers).into_par_iter().map(ask).collect()
        };
        let _held: Vec<std::net::TcpStream> = match self {
            Self::None => Vec::new(),
            Self::Silent { on_admin_port } => (0..2100)
                .map(|_| silent(if on_admin_port { &server.admin } else { https }))
                .collect(),
            Self::Idle => answered(2100).into_iter().map(|stream| stream.sock).collect(),
            Self::Stalled { callers, declared, sent } => {
                // All handshakes come first, or the early bodies would time out before the last.
                let part = vec![b' '; sent];
                let stall = |mut stream: Stream| {
                    let _ = send(&mut stream, "/validate", declared, &part);
                    stream.sock
                };
                answered(callers).into_par_iter().map(stall).collect()
            }
            Self::Deaf => {
                let body = costly_review(OTHER, 900 * KIB);
                (0..16).map(|_| asking(&body).sock).collect()
            }
            Self::Costly { callers, bytes, namespace, waits } => {
                let body = costly_review(namespace, bytes);
                let (is_over, sent) = (AtomicBool::new(false), AtomicUsize::new(0));
                let ask = || {
                    while !is_over.load(Relaxed) {
                        let mut stream = asking(&body);
                        sent.fetch_add(1, Relaxed);
                        // Looks up now and then, so that the round can end with reviews in line.
                        stream.sock.set_read_timeout(Some(Duration::from_millis(200))).unwrap();
                        while stream.read(&mut [0]).is_err_and(is_timeout)
                            && waits
                            && !is_over.load(Relaxed)
                        {}
                    }
                };
                return std::thread::scope(|scope| {
                    (0..callers).for_each(|_| drop(scope.spawn(ask)));
                    while sent.load(Relaxed) < callers {
                        std::thread::sleep(Duration::from_millis(10));
                    }
                    let measured = std::panic::catch_unwind(std::panic::AssertUnwindSafe(measure));
                    is_over.store(true, Relaxed);
                    measured.unwrap()
                });
            }
        };
        measure()
    }
}

fn is_timeout(error: std::io::Error) -> bool {
    error.kind() == std::io::ErrorKind::WouldBlock
}
