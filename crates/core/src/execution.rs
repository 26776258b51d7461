//! Which functions tests executed, as a coverage tool reports it.

pub use fixedbitset::FixedBitSet;

/// A function of the source code.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Function {
    /// Relative to the repository root where it lies inside.
    pub file: String,
    /// Mangled or not, as the tool gave it.
    pub name: String,
}

/// Sets of indices into a list of [`Function`]s. A function in neither set was not observed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Execution {
    pub executed: FixedBitSet,
    /// Instrumented, and shown not to have run.
    pub idle: FixedBitSet,
}

impl Execution {
    /// Appends a later stretch of time: a function is idle only if it is idle in both.
    pub fn then(&mut self, later: &Self) {
        self.executed.union_with(&later.executed);
        self.idle.intersect_with(&later.idle);
    }
}
