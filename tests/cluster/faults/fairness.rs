//! Each kind of bad neighbour gives way. The benchmark shows how soon.

use std::io::{Read, Write};
use std::net::Shutdown;

use super::{padded_review, strict_server, while_hung};
use crate::harness::neighbours::{answer, connect, costly_review, send, silent, stalled};
use crate::harness::plimsoll::{Plimsoll, Serve};
use crate::harness::wait::until;
use crate::support::assert_mentions;

#[track_caller]
fn assert_judges(server: &Plimsoll, bytes: usize) {
    let (mut stream, review) = (connect(&server.https), padded_review(bytes));
    send(&mut stream, "/validate", review.len(), &review).unwrap();
    assert_mentions(&answer(&mut stream), &["hostPID=true"]);
}

#[test]
fn silent_connections_give_way_at_the_cap_of_either_port() {
    let serve = Serve::standalone("").config("defaults: {enforce: restricted}\nmanage: all");
    let server = serve.args(&["--log-level", "debug"]).start();
    for address in [&server.https, &server.admin] {
        let mut crowd: Vec<_> = (0..2100).map(|_| silent(address)).collect();
        assert_judges(&server, 0);
        let probe = crate::harness::pki::agent(None).get(format!("http://{}/readyz", server.admin));
        assert_eq!(probe.call().unwrap().status(), 200);
        assert_eq!(crowd[0].read(&mut [0]).unwrap(), 0, "the oldest is closed");
    }
    until("the log", || server.process.log(), |log| log.contains("connection gave way"));
}

#[test]
fn a_stalled_body_keeps_only_what_it_sent_and_only_until_another_needs_it() {
    let server = strict_server();
    let mut few: Vec<_> = (0..8).map(|_| stalled(&server.https, 1 << 20, 66 << 10)).collect();
    assert_judges(&server, 80 << 10);
    assert_judges(&server, 900 << 10);

    // These are more than the room of their size.
    let mut many: Vec<_> = (0..17).map(|_| stalled(&server.https, 1 << 20, 1000 << 10)).collect();
    assert_judges(&server, 900 << 10);
    let mut answers = few.iter_mut().chain(&mut many).map(answer);
    assert!(answers.any(|answer| answer.contains("others were waiting")));
}

#[test]
fn large_reviews_that_outgrow_their_room_together_are_all_answered() {
    let server = strict_server();
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| assert_judges(&server, 1000 << 10));
        }
    });
}

#[test]
fn the_reviews_of_callers_that_have_gone_are_not_judged() {
    let server = strict_server();
    let review = costly_review("shop", 250 << 10);
    let mut callers: Vec<_> = (0..24).map(|_| connect(&server.https)).collect();
    let (most, last) = review.split_at(review.len() - 1);
    for stream in &mut callers {
        send(stream, "/mutate", review.len(), most).unwrap();
    }
    // So that it finds them all gone at once, however slowly this thread runs.
    while_hung(&server, || {
        for stream in &mut callers {
            stream.write_all(last).unwrap();
            stream.sock.shutdown(Shutdown::Write).unwrap();
        }
    });
    // Once it has hung up on each, what is left of them is ahead of the next review in their lane.
    callers.iter_mut().for_each(|stream| drop(answer(stream)));
    assert_judges(&server, 200 << 10);
    let judged = server.metric("plimsoll_reviews_total", &[r#"route="mutate""#]);
    assert!(judged < 12.0, "{judged} of 24");
}
