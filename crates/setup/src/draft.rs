//! A first configuration. A guess that could cause a wrong skip is written as a comment.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use testsieve_config::{DEFAULT_IGNORE, RepoPath};
use testsieve_core::path;

use super::outputs::{self, Form, Output};
use super::products::{Findings, Products};
use super::suites::Suites;
use super::toml_text::{comment, key, list, pattern_for, string};
use super::{generated, regex, some_of};

/// More than this is no list of images, but a folder of something else.
const MOST_ARTIFACTS: usize = 24;
const IMAGE_VARIABLES: &[&str] = &["FIRMWARE", "FW", "IMAGE", "ELF", "BINARY"];

/// A commit id, with a version before it, or a date and time, at the end of a file's name.
static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    let stamp = r"(v?\d+(\.\d+)+[-.+_](\d+-)?)?g?[0-9a-f]{7,40}(-dirty)?|20\d{6}[-_]\d{4,6}";
    regex(&format!(r"(?<start>[-_])({stamp})(?<end>(\.[a-z][a-z0-9]*)+)$"))
});

pub struct Draft {
    pub suites: Option<Suites>,
    pub products: Vec<DraftProduct>,
    origin: &'static str,
    /// Found, but not proposed, since others were built or are the default.
    pub left_out: Vec<String>,
    /// Ignored files away from the images, which a build may or may not have made.
    strays: Vec<String>,
}

pub struct DraftProduct {
    pub name: String,
    pub build: Option<String>,
    pub artifacts: Vec<String>,
    signed: Vec<String>,
    /// The artifacts are what a build really left behind.
    pub is_built: bool,
    /// The only ELF file, which tests probably load.
    image: Option<String>,
}

impl Draft {
    /// `asked` replaces the products that were found.
    pub fn new(found: &Findings, asked: &[String]) -> Self {
        let found = &Findings { outputs: &generated::without_headers(found), ..*found };
        let guess = Products::guess(found, asked);
        let (mut names, origin) = match asked {
            [] => (guess.names.clone(), guess.origin),
            _ => (asked.to_vec(), "--product"),
        };
        names.sort();
        names.dedup();
        // A single guess that was not asked for is only another name for the same product.
        let is_renamed = guess.names == [found.name];
        let mut everyone: Vec<&str> = names
            .iter()
            .chain(guess.names.iter().filter(|_| !is_renamed))
            .chain(&guess.left_out)
            .map(|it| &**it)
            .collect();
        everyone.sort_unstable();
        everyone.dedup();
        let (owners, folders) = (guess.owners(&everyone), output_folders(found.outputs));
        let only = everyone.first().copied().filter(|_| everyone.len() == 1);
        let near_images = found.outputs.iter().filter(|it| folders.contains(top_folder(it)));
        let owned = Vec::from_iter(near_images.map(|it| (it, only.or_else(|| owners.of(it)))));
        let products = names.iter().map(|name| {
            let mut built = built_artifacts(found, name, guess.flashed(name), &owned);
            // A signature differs in every build.
            let has_elf = built.iter().any(|output| output.form == Form::Elf);
            let is_signed = |it: &mut &Output| has_elf && it.path.contains(".signed.");
            let signed = built.extract_if(.., is_signed).map(|it| it.path.clone()).collect();
            let (artifacts, images): (Vec<String>, Vec<String>) = if built.is_empty() {
                (guess.expected_images(name), guess.expected_images(name))
            } else {
                let paths = |it: &&Output| it.path.clone();
                let images = built.iter().filter(|output| output.form == Form::Elf);
                (built.iter().map(paths).collect(), images.map(paths).collect())
            };
            DraftProduct {
                name: name.clone(),
                build: guess.build_command(name, everyone.len() == 1),
                artifacts,
                signed,
                is_built: !built.is_empty(),
                image: images
                    .first()
                    .filter(|it| images.len() == 1 && !STAMP.is_match(it))
                    .cloned(),
            }
        });
        let suites = Suites::find(found.files, found.read)
            .filter(|suites| RepoPath::try_from(suites.root.clone()).is_ok());
        let strays = found.outputs.iter().filter(|output| {
            !folders.contains(top_folder(output))
                && found.files.binary_search(&output.path).is_err()
        });
        let strays = strays.map(|output| output.path.clone()).collect();
        let left_out = if asked.is_empty() { guess.left_out.clone() } else { Vec::new() };
        Self { suites, products: products.collect(), origin, left_out, strays }
    }

