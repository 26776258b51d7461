//! Guesses the products of a repository, and how each is built.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::makefile::{Makefile, PRODUCT_VARIABLES};
use super::outputs::{Output, after_build_prefix};
use super::{Read, read_text, regex};
use crate::config::check_name;
use crate::path;

const PRODUCT_FOLDERS: [&str; 5] = ["products", "product", "boards", "board", "targets"];
const NO_PRODUCTS: &[&str] =
    &["common", "shared", "include", "template", "base", "rules", "debug", "release", "bin", "obj"];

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

impl Findings<'_> {
    fn text(&self, file: &str) -> Option<String> {
        self.files.iter().any(|known| known == file).then(|| read_text(self.read, file))
    }
}

pub struct Products<'a> {
    found: &'a Findings<'a>,
    makefile: Option<Makefile>,
    cmake_lists: Option<String>,
    /// Products whose definition also says how to build them.
    commands: BTreeMap<String, String>,
    pub names: Vec<String>,
    /// Where the names come from.
    pub origin: &'static str,
}

impl<'a> Products<'a> {
    pub fn guess(found: &'a Findings<'a>) -> Self {
        let makefile = ["GNUmakefile", "makefile", "Makefile"].iter().find_map(|it| found.text(it));
        let (makefile, cmake_lists) = (makefile.map(Makefile::new), found.text("CMakeLists.txt"));
        let variable = makefile.as_ref().and_then(|it| Some((it, it.product_variable()?)));
        let mut of_make = variable.map_or(Vec::new(), |(it, variable)| it.values_of(variable));
        let of_outputs = of_output_folders(found);
        let origin =
            if of_outputs.is_empty() { "the makefile" } else { "the build's output folders" };
        of_make.extend(of_outputs);

        let (environments, presets) = (platformio_environments(found), cmake_presets(found));
        let defconfigs = defconfigs(found, makefile.is_some());
        let keys = |commands: &BTreeMap<String, String>| commands.keys().cloned().collect();
        let sources: [(&'static str, Vec<String>); 6] = [
            ("platformio.ini", keys(&environments)),
            ("CMakePresets.json", keys(&presets)),
            ("the folders and .mk files of products or boards", of_product_folders(found)),
            ("the defconfig files", keys(&defconfigs)),
            (origin, of_make),
            (
                "the repository's name",
                vec![found.name.replace(char::is_control, " ").trim().into()],
            ),
        ];
        let usable = sources.into_iter().map(|(origin, names)| {
            let names = names.into_iter().filter(|name| check_name(name).is_ok());
            (origin, Vec::from_iter(names.collect::<BTreeSet<_>>()))
        });
        let (origin, names) = usable
            .into_iter()
            .find(|(_, names)| !names.is_empty())
            .unwrap_or(("nothing that was found", vec!["firmware".into()]));
        let mut commands: BTreeMap<_, _> =
            defconfigs.into_iter().filter(|(_, command)| !command.is_empty()).collect();
        commands.extend(presets.into_iter().chain(environments));
        Self { found, makefile, cmake_lists, commands, names, origin }
    }

    /// `is_alone`: there is no other product that a command without a choice might build instead.
    pub fn build_command(&self, product: &str, is_alone: bool) -> Option<String> {
        if let Some(command) = self.commands.get(product) {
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
                let own = |folder: &&String| {
                    let name = path::file_name(folder);
                    after_build_prefix(name).unwrap_or(name) == product
                };
                let folder = folders.find(own).cloned().unwrap_or(format!("build/{product}"));
                (format!(" -D{}", choose(variable)), folder)
            }
            _ if is_alone => (String::new(), folders.next().cloned().unwrap_or("build".into())),
            _ => return None,
        };
        let folder = shell_word(&folder);
        Some(format!("cmake -S . -B {folder}{option} && cmake --build {folder}"))
    }

    /// The images that the makefile seems to make.
    pub fn expected_images(&self, product: &str) -> Vec<String> {
        self.makefile.as_ref().map_or(Vec::new(), |makefile| makefile.images(product))
    }
}

fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./+".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

fn may_be_product(name: &str) -> bool {
    !name.starts_with(['.', '_']) && !NO_PRODUCTS.contains(&name.to_lowercase().as_str())
}

fn platformio_environments(found: &Findings) -> BTreeMap<String, String> {
    let text = found.text("platformio.ini").unwrap_or_default();
    let heading = regex(r"(?m)^\[env:([^\]\n]+)\]");
    let names = heading.captures_iter(&text).map(|heading| heading[1].trim().to_owned());
    names.map(|name| (name.clone(), format!("pio run -e {}", shell_word(&name)))).collect()
}

