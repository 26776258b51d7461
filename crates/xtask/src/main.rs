//! The project's chores. Run them as `cargo xtask TASK`.

mod answers;
mod bench;
mod conda;
mod demo;
mod dist;
mod docs;
mod fuzz;
mod git;
mod lint;
mod packages;
mod platform;
mod process;
mod project;
mod python;
mod renode;
mod sandbox;
mod sidecar;
mod test;
mod wine;

use std::process::ExitCode;

use bench::Size;

const USAGE: &str = "\
Usage: cargo xtask TASK

Tasks:
  demo            Walk through a few commits to the example project
  test [ARGS...]  Install what the tests need and run them; ARGS go to `cargo test`
  test --quick    Run the tests that need only Rust, git, a C compiler and Python 3
  lint            Check the Rust, Python and shell code
  dist [PLATFORM...]
                  Make wheels and archives in target/dist, and run the main job with each. The
                  default is linux-x86_64 linux-aarch64 windows-x86_64; on a Mac, give macos-aarch64
  fuzz [--seconds 120] [TARGET...]
                  Fuzz the parsers, each for that long
  docs [--check]  Generate the references in docs/, or check that they are current
  bench [FILTER]  Time testsieve beside its peers; FILTER is part of a job's name
  bench small|large FILTER
                  The same, on inputs of that size alone
  bench tenfold [FILTER]
                  Time testsieve on ten times the large inputs
  bench mutants [--count 300] [--seed 1] [--workers 2] [--profile release] [--product P] [--kinds K,L]
                [--example meadow|pump|pump-lto]
                  Break an example at random, and check that each test that fails was selected";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match arguments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["help" | "--help" | "-h"]
        | ["demo" | "dist" | "lint" | "fuzz" | "bench", "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        ["demo"] => demo::run(),
        ["test", "--quick"] => test::quick(),
        ["test", cargo_arguments @ ..] => test::run(cargo_arguments),
        ["dist", platforms @ ..] => dist::run(platforms),
        ["lint"] => lint::run(),
        ["fuzz", options @ ..] => fuzz::run(options),
        ["docs"] => docs::write(),
        ["docs", "--check"] => docs::check(),
        ["bench"] => bench::run("", &[Size::Small, Size::Large]),
        ["bench", "tenfold"] => bench::run("", &[Size::Tenfold]),
        ["bench", "tenfold", filter] => bench::run(filter, &[Size::Tenfold]),
        ["bench", "small", filter] => bench::run(filter, &[Size::Small]),
        ["bench", "large", filter] => bench::run(filter, &[Size::Large]),
        ["bench", "mutants", options @ ..] => bench::mutants::run(options),
        ["bench", filter] => bench::run(filter, &[Size::Small, Size::Large]),
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
