//! The accept loop. Handshakes run in each connection's own task, so a silent client stalls nobody.

use std::convert::Infallible;
use std::time::Duration;

use axum::Router;
use axum::response::Response;
use futures::future::{AbortHandle, Abortable};
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tracing::{debug, warn};

use super::connections::{Connections, Place};
use super::routes::{self, Shared};

/// The webhook's connections may take half of these, and the admin port's a quarter. One that
/// stalls in its body holds about 150 KiB, and all of them must fit the chart's memory limit
/// beside the largest review.
const DESCRIPTORS: u64 = 1024;
/// A connection that finds the kernel's queue full tries again only after a second.
const BACKLOG: i32 = 4096;
const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(5);
/// Go closes an idle connection after 90 s. Closing it first would race with its next request.
const IDLE_DEADLINE: Duration = Duration::from_secs(120);
/// Every connection may fill its buffers, so they are small.
const BUFFER_BYTES: usize = 8 << 10;

pub async fn webhook(
    listener: TcpListener,
    tls: TlsAcceptor,
    shared: Shared,
    drain: &GracefulShutdown,
) {
    accept(listener, descriptors() / 2, |stream, place| {
        // rustls reads 4 KiB at a time, which would be three system calls for a usual review.
        let handshake = tls.accept(BufReader::with_capacity(BUFFER_BYTES, stream));
        let routes = TowerToHyperService::new(routes::webhook(shared.clone(), place));
        let watcher = drain.watcher();
        async move { converse(timeout(HANDSHAKE_DEADLINE, handshake).await??, routes, watcher).await }
    })
    .await;
}

/// Serves to the end, so that probes and metrics are answered during the drain.
pub async fn admin(listener: TcpListener, routes: Router) {
    let (routes, drain) = (TowerToHyperService::new(routes), GracefulShutdown::new());
    accept(listener, descriptors() / 4, |stream, place| {
        let routes = routes.clone();
        let routes = service_fn(move |request| {
            place.note_activity();
            routes.call(request)
        });
        converse(stream, routes, drain.watcher())
    })
    .await;
}

/// A process may start with fewer, and be left to ask for more.
fn descriptors() -> usize {
    rlimit::increase_nofile_limit(DESCRIPTORS).unwrap_or(1024).min(DESCRIPTORS) as usize
}

async fn accept<F>(listener: TcpListener, most: usize, serve: impl Fn(TcpStream, Place) -> F)
where
    F: Future<Output = anyhow::Result<()>> + Send + 'static,
{
    // Failing to set this, or no-delay, costs only latency.
    let _ = socket2::SockRef::from(&listener).listen(BACKLOG);
    let connections = Connections::new(most);
    loop {
        let (stream, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let _ = stream.set_nodelay(true);
        let (hang_up, hung_up) = AbortHandle::new_pair();
        let place = connections.admit(hang_up).await;
        let served = Abortable::new(Box::pin(serve(stream, place)), hung_up);
        tokio::spawn(async move {
            match served.await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => debug!(%peer, %error, "connection ended"),
                Err(_) => debug!(%peer, "connection gave way to another"),
            }
        });
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: impl Service<Request<Incoming>, Response = Response, Error = Infallible>,
    watcher: Watcher,
) -> anyhow::Result<()> {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_DEADLINE)
        .max_buf_size(2 * BUFFER_BYTES)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(stream), routes);
    Ok(watcher.watch(connection).await?)
}
