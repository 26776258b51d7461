//! Writes a build record as the coverage XML, and a delta as XML.

use std::fmt::Write;

use serde::Serialize;
use testsieve_core::build::{BuildRecord, Fingerprint};
use testsieve_core::image_parts::ImageParts;
use testsieve_core::plan::Plan;
use testsieve_core::{Change, FileList, time};

/// An attribute without a value is left out.
type Attribute<'a> = (&'a str, Option<&'a str>);

struct Xml {
    text: String,
    open: Vec<&'static str>,
}

impl Xml {
    fn new() -> Self {
        Self { text: "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n".into(), open: Vec::new() }
    }

    fn tag(&mut self, name: &str, attributes: &[Attribute], end: &str) {
        self.text.extend(std::iter::repeat_n("  ", self.open.len()).chain(["<", name]));
        for (name, value) in attributes.iter().filter_map(|(name, value)| Some((name, (*value)?))) {
            self.text.extend([" ", name, "=\""]);
            let escaped = quick_xml::escape::escape(value);
            if escaped.bytes().all(|byte| byte >= b' ') {
                self.text.push_str(&escaped);
            } else {
                // A parser would turn a bare tab or line break into a space.
                for character in escaped.chars() {
                    let _ = if character < ' ' {
                        write!(self.text, "&#{};", character as u32)
                    } else {
                        self.text.write_char(character)
                    };
                }
            }
            self.text.push('"');
        }
        self.text.push_str(end);
    }

    fn empty(&mut self, name: &str, attributes: &[Attribute]) {
        self.tag(name, attributes, "/>\n");
    }

    fn within(
        &mut self,
        name: &'static str,
        attributes: &[Attribute],
        content: impl FnOnce(&mut Self),
    ) {
        self.tag(name, attributes, ">\n");
        self.open.push(name);
        content(self);
        self.open.pop();
        self.text.extend(std::iter::repeat_n("  ", self.open.len()).chain(["</", name, ">\n"]));
    }

    fn list(&mut self, name: &str, key: &str, files: &FileList) {
        files
            .iter()
            .for_each(|file| self.empty(name, &[(key, Some(&file.path)), ("id", Some(&file.id))]));
    }
}

/// The name that serde gives to a variant.
fn word(variant: impl Serialize) -> String {
    serde_json::to_value(variant)
        .ok()
        .and_then(|value| value.as_str().map(str::to_owned))
        .unwrap_or_default()
}

fn flag(value: bool) -> Option<&'static str> {
    value.then_some("true")
}

fn numbers(numbers: &[u32]) -> String {
    numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(" ")
}

pub fn write(record: &BuildRecord) -> String {
    let facts = &record.facts;
    let mut xml = Xml::new();
    let (format, built_at, watch_level) =
        (super::FORMAT.to_string(), time::iso(facts.built_at), word(facts.watch_level));
    let attributes = [
        ("format", Some(&*format)),
        ("product", Some(&facts.product)),
        ("component", Some(&facts.component)),
        ("commit", facts.commit.as_deref()),
        ("dirty", flag(facts.dirty)),
        ("asks-full-run", flag(facts.asks_full_run)),
        ("built-at", Some(&built_at)),
        ("sight", Some(&watch_level)),
    ];
    xml.within("coverage", &attributes, |xml| {
        let (of, digest, cause) = match &facts.fingerprint {
            Fingerprint::Image(digest) => ("image", Some(digest.to_string()), None),
            Fingerprint::Sources(digest) => ("sources", Some(digest.to_string()), None),
            Fingerprint::Unknown(cause) => ("unknown", None, Some(cause.as_str())),
        };
        xml.empty(
            "fingerprint",
            &[("of", Some(of)), ("digest", digest.as_deref()), ("cause", cause)],
        );
        for artifact in &facts.artifacts {
            let image = artifact.image.map(|image| image.to_string());
            let masked = artifact.masked.map(|masked| masked.to_string());
            xml.empty(
                "artifact",
                &[
                    ("path", Some(&artifact.path)),
                    ("sha256", Some(&artifact.sha256)),
                    ("image", image.as_deref()),
                    ("masked", masked.as_deref()),
                ],
            );
        }
        for output in &facts.outputs {
            let (by, id) = (word(output.by), output.id.to_string());
            let attributes =
                [("path", &output.path), ("sha256", &output.sha256), ("by", &by), ("id", &id)];
            xml.empty("output", &attributes.map(|(name, value)| (name, Some(value.as_str()))));
        }
        for (file, id) in &facts.symbol_tables {
            xml.empty("symbol-table", &[("name", Some(file)), ("id", Some(&id.to_string()))]);
        }
        for stamp in &facts.stamps {
            xml.empty("stamp", &[("form", Some(&stamp.form)), ("text", Some(&stamp.text))]);
        }
        for file in record.coverage.iter() {
            let (seen, untracked) = (word(file.role.seen), flag(!file.role.tracked));
            xml.empty(
                "file",
                &[
                    ("path", Some(&file.path)),
                    ("id", Some(&file.id)),
                    ("seen", Some(&seen)),
                    ("untracked", untracked),
                ],
            );
        }
        xml.list("recipe", "name", &record.recipe);
        record.image_parts.iter().for_each(|image_parts| write_image_parts(xml, image_parts));
        xml.list("input", "name", &record.checkout.inputs);
        for file in record.checkout.other_files.iter() {
            xml.empty(
                "leftover",
                &[
                    ("name", Some(&file.path)),
                    ("id", Some(&file.id)),
                    ("kind", Some(&word(file.role))),
                ],
            );
        }
        record
            .checkout
            .history
            .iter()
            .for_each(|commit| xml.empty("history", &[("commit", Some(commit))]));
        write_plan(xml, &record.checkout.plan);
    });
    xml.text
}

