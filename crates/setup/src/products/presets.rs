//! CMake's presets.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Definition, Findings, shell_word};

pub fn presets(found: &Findings) -> Vec<Definition> {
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
        let folder = binary_folder(preset, &by_name)
            .map(|folder| folder.replace("${sourceDir}/", "").replace("${presetName}", name));
        let what = match for_building.get(name) {
            Some(preset) => format!("--preset {}", shell_word(preset)),
            None => shell_word(folder.as_deref().unwrap_or(".")),
        };
        let command = format!("cmake --preset {} && cmake --build {what}", shell_word(name));
        Some(Definition { command: Some(command), folder, ..Definition::named(name.into()) })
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
