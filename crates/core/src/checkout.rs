//! What a checkout adds to a product's builds.

use serde::{Deserialize, Serialize};

use crate::classify::OtherFiles;
use crate::plan::Plan;
use crate::{Digest, Documents, FileList};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Checkout {
    /// The product's `inputs`, test code, metafile entries and Robot variables.
    pub inputs: FileList,
    pub other_files: OtherFiles,
    pub plan: Plan,
    /// The commit and its first parents, as far as they are kept. Empty for a dirty tree.
    pub history: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CheckoutRef {
    pub inputs: Digest,
    #[serde(rename = "leftovers")]
    pub other_files: Digest,
    pub plan: Digest,
    pub history: Digest,
}

impl CheckoutRef {
    pub fn documents(&self) -> [Digest; 4] {
        [self.inputs, self.other_files, self.plan, self.history]
    }
}

impl Checkout {
    pub fn to_ref(&self, documents: &mut Documents) -> CheckoutRef {
        CheckoutRef {
            inputs: documents.add(&self.inputs),
            other_files: documents.add(&self.other_files),
            plan: documents.add(&self.plan),
            history: documents.add(&self.history),
        }
    }
}
