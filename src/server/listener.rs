//! The accept loop. Handshakes run in each connection's own task, so a silent client stalls nobody.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tracing::{debug, warn};

const MOST_CONNECTIONS: usize = 2048;
const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(5);
/// Go closes an idle connection after 90 s. Closing it first would race with its next request.
const IDLE_DEADLINE: Duration = Duration::from_secs(120);
const BUFFER_BYTES: usize = 32 << 10;

pub async fn serve(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    routes: Router,
    connections: &GracefulShutdown,
) {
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
        let (tls, routes, watcher) = (tls.clone(), routes.clone(), connections.watcher());
        tokio::spawn(async move {
            let _place = place;
            let served = async {
                match tls {
                    Some(tls) => {
                        converse(
                            timeout(HANDSHAKE_DEADLINE, tls.accept(stream)).await??,
                            routes,
                            watcher,
                        )
                        .await
                    }
                    None => converse(stream, routes, watcher).await,
                }
            };
            if let Err(error) = served.await {
                debug!(%peer, %error, "connection ended");
            }
        });
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    watcher: Watcher,
) -> anyhow::Result<()> {
    let routes = TowerToHyperService::new(routes);
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_DEADLINE)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(stream), routes);
    Ok(watcher.watch(connection).await?)
}
