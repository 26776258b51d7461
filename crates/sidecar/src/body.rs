//! Request bodies: received within limits of size and time, kept on disk when large, and unpacked
//! while they are parsed.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use flate2::read::MultiGzDecoder;
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;
use testsieve_api::Output;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout_at};

use crate::Sidecar;
use crate::problem::Refusal;

/// For Robot's output, which is read as a stream.
pub const MOST_STREAMED_BYTES: u64 = 256 << 20;
/// For JSON and coverage XML, which are read whole.
pub const MOST_WHOLE_BYTES: u64 = testsieve_api::MOST_JSON_BYTES;
const MOST_BYTES_IN_MEMORY: usize = 64 << 10;
const LEAST_BYTES_PER_SECOND: f64 = 32_768.0;

pub struct Received {
    bytes: SpooledTempFile,
    is_gzip: bool,
    upload: Option<OwnedSemaphorePermit>,
}

pub async fn receive(
    sidecar: &Sidecar,
    request: Request,
    most_bytes: u64,
) -> Result<Received, Refusal> {
    let encoding = request.headers().get(header::CONTENT_ENCODING);
    let is_gzip = match encoding.map(|name| name.as_bytes().to_ascii_lowercase()).as_deref() {
        None | Some(b"identity") => false,
        Some(b"gzip" | b"x-gzip") => true,
        Some(_) => {
            return Err(Refusal::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "the only content encoding is gzip",
            ));
        }
    };
    let mut body = request.into_body();
    if body.size_hint().lower() > most_bytes {
        return Err(too_large(most_bytes));
    }
    let mut received =
        Received { bytes: SpooledTempFile::new(MOST_BYTES_IN_MEMORY), is_gzip, upload: None };
    let (mut length, mut deadline) = (0, Instant::now() + sidecar.patience);
    let too_slow =
        |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request body came too slowly");
    while let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(too_slow)? {
        let frame = frame.map_err(|_| Refusal::malformed("the request body broke off"))?;
        let Some(chunk) = frame.data_ref() else { continue };
        length += chunk.len();
        if length as u64 > most_bytes {
            return Err(too_large(most_bytes));
        }
        if length > MOST_BYTES_IN_MEMORY && received.upload.is_none() {
            received.upload = Some(sidecar.workers.uploads.take(1).await);
            deadline = Instant::now() + sidecar.patience;
        }
        // Each byte extends the deadline, but never to more than `patience` from now.
        let earned = Duration::from_secs_f64(chunk.len() as f64 / LEAST_BYTES_PER_SECOND);
        deadline = (deadline + earned).min(Instant::now() + sidecar.patience);
        received.bytes.write_all(chunk).map_err(cannot_keep)?;
    }
    Ok(received)
}

impl Received {
    pub fn is_bulky(&self) -> bool {
        self.is_gzip || self.upload.is_some()
    }

    pub fn unpack(&mut self) -> Body<'_> {
        Body(self)
    }
}

pub struct Body<'a>(&'a mut Received);

impl Body<'_> {
    /// Reads the body from its start on every call.
    fn reader(&mut self) -> Result<Box<dyn Read + '_>, Refusal> {
        let Received { bytes, is_gzip, .. } = self.0;
        bytes.rewind().map_err(cannot_keep)?;
        Ok(if *is_gzip { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) })
    }

    /// The content type is not asked: `curl -d` gives a wrong one.
    pub fn is_xml(&mut self) -> Result<bool, Refusal> {
        let mut reader = BufReader::new(self.reader()?);
        Ok(without_bom(reader.fill_buf().map_err(unreadable)?).trim_ascii_start().starts_with(b"<"))
    }

    pub fn whole(mut self) -> Result<Vec<u8>, Refusal> {
        let (mut limited, mut bytes) = (self.reader()?.take(MOST_WHOLE_BYTES + 1), Vec::new());
        limited.read_to_end(&mut bytes).map_err(unreadable)?;
        if limited.limit() == 0 { Err(too_large(MOST_WHOLE_BYTES)) } else { Ok(bytes) }
    }

    pub fn json<T: DeserializeOwned>(self) -> Result<T, Refusal> {
        let bytes = self.whole()?;
        if !without_bom(&bytes).trim_ascii_start().starts_with(b"{") {
            return Err(Refusal::malformed("the request body is not a JSON object"));
        }
        serde_json::from_slice(without_bom(&bytes)).map_err(|error| {
            Refusal::malformed(format!(
                "the request body is not the JSON that this path takes: {error}"
            ))
        })
    }

    /// From a damaged output, only the failures are read.
    pub fn robot_output(mut self) -> Result<Output, Refusal> {
        const NAME: &str = "the request body";
        let mut limited = self.reader()?.take(MOST_STREAMED_BYTES + 1);
        let output = Output::read(NAME, 0, &mut limited);
        if limited.limit() == 0 {
            return Err(too_large(MOST_STREAMED_BYTES));
        }
        drop(limited);
        output.or_else(|damage| {
            let again = self.reader()?.take(MOST_STREAMED_BYTES);
            Output::salvage(NAME, 0, again, &damage).ok_or_else(|| Refusal::malformed(damage))
        })
    }
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

fn too_large(most_bytes: u64) -> Refusal {
    let message = format!("the request body is over {} MiB, as sent or unpacked", most_bytes >> 20);
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
}

fn unreadable(error: io::Error) -> Refusal {
    Refusal::malformed(format!("the request body cannot be unpacked: {error}"))
}

fn cannot_keep(error: io::Error) -> Refusal {
    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, format!("cannot write a temporary file: {error}"))
}
