//! Precision, recall, F-measure and the Matthews correlation coefficient.

use serde::Serialize;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Measures {
    pub precision: f64,
    pub recall: f64,
    pub f_measure: f64,
    pub mcc: f64,
}

/// Counts, by what happened and then by what was predicted. Index 1 is a failure.
#[derive(Clone, Copy, Default)]
pub(super) struct Confusion(pub [[u32; 2]; 2]);

impl Confusion {
    pub fn add(&mut self, failed: bool, predicted_to_fail: bool) {
        self.0[usize::from(failed)][usize::from(predicted_to_fail)] += 1;
    }

    /// The paper's class `f`.
    pub fn of_failure(self) -> Measures {
        self.of_class(1, 0)
    }

    /// The paper's class `s`.
    pub fn of_success(self) -> Measures {
        self.of_class(0, 1)
    }

    /// Also the correlation of any two yes-or-no series.
    pub fn mcc(self) -> f64 {
        let [[a, b], [c, d]] = self.0.map(|row| row.map(f64::from));
        ratio(a * d - b * c, ((a + b) * (c + d) * (a + c) * (b + d)).sqrt())
    }

    fn of_class(self, class: usize, other: usize) -> Measures {
        let hits = f64::from(self.0[class][class]);
        let precision = ratio(hits, hits + f64::from(self.0[other][class]));
        let recall = ratio(hits, hits + f64::from(self.0[class][other]));
        let f_measure = ratio(2.0 * precision * recall, precision + recall);
        Measures { precision, recall, f_measure, mcc: self.mcc() }
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { part / whole }
}
