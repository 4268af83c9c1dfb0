//! The webhook's two listeners, from start to drain.

mod app;
mod body;
mod connections;
mod lanes;
mod listener;
pub mod log;
mod metrics;
pub mod review;
mod room;
mod routes;
mod tasks;
pub mod tls;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::timeout;
use tracing::{info, warn};

pub use app::App;
pub use tasks::Tasks;

/// With the shutdown delay, these fit a pod's default grace period of 30 s.
const DRAIN_DEADLINE: Duration = Duration::from_secs(10);
const LAST_FLUSH_DEADLINE: Duration = Duration::from_secs(10);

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
        if let Some(usage) = &app.usage
            && timeout(LAST_FLUSH_DEADLINE, usage.finish()).await.is_err()
        {
            warn!("some uses of exemptions could not be written");
        }
        outcome
    }
}

#[tokio::test]
async fn a_task_that_returns_or_panics_stops_the_server() {
    for panics in [false, true] {
        let lookup = crate::cluster::Lookup::Standalone(<_>::default());
        let snapshot =
            crate::snapshot::Snapshot::new(Arc::default(), crate::standard::Release::NEWEST);
        let (identity, mut tasks) = (tls::Identity::new(), Tasks::default());
        tasks.spawn("matters", async move { assert!(!panics) });
        let server = Server {
            tls: tls::server_config(identity.clone(), None).unwrap(),
            app: Arc::new(App::new(snapshot, lookup, identity)),
            https: TcpListener::bind("127.0.0.1:0").await.unwrap(),
            admin: TcpListener::bind("127.0.0.1:0").await.unwrap(),
            shutdown_delay: Duration::ZERO,
            tasks,
        };
        let error = server.run(Signals::take().unwrap()).await.unwrap_err();
        assert_eq!(error.to_string(), "the task that matters has ended");
    }
}
