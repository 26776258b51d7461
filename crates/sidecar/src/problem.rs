//! Every refusal is JSON with an `error` that names the cause.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use testsieve_api::{Error, Problem};

pub struct Refusal(StatusCode, Problem);

/// The cause of a 5xx, for the log. Other causes may quote the request, so they are not logged.
#[derive(Clone)]
pub struct Fault(pub String);

impl Refusal {
    pub fn new(status: StatusCode, error: impl ToString) -> Self {
        // A parser's message may quote a whole body.
        let error = format!("{:.2000}", error.to_string());
        Self(status, Problem { error, missing: Vec::new() })
    }

    /// With its own status, and `show`'s account of the cause.
    pub fn shown(self, show: impl FnOnce(&str) -> Response) -> Response {
        let challenge =
            (self.0 == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let fault = self.0.is_server_error().then(|| Extension(Fault(self.1.error.clone())));
        (self.0, challenge, fault, show(&self.1.error)).into_response()
    }

    pub fn malformed(error: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Missing(missing) => {
                Self(StatusCode::CONFLICT, Problem { error: message, missing })
            }
            Error::Invalid(_) => Self::new(StatusCode::UNPROCESSABLE_ENTITY, message),
            Error::Denied(_) => Self::new(StatusCode::FORBIDDEN, message),
            Error::Unavailable(_) => Self::new(StatusCode::SERVICE_UNAVAILABLE, message),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let json = Json(self.1.clone()).into_response();
        self.shown(|_| json)
    }
}
