//! The JSON of gcov, gcovr and `llvm-cov export`.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::Deserialize;

use super::{Counted, Report, SourceFile, without_file};

#[derive(Deserialize)]
struct Document<'a> {
    gcc_version: Option<serde::de::IgnoredAny>,
    #[serde(rename = "gcovr/format_version")]
    gcovr_version: Option<serde::de::IgnoredAny>,
    current_working_directory: Option<String>,
    #[serde(borrow)]
    files: Option<&'a serde_json::value::RawValue>,
    #[serde(rename = "type")]
    kind: Option<serde_json::Value>,
    #[serde(borrow)]
    data: Option<&'a serde_json::value::RawValue>,
}

#[derive(Deserialize)]
struct GcovFile {
    file: String,
    #[serde(default)]
    functions: Vec<GcovFunction>,
    lines: Vec<GcovLine>,
}

#[derive(Deserialize)]
struct GcovFunction {
    name: Option<String>,
    demangled_name: Option<String>,
    #[serde(alias = "lineno")]
    start_line: Option<u32>,
    end_line: Option<u32>,
    execution_count: Option<f64>,
    #[serde(default)]
    blocks_executed: f64,
    #[serde(default, rename = "gcovr/excluded")]
    is_excluded: bool,
}

#[derive(Deserialize)]
struct GcovLine {
    line_number: u32,
    count: f64,
    function_name: Option<String>,
}

#[derive(Deserialize)]
struct LlvmExport {
    functions: Option<Vec<LlvmFunction>>,
}

#[derive(Deserialize)]
struct LlvmFunction {
    name: String,
    count: f64,
    /// Line and column of the start, the same of the end, count, file, and more.
    regions: Vec<Vec<f64>>,
    filenames: Vec<String>,
}

/// One report for each document, or `None` if this is other JSON.
pub fn parse(bytes: &[u8]) -> Result<Option<Vec<Report>>, String> {
    let damaged = |cause| format!("the JSON is damaged: {cause}");
    let mut reports = Vec::new();
    for document in serde_json::Deserializer::from_slice(bytes).into_iter::<Document>() {
        let document = document.map_err(damaged)?;
        let is_gcov = document.gcc_version.is_some() || document.gcovr_version.is_some();
        let is_llvm = document.kind.is_some_and(|kind| kind == "llvm.coverage.json.export");
        let files = match (document.files, document.data) {
            (Some(files), _) if is_gcov => {
                let files: Vec<GcovFile> = serde_json::from_str(files.get()).map_err(damaged)?;
                files.into_iter().map(from_gcov).collect()
            }
            (_, Some(data)) if is_llvm => {
                from_llvm(serde_json::from_str(data.get()).map_err(damaged)?)?
            }
            _ if reports.is_empty() && !is_gcov && !is_llvm => return Ok(None),
            _ => return Err("a document of the JSON holds no coverage".into()),
        };
        let bases = Vec::from_iter(document.current_working_directory);
        reports.push(Report { test: None, bases, files });
    }
    Ok(Some(reports))
}

fn from_gcov(file: GcovFile) -> SourceFile {
    let run = || file.lines.iter().filter(|line| line.count != 0.0);
    let owners: HashSet<_> = run().filter_map(|line| line.function_name.as_ref()).collect();
    let counted = |function: GcovFunction| {
        let name = function.name.or(function.demangled_name)?;
        let ran = match function.execution_count.map(|count| count != 0.0) {
            _ if function.blocks_executed != 0.0 || owners.contains(&name) => Some(true),
            Some(false) if function.is_excluded => None,
            ran => ran,
        };
        Some(Counted { name, first_line: function.start_line, last_line: function.end_line, ran })
    };
    SourceFile {
        functions: file.functions.into_iter().filter_map(counted).collect(),
        lines_run: run().map(|line| line.line_number).collect(),
        path: file.file,
    }
}

/// Clang counts before it inlines, so a function's own regions tell all.
fn from_llvm(exports: Vec<LlvmExport>) -> Result<Vec<SourceFile>, String> {
    let mut files: BTreeMap<String, Vec<Counted>> = BTreeMap::new();
    for export in exports {
        let no_functions = "the export lists no functions; leave out --summary-only and \
                            --skip-functions";
        for function in export.functions.ok_or(no_functions)? {
            let Some(file) = function.filenames.into_iter().next() else { continue };
            let ran = function.count != 0.0
                || function.regions.iter().any(|region| region.get(4) != Some(&0.0));
            let name = without_file(&function.name).into();
            files.entry(file).or_default().push(Counted {
                name,
                ran: Some(ran),
                ..Counted::default()
            });
        }
    }
    let file = |(path, functions)| SourceFile { path, functions, lines_run: Vec::new() };
    Ok(files.into_iter().map(file).collect())
}
