//! A small project with the sets `power` and `radio`, and Robot outputs for it that cost no Python.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use testsieve_test_support::{Project, Sidecar, names};

use crate::http::{Reply, Request};

pub const BOTH: [&str; 2] = ["power", "radio"];
pub const NONE: [&str; 0] = [];
pub const PASS: [&str; 2] = ["PASS", "PASS"];
pub const RADIO_FAILS: [&str; 2] = ["PASS", "FAIL"];

const CONFIG: &str = r#"
[tests]
root = "tests"

[products.gateway]
build = "sh build.sh gateway"
artifacts = ["out/gateway.bin"]

[products.sensor]
build = "sh build.sh sensor"
artifacts = ["out/sensor.bin"]
"#;
const BUILD: &str = "mkdir -p out; { cat main.c; echo \"$1 $FLAVOUR\"; } > \"out/$1.bin\"\n";
const SUITE: &str = "*** Test Cases ***\nWorks\n    No Operation\n";

pub struct Firmware {
    pub project: Project,
    pub revision: String,
}

impl Firmware {
    pub fn new() -> Self {
        let project = Project::empty();
        project.write("testsieve.toml", CONFIG);
        project.write(".gitignore", "out\n");
        project.write("build.sh", BUILD);
        project.write("main.c", "int main;\n");
        BOTH.iter().for_each(|set| project.write(&format!("tests/{set}.robot"), SUITE));
        Self { revision: project.commit("Start"), project }
    }

    /// With a sidecar that knows a build of `gateway`.
    pub fn with_sidecar() -> (Self, Sidecar) {
        let firmware = Self::new();
        let sidecar = Sidecar::start(&firmware.project);
        Request::post(&sidecar, "/v1/builds", firmware.record("gateway")).send().ok();
        (firmware, sidecar)
    }

    pub fn serve(&self, database: &str, options: &[&str]) -> Sidecar {
        let options = [&["--listen", "127.0.0.1:0", "--database", database], options].concat();
        Sidecar::start_with(&self.project, &options)
    }

    /// Where the sidecar of [`Self::with_sidecar`] keeps its ledger.
    pub fn database(&self) -> String {
        self.project.outside("sidecar.sqlite")
    }

    /// Builds, and returns the coverage XML.
    pub fn record(&self, product: &str) -> String {
        self.project.testsieve(&["build", "--product", product, "--output", "../dep.xml"]).ok();
        self.project.read("../dep.xml")
    }

    pub fn question(&self) -> Value {
        json!({ "product": "gateway", "revision": self.revision })
    }

    pub fn ask(&self, sidecar: &Sidecar) -> Reply {
        Request::post(sidecar, "/v1/selections", self.question().to_string()).send()
    }

    /// The id of a new selection.
    #[track_caller]
    pub fn select(&self, sidecar: &Sidecar) -> String {
        self.ask(sidecar).json()["id"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn owed(&self, sidecar: &Sidecar) -> Vec<String> {
        names(&self.ask(sidecar).json()["test_sets"], "")
    }

    /// Selects, and records these results.
    #[track_caller]
    pub fn test(&self, sidecar: &Sidecar, statuses: [&str; 2]) -> Value {
        let output = output(&self.select(sidecar), statuses);
        Request::post(sidecar, "/v1/results", output).send().json()["outputs"][0].take()
    }

    /// Also checks that the ledger is sound.
    #[track_caller]
    pub fn results_in(&self, database: &str) -> usize {
        let said = self.project.testsieve(&["ledger", "check", "--database", database]).ok().stdout;
        said.split(' ').nth(2).unwrap().parse().unwrap()
    }
}

/// With a status for each of [`BOTH`]. No two outputs are the same file.
pub fn output(selection: &str, statuses: [&str; 2]) -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let suite = |(set, status): (&str, &str)| {
        format!(
            r#"<suite name="{}{}" source="/agent/tests/{set}.robot"><test name="Works">
<kw name="No Operation"><status status="{status}"/></kw><status status="{status}" elapsed="1800"/>
</test></suite>"#,
            set[..1].to_uppercase(),
            &set[1..]
        )
    };
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<robot generator="Robot 7.1 (Python 3.11.2 on linux)" generated="{}">
<suite name="Tests" source="/agent/tests">{}<meta name="testsieve-selection">{selection}</meta></suite>
</robot>
"#,
        COUNT.fetch_add(1, Ordering::Relaxed),
        BOTH.into_iter().zip(statuses).map(suite).collect::<String>()
    )
}
