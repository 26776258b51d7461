//! Each mistake names the file and the cause, and leaves the ledger as it was.

use crate::fixture::*;

#[test]
fn mistakes_are_named_and_change_nothing() {
    let project = passed(true);
    let output = project.run_robot("a", &["--all"], &[]);
    let xml = wrap(&project, "true");
    project.write("../cut.xml", &project.read(&output)[..1500]);
    project.write("../cut-dep.xml", &xml[..xml.len() / 2]);
    project.write("../newer.xml", xml.replace("format=\"2\"", "format=\"3\""));
    let mut rng = fastrand::Rng::with_seed(1);
    project.write("../random.d", (0..4096).map(|_| rng.u8(..)).collect::<Vec<_>>());
    project.write("../broken.toml", "[products.a]\nbuild = \n");
    let ledger = || project.sh("sha256sum .git/testsieve/ledger.sqlite").stdout;
    let before = ledger();
    let cases: &[(&[&str], &str)] = &[
        (&["select", "-p", "aa"], "unknown product `aa`"),
        (&["record", "-p", "c", &output], "unknown product `c`"),
        (&["select", "-p", "a", "--set", "onee"], "did you mean `one`?"),
        (&["select", "-p", "a", "--config", "../broken.toml"], "broken.toml:2:"),
        (&["affected", "--config", "../absent.toml"], "cannot read ../absent.toml"),
        (&["record", "-p", "a", "../cut.xml"], "../cut.xml: "),
        (&["record", "-p", "a", "../absent.xml"], "cannot read ../absent.xml"),
        (&["record", "-p", "a", "../dep.xml"], "../dep.xml: "),
        (&["collect", "-p", "a", "../random.d"], "random.d is not a dependency file"),
        (&["upload", "../cut-dep.xml"], "../cut-dep.xml is not a sound coverage XML"),
        (&["upload", "../newer.xml"], "upgrade testsieve"),
        (&["select", "-p", "b", "--build", "../dep.xml"], "a build of a, not of b"),
        (&["delta", "HEAD", "nonesuch"], "`nonesuch` is no commit"),
    ];
    for (arguments, message) in cases {
        project.testsieve(arguments).exits(2).says(message);
    }
    assert_eq!(ledger(), before);
}

#[test]
fn a_misspelt_set_or_test_root_is_an_error_and_not_an_empty_run() {
    let project = built(true);
    project.append("testsieve.toml", "test-sets = ['one', 'twoo']\n");
    project
        .testsieve(&["select", "-p", "b"])
        .exits(2)
        .says("testsieve.toml:7: unknown test set `twoo`; did you mean `two`?");
    project.append("testsieve.toml", "[tests]\nroot = 'test'\n");
    project.testsieve(&["select", "-p", "a"]).exits(2).says("no Robot suite in `test`");
}

#[test]
fn unreadable_evidence_selects_everything_and_says_why() {
    let damages = [
        ("echo damaged > .git/testsieve/ledger.sqlite", "ledger.sqlite"),
        ("truncate -s 300 .git/testsieve/builds/a-*/*.xml", "not a sound coverage XML"),
        ("rm -r .git/testsieve/builds", "no build record"),
        ("rm out/a/fw", "out/a/fw is missing"),
        ("echo damaged > .git/index", "cannot read the index"),
        ("rm -rf .git", "cannot read the git repository"),
    ];
    let original = passed(true);
    for (damage, cause) in damages {
        original.sh("rm -rf ../copy; cp -a . ../copy");
        let project = original.at("../copy");
        assert_eq!(project.owed_sets("a"), NONE);
        project.sh(damage);
        let ran = project.testsieve(&["select", "-p", "a", "--format", "json"]).ok();
        assert!(
            ran.stderr.contains(cause) && ran.json()["fallback"].as_str().unwrap().contains(cause),
            "{ran:?}"
        );
        assert_eq!(
            project.read(&project.run_robot("a", &[], &[])).matches("<test ").count(),
            4,
            "{damage}"
        );
    }
    original
        .testsieve(&["select", "-p", "a", "--build", "absent.xml"])
        .ok()
        .says("run 4 of 4")
        .says("cannot read absent.xml");
}

#[test]
fn results_wait_while_the_ledger_is_damaged() {
    let project = passed(true);
    project.write("../fail-one", "");
    let output = project.run_robot("a", &["--all"], &[]);
    project.sh("cd .git/testsieve; mv ledger.sqlite good; echo damaged > ledger.sqlite");
    project.testsieve(&["record", "-p", "a", &output]).ok().says("the results are kept");
    project.sh("cd .git/testsieve; mv good ledger.sqlite");
    assert_eq!(project.owed_sets("a"), ["one"]);
}

#[test]
fn a_damaged_coverage_xml_is_refused_or_read_but_never_crashes() {
    let xml = wrap(&small(true), "make -s P=a").into_bytes();
    let record = testsieve_wrapper::xml::read(&xml).unwrap();
    assert_eq!(testsieve_wrapper::xml::write(&record).as_bytes(), xml);
    let windows = format!("\u{feff}{}", String::from_utf8_lossy(&xml).replace('\n', "\r\n"));
    assert_eq!(testsieve_wrapper::xml::read(windows.as_bytes()).unwrap(), record);
    let zeroed = String::from_utf8_lossy(&xml)
        .lines()
        .map(|line| match line.contains("<file ") {
            true => "\0".repeat(line.len()),
            false => line.to_owned(),
        })
        .collect::<String>();
    for (damaged, cause) in [(zeroed.into_bytes(), "holds NUL"), (xml.repeat(2), "more elements")] {
        assert!(testsieve_wrapper::xml::read(&damaged).unwrap_err().cause.contains(cause));
    }
    for seed in 0..300 {
        let (mut rng, mut damaged) = (fastrand::Rng::with_seed(seed), xml.clone());
        assert!(testsieve_wrapper::xml::read(&xml[..rng.usize(..xml.len() - 1)]).is_err());
        damaged[rng.usize(..xml.len())] = rng.u8(..);
        assert!(
            testsieve_wrapper::xml::read(&damaged)
                .map_or(true, |record| record.checkout.plan.is_consistent())
        );
    }
}
