//! The service over HTTP.

mod guard;
mod problem;
mod routes;

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use testsieve_service::Service;
use tokio::sync::Semaphore;

pub struct Options {
    pub listen: String,
    /// The sidecar's own token, beside the named ones in the ledger.
    pub token: Option<String>,
}

struct Sidecar {
    service: Arc<Service>,
    token: Option<String>,
    /// Only on loopback, and with no token of its own, may it answer without a token.
    open: bool,
    /// Bounds the memory and the database connections, however many clients there are.
    workers: Arc<Semaphore>,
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
    listener.set_nonblocking(true)?;
    let cores = std::thread::available_parallelism().map_or(2, usize::from);
    let sidecar = Sidecar {
        service: service.into(),
        open: on_loopback && options.token.is_none(),
        token: options.token,
        workers: Semaphore::new((cores * 2).min(16)).into(),
    };
    let router = routes::router(sidecar.into());
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?.block_on(
        async {
            let stop = stop_signal()?;
            eprintln!("listening on http://{}", listener.local_addr()?);
            axum::serve(tokio::net::TcpListener::from_std(listener)?, router.clone())
                .with_graceful_shutdown(stop)
                .await?;
            Ok(())
        },
    )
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
