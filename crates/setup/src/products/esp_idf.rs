//! ESP-IDF's projects.

use serde_json::Value;
use testsieve_core::path;

use super::cmake_cache::Cache;
use super::{Definition, Findings, shell_word};
use crate::{read_text, regex};

/// `idf.py` sets these by itself.
const OWN_OPTIONS: &[&str] = &["ESP_PLATFORM", "PYTHON", "PYTHON_DEPS_CHECKED", "CCACHE_ENABLE"];

pub fn projects(found: &Findings, caches: &[Cache]) -> Vec<Definition> {
    let includes_idf = regex(r"(?mi)^\s*include\s*\(.*tools/cmake/project\.cmake");
    let projects = found.cmake_projects(|_, lists| includes_idf.is_match(lists));
    let is_main = projects == [""] || !found.builds_at_root();
    let naming = regex(r#"(?mi)^\s*project\s*\(\s*"?([\w.+-]+)"#);
    let mut definitions = Vec::new();
    for &project in &projects {
        let lists = found.text(&path::joined(project, "CMakeLists.txt")).unwrap_or_default();
        let own_name = if project.is_empty() { found.name } else { path::file_name(project) };
        let image = naming.captures(&lists).map_or(own_name, |it| it.extract::<1>().1[0]);
        // Copies of one template keep its name.
        let name = if projects.len() == 1 { image } else { own_name };
        let usual = path::joined(project, "build");
        let define = |suffix: Option<&str>, folder: &str, options: &str| {
            let place = |flag: &str, path: &str, default: &str| {
                if path == default {
                    String::new()
                } else {
                    format!(" {flag} {}", shell_word(path))
                }
            };
            let places = place("-C", project, "") + &place("-B", folder, &usual);
            let app = format!("{image}.elf");
            let expected =
                [&*app, "bootloader/bootloader.elf", "partition_table/partition-table.bin"];
            Definition {
                command: Some(format!("idf.py{places}{options} build")),
                folder: Some(folder.into()),
                expected: expected.map(|file| path::joined(folder, file)).into(),
                flashed: flashed(found, folder),
                ..Definition::named(suffix.map_or(name.into(), |it| format!("{name}-{it}")))
            }
        };
        let is_own = |cache: &&Cache| {
            let source = cache.get("CMAKE_HOME_DIRECTORY").and_then(|it| cache.in_repository(it));
            source.map_or(cache.folder == usual, |source| source == project)
        };
        let built = Vec::from_iter(caches.iter().filter(is_own));
        let defaults = path::joined(project, "sdkconfig.defaults.");
        let chips = found.files.iter().filter_map(|file| file.strip_prefix(&defaults));
        let chips = Vec::from_iter(chips.filter(|chip| chip.starts_with("esp32")));
        for cache in &built {
            let options = cache.options(&["IDF_TARGET"], |name| OWN_OPTIONS.contains(&name));
            let suffix = (built.len() > 1).then(|| super::folder_name(cache.folder));
            definitions.push(define(suffix, cache.folder, &options));
        }
        if built.is_empty() && is_main && chips.is_empty() {
            definitions.push(define(None, &usual, ""));
        }
        for chip in chips.iter().filter(|_| built.is_empty() && is_main) {
            // The chips would otherwise share one `sdkconfig`.
            let folder = path::joined(&usual, chip);
            let settings = shell_word(&path::joined(&folder, "sdkconfig"));
            let options =
                format!(" -DIDF_TARGET={} -DSDKCONFIG=\"$PWD\"/{settings}", shell_word(chip));
            definitions.push(define(Some(*chip).filter(|_| chips.len() > 1), &folder, &options));
        }
    }
    definitions
}

/// What `idf.py flash` writes. An ELF file is listed in place of its raw image, which holds a hash
/// of the debug data.
fn flashed(found: &Findings, folder: &str) -> Vec<String> {
    let text = read_text(found.read, &path::joined(folder, "flasher_args.json"));
    let arguments: Value = serde_json::from_str(&text).unwrap_or_default();
    let files = arguments["flash_files"].as_object().into_iter().flat_map(|files| files.values());
    let made = |file: &str| {
        let file = path::joined(folder, &path::tidy(file));
        let elf = file.strip_suffix(".bin").map(|stem| format!("{stem}.elf"));
        elf.into_iter().chain([file]).find(|file| found.outputs.iter().any(|it| it.path == *file))
    };
    files.filter_map(|file| made(file.as_str()?)).collect()
}
