//! The schemas in docs/ describe what the binary reads and writes.

use testsieve_test_support::{Project, source_root};

#[test]
fn the_json_schema_is_current() {
    let generated = Project::empty().testsieve(&["schema"]).ok().json();
    let stored: serde_json::Value = serde_json::from_str(
        &std::fs::read_to_string(source_root().join("docs/testsieve.schema.json")).unwrap(),
    )
    .unwrap();
    assert!(generated == stored, "run `testsieve schema > docs/testsieve.schema.json`");
    let manual = std::fs::read_to_string(source_root().join("docs/configuration.md")).unwrap();
    let tables =
        std::iter::once(&generated).chain(generated["$defs"].as_object().unwrap().values());
    for key in
        tables.filter_map(|table| table["properties"].as_object()).flat_map(|keys| keys.keys())
    {
        assert!(
            manual.contains(&format!("`{key}`")) || manual.contains(&format!("[{key}")),
            "docs/configuration.md lacks {key}"
        );
    }
}

#[test]
fn coverage_xml_follows_its_schema() {
    let project = Project::copy_of("docs/example");
    project.append("testsieve.toml", "[full-run]\nbranches = ['release/*']\n[test-sets.smoke]\ninputs = ['rigs/*.sh']\nalways = true\n");
    project.sh("testsieve build -p gateway -o ../dirty.xml; git commit -qam Clean; testsieve build -p gateway -o ../clean.xml; ! testsieve build -p gateway -o ../failed.xml -- false");
    project
        .with_env("SCHEMA", source_root().join("docs/coverage.xsd").to_str().unwrap())
        .sh("xmllint --noout --schema \"$SCHEMA\" ../*.xml");
}
