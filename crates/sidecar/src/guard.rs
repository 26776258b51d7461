//! Decides who is asking, before the body is read.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use serde_json::json;
use testsieve_service::Caller;

use crate::endpoint::{is_for_a_page, not_found};
use crate::problem::Refusal;
use crate::{Sidecar, sign_in};

pub async fn authenticate(
    State(sidecar): State<Arc<Sidecar>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let headers = request.headers();
    let credentials = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let presented = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim().to_owned());
    let only_reads = request.method().is_safe();
    let presented = presented.or_else(|| only_reads.then(|| sidecar.sessions.token(headers))?);
    let shared = sidecar.clone();
    let caller = sidecar.workers.brief.run(move || shared.identify(presented.as_deref())).await?;
    if caller.is_none() && is_for_a_page(&request) {
        let is_at_the_top = request.uri().path().rfind('/') == Some(0);
        return Ok(if is_at_the_top { sign_in::form(request.uri()) } else { not_found(&request) });
    }
    let caller = caller.ok_or_else(|| {
        Refusal::new(
            StatusCode::UNAUTHORIZED,
            "the token is missing or unknown; set TESTSIEVE_TOKEN to a valid token, or send `Authorization: Bearer TOKEN`",
        )
    })?;
    if caller.name.is_empty() && is_from_a_foreign_page(headers) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "without a token, only loopback host names are served, and no page of another origin",
        ));
    }
    request.extensions_mut().insert(caller.clone());
    let mut response = next.run(request).await;
    response.extensions_mut().insert(caller);
    Ok(response)
}

impl Sidecar {
    pub(crate) fn identify(&self, presented: Option<&str>) -> Result<Option<Caller>, Refusal> {
        let open = self.open.load(Ordering::Relaxed);
        let caller =
            self.service.authenticate(presented, self.token.as_deref(), open).map_err(|error| {
                // The cause may name a path or a database user, and the asker is not known yet.
                self.log.warn("ledger", json!({ "error": format!("{error:#}") }));
                Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the ledger cannot be reached")
            })?;
        // Removing the last token must not let everybody in.
        if caller != Some(Caller::anonymous()) {
            self.open.store(false, Ordering::Relaxed);
        }
        Ok(caller)
    }
}

fn text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

/// Any page in a browser can post to loopback, or point its own host name there.
fn is_from_a_foreign_page(headers: &HeaderMap) -> bool {
    let authority = text(headers, header::HOST).unwrap_or("localhost");
    let host = authority
        .parse::<axum::http::uri::Authority>()
        .map(|authority| authority.host().trim_matches(['[', ']']).to_owned())
        .unwrap_or_default();
    let is_loopback = host.eq_ignore_ascii_case("localhost")
        || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    !is_loopback
        || text(headers, header::ORIGIN)
            .is_some_and(|origin| origin.strip_prefix("http://") != Some(authority))
}
