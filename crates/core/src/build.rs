//! What is known of one build.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::checkout::{Checkout, CheckoutRef};
use crate::image_parts::ImageParts;
use crate::patterns::Patterns;
use crate::time::Micros;
use crate::{Digest, Documents, Fields, FileList, classify, file_list};

/// How a file came into a build's file coverage, from the firmest evidence to the weakest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Seen {
    /// A dependency file lists it.
    Compiler,
    /// The watched build opened it.
    Opened,
    /// A covered source names it, or it is named like an object that no dependency file explains.
    Named,
    /// It was opened, but perhaps only by git, a copy of the tree or an unrelated process. It
    /// counts for the product, but stays unclaimed.
    Perhaps,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Use {
    pub seen: Seen,
    pub tracked: bool,
}

/// The files in the repository's folder that a build used.
pub type FileCoverage = FileList<Use>;

/// Look-ups in file coverage, however it is stored.
pub trait Covers {
    fn seen(&self, file: &str) -> Option<Seen>;
    fn files_below(&self, folder: &str) -> impl Iterator<Item = (&str, Seen)>;

    /// How the build used `file` or, for a submodule, anything in it.
    fn use_of(&self, file: &str) -> Option<Seen> {
        self.seen(file)
            .or_else(|| self.files_below(file).map(|(_, seen)| seen.max(Seen::Opened)).min())
    }

    fn matches(&self, patterns: &Patterns) -> bool {
        patterns.iter().any(|pattern| match pattern.fixed_part() {
            (path, true) => self.use_of(path).is_some(),
            (folder, false) => {
                self.files_below(folder).any(|(file, _)| patterns.matches_from_root(file))
            }
        })
    }
}

impl Covers for FileCoverage {
    fn seen(&self, file: &str) -> Option<Seen> {
        self.find(file).map(|file| file.role.seen)
    }

    fn files_below(&self, folder: &str) -> impl Iterator<Item = (&str, Seen)> {
        self.below(folder).iter().map(|file| (file.path.as_str(), file.role.seen))
    }
}

/// Starts a recipe entry for the files of one name outside the repository.
pub const OUTSIDE_FILE: &str = "outside file ";
/// Starts a recipe entry for a header that a source looks for with `__has_include`.
pub const PROBED_HEADER: &str = "probed header ";

/// Starts a recipe entry for an [`Output`]. It only explains a change.
pub const OUTPUT: &str = "output ";

/// Starts a recipe entry for a function or variable of an image. It only explains a change.
pub const SYMBOL: &str = "symbol ";

/// How much of a build was observed, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WatchLevel {
    /// Neither dependency files nor a complete watch: the file coverage says little.
    Nothing,
    /// Dependency files only.
    Depfiles,
    /// Dependency files, and a watched build that reused work from before the watching.
    WatchedInPart,
    /// The configure step and a clean build were watched, and every build since.
    Watched,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifact {
    pub path: String,
    pub sha256: String,
    /// A digest of what goes on the target. Signed artifacts and stamp files have none.
    pub image: Option<Digest>,
    /// A digest of the file with its stamps masked, where `image` digests something else. It
    /// identifies a file in which only the stamps changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub masked: Option<Digest>,
}

/// A final output of the build that is in the fingerprint although `artifacts` does not list it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub path: String,
    pub sha256: String,
    pub by: CountsBy,
    /// What stands for it in the fingerprint.
    pub id: Digest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CountsBy {
    /// The output only repeats an ELF file. Its format, addresses and filler count too.
    Name,
    Content,
    /// What it was made from, since two builds of one tree may give different bytes.
    Ingredients,
}

/// A text in a build's outputs that only says when, where or from which commit they were built.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    /// What counts in its place, such as `v1.2-<count>-g<commit>`.
    pub form: String,
    pub text: String,
}

