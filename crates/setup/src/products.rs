//! Guesses the products of a repository, and how each is built.

mod by_name;
mod cmake_cache;
mod esp_idf;
mod platformio;
mod presets;
mod zephyr;

use std::collections::{BTreeMap, BTreeSet};

use cmake_cache::Cache;
use testsieve_config::check_name;
use testsieve_core::path;
use zephyr::Zephyr;

use super::makefile::{Makefile, PRODUCT_VARIABLES};
use super::outputs::{Output, after_build_prefix};
use super::{Read, read_text};

/// More unbuilt products than this are a catalogue of boards, of which a team tests few.
pub const MOST_UNBUILT: usize = 4;
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const EXAMPLE_FOLDERS: &[&str] =
    &["test", "tests", "test_apps", "sample", "samples", "example", "examples", "components"];

/// What lies in a repository.
pub struct Findings<'a> {
    /// The name of its folder.
    pub name: &'a str,
    /// Sorted; tracked, or at least not ignored.
    pub files: &'a [String],
    /// Of earlier builds.
    pub outputs: &'a [Output],
    /// The folders that hold a `CMakeCache.txt`.
    pub cmake_folders: &'a [String],
    pub read: Read<'a>,
}

impl<'a> Findings<'a> {
    fn has(&self, file: &str) -> bool {
        self.files.binary_search_by(|known| known.as_str().cmp(file)).is_ok()
    }

    fn text(&self, file: &str) -> Option<String> {
        self.has(file).then(|| read_text(self.read, file))
    }

    fn builds_at_root(&self) -> bool {
        MAKEFILES.iter().chain(&["CMakeLists.txt"]).any(|file| self.has(file))
    }

    /// The folders whose `CMakeLists.txt` passes. The root is preferred, and examples come last.
    fn cmake_projects(&self, passes: impl Fn(&str, &str) -> bool) -> Vec<&'a str> {
        let lists = self.files.iter().filter(|file| path::file_name(file) == "CMakeLists.txt");
        let lists = lists.filter(|file| passes(path::parent(file), &read_text(self.read, file)));
        let mut folders: Vec<&str> = lists.map(|file| path::parent(file)).collect();
        let rank = |folder: &str| (!folder.is_empty(), is_example(folder));
        let best = folders.iter().map(|folder| rank(folder)).min();
        folders.retain(|folder| Some(rank(folder)) == best);
        folders
    }
}

/// A product, with as much as its source says of it.
#[derive(Default, Clone)]
pub struct Definition {
    name: String,
    command: Option<String>,
    /// Where its outputs go.
    folder: Option<String>,
    /// The images that a build should make.
    expected: Vec<String>,
    /// The outputs that are there and go on the target, if its build system tells.
    flashed: Vec<String>,
    is_default: bool,
}

impl Definition {
    fn named(name: String) -> Self {
        Self { name, ..Self::default() }
    }
}

/// Tells whose an output is.
pub struct Owners<'a> {
    names: BTreeSet<&'a str>,
    /// A folder that several share is nobody's.
    by_folder: BTreeMap<&'a str, Option<&'a str>>,
}

impl<'a> Owners<'a> {
    fn new(products: impl Iterator<Item = (&'a str, Option<&'a str>)>) -> Self {
        let mut owners = Self { names: BTreeSet::new(), by_folder: BTreeMap::new() };
        for (name, folder) in products {
            owners.names.insert(name);
            if let Some(folder) = folder {
                owners.by_folder.entry(folder).and_modify(|it| *it = None).or_insert(Some(name));
            }
        }
        owners
    }

