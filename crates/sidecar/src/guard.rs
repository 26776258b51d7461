//! Decides who is asking, before the body is read.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use crate::Sidecar;
use crate::problem::Refusal;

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
    let (token, open, service) = (sidecar.token.clone(), sidecar.open, sidecar.service.clone());
    let caller = sidecar
        .work(move || {
            Ok(service
                .authenticate(presented.as_deref(), token.as_deref(), open)
                .map_err(testsieve_api::Error::from)?)
        })
        .await?;
    let caller = caller.ok_or_else(|| {
        Refusal::new(
            StatusCode::UNAUTHORIZED,
            "a valid token is needed; set TESTSIEVE_TOKEN, or send `Authorization: Bearer TOKEN`",
        )
    })?;
    if caller.name.is_empty() && is_from_a_foreign_page(headers) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "without a token, only loopback host names are served, and no page of another origin",
        ));
    }
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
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
