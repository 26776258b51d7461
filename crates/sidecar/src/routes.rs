//! The paths, and the two forms of body that builds and results come in.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Router, middleware};
use serde::Serialize;
use serde::de::DeserializeOwned;
use testsieve_api::{Backend, BuildRequest, Output, Provenance, RecordRequest};
use testsieve_coverage::xml;
use testsieve_service::{Caller, Session};

use crate::problem::Refusal;
use crate::{Sidecar, guard};

const MOST_BODY_BYTES: usize = 256 << 20;

type Shared = Arc<Sidecar>;

pub fn router(sidecar: Shared) -> Router {
    Router::new()
        .route(
            "/v1/builds",
            posted(|session, body, _| Ok(session.add_build(&build_request(body)?)?)),
        )
        .route("/v1/selections", posted(|session, body, _| Ok(session.select(&json(body)?)?)))
        .route(
            "/v1/selections/all",
            posted(|session, body, _| Ok(session.select_all(&json(body)?)?)),
        )
        .route("/v1/verifications", posted(|session, body, _| Ok(session.verify(&json(body)?)?)))
        .route(
            "/v1/results",
            posted(|session, body, query| Ok(session.record(&record_request(body, query)?)?)),
        )
        .route("/v1/revocations", posted(|session, body, _| Ok(session.revoke(&json(body)?)?)))
        .route("/v1/coverage", posted(|session, body, _| Ok(session.coverage(&json(body)?)?)))
        .route(
            "/v1/report",
            get(|State(sidecar): State<Shared>, Extension(caller)| {
                sidecar.answer(caller, |session| Ok(session.report()?))
            }),
        )
        .fallback(async || {
            Refusal::new(StatusCode::NOT_FOUND, "no such path; /openapi.json lists them")
        })
        .layer(middleware::from_fn_with_state(sidecar.clone(), guard::authenticate))
        .route("/healthz", get(health))
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
        .with_state(sidecar)
}

fn posted<Reply: Serialize + 'static>(
    handle: fn(&Session, &[u8], Provenance) -> Result<Reply, Refusal>,
) -> MethodRouter<Shared> {
    post(
        async move |State(sidecar): State<Shared>,
                    Extension(caller): Extension<Caller>,
                    query: Result<Query<Provenance>, QueryRejection>,
                    body: Result<Bytes, BytesRejection>| {
            let Query(query) =
                query.map_err(|rejection| Refusal::malformed(rejection.body_text()))?;
            let body =
                body.map_err(|rejection| Refusal::new(rejection.status(), rejection.body_text()))?;
            sidecar.answer(caller, move |session| handle(session, &body, query)).await
        },
    )
}

impl Sidecar {
    /// The service blocks, so it runs beside the threads that serve connections.
    pub async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let turn = self.workers.clone().acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || (work(), turn).0).await;
        done.unwrap_or_else(|_| {
            Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "internal error"))
        })
    }

    async fn answer<Reply: Serialize>(
        self: Arc<Self>,
        caller: Caller,
        handle: impl FnOnce(&Session) -> Result<Reply, Refusal> + Send + 'static,
    ) -> Result<Response, Refusal> {
        let session = self.service.session(caller);
        let body = self
            .work(move || {
                serde_json::to_vec(&handle(&session)?)
                    .map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error))
            })
            .await?;
        Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
    }
}

async fn health(State(sidecar): State<Shared>) -> Result<&'static str, Refusal> {
    let service = sidecar.service.clone();
    let unwell = |_| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the ledger cannot be reached");
    sidecar
        .work(move || service.store().read(|ledger| ledger.ping()).map(|()| "ok\n").map_err(unwell))
        .await
}

fn without_bom(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}

/// The content type is not asked: `curl -d` gives a wrong one.
fn json<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    if !without_bom(body).trim_ascii_start().starts_with(b"{") {
        return Err(Refusal::malformed("the request body is not a JSON object"));
    }
    serde_json::from_slice(without_bom(body)).map_err(|error| {
        Refusal::malformed(format!(
            "the request body is not the JSON that this path takes: {error}"
        ))
    })
}

fn is_xml(body: &[u8]) -> bool {
    without_bom(body).trim_ascii_start().starts_with(b"<")
}

fn build_request(body: &[u8]) -> Result<BuildRequest, Refusal> {
    if !is_xml(body) {
        return json(body);
    }
    let record = xml::read(body).map_err(|error| {
        Refusal::malformed(format!("the request body is not a sound coverage XML: {error}"))
    })?;
    Ok(BuildRequest::new(&record))
}

fn record_request(body: &[u8], provenance: Provenance) -> Result<RecordRequest, Refusal> {
    if !is_xml(body) {
        return json(body);
    }
    let output = Output::read("the request body", 0, body).map_err(Refusal::malformed)?;
    Ok(RecordRequest { provenance, outputs: vec![output], sent_at: 0, unattended: false })
}
