//! Hashes what goes on the target.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use sha2::{Digest as _, Sha256};
use testsieve_config::{Config, Product};
use testsieve_core::build::{Artifact, BuildFacts, Fingerprint, SYMBOL, Stamp};
use testsieve_core::{Digest, Fields, File, path};
use testsieve_git::Repo;
use testsieve_image::Image;
use testsieve_system::disk::{self, RealPath};

use crate::image_parts::{self, Build};
use crate::stamps;

/// For each artifact. Symbols only explain a change, and would swell a large program's record.
const MOST_SYMBOLS: usize = 20_000;

pub struct Hashed {
    pub artifacts: Vec<Artifact>,
    pub fingerprint: Fingerprint,
    pub warnings: Vec<String>,
    pub symbols: Vec<File>,
}

/// The digest of any file's bytes, with `stamps` and the configured stamp symbols masked.
pub fn fingerprint(config: &Config, stamps: &[Stamp], content: &[u8]) -> Digest {
    let unstamped = testsieve_image::unstamped(content, &config.stamp_symbols, stamps);
    digest(&testsieve_image::fingerprint(&unstamped, &config.stamp_symbols))
}

/// Whether [`fingerprint`] masks anything.
pub fn is_stamped(config: &Config, stamps: &[Stamp], content: &[u8]) -> bool {
    fingerprint(config, stamps, content) != digest(&testsieve_image::fingerprint(content, &[]))
}

pub fn hash(build: &Build, stamps: &[Stamp]) -> Hashed {
    let (job, libraries) = (build.job, build.libraries);
    let (root, config) = (job.repo.root(), job.config);
    let mut hashed = Hashed {
        artifacts: Vec::new(),
        fingerprint: Fingerprint::Unknown(String::new()),
        warnings: Vec::new(),
        symbols: Vec::new(),
    };
    let mut missing = None;
    let mut pending = Vec::new();
    for pattern in job.product.artifacts.iter().chain(job.product.signed_artifacts.iter()) {
        let files = disk::expand(root, pattern);
        if files.is_empty() {
            missing.get_or_insert(format!("the artifact {} is missing", pattern.as_str()));
        }
        pending.extend(files);
    }
    let (mut done, mut contents) = (BTreeSet::new(), Vec::new());
    while let Some(file) = pending.pop() {
        if !done.insert(file.clone()) {
            continue;
        }
        match std::fs::read(root.join(&file)) {
            Ok(content) => {
                let image = counts(config, job.product, &file)
                    .then(|| testsieve_image::fingerprint(&content, &config.stamp_symbols));
                let mut artifact = Artifact {
                    path: file.clone(),
                    sha256: sha256(&content),
                    image: image.as_ref().map(digest),
                    masked: None,
                };
                if let Some(image) = &image {
                    let unstamped =
                        testsieve_image::unstamped(&content, &config.stamp_symbols, stamps);
                    if let Cow::Owned(unstamped) = &unstamped {
                        let masked = Some(fingerprint(config, &[], unstamped));
                        (artifact.image, artifact.masked) =
                            match image_parts::digest(build, &file, &content, stamps) {
                                None => (masked, None),
                                by_parts => (by_parts, masked),
                            };
                    }
                    let members = testsieve_image::thin_archive_members(&content).into_iter();
                    pending.extend(members.map(|member| {
                        disk::name_of(root, &root.join(path::parent(&file)).join(member))
                    }));
                    pending.extend(
                        image.needed.iter().flat_map(|needed| {
                            own_libraries(root, &file, image, needed, libraries)
                        }),
                    );
                    let symbols = testsieve_image::symbols(&unstamped, &config.stamp_symbols)
                        .into_iter()
                        .take(MOST_SYMBOLS);
                    hashed.symbols.extend(symbols.map(|symbol| {
                        File::new(
                            format!("{SYMBOL}{}", symbol.name),
                            format!("{:x}", symbol.digest),
                            (),
                        )
                    }));
                    contents.push((hashed.artifacts.len(), content));
                }
                hashed.artifacts.push(artifact);
            }
            Err(error) => {
                missing.get_or_insert(format!("cannot read the artifact {file}: {error}"));
            }
        }
    }
    follow_parts(&mut hashed.artifacts, &contents);
    hashed.artifacts.sort_by(|a, b| a.path.cmp(&b.path));
    if missing.is_none() && !job.product.artifacts.is_empty() {
        let contents = contents.iter().map(|(_, content)| &content[..]);
        let unmasked = testsieve_image::unmasked_symbols(contents, &config.stamp_symbols);
        hashed.warnings.extend(unmasked.iter().map(|symbol| symbol.describe(job.name)));
    }
    hashed.fingerprint = missing
        .map_or_else(|| Fingerprint::of_artifacts(&hashed.artifacts, stamps), Fingerprint::Unknown);
    hashed
}

