//! The files that machines are made from. Snapshots, passes and the hook all ask here.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{NoExpand, Regex};
use testsieve_core::classify::OtherFile;
use testsieve_core::path;
use testsieve_core::patterns::{Pattern, Patterns};

use crate::{Classifier, Config};

const SCRIPTS: &[&str] = &["sh", "bash", "ps1", "bat", "cmd", "py", "pl", "rb", "yml", "yaml"];
const SUITES: &[&str] = &["robot", "resource"];
const DISKS: &[&str] = &["qcow", "qcow2", "vdi", "vhd", "vhdx", "vmdk"];
const WILDCARDS: [char; 3] = ['*', '?', '['];

static OWN_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$COMPONENT\b|\$\{COMPONENT\}|%COMPONENT%").expect("it is valid")
});
static OUTPUT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#">[ \t]*["']?[^\s"'`;&|<>()]+"#).expect("it is valid"));

/// What the commands that make a machine may read.
pub struct Reads<'a> {
    config: &'a Config,
    pub inputs: Patterns,
    /// Each may be a file or folder, from the root.
    pub places: BTreeSet<String>,
    globs: Patterns,
}

impl<'a> Reads<'a> {
    /// With what `clone` and `snapshot` read.
    pub fn of_components(config: &'a Config, names: &[&str]) -> Self {
        let components = names.iter().map(|name| (*name, &config.components[*name]));
        let installs = components.clone().flat_map(|(name, component)| {
            Some(OWN_NAME.replace_all(component.install.as_deref()?, NoExpand(name)).into_owned())
        });
        let copying = [&config.snapshots.clone, &config.snapshots.snapshot].into_iter().flatten();
        let words = installs.chain(copying.cloned()).flat_map(|command| words(&command));
        let words = BTreeSet::from_iter(words);
        Self {
            config,
            inputs: components.flat_map(|(_, it)| it.inputs.iter().cloned()).collect(),
            places: words.iter().flat_map(|word| places(word)).collect(),
            globs: words.iter().flat_map(|word| globs(word)).collect(),
        }
    }

    /// `None` for a set without machines.
    pub fn of_set(config: &'a Config, set: &str) -> Option<Self> {
        let set = config.test_sets.get(set).filter(|set| !set.machines.is_empty())?;
        Some(Self::of_components(config, &config.components_of(set)))
    }

    /// Of the sorted `tracked` files: those that are named, and those that a named script may call.
    pub fn named_among<'f>(&self, tracked: &[&'f str]) -> BTreeSet<&'f str> {
        let find = |file: &str| tracked.binary_search(&file).ok().map(|at| tracked[at]);
        let below = |folder: &str| path::slice_below(tracked, folder, |file| file).iter().copied();
        let (mut files, mut homes) = (BTreeSet::new(), BTreeSet::new());
        for place in &self.places {
            // A file above it is a submodule or a link.
            files.extend(path::ancestors(place).filter_map(find).chain(find(place)));
            files.extend(below(place));
        }
        if !self.globs.is_empty() {
            files.extend(tracked.iter().filter(|file| self.globs.matches_from_root(file)));
        }
        for file in files.iter().copied().filter(|file| self.names_itself(file)) {
            let may_run = path::has_extension(file, SCRIPTS) || path::extension(file).is_empty();
            homes.extend(may_run.then(|| path::parent(file)));
        }
        let classifier = Classifier::new(self.config);
        let may_be_called = |file: &&str| {
            path::has_extension(file, SCRIPTS)
                || (classifier.other_file(file, false) == Some(OtherFile::Unclaimed)
                    && !path::has_extension(file, SUITES))
        };
        for home in homes {
            let near = below(home).filter(|file| !home.is_empty() || !file.contains('/'));
            files.extend(near.filter(may_be_called));
        }
        files
    }

    /// Of a named folder only the firmware counts, since the machines' own disks may lie there.
    pub fn names_untracked(&self, file: &str) -> bool {
        self.names_itself(file)
            || (path::ancestors(file).any(|folder| self.places.contains(folder))
                && self.is_firmware(file))
    }

    pub fn is_firmware(&self, file: &str) -> bool {
        self.config.products.values().any(|product| product.is_image(file))
    }

    fn names_itself(&self, file: &str) -> bool {
        self.places.contains(file)
            || (self.globs.matches_itself(file) && !path::has_extension(file, DISKS))
    }
}

