//! What has to be noted before a build starts, and right after it ends.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow};
use foldhash::HashMap;
use tempfile::NamedTempFile;
use testsieve_git::{Freshness, Stat, WorkTree};
use testsieve_system::disk::RealPath;
use testsieve_system::{child, disk};

use crate::Job;
use crate::memory::Memory;
use crate::watch::Watch;

pub struct Started {
    clock: NamedTempFile,
    watch: Result<Watch>,
    run: Finished,
}

pub struct Finished {
    pub(crate) command: Vec<OsString>,
    pub(crate) started: SystemTime,
    pub(crate) ended: SystemTime,
    pub(crate) before: Vec<(String, Stat, Freshness)>,
    /// The repository root, and build folders outside it.
    pub(crate) tops: Vec<String>,
    /// How often each file was opened, or why that is unknown.
    pub(crate) opens: Result<HashMap<String, u32>>,
    pub(crate) ran_git: bool,
}

impl Finished {
    pub(crate) fn wrote(&self, root: &Path, file: &str) -> bool {
        root.join(file).metadata().is_ok_and(|file| disk::changed_at(&file) >= self.started)
    }
}

/// After a checkout, a build's `git describe --dirty` reads every file that is as young as the
/// index. Refreshing the index first, as `git status` would, spares it that.
pub fn refresh_index_if_useful(job: &Job, tree: &WorkTree) -> bool {
    let is_allowed = std::env::var_os("GIT_OPTIONAL_LOCKS").is_none_or(|allowed| allowed != "0")
        // That limit kills git, and the lock that it leaves stops every commit.
        && !child::has_file_size_limit();
    let Some(wait) = tree.index.time_to_settle().filter(|_| is_allowed) else { return false };
    // Only a build that is known to run git is worth waiting for.
    if !Memory::load(&job.memory_file).map_or(wait.is_zero(), |memory| memory.ran_git) {
        return false;
    }
    std::thread::sleep(wait);
    let mut git = Command::new("git");
    git.args(["update-index", "-q", "--refresh"]).current_dir(job.repo.root());
    git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status().is_ok()
}

impl Started {
    pub fn new(job: &Job, tree: &WorkTree, command: &[OsString], watch: bool) -> Result<Self> {
        let root = job.repo.root();
        let state = job.memory_file.parent().unwrap_or(root);
        let clock = fs::create_dir_all(state)
            .and_then(|()| NamedTempFile::new_in(state))
            .with_context(|| format!("cannot write in {}", state.display()))?;
        let created = disk::changed_at(&clock.as_file().metadata()?);
        let tops = tops(job, command);
        let start_watch = || {
            let below = tops.iter().flat_map(|top| disk::walk(root, top, &|_| false).folders);
            let folders = below
                .map(|folder| root.join(folder))
                .chain(job.repo.index_path().parent().map(|folder| job.cwd.join(folder)));
            if watch {
                Watch::start(folders, clock.path(), job.judges_reuse)
            } else {
                Err(anyhow!("watching is turned off"))
            }
        };
        let (watch, before) = rayon::join(start_watch, || tree.stats(job.repo));
        let started = next_tick(&clock, created)?;
        let run = Finished {
            command: command.into(),
            started,
            ended: started,
            before,
            tops,
            opens: Ok(HashMap::default()),
            ran_git: false,
        };
        Ok(Self { clock, watch, run })
    }

    pub fn finish(self, job: &Job) -> Result<Finished> {
        let root = job.repo.root();
        let ended = next_tick(&self.clock, SystemTime::UNIX_EPOCH)?;
        let opens = self.watch.and_then(Watch::stop);
        let index = job.cwd.join(job.repo.index_path());
        let ran_git = opens.as_ref().is_ok_and(|opens| opens.contains_key(&index));
        let opens = opens.map(|opens| {
            let of_build = opens.into_iter().filter(|(file, _)| file.parent() != index.parent());
            of_build.map(|(file, count)| (disk::name_of(root, &file), count)).collect()
        });
        // The build may have made its folder.
        Ok(Finished { ended, opens, ran_git, tops: tops(job, &self.run.command), ..self.run })
    }
}

/// The file system's time, once it is past `after`. File times move in ticks of some milliseconds,
/// so only a fresh tick tells the files written before now from those written after.
fn next_tick(clock: &NamedTempFile, after: SystemTime) -> std::io::Result<SystemTime> {
    let give_up = Instant::now() + Duration::from_millis(12);
    loop {
        clock.as_file().set_modified(SystemTime::now())?;
        let now = disk::changed_at(&clock.as_file().metadata()?);
        if now > after || Instant::now() > give_up {
            return Ok(now);
        }
        std::thread::sleep(Duration::from_micros(300));
    }
}

/// The repository, and the build folders outside it that the command or the artifacts point to.
pub(crate) fn tops(job: &Job, command: &[OsString]) -> Vec<String> {
    let root = job.repo.root();
    let words: Vec<String> = command
        .iter()
        .flat_map(|word| {
            let word = word.to_string_lossy();
            word.split_whitespace()
                .chain([&*word])
                .map(|part| part.trim_matches(['"', '\'']).to_owned())
                .collect::<Vec<_>>()
        })
        .collect();
    let after_option = words.windows(2).filter(|pair| {
        ["-C", "-B", "--build", "--build-dir", "--target-dir", "cd"].contains(&&*pair[0])
    });
    let assigned = words.iter().filter_map(|word| word.split_once('=')).filter(|(name, _)| {
        let name = name.to_uppercase();
        name == "O" || ["BUILD", "OUT", "OBJ"].iter().any(|part| name.contains(part))
    });
    let glued =
        words.iter().filter_map(|word| word.strip_prefix("-B").or_else(|| word.strip_prefix("-C")));
    let named = after_option
        .map(|pair| &*pair[1])
        .chain(assigned.map(|(_, folder)| folder))
        .chain(glued)
        .map(|folder| job.cwd.join(folder));
    let of_patterns = job
        .product
        .artifacts
        .iter()
        .chain(job.product.depfiles.iter())
        .map(|pattern| root.join(pattern.fixed_part().0));
    let existing =
        named.chain(of_patterns).chain([job.cwd.into()]).filter_map(|path| path.real().ok());
    let folders = existing.filter_map(|path| {
        if path.is_dir() { Some(path) } else { path.parent().map(Path::to_owned) }
    });
    let mut outside: Vec<_> =
        folders.filter(|folder| !folder.starts_with(root) && !root.starts_with(folder)).collect();
    outside.sort();
    outside.dedup_by(|inner, outer| inner.starts_with(outer));
    std::iter::once(String::new())
        .chain(outside.iter().map(|folder| disk::text_of(folder)))
        .collect()
}
