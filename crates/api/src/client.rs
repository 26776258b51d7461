//! The service over HTTP. Each call has a time limit.

use std::borrow::Cow;
use std::io::Read;
use std::time::Duration;

use reqwest::blocking::RequestBuilder;
use reqwest::{StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use testsieve_core::Documents;
use testsieve_core::selection::Selection;

use crate::*;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const MOST_REPLY_BYTES: u64 = 256 << 20;

pub struct Client {
    http: reqwest::blocking::Client,
    base: Url,
    token: Option<String>,
    timeout: Duration,
}

impl Client {
    pub fn new(address: &str, token: Option<String>, timeout: Duration) -> Result<Self> {
        let address =
            if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
        let base = Url::parse(&format!("{}/", address.trim_end_matches('/')))
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or_else(|| {
            Error::Invalid("the server's address is not a URL such as http://sidecar:7878".into())
        })?;
        // A redirect could carry results, or the token, to some other place.
        let http = http_client(&base)
            .connect_timeout(CONNECT_TIMEOUT.min(timeout))
            .timeout(timeout)
            .redirect(reqwest::redirect::Policy::none());
        Ok(Self { http: http.build().map_err(anyhow::Error::from)?, base, token, timeout })
    }

    /// Without any user name or password, for messages.
    pub fn address(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    pub fn post<Reply: DeserializeOwned>(
        &self,
        path: &str,
        request: &impl Serialize,
    ) -> Result<Reply> {
        let body = serde_json::to_vec(request).map_err(anyhow::Error::from)?;
        self.send(
            self.http.post(self.url(path)).header("content-type", "application/json").body(body),
        )
    }

    pub fn get<Reply: DeserializeOwned>(
        &self,
        path: &str,
        query: &impl Serialize,
    ) -> Result<Reply> {
        let query = serde_urlencoded::to_string(query).map_err(anyhow::Error::from)?;
        self.send(self.http.get(format!("{}?{query}", self.url(path))))
    }

    /// Sends digests first, and then only the lists that the service lacks.
    fn post_lean<Reply: DeserializeOwned, Request: Serialize>(
        &self,
        path: &str,
        documents: &Documents,
        with: impl Fn(Documents) -> Request,
    ) -> Result<Reply> {
        match self.post(path, &with(Documents::default())) {
            Err(Error::Missing(missing)) => self.post(path, &with(documents.only(&missing))),
            answer => answer,
        }
    }

    fn send<Reply: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Reply> {
        let sidecar = format!("the sidecar at {}", self.address());
        let request = self.token.iter().fold(request, RequestBuilder::bearer_auth);
        // The client's own limit is for each read, which a trickling answer never reaches.
        let response = request.timeout(self.timeout).send().map_err(|error| {
            let cause = if error.is_timeout() {
                "it timed out".into()
            } else {
                anyhow::Error::from(error.without_url()).root_cause().to_string()
            };
            Error::Unavailable(format!("{sidecar} did not answer: {cause}"))
        })?;
        let (status, mut body) = (response.status(), Vec::new());
        let read = response.take(MOST_REPLY_BYTES).read_to_end(&mut body);
        read.map_err(|error| {
            Error::Unavailable(format!("{sidecar} broke off its answer: {error}"))
        })?;
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(|error| {
                Error::Unavailable(format!("{sidecar} gave an answer that cannot be read: {error}"))
            });
        }
        Err(match (status, serde_json::from_slice::<Problem>(&body)) {
            (StatusCode::CONFLICT, Ok(problem)) => Error::Missing(problem.missing),
            (StatusCode::UNPROCESSABLE_ENTITY, Ok(problem)) => Error::Invalid(problem.error),
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, Ok(problem)) => {
                Error::Denied(format!("{sidecar} refused: {}", problem.error))
            }
            (_, Ok(problem)) => {
                Error::Unavailable(format!("{sidecar} answered {status}: {}", problem.error))
            }
            (_, Err(_)) => Error::Unavailable(format!("{sidecar} answered {status}")),
        })
    }

    fn ask(&self, path: &str, request: &SelectRequest) -> Result<Selection> {
        self.post_lean(path, &request.documents, |documents| SelectRequest {
            documents,
            ..request.clone()
        })
    }
}

