//! A project with the product `p` and many cases, which passes once and is then judged.

use std::collections::BTreeSet;
use std::path::Path;

use testsieve_test_support::{Project, Sidecar, names, robot_folders};

use super::case::{Case, suite};

/// Without it an unclaimed file runs everything, and no case could fail.
const UNCLAIMED: &str = "unclaimed = 'observe'";
pub const BY_TEST: &str = "granularity = 'test'";

/// Robot's options for every run.
const QUIET: &str = "--dotted --log NONE --report NONE --outputdir ../results";
/// It runs first and uses nothing, so only a change that counts for every test may select it.
const OUTSIDER: &str = "tests.aloof.user";

/// Full names in lower case.
pub type Tests = BTreeSet<String>;

/// How Robot is started, and how its results arrive.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Way {
    Run,
    ArgumentFile,
    Pabot,
    /// On a rig with only curl and Robot.
    Listener,
    Unobserved,
}

pub struct Scene {
    pub project: Project,
    way: Way,
    cases: Vec<Case>,
    _sidecar: Option<Sidecar>,
}

impl Scene {
    /// `config` continues the table `[tests]`.
    pub fn new(way: Way, config: &str, mut cases: Vec<Case>) -> Self {
        let project = Project::empty();
        let product = "[products.p]\nbuild = 'echo 1 > fw.bin'\nartifacts = ['fw.bin']";
        project.write("testsieve.toml", format!("{UNCLAIMED}\n{product}\n[tests]\n{config}\n"));
        project.write(".gitignore", "/fw.bin\n/out\n__pycache__\n.pabotsuitenames\n");
        project.write("tests/aloof.robot", suite("", "No Operation"));
        for (number, case) in cases.iter_mut().enumerate() {
            case.folder = format!("case{number:02}");
        }
        let sidecar = (way == Way::Listener).then(|| Sidecar::start(&project));
        let project = sidecar.as_ref().map_or(project.clone(), |sidecar| sidecar.serving(&project));
        Self { project, way, cases, _sidecar: sidecar }
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.project = self.project.with_env(name, value);
        self
    }

    /// Puts a folder with `robot` and `python` first on the path.
    pub fn with_programs(self, folder: &Path) -> Self {
        let path = self.project.sh("printf %s \"$PATH\"").stdout;
        self.with_env("PATH", &format!("{}:{path}", folder.display()))
    }