    /// By its build folder, or by a name in its path: `out/NAME/`, `build-NAME/`, `fw_NAME.elf`.
    pub fn of(&self, output: &Output) -> Option<&'a str> {
        let file = &*output.path;
        let by_folder = path::ancestors(file).find_map(|folder| *self.by_folder.get(folder)?);
        let folders = path::parent(file).split('/');
        let folders = folders.flat_map(|it| [Some(it), after_build_prefix(it)]).flatten();
        let stem = path::file_name(file).rsplit_once('.').map_or("", |(stem, _)| stem);
        let ends = stem.match_indices(['_', '-']).map(|(at, _)| &stem[at + 1..]);
        let mut names = folders.chain([path::stem(file)]).chain(ends.filter(|_| output.is_image()));
        by_folder.or_else(|| names.find_map(|name| self.names.get(name).copied()))
    }
}

pub struct Products<'a> {
    found: &'a Findings<'a>,
    makefile: Option<Makefile>,
    cmake_lists: Option<String>,
    definitions: BTreeMap<String, Definition>,
    /// The products to propose. Sorted, as `left_out` is.
    pub names: Vec<String>,
    /// The products that were found too, and are not proposed.
    pub left_out: Vec<String>,
    /// Where the names come from.
    pub origin: &'static str,
}

impl<'a> Products<'a> {
    /// `asked` may name products that the repository does not.
    pub fn guess(found: &'a Findings<'a>, asked: &[String]) -> Self {
        let makefile = MAKEFILES.iter().find_map(|it| found.text(it));
        let (makefile, cmake_lists) = (makefile.map(Makefile::new), found.text("CMakeLists.txt"));
        let variable = makefile.as_ref().and_then(|it| Some((it, it.product_variable()?)));
        let mut of_make = variable.map_or(Vec::new(), |(it, variable)| it.values_of(variable));
        let of_outputs = by_name::of_output_folders(found);
        let origin =
            if of_outputs.is_empty() { "the makefile" } else { "the build's output folders" };
        of_make.extend(of_outputs);

        let (caches, zephyr) = (Cache::outermost(found), Zephyr::find(found));
        let configured = |name: String| {
            let chooses = |cache: &&Cache| {
                PRODUCT_VARIABLES.iter().any(|variable| cache.get(variable) == Some(&name))
            };
            let folder = caches.iter().find(chooses).map(|cache| cache.folder.into());
            Definition { folder, ..Definition::named(name) }
        };
        let named = |names: Vec<String>| {
            BTreeSet::from_iter(names).into_iter().map(configured).collect::<Vec<_>>()
        };
        let mut sources = vec![
            ("platformio.ini", platformio::environments(found)),
            ("Zephyr's boards", zephyr.products(&caches)),
            ("the ESP-IDF project", esp_idf::projects(found, &caches)),
            ("CMakePresets.json", presets::presets(found)),
            (
                "the folders and .mk files of products or boards",
                named(by_name::of_product_folders(found)),
            ),
            ("the defconfig files", by_name::defconfigs(found, makefile.is_some())),
            (origin, named(of_make)),
        ];
        for (_, products) in &mut sources {
            products.retain(|product| check_name(&product.name).is_ok());
        }
        sources.retain(|(_, products)| !products.is_empty());

        let own_name = found.name.replace(char::is_control, " ").trim().to_owned();
        let (origin, names, left_out) =
            choose(found, &sources).unwrap_or_else(|| match check_name(&own_name) {
                Ok(()) => ("the repository's name", vec![own_name], Vec::new()),
                Err(_) => ("nothing that was found", vec!["firmware".into()], Vec::new()),
            });
        // The first that knows a command wins.
        let mut definitions: BTreeMap<String, Definition> = BTreeMap::new();
        let boards = asked.iter().filter_map(|board| {
            zephyr.on_board(board).map(|it| Definition { name: board.clone(), ..it })
        });
        for product in sources.into_iter().flat_map(|(_, products)| products).chain(boards) {
            let known = definitions.entry(product.name.clone()).or_insert(product.clone());
            if known.command.is_none() && product.command.is_some() {
                *known = product;
            }
        }
        Self { found, makefile, cmake_lists, definitions, names, left_out, origin }
    }

