//! Accepts connections, and sees to it that no client keeps one for ever.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::Sidecar;

/// Leaves room below the usual limit of 1024 open files.
const MOST_CONNECTIONS: usize = 512;
/// Also the limit on a request's line and headers.
const BUFFER_BYTES: usize = 64 << 10;
/// A reply may be megabytes, so its reader gets this many times the patience.
const REPLY_PATIENCE: u32 = 3;

pub async fn serve(
    sidecar: &Sidecar,
    listener: TcpListener,
    router: Router,
    stop: impl Future<Output = ()>,
) {
    let (stopping, mut connections, mut stop) =
        (watch::Sender::new(false), JoinSet::new(), pin!(stop));
    loop {
        tokio::select! {
            () = &mut stop => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    let stopping = stopping.subscribe();
                    connections.spawn(converse(stream, router.clone(), sidecar.patience, stopping));
                }
                Err(error) => {
                    sidecar.log.warn("accept", json!({ "error": error.to_string() }));
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    stopping.send_replace(true);
    let all_closed = async { while connections.join_next().await.is_some() {} };
    if timeout(sidecar.patience, all_closed).await.is_err() {
        sidecar.log.warn("cut-off", json!({ "connections": connections.len() }));
    }
}

async fn converse(
    stream: TcpStream,
    router: Router,
    patience: Duration,
    mut stopping: watch::Receiver<bool>,
) {
    let _ = stream.set_nodelay(true);
    let (replied, has_replied) = watch::channel(false);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |request| {
        replied.send_replace(false);
        let (response, replied) = (router.call(request), replied.clone());
        async move { response.await.inspect(|_| _ = replied.send_replace(true)) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(BUFFER_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    let mut unread = pin!(reply_is_overdue(has_replied, patience * REPLY_PATIENCE));
    tokio::select! {
        _ = &mut connection => return,
        () = &mut unread => return,
        _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
    }
    tokio::select! { _ = connection => {}, () = unread => {} }
}

/// Ends when a reply has been followed by no new request for `limit`.
async fn reply_is_overdue(mut has_replied: watch::Receiver<bool>, limit: Duration) {
    while has_replied.wait_for(|replied| *replied).await.is_ok() {
        if timeout(limit, has_replied.changed()).await.is_err() {
            return;
        }
    }
}
