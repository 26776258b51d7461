//! What a changed file counts for in `select`, and the thesis's cases.

use testsieve_test_support::{Project, names};

use crate::fixture::*;

/// Commits the result of `script`, builds, and says who owes tests. Then goes back.
#[track_caller]
fn owing_after(project: &Project, script: &str) -> Vec<&'static str> {
    project.sh(script);
    project.commit("Change");
    build_both(project);
    let owing = owing(project);
    project.sh("git reset -q --hard HEAD~");
    build_both(project);
    owing
}

#[test]
fn the_table_holds_with_and_without_artifacts() {
    for with_artifacts in [true, false] {
        let project = passed(with_artifacts);
        assert_eq!(owing_after(&project, "echo 'int more = 1;' >> src/a/a.c"), ["a"]);
        assert_eq!(owing_after(&project, "sed -i s/1/2/ include/shared.h"), ["a", "b"]);
        assert_eq!(owing_after(&project, "echo 'int more;' >> attic/old.c"), NONE);
        assert_eq!(owing_after(&project, "echo more >> README.md"), NONE);
        assert_eq!(owing_after(&project, "echo '# unused' > other.mk"), NONE);
        assert_eq!(owing_after(&project, "echo false >> flash.sh"), ["a", "b"]);
        assert_eq!(owing_after(&project, "chmod +x flash.sh"), ["a", "b"]);
        assert_eq!(owing_after(&project, "git rm -q flash.sh"), ["a", "b"]);
        assert_eq!(owing_after(&project, "echo x > tests/one/unnamed.c"), ["a", "b"]);
        assert_eq!(owing(&project), NONE, "reverts reuse the passes");
    }
}

#[test]
fn reasons_name_the_file() {
    let project = passed(true);
    project.append("flash.sh", "false\n");
    assert_eq!(reason(&project, "a"), "unclaimed flash.sh");
    project.sh("git checkout -q .; echo '    Log    more' >> tests/one.resource");
    assert_eq!(
        (reason(&project, "a"), project.owed_sets("a")),
        ("test-changed tests/one.resource".into(), vec!["one".into()])
    );
    project.sh("git checkout -q .; echo 'int more = 1;' >> src/a/a.c");
    assert_eq!(reason(&project, "a"), "unknown-build", "edited, and not built");
    project.build("a");
    assert_eq!(reason(&project, "a"), "product-changed src/a/a.c");
    project
        .testsieve(&["explain", "a"])
        .ok()
        .says("src/a/a.c: the product changed")
        .says("symbols that differ: more");
    project
        .testsieve(&["explain", "-p", "b", "one.suite.first"])
        .ok()
        .says("skip 1 test in one")
        .says("Passed at");
    project
        .testsieve(&["explain", "b.mk"])
        .ok()
        .says("b  used by the build -> one, two")
        .says("a  not affected");
    project.testsieve(&["explain", "Nonesuch"]).exits(2).says("no product, file, test or suite");
}

#[test]
fn a_file_that_one_build_reads_counts_for_that_product_alone() {
    let project = small(true);
    project.write("logo.txt", "one");
    project.append("src/b/b.c", "__asm__(\".data\\n.incbin \\\"logo.txt\\\"\\n.text\");\n");
    project.append("b.mk", ".DEFAULT_GOAL := out/b/fw\nout/b/b/b.o: logo.txt\n");
    project.commit("Embed");
    build_both(&project);
    pass_both(&project);
    assert_eq!(owing_after(&project, "echo two > logo.txt"), ["b"]);
    project.sh("git checkout -q HEAD~ -- src b.mk; rm -r out; echo rigs > logo.txt");
    project.commit("Use the file for something else");
    build_both(&project);
    assert_eq!(reason(&project, "a"), "unclaimed logo.txt", "a claim ends with its build");
}

#[test]
fn a_data_file_counts_for_the_tests_that_name_it() {
    let project = small(true);
    project.write("docs/frames.md", "1");
    project.append(
        "tests/two/suite.robot",
        "    File Should Exist    ${CURDIR}/../../docs/frames.md\n",
    );
    project.commit("Read a file that `ignore` matches");
    project.build("a");
    project.test("a");
    project.write("docs/frames.md", "2");
    assert_eq!(project.owed_sets("a"), ["two"]);
}