    pub fn to_toml(&self) -> String {
        let mut lines = vec![
            comment("Written by `testsieve init`. `testsieve doctor` checks it."),
            String::new(),
            comment(
                "Commit ids and dates are masked anyway. `doctor` finds what else differs in every build.",
            ),
            comment("stamp-symbols = []"),
            comment("stamp-files = []"),
            String::new(),
            comment(
                "A changed file that no build, test or rule claims runs everything, unless it is",
            ),
            comment("listed here. This is the default; `doctor` names candidates to add."),
            comment(&format!("ignore = {}", list(DEFAULT_IGNORE))),
            String::new(),
            comment("Shadow mode runs everything, and reports what would have been skipped."),
            comment("[full-run]"),
            comment("shadow = true"),
            String::new(),
            "[tests]".into(),
        ];
        lines.extend(match &self.suites {
            Some(Suites { root, sets, .. }) => [
                comment(&format!("Each folder or suite in it is a test set: {}.", some_of(sets))),
                format!("root = {}", string(if root.is_empty() { "." } else { root })),
            ],
            None => [
                comment("No Robot suite was found. Name the folder that `robot` is given."),
                comment("root = \"tests\""),
            ],
        });
        lines.extend([String::new(), comment(&format!("The products come from {}.", self.origin))]);
        if !self.left_out.is_empty() {
            lines.push(comment(&format!("Not built, and left out: {}.", some_of(&self.left_out))));
        }
        if !self.strays.is_empty() {
            let strays = some_of(&self.strays);
            lines
                .push(comment(&format!("Add to `artifacts` whichever goes on a target: {strays}")));
        }
        for product in &self.products {
            lines.extend(product.to_toml(self.suites.as_ref()));
            lines.push(String::new());
        }
        lines.join("\n")
    }
}

impl DraftProduct {
    fn to_toml(&self, suites: Option<&Suites>) -> Vec<String> {
        let mut lines = vec![format!("[products.{}]", key(&self.name))];
        lines.push(match &self.build {
            Some(command) => format!("build = {}", string(command)),
            None => comment(
                "build = \"\"   # the shell command that builds it, from the repository root",
            ),
        });
        let artifacts = format!("artifacts = {}", patterns(&self.artifacts));
        lines.extend(if self.is_built {
            [
                comment(
                    "The images that go on the target. `build` takes in its other final outputs too.",
                ),
                artifacts,
            ]
        } else {
            [
                comment("List the images that go on the target. Until then its sources count."),
                comment(&artifacts),
            ]
        });
        if !self.signed.is_empty() {
            lines.push(format!("signed-artifacts = {}", patterns(&self.signed)));
        }
        let Some(suites) = suites else { return lines };
        lines.push(comment(&format!("test-sets = {}   # default: all", list(&suites.sets))));
        let names_image = |name: &&String| {
            let stem = ["_FILE", "_PATH"].iter().find_map(|end| name.strip_suffix(end));
            IMAGE_VARIABLES.contains(&stem.unwrap_or(name))
        };
        let mut unset: Vec<&String> = suites.unset_variables.iter().collect();
        if let Some((image, at)) = self.image.as_ref().zip(unset.iter().position(names_image)) {
            lines.push(format!("variables.{} = {}", unset.remove(at), string(image)));
        }
        let to_fill = |name| comment(&format!("variables.{name} = \"\"   # the suites use it"));
        lines.extend(unset.into_iter().map(to_fill));
        lines
    }
}

/// The next build's files will have another stamp in their names.
fn patterns(files: &[String]) -> String {
    let mut patterns = Vec::from_iter(
        files.iter().map(|file| STAMP.replace(&pattern_for(file), "$start*$end").into_owned()),
    );
    patterns.dedup();
    list(patterns)
}

/// The outputs in `flashed`, if it has any. Otherwise the outputs of this product and of no
/// product, provided that one of its images is there.
fn built_artifacts<'a>(
    found: &Findings,
    product: &str,
    flashed: &[String],
    owned: &[(&'a Output, Option<&str>)],
) -> Vec<&'a Output> {
    let has_image = owned.iter().any(|(it, owner)| it.is_image() && *owner == Some(product));
    let is_wanted = |(output, owner): &&(&Output, Option<&str>)| match flashed {
        [] => has_image && owner.is_none_or(|owner| owner == product),
        _ => flashed.contains(&output.path),
    };
    let mut wanted: Vec<&Output> = owned.iter().filter(is_wanted).map(|(it, _)| *it).collect();
    wanted.retain(|output| output.is_image() || !path::has_extension(&output.path, &["md"]));
    if wanted.len() > MOST_ARTIFACTS {
        return Vec::new();
    }
    outputs::distinct(wanted, &[], found.read)
}

fn top_folder(output: &Output) -> &str {
    output.path.split_once('/').map_or("", |(top, _)| top)
}

/// The usual ones, and each folder at the root that has an image in it.
fn output_folders(outputs: &[Output]) -> BTreeSet<&str> {
    let with_image = outputs.iter().filter(|output| output.is_image()).map(top_folder);
    with_image.chain(["out", "output", "build", "dist", "deploy", "images"]).collect()
}
