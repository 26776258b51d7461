//! One path: its handler, and its description, which takes its types from that handler.

use std::sync::Arc;

use axum::extract::{Query, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, http};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use testsieve_api::Provenance;
use testsieve_report::{Page, Site, views};
use testsieve_service::{Caller, Session};

use crate::Sidecar;
use crate::body::{self, Body, MOST_WHOLE_BYTES};
use crate::problem::Refusal;
use crate::seats::Client;

pub const HTML: &str = "text/html; charset=utf-8";
pub const JSON: &str = "application/json";
const MARKDOWN: &str = "text/markdown; charset=utf-8";
/// No page has a script, and none may be framed.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

type Describe = fn(&mut SchemaGenerator) -> Schema;

pub struct Endpoint {
    pub path: &'static str,
    pub summary: &'static str,
    pub needs_token: bool,
    /// `None` for a GET.
    pub request: Option<Describe>,
    pub xml: Option<&'static str>,
    pub query: Option<Describe>,
    pub reply: (&'static str, Describe),
    pub handler: MethodRouter<Arc<Sidecar>>,
}

/// What a POST takes.
pub trait Posted: JsonSchema + DeserializeOwned + 'static {
    /// The XML file that may be posted in place of the JSON.
    const XML: Option<&'static str> = None;
    /// Whether that file comes with a [`Provenance`] as the query.
    const HAS_QUERY: bool = false;
    const MOST_BYTES: u64 = MOST_WHOLE_BYTES;
    /// Whether the answer could be wrong while a failure waits in a watched folder.
    const NEEDS_ALL_RESULTS: bool = false;

    fn read(body: Body, _query: Provenance) -> Result<Self, Refusal> {
        body.json()
    }

    /// What was wrong with a body of which a part has been taken all the same.
    fn damage(&self) -> Option<&str> {
        None
    }
}

/// What a GET takes.
pub trait Queried: JsonSchema + DeserializeOwned + 'static {}

impl<T: JsonSchema + DeserializeOwned + 'static> Queried for T {}

impl Endpoint {
    pub fn post<Asked: Posted, Reply: Serialize + JsonSchema + 'static>(
        path: &'static str,
        summary: &'static str,
        answer: fn(&Session, &Asked) -> testsieve_api::Result<Reply>,
    ) -> Self {
        let handler = async move |State(sidecar): State<Arc<Sidecar>>,
                                  Extension(caller): Extension<Caller>,
                                  Extension(client): Extension<Client>,
                                  request: Request| {
            let query = query(request.uri(), Asked::HAS_QUERY)?;
            let mut received = body::receive(&sidecar, &client, request, Asked::MOST_BYTES).await?;
            if Asked::NEEDS_ALL_RESULTS {
                sidecar.wait_for_watched_folders().await?;
            }
            let (session, workers) = (sidecar.service.session(caller), &sidecar.workers);
            let lane = if received.is_bulky() { &workers.bulky } else { &workers.usual };
            let work = move || {
                let asked = Asked::read(received.unpack(), query)?;
                let reply = answer(&session, &asked)?;
                asked.damage().map_or_else(|| to_json(&reply), |it| Err(received.refusal_for(it)))
            };
            Ok::<_, Refusal>(respond(JSON, workers.reply(lane, &client, work).await?))
        };
        Self {
            path,
            summary,
            needs_token: true,
            request: Some(SchemaGenerator::subschema_for::<Asked>),
            xml: Asked::XML,
            query: Asked::HAS_QUERY.then_some(Provenance::json_schema),
            reply: (JSON, SchemaGenerator::subschema_for::<Reply>),
            handler: post(handler),
        }
    }

    /// `Reply` describes what `answer` writes.
    pub fn get<Reply: JsonSchema>(
        path: &'static str,
        summary: &'static str,
        content_type: &'static str,
        answer: fn(&Sidecar) -> Result<Vec<u8>, Refusal>,
    ) -> Self {
        let handler = async move |State(sidecar): State<Arc<Sidecar>>,
                                  Extension(client): Extension<Client>| {
            let (shared, workers) = (sidecar.clone(), &sidecar.workers);
            let work = move || answer(&shared);
            Ok::<_, Refusal>(respond(
                content_type,
                workers.reply(&workers.usual, &client, work).await?,
            ))
        };
        Self {
            needs_token: true,
            reply: (content_type, SchemaGenerator::subschema_for::<Reply>),
            ..Self::public(path, summary, get(handler))
        }
    }

    /// A GET that takes a query, and answers in JSON.
    pub fn query<Asked: Queried, Reply: Serialize + JsonSchema + 'static>(
        path: &'static str,
        summary: &'static str,
        answer: fn(&Session, Asked) -> testsieve_api::Result<Reply>,
    ) -> Self {
        let handler = async move |State(sidecar): State<Arc<Sidecar>>,
                                  Extension(caller): Extension<Caller>,
                                  Extension(client): Extension<Client>,
                                  uri: http::Uri| {
            let (session, workers) = (sidecar.service.session(caller), &sidecar.workers);
            let work = move || to_json(&answer(&session, read_query(&uri)?)?);
            Ok::<_, Refusal>(respond(JSON, workers.reply(&workers.usual, &client, work).await?))
        };
        Self {
            needs_token: true,
            query: Some(Asked::json_schema),
            reply: (JSON, SchemaGenerator::subschema_for::<Reply>),
            ..Self::public(path, summary, get(handler))
        }
    }

    /// The same for people, who get their refusals as pages too.
    pub fn page<Asked: Queried>(
        path: &'static str,
        summary: &'static str,
        answer: fn(&Session, Asked) -> testsieve_api::Result<Page>,
    ) -> Self {
        let handler = async move |State(sidecar): State<Arc<Sidecar>>,
                                  Extension(caller): Extension<Caller>,
                                  Extension(client): Extension<Client>,
                                  uri: http::Uri,
                                  headers: http::HeaderMap| {
            let site = Site::Sidecar { signed_in: sidecar.sessions.token(&headers).is_some() };
            let (session, workers) = (sidecar.service.session(caller), &sidecar.workers);
            let work = move || Ok(answer(&session, read_query(&uri)?)?.to_html(site).into());
            match workers.reply(&workers.usual, &client, work).await {
                Ok(page) => respond(HTML, page),
                Err(refusal) => {
                    refusal.shown(|cause| respond(HTML, views::problem(cause).to_html(site).into()))
                }
            }
        };
        Self {
            needs_token: true,
            query: Some(Asked::json_schema),
            reply: (HTML, SchemaGenerator::subschema_for::<String>),
            ..Self::public(path, summary, get(handler))
        }
    }

    /// `answer` is also given the address under which the asker knows the sidecar.
    pub fn markdown<Asked: Queried>(
        path: &'static str,
        summary: &'static str,
        answer: fn(&Session, Asked, Option<&str>) -> testsieve_api::Result<String>,
    ) -> Self {
        let handler = async move |State(sidecar): State<Arc<Sidecar>>,
                                  Extension(caller): Extension<Caller>,
                                  Extension(client): Extension<Client>,
                                  uri: http::Uri,
                                  headers: http::HeaderMap| {
            let (session, workers) = (sidecar.service.session(caller), &sidecar.workers);
            let site = site_of(&headers);
            let work = move || Ok(answer(&session, read_query(&uri)?, site.as_deref())?.into());
            Ok::<_, Refusal>(respond(MARKDOWN, workers.reply(&workers.usual, &client, work).await?))
        };
        Self {
            needs_token: true,
            query: Some(Asked::json_schema),
            reply: (MARKDOWN, SchemaGenerator::subschema_for::<String>),
            ..Self::public(path, summary, get(handler))
        }
    }

    /// A GET that answers anybody, in plain text.
    pub fn public(
        path: &'static str,
        summary: &'static str,
        handler: MethodRouter<Arc<Sidecar>>,
    ) -> Self {
        let reply: (_, Describe) = ("text/plain", SchemaGenerator::subschema_for::<String>);
        Self {
            path,
            summary,
            needs_token: false,
            request: None,
            xml: None,
            query: None,
            reply,
            handler,
        }
    }
}

