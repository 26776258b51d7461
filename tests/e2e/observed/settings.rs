//! How Robot was started counts: its command, its options and the rig's variables.

use testsieve_test_support::Ran;

use super::case::{Case, case};
use super::scene::{Scene, Tests, Way, assert_covers, failing, selected};

fn needing_mock() -> Case {
    case("*** Variables ***\n${MODE}  real", "Should Be Equal  ${MODE}  mock").counting_for_all()
}

#[test]
fn the_command_that_starts_robot_counts() {
    let config =
        "[run]\none-process = true\nrobot = ['robot', '-v', 'MODE:mock']\nrebot = ['rebot']";
    let case = needing_mock().editing("/testsieve.toml", "MODE:mock", "MODE:real");
    Scene::new(Way::Run, config, vec![case]).check();
}

#[test]
fn a_rigs_variables_count() {
    let config =
        "[run]\none-process = true\nrigs = ['left']\n[rigs.left]\nvariables = { MODE = 'mock' }";
    let case = needing_mock().editing("/testsieve.toml", "'mock'", "'real'");
    Scene::new(Way::Run, config, vec![case]).check();
}

#[test]
fn robot_options_count() {
    let mocked = needing_mock().setting("ROBOT_OPTIONS", "-v MODE:real");
    Scene::new(Way::ArgumentFile, "", vec![mocked])
        .with_env("ROBOT_OPTIONS", "-v MODE:mock")
        .check();

    let tagged = case("", "Should Contain  ${TEST TAGS}  mock").counting_for_all();
    let case = tagged.setting("ROBOT_OPTIONS", "--settag real");
    Scene::new(Way::Run, "[run]\none-process = true", vec![case])
        .with_env("ROBOT_OPTIONS", "--settag mock")
        .check();
}

/// Runs the selection with further options for Robot, and returns what `record` says.
fn pass_with(scene: &Scene, options: &str) -> String {
    scene.project.sh(&format!(
        "testsieve select -p p --all --format robot > ../args
        robot -d ../results -l NONE -r NONE {options} -A ../args"
    ));
    scene.project.sh("testsieve record -p p ../results/output.xml 2>&1").stdout
}

#[test]
fn a_pass_in_a_mock_mode_is_no_proof_for_the_real_one() {
    let scene = Scene::new(Way::ArgumentFile, "", vec![needing_mock()]);
    scene.build();
    pass_with(&scene, "-v MODE:mock");
    assert_covers(&scene.selected(), &failing(&scene.project, ""));
}

#[test]
fn a_variable_that_each_run_is_given_voids_passes_until_it_is_declared_volatile() {
    let scene = Scene::new(Way::ArgumentFile, "", vec![case("", "Should Be True  ${PORT} > 0")]);
    scene.build();
    pass_with(&scene, "-v PORT:4001");
    let said = pass_with(&scene, "-v PORT:4002");
    assert!(said.contains("volatile") && said.contains("PORT"), "{said}");
    assert_covers(&scene.selected(), &failing(&scene.project, ""));

    scene.project.append("testsieve.toml", "volatile = ['PORT']\n");
    scene.project.commit("Exempt the port");
    let said = pass_with(&scene, "-v PORT:4003");
    assert!(!said.contains("volatile"), "{said}");
    assert_eq!(scene.selected(), Tests::new());
}

#[test]
fn no_secret_is_stored_nor_its_plain_hash() {
    let secrets = ["env-4711", "option-4712", "file-4713"];
    // Robot logs no value here, so any that turns up is testsieve's doing.
    let steps = "Should Not Be Empty  %{PIN}\nShould Not Be Empty  ${PASSWORD}\n\
                 Evaluate  len(open(os.environ['HOME'] + '/token').read())";
    let case = case("", steps).file("/../token", secrets[2]);
    let scene = Scene::new(Way::ArgumentFile, "volatile = ['PASSWORD']", vec![case]);
    let scene = scene.with_env("PIN", secrets[0]);
    scene.build();
    pass_with(&scene, &format!("-v PASSWORD:{}", secrets[1]));
    assert_eq!(scene.selected(), Tests::new());
    let with_other_pin = selected(&scene.project.with_env("PIN", "0"), &[]);
    assert!(with_other_pin.contains("tests.case00.suite.user"), "the PIN was not observed");

    // Once more without the exemption, so that the option is part of what is kept.
    scene.project.replace("testsieve.toml", "volatile = ['PASSWORD']", "");
    scene.project.sh("mv ../results/output.xml ../first.xml");
    scene.project.append("tests/case00/suite.robot", "  No Operation\n");
    scene.project.commit("Count the password");
    pass_with(&scene, &format!("-v PASSWORD:{}", secrets[1]));

    let mut search = scene.project.command("python");
    let found = Ran::of(search.args(["-c", SEARCH]).args(secrets).arg("User")).ok().stdout;
    assert_eq!(found.trim(), "User", "only the test's name may be found");
}

/// Prints each argument that the ledger or an output holds, or whose SHA-256 it holds, packed or not.
const SEARCH: &str = r#"
import base64, hashlib, re, sqlite3, sys, zlib
def unpacked(data):
    yield data
    for bits in (47, -15):
        try: yield from unpacked(zlib.decompress(data, bits))
        except zlib.error: pass
    for word in re.findall(rb'[A-Za-z0-9+/]{40,}=*', data):
        try: yield from unpacked(base64.b64decode(word))
        except ValueError: pass
ledger = sqlite3.connect('.git/testsieve/ledger.sqlite')
stored = [open(path, 'rb').read() for path in ('../first.xml', '../results/output.xml')]
for (table,) in ledger.execute("select name from sqlite_master where type = 'table'").fetchall():
    for row in ledger.execute(f'select * from "{table}"'):
        stored += [cell if isinstance(cell, bytes) else str(cell).encode() for cell in row]
stored = b'\n'.join(part for data in stored for part in unpacked(data))
for secret in sys.argv[1:]:
    digest = hashlib.sha256(secret.encode()).digest()[:8]
    if any(form in stored for form in (secret.encode(), digest, digest.hex().encode())):
        print(secret)
"#;