/// A run in which everything failed must not be refused for the length of its messages.
fn within_size(request: &RecordRequest) -> Cow<'_, RecordRequest> {
    let mut request = Cow::Borrowed(request);
    if serde_json::to_vec(&request).is_ok_and(|json| json.len() as u64 > MOST_JSON_BYTES) {
        let suites =
            request.to_mut().outputs.iter_mut().flat_map(|output| &mut output.content.suites);
        suites.flat_map(|suite| &mut suite.tests).for_each(|test| test.message.clear());
    }
    request
}

/// A client for `url`. Loading the system's certificates takes longer than a whole selection, so
/// plain HTTP goes without them.
pub fn http_client(url: &Url) -> reqwest::blocking::ClientBuilder {
    #[expect(deprecated, reason = "the post-quantum provider would need CMake to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::blocking::Client::builder();
    let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    let builder = if is_local { builder.no_proxy() } else { builder };
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

impl Backend for Client {
    fn add_build(&self, request: &BuildRequest) -> Result<BuildReply> {
        self.post_lean("v1/builds", &request.documents, |documents| BuildRequest {
            build: request.build.clone(),
            commit: request.commit.clone(),
            documents,
        })
    }

    fn select(&self, request: &SelectRequest) -> Result<Selection> {
        self.ask("v1/selections", request)
    }

    fn verify(&self, request: &SelectRequest) -> Result<Selection> {
        self.ask("v1/verifications", request)
    }

    fn record(&self, request: &RecordRequest) -> Result<RecordReply> {
        let reply: RecordReply = self.post("v1/results", &within_size(request))?;
        let complete = reply.outputs.len() == request.outputs.len();
        complete.then_some(reply).ok_or_else(|| {
            Error::Unavailable(format!(
                "the sidecar at {} did not confirm every output",
                self.address()
            ))
        })
    }

    fn revoke(&self, request: &RevokeRequest) -> Result<RevokeReply> {
        self.post("v1/revocations", request)
    }

    fn file_coverage(&self, request: &FileCoverageRequest) -> Result<FileCoverageReply> {
        self.post("v1/coverage", request)
    }

    fn uses(&self, query: &UsesQuery) -> Result<UsesReply> {
        self.post("v1/uses", query)
    }

    fn function_coverage(
        &self,
        request: &FunctionCoverageRequest,
    ) -> Result<FunctionCoverageReply> {
        self.post_lean("v1/traces", &request.documents, |documents| FunctionCoverageRequest {
            documents,
            ..request.clone()
        })
    }

    fn import(&self, request: &ImportRequest) -> Result<ImportReply> {
        self.post("v1/history", request)
    }

    fn history(&self, query: &HistoryQuery) -> Result<HistoryPage> {
        self.post("v1/history/pages", query)
    }

    fn tests(&self, query: &ProductQuery) -> Result<Tests> {
        self.post("v1/tests", query)
    }

    fn durations(&self, query: &ProductQuery) -> Result<Durations> {
        self.post("v1/durations", query)
    }

    fn report(&self, query: &ReportQuery) -> Result<Report> {
        self.get("v1/report", query)
    }

    fn selection_report(&self, query: &SelectionQuery) -> Result<SelectionReport> {
        self.get("v1/report/selection", query)
    }

    fn revision_report(&self, query: &RevisionQuery) -> Result<RevisionReport> {
        self.get("v1/report/revision", query)
    }

    fn test_report(&self, query: &TestQuery) -> Result<TestReport> {
        self.get("v1/report/test", query)
    }

    fn comparison(&self, query: &ComparisonQuery) -> Result<Comparison> {
        self.get("v1/report/comparison", query)
    }
}