fn write_image_parts(xml: &mut Xml, image_parts: &ImageParts) {
    let static_ram = image_parts.static_ram.to_string();
    xml.within("anatomy", &[("static-ram", Some(&static_ram))], |xml| {
        xml.list("rest", "name", &image_parts.rest);
        for part in &image_parts.parts {
            let (kind, digest, refers) =
                (word(part.kind), part.digest.to_string(), numbers(&part.refers));
            let place = part.place.as_ref().map(|it| (it.start.to_string(), it.end.to_string()));
            let (from, to) = place.unzip();
            let attributes = [
                ("source", Some(&*part.source)),
                ("name", Some(&part.name)),
                ("kind", Some(&kind)),
                ("digest", Some(&digest)),
                ("refers", Some(&refers)),
                ("from", from.as_deref()),
                ("to", to.as_deref()),
            ];
            if part.functions.is_empty() {
                xml.empty("part", &attributes);
            } else {
                xml.within("part", &attributes, |xml| {
                    part.functions
                        .iter()
                        .for_each(|name| xml.empty("function", &[("name", Some(name))]));
                });
            }
        }
    });
}

fn write_plan(xml: &mut Xml, plan: &Plan) {
    let (max_age, separate) = (plan.max_age.to_string(), numbers(&plan.separate));
    let priorities = Some(&plan.priorities).filter(|own| **own != Default::default());
    let priorities = priorities.and_then(|own| serde_json::to_string(own).ok());
    let attributes = [
        ("root", Some(&*plan.root)),
        ("max-age-us", Some(&max_age)),
        ("reuse-skips", flag(plan.reuse_skips)),
        ("shadow", flag(plan.shadow)),
        ("observes-all", flag(plan.observes_all)),
        ("separate", Some(&separate)),
        ("priorities", priorities.as_deref()),
    ];
    xml.within("tests", &attributes, |xml| {
        plan.components.iter().for_each(|name| xml.empty("component", &[("name", Some(name))]));
        plan.full_run_branches
            .iter()
            .for_each(|pattern| xml.empty("full-run", &[("branch", Some(pattern))]));
        for (name, id) in &plan.settings {
            xml.empty("setting", &[("name", Some(name)), ("id", Some(&id.to_string()))]);
        }
        for (element, patterns) in [("built", &plan.built), ("volatile", &plan.volatile)] {
            patterns.iter().for_each(|it| xml.empty(element, &[("pattern", Some(it))]));
        }
        xml.list("test-file", "name", &plan.files);
        for part in &plan.pieces {
            let (file, id) = (part.file.to_string(), part.id.map(|id| id.to_string()));
            let name = Some(&*part.name).filter(|name| !name.is_empty());
            xml.empty("test-part", &[("file", Some(&file)), ("name", name), ("id", id.as_deref())]);
        }
        for set in &plan.sets {
            let after = Some(numbers(&set.after)).filter(|after| !after.is_empty());
            let attributes = [
                ("name", Some(&*set.name)),
                ("always", flag(set.always)),
                ("after", after.as_deref()),
            ];
            xml.within("set", &attributes, |xml| xml.list("set-input", "name", &set.inputs));
        }
        for suite in &plan.suites {
            let (code, files) = (suite.code.to_string(), numbers(&suite.files));
            let attributes = [
                ("source", Some(&*suite.path)),
                ("name", Some(&suite.name)),
                ("code", Some(&code)),
                ("files", Some(&files)),
                ("generates-tests", flag(suite.generates_tests)),
                ("doubt", suite.doubt.as_deref()),
            ];
            xml.within("suite", &attributes, |xml| {
                for test in &suite.tests {
                    let (code, sets) = (test.code.to_string(), numbers(&test.sets));
                    xml.empty(
                        "test",
                        &[
                            ("name", Some(&test.name)),
                            ("code", Some(&code)),
                            ("sets", Some(&sets)),
                            ("atomic", flag(test.atomic)),
                            ("skipped", flag(test.skipped)),
                            ("whole-image", flag(test.whole_image)),
                        ],
                    );
                }
            });
        }
    });
}

pub fn delta(from: &str, to: &str, fallback: Option<&str>, changes: &[Change]) -> String {
    let mut xml = Xml::new();
    let attributes =
        [("format", Some("1")), ("from", Some(from)), ("to", Some(to)), ("fallback", fallback)];
    xml.within("delta", &attributes, |xml| {
        changes.iter().for_each(|change| {
            xml.empty("file", &[("path", Some(&change.path)), ("status", Some(change.status()))])
        });
    });
    xml.text
}
