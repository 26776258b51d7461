//! Lets a browser trade a token for a cookie.
//!
//! Browsers send cookies to every port of a host, Jenkins's included. So the cookie is a random
//! name for the token, and is good for reading only.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::endpoint::{HTML, respond};
use crate::problem::Refusal;
use crate::seats::Client;
use crate::{Sidecar, body};

const COOKIE: &str = "testsieve-session";
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
const MOST_SESSIONS: usize = 1000;
const MOST_FORM_BYTES: u64 = 16 << 10;

/// Each session's id, token and time, oldest first. The token is checked anew on every request.
#[derive(Default)]
pub struct Sessions(Mutex<VecDeque<(String, String, Instant)>>);

impl Sessions {
    fn all(&self) -> std::sync::MutexGuard<'_, VecDeque<(String, String, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn token(&self, headers: &HeaderMap) -> Option<String> {
        let (id, sessions) = (session_id(headers)?, self.all());
        let (_, token, _) =
            sessions.iter().find(|(own, _, since)| own == id && since.elapsed() < LIFETIME)?;
        Some(token.clone())
    }
}

fn session_id(headers: &HeaderMap) -> Option<&str> {
    let lines = headers.get_all(header::COOKIE).into_iter().filter_map(|line| line.to_str().ok());
    lines
        .flat_map(|line| line.split(';'))
        .find_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='))
}

/// In place of the page that `uri` asks for.
pub fn form(uri: &Uri) -> Response {
    refusal(uri.path_and_query().map_or("", |asked| asked.as_str().trim_start_matches('/')), false)
}

/// For a bookmark or a reload. The overview asks for a token if it needs one.
pub async fn home() -> Redirect {
    Redirect::to("./")
}

fn refusal(next: &str, was_tried: bool) -> Response {
    let page = respond(HTML, testsieve_report::sign_in(next, was_tried).into());
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], page).into_response()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    token: String,
    next: String,
}

pub async fn sign_in(
    State(sidecar): State<Arc<Sidecar>>,
    Extension(client): Extension<Client>,
    request: Request,
) -> Result<Response, Refusal> {
    let is_secure =
        request.headers().get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    let (mut received, shared) =
        (body::receive(&sidecar, &client, request, MOST_FORM_BYTES).await?, sidecar.clone());
    let check = move || {
        let form: Form = serde_urlencoded::from_bytes(&received.unpack().whole()?)
            .map_err(Refusal::malformed)?;
        Ok((shared.identify(Some(form.token.trim()))?.is_some(), form))
    };
    let (is_known, form) = sidecar.workers.brief.run(check).await?;
    if !is_known {
        return Ok(refusal(&form.next, true));
    }
    let id = testsieve_system::random_id()
        .map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    let secure = if is_secure { "; Secure" } else { "" };
    let cookie =
        format!("{COOKIE}={id}; Max-Age={}; HttpOnly; SameSite=Lax{secure}", LIFETIME.as_secs());
    let mut sessions = sidecar.sessions.all();
    sessions.push_back((id, form.token.trim().into(), Instant::now()));
    if sessions.len() > MOST_SESSIONS {
        sessions.pop_front();
    }
    Ok(lead_on(&form.next, cookie))
}

pub async fn sign_out(State(sidecar): State<Arc<Sidecar>>, headers: HeaderMap) -> Response {
    sidecar.sessions.all().retain(|(id, ..)| Some(id.as_str()) != session_id(&headers));
    lead_on("", format!("{COOKIE}=; Max-Age=0"))
}

/// Redirects to `next`, but only if that is a page of the dashboard.
fn lead_on(next: &str, cookie: String) -> Response {
    let page = next.split('?').next().unwrap_or_default();
    let is_ours = page.bytes().all(|byte| byte.is_ascii_lowercase())
        && next.bytes().all(|byte| byte.is_ascii_graphic());
    let location = format!("./{}", if is_ours { next } else { "" });
    (StatusCode::SEE_OTHER, [(header::LOCATION, location), (header::SET_COOKIE, cookie)])
        .into_response()
}
