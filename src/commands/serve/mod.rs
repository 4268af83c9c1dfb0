//! `plimsoll serve`

mod standalone;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;
use tracing::level_filters::LevelFilter;
use tracing::{info, warn};

use super::exit::Exit;
use super::setting::read_config;
use crate::cluster::{Lookup, Watches, client, kubeconfig};
use crate::server::tls::{self, Identity, SecretOptions};
use crate::server::{App, Server, Signals, Tasks, log};
use crate::snapshot::{Installation, Snapshot};
use crate::standard::Release;

/// Reviews are short, so more threads than this would only cost memory on a large node.
const MOST_THREADS: usize = 4;
/// The allocator would keep freed memory for a second, in which a run of large reviews can double
/// the peak. With no delay at all, each of them would pay to have its pages mapped again.
const KEEP_FREED_MILLISECONDS: std::ffi::c_long = 10;

/// Serve the admission webhook
#[derive(clap::Args)]
pub struct Args {
    /// A plimsoll Configuration, or an upstream PodSecurityConfiguration
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The cluster to serve [default: KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// Serve with no cluster, knowing only the objects in these manifests
    #[arg(long, value_name = "PATH", num_args = 0.., conflicts_with_all = ["kubeconfig", "tls_secret"])]
    standalone: Option<Vec<PathBuf>>,

    /// What `latest` means [default: the cluster's version; standalone, the newest known]
    #[arg(long, value_name = "v1.N")]
    kube_version: Option<Release>,

    /// HTTPS address for /validate and /mutate [default: :10250; standalone, 127.0.0.1:8443]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,

    /// HTTP address for /livez, /readyz and /metrics [default: :8080; standalone, 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    admin_listen: Option<String>,

    /// PEM certificate chain, reloaded when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key", conflicts_with = "tls_secret")]
    tls_cert: Option<PathBuf>,

    /// PEM private key of --tls-cert
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    #[command(flatten)]
    secret: SecretOptions,

    /// Demand a client certificate signed by this CA
    #[arg(long, value_name = "FILE")]
    client_ca: Option<PathBuf>,

    /// A namespace that the webhooks' selectors leave out, so that no advice lowers its upstream label
    #[arg(long, value_name = "NAME")]
    excluded_namespace: Vec<String>,

    /// How long to go on serving after SIGTERM, while endpoints catch up [default: 5; standalone, 0]
    #[arg(long, value_name = "SECONDS")]
    shutdown_delay: Option<u64>,

    /// How long a watch may fail before reviews read live. Tests shorten it
    #[arg(long, value_name = "SECONDS", default_value = "60", hide = true)]
    #[arg(value_parser = clap::value_parser!(u64).range(3..=600))]
    stale_after: u64,

    /// off, error, warn, info (every denial) or debug (every review)
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,

    /// The form of the log on standard error
    #[arg(long, value_name = "FORMAT", default_value = "json")]
    log_format: log::Format,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, KEEP_FREED_MILLISECONDS);
    let config = read_config(args.config.as_deref())?;
    let snapshot = Snapshot::new(Arc::new(config), args.kube_version.unwrap_or(Release::NEWEST));
    snapshot.set_installation(Installation::excluding(args.excluded_namespace.clone()));
    let _log = log::start(args.log_level, args.log_format);
    if let Some(warning) = snapshot.release().warning() {
        warn!("{warning}");
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let served = runtime.block_on(serve(args, snapshot));
    // A name lookup or a credential plugin may be hanging.
    runtime.shutdown_background();
    served.map(|()| Exit::Fine)
}

async fn serve(args: Args, snapshot: Snapshot) -> anyhow::Result<()> {
    let (identity, mut tasks) = (Identity::new(), Tasks::default());
    let tls = tls::server_config(identity.clone(), args.client_ca.as_deref())?;
    let is_standalone = args.standalone.is_some();
    match (args.tls_cert, args.tls_key) {
        (Some(cert), Some(key)) => {
            tasks.spawn("reloads the certificate", tls::from_files(identity.clone(), cert, key)?);
        }
        _ if is_standalone => drop(tls::self_signed(identity.clone())?),
        _ => anyhow::ensure!(
            args.secret.enabled(),
            "no certificate: give --tls-cert and --tls-key, or --tls-secret; or try --standalone"
        ),
    }
    let mut app = if let Some(paths) = &args.standalone {
        let manifests = standalone::load(paths, &snapshot)?;
        App::new(snapshot, Lookup::Standalone(manifests), identity)
    } else {
        let mut config = kubeconfig::configure(args.kubeconfig.as_deref(), None)?;
        // kube would retry a refusal for minutes, and hide it. Each task has its own pace.
        config.default_retry = false;
        let credential = config.auth_info.clone();
        let client = client::connect(config)?;
        if args.secret.enabled() {
            let keeper = tls::from_secret(identity.clone(), client.clone(), args.secret);
            tasks.spawn("renews the certificate", keeper);
        }
        let mut app = App::new(snapshot, Lookup::cluster(client.clone(), credential)?, identity);
        let stale_after = Duration::from_secs(args.stale_after);
        let watches =
            Arc::new(Watches::new(client.clone(), app.facts.snapshot.clone(), stale_after));
        tasks.spawn("watches the cluster", watches.clone().run(args.kube_version.is_none()));
        app.follow(client, watches, &mut tasks);
        app
    };
    app.facts.trusts_callers = args.client_ca.is_some();

    let (https, admin, delay) = match is_standalone {
        true => ("127.0.0.1:8443", "127.0.0.1:8080", 0),
        false => (":10250", ":8080", 5),
    };
    let signals = Signals::take()?;
    let https = bind("--listen", args.listen.as_deref().unwrap_or(https)).await?;
    let admin = bind("--admin-listen", args.admin_listen.as_deref().unwrap_or(admin)).await?;
    let (https_address, admin_address) = (https.local_addr()?, admin.local_addr()?);
    info!(https = %https_address, admin = %admin_address, version = env!("CARGO_PKG_VERSION"), "listening");
    if is_standalone {
        standalone::invite(https_address, &app.facts.snapshot)?;
    }
    let shutdown_delay = Duration::from_secs(args.shutdown_delay.unwrap_or(delay));
    Server { app: Arc::new(app), https, admin, tls, shutdown_delay, tasks }.run(signals).await
}

/// `:PORT` means every address, of both IP families where the host has both.
async fn bind(flag: &str, address: &str) -> anyhow::Result<TcpListener> {
    let bound = match address.strip_prefix(':').and_then(|port| port.parse().ok()) {
        Some(port) => {
            let any = [Ipv6Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into()];
            TcpListener::bind(&any.map(|ip| SocketAddr::new(ip, port))[..]).await
        }
        None => TcpListener::bind(address).await,
    };
    bound.with_context(|| {
        format!("cannot listen on {address}; choose another HOST:PORT with {flag}")
    })
}
