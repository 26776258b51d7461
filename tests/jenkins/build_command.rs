//! Pipelines hand their parameters to a build command in environment variables.

use testsieve_test_support::Project;

#[test]
fn a_variable_that_only_the_command_names_is_part_of_the_fingerprint() {
    let project = Project::copy_of("docs/example-three-repositories/modem");
    project.write("testsieve.toml", "[products.gateway]\n");
    project.commit("Name no artifacts");
    let fingerprint = |name: &str, value: &str| {
        let script = r#"rm -rf out
            testsieve build -p gateway -o ../dep.xml -- sh -c 'make -s CC="cc -DA=$FIRST -DB=${SECOND}"'
            grep '<fingerprint of="sources"' ../dep.xml"#;
        project.with_env(name, value).sh(script).stdout
    };
    let plain = fingerprint("UNNAMED", "1");
    assert_eq!(fingerprint("UNNAMED", "2"), plain);
    assert_ne!(fingerprint("FIRST", "1"), plain);
    assert_ne!(fingerprint("SECOND", "1"), plain);
}
