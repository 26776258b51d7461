//! Short names for content.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The first 128 bits of a BLAKE3 hash, written as 32 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(u128);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    /// For telling a few things apart in less space.
    pub fn short(self) -> i64 {
        self.0 as i64
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(u128::from_be_bytes(std::array::from_fn(|at| hash.as_bytes()[at])))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:032x}", self.0)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a digest has 32 hex digits")]
pub struct NotADigest;

impl FromStr for Digest {
    type Err = NotADigest;

    fn from_str(text: &str) -> Result<Self, NotADigest> {
        let value = u128::from_str_radix(text, 16).ok().filter(|_| text.len() == 32);
        value.map(Self).ok_or(NotADigest)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Digests a sequence of fields so that no two different sequences read the same.
pub struct Fields(Vec<u8>);

impl Default for Fields {
    /// Has room for a typical test, since a plan digests thousands of tests.
    fn default() -> Self {
        Self(Vec::with_capacity(512))
    }
}

impl Fields {
    pub fn text(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.number(text.as_ref().len() as u64);
        self.0.extend_from_slice(text.as_ref());
        self
    }

    #[inline]
    pub fn number(&mut self, number: u64) -> &mut Self {
        self.0.extend_from_slice(&number.to_le_bytes());
        self
    }

    pub fn digest(&mut self, digest: Digest) -> &mut Self {
        self.0.extend_from_slice(&digest.0.to_le_bytes());
        self
    }

    pub fn finish(&self) -> Digest {
        Digest::of(&self.0)
    }
}
