//! What this machine keeps between runs: its key, and the listener's notes on each workspace. Names
//! and digests are made as the listener makes them.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::UNIX_EPOCH;

use sha2::{Digest as _, Sha256};
use testsieve_core::{Digest, secret};
use testsieve_system::disk::RealPath;

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn folder() -> Option<PathBuf> {
    let chosen = variable("XDG_STATE_HOME").map(PathBuf::from);
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("testsieve"))
}

pub fn workspaces() -> Option<PathBuf> {
    Some(folder()?.join("workspaces"))
}

pub fn of_workspace(root: &Path) -> Option<PathBuf> {
    Some(workspaces()?.join(short_name(root)))
}

/// The size and time with which a run left a file, if one has written it.
pub fn stamp_of_written(root: &Path, file: &Path) -> Option<String> {
    let file = file.parent()?.real().ok()?.join(file.file_name()?);
    let note = fs::read(of_workspace(root)?.join("written").join(short_name(&file))).ok()?;
    let [_run, stamp, _sources]: [String; 3] = serde_json::from_slice(&note).ok()?;
    Some(stamp)
}

pub fn is_as_a_run_left_it(root: &Path, file: &Path) -> bool {
    stamp_of_written(root, file).is_some_and(|left| {
        let metadata = file.metadata().ok();
        let time =
            metadata.as_ref().and_then(|it| it.modified().ok()?.duration_since(UNIX_EPOCH).ok());
        metadata
            .zip(time)
            .is_some_and(|(it, time)| left == format!("{} {}", it.len(), time.as_nanos()))
    })
}

fn short_name(path: &Path) -> String {
    hex(&[path.as_os_str().as_encoded_bytes()])[..16].into()
}

pub fn host_id() -> Option<String> {
    Some(hex(&[b"host\0", own_key()?.as_bytes()])[..16].into())
}

/// This machine's key, made by testsieve or the listener, whichever needs it first.
fn own_key() -> Option<&'static str> {
    static KEY: OnceLock<Option<String>> = OnceLock::new();
    let make = |file: &Path| -> Option<()> {
        fs::create_dir_all(file.parent()?).ok()?;
        // Only its owner can read a temporary file.
        let mut new = tempfile::NamedTempFile::new_in(file.parent()?).ok()?;
        new.write_all(random()?.as_bytes()).ok()?;
        new.persist_noclobber(file).ok().map(drop)
    };
    let load = || {
        let file = folder()?.join("key");
        if !file.exists() {
            make(&file);
        }
        fs::read_to_string(file).ok()
    };
    KEY.get_or_init(load).as_deref()
}

fn random() -> Option<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).ok()?;
    Some(hex(&[&bytes]))
}

/// `None` if this machine can keep no key.
pub fn keyed(bytes: &[u8]) -> Option<String> {
    let key = variable("TESTSIEVE_KEY").or_else(|| own_key().map(str::to_owned))?.into_bytes();
    Some(format!("{:.8}:{:.32}", hex(&[b"id\0", &key]), hex(&[&key, b"\0", bytes])))
}

/// Without a key the digest is random, so that it equals no other.
pub fn digest_of_secret(bytes: &[u8]) -> Digest {
    Digest::of(keyed(bytes).or_else(random).unwrap_or_default().as_bytes())
}

/// A CI server hands a secret over in the environment, whatever the Robot variable is called.
pub fn digest_of_variable(name: &str, value: &str) -> Digest {
    let holds_it = |(name, own): (std::ffi::OsString, std::ffi::OsString)| {
        own == value && name != "PWD" && secret::is_named_as_one(&name.to_string_lossy())
    };
    match secret::is_named_as_one(name) || std::env::vars_os().any(holds_it) {
        true => digest_of_secret(value.as_bytes()),
        false => Digest::of(value.as_bytes()),
    }
}

fn hex(parts: &[&[u8]]) -> String {
    to_hex(&Sha256::digest(parts.concat()))
}

pub fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