    pub fn owners<'s>(&'s self, products: &[&'s str]) -> Owners<'s> {
        let folder = |name: &str| self.definitions.get(name)?.folder.as_deref();
        Owners::new(products.iter().map(|&name| (name, folder(name))))
    }

    /// Empty unless it was built, by a build system that tells what goes on the target.
    pub fn flashed(&self, product: &str) -> &[String] {
        self.definitions.get(product).map_or(&[], |definition| &definition.flashed)
    }

    /// `is_alone`: there is no other product that a command without a choice might build instead.
    pub fn build_command(&self, product: &str, is_alone: bool) -> Option<String> {
        let definition = self.definitions.get(product);
        if let Some(command) = definition.and_then(|it| it.command.as_ref()) {
            return Some(command.clone());
        }
        // The repository's name is no value for a variable.
        let is_choice = product != self.found.name || !is_alone;
        let choose = |variable: &str| format!("{variable}={}", shell_word(product));
        if let Some(makefile) = &self.makefile {
            return match makefile.product_variable() {
                Some(variable) if is_choice => Some(format!("make {}", choose(variable))),
                _ => is_alone.then(|| "make".into()),
            };
        }
        let lists = self.cmake_lists.as_ref()?;
        let variable =
            PRODUCT_VARIABLES[..4].iter().find(|it| lists.contains(&format!("${{{it}}}")));
        let mut folders = self.found.cmake_folders.iter().filter(|folder| !folder.is_empty());
        let (option, folder) = match variable {
            Some(variable) if is_choice => {
                let own = |folder: &&String| folder_name(folder) == product;
                let folder = definition.and_then(|it| it.folder.as_ref()).or(folders.find(own));
                let folder = folder.cloned().unwrap_or(format!("build/{product}"));
                (format!(" -D{}", choose(variable)), folder)
            }
            _ if is_alone => (String::new(), folders.next().cloned().unwrap_or("build".into())),
            _ => return None,
        };
        let folder = shell_word(&folder);
        Some(format!("cmake -S . -B {folder}{option} && cmake --build {folder}"))
    }

    /// The images that its build seems to make.
    pub fn expected_images(&self, product: &str) -> Vec<String> {
        match (self.definitions.get(product), &self.makefile) {
            (Some(definition), _) if !definition.expected.is_empty() => definition.expected.clone(),
            (_, makefile) => makefile.as_ref().map_or(Vec::new(), |it| it.images(product)),
        }
    }
}

/// The source, the products to propose, and the others of that source. The first source counts,
/// unless it is a catalogue from which nothing was built and another has built products.
fn choose(
    found: &Findings,
    sources: &[(&'static str, Vec<Definition>)],
) -> Option<(&'static str, Vec<String>, Vec<String>)> {
    let built_of = |products: &[Definition]| -> BTreeSet<String> {
        let owners = Owners::new(products.iter().map(|it| (&*it.name, it.folder.as_deref())));
        let images = found.outputs.iter().filter(|output| output.is_image());
        images.filter_map(|image| owners.of(image)).map(String::from).collect()
    };
    let first = sources.first()?;
    let is_catalogue = first.1.len() > MOST_UNBUILT;
    let with_built = sources.iter().find(|(_, it)| is_catalogue && !built_of(it).is_empty());
    let (origin, products) = with_built.unwrap_or(first);
    let all: BTreeSet<String> = products.iter().map(|it| it.name.clone()).collect();
    let mut preferred = built_of(products);
    if preferred.is_empty() {
        preferred.extend(products.iter().filter(|it| it.is_default).map(|it| it.name.clone()));
    }
    let keeps_all = preferred.is_empty() || all.len() - preferred.len() <= MOST_UNBUILT;
    let (names, left_out) = all.into_iter().partition(|it| keeps_all || preferred.contains(it));
    Some((origin, names, left_out))
}

fn is_example(file: &str) -> bool {
    file.split('/').any(|folder| EXAMPLE_FOLDERS.contains(&folder))
}

/// `red` for both `build/red` and `build-red`.
fn folder_name(folder: &str) -> &str {
    let name = path::file_name(folder);
    after_build_prefix(name).unwrap_or(name)
}

fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./+".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