#[test]
fn a_file_that_a_variable_names_counts_for_the_product() {
    let project = built(true);
    project.append("testsieve.toml", "variables = { LIMITS = 'README.md' }\n");
    project.commit("Name a file that `ignore` matches");
    pass_both(&project);
    project.append("README.md", "more\n");
    assert_eq!((owing(&project), project.affected(&[])), (vec!["b"], vec!["b".into()]));
}

#[test]
fn a_new_suite_runs_before_it_is_committed_and_a_deleted_one_costs_nothing() {
    let project = passed(true);
    project.sh("cp tests/one/suite.robot tests/one/new.robot; git rm -q tests/two/suite.robot tests/two.resource");
    assert_eq!(tests_to_run(&project, "a", &[]), ["Tests.One.New.First", "Tests.One.New.Second"]);
}

#[test]
fn linked_suites_and_resources_count_by_their_content() {
    let project = small(true);
    project.sh("mkdir shared; git mv tests/one.resource shared; ln -s ../shared/one.resource tests; echo 'ignore = [\"shared\", \"*.md\"]' | cat - testsieve.toml > t; mv t testsieve.toml");
    project.commit("Link");
    project.build("a");
    project.test("a");
    project.append("shared/one.resource", "    Log    more\n");
    assert_eq!(project.owed_sets("a"), ["one"]);
    assert_eq!(project.affected(&[]), ["a", "b"]);
}

#[test]
fn inputs_variables_tags_and_always() {
    let project = small(true);
    project.append("testsieve.toml", "inputs = ['rigs/b/**']\nvariables = { SPEED = 1 }\nexclude = ['slow']\n[test-sets.two]\ninputs = ['cables.txt']\n");
    project.append("tests/one/suite.robot", "    [Tags]    Slow\n");
    project.sh("mkdir -p rigs/b; echo 1 > rigs/b/rig.cfg; echo 1 > cables.txt");
    project.commit("Configure");
    build_both(&project);
    assert_eq!(tests_to_run(&project, "b", &["--set", "one"]), ["Tests.One.Suite.First"]);
    pass_both(&project);
    assert_eq!(owing_after(&project, "echo 2 > rigs/b/rig.cfg"), ["b"]);
    assert_eq!(owing_after(&project, "sed -i 's/SPEED = 1/SPEED = 2/' testsieve.toml"), ["b"]);
    project.sh("echo 1 > rigs/b/untracked.cfg");
    assert_eq!(owing(&project), ["b"]);
    project.sh("echo 2 > cables.txt");
    assert_eq!(project.owed_sets("a"), ["two"]);
    project.sh("git checkout -q .; printf '[test-sets.one]\\nalways = true\\n' >> testsieve.toml");
    assert_eq!(
        (project.owed_sets("a"), reason(&project, "a")),
        (vec!["one".into()], "always".into())
    );
}

#[test]
fn the_thesis_table_2_a_build_depends_on_source_or_metafile_or_test_code() {
    let project = small(false);
    project.append("testsieve.toml", "[[metafiles]]\npath = 'versions'\nline = '^(?<product>\\w+)\\.'\n[[test-code]]\npath = '^checks/(?<module>[^/]+)/'\nneeds = 'src/{module}/**'\n");
    project.sh("printf 'a.api=1\\nb.api=1\\n' > versions; mkdir -p checks/a checks/b; touch checks/a/case checks/b/case");
    project.commit("Configure");
    build_both(&project);
    pass_both(&project);
    let edits = [
        "echo 'int more;' >> src/a/a.c",
        "sed -i s/a.api=1/a.api=2/ versions",
        "echo more >> checks/a/case",
    ];
    for row in 0..8 {
        let chosen = edits
            .iter()
            .enumerate()
            .filter(|(column, _)| row >> column & 1 == 1)
            .map(|(_, edit)| *edit);
        project.sh(&chosen.chain(["echo more >> README.md"]).collect::<Vec<_>>().join("; "));
        let expected: &[&str] = if row == 0 { &[] } else { &["a"] };
        assert_eq!(project.affected(&[]), expected, "the hook, row {row:03b}");
        assert_eq!(owing_after(&project, "true"), expected, "row {row:03b}");
    }
    assert_eq!(owing_after(&project, "echo 'format 2' >> versions"), ["a", "b"]);
}