/// Gives a raw, HEX or UF2 copy the digest of its image, if that counts by its parts. The copy's
/// bytes would still move with a stamp's length.
fn follow_parts(artifacts: &mut [Artifact], contents: &[(usize, Vec<u8>)]) {
    let (by_parts, others): (Vec<_>, Vec<_>) =
        contents.iter().partition(|(index, _)| artifacts[*index].masked.is_some());
    for (index, content) in others {
        let copied = by_parts.iter().find_map(|(original, image)| {
            let encoding = testsieve_image::encoding_of(image, content)?;
            Some(Fields::default().text(encoding).digest(artifacts[*original].image?).finish())
        });
        if let Some(digest) = copied {
            artifacts[*index].masked = artifacts[*index].image.replace(digest);
        }
    }
}

fn counts(config: &Config, product: &Product, file: &str) -> bool {
    !config.stamp_files.matches(file) && !product.signed_artifacts.matches_from_root(file)
}

pub fn sha256(content: &[u8]) -> String {
    Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn digest(image: &Image) -> Digest {
    blake3::Hash::from_bytes(image.digest).into()
}

/// The library on the image's own search path; else those of that name that lie nearest to it.
fn own_libraries(
    root: &Path,
    file: &str,
    image: &Image,
    needed: &str,
    libraries: &[&str],
) -> Vec<String> {
    let origin = disk::text_of(&root.join(path::parent(file)));
    let searched = image
        .search_path
        .iter()
        .map(|folder| folder.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin));
    let mut on_path = searched
        .filter_map(|folder| root.join(folder).real().ok())
        .map(|folder| folder.join(needed));
    if let Some(found) = on_path.find(|library| library.is_file()) {
        return vec![disk::name_of(root, &found)];
    }
    let named =
        libraries.iter().filter(|library| path::file_name(library) == path::file_name(needed));
    let nearness =
        |library: &str| library.split('/').zip(file.split('/')).take_while(|(a, b)| a == b).count();
    let nearest = named.clone().map(|library| nearness(library)).max();
    named.filter(|library| Some(nearness(library)) == nearest).map(ToString::to_string).collect()
}

/// Hashes recorded artifacts again. An image that was only stamped anew keeps its fingerprint and
/// gets its new SHA-256. A test job may lack the files, unless they are `required`.
pub fn recheck(
    root: &Path,
    repo: Option<&Repo>,
    config: &Config,
    facts: &mut BuildFacts,
    required: bool,
) -> Result<(), String> {
    let mut artifacts = facts.artifacts.clone();
    let mut restamped = false;
    artifacts.sort_by_key(|artifact| artifact.image.is_none());
    for artifact in &mut artifacts {
        let Ok(content) = std::fs::read(root.join(&artifact.path)) else {
            if required {
                return Err(format!("the artifact {} is missing", artifact.path));
            }
            continue;
        };
        let now = sha256(&content);
        if now != artifact.sha256 {
            let same = match artifact.masked.or(artifact.image) {
                Some(image) => {
                    let stamps = stamps::since(root, repo, config, facts, &content);
                    image == fingerprint(config, &stamps, &content)
                }
                // A signed file hides its content, so it may differ only if its image does.
                None => restamped || config.stamp_files.matches(&artifact.path),
            };
            if !same {
                return Err(format!(
                    "the artifact {} is not the one that was recorded",
                    artifact.path
                ));
            }
            (artifact.sha256, restamped) = (now, restamped || artifact.image.is_some());
        }
    }
    artifacts.sort_by(|a, b| a.path.cmp(&b.path));
    facts.artifacts = artifacts;
    Ok(())
}
