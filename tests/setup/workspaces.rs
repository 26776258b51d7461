//! Scratch builds in west's and repo's workspaces, whose modules git does not track.

use serde_json::json;
use testsieve_test_support::Project;

use crate::projects::{SUITE, complaints, doctor};

/// Like Zephyr, it finds the workspace from its own folder, and the application as one module there.
/// It also leaves its marks on the modules.
const KERNEL_SCRIPT: &str = r#"set -e
out=$PWD/$1
cd -P "$(dirname "$0")"
top=$PWD; until [ -d "$top/.west" ] || [ -d "$top/.repo" ]; do top=$(dirname "$top"); done
git describe --always --dirty > version.txt
mkdir -p "$out"
cc -I"$top/modules/hal/acme" -I"$top/sdk" -c "$top/$APP/main.c" -o "$out/main.o"
cc "$out/main.o" kernel.c -o "$out/fw.elf"
"#;

/// The repository lies at `place` in the workspace, and builds into `out` from its root.
fn workspace(marker: &str, place: &str, out: &str) -> (Project, Project) {
    let start = Project::empty();
    start.sh(&format!(
        "rm -rf .git; mkdir -p {marker} {place} build sdk; git init -qb main {place}"
    ));
    let (top, kernel) = (start.clone(), start.root.join("kernel").display().to_string());
    top.write(&format!("{marker}/config"), format!("[manifest]\npath = {place}\n"));
    top.write("kernel/build.sh", KERNEL_SCRIPT);
    top.write("kernel/kernel.c", "int kernel;\n");
    top.write("kernel/version.txt", "none\n");
    top.write("modules/hal/acme/hal.h", "#define PINS 4\n");
    top.write("sdk/sdk.h", "");
    top.write("build/fw.elf", "the user's own build");
    for module in ["kernel", "modules/hal/acme"] {
        top.sh(&format!("cd {module}; git init -q; git add .; git commit -qm Start"));
        if marker == ".west" {
            top.sh(&format!("git -C {module} branch manifest-rev"));
        }
    }
    if marker == ".repo" {
        top.sh(&format!(
            "mkdir .repo/projects; mv kernel/.git .repo/projects/kernel.git
            ln -s ../.repo/projects/kernel.git kernel/.git
            mv {place}/.git .repo/projects/app.git; ln -s ../../.repo/projects/app.git {place}/.git"
        ));
    }
    let project = top.at(place).with_env("KERNEL_BASE", &kernel).with_env("APP", place);
    let config = format!(
        "[products.p]\nbuild = 'sh $KERNEL_BASE/build.sh {out}'\nartifacts = ['{out}/fw.elf']\n"
    );
    project.write("testsieve.toml", config);
    project.write("main.c", "#include \"hal.h\"\nint main(void) { return PINS; }\n");
    project.write("west.yml", "manifest:\n");
    project.write("tests/boot.robot", SUITE);
    project.write(".gitignore", "/build\n/out\n/kernel\n/modules\n/.west\n");
    project.commit("Start");
    (top, project)
}

fn scratch_builds_work(marker: &str, place: &str, out: &str) -> Project {
    let (top, project) = workspace(marker, place, out);
    let outside = "find kernel/ modules sdk build -type f | sort | xargs cksum";
    let before = top.sh(outside).stdout;

    let report = doctor(&project, &[], 0);
    for check in ["build", "stamps", "artifacts"] {
        assert_eq!(complaints(&report, check), [""; 0]);
    }

    project.sh("echo '// A note' >> main.c; git add main.c");
    assert_eq!(project.affected(&["--exact"]), [""; 0]);
    project.commit("Comment");
    project.sh("echo 'int more = 1;' >> main.c; git add main.c");
    project.testsieve(&["affected", "--exact"]).ok().says("built before and after");
    project.commit("Change");

    let totals = project.testsieve(&["replay", "HEAD~2", "--format", "json"]).ok().json();
    let counts = ["retest_all", "image_changed", "failed_builds"].map(|key| totals[key].clone());
    assert_eq!(json!(counts), json!([2, 1, 0]));
    assert_eq!(top.sh(outside).stdout, before);
    project
}

#[test]
fn wests_modules_beside_the_repository() {
    let project = scratch_builds_work(".west", "app", "../build");
    project.sh("echo '# Newer modules' >> west.yml; echo '// More' >> main.c; git add .");
    project.testsieve(&["affected", "--exact"]).ok().says("p stays flagged: west.yml changes");
    project.commit("Update");
    project.testsieve(&["replay", "HEAD~"]).ok().says("today's modules");

    // Builds that were kept are not those of other modules.
    project.sh("cd ../modules/hal/acme; echo broken > hal.h; git commit -qam Break");
    let totals = project.testsieve(&["replay", "HEAD~", "--format", "json"]).ok().json();
    assert_eq!(totals["failed_builds"], 1);
}

#[test]
fn wests_modules_inside_the_repository() {
    let project = scratch_builds_work(".west", ".", "out");
    project.write("modules/hal/acme/blob.bin", "a radio's firmware");
    assert!(!project.testsieve(&["init", "--stdout"]).ok().stdout.contains("blob.bin"));
}

#[test]
fn repos_projects_with_their_git_directories_at_the_top() {
    scratch_builds_work(".repo", "vendor/app", "out");
}
