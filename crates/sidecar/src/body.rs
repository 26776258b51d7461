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
use tokio::time::{Instant, sleep_until};

use crate::Sidecar;
use crate::problem::Refusal;
use crate::seats::{Client, Seat};

/// For Robot's output, which is read as a stream.
pub const MOST_STREAMED_BYTES: u64 = 256 << 20;
/// For JSON and coverage XML, which are read whole.
pub const MOST_WHOLE_BYTES: u64 = testsieve_api::MOST_JSON_BYTES;
/// How far an output that unpacks to too much is still searched for failures.
const MOST_SEARCHED_BYTES: u64 = 1 << 30;
const MOST_BYTES_IN_MEMORY: usize = 64 << 10;
const LARGE_UPLOAD_BYTES: usize = 8 << 20;
const LEAST_BYTES_PER_SECOND: f64 = 32_768.0;

pub struct Received {
    bytes: SpooledTempFile,
    is_gzip: bool,
    unpacks_to_too_much: bool,
    /// One for each size that it has grown beyond.
    seats: Vec<Seat>,
}

pub async fn receive(
    sidecar: &Sidecar,
    client: &Client,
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
    let bytes = SpooledTempFile::new(MOST_BYTES_IN_MEMORY);
    let mut received = Received { bytes, is_gzip, unpacks_to_too_much: false, seats: Vec::new() };
    let workers = &sidecar.workers;
    let sizes =
        [(MOST_BYTES_IN_MEMORY, &workers.uploads), (LARGE_UPLOAD_BYTES, &workers.large_uploads)];
    // Each byte pays for some time, but none can be paid for in advance.
    let (mut length, mut paid_until) = (0, Instant::now());
    loop {
        client.mark_awaited_since(paid_until);
        let frame = tokio::select! {
            biased;
            () = client.dismissal() => return Err(too_slow()),
            frame = body.frame() => frame,
            () = sleep_until(paid_until + sidecar.patience) => return Err(too_slow()),
        };
        client.mark_served();
        let Some(frame) = frame else { return Ok(received) };
        let frame = frame.map_err(|_| Refusal::malformed("the request body broke off"))?;
        let Some(chunk) = frame.data_ref() else { continue };
        length += chunk.len();
        if length as u64 > most_bytes {
            return Err(too_large(most_bytes));
        }
        if let Some((_, seats)) = sizes.get(received.seats.len()).filter(|it| length > it.0) {
            received.seats.push(seats.take(1, client).await);
            paid_until = Instant::now();
        }
        let earned = Duration::from_secs_f64(chunk.len() as f64 / LEAST_BYTES_PER_SECOND);
        paid_until = (paid_until + earned).min(Instant::now());
        received.bytes.write_all(chunk).map_err(cannot_keep)?;
    }
}

impl Received {
    pub fn is_bulky(&self) -> bool {
        self.is_gzip || !self.seats.is_empty()
    }

    /// For an output of which only the failures were taken.
    pub fn refusal_for(&self, damage: &str) -> Refusal {
        match self.unpacks_to_too_much {
            true => Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, damage),
            false => Refusal::malformed(damage),
        }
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

    /// From an output that is damaged or too large, only the failures are read.
    pub fn robot_output(mut self) -> Result<Output, Refusal> {
        const NAME: &str = "the request body";
        let mut limited = self.reader()?.take(MOST_STREAMED_BYTES + 1);
        let output = Output::read(NAME, 0, &mut limited);
        let is_too_large = limited.limit() == 0;
        drop(limited);
        self.0.unpacks_to_too_much = is_too_large;
        let damage = match output {
            _ if is_too_large => over(MOST_STREAMED_BYTES),
            Ok(output) => return Ok(output),
            Err(damage) => damage.to_string(),
        };
        let failures = Output::salvage(NAME, 0, self.reader()?.take(MOST_SEARCHED_BYTES), &damage);
        failures.ok_or_else(|| self.0.refusal_for(&damage))
    }
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

fn over(most_bytes: u64) -> String {
    format!("the request body is over {} MiB, as sent or unpacked", most_bytes >> 20)
}

fn too_large(most_bytes: u64) -> Refusal {
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, over(most_bytes))
}

fn too_slow() -> Refusal {
    Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request body came too slowly")
}

fn unreadable(error: io::Error) -> Refusal {
    Refusal::malformed(format!("the request body cannot be unpacked: {error}"))
}

fn cannot_keep(error: io::Error) -> Refusal {
    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, format!("cannot write a temporary file: {error}"))
}
