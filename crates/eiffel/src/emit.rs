//! Makes events in the versions of the Orizaba edition. A notice gives the same events, with the
//! same ids, however often it is sent.

use serde_json::{Value, json};
use testsieve_core::time::Micros;
use testsieve_core::{Digest, Fields};

use crate::{Ending, Notice, Ran, Subject};

/// Lets a ledger know its own results when they come back from the broker.
pub(crate) const OUTPUT_KEY: &str = "testsieve-output";

type Type = (&'static str, &'static str);
const RECIPES: Type = ("EiffelTestExecutionRecipeCollectionCreatedEvent", "4.3.0");
const COMPOSITION: Type = ("EiffelCompositionDefinedEvent", "3.3.0");
const ENVIRONMENT: Type = ("EiffelEnvironmentDefinedEvent", "3.3.0");
const TRIGGERED: Type = ("EiffelTestCaseTriggeredEvent", "3.5.0");
const STARTED: Type = ("EiffelTestCaseStartedEvent", "3.3.0");
const FINISHED: Type = ("EiffelTestCaseFinishedEvent", "3.3.0");
const CANCELED: Type = ("EiffelTestCaseCanceledEvent", "3.2.0");

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub id: String,
    pub routing_key: String,
    pub body: String,
}

/// The broker will never take this message. With its own words.
#[derive(Debug, thiserror::Error)]
#[error("the broker refused it for its size: {0}")]
pub struct TooLarge(pub String);

struct Writer<'a> {
    notice: &'a Notice,
    messages: Vec<Message>,
}

/// What the events of one Robot output share.
struct Output<'a> {
    digest: Digest,
    composition: String,
    environment: Option<String>,
    rig: &'a str,
    job_url: &'a str,
}

impl Notice {
    /// An event comes after those that it links to.
    pub fn messages(&self) -> Vec<Message> {
        let mut writer = Writer { notice: self, messages: Vec::new() };
        match &self.subject {
            Subject::Selection { strategy, sets } => writer.collection(strategy, sets),
            Subject::Results { output, rig, job_url, changes, tests } => {
                // Robot's clock is not this one, so the tests are laid out to end as they arrived.
                let took = |test: &Ran| (test.seconds * 1000.0).round().max(0.0) as Micros * 1000;
                let mut time =
                    tests.iter().map(took).fold(self.time, Micros::saturating_sub).max(0);
                let (composition, environment) = writer.setting(time, changes);
                let output = Output { digest: *output, composition, environment, rig, job_url };
                for test in tests {
                    let end = time.saturating_add(took(test)).min(self.time);
                    writer.execution(&output, test, time, end);
                    time = end;
                }
            }
        }
        writer.messages
    }

    fn collection_id(&self) -> String {
        uuid(Fields::default().text("collection").text(&self.selection))
    }

    fn recipe_id(&self, kind: &str, name: &str) -> String {
        uuid(Fields::default().text(kind).text(&self.selection).text(name))
    }
}

