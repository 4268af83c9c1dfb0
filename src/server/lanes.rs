//! Costly reviews run here, off the workers that serve connections.
//!
//! A review's cost is linear in its size, so each range of sizes has a lane: a thread, and room for
//! its bodies. Within a lane, namespaces take turns.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::channel::{mpsc, oneshot};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use memchr::memmem;
use tokio::sync::Mutex;

use super::room::Room;

/// The API server takes objects of 3 MiB, but its own encoding can make a review ten times that.
pub const MOST_BYTES: usize = 32 << 20;
/// Up to here a body needs no room, so that no other can hold it up.
pub const ORDINARY_BYTES: usize = 16 << 10;
/// The largest body of each lane, its room, and how many of its reviews may be under way. Several
/// can be while they wait for the API server, but each keeps its parsed object meanwhile.
const LANES: [(usize, usize, usize); 4] = [
    (64 << 10, 12 << 20, 32),
    (256 << 10, 24 << 20, 8),
    (1 << 20, 16 << 20, 2),
    (MOST_BYTES, MOST_BYTES + (4 << 20), 1),
];
/// Namespaces are hashed to this many queues, so that nothing is kept for each.
const QUEUES: usize = 256;
/// `{}` is a whole container, so a short review can still hold thousands.
const ORDINARY_ITEMS: usize = 128;

pub struct Lanes {
    lanes: Vec<Lane>,
    hasher: RandomState,
}

struct Lane {
    room: Arc<Room>,
    queues: Vec<Arc<Mutex<()>>>,
    jobs: mpsc::UnboundedSender<BoxFuture<'static, ()>>,
}

/// Whether the review costs less than handing it to another thread is worth.
pub fn is_ordinary(body: &[u8]) -> bool {
    body.len() <= ORDINARY_BYTES && !has_many_items(body)
}

/// Counts the objects in lists, which are those that follow no key.
fn has_many_items(body: &[u8]) -> bool {
    let is_item = |(before, byte): (&u8, &u8)| u8::from((*before != b':') & (*byte == b'{'));
    // Sums of single bytes compile to vector instructions.
    let pairs = body.chunks(128).zip(body.get(1..).unwrap_or_default().chunks(128));
    let items = pairs.map(|(before, bytes)| before.iter().zip(bytes).map(is_item).sum::<u8>());
    items.map(usize::from).sum::<usize>() > ORDINARY_ITEMS
}

/// The API server writes the request's namespace before anything that a tenant chooses.
fn namespace_text(body: &[u8]) -> &[u8] {
    let rest = memmem::find(body, b"\"namespace\":").map_or(&[][..], |at| &body[at..]);
    rest[..rest.len().min(80)].split(|byte| *byte == b',').next().unwrap_or_default()
}

impl Lanes {
    pub fn start() -> io::Result<Self> {
        let start = |(_, room, at_once)| {
            let (jobs, due) = mpsc::unbounded();
            // Timers, and connections to the API server, stay with the workers.
            let workers = tokio::runtime::Handle::current();
            let serve = move || workers.block_on(due.for_each_concurrent(at_once, |job| job));
            std::thread::Builder::new().name("lane".into()).spawn(serve)?;
            let queues = (0..QUEUES).map(|_| Arc::default()).collect();
            Ok(Lane { room: Room::new(room), queues, jobs })
        };
        let lanes = LANES.into_iter().map(start).collect::<io::Result<_>>()?;
        Ok(Self { lanes, hasher: RandomState::new() })
    }

    fn lane(&self, bytes: usize) -> &Lane {
        &self.lanes[LANES[..LANES.len() - 1].partition_point(|(largest, ..)| *largest < bytes)]
    }

    /// A namespace has two, so that its plain reviews do not wait behind its intricate ones.
    pub fn queue(&self, body: &[u8]) -> usize {
        (self.hasher.hash_one(namespace_text(body)) as usize % QUEUES)
            ^ usize::from(has_many_items(body))
    }

    pub fn room(&self, bytes: usize) -> &Arc<Room> {
        &self.lane(bytes).room
    }

    /// Does the work that `body` asks for; `None` if it panicked. Dropping this drops the work.
    pub async fn run<T: Send + 'static>(
        &self,
        body: &[u8],
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        let lane = self.lane(body.len());
        let turn = lane.queues[self.queue(body)].clone().lock_owned().await;
        let (mut caller, outcome) = oneshot::channel();
        let job = async move {
            // The namespace's next review now lines up behind those of the others.
            drop(turn);
            tokio::select! {
                biased;
                () = caller.cancellation() => {}
                done = AssertUnwindSafe(work).catch_unwind() => drop(caller.send(done.ok())),
            }
        };
        lane.jobs.unbounded_send(job.boxed()).ok()?;
        outcome.await.ok()?
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use futures::future::join_all;
    use futures::poll;

    use super::*;

    /// Occupies the first lane until the sender is dropped.
    async fn occupy(lanes: &Arc<Lanes>) -> std::sync::mpsc::Sender<()> {
        let ((release, released), (start, started)) = (channel(), oneshot::channel());
        let lanes = lanes.clone();
        tokio::spawn(async move {
            lanes.run(b"", async move { (start.send(()), released.recv()) }).await
        });
        started.await.unwrap();
        release
    }

    #[test]
    fn a_short_review_is_costly_if_its_lists_are_long() {
        assert!(is_ordinary(r#""f:name":{},"#.repeat(1000).as_bytes()));
        assert!(!is_ordinary("{},".repeat(200).as_bytes()));
        assert!(!is_ordinary(&[b'{'; 4096]));
    }

    #[tokio::test]
    async fn a_namespace_goes_ahead_of_the_backlog_of_another() {
        let lanes = Arc::new(Lanes::start().unwrap());
        let queue = |body: &String| lanes.queue(body.as_bytes());
        let mut bodies =
            (0..).map(|n| format!(r#"{{"uid":"{n}","namespace":"n{n}","object":{{}}}}"#));
        let busy = bodies.next().unwrap();
        let calm = bodies.find(|body| queue(body) != queue(&busy)).unwrap();

        let (release, (log, order)) = (occupy(&lanes).await, channel());
        let mut all = join_all([&busy, &busy, &busy, &busy, &calm].map(|body| {
            let (log, is_calm) = (log.clone(), *body == calm);
            lanes.run(body.as_bytes(), async move { log.send(is_calm) })
        }));
        assert!(poll!(&mut all).is_pending());
        drop(release);
        all.await;
        assert_eq!(order.try_iter().collect::<Vec<_>>(), [false, true, false, false, false]);
    }

    #[tokio::test]
    async fn a_busy_lane_holds_up_no_other_and_skips_what_was_abandoned() {
        let lanes = Arc::new(Lanes::start().unwrap());
        let (release, (log, done)) = (occupy(&lanes).await, channel());
        assert_eq!(lanes.run(&[b' '; 80 << 10], async { 7 }).await, Some(7));
        let mut abandoned = Box::pin(lanes.run(b"", async move { log.send(()) }));
        assert!(poll!(&mut abandoned).is_pending());
        drop((abandoned, release));
        assert_eq!(lanes.run(b"", async { 8 }).await, Some(8));
        assert!(done.try_recv().is_err());
    }

    #[tokio::test]
    async fn a_panic_costs_one_review() {
        let lanes = Lanes::start().unwrap();
        assert_eq!(lanes.run(b"", async { panic!("a bug") }).await, None::<()>);
        assert_eq!(lanes.run(b"", async { 1 }).await, Some(1));
    }
}
