//! What a file of any format writes to a target, and where.

use crate::records::{Records, Run};

pub struct Runs {
    /// Empty for a raw file.
    pub format: Vec<String>,
    pub runs: Vec<Run>,
    pub start_addresses: Vec<u64>,
    /// The runs do not tell all that is in the file.
    pub is_irregular: bool,
}

impl Runs {
    pub fn of(file: &[u8]) -> Self {
        match Records::parse(file) {
            Some(Records { format, runs, start_addresses, is_irregular, .. }) => {
                Self { format: format.into_iter().collect(), runs, start_addresses, is_irregular }
            }
            None => Self {
                format: Vec::new(),
                runs: vec![(0, file.into())],
                start_addresses: Vec::new(),
                is_irregular: false,
            },
        }
    }

    pub(crate) fn is_uf2(&self) -> bool {
        self.format.iter().any(|format| format.starts_with("UF2"))
    }
}
