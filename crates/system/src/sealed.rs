//! Files that testsieve writes for itself: a line with a digest, and then JSON. A changed byte
//! often leaves valid JSON, and would go unnoticed without the digest.

use std::io;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use testsieve_core::Digest;

use crate::disk;

pub fn write(file: &Path, value: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_vec(value)?;
    disk::replace(file, &[first_line(&json).as_bytes(), &json].concat())
}

/// Damage, and JSON of another shape, are [`io::ErrorKind::InvalidData`].
pub fn read<T: DeserializeOwned>(file: &Path) -> io::Result<T> {
    let content = std::fs::read(file)?;
    let (line, json) = content.split_at(memchr::memchr(b'\n', &content).map_or(0, |end| end + 1));
    if line != first_line(json).as_bytes() {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "it is damaged"));
    }
    Ok(serde_json::from_slice(json)?)
}

fn first_line(json: &[u8]) -> String {
    format!("{}\n", Digest::of(json))
}
