//! Tells build records and Robot outputs from the other files that a job leaves behind.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use testsieve_api::{BuildRequest, Output};
use testsieve_wrapper::xml;

use crate::body::MOST_STREAMED_BYTES;

/// How much of a file's start and end is read, to tell what it is and whether it is complete.
const GLIMPSE_BYTES: u64 = 4096;

pub enum Archived {
    Build(Box<BuildRequest>),
    /// If the output is damaged, this holds only its failures.
    Output(Output),
    /// It is still being written, or its writer was killed. With the failures that it holds so far.
    Unfinished(Option<Output>),
    /// With a message that names the file.
    Damaged(String),
    Unrelated,
}

impl Archived {
    pub fn could_be(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml"))
    }

    /// An error means that the file could not be read, so that it may be worth another try.
    pub fn read(name: &str, file: &mut File) -> io::Result<Self> {
        let start = glimpse(file, 0)?;
        // Cobertura also has a <coverage>, and robot models a <robot>.
        let root = match root_tag(&start) {
            tag if tag.starts_with("robot ") && tag.contains("generator=") => "robot",
            tag if tag.starts_with("coverage ") && tag.contains("product=") => "coverage",
            _ => return Ok(Self::Unrelated),
        };
        let length = file.metadata()?.len();
        if !glimpse(file, length.saturating_sub(GLIMPSE_BYTES))?.contains(&format!("</{root}>")) {
            let damage = format!("{name} is cut off");
            let failures = if root == "robot" { salvage(name, file, damage)? } else { None };
            return Ok(Self::Unfinished(failures));
        }
        file.rewind()?;
        if root == "robot" {
            let mut watched = Watched(file, None);
            let output = Output::read(name, 0, &mut watched);
            return Ok(match watched.unless_unreadable(output)? {
                Ok(output) => Self::Output(output),
                Err(damage) => salvage(name, file, &damage)?
                    .map_or_else(|| Self::Damaged(damage.to_string()), Self::Output),
            });
        }
        let mut bytes = Vec::new();
        file.take(MOST_STREAMED_BYTES).read_to_end(&mut bytes)?;
        Ok(match xml::read(&bytes) {
            Ok(record) => Self::Build(BuildRequest::new(&record).into()),
            Err(error) => Self::Damaged(format!("{name}: {error}")),
        })
    }
}

fn salvage(name: &str, file: &mut File, damage: impl Display) -> io::Result<Option<Output>> {
    file.rewind()?;
    let mut watched = Watched(file, None);
    let failures = Output::salvage(name, 0, &mut watched, damage);
    watched.unless_unreadable(failures)
}

fn glimpse(file: &mut File, offset: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(GLIMPSE_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn root_tag(start: &str) -> &str {
    start.split('<').skip(1).find(|tag| !tag.starts_with(['?', '!'])).unwrap_or_default()
}

/// Remembers a read error, which the parser would report like a damaged file.
struct Watched<'a>(&'a mut File, Option<io::ErrorKind>);

impl Watched<'_> {
    fn unless_unreadable<T>(self, value: T) -> io::Result<T> {
        self.1.map_or(Ok(value), |kind| Err(kind.into()))
    }
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect_err(|error| self.1 = Some(error.kind()))
    }
}