/// A file's name with each stamp's form in its place, as in `fw-<commit>.bin`.
pub fn name_without(stamps: &[Stamp], name: &str) -> String {
    let mut inside = Vec::from_iter(stamps.iter().filter(|stamp| name.contains(&stamp.text)));
    inside.sort_by_key(|stamp| std::cmp::Reverse(stamp.text.len()));
    inside.into_iter().fold(name.into(), |name, stamp| name.replace(&stamp.text, &stamp.form))
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fingerprint {
    /// A digest of the artifacts.
    Image(Digest),
    /// A digest of the file coverage and the recipe.
    Sources(Digest),
    /// With the cause.
    Unknown(String),
}

impl Fingerprint {
    pub fn digest(&self) -> Result<Digest, &str> {
        match self {
            Self::Image(digest) | Self::Sources(digest) => Ok(*digest),
            Self::Unknown(cause) => Err(cause),
        }
    }

    pub fn of_artifacts(artifacts: &[Artifact], stamps: &[Stamp]) -> Self {
        let mut fields = Fields::default();
        let mut images = artifacts
            .iter()
            .filter_map(|artifact| Some((&artifact.path, artifact.image?)))
            .peekable();
        if images.peek().is_none() {
            return Self::Unknown("every artifact is a stamp file or a signed artifact".into());
        }
        // Folders may differ between workspaces; the order still tells equal names apart.
        for (path, image) in images {
            fields.text(name_without(stamps, crate::path::file_name(path))).digest(image);
        }
        Self::Image(fields.finish())
    }

    pub fn with_outputs(self, outputs: impl IntoIterator<Item = Digest>) -> Self {
        match (self, BTreeSet::from_iter(outputs)) {
            (Self::Image(listed), ids) if !ids.is_empty() => {
                let mut fields = Fields::default();
                Self::Image(ids.into_iter().fold(fields.digest(listed), Fields::digest).finish())
            }
            (unchanged, _) => unchanged,
        }
    }

    pub fn of_sources(coverage: &FileCoverage, recipe: &FileList, stamp_files: &Patterns) -> Self {
        let sources =
            file_list::digest_of(coverage.iter().filter(|file| !stamp_files.matches(&file.path)));
        Self::Sources(Fields::default().digest(sources).digest(recipe.digest()).finish())
    }
}

/// The facts about a build that are small enough to send with every request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuildFacts {
    pub product: String,
    pub component: String,
    /// HEAD at the time.
    pub commit: Option<String>,
    /// Tracked files differed from `commit`, or the build used new ones.
    pub dirty: bool,
    /// The commit's message asks for a full run, so no earlier pass counts.
    pub asks_full_run: bool,
    pub built_at: Micros,
    pub fingerprint: Fingerprint,
    #[serde(rename = "sight")]
    pub watch_level: WatchLevel,
    pub artifacts: Vec<Artifact>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Output>,
    /// The names in each ELF file's symbol table. They are not on the target, so they count only
    /// for a test that opens the file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub symbol_tables: BTreeMap<String, Digest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stamps: Vec<Stamp>,
}

impl BuildFacts {
    /// The commit that was built, if it was exactly one.
    pub fn revision(&self) -> Option<&str> {
        self.commit.as_deref().filter(|_| !self.dirty)
    }

    /// Whether the fingerprint speaks for this file.
    pub fn has_made(&self, file: &str) -> bool {
        self.artifacts.iter().any(|it| it.path == file)
            || self.outputs.iter().any(|it| it.path == file)
    }

    /// The ELF files that put the same bytes on the target as in `earlier`, but whose symbols
    /// differ.
    pub fn renamed_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a str> {
        let tables = self.symbol_tables.iter().filter(|_| self.fingerprint == earlier.fingerprint);
        let renamed = tables.filter(|(file, now)| {
            earlier.has_made(file) && earlier.symbol_tables.get(*file) != Some(*now)
        });
        renamed.map(|(file, _)| file.as_str())
    }

    /// Whether the fingerprint moves with anything that the build reads.
    pub fn sees_all(&self) -> bool {
        matches!(self.fingerprint, Fingerprint::Image(_)) || self.watch_level == WatchLevel::Watched
    }
}

/// The content of a coverage XML.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BuildRecord {
    pub facts: BuildFacts,
    pub coverage: FileCoverage,
    /// What else went into the build, each by a digest: the command, variables, the toolchain,
    /// files outside the repository, and objects that no current dependency file explains.
    pub recipe: FileList,
    /// Only for a product with function coverage, and only if its image could be taken apart.
    pub image_parts: Option<ImageParts>,
    pub checkout: Checkout,
}

/// A build record with its lists replaced by their digests.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    #[serde(flatten)]
    pub facts: BuildFacts,
    pub coverage: Digest,
    pub recipe: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "anatomy")]
    pub image_parts: Option<Digest>,
    pub checkout: CheckoutRef,
}

impl Build {
    pub fn documents(&self) -> impl Iterator<Item = Digest> + use<> {
        [self.coverage, self.recipe]
            .into_iter()
            .chain(self.image_parts)
            .chain(self.checkout.documents())
    }
}

impl BuildRecord {
    pub fn to_build(&self, documents: &mut Documents) -> Build {
        self.to_build_in(self.checkout.to_ref(documents), documents)
    }

    /// The same build, set in a later state of its checkout.
    pub fn to_build_in(&self, checkout: CheckoutRef, documents: &mut Documents) -> Build {
        let (coverage, recipe) = (documents.add(&self.coverage), documents.add(&self.recipe));
        let image_parts = self.image_parts.as_ref().map(|image_parts| documents.add(image_parts));
        Build { facts: self.facts.clone(), coverage, recipe, image_parts, checkout }
    }
}

/// The other files that a build used, which it thereby claims for its product.
pub fn claims<'a>(
    coverage: &FileCoverage,
    other_files: &'a classify::OtherFiles,
) -> Vec<(&'a str, &'a str, Seen)> {
    let unclaimed = other_files.iter().filter(|file| file.role == classify::OtherFile::Unclaimed);
    let used =
        unclaimed.filter_map(|file| Some((&*file.path, &*file.id, coverage.use_of(&file.path)?)));
    used.filter(|(_, _, seen)| *seen != Seen::Perhaps).collect()
}
