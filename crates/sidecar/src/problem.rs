//! Every refusal is JSON with an `error` that names the cause.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use testsieve_api::{Error, Problem};

pub struct Refusal(StatusCode, Problem);

impl Refusal {
    pub fn new(status: StatusCode, error: impl ToString) -> Self {
        Self(status, Problem { error: error.to_string(), missing: Vec::new() })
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
        let challenge =
            (self.0 == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.0, challenge, Json(self.1)).into_response()
    }
}
