//! What the targets share: limits on time and memory, and inputs of several files.

use std::alloc::System;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Once;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tempfile::TempDir;
use testsieve_core::{Digest, path};

/// libFuzzer sees allocations only through a sanitizer.
#[global_allocator]
static MEMORY: cap::Cap<System> = cap::Cap::new(System, 1 << 30);

const MOST_CPU_TIME: Duration = Duration::from_secs(8);
const STRETCHED_BYTES: usize = 1 << 19;
const STRETCHED_ONE_IN: usize = 1000;
const FILE_MARK: &[u8] = b"\n==> ";

/// Makes the function a fuzz target.
#[macro_export]
macro_rules! target {
    ($check:ident) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $crate::run(input, $check));
    };
}

pub fn run(input: &[u8], check: fn(&[u8])) {
    static ONE_THREAD: Once = Once::new();
    ONE_THREAD.call_once(|| {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    });
    let now = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
    let start = now();
    check(input);
    if let Some(stretched) = stretched(input) {
        check(&stretched);
    }
    let time = now() - start;
    assert!(time < MOST_CPU_TIME, "it took {time:?}");
}

/// Fuzzers keep inputs too short for deep recursion or quadratic time to show. So for some inputs,
/// chosen by their content, one piece is repeated many times.
fn stretched(input: &[u8]) -> Option<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(Digest::of(input).short() as u64);
    if input.is_empty() || random.usize(..STRETCHED_ONE_IN) != 0 {
        return None;
    }
    let start = random.usize(..input.len());
    let (before, rest) = input.split_at(start);
    let longest = [2, 12, 80][random.usize(..3)];
    let piece = &rest[..random.usize(1..=rest.len().min(longest))];
    let stretched = [before, &piece.repeat(STRETCHED_BYTES / piece.len()), rest].concat();
    if let Some(file) = std::env::var_os("FUZZ_STRETCHED") {
        std::fs::write(file, &stretched).unwrap();
    }
    Some(stretched)
}

/// Each file starts with a line break and a line `==> PATH`.
pub fn files(input: &[u8]) -> BTreeMap<&str, &[u8]> {
    let starts: Vec<usize> = memchr::memmem::find_iter(input, FILE_MARK).collect();
    let ends = starts.iter().copied().skip(1).chain([input.len()]);
    let file = |(start, end): (&usize, usize)| {
        let part = &input[start + FILE_MARK.len()..end];
        let (name, content) = part.split_at(memchr::memchr(b'\n', part)?);
        Some((str::from_utf8(name).ok().filter(|name| is_plain(name))?, &content[1..]))
    };
    let mut files: BTreeMap<_, _> = starts.iter().zip(ends).filter_map(file).collect();
    let folders: Vec<&str> = files.keys().flat_map(|file| path::ancestors(file)).collect();
    for folder in folders {
        files.remove(folder);
    }
    files
}

/// A path that git could track, and that stays inside a scratch folder.
fn is_plain(name: &str) -> bool {
    let is_name = |part| !matches!(part, "" | "." | "..");
    name.len() < 200 && !name.contains(['\0', '\\', ':']) && name.split('/').all(is_name)
}

pub fn on_disk<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        std::fs::create_dir_all(folder.path().join(path::parent(name))).unwrap();
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    folder
}

/// With a byte order mark and CRLF. `None` if the text has some of that already.
pub fn as_windows_saves(text: &[u8]) -> Option<String> {
    let text = str::from_utf8(text).ok().filter(|text| !text.contains(['\r', '\u{feff}']))?;
    Some(format!("\u{feff}{}", text.replace('\n', "\r\n")))
}

/// Less than all of `whole`, which is not empty.
pub fn cut(whole: &[u8]) -> &[u8] {
    &whole[..Digest::of(whole).short() as usize % whole.len()]
}

/// For readers of coverage, in a folder of the input's files.
pub fn tools(root: &Path) -> testsieve_functions::Tools<'_> {
    static NO_MAP: BTreeMap<String, String> = BTreeMap::new();
    testsieve_functions::Tools { root, path_map: &NO_MAP, gcov: None, programs: &[] }
}
