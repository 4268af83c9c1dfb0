//! The webhook's two listeners, from start to drain.

mod body;
mod connections;
mod entering;
mod exemption;
mod lanes;
mod listener;
pub mod log;
mod metrics;
pub mod review;
mod room;
mod routes;
mod stale;
mod tasks;
pub mod tls;
mod token;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use crate::cluster::{Lookup, StatusWriter, TableWriter, Watches};
use crate::snapshot::Snapshot;
use metrics::Metrics;
pub use tasks::Tasks;
use tls::Identity;

const FLUSH_EVERY: Duration = Duration::from_secs(2);
/// With the shutdown delay, these fit a pod's default grace period of 30 s.
const DRAIN_DEADLINE: Duration = Duration::from_secs(10);
const LAST_FLUSH_DEADLINE: Duration = Duration::from_secs(10);

/// What every request can reach.
pub struct App {
    pub snapshot: Arc<Snapshot>,
    lookup: Lookup,
    cluster: Option<Cluster>,
    identity: Arc<Identity>,
    /// Callers have shown a certificate, so replies may name pods.
    pub trusts_callers: bool,
    metrics: Metrics,
    is_stopping: AtomicBool,
}

struct Cluster {
    client: kube::Client,
    watches: Arc<Watches>,
    usage: Arc<StatusWriter>,
}

impl App {
    pub fn new(snapshot: Snapshot, lookup: Lookup, identity: Arc<Identity>) -> Self {
        Self {
            metrics: Metrics::new(snapshot.config().tokens.mode),
            snapshot: Arc::new(snapshot),
            lookup,
            cluster: None,
            identity,
            trusts_callers: false,
            is_stopping: AtomicBool::new(false),
        }
    }

    /// Returns the watches that fill the snapshot, which are yet to be run.
    pub fn follow(&mut self, client: kube::Client, stale_after: Duration) -> Arc<Watches> {
        let (snapshot, usage) = (self.snapshot.clone(), Arc::new(StatusWriter::default()));
        let watches = Arc::new(Watches::new(client.clone(), snapshot, usage.clone(), stale_after));
        self.cluster = Some(Cluster { client, watches: watches.clone(), usage });
        watches
    }

    /// Until the first sync, a verdict could miss an exemption.
    fn waiting_for(&self) -> Option<&'static str> {
        self.cluster.as_ref()?.watches.waiting_for()
    }

    fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    /// Writes status until told to stop, and then until every use is written.
    async fn write_status(&self, mut stop: oneshot::Receiver<()>) {
        let Some(Cluster { client, usage, .. }) = &self.cluster else {
            return stop.await.unwrap_or_default();
        };
        while timeout(FLUSH_EVERY, &mut stop).await.is_err() {
            if self.waiting_for().is_none() {
                usage.flush(client, &self.snapshot).await;
            }
        }
        while usage.has_unwritten() {
            usage.flush(client, &self.snapshot).await;
            sleep(Duration::from_millis(100)).await;
        }
    }
}

pub struct Server {
    pub app: Arc<App>,
    pub https: TcpListener,
    pub admin: TcpListener,
    pub tls: Arc<rustls::ServerConfig>,
    pub shutdown_delay: Duration,
    pub tasks: Tasks,
}

/// Taken early, so that no signal can end the process undrained.
pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    pub fn take() -> std::io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    /// Whether it was SIGTERM, rather than somebody at a terminal.
    async fn next(&mut self) -> bool {
        tokio::select! {
            _ = self.terminate.recv() => true,
            _ = self.interrupt.recv() => false,
        }
    }
}

impl Server {
    /// Serves until a signal comes or a task ends, and drains in either case.
    pub async fn run(self, mut signals: Signals) -> anyhow::Result<()> {
        let Self { app, https, admin, tls, shutdown_delay, mut tasks } = self;
        let shared = routes::Shared { app: app.clone(), lanes: Arc::new(lanes::Lanes::start()?) };
        tasks.spawn("serves probes", listener::admin(admin, routes::admin(shared.clone())));
        let ((stop_writing, stop), (writing, written)) =
            (oneshot::channel(), oneshot::channel::<()>());
        let writer = app.clone();
        tasks.spawn("writes the status of exemptions", async move {
            writer.write_status(stop).await;
            drop(writing);
        });
        if let Some(Cluster { client, watches, .. }) = &app.cluster {
            let (table, watches) =
                (TableWriter::new(client.clone(), app.snapshot.clone()), watches.clone());
            tasks.spawn(
                "writes the standby table",
                table.run(move || watches.waiting_for().is_none()),
            );
        }

        let (connections, mut outcome) = (GracefulShutdown::new(), Ok(()));
        let until_stopped = async {
            let is_terminated = tokio::select! {
                is_terminated = signals.next() => is_terminated,
                error = tasks.first_end() => {
                    outcome = Err(error);
                    true
                }
            };
            app.is_stopping.store(true, Ordering::Relaxed);
            info!("stopping");
            if is_terminated {
                // The API server goes on sending here until it sees the endpoint withdrawn.
                let _ = timeout(shutdown_delay, signals.next()).await;
            }
        };
        tokio::select! {
            () = listener::webhook(https, tls.into(), shared, &connections) => {}
            () = until_stopped => {}
        }
        if timeout(DRAIN_DEADLINE, connections.shutdown()).await.is_err() {
            warn!("some connections did not finish in time");
        }
        drop(stop_writing);
        if timeout(LAST_FLUSH_DEADLINE, written).await.is_err() {
            warn!("some uses of exemptions could not be written");
        }
        outcome
    }
}

#[tokio::test]
async fn a_task_that_returns_or_panics_stops_the_server() {
    for panics in [false, true] {
        let snapshot = Snapshot::new(Arc::default(), crate::standard::Release::NEWEST);
        let (identity, mut tasks) = (Identity::new(), Tasks::default());
        tasks.spawn("matters", async move { assert!(!panics) });
        let server = Server {
            tls: crate::server::tls::server_config(identity.clone(), None).unwrap(),
            app: Arc::new(App::new(snapshot, Lookup::Standalone(<_>::default()), identity)),
            https: TcpListener::bind("127.0.0.1:0").await.unwrap(),
            admin: TcpListener::bind("127.0.0.1:0").await.unwrap(),
            shutdown_delay: Duration::ZERO,
            tasks,
        };
        let error = server.run(Signals::take().unwrap()).await.unwrap_err();
        assert_eq!(error.to_string(), "the task that matters has ended");
    }
}
