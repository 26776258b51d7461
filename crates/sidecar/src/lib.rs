//! The service over HTTP, and the watcher of artifact folders.

mod archived;
mod body;
mod companion;
mod connections;
mod dashboard;
mod endpoint;
mod events;
mod guard;
mod log;
mod metrics;
mod openapi;
mod problem;
mod refit;
mod routes;
mod seats;
mod sign_in;
mod watch;
mod workers;

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use archived::Archived;
use companion::Companions;
pub use companion::{Companion, Host};
use serde_json::json;
use testsieve_service::Service;
pub use watch::WatchedFolder;

pub struct Options {
    pub listen: String,
    /// The sidecar's own token, beside the named ones in the ledger.
    pub token: Option<String>,
    pub watch: Vec<WatchedFolder>,
    /// How long a client may stall, and how long a shutdown waits.
    pub patience: Duration,
    pub companions: Vec<Companion>,
}

struct Sidecar {
    service: Arc<Service>,
    token: Option<String>,
    /// It may answer without a token: it is on loopback, and has never known one.
    open: AtomicBool,
    patience: Duration,
    workers: workers::Workers,
    /// No file that was waiting in a watched folder is still to be taken in.
    caught_up: tokio::sync::watch::Sender<bool>,
    metrics: metrics::Metrics,
    log: log::Log,
    sessions: sign_in::Sessions,
}

/// Runs until SIGINT or SIGTERM, and then finishes the requests that have begun.
pub fn serve(service: Service, options: Options) -> Result<()> {
    let addresses: Vec<SocketAddr> = options
        .listen
        .to_socket_addrs()
        .with_context(|| format!("`{}` is not an address such as 127.0.0.1:7878", options.listen))?
        .collect();
    let on_loopback = addresses.iter().all(|address| address.ip().is_loopback());
    let has_token = options.token.is_some() || !service.tokens()?.is_empty();
    ensure!(
        on_loopback || has_token,
        "{} is not a loopback address, so it needs a token: set TESTSIEVE_TOKEN, or run `testsieve token create`",
        options.listen
    );
    let listener = TcpListener::bind(&addresses[..])
        .with_context(|| format!("cannot listen on {}", options.listen))?;
    socket2::SockRef::from(&listener).listen(connections::MOST_WAITING)?;
    listener.set_nonblocking(true)?;
    // Outlives the runtime, inside which a PostgreSQL connection cannot be closed.
    let sidecar = Arc::new(Sidecar {
        service: service.into(),
        token: options.token,
        open: (!has_token).into(),
        patience: options.patience,
        workers: workers::Workers::new(),
        caught_up: tokio::sync::watch::Sender::new(options.watch.is_empty()),
        metrics: metrics::Metrics::new(),
        log: log::Log::start(),
        sessions: Default::default(),
    });
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let served = runtime.block_on(async {
        let stop = stop_signal()?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        eprintln!("listening on http://{}", listener.local_addr()?);
        refit::start(&sidecar);
        watch::start(&sidecar, options.watch);
        let companions = Companions::start(&sidecar, options.companions);
        connections::serve(&sidecar, listener, routes::router(&sidecar), stop).await;
        Ok(companions)
    });
    let served = served.map(|companions| companions.stop(options.patience));
    // A transaction that is cut short here was not acknowledged, and rolls back.
    runtime.shutdown_timeout(Duration::from_secs(1));
    sidecar.log.info("stopped", json!({}));
    sidecar.log.flush();
    served
}

#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
