//! The accept loop. Handshakes run in each connection's own task, so a silent client stalls nobody.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::response::Response;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tracing::{debug, warn};

use super::{App, routes};

const MOST_CONNECTIONS: usize = 2048;
const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(5);
/// Go closes an idle connection after 90 s. Closing it first would race with its next request.
const IDLE_DEADLINE: Duration = Duration::from_secs(120);
const BUFFER_BYTES: usize = 32 << 10;

pub async fn webhook(
    listener: TcpListener,
    tls: TlsAcceptor,
    app: Arc<App>,
    connections: &GracefulShutdown,
) {
    accept(listener, |stream| {
        // rustls reads 4 KiB at a time, which would be three system calls for a usual review.
        let handshake = tls.accept(BufReader::with_capacity(16 << 10, stream));
        let (app, watcher) = (app.clone(), connections.watcher());
        let routes = service_fn(move |request| routes::webhook(app.clone(), request));
        async move { converse(timeout(HANDSHAKE_DEADLINE, handshake).await??, routes, watcher).await }
    })
    .await;
}

/// Serves to the end, so that probes and metrics are answered during the drain.
pub async fn admin(listener: TcpListener, routes: Router) {
    let (routes, connections) = (TowerToHyperService::new(routes), GracefulShutdown::new());
    accept(listener, |stream| converse(stream, routes.clone(), connections.watcher())).await;
}

async fn accept<F>(listener: TcpListener, serve: impl Fn(TcpStream) -> F)
where
    F: Future<Output = anyhow::Result<()>> + Send + 'static,
{
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = room.clone().acquire_owned().await {
        let (stream, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        // Failing to set it costs only latency.
        let _ = stream.set_nodelay(true);
        let served = Box::pin(serve(stream));
        tokio::spawn(async move {
            let _place = place;
            if let Err(error) = served.await {
                debug!(%peer, %error, "connection ended");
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
        .max_buf_size(BUFFER_BYTES)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(stream), routes);
    Ok(watcher.watch(connection).await?)
}
