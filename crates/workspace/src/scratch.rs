//! A second checkout to build other content in, so that the user's work tree stays as it is.

mod outputs;
mod ways_back;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use testsieve_git::{ObjectId, Repo};
use testsieve_system::disk::RealPath;
use testsieve_system::{child, disk};

use crate::{Built, Modules, Target, Workspace};

/// Git sets these for hooks. They would lead a command in another checkout back to this one.
const REPOSITORY_VARIABLES: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// Runs git in `folder`, and returns what it printed.
pub fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    run_git(Command::new("git").current_dir(folder), arguments)
}

fn run_git(git: &mut Command, arguments: &[&str]) -> Result<String> {
    let output = git.args(arguments).stdin(Stdio::null()).output().context("cannot run git")?;
    ensure!(
        output.status.success(),
        "`git {}` failed: {}",
        arguments.join(" "),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\n', '\r']).into())
}

/// A clone that borrows the objects of the original, and has its own state and no hooks.
pub struct Scratch {
    /// With the original's configuration, whatever commit is checked out.
    pub workspace: Workspace,
    original: PathBuf,
    /// What to call each commit that is checked out, since a build may put that into its image.
    pub branch: Option<String>,
    pub modules: Modules,
    /// Holds the clone and the modules, laid out as in the original's workspace.
    top: PathBuf,
}

impl Scratch {
    /// Makes the clone in or below `top`, unless it is there already.
    pub fn open(original: &Workspace, top: &Path) -> Result<Self> {
        let modules = Modules::of(original)?;
        let folder = &modules.root_in(top);
        if !folder.join(".git").exists() {
            let source = original.repo()?.common_dir().to_string_lossy();
            std::fs::create_dir_all(folder)?;
            run_git(
                &mut isolated(Command::new("git"), folder),
                &[
                    "clone",
                    "--quiet",
                    "--shared",
                    "--no-checkout",
                    "--template=",
                    "--",
                    &source,
                    ".",
                ],
            )?;
        }
        let repo = Repo::open_isolated(folder)?;
        let root = repo.root().to_owned();
        let config_file = original
            .config
            .own_path
            .as_ref()
            .map_or(original.config_file.clone(), |path| root.join(path));
        let workspace = Workspace {
            config: original.config.clone(),
            cwd: root.clone(),
            root,
            config_file,
            config_text: original.config_text.clone(),
            is_scratch: true,
            repo: Ok(repo),
        };
        let (original, top) = (original.root.clone(), top.real()?);
        let scratch = Self { workspace, original, branch: None, modules, top };
        scratch.renew_modules()?;
        Ok(scratch)
    }

    fn renew_modules(&self) -> Result<()> {
        self.modules.renew_in(&self.top).context("cannot copy the modules of the workspace")
    }

    /// Moves the checkout and its outputs to `top`, and returns its new root. Another can then be
    /// opened in its place.
    pub fn set_aside(self, top: &Path) -> Result<PathBuf> {
        std::fs::rename(&self.top, top)?;
        self.modules.move_between(top, &self.top)?;
        Ok(self.modules.root_in(top))
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        let mut git = isolated(Command::new("git"), &self.workspace.root);
        let settings = [
            "core.hooksPath=/dev/null",
            "user.name=testsieve",
            "user.email=testsieve@localhost",
            "protocol.file.allow=always",
        ];
        run_git(git.args(settings.iter().flat_map(|setting| ["-c", setting])), arguments)
    }

    /// A new commit of `tree`. Two made on one parent get version stamps of equal length.
    pub fn commit_tree(
        &self,
        tree: &str,
        parent: Option<ObjectId>,
        message: &str,
    ) -> Result<ObjectId> {
        let parent = parent.map(|parent| parent.to_string());
        let arguments = ["commit-tree", "--no-gpg-sign", "-m", message, tree]
            .into_iter()
            .chain(parent.iter().flat_map(|parent| ["-p", parent]));
        Ok(self.git(&arguments.collect::<Vec<_>>())?.parse()?)
    }

    pub fn check_out(&self, commit: ObjectId) -> Result<()> {
        let branch = self.branch.as_deref().map_or(vec!["--detach"], |name| vec!["-B", name]);
        self.git(
            &[&["checkout", "--quiet", "--force"], &*branch, &[&commit.to_string()]].concat(),
        )?;
        self.update_submodules(".")
    }

    /// Submodules come from the original's checkouts, never from the network.
    fn update_submodules(&self, folder: &str) -> Result<()> {
        if !self.workspace.root.join(folder).join(".gitmodules").exists() {
            return Ok(());
        }
        let git = |arguments: &[&str]| self.git(&[&["-C", folder], arguments].concat());
        let listed =
            git(&["config", "--null", "--file", ".gitmodules", "--get-regexp", r"\.path$"]);
        for (key, path) in
            listed.unwrap_or_default().split('\0').filter_map(|it| it.split_once('\n'))
        {
            let source = self.original.join(folder).join(path);
            if source.join(".git").exists() {
                let url = format!("{}url", key.trim_end_matches("path"));
                git(&["config", &url, &source.to_string_lossy()])?;
                git(&["submodule", "--quiet", "update", "--force", "--init", "--", path])?;
                self.update_submodules(&format!("{folder}/{path}"))?;
            }
        }
        Ok(())
    }

    /// Removes everything that builds have made.
    pub fn clean(&self) -> Result<()> {
        let spared = self.modules.inside().map(|it| format!("--exclude=/{}", disk::text_of(it)));
        let spared = Vec::from_iter(spared);
        let arguments = ["clean", "-ffdxq"].into_iter().chain(spared.iter().map(String::as_str));
        self.git(&Vec::from_iter(arguments))?;
        self.renew_modules()
    }

    pub fn log_file(&self) -> PathBuf {
        self.workspace.root.join(".git/testsieve-build.log")
    }

    /// The compilers of a build that was killed may still be at work.
    pub fn wait_for_the_last_build(&self) {
        let _ = File::open(self.log_file()).and_then(|log| log.lock());
    }

    /// Runs the product's configured command under the wrapper, with its output in the log file.
    pub fn build(&self, product: &str) -> Result<Built> {
        let configured = self.workspace.product(product)?;
        let script = configured
            .build
            .as_deref()
            .with_context(|| format!("{product} has no `build` command in the configuration"))?;
        self.refuse_shared_artifacts(configured)?;
        let _ = std::fs::remove_file(self.log_file());
        let (words, log) = (child::shell(script), File::create(self.log_file())?);
        // Each program of the build inherits the lock. On Windows it would keep them from writing.
        let _ = cfg!(unix).then(|| log.try_lock());
        let mut command = child::command(&words, &self.workspace.root);
        command.envs(self.variables_into_the_copy(configured));
        command.envs(self.modules.variables_for(&self.top));
        let mut command = isolated(command, &self.workspace.root);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let target = Target { product, component: &configured.components()[0] };
        // Git rereads each file that is as young as the index, which would blur the file coverage.
        let index = File::options().write(true).open(self.workspace.root.join(".git/index"))?;
        let written = index.metadata()?.modified()?;
        index.set_modified(SystemTime::now() + Duration::from_secs(1))?;
        let built = self.workspace.build(target, &words, true, || command.status()).1;
        index.set_modified(written)?;
        built
    }
}

fn isolated(mut command: Command, folder: &Path) -> Command {
    command.current_dir(folder).env("PWD", folder);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}
