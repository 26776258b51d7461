//! Large values, addressed by content, so that they are sent and stored once.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Digest;

/// JSON texts by the digest of their bytes.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Documents(BTreeMap<Digest, Arc<RawValue>>);

impl Documents {
    pub fn add(&mut self, value: &impl Serialize) -> Digest {
        let json = serde_json::value::to_raw_value(value).expect("documents are plain data");
        let digest = Digest::of(json.get().as_bytes());
        self.0.insert(digest, json.into());
        digest
    }

    pub fn get(&self, digest: Digest) -> Option<&str> {
        self.0.get(&digest).map(|json| json.get())
    }

    pub fn read<T: serde::de::DeserializeOwned>(&self, digest: Digest) -> serde_json::Result<T> {
        serde_json::from_str(self.get(digest).unwrap_or_default())
    }

    pub fn only(&self, wanted: &[Digest]) -> Self {
        let found = wanted.iter().filter_map(|digest| self.0.get_key_value(digest));
        Self(found.map(|(digest, json)| (*digest, json.clone())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
