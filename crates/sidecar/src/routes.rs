//! The table of paths. The router and the OpenAPI document are both made from it.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Router, middleware};
use serde_json::Value;
use testsieve_api::{
    Backend, BuildRequest, FileCoverageRequest, FunctionCoverageRequest, HistoryQuery,
    ImportRequest, ProductQuery, Provenance, RecordRequest, RevokeRequest, SelectRequest,
    UsesQuery,
};
use testsieve_service::Session;
use testsieve_wrapper::xml;

use crate::body::{Body, MOST_STREAMED_BYTES};
use crate::endpoint::{Endpoint, JSON, Posted, not_found, to_json};
use crate::problem::Refusal;
use crate::{Sidecar, dashboard, events, guard, log, metrics, openapi, sign_in};

fn table() -> Vec<Endpoint> {
    let own = [
        Endpoint::post("/v1/builds", "Register a build", Session::add_build),
        Endpoint::post("/v1/selections", "Select one product's tests", Session::select),
        Endpoint::post("/v1/selections/all", "Select for every known product", Session::select_all),
        Endpoint::post(
            "/v1/verifications",
            "List the tests that lack a clean pass",
            Session::verify,
        ),
        Endpoint::post("/v1/results", "Record the results of a Robot run", Session::record),
        Endpoint::post("/v1/revocations", "Withdraw a broken rig's passes", Session::revoke),
        Endpoint::post("/v1/coverage", "Fetch coverage for the hooks", Session::file_coverage),
        Endpoint::post("/v1/uses", "What a product's tests were seen to use", Session::uses),
        Endpoint::post(
            "/v1/traces",
            "Record or look up function coverage",
            Session::function_coverage,
        ),
        Endpoint::post("/v1/history", "Import past results", Session::import),
        Endpoint::post("/v1/history/pages", "Read all results, page by page", Session::history),
        Endpoint::post("/v1/tests", "The status of each test of a product", Session::tests),
        Endpoint::post("/v1/durations", "How long each test set takes", Session::durations),
        Endpoint::get::<String>(
            "/metrics",
            "Metrics for Prometheus",
            metrics::CONTENT_TYPE,
            |sidecar| Ok(sidecar.metrics.encode(&sidecar.service).into()),
        ),
        Endpoint::get::<String>(
            "/testsieve_listener.py",
            "A Robot listener that records what each test uses",
            "text/x-python; charset=utf-8",
            |_| Ok(testsieve_observe::listener("{}").into()),
        ),
        Endpoint::get::<Value>("/openapi.json", "This document", JSON, |_| {
            to_json(&openapi::document(&table()))
        }),
        Endpoint::public("/healthz", "Whether the ledger can be reached", get(health)),
    ];
    own.into_iter().chain(events::endpoints()).chain(dashboard::endpoints()).collect()
}

pub fn router(sidecar: &Arc<Sidecar>) -> Router {
    let (guarded, public): (Vec<_>, Vec<_>) =
        table().into_iter().partition(|endpoint| endpoint.needs_token);
    let add = |router: Router<_>, endpoint: Endpoint| {
        let wrong_method =
            async || Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this path takes another method");
        router.route(endpoint.path, endpoint.handler.fallback(wrong_method))
    };
    let guarded = guarded
        .into_iter()
        .fold(Router::new(), add)
        .fallback(async |request: Request| not_found(&request))
        .layer(middleware::from_fn_with_state(sidecar.clone(), guard::authenticate));
    public
        .into_iter()
        .fold(guarded, add)
        .route("/sign-in", get(sign_in::home).post(sign_in::sign_in))
        .route("/sign-out", get(sign_in::home).post(sign_in::sign_out))
        .layer(middleware::from_fn_with_state(sidecar.clone(), log::requests))
        .with_state(sidecar.clone())
}

async fn health(State(sidecar): State<Arc<Sidecar>>) -> Result<&'static str, Refusal> {
    let service = sidecar.service.clone();
    // Anybody may ask, so the cause is not given.
    let unwell = |_| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the ledger cannot be reached");
    let ping = move || service.store().read(|ledger| ledger.ping()).map_err(unwell);
    sidecar.workers.brief.run(ping).await.map(|()| "ok\n")
}

impl Posted for RevokeRequest {}

impl Posted for FileCoverageRequest {}

impl Posted for ImportRequest {}

impl Posted for HistoryQuery {}

impl Posted for ProductQuery {}

impl Posted for FunctionCoverageRequest {}

impl Posted for UsesQuery {}

impl Posted for SelectRequest {
    const NEEDS_ALL_RESULTS: bool = true;
}

impl Posted for BuildRequest {
    const XML: Option<&str> = Some("The coverage XML of `build` or `collect`");

    fn read(mut body: Body, _: Provenance) -> Result<Self, Refusal> {
        if !body.is_xml()? {
            return body.json();
        }
        let record = xml::read(&body.whole()?).map_err(|error| {
            Refusal::malformed(format!("the request body is not a sound coverage XML: {error}"))
        })?;
        Ok(Self::new(&record))
    }
}

impl Posted for RecordRequest {
    const XML: Option<&str> = Some("Robot's output.xml");
    const HAS_QUERY: bool = true;
    const MOST_BYTES: u64 = MOST_STREAMED_BYTES;

    fn read(mut body: Body, provenance: Provenance) -> Result<Self, Refusal> {
        if !body.is_xml()? {
            if provenance != Provenance::default() {
                return Err(Refusal::malformed(
                    "a query goes with an output.xml, and the request body is none",
                ));
            }
            return body.json();
        }
        Ok(Self { provenance, outputs: vec![body.robot_output()?], ..Default::default() })
    }

    fn damage(&self) -> Option<&str> {
        self.outputs.iter().find_map(|output| output.damage.as_deref())
    }
}
