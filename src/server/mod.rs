//! The webhook's two listeners, from start to drain.

mod body;
mod listener;
pub mod log;
pub mod review;
mod routes;
mod token;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use crate::cluster::{Lookup, Snapshot, Usage, Watches};
use crate::metrics::Metrics;
use crate::tls::Identity;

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
    bodies: body::Bodies,
    is_stopping: AtomicBool,
}

struct Cluster {
    client: kube::Client,
    watches: Arc<Watches>,
    usage: Arc<Usage>,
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
            bodies: body::Bodies::default(),
            is_stopping: AtomicBool::new(false),
        }
    }

    /// Starts the watches that fill the snapshot.
    pub fn follow(&mut self, client: kube::Client, discover_release: bool) {
        let usage = Arc::new(Usage::default());
        let watches =
            Watches::start(&client, self.snapshot.clone(), usage.clone(), discover_release);
        self.cluster = Some(Cluster { client, watches, usage });
    }

    /// Until the first sync, a verdict could miss an exemption.
    fn waiting_for(&self) -> Option<&'static str> {
        self.cluster.as_ref()?.watches.waiting_for()
    }

    fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    /// Writes status until told to stop, and then until every use is written.
    async fn write_status(self: Arc<Self>, mut stop: tokio::sync::oneshot::Receiver<()>) {
        let Some(Cluster { client, usage, .. }) = &self.cluster else {
            return;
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
    pub async fn run(self, mut signals: Signals) {
        let Self { app, https, admin, tls, shutdown_delay } = self;
        tokio::spawn(listener::admin(admin, routes::admin(app.clone())));
        let (stop_writing, stop) = tokio::sync::oneshot::channel();
        let writer = tokio::spawn(app.clone().write_status(stop));

        let connections = GracefulShutdown::new();
        let until_stopped = async {
            let is_terminated = signals.next().await;
            app.is_stopping.store(true, Ordering::Relaxed);
            info!("stopping");
            if is_terminated {
                // The API server goes on sending here until it sees the endpoint withdrawn.
                let _ = timeout(shutdown_delay, signals.next()).await;
            }
        };
        tokio::select! {
            () = listener::webhook(https, tls.into(), app.clone(), &connections) => {}
            () = until_stopped => {}
        }
        if timeout(DRAIN_DEADLINE, connections.shutdown()).await.is_err() {
            warn!("some connections did not finish in time");
        }
        drop(stop_writing);
        if timeout(LAST_FLUSH_DEADLINE, writer).await.is_err() {
            warn!("some uses of exemptions could not be written");
        }
    }
}
