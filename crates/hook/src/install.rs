//! Puts the script in place of each hook, and the hook that was there beside it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::{NamedTempFile, TempPath};

pub const HOOKS: [&str; 2] = ["pre-commit", "pre-push"];
const SCRIPT: &str = include_str!("../../../hooks/pre-commit");
const MARK: &str = "# Installed by `testsieve hook install`";
/// Holds a link under its own name for each earlier hook that is itself a link.
const LINKS: &str = "testsieve-links";

pub fn is_installed(hook: &Path) -> bool {
    fs::read(hook).is_ok_and(|script| String::from_utf8_lossy(&script).contains(MARK))
}

fn earlier(hook: &Path) -> PathBuf {
    hook.with_added_extension("before-testsieve")
}

/// Returns a line for each hook. The script tries `program` before `PATH`, which graphical git
/// clients lack.
pub fn install(folder: &Path, program: &Path) -> Result<Vec<String>> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    // A second installation at the same time would take the first one's script for an earlier hook.
    let _turn = fs::File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
    let quoted = format!("'{}'", testsieve_system::disk::text_of(program).replace('\'', r"'\''"));
    let script = SCRIPT.replacen("testsieve=testsieve", &format!("testsieve={quoted}"), 1);
    let install_one = |name: &str| {
        let hook = folder.join(name);
        // Written first: on a full disk, the hook that is there must stay in its place.
        let new = write_script(folder, &script)?;
        // The pre-commit framework takes the hook's place, and goes on running ours from here.
        let adopted = hook.with_added_extension("legacy");
        if is_installed(&adopted) {
            new.persist(&adopted)?;
            return Ok(format!("{} is run by the pre-commit framework", adopted.display()));
        }
        if hook.symlink_metadata().is_ok() && !is_installed(&hook) {
            let same_again = fs::read(earlier(&hook)).ok() == fs::read(&hook).ok();
            ensure!(
                same_again || earlier(&hook).symlink_metadata().is_err(),
                "{} is in the way; merge it into {name} or remove it",
                earlier(&hook).display()
            );
            fs::rename(&hook, earlier(&hook))?;
        }
        #[cfg(unix)]
        if earlier(&hook).is_symlink() && !folder.join(LINKS).join(name).is_symlink() {
            fs::create_dir_all(folder.join(LINKS))?;
            std::os::unix::fs::symlink(
                earlier(&Path::new("..").join(name)),
                folder.join(LINKS).join(name),
            )?;
        }
        new.persist(&hook)?;
        let kept =
            if earlier(&hook).exists() { "; the hook that was there runs first" } else { "" };
        Ok(format!("installed {}{kept}", hook.display()))
    };
    HOOKS
        .iter()
        .map(|name| install_one(name).with_context(|| format!("cannot install {name}")))
        .collect()
}

fn write_script(folder: &Path, script: &str) -> Result<TempPath> {
    let file = NamedTempFile::new_in(folder)?.into_temp_path();
    fs::write(&file, script)?;
    #[cfg(unix)]
    fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(file)
}

pub fn uninstall(folder: &Path) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for name in HOOKS {
        let hook = folder.join(name);
        for ours in [hook.clone(), hook.with_added_extension("legacy")]
            .into_iter()
            .filter(|file| is_installed(file))
        {
            fs::remove_file(&ours).with_context(|| format!("cannot remove {}", ours.display()))?;
            let _ = fs::remove_file(folder.join(LINKS).join(name));
            let restored = fs::rename(earlier(&hook), &ours).is_ok();
            lines.push(format!(
                "{} {}",
                if restored { "restored the earlier" } else { "removed" },
                ours.display()
            ));
        }
    }
    let _ = fs::remove_dir(folder.join(LINKS));
    Ok(lines)
}
