//! Traces of the shipped image: which of its parts a processor was seen to execute.

mod images;
mod renode;
mod runs;
mod text;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use testsieve_core::execution::Execution;

pub use images::Images;
use images::Marks;
pub use runs::TracedRuns;
pub use text::WHOLE_LOG;

use crate::load::files_below;
use crate::{Error, Result};

const BUFFER_BYTES: usize = 1 << 18;
const CUT: &str = "it is cut short; let the emulator exit by itself or on SIGTERM";

#[derive(Debug, Clone)]
pub struct Trace {
    /// As [`testsieve_core::function_coverage::TracedImages`] numbers it.
    pub execution: Execution,
    /// Whoever writes this format may open the file again, to add to it.
    is_appendable: bool,
}

/// The files themselves, and those below each folder.
pub fn trace_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        match path.is_dir() {
            true => files.extend(files_below(path)?.into_iter().map(|input| input.path)),
            false => files.push(path.clone()),
        }
    }
    Ok(files)
}

pub fn is_trace(path: &Path) -> bool {
    Stream::open(path)
        .is_ok_and(|it| renode::is_its_start(it.unread()) || text::is_its_start(it.unread()))
}

/// The error is a cause that does not name the file.
pub fn read_trace(path: &Path, images: &Images) -> Result<Trace> {
    let read = || {
        let mut stream = Stream::open(path).map_err(|cause| cause.to_string())?;
        let mut marks = Marks::new(images);
        let is_appendable = match renode::is_its_start(stream.unread()) {
            true => renode::read(&mut stream, &mut marks).map(|()| false),
            false => text::read(&mut stream, &mut marks),
        }?;
        Ok(Trace { execution: marks.into_execution(), is_appendable })
    };
    read().map_err(Error)
}

/// A window on a file of any size.
struct Stream {
    source: Box<dyn Read>,
    buffer: Vec<u8>,
    start: usize,
}

impl Stream {
    fn open(path: &Path) -> io::Result<Self> {
        let mut stream = Self { source: Box::new(File::open(path)?), buffer: Vec::new(), start: 0 };
        stream.fill()?;
        if stream.buffer.starts_with(b"\x1f\x8b") {
            stream.source = Box::new(MultiGzDecoder::new(File::open(path)?));
            stream.buffer.clear();
            stream.fill()?;
        }
        Ok(stream)
    }

    fn unread(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Whether there was more to read.
    fn fill(&mut self) -> io::Result<bool> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        let room = BUFFER_BYTES - self.buffer.len();
        self.buffer.reserve(room);
        Ok(self.source.by_ref().take(room as u64).read_to_end(&mut self.buffer)? > 0)
    }

    /// Hands `take` the unread bytes again and again, and it says how many it has taken. What it
    /// leaves at the end stays unread.
    fn feed(&mut self, mut take: impl FnMut(&[u8]) -> Result<usize, String>) -> Result<(), String> {
        loop {
            self.start += take(self.unread())?;
            if self.unread().len() == BUFFER_BYTES {
                return Err("it is no trace: it has a line of over 256 kB".into());
            }
            match self.fill() {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                    return Err(CUT.into());
                }
                Err(cause) => return Err(cause.to_string()),
            }
        }
    }
}
