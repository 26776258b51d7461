//! The command line: arguments in, text out. Each module is one command or a few related ones.

mod affected;
mod audit;
mod backfill;
mod build;
mod coverage;
mod delta;
mod doctor;
mod eiffel;
mod explain;
mod fetch;
mod global;
mod history;
mod hook;
mod init;
mod junit;
mod ledger;
mod manual;
mod record;
mod replay;
mod report;
mod run;
mod select;
mod serve;
mod snapshots;
mod terminal;
mod terms;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use testsieve_system::stderr;

use crate::global::{Global, GlobalOptions};
use crate::terminal::MISTAKE;

const AFTER_HELP: &str = "\
Example:
  testsieve init
  testsieve build --product gateway -- make PRODUCT=gateway
  testsieve run --product gateway

Exit codes:
  0      Done. Also when evidence is missing and the answer is \"run everything\", when `record`
         records failures, and when results are kept for later
  1      A test failed or got no coverage, a command of `snapshots` failed, or `verify`,
         `doctor` or `ledger check` found a fault
  2      Wrong usage, configuration, input file or token, or output that cannot be written
  3      `run` could not run all tests, and none failed
  10     A hook blocks, as configured
  128+N  Signal N stopped `run` before any test failed
  `build` ends as its command ends.

Only help and usage errors are coloured, on a terminal, and not if NO_COLOR is set.";

/// Runs only the Robot Framework tests that a firmware change can affect.
#[derive(Parser)]
#[command(name = "testsieve", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(flatten)]
    global: GlobalOptions,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a first configuration from what the repository holds
    Init(init::Init),
    /// Check the set-up, and find what differs between two builds of one tree
    Doctor(doctor::Doctor),
    /// Run a build and record what it used and made
    Build(build::Build),
    /// Record a finished build from its dependency files or artifacts
    Collect(build::Collect),
    /// Send coverage XML that was made with no sidecar at hand, and whatever else is waiting
    Upload(build::Upload),
    /// Make this revision of a test repository known, for requests by revision
    Publish(build::Publish),
    /// List the files that differ between two revisions
    Delta(delta::Delta),
    /// Show the products and test sets that a change may affect
    Affected(affected::Affected),
    /// Install or remove the git hooks
    #[command(subcommand)]
    Hook(hook::Hook),
    /// Cache the sidecar's file coverage for the hooks
    Fetch(fetch::Fetch),
    /// Say which tests to run
    Select(select::Select),
    /// Select, run Robot on one or more rigs, and record
    Run(run::Run),
    /// Record the results of a Robot run
    Record(record::Record),
    /// Record which functions each test executes
    #[command(subcommand)]
    Coverage(coverage::Coverage),
    /// Print results and skipped tests as JUnit XML
    Junit(junit::Junit),
    /// Check that every test has a clean pass on this build
    Verify(audit::Verify),
    /// Withdraw the passes of a broken rig
    Revoke(audit::Revoke),
    /// Show the dashboard's figures: savings, escapes, costs, a selection or a test
    Report(report::Report),
    /// Say why a product or test runs or is skipped, or what a file counts for
    Explain(explain::Explain),
    /// Build past commits and show what would have been saved
    Replay(replay::Replay),
    /// Import, export and study past results
    #[command(subcommand)]
    History(history::History),
    /// Learn from Eiffel events, and trace changes through them
    #[command(subcommand)]
    #[command(after_help = "Example:\n  testsieve eiffel import events.json")]
    Eiffel(eiffel::Eiffel),
    /// Plan and make the snapshots that test machines start from
    #[command(subcommand)]
    Snapshots(snapshots::Snapshots),
    /// Print the JSON Schema of the configuration
    #[command(after_help = "Example:\n  testsieve schema > testsieve.schema.json")]
    Schema,
    /// Run the sidecar
    Serve(serve::Serve),
    /// Take in the coverage XML and Robot output that Jenkins has archived
    Backfill(backfill::Backfill),
    /// Manage the sidecar's named tokens
    Token(ledger::Token),
    /// Back up, restore, move, check or prune a ledger
    Ledger(ledger::Ledger),
    /// Print a completion script for a shell
    Completions(manual::Completions),
    /// Write the manual pages
    Man(manual::Man),
}

impl Command {
    /// Whether it can take long, and neither shows progress of its own nor lets others print.
    fn works_in_silence(&self) -> bool {
        matches!(
            self,
            Self::Backfill(_)
                | Self::Collect(_)
                | Self::Coverage(coverage::Coverage::Import(_))
                | Self::Doctor(_)
                | Self::Eiffel(eiffel::Eiffel::Import(_))
                | Self::Fetch(_)
                | Self::History(_)
                | Self::Ledger(_)
                | Self::Record(_)
                | Self::Upload(_)
        )
    }
}

/// Most CI systems leave a variable without a value set. That must not stop a build or a commit.
fn without_empty_variables(command: clap::Command) -> clap::Command {
    let is_empty = |name| std::env::var_os(name).is_some_and(|value| value.is_empty());
    command
        .mut_args(|arg| {
            if arg.get_env().map(ToOwned::to_owned).is_some_and(is_empty) {
                arg.env(None)
            } else {
                arg
            }
        })
        .mut_subcommands(without_empty_variables)
}

fn main() -> ExitCode {
    let matches = without_empty_variables(Cli::command()).get_matches();
    let Cli { global, command } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let global = Global::from(global);
    // A build's command has to inherit the signal as it was, so `build` does this later.
    if !matches!(command, Command::Build(_)) {
        testsieve_system::child::survive_file_size_limit();
    }
    let spinner = command.works_in_silence().then(stderr::Spinner::start);
    let outcome = match command {
        Command::Init(command) => command.run(&global),
        Command::Doctor(command) => command.run(&global),
        Command::Build(command) => command.run(&global),
        Command::Collect(command) => command.run(&global),
        Command::Upload(command) => command.run(&global),
        Command::Publish(command) => command.run(&global),
        Command::Delta(command) => command.run(),
        Command::Affected(command) => command.run(&global),
        Command::Hook(command) => command.run(&global),
        Command::Fetch(command) => command.run(&global),
        Command::Select(command) => command.run(&global),
        Command::Run(command) => command.run(&global),
        Command::Record(command) => command.run(&global),
        Command::Coverage(command) => command.run(&global),
        Command::Junit(command) => command.run(),
        Command::Verify(command) => command.run(&global),
        Command::Revoke(command) => command.run(&global),
        Command::Report(command) => command.run(&global),
        Command::Explain(command) => command.run(&global),
        Command::Replay(command) => command.run(&global),
        Command::History(command) => command.run(&global),
        Command::Eiffel(command) => command.run(&global),
        Command::Snapshots(command) => command.run(&global),
        Command::Schema => terminal::print_json(&testsieve_config::Config::json_schema()),
        Command::Serve(command) => command.run(),
        Command::Backfill(command) => command.run(&global),
        Command::Token(command) => command.run(),
        Command::Ledger(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
    };
    drop(spinner);
    outcome.unwrap_or_else(|error| {
        stderr::warn(format!("{error:#}"));
        ExitCode::from(MISTAKE)
    })
}