    /// Runs Robot in a virtual environment of its own, whose packages are in `../installed`.
    pub fn with_virtual_environment(self) -> Self {
        let python = robot_folders()[0].join("python");
        self.project.with_env("PYTHON", python.to_str().unwrap()).sh(r#"
            cd ..; "$PYTHON" -m venv --without-pip venv
            ln -s venv/lib/python*/site-packages installed
            "$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("purelib"))' > installed/base.pth
            for tool in robot rebot; do
                { echo "$(printf '#!')$PWD/venv/bin/python"; sed 1d "${PYTHON%/*}/$tool"; } > venv/bin/$tool
                chmod +x venv/bin/$tool
            done"#);
        let programs = self.project.outside("venv/bin");
        self.with_programs(Path::new(&programs))
    }

    pub fn build(&self) {
        self.cases.iter().for_each(|case| case.write(&self.project));
        self.project.commit("Start");
        self.project.build("p");
    }

    /// Every test must pass.
    pub fn pass(&self) {
        let select = "testsieve select -p p --all --format";
        let record = "testsieve record -p p ../results/output.xml";
        let id = format!(
            "id=$({select} json | python -c 'import json, sys; print(json.load(sys.stdin)[\"id\"])')"
        );
        self.project.sh(&match self.way {
            Way::Run => "testsieve run -p p --all --output-dir ../results".into(),
            Way::ArgumentFile => {
                format!("{select} robot > ../args; robot {QUIET} -A ../args; {record}")
            }
            Way::Pabot => format!(
                "{select} robot > ../args; sed '$d' ../args > ../options
                pabot --processes 2 --no-pabotlib {QUIET} -A ../options tests; {record}"
            ),
            Way::Listener => format!(
                "{id}; curl -fsS -o ../testsieve_listener.py $TESTSIEVE_SERVER/testsieve_listener.py
                env -u TESTSIEVE_SERVER robot {QUIET} --listener ../testsieve_listener.py \
                    --metadata testsieve-selection:$id tests
                curl -fsS --data-binary @../results/output.xml $TESTSIEVE_SERVER/v1/results?product=p"
            ),
            Way::Unobserved => format!("{id}; robot {QUIET} tests; {record} --selection $id"),
        });
    }

    pub fn selected(&self) -> Tests {
        selected(&self.project, &[])
    }

    /// The failures of a full run that the project's ledger never hears of.
    pub fn failing(&self) -> Tests {
        if self.way != Way::Run {
            return failing(&self.project, "");
        }
        // Only `run` has steps and rigs, so it runs in a copy with a ledger of its own.
        self.project.sh("rm -rf ../copy; cp -a . ../copy; rm -r ../copy/.git/testsieve");
        let copy = self.project.at("../copy");
        copy.build("p");
        let ran = copy.try_sh("testsieve run -p p --all --format json --output-dir ../full");
        let run = &ran.exits(1).json()["run"];
        let failed = run["tests"].as_array().unwrap().iter().filter(|it| it["state"] == "failed");
        failed.map(|test| test["test"].as_str().unwrap().to_lowercase()).collect()
    }

    pub fn check(self) {
        self.build();
        self.pass();
        self.judge();
    }

    /// Selects after each case's change alone, so that none hides behind another. The cases share
    /// nothing, so one full run with all the changes shows what each of them breaks.
    pub fn judge(mut self) {
        let mut faults = Vec::new();
        let mut expect_nothing = |when: &str, project: &Project| {
            let run = &project.select("p", &[])["run"];
            faults.extend(run.get(0).map(|test| format!("{when}, yet this runs: {test}")));
        };
        expect_nothing("nothing changed", &self.project);
        let mut selections = Vec::new();
        for case in &self.cases {
            case.apply(&mut self.project);
            self.project.commit("Change");
            selections.push(selected(&self.project, &[]));
            case.undo(&mut self.project);
        }
        self.project.commit("Undo");
        expect_nothing("every change was undone", &self.project);

        self.cases.iter().for_each(|case| case.apply(&mut self.project));
        self.project.commit("Change everything");
        let failing = self.failing();
        for (case, selected) in self.cases.iter().zip(selections) {
            let mut fault = |text: String| faults.push(format!("{}: {text}", case.what));
            let broken: Vec<_> = failing.iter().filter(|test| case.owns(test)).collect();
            if broken.is_empty() {
                fault("the change breaks no test".into());
            }
            for test in broken.into_iter().filter(|test| !selected.contains(*test)) {
                fault(format!("WRONG SKIP of {test}"));
            }
            let is_spared = |test: &&String| {
                let is_named = case.spared.iter().any(|end| test.ends_with(end));
                (case.owns(test) && is_named) || (*test == OUTSIDER && self.spares_outsider(case))
            };
            selected.iter().filter(is_spared).for_each(|test| fault(format!("needless {test}")));
        }
        let strays = failing.iter().filter(|test| !self.cases.iter().any(|case| case.owns(test)));
        faults.extend(strays.map(|test| format!("{test} fails, but belongs to no case")));
        assert!(faults.is_empty(), "{:?}:\n{}", self.way, faults.join("\n"));
    }

    fn spares_outsider(&self, case: &Case) -> bool {
        !case.counts_for_all && self.way != Way::Unobserved
    }
}

pub fn selected(project: &Project, options: &[&str]) -> Tests {
    let selection = project.select("p", options);
    assert!(selection["fallback"].is_null(), "{}", selection["fallback"]);
    names(&selection["run"], "test").iter().map(|test| test.to_lowercase()).collect()
}

/// The failures of a plain Robot run, which leaves nothing for testsieve.
pub fn failing(project: &Project, options: &str) -> Tests {
    let robot = format!("robot {QUIET} --output NONE --nostatusrc {options} tests");
    let console = project.sh(&robot).stdout;
    console.lines().filter_map(|line| line.strip_prefix("FAIL: ")).map(str::to_lowercase).collect()
}

#[track_caller]
pub fn assert_covers(selected: &Tests, failing: &Tests) {
    assert!(!failing.is_empty(), "the change breaks no test");
    assert!(failing.is_subset(selected), "{failing:?} fail, but only {selected:?} run");
}
