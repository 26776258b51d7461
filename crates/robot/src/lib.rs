//! Robot Framework 3.2 to 7, seen from outside: suites in, argument files out, results in.
//!
//! Nothing here runs Python or opens a file.

mod arguments;
mod inventory;
mod output;

pub use arguments::{
    Guard, Keep, Others, RunPlan, argument_file, failure_listener, helper_files, literal_glob,
};
pub use inventory::{Options, Source, inventory};
pub use output::noted::{FailureNote, start_digits, suites_of};
pub use output::{LoggedStep, LoggedSteps, OutputError, read_output, read_steps, salvage_failures};

/// The name of the suite metadata that carries a selection's id from the plan to the results.
const SELECTION_METADATA: &str = "testsieve-selection";

/// Suite metadata that the helper sets to `True` in a dry run, which keywords do not always show.
const DRY_RUN_METADATA: &str = "testsieve-dry-run";
/// Marks the output into which `run` has merged its attempts.
const MERGED_METADATA: &str = "testsieve-merged";

/// Suite metadata with the failures of earlier starts of Robot on the same argument file, as JSON.
const EARLIER_FAILURES_METADATA: &str = "testsieve-earlier-failures";

/// Suite metadata with the number of tests in a complete run, where a plan cannot list them.
pub const ALL_TESTS_METADATA: &str = "testsieve-all-tests";

/// The top suite's name when the test root is the repository, whose folder has another name in
/// each workspace.
const REPOSITORY_SUITE: &str = "Tests";

/// In Robot's output folder: takes the failures that cannot be written anywhere else.
pub const SPARE_FAILURE_FOLDER: &str = ".testsieve-failures";

/// Starts the name of the suite metadata in which the listener says what was used.
const USES_METADATA: &str = "testsieve-uses-";
