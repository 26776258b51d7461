//! Reads an event of any version. Unknown members are passed over, as the protocol demands.

use serde_json::Value;
use testsieve_core::history::PastOutcome;
use testsieve_system::credentials::stripped;

use crate::emit::OUTPUT_KEY;
use crate::{Event, Kind, Link};

const MOST_EVENT_BYTES: usize = 8 << 20;

pub fn event(json: &[u8]) -> Result<Event, String> {
    if json.len() > MOST_EVENT_BYTES {
        return Err(format!("it is larger than {} MiB", MOST_EVENT_BYTES >> 20));
    }
    let whole: Value =
        serde_json::from_slice(json).map_err(|error| format!("it is not JSON: {error}"))?;
    let kind = kind(&required(&whole, "meta.type")?);
    let id = required(&whole, "meta.id")?.to_lowercase();
    let milliseconds =
        whole["meta"]["time"].as_f64().ok_or("`meta.time` is missing, or no number")?;
    let mut event = Event {
        id,
        kind,
        time: (milliseconds as i64).saturating_mul(1000).max(1),
        ..Event::default()
    };
    if kind != Kind::Other {
        event.links = links(kind, &whole["links"])?;
        read_data(&mut event, &whole)?;
    }
    let needs_a_trigger = kind.is_of_a_test() && event.name.is_empty();
    if needs_a_trigger && event.target(Link::Execution).is_none() {
        return Err("it has no TEST_CASE_EXECUTION link".into());
    }
    event.check().map(|()| event)
}

fn kind(name: &str) -> Kind {
    match name {
        "EiffelSourceChangeCreatedEvent" => Kind::ChangeCreated,
        "EiffelSourceChangeSubmittedEvent" => Kind::ChangeSubmitted,
        "EiffelCompositionDefinedEvent" => Kind::Composition,
        "EiffelArtifactCreatedEvent" => Kind::Artifact,
        "EiffelArtifactDeployedEvent" => Kind::Deployment,
        "EiffelArtifactReusedEvent" => Kind::Reuse,
        "EiffelEnvironmentDefinedEvent" => Kind::Environment,
        "EiffelTestExecutionRecipeCollectionCreatedEvent" => Kind::Recipes,
        "EiffelTestCaseTriggeredEvent" => Kind::Triggered,
        "EiffelTestCaseStartedEvent" => Kind::Started,
        "EiffelTestCaseFinishedEvent" => Kind::Finished,
        "EiffelTestCaseCanceledEvent" => Kind::Canceled,
        _ => Kind::Other,
    }
}

fn links(kind: Kind, list: &Value) -> Result<Vec<(Link, String)>, String> {
    let mut links = Vec::new();
    for link in list.as_array().ok_or("`links` is missing, or no list")? {
        let name = link["type"].as_str().ok_or("a link has no `type`")?;
        // Before its first edition, the protocol wrote `testCaseExecution` and `elements`.
        let known = match (kind, name.replace('_', "").to_uppercase().as_str()) {
            (Kind::Started | Kind::Finished | Kind::Canceled, "TESTCASEEXECUTION") => {
                Link::Execution
            }
            (Kind::Triggered | Kind::Started, "IUT") => Link::Item,
            (Kind::Started, "ENVIRONMENT") => Link::Environment,
            (Kind::Deployment, "ARTIFACT")
            | (Kind::Artifact | Kind::Reuse, "COMPOSITION")
            | (Kind::Composition, "ELEMENT" | "ELEMENTS") => Link::Part,
            (Kind::Reuse, "REUSEDARTIFACT") => Link::Reused,
            (Kind::ChangeCreated, "BASE") => Link::Previous,
            (Kind::ChangeSubmitted, "CHANGE") => Link::Change,
            (Kind::ChangeSubmitted | Kind::Composition | Kind::Artifact, "PREVIOUSVERSION") => {
                Link::Previous
            }
            _ => continue,
        };
        let target = link["target"].as_str().ok_or("a link has no `target`")?;
        links.push((known, target.trim().to_lowercase()));
    }
    links.sort();
    links.dedup();
    Ok(links)
}

