//! Reads `.profraw` files with `llvm-profdata` and `llvm-cov`.

use std::process::Command;

use crate::formats::{Report, json};
use crate::load::Input;
use crate::{Error, Result, Tools, tool};

/// One report for each program that ran.
pub fn read(profiles: &[&Input], tools: &Tools) -> Result<Vec<Report>> {
    let Some(first) = profiles.first() else { return Ok(Vec::new()) };
    if tools.programs.is_empty() {
        let cause = "to read .profraw files, list the instrumented programs under `programs`";
        return Err(Error::at(&first.path, cause));
    }
    let scratch = tool::scratch()?;
    let (list, merged) = (scratch.path().join("list"), scratch.path().join("merged"));
    // With a weight in front, a comma in the path is no separator.
    let lines: String =
        profiles.iter().map(|input| format!("1,{}\n", input.path.display())).collect();
    std::fs::write(&list, lines).map_err(|cause| Error::at(&list, cause))?;
    let mut merge = command("LLVM_PROFDATA", "llvm-profdata");
    merge.args(["merge", "--num-threads=1", "-f"]).arg(&list).arg("-o").arg(&merged);
    let said = tool::run(&mut merge)?;
    if !said.warnings.trim().is_empty() {
        return Err(Error(format!("llvm-profdata: {}", tool::gist(&said.warnings))));
    }

    let mut reports = Vec::new();
    for program in tools.programs {
        let mut export = command("LLVM_COV", "llvm-cov");
        export.args(["export", "--skip-expansions", "--num-threads=1", "--instr-profile"]);
        let said = tool::run(export.arg(&merged).arg(tools.root.join(program)))?;
        // Among several programs, one's `main` does not fit another's. llvm-cov leaves it out.
        if tools.programs.len() == 1 && said.warnings.contains("mismatched data") {
            return Err(Error::at(program, "the .profraw files come from another build"));
        }
        let exported = json::parse(&said.output).map_err(|cause| Error::at(program, cause))?;
        // llvm-cov shows zeros for a program of which it has no profile.
        reports.extend(exported.into_iter().flatten().filter(Report::shows_execution));
    }
    if reports.is_empty() {
        return Err(Error::at(&first.path, "this profile shows none of the `programs` running"));
    }
    Ok(reports)
}

fn command(variable: &str, default: &str) -> Command {
    Command::new(std::env::var_os(variable).unwrap_or_else(|| default.into()))
}
