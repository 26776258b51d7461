//! What differs in every run, workspace or machine is no reason to run.

use testsieve_test_support::{Project, Sidecar, binary};

use super::case::case;
use super::outside::patched_package;
use super::scene::{Scene, Tests, Way, assert_covers, failing, selected};

const BENCH: &str = "\
import os, pty, subprocess, tempfile, time

def talk_over_serial():
    controller, device = pty.openpty()
    with open(os.ttyname(device), 'wb', buffering=0) as port:
        port.write(b'ping')
    assert os.read(controller, 4) == b'ping'

def keep_notes():
    with tempfile.TemporaryDirectory() as folder:
        with open(folder + '/note', 'w') as note:
            note.write(str(time.time()))
        assert os.listdir(folder) == ['note'] and open(folder + '/note').read()
    with open('serial.log', 'a') as log:
        log.write(f\"{os.environ['BUILD_NUMBER']} {time.time()}\\n\")
    assert open('serial.log').read() and open('/proc/uptime').read()

def boot_image():
    assert subprocess.check_output(['./fw.bin']).startswith(b'built')
";
const STEPS: &str = "Talk Over Serial\nKeep Notes\nBoot Image\nLog  %{BUILD_NUMBER} in %{WORKSPACE}\n\
    Create File  ${OUTPUT DIR}/trace.txt  %{BUILD_NUMBER}\nGet File  ${OUTPUT DIR}/trace.txt\n\
    Create File  out/state.txt  %{BUILD_NUMBER}\nGet File  out/state.txt";
const FIRMWARE: &str = "int puts(const char *);\nconst char build_stamp[32] = STAMP;\n\
    int main(void) { puts(build_stamp); }\n";

/// The next job in that workspace, with a newly stamped image.
fn job(project: &Project, number: u32) -> Project {
    let job = project
        .with_env("BUILD_NUMBER", &number.to_string())
        .with_env("WORKSPACE", project.root.to_str().unwrap());
    job.build("p");
    job
}

fn clone(project: &Project, name: &str) -> Project {
    project.sh(&format!("git clone -q . ../{name}"));
    project.at(&format!("../{name}"))
}

/// Has the compiler and git, but no Robot, and none of the rig's packages or variables.
fn agent(rig: &Project, sidecar: &Sidecar) -> Project {
    let mut agent = clone(rig, "agent");
    agent.env.clear();
    agent.sh("mkdir ../agent-home ../agent-bin
        for tool in sh git cc as ld; do ln -s \"$(command -v $tool)\" ../agent-bin; done");
    let path = format!("{}:{}", binary().parent().unwrap().display(), agent.outside("agent-bin"));
    sidecar.serving(&agent).with_env("HOME", &agent.outside("agent-home")).with_env("PATH", &path)
}

fn check(way: Way) {
    let cases = vec![
        case("Library  bench.py", STEPS).file("bench.py", BENCH).file("/src/main.c", FIRMWARE),
        patched_package(),
        case("", "Should Be Equal  %{REGION}  EU"),
    ];
    let mut scene = Scene::new(way, "", cases).with_virtual_environment();
    let sidecar = Sidecar::start(&scene.project);
    scene = scene.with_env("TESTSIEVE_SERVER", &sidecar.url).with_env("REGION", "EU");
    let rig = scene.project.clone();
    rig.write("build.sh", r#"cc -DSTAMP="\"built $BUILD_NUMBER\"" -o fw.bin src/main.c"#);
    rig.replace("testsieve.toml", "echo 1 > fw.bin", "sh build.sh");
    rig.replace("testsieve.toml", "[products", "stamp-symbols = ['build_stamp']\n[products");
    rig.append(".gitignore", "*.log\n");
    scene.build();
    scene.project = job(&rig, 1);
    scene.pass();

    rig.write("CODEOWNERS", "* @radio\n");
    rig.commit("Name the owners");
    assert_eq!(selected(&job(&rig, 2), &[]), Tests::new(), "on the next commit");
    assert_eq!(selected(&job(&clone(&rig, "second"), 3), &[]), Tests::new(), "elsewhere");
    let agent = job(&agent(&rig, &sidecar), 4);
    assert_eq!(selected(&agent, &[]), Tests::new(), "on the agent");

    // The agent learns of the rig's changes from any run there, even one without their users.
    rig.replace("../installed/case01_rig/__init__.py", "good", "bad");
    let changed = job(&rig, 5).with_env("REGION", "US");
    changed.sh(if way == Way::Run {
        "testsieve run -p p --all --output-dir ../results -- --suite aloof"
    } else {
        "testsieve select -p p --all --format robot > ../args
        robot -d ../results -l NONE -r NONE --suite aloof -A ../args
        testsieve record -p p ../results/output.xml"
    });
    let (selected, failing) = (selected(&agent, &[]), failing(&changed, ""));
    assert_eq!(failing.len(), 2, "{failing:?}");
    assert_covers(&selected, &failing);
    assert!(!selected.contains("tests.case00.suite.user"), "{selected:?}");
}

#[test]
fn its_passes_under_run_hold_everywhere_until_the_rig_changes() {
    check(Way::Run);
}

#[test]
fn its_passes_under_the_argument_file_hold_everywhere_until_the_rig_changes() {
    check(Way::ArgumentFile);
}

#[test]
fn a_virtual_environment_in_the_workspace_moves_with_it() {
    let install = r#"python -m venv --without-pip .venv; site=$(echo .venv/lib/*/site-packages)
        python -c 'import sysconfig; print(sysconfig.get_path("purelib"))' > $site/base.pth
        echo 'print("good")' > $site/flasher.py
        first="$(printf '#!')$PWD/.venv/bin/python"
        { echo "$first"; sed 1d "$(command -v robot)"; } > .venv/bin/robot
        { echo "$first"; echo 'import flasher'; } > .venv/bin/flash; chmod +x .venv/bin/*"#;
    let activated = |project: &Project| {
        project.sh(install);
        project.with_env("PATH", &project.sh("printf %s \"$PWD/.venv/bin:$PATH\"").stdout)
    };
    let steps = "${text} =  Run  flash\nShould Be Equal  ${text}  good";
    let mut scene = Scene::new(Way::Run, "", vec![case("", steps)]);
    let sidecar = Sidecar::start(&scene.project);
    let first = sidecar.serving(&scene.project);
    first.append(".gitignore", ".venv\n");
    scene.project = activated(&first);
    scene.build();
    scene.pass();

    let second = job(&activated(&clone(&first, "second")), 2);
    first.sh("rm -r .venv");
    let ran = second.sh("testsieve run -p p --format json --output-dir ../again").json();
    assert_eq!(ran["selection"]["run"], serde_json::json!([]));
    second.sh("sed -i s/good/worse/ .venv/lib/*/site-packages/flasher.py");
    assert_covers(&selected(&second, &[]), &failing(&second, ""));
}
