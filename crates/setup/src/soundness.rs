//! Whether `unclaimed = "observe"` would be sound, as far as testsieve can tell.

use std::collections::BTreeSet;

use testsieve_config::{Config, Unclaimed};

use super::test_uses::TestUses;
use super::unclaimed::Saving;
use super::{Finding, Read, pipelines, some_of};

const SETTING: &str = "`unclaimed = \"observe\"`";
const CONDITION: &str = "sound only if whatever touches the rig happens inside the observed run";

pub struct Grounds<'a> {
    pub config: &'a Config,
    pub tests: &'a TestUses,
    pub tracked: &'a [&'a str],
    pub unclaimed: &'a BTreeSet<String>,
    pub read: Read<'a>,
    /// The products whose builds may read a file unseen.
    pub unwatched: Vec<&'a str>,
    pub saving: &'a Saving,
}

impl Grounds<'_> {
    /// A warning only where the setting is in use: elsewhere nothing is at risk.
    pub fn finding(&self) -> Finding {
        let pipelines: Vec<&str> =
            self.tracked.iter().copied().filter(|it| pipelines::is_pipeline(it)).collect();
        let named = self.named_by(&pipelines);
        let is_set = self.config.unclaimed == Unclaimed::Observe;
        let verdict = match (named.is_empty(), self.tests.is_complete()) {
            (false, _) => "a pipeline names unclaimed files",
            (true, false) => "it does nothing for passes that were not observed",
            (true, true) => "testsieve sees nothing against that, but only you can be sure",
        };
        let message =
            format!("{SETTING} {} {CONDITION}; {verdict}", if is_set { "is" } else { "would be" });
        let finding = if is_set && !named.is_empty() {
            let fix = "move what the pipeline does to the rig into a step under [run], or add its files to `inputs`; add the others to `ignore`";
            Finding::warning("observe", message, fix)
        } else if is_set && !self.tests.is_complete() {
            Finding::warning(
                "observe",
                message,
                "run all tests through `testsieve run` or the argument file",
            )
        } else {
            Finding::ok("observe", message)
        };
        let of_pipelines = match (pipelines.is_empty(), named.is_empty()) {
            (true, _) => {
                vec!["no pipeline file was found; check the jobs that are defined elsewhere".into()]
            }
            (false, true) => vec![format!("no unclaimed file is named in {}", some_of(&pipelines))],
            (false, false) => named,
        };
        let idle = pipelines.iter().filter(|it| self.unclaimed.contains(**it)).collect::<Vec<_>>();
        let idle = (!idle.is_empty())
            .then(|| format!("with it, a change to {} runs nothing", some_of(idle)));
        let unwatched = (!self.unwatched.is_empty()).then(|| {
            format!("it saves nothing for {} before a watched build", some_of(&self.unwatched))
        });
        let details = [self.passes(), self.steps().into()].into_iter().chain(of_pipelines);
        finding.with(details.chain(idle).chain(unwatched).chain([self.saved()]))
    }

    fn named_by(&self, pipelines: &[&str]) -> Vec<String> {
        let describe = |pipeline: &&str| {
            let files =
                pipelines::named_by(pipeline, self.read, self.unclaimed, self.config.test_root());
            (!files.is_empty())
                .then(|| format!("{pipeline} names the unclaimed {}", some_of(files)))
        };
        pipelines.iter().filter_map(describe).collect()
    }

    fn passes(&self) -> String {
        if self.tests.observed.is_empty() {
            "no test run has been observed yet".into()
        } else if self.tests.unobserved.is_empty() {
            "every suite has been observed".into()
        } else {
            format!("not observed for every product: {}", some_of(&self.tests.unobserved))
        }
    }

    fn steps(&self) -> &'static str {
        let mut profiles = self.config.profiles.values().chain([&self.config.run]);
        if profiles.any(|it| it.set_up.iter().chain(&it.rig_set_up).any(|steps| !steps.is_empty()))
        {
            "the configuration has set-up steps, which `testsieve run` observes"
        } else {
            "the configuration has no `set-up` or `rig-set-up`, so only the tests may flash and prepare the rig"
        }
    }

    fn saved(&self) -> String {
        let Saving { commits, with_unclaimed, spared } = self.saving;
        let commits = testsieve_core::text::count(*commits, "recent commit");
        let proviso = match self.tests.is_complete() || *spared == 0 {
            true => "",
            false => ", unless an unobserved test uses their files",
        };
        format!(
            "an unclaimed file changed in {with_unclaimed} of {commits}; with the \
             setting, {spared} of those would have run nothing instead of everything{proviso}"
        )
    }
}