fn cmake_presets(found: &Findings) -> BTreeMap<String, String> {
    let text = found.text("CMakePresets.json").unwrap_or_default();
    let file: Value = serde_json::from_str(&text).unwrap_or_default();
    let all = |kind: &str| file[kind].as_array().into_iter().flatten();
    let visible = |kind: &str| all(kind).filter(|preset| preset["hidden"] != true);
    let by_name =
        all("configurePresets").filter_map(|it| Some((it["name"].as_str()?, it))).collect();
    // The first one wins.
    let for_building: BTreeMap<&str, &str> = (visible("buildPresets").rev())
        .filter_map(|it| it["configurePreset"].as_str().zip(it["name"].as_str()))
        .collect();
    let with_command = |preset: &Value| {
        let name = preset["name"].as_str()?;
        let what = match for_building.get(name) {
            Some(preset) => format!("--preset {}", shell_word(preset)),
            None => {
                let folder = binary_folder(preset, &by_name);
                let folder = folder.unwrap_or(".").replace("${sourceDir}/", "");
                shell_word(&folder.replace("${presetName}", name))
            }
        };
        Some((name.into(), format!("cmake --preset {} && cmake --build {what}", shell_word(name))))
    };
    visible("configurePresets").filter_map(with_command).collect()
}

/// The preset's own, or the first that it inherits.
fn binary_folder<'a>(preset: &'a Value, by_name: &BTreeMap<&str, &'a Value>) -> Option<&'a str> {
    const MOST_INHERITED: usize = 100;
    let mut pending = vec![preset];
    for _ in 0..MOST_INHERITED {
        let preset = pending.pop()?;
        if let Some(folder) = preset["binaryDir"].as_str() {
            return Some(folder);
        }
        let inherits = &preset["inherits"];
        let parents = inherits.as_array().map_or(std::slice::from_ref(inherits), Vec::as_slice);
        let parents = parents.iter().take(MOST_INHERITED).rev();
        pending.extend(parents.filter_map(|name| by_name.get(name.as_str()?)));
    }
    None
}

/// The command is empty unless the files lie where Kbuild looks for them.
fn defconfigs(found: &Findings, has_makefile: bool) -> BTreeMap<String, String> {
    let with_command = |file: &String| {
        let target = path::file_name(file);
        let is_kbuild = has_makefile && path::file_name(path::parent(file)) == "configs";
        let command = is_kbuild.then(|| format!("make {} && make", shell_word(target)));
        Some((target.strip_suffix("_defconfig")?.into(), command.unwrap_or_default()))
    };
    found.files.iter().filter_map(with_command).collect()
}

fn of_product_folders(found: &Findings) -> Vec<String> {
    let in_folder = |folder: &&str| -> Vec<String> {
        let inside = found.files.iter().filter_map(|file| path::below(file, folder));
        let names = inside.filter_map(|file| match file.split_once('/') {
            Some((child, _)) => Some(child),
            None => file.strip_suffix(".mk").or(file.strip_suffix(".cmake")),
        });
        names.filter(|name| may_be_product(name)).map(String::from).collect()
    };
    PRODUCT_FOLDERS.iter().map(in_folder).find(|names| !names.is_empty()).unwrap_or_else(|| {
        let platforms = found.files.iter().filter(|file| path::file_name(file) == "platform.mk");
        platforms.map(|file| path::file_name(path::parent(file)).into()).collect()
    })
}

/// `out/a/fw.elf` and `out/b/fw.elf` are two products. `out/app/app.elf` and `out/boot/boot.elf`
/// may be parts of one, and as two products each would miss the other's changes.
fn of_output_folders(found: &Findings) -> Vec<String> {
    let mut by_image: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    let mut names = Vec::new();
    for image in found.outputs.iter().filter(|output| output.is_image()) {
        let parts: Vec<&str> = path::parent(&image.path).split('/').collect();
        let named = after_build_prefix(parts[0]).map(|name| (name, parts[0].to_owned()));
        let named = named.or_else(|| Some((*parts.get(1)?, parts[..2].join("/"))));
        let Some((name, folder)) = named.filter(|(name, _)| may_be_product(name)) else { continue };
        match found.cmake_folders.iter().find(|cmake| path::is_within(&image.path, cmake)) {
            Some(cmake) => names.extend((*cmake == folder).then_some(name)),
            None => drop(by_image.entry(path::file_name(&image.path)).or_default().insert(name)),
        }
    }
    names.extend(by_image.into_values().filter(|folders| folders.len() > 1).flatten());
    names.into_iter().map(String::from).collect()
}