/// As tidy paths, without the files that output is sent to.
fn words(command: &str) -> Vec<String> {
    const KEPT_SPACE: &str = "\0";
    let command = OUTPUT.replace_all(command, " ").replace("\\ ", KEPT_SPACE);
    let unquoted = command.replace(['"', '\''], "");
    let bare = unquoted.split(|it: char| it.is_whitespace() || "`;&|<>()=:,".contains(it));
    // As in `-d @rows.json` and `${SEED:-rigs/seed.sql}`.
    let bare = bare.flat_map(|word| [word, word.trim_matches(['@', '-', '}'])]);
    let with_spaces = command.split(['"', '\'']).filter(|quoted| quoted.contains(' '));
    bare.chain(with_spaces).map(|word| path::tidy(&word.replace(KEPT_SPACE, " "))).collect()
}

fn is_unknown(part: &str) -> bool {
    matches!(part, "" | "..") || part.contains(['$', '%', '{']) || part.starts_with('~')
}

/// Each tail of each fixed stretch: `$HOME/work/rigs/*.sql` gives `work/rigs` and `rigs`.
fn places(word: &str) -> Vec<String> {
    let parts = Vec::from_iter(word.split('/'));
    let fixed = parts.split(|part| is_unknown(part) || part.contains(WILDCARDS));
    fixed.flat_map(|parts| (0..parts.len()).map(|first| parts[first..].join("/"))).collect()
}

/// A lone `*` says no more than its folder does.
fn globs(word: &str) -> Vec<Pattern> {
    let known = || path::tails(word).filter(|tail| !tail.split('/').any(is_unknown));
    // `rigs/*.sql` does not mean the `*.sql` of the root.
    let longest = known().next();
    let tails = known().filter(|tail| tail.contains('/') || Some(*tail) == longest);
    let telling = tails.filter(|tail| {
        tail.contains(WILDCARDS) && path::file_name(tail).contains(char::is_alphanumeric)
    });
    telling.filter_map(|tail| Pattern::try_from(tail.to_owned()).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(install: &str) -> Config {
        let text = format!(
            "products.p.artifacts = ['build/fw.elf']\ncomponents.db.install = '''{install} '''"
        );
        Config::parse("testsieve.toml", &text).unwrap()
    }

    #[test]
    fn tracked_files_are_found_however_they_are_named() {
        let tracked = [
            "README.md",
            "a.sql",
            "data/db.sql",
            "data/my rows.sql",
            "module",
            "rigs/README.md",
            "rigs/db.sh",
            "rigs/lib/common.sh",
            "rigs/rows.txt",
            "src/main.c",
            "top.sh",
        ];
        let (db, data) = (&["data/db.sql"][..], &["data/db.sql", "data/my rows.sql"][..]);
        let rigs = &["rigs/db.sh", "rigs/lib/common.sh", "rigs/rows.txt"][..];
        for (install, expected) in [
            ("psql -f ./data/db.sql", db),
            (r#"psql -f "data/$COMPONENT.sql""#, db),
            (r#"psql -f data/"${COMPONENT}".sql"#, db),
            (r"psql -f data\%COMPONENT%.sql", db),
            ("curl -d @data/db.sql", db),
            ("cat ${SEED:-data/db.sql}", db),
            ("grep '>' data/db.sql > a.sql", db),
            ("cat 'data/my rows.sql'", &data[1..]),
            (r"cat data/my\ rows.sql", &data[1..]),
            ("cat data/*.sql", data),
            ("cat data/{db,other}.sql", data),
            ("cat data/$COMPONENTS.sql", data),
            ("cat data/$(uname).sql", data),
            (r#"cp -r "$PWD/data" /mnt"#, data),
            (r#"cat "$PWD"/*.sql"#, &["a.sql"]),
            ("cat module/seed.sql", &["module"]),
            (r#"sh "rigs/$COMPONENT.sh""#, rigs),
            ("./top.sh", &["a.sql", "module", "top.sh"]),
            (r#"cp "$VMS/$IMAGE" ../vms/* . / $?"#, &[]),
        ] {
            let config = config(install);
            let found = Reads::of_components(&config, &["db"]).named_among(&tracked);
            assert_eq!(Vec::from_iter(found), expected, "{install}");
        }
    }

    #[test]
    fn untracked_files_count_by_name_or_as_firmware() {
        let config = config("cp build out/*.deb out/key vms/$IMAGE.raw vms/*.qcow2 /mnt 2>> log");
        let reads = Reads::of_components(&config, &["db"]);
        for file in ["build/fw.elf", "build/fw.bin", "out/a.deb", "out/key"] {
            assert!(reads.names_untracked(file), "{file}");
        }
        for file in ["build/main.o", "out/other", "vms/bare.raw", "vms/bare.qcow2", "log"] {
            assert!(!reads.names_untracked(file), "{file}");
        }
    }
}