fn read_data(event: &mut Event, whole: &Value) -> Result<(), String> {
    let data = &whole["data"];
    match event.kind {
        Kind::ChangeCreated | Kind::ChangeSubmitted => {
            let systems = ["gitIdentifier", "hgIdentifier", "svnIdentifier"];
            if let Some(found) = systems.iter().find_map(|system| data.get(system)) {
                event.name =
                    text(found.get("commitId").unwrap_or(&found["revision"])).to_lowercase();
                event.origin = stripped(&text(&found["repoUri"]));
            }
        }
        Kind::Composition => {
            let (name, version) = (required(whole, "data.name")?, text(&data["version"]));
            event.name = if version.is_empty() { name } else { format!("{name}@{version}") };
        }
        // Version 1 names an artifact as Maven does.
        Kind::Artifact if data.get("gav").is_some() => {
            let [group, name, version] =
                ["groupId", "artifactId", "version"].map(|key| text(&data["gav"][key]));
            event.name = format!("pkg:maven/{group}/{name}@{version}");
        }
        Kind::Artifact => event.name = required(whole, "data.identity")?,
        Kind::Environment => {
            event.name = required(whole, "data.name")?;
            (event.origin, event.rig) =
                (stripped(&text(&data["image"])), text(&data["host"]["name"]));
        }
        Kind::Recipes => {
            for recipe in items(&data["batches"]).flat_map(|batch| items(&batch["recipes"])) {
                let id = text(&recipe["id"]).to_lowercase();
                let asked = entry(&recipe["constraints"], "environment").filter(|_| !id.is_empty());
                event.asked.extend(asked.map(|environment| (id, environment)));
            }
            event.links.extend(event.asked.keys().map(|id| (Link::Recipe, id.clone())));
        }
        Kind::Triggered => read_test(event, whole)?,
        Kind::Started => {
            event.rig = entry(&data["customData"], "rig").unwrap_or_default();
            // In 2016 there was no trigger yet, and this event named the test.
            if data.get("testCase").is_some() && event.target(Link::Execution).is_none() {
                read_test(event, whole)?;
            }
        }
        Kind::Finished => {
            event.verdict = Some(verdict(whole)?);
            event.output =
                entry(&data["customData"], OUTPUT_KEY).and_then(|digest| digest.parse().ok());
        }
        Kind::Deployment | Kind::Reuse | Kind::Canceled | Kind::Other => {}
    }
    Ok(())
}

fn read_test(event: &mut Event, whole: &Value) -> Result<(), String> {
    let data = &whole["data"];
    let given = |key| entry(&data["parameters"], key).or_else(|| entry(&data["customData"], key));
    event.name = required(whole, "data.testCase.id")?;
    event.manual = text(&data["executionType"]).eq_ignore_ascii_case("MANUAL");
    event.recipe = text(&data["recipeId"]).to_lowercase();
    event.product = given("product").unwrap_or_default();
    event.asked.extend(given("environment").map(|environment| (String::new(), environment)));
    Ok(())
}

/// A failure counts however the execution ended, a pass only if it ended well.
fn verdict(whole: &Value) -> Result<PastOutcome, String> {
    let conclusion = text(&whole["data"]["outcome"]["conclusion"]).to_uppercase();
    match required(whole, "data.outcome.verdict")?.to_uppercase().as_str() {
        "FAILED" => Ok(PastOutcome::Fail),
        "PASSED" if matches!(conclusion.as_str(), "SUCCESSFUL" | "") => Ok(PastOutcome::Pass),
        "PASSED" | "INCONCLUSIVE" => Ok(PastOutcome::Skip),
        other => Err(format!("the verdict {other:?} is not PASSED, FAILED or INCONCLUSIVE")),
    }
}

/// Empty unless it is a string or a number.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().into(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

fn required(whole: &Value, path: &str) -> Result<String, String> {
    let found = text(path.split('.').fold(whole, |value, key| &value[key]));
    if found.is_empty() { Err(format!("`{path}` is missing")) } else { Ok(found) }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// From a list of keys or names with values, or from the object that older versions have for it.
fn entry(list: &Value, key: &str) -> Option<String> {
    let pairs = items(list)
        .filter_map(|item| Some((item.get("key").or(item.get("name"))?.as_str()?, &item["value"])));
    let members =
        list.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    let (_, value) = pairs.chain(members).find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    Some(text(value)).filter(|value| !value.is_empty())
}