impl Writer<'_> {
    fn collection(&mut self, strategy: &str, sets: &[(String, Vec<String>)]) {
        let notice = self.notice;
        let constraints =
            pairs("key", &[("product", &notice.product), ("environment", &notice.environment)]);
        let recipe = |kind: &str, name: &str| {
            let test_case = json!({ "id": name, "tracker": kind });
            json!({ "id": notice.recipe_id(kind, name), "testCase": test_case, "constraints": constraints })
        };
        let batch = |((set, tests), priority): (&(String, Vec<String>), u32)| {
            let recipes: Vec<Value> = match tests.is_empty() {
                // No recipes would read as nothing to run.
                true => vec![recipe("test-set", set)],
                false => tests.iter().map(|test| recipe("robot", test)).collect(),
            };
            json!({ "name": set, "priority": priority, "recipes": recipes })
        };
        let strategy = if strategy.is_empty() { "everything" } else { strategy };
        let own = [
            ("testsieve-selection", &*notice.selection),
            ("product", &notice.product),
            ("build", &notice.build),
        ];
        let data = json!({
            "selectionStrategy": { "id": strategy, "tracker": "testsieve" },
            "batches": sets.iter().zip(1..).map(batch).collect::<Vec<_>>(),
            "customData": pairs("key", &own),
        });
        self.add_as(notice.collection_id(), RECIPES, notice.time, data, &[]);
    }

    /// The item under test, and the environment if it has a label.
    fn setting(&mut self, time: Micros, changes: &[String]) -> (String, Option<String>) {
        let Notice { product, build, environment, .. } = self.notice;
        let name = if product.is_empty() { "unknown product" } else { product };
        let elements: Vec<_> = changes.iter().map(|change| ("ELEMENT", change.as_str())).collect();
        let composition =
            self.add(COMPOSITION, time, json!({ "name": name, "version": build }), &elements);
        let defined = (!environment.is_empty())
            .then(|| self.add(ENVIRONMENT, time, json!({ "name": environment }), &[]));
        (composition, defined)
    }

    fn execution(&mut self, output: &Output, ran: &Ran, start: Micros, end: Micros) {
        let notice = self.notice;
        let mut data = json!({
            "testCase": { "id": ran.test, "tracker": "robot" },
            "executionType": "AUTOMATED",
            "parameters": pairs("name", &[("product", &notice.product), ("environment", &notice.environment)]),
        });
        let (collection, mut links) = (notice.collection_id(), vec![("IUT", &*output.composition)]);
        if ran.selected {
            data["recipeId"] = notice.recipe_id("robot", &ran.test).into();
            links.push(("CAUSE", &collection));
        }
        let trigger = self.add(TRIGGERED, start, data, &links);
        let execution = ("TEST_CASE_EXECUTION", &*trigger);
        let (verdict, conclusion) = match ran.ending {
            Ending::Passed => ("PASSED", "SUCCESSFUL"),
            Ending::Failed => ("FAILED", "SUCCESSFUL"),
            Ending::RigFault => ("INCONCLUSIVE", "FAILED"),
            Ending::Canceled => {
                self.add(CANCELED, end, json!({ "reason": ran.message }), &[execution]);
                return;
            }
        };
        let used = output.environment.as_deref().map(|id| ("ENVIRONMENT", id));
        let data = json!({ "executor": "Robot Framework", "customData": pairs("key", &[("rig", output.rig)]) });
        self.add(STARTED, start, data, &[execution].into_iter().chain(used).collect::<Vec<_>>());
        let mut data = json!({
            "outcome": { "verdict": verdict, "conclusion": conclusion },
            "customData": pairs("key", &[(OUTPUT_KEY, &output.digest.to_string())]),
        });
        if !ran.message.is_empty() {
            data["outcome"]["description"] = ran.message.as_str().into();
        }
        if !output.job_url.is_empty() {
            data["persistentLogs"] = json!([{ "name": "job", "uri": output.job_url }]);
        }
        self.add(FINISHED, end, data, &[execution]);
    }

    /// Returns its id.
    fn add(&mut self, kind: Type, time: Micros, data: Value, links: &[(&str, &str)]) -> String {
        let mut name = Fields::default();
        name.text(&self.notice.selection)
            .text(&self.notice.product)
            .number(self.notice.time as u64);
        if let Subject::Results { output, .. } = self.notice.subject {
            name.digest(output);
        }
        let id = uuid(name.number(self.messages.len() as u64));
        self.add_as(id.clone(), kind, time, data, links);
        id
    }

    fn add_as(
        &mut self,
        id: String,
        (name, version): Type,
        time: Micros,
        data: Value,
        links: &[(&str, &str)],
    ) {
        let serializer = concat!("pkg:cargo/testsieve@", env!("CARGO_PKG_VERSION"));
        let mut source = json!({ "name": "testsieve", "serializer": serializer });
        let domain = match self.notice.domain.as_str() {
            "" => "_",
            domain => {
                source["domainId"] = domain.into();
                domain
            }
        };
        let links = links.iter().map(|(link, target)| json!({ "type": link, "target": target }));
        let mut event = json!({
            "meta": { "id": id, "type": name, "version": version, "time": time / 1000, "source": source },
            "links": links.collect::<Vec<_>>(),
        });
        event["data"] = data;
        self.messages.push(Message {
            id,
            routing_key: format!("eiffel._.{name}._.{domain}"),
            body: event.to_string(),
        });
    }
}

/// Those that have a value.
fn pairs(key: &str, entries: &[(&str, &str)]) -> Value {
    let given = entries.iter().filter(|(_, value)| !value.is_empty());
    given.map(|(name, value)| json!({ key: name, "value": value })).collect()
}

/// Of version 4: the schemas refuse the later ones that are meant for other hashes.
fn uuid(name: &mut Fields) -> String {
    let halves = [name.finish().short(), name.text("second half").finish().short()];
    let bits = halves.map(i64::to_be_bytes).concat().try_into().expect("two halves are 16 bytes");
    uuid::Builder::from_random_bytes(bits).into_uuid().to_string()
}

/// Whether the schemas let a link lead to this id.
pub fn is_uuid(id: &str) -> bool {
    uuid::Uuid::try_parse(id).is_ok_and(|parsed| {
        parsed.to_string() == id
            && (1..=5).contains(&parsed.get_version_num())
            && parsed.get_variant() == uuid::Variant::RFC4122
    })
}
