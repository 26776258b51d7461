//! Builds a product twice from clean, from two commits of the work tree's tracked content.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use testsieve_core::build::BuildRecord;
use testsieve_system::disk;
use testsieve_system::stderr::warn;
use testsieve_workspace::{Scratch, Survey, Workspace};

use crate::two_builds::{Masks, TwoBuilds};
use crate::{Finding, on_disk};

const LOG_LINES_SHOWN: usize = 12;

/// Also returns the second build's record, if there is one.
pub fn examine(
    survey: &Survey,
    product: &str,
    masks: &mut Masks,
) -> (Vec<Finding>, Option<BuildRecord>) {
    let workspace = survey.workspace;
    let command = workspace.config.products[product].build.as_deref().unwrap_or_default();
    if command.contains(&*workspace.root.to_string_lossy()) {
        let message =
            "it was not built: its `build` command names this work tree, and would alter it";
        let fix = "use paths relative to the repository root";
        return (vec![Finding::warning("build", message, fix)], None);
    }
    build_and_compare(survey, product, masks).unwrap_or_else(|error| {
        let message = format!("cannot build in a second checkout: {error:#}");
        let fix = "remove the cause, or pass --no-build";
        (vec![Finding::broken("build", message, fix)], None)
    })
}

fn build_and_compare(
    survey: &Survey,
    name: &str,
    masks: &mut Masks,
) -> Result<(Vec<Finding>, Option<BuildRecord>)> {
    let folder = tempfile::Builder::new().prefix("testsieve-").tempdir()?;
    let (top, mut aside) = (folder.path().join("checkout"), folder.path().join("first"));
    let mut records = Vec::new();
    let tree = write_tree(survey.workspace, folder.path())?;
    // Both builds run at one path, since images often hold it.
    let scratch = loop {
        let scratch = Scratch::open(survey.workspace, &top)?;
        borrow_objects(&scratch.workspace.root, folder.path())?;
        let turn = format!("{} of 2", records.len() + 1);
        warn(format!("building {name}, {turn}"));
        scratch.check_out(scratch.commit_tree(&tree, survey.head, &turn)?)?;
        let record = scratch.build(name)?.record;
        if let Err(cause) = record.facts.fingerprint.digest() {
            return Ok((vec![failure(&scratch, cause)], None));
        }
        records.push(record);
        if records.len() == 2 {
            break scratch;
        }
        aside = scratch.set_aside(&aside)?;
        wait_for_next_second();
    };

    let workspace = &scratch.workspace;
    let checkout = workspace.root.clone();
    let symbols = &workspace.config.stamp_symbols;
    let two_builds = TwoBuilds {
        config: &workspace.config,
        product: workspace.product(name)?,
        records: [&records[0], &records[1]],
        read: [&|file| on_disk::read(&aside, file), &|file| on_disk::read(&checkout, file)],
        are_equal: &|contents, stamps| {
            let [first, second] =
                contents.map(|it| testsieve_image::fingerprint(it, stamps).digest);
            first == second
        },
        unstamped: &|file, stamps| testsieve_image::unstamped(file, symbols, stamps).into_owned(),
        text_in: &|file| testsieve_image::text_in(file, symbols),
    };
    let (on_disk, tracked) =
        (disk::walk(&checkout, "", &|_| true).files, workspace.survey()?.tree_listing);
    let is_made = |it: &&String| tracked.find(it).is_none() && !scratch.modules.hold(it);
    let made = on_disk::outputs(&checkout, on_disk.iter().filter(is_made));
    let idle =
        two_builds.product.depfiles.iter().filter(|it| disk::expand(&checkout, it).is_empty());
    let idle = idle.map(|pattern| {
        let message = format!("`{}` in `depfiles` matches nothing after a build", pattern.as_str());
        Finding::warning("patterns", message, "correct it, or leave `depfiles` out")
    });
    let absent = super::absent_stamps(workspace, &records[1]);
    let findings =
        [two_builds.stamps(masks), two_builds.unlisted(&made), absent, idle.collect()].concat();
    Ok((findings, records.pop()))
}

fn failure(scratch: &Scratch, cause: &str) -> Finding {
    let log = fs::read(scratch.log_file()).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let skipped = log.lines().count().saturating_sub(LOG_LINES_SHOWN);
    let fix = if cause.ends_with("changed during the build") {
        "stop tracking that file, or list it in `stamp-files` if it holds only a stamp"
    } else {
        "make `build` work in a fresh clone, and make every artifact; only files that git tracks are there"
    };
    Finding::broken("build", format!("a clean build has no fingerprint: {cause}"), fix)
        .with(log.lines().skip(skipped).map(String::from))
}

/// Writes the tracked files as they are now into `folder`'s own index and objects.
fn write_tree(workspace: &Workspace, folder: &Path) -> Result<String> {
    let (repo, index, objects) = (workspace.repo()?, folder.join("index"), folder.join("objects"));
    fs::create_dir_all(objects.join("info"))?;
    let original = repo.common_dir().join("objects");
    fs::write(objects.join("info/alternates"), original.as_os_str().as_encoded_bytes())?;
    if let Ok(metadata) = repo.index_path().metadata() {
        fs::copy(repo.index_path(), &index)?;
        // Git trusts the entries that are older than the index.
        fs::File::options().write(true).open(&index)?.set_modified(metadata.modified()?)?;
    }
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.args(["-c", "core.splitIndex=false"]).args(arguments).current_dir(&workspace.root);
        git.env("GIT_INDEX_FILE", &index).env("GIT_OBJECT_DIRECTORY", &objects);
        let output = git.stdin(Stdio::null()).output().context("cannot run git")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    git(&["add", "--update"])?;
    git(&["write-tree"])
}

/// `folder`'s objects lead on to the original's.
fn borrow_objects(checkout: &Path, folder: &Path) -> std::io::Result<()> {
    let objects = folder.join("objects");
    disk::replace(
        &checkout.join(".git/objects/info/alternates"),
        objects.as_os_str().as_encoded_bytes(),
    )
}

fn wait_for_next_second() {
    // The clock that compilers read may lag by a tick.
    const MARGIN: Duration = Duration::from_millis(30);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    thread::sleep(Duration::from_secs(now.as_secs() + 1) - now + MARGIN);
}
