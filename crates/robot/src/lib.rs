//! Robot Framework 3.2 to 7, seen from outside: suites in, argument files out, results in.
//!
//! Nothing here runs Python or opens a file.

mod arguments;
mod inventory;
mod output;

pub use arguments::{Guard, Keep, Others, RunPlan, argument_file, helper_script, literal_glob};
pub use inventory::{Options, ProductVariables, Source, inventory};
pub use output::{LoggedStep, OutputError, read_output, read_steps};

/// The name of the suite metadata that carries a selection's id from the plan to the results.
const SELECTION_METADATA: &str = "testsieve-selection";

/// Suite metadata that the helper sets to `True` in a dry run, which keywords do not always show.
const DRY_RUN_METADATA: &str = "testsieve-dry-run";
