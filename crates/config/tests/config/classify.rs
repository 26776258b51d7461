use testsieve_config::{Classifier, Config};
use testsieve_core::Why;
use testsieve_core::build::Seen;
use testsieve_core::classify::{OtherFile, other_file_counts};

#[test]
fn each_kind_of_file_falls_where_the_table_says() {
    let config = Config::parse("testsieve.toml", "[products.a]\ninputs = ['rigs/a/**']").unwrap();
    let classifier = Classifier::new(&config);
    let nothing = [
        "src/x.c",
        "x.S",
        "include/kconfig.h",
        "a/b.hpp",
        "README.md",
        "lib/LICENSE.txt",
        "changelog.yaml",
        "rigs/a/cfg",
    ];
    let build = [
        "Makefile",
        "a/x.mk",
        "CMakeLists.txt",
        "Kconfig.soc",
        "a.dtsi",
        "bl31.ld.S",
        "configs/a_defconfig",
        "docs/Makefile",
    ];
    let unclaimed = [
        "rigs/b/cfg",
        "notes.txt",
        "makefile.py",
        "table.def",
        "tests/helper.c",
        "tests/Makefile",
        "tests/data.bin",
        ".gitignore",
    ];
    for (files, expected) in [
        (nothing, None),
        (build, Some(OtherFile::BuildFile)),
        (unclaimed, Some(OtherFile::Unclaimed)),
    ] {
        files
            .iter()
            .for_each(|file| assert_eq!(classifier.other_file(file, false), expected, "{file}"));
    }
    assert_eq!(classifier.other_file("tests/data.bin", true), None);
    assert_eq!(
        classifier.other_file("Makefile", true),
        Some(OtherFile::BuildFile),
        "a test's claim does not speak for builds"
    );
}

#[test]
fn the_default_ignores_what_no_rig_job_uses_and_nothing_that_steers_one() {
    let config = Config::parse("testsieve.toml", "[products.a]").unwrap();
    let classifier = Classifier::new(&config);
    let ignored = ".github/CODEOWNERS MAINTAINERS.yml .mailmap .editorconfig lib/.clang-format \
        .vscode/settings.json .ruff.toml pylintrc .yamllint .markdownlint.json .checkpatch.conf NEWS \
        .github/ISSUE_TEMPLATE/bug.yml releasenotes/notes/fix.yaml release-notes/1.0.txt RELEASE_NOTES.txt";
    let counted = ".gitattributes .gitmodules .github/workflows/rig.yml .gitlab-ci.yml Jenkinsfile \
        pyproject.toml setup.cfg tox.ini requirements.txt west.yml VERSION .python-version \
        .vscode/openocd.cfg release-notes/flash.sh scripts/lint.sh owners.py news/feed.bin";
    for (files, expected) in [(ignored, None), (counted, Some(OtherFile::Unclaimed))] {
        for file in files.split(' ') {
            assert_eq!(classifier.other_file(file, false), expected, "{file}");
        }
    }
}

#[test]
fn another_products_claim_clears_only_what_this_build_would_have_shown() {
    let claims =
        [None, Some(Seen::Compiler), Some(Seen::Opened), Some(Seen::Named), Some(Seen::Perhaps)];
    let counts =
        |other_file, sees_all| claims.map(|claim| other_file_counts(other_file, sees_all, claim));
    let unclaimed = Some(Why::Unclaimed);
    assert_eq!(counts(OtherFile::BuildFile, true), [None; 5]);
    assert_eq!(counts(OtherFile::BuildFile, false), [Some(Why::BuildFile); 5]);
    assert_eq!(counts(OtherFile::Unclaimed, true), [unclaimed, None, None, None, unclaimed]);
    assert_eq!(
        counts(OtherFile::Unclaimed, false),
        [unclaimed, None, unclaimed, unclaimed, unclaimed]
    );
}
