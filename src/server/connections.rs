//! Limits a listener's connections. At a limit an old one gives way, so a new one never waits.
//!
//! A review that waits for this server keeps its connection. Those may take three quarters of the
//! places, and past that the namespace with the most has one answered with a refusal.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::task::Poll;

use futures::channel::oneshot;
use futures::future::{AbortHandle, Either, select};
use hyper::body::Bytes;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A reply of up to this size goes into the socket's buffer at once.
const SMALL_REPLY: usize = 16 << 10;
/// For the larger replies that callers have yet to read, together.
const MOST_UNREAD: usize = 16 << 20;
/// This many may be on their way out, so that a newcomer seldom waits for one to close.
const CLOSING: usize = 64;

pub struct Connections {
    most: usize,
    places: Arc<Semaphore>,
    open: Mutex<HashMap<u64, Arc<Activity>>>,
    /// Orders events, and costs less than the time would.
    clock: AtomicU64,
}

struct Activity {
    last: AtomicU64,
    was_answered: AtomicBool,
    unread: AtomicUsize,
    hang_up: AbortHandle,
    /// The queue that its review waits in. Dropping the sender turns the review away.
    wait: Mutex<Option<(usize, oneshot::Sender<()>)>>,
}

impl Activity {
    fn queue(&self) -> Option<usize> {
        self.wait.lock().as_ref().filter(|(_, wait)| !wait.is_canceled()).map(|(queue, _)| *queue)
    }
}

/// One connection's place, which is free again when this is dropped.
pub struct Place {
    connections: Arc<Connections>,
    id: u64,
    activity: Arc<Activity>,
    _permit: Option<OwnedSemaphorePermit>,
}

impl Connections {
    pub fn new(most: usize) -> Arc<Self> {
        let places = Arc::new(Semaphore::new(most + CLOSING));
        Arc::new(Self { most, places, open: Mutex::default(), clock: AtomicU64::new(0) })
    }

    /// `hang_up` must end the connection and drop its place.
    pub async fn admit(self: &Arc<Self>, hang_up: AbortHandle) -> Place {
        self.make_room();
        let permit = self.places.clone().acquire_owned().await.ok();
        let id = self.clock.fetch_add(1, Relaxed);
        let activity = Arc::new(Activity {
            last: id.into(),
            was_answered: false.into(),
            unread: 0.into(),
            hang_up,
            wait: None.into(),
        });
        self.open.lock().insert(id, activity.clone());
        Place { connections: self.clone(), id, activity, _permit: permit }
    }

    /// Closing an idle connection of the API server's can race with its next request. So where many
    /// have never been answered, one of those goes.
    fn make_room(&self) {
        let mut open = self.open.lock();
        if open.len() < self.most {
            return;
        }
        let is_new = |it: &Activity| !it.was_answered.load(Relaxed);
        let closable = open.iter().filter(|(_, it)| it.queue().is_none());
        let is_flood = closable.clone().filter(|(_, it)| is_new(it)).count() > self.most / 4;
        let candidates = closable.filter(|(_, it)| !is_flood || is_new(it));
        let quietest = candidates.min_by_key(|(_, it)| it.last.load(Relaxed)).map(|(id, _)| *id);
        if let Some(quietest) = quietest.and_then(|id| open.remove(&id)) {
            quietest.hang_up.abort();
        }
    }

    fn limit_waiting(&self) {
        let open = self.open.lock();
        let waiting: Vec<_> = open.values().filter_map(|it| Some((it.queue()?, it))).collect();
        if waiting.len() > self.most * 3 / 4 {
            let mut lengths = HashMap::<usize, usize>::new();
            waiting.iter().for_each(|(queue, _)| *lengths.entry(*queue).or_default() += 1);
            let oldest_of_longest = waiting
                .iter()
                .max_by_key(|(queue, it)| (lengths[queue], Reverse(it.last.load(Relaxed))));
            if let Some((_, activity)) = oldest_of_longest {
                activity.last.store(self.clock.fetch_add(1, Relaxed), Relaxed);
                activity.wait.lock().take();
            }
        }
    }

