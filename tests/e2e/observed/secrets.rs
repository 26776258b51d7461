//! No secret can be read or guessed from the ledger, nor from what testsieve adds to an output.

use testsieve_core::Digest;
use testsieve_test_support::Ran;

use super::case::case;
use super::scene::{Scene, Tests, Way, selected};
use super::settings::pass_with;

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

#[test]
fn nor_is_one_that_the_selection_is_given_or_that_an_untracked_file_holds() {
    let (python, resource) = ("PIN = '4714'\n", "*** Variables ***\n${PASSWORD2}  4715\n");
    let case =
        case("Variables  secrets.py\nResource  lab.resource", "Evaluate  os.path.exists($TOKEN)")
            .file(".gitignore", "secrets.py\nlab.resource\n")
            .file("secrets.py", python)
            .file("lab.resource", resource);
    let scene = Scene::new(Way::ArgumentFile, "", vec![case]);
    scene.build();
    scene.project.sh("testsieve select -p p --variable TOKEN:4716-x --format robot > ../args
        robot -d ../results -l NONE -r NONE -A ../args
        testsieve record -p p ../results/output.xml
        cp ../results/output.xml ../first.xml");
    assert_eq!(selected(&scene.project, &["--variable", "TOKEN:4716-x"]), Tests::new());
    assert!(!selected(&scene.project, &["--variable", "TOKEN:other"]).is_empty());

    let ids = scene.project.sh("cd tests/case00; git hash-object secrets.py lab.resource").stdout;
    let of_token = Digest::of(b"4716-x").to_string();
    let guesses = [python, resource, "4716-x", &of_token, "variable ${PASSWORD2}", "User"];
    let mut search = scene.project.command("python");
    let found = Ran::of(search.args(["-c", SEARCH]).args(guesses).args(ids.lines())).ok().stdout;
    assert_eq!(found.trim(), "User", "only the test's name may be found");
}

#[test]
fn nor_is_one_that_a_script_holds_or_expands() {
    let secrets = ["ey4717.abc", "own4718.word", "XK4719QZ", "PIN4720X", "url4721.abc", "TAIL4722"];
    let script = ". ./rig.env; . ./local.sh\nlogin=own\npassword=own4718.word\necho $GITHUB_TOKEN $LAB_TICKET > /dev/null";
    let case = case("", "Run  sh ${CURDIR}/login.sh\nRun  echo '%{LAB_PASSWORD}' > /dev/null")
        .file("login.sh", script)
        .file("/local.sh", "BROKER='mqtt://lab url4721.abc'\nLOGIN='admin:x$TAIL4722'\n")
        .file("/rig.env", "LAB_CODE='a$XK4719QZ'\n");
    let scene = Scene::new(Way::ArgumentFile, "", vec![case])
        .with_env("GITHUB_TOKEN", secrets[0])
        .with_env("LAB_TICKET", secrets[0])
        .with_env("LAB_PASSWORD", "a$PIN4720X");
    scene.project.append(".gitignore", "local.sh\n");
    scene.build();
    scene.project.sh("testsieve select -p p --format robot > ../args
        robot -d ../results -l NONE -r NONE -L NONE -A ../args
        testsieve record -p p ../results/output.xml
        cp ../results/output.xml ../first.xml");
    assert_eq!(scene.selected(), Tests::new());

    let mut search = scene.project.command("python");
    let found = Ran::of(search.args(["-c", SEARCH]).args(secrets).arg("LAB_TICKET")).ok().stdout;
    assert_eq!(found.trim(), "LAB_TICKET", "only a variable's name may be found");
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