fn site_of(headers: &http::HeaderMap) -> Option<String> {
    let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
    let host = text("x-forwarded-host").or(text("host"))?;
    let (scheme, prefix) =
        (text("x-forwarded-proto").unwrap_or("http"), text("x-forwarded-prefix"));
    Some(format!("{scheme}://{host}{}", prefix.unwrap_or_default()))
}

/// Programs keep getting JSON under `/v1/`, whatever they accept.
pub fn is_for_a_page(request: &Request) -> bool {
    let accepted = request.headers().get(header::ACCEPT).and_then(|types| types.to_str().ok());
    request.method().is_safe()
        && !request.uri().path().starts_with("/v1/")
        && accepted.is_some_and(|types| types.contains("text/html"))
}

pub fn not_found(request: &Request) -> Response {
    if !is_for_a_page(request) {
        let cause = "no such path; /openapi.json lists them";
        return Refusal::new(StatusCode::NOT_FOUND, cause).into_response();
    }
    let up = "../".repeat(request.uri().path().matches('/').count().saturating_sub(1));
    let page = views::not_found(&format!("./{up}")).to_html(Site::Lost);
    (StatusCode::NOT_FOUND, respond(HTML, page.into())).into_response()
}

/// A parameter that is ignored, such as `?environment=lab`, could make a skip wrong.
fn query(uri: &http::Uri, is_taken: bool) -> Result<Provenance, Refusal> {
    if !is_taken && uri.query().is_some_and(|query| !query.is_empty()) {
        return Err(Refusal::malformed("this path takes no query; put everything in the body"));
    }
    read_query(uri)
}

fn read_query<Asked: DeserializeOwned>(uri: &http::Uri) -> Result<Asked, Refusal> {
    Query::try_from_uri(uri)
        .map(|Query(query)| query)
        .map_err(|error| Refusal::malformed(error.body_text()))
}

pub fn to_json(reply: &impl Serialize) -> Result<Vec<u8>, Refusal> {
    serde_json::to_vec(reply)
        .map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error))
}

pub fn respond(content_type: &'static str, body: axum::body::Bytes) -> Response {
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
    ];
    (headers, body).into_response()
}