#[test]
fn the_thesis_table_3_a_baseline_depends_on_either_component() {
    let (tests, u, m) = (small(true), small(true), small(false));
    // Unlike files make them different repositories.
    for (project, folder) in [(&u, "u"), (&m, "m")] {
        project.sh(&format!("git rm -rq tests; mkdir {folder}; git mv src include Makefile a.mk {folder}; sed -i 's|make -s|make -s -C {folder}|; s|out/|{folder}/out/|' testsieve.toml; echo out > .gitignore"));
        project.commit("Split");
    }
    tests.write("testsieve.toml", "[products.a]\ncomponents = ['u', 'm']\n");
    let build = |project: &Project, component: &str| {
        project
            .testsieve(&[
                "build",
                "-p",
                "a",
                "--component",
                component,
                "-o",
                &project.outside("dep.xml"),
            ])
            .ok();
    };
    let (u_xml, m_xml) = (u.outside("dep.xml"), m.outside("dep.xml"));
    let baseline = ["--build", &u_xml, "--build", &m_xml];
    build(&u, "u");
    build(&m, "m");
    tests.testsieve(&["record", "-p", "a", &tests.run_robot("a", &baseline, &[])]).ok();
    for (u_changed, m_changed) in [(false, false), (false, true), (true, false), (true, true)] {
        for (project, component, changed) in [(&u, "u", u_changed), (&m, "m", m_changed)] {
            project.write(
                &format!("{component}/src/a/a.c"),
                format!("int own(void) {{ return {}; }}\n", 1 + u8::from(changed)),
            );
            build(project, component);
        }
        assert_eq!(
            tests_to_run(&tests, "a", &baseline).len(),
            if u_changed || m_changed { 4 } else { 0 }
        );
    }
    tests.testsieve(&["record", "-p", "a", &tests.run_robot("a", &baseline, &[])]).ok();
    tests
        .testsieve(&["select", "-p", "a", "--build", &u_xml])
        .ok()
        .says("run 4 of 4")
        .says("no build record of component m");
    m.append("flash.sh", "false\n");
    build(&m, "m");
    assert_eq!(
        tests.select("a", &baseline)["run"][0]["reasons"][0]["path"],
        "flash.sh",
        "unclaimed in another repository"
    );
}

#[test]
fn the_thesis_5_3_1_a_discarded_build_moves_no_baseline() {
    let project = passed(false);
    project.append("src/a/a.c", "int more;\n");
    project.commit("Built and selected, but never tested");
    build_both(&project);
    assert_eq!(owing(&project), ["a"]);
    project.append("README.md", "more\n");
    project.commit("Touches no product");
    build_both(&project);
    assert_eq!(
        (owing(&project), reason(&project, "a")),
        (vec!["a"], "product-changed src/a/a.c".into())
    );
}

#[test]
fn a_test_job_elsewhere_names_its_build_and_notices_a_wrong_image() {
    let project = small(true);
    let xml = project.outside("dep.xml");
    project.testsieve(&["build", "-p", "a", "-o", &xml]).ok();
    project.sh("git clone -q --depth 1 \"file://$PWD\" ../job");
    let job = project.at("../job");
    job.testsieve(&["record", "-p", "a", &job.run_robot("a", &["--build", &xml], &[])]).ok();
    job.sh("cp -r ../project/out .");
    assert_eq!(names(&job.select("a", &["--build", &xml])["skip"], "test").len(), 4);
    job.sh("cp /bin/true out/a/fw");
    job.testsieve(&["select", "-p", "a", "--build", &xml])
        .ok()
        .says("run 4 of 4")
        .says("out/a/fw is not the one that was recorded");
    job.sh("rm -r out; echo 'int more;' >> src/a/a.c");
    job.testsieve(&["select", "-p", "a", "--build", &xml])
        .ok()
        .says("src/a/a.c changed after the build");
}

#[test]
fn line_end_conversion_is_no_change() {
    let project = passed(false);
    project.sh("git config core.autocrlf true; rm flash.sh include/shared.h; git checkout -q .; touch flash.sh include/shared.h");
    assert!(project.read("flash.sh").contains('\r'));
    assert_eq!((owing(&project), project.affected(&[])), (vec![], vec![]));
}

#[test]
fn a_host_tool_that_a_variable_names_counts_and_a_copy_of_the_image_does_not() {
    let project = built(true);
    project
        .append("testsieve.toml", "variables = { TOOL = 'out/b/tool', IMAGE = 'out/b/fw.bin' }\n");
    project.sh("echo 1 | tee out/b/tool > out/b/fw.bin");
    project.test("b");
    project.sh("echo 2 > out/b/fw.bin");
    assert_eq!(project.owed_sets("b"), NONE);
    project.sh("echo 2 > out/b/tool");
    assert_eq!(reason(&project, "b"), "product-changed out/b/tool");
}