    fn close_slow_readers(&self) {
        let open = self.open.lock();
        let unread = open.values().map(|it| (it.last.load(Relaxed), it.unread.load(Relaxed), it));
        let mut unread: Vec<_> = unread.filter(|(_, bytes, _)| *bytes > 0).collect();
        unread.sort_unstable_by_key(|(last, ..)| *last);
        let mut newer = 0;
        for (_, bytes, activity) in unread.into_iter().rev() {
            if newer > MOST_UNREAD {
                activity.hang_up.abort();
            }
            newer += bytes;
        }
    }
}

impl Place {
    pub fn note_activity(&self) {
        self.activity.last.store(self.connections.clock.fetch_add(1, Relaxed), Relaxed);
    }

    /// Keeps the connection while `work` waits. `None` if it was turned away.
    pub async fn wait_for<T>(
        &self,
        mut work: impl Future<Output = T> + Unpin,
        queue: impl FnOnce() -> usize,
    ) -> Option<T> {
        if let Poll::Ready(done) = futures::poll!(&mut work) {
            return Some(done);
        }
        let (wait, turned_away) = oneshot::channel();
        *self.activity.wait.lock() = Some((queue(), wait));
        self.connections.limit_waiting();
        let outcome = select(work, turned_away).await;
        self.note_activity();
        match outcome {
            Either::Left((done, _)) => Some(done),
            Either::Right(_) => None,
        }
    }

    /// A large reply counts against the connection until it has been sent.
    pub fn reply(&self, reply: Vec<u8>) -> Bytes {
        self.activity.was_answered.store(true, Relaxed);
        if reply.len() <= SMALL_REPLY {
            return reply.into();
        }
        self.note_activity();
        self.activity.unread.fetch_add(reply.len(), Relaxed);
        self.connections.close_slow_readers();
        Bytes::from_owner(Unsent(reply, self.activity.clone()))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.connections.open.lock().remove(&self.id);
    }
}

struct Unsent(Vec<u8>, Arc<Activity>);

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Unsent {
    fn drop(&mut self) {
        self.1.unread.fetch_sub(self.0.len(), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn filled(most: usize) -> (Arc<Connections>, Vec<Place>) {
        let connections = Connections::new(most);
        let admit = |_| connections.admit(AbortHandle::new_pair().0).now_or_never().unwrap();
        let places = (0..most).map(admit).collect();
        (connections, places)
    }

    fn closed(places: &[Place]) -> Vec<usize> {
        (0..places.len()).filter(|at| places[*at].activity.hang_up.is_aborted()).collect()
    }

    #[test]
    fn a_silent_connection_gives_way_before_an_older_one_that_was_answered() {
        let (connections, places) = filled(8);
        places[0].reply(Vec::new());
        connections.make_room();
        assert_eq!(closed(&places), [1]);
    }

    #[test]
    fn a_newcomer_outlasts_connections_that_asked_once_and_fell_idle() {
        let (connections, places) = filled(8);
        places[..7].iter().for_each(|place| drop(place.reply(Vec::new())));
        places[0].note_activity();
        connections.make_room();
        assert_eq!(closed(&places), [1]);
    }

    #[test]
    fn a_waiting_review_keeps_its_connection_and_only_the_longest_queue_is_cut() {
        let (connections, places) = filled(8);
        let wait = |at: usize| {
            Box::pin(places[at].wait_for(std::future::pending::<()>(), move || at.min(1)))
        };
        let mut waits: Vec<_> = (0..7).map(wait).collect();
        waits.iter_mut().for_each(|wait| assert_eq!(wait.now_or_never(), None));
        let turned_away = (0..7).filter(|at| (&mut waits[*at]).now_or_never().is_some());
        assert_eq!(Vec::from_iter(turned_away), [1]);
        connections.make_room();
        assert_eq!(closed(&places), [7]);
    }

    #[test]
    fn only_replies_that_are_still_unread_cost_a_connection() {
        let (_, places) = filled(5);
        let reply = |at: usize| places[at].reply(vec![0; MOST_UNREAD / 2 + 1]);
        drop(reply(0));
        let _unread = [reply(1), reply(2), reply(3)];
        assert_eq!(closed(&places), [1]);
    }
}
