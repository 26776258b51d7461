//! Reads a build record from the coverage XML.

use std::borrow::Cow;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use quick_xml::events::{BytesStart, Event};
use serde::de::value::{Error, StrDeserializer};
use testsieve_config::check_name;
use testsieve_core::File;
use testsieve_core::build::{Artifact, BuildFacts, BuildRecord, Fingerprint, Output, Stamp, Use};
use testsieve_core::checkout::Checkout;
use testsieve_core::classify::OtherFile;
use testsieve_core::image_parts::{ImageParts, Part};
use testsieve_core::plan::{Plan, PlannedSet, PlannedSuite, PlannedTest};

#[derive(Debug, PartialEq, Eq)]
pub struct XmlError {
    pub line: usize,
    pub cause: String,
}

impl std::fmt::Display for XmlError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "line {}: {}", self.line, self.cause)
    }
}

impl std::error::Error for XmlError {}

pub fn read(bytes: &[u8]) -> Result<BuildRecord, XmlError> {
    let error = |offset: usize, cause: String| XmlError {
        line: 1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count(),
        cause,
    };
    // A crash can leave a block of zeros, which would hide the elements that stood there.
    if let Some(offset) = memchr::memchr(0, bytes) {
        return Err(error(offset, "the file is damaged, or is not UTF-8: it holds NUL".into()));
    }
    let mut reader = quick_xml::Reader::from_reader(bytes);
    read_events(&mut reader)
        .map_err(|cause| error(reader.buffer_position() as usize, cause.to_string()))
}

fn read_events(reader: &mut quick_xml::Reader<&[u8]>) -> Result<BuildRecord> {
    let mut parts: Option<Parts> = None;
    loop {
        match (reader.read_event()?, &mut parts) {
            (Event::Start(element), None) => parts = Some(Parts::new(&Element::new(&element)?)?),
            (Event::Start(element) | Event::Empty(element), Some(parts)) => {
                parts.add(&Element::new(&element)?)?
            }
            (Event::End(element), _) if element.name().as_ref() == "coverage" => break,
            (Event::Eof, Some(_)) => bail!("the file is cut off before </coverage>"),
            (Event::Eof | Event::Empty(_), None) => bail!("there is no <coverage> element"),
            _ => {}
        }
    }
    loop {
        match reader.read_event()? {
            Event::Eof => break,
            Event::Start(_) | Event::Empty(_) => bail!("more elements follow </coverage>"),
            _ => {}
        }
    }
    parts.context("there is no <coverage> element")?.finish()
}

struct Element<'a> {
    name: &'a str,
    attributes: Vec<(&'a str, Cow<'a, str>)>,
}

impl<'a> Element<'a> {
    fn new(start: &'a BytesStart) -> Result<Self> {
        let attribute = |attribute: Result<quick_xml::events::attributes::Attribute<'a>, _>| {
            let attribute = attribute?;
            Ok((attribute.key.0, attribute.normalized_value(quick_xml::XmlVersion::Implicit1_0)?))
        };
        Ok(Self {
            name: start.name().0,
            attributes: start
                .attributes()
                .with_checks(false)
                .map(attribute)
                .collect::<Result<_>>()?,
        })
    }

    fn optional(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| *name == key).map(|(_, value)| &**value)
    }

    fn text(&self, key: &str) -> Result<&str> {
        self.optional(key).with_context(|| format!("<{}> has no `{key}`", self.name))
    }

    fn converted<T, E: std::fmt::Display>(
        &self,
        key: &str,
        convert: impl Fn(&str) -> Result<T, E>,
    ) -> Result<T> {
        convert(self.text(key)?)
            .map_err(|error| anyhow!("`{key}` of <{}> is wrong: {error}", self.name))
    }

    fn parsed<T: FromStr<Err: std::fmt::Display>>(&self, key: &str) -> Result<T> {
        self.converted(key, str::parse)
    }

    fn word<T: serde::de::DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.converted(key, |word| T::deserialize(StrDeserializer::<Error>::new(word)))
    }

    fn flag(&self, key: &str) -> Result<bool> {
        self.optional(key).map_or(Ok(false), |_| self.parsed(key))
    }

    fn numbers(&self, key: &str) -> Result<Vec<u32>> {
        self.converted(key, |text| text.split_whitespace().map(str::parse).collect())
    }

    fn name(&self, key: &str) -> Result<String> {
        self.converted(key, |name| check_name(name).map(|()| name.to_owned()))
    }

    fn file<Role>(&self, key: &str, role: Role) -> Result<File<Role>> {
        Ok(File { path: self.text(key)?.into(), id: self.text("id")?.into(), role })
    }
}

struct Parts {
    facts: BuildFacts,
    coverage: Vec<File<Use>>,
    recipe: Vec<File>,
    /// The `rest` and the `parts` of [`ImageParts`].
    image_parts: Option<(Vec<File>, Vec<Part>, u64)>,
    inputs: Vec<File>,
    other_files: Vec<File<OtherFile>>,
    history: Vec<String>,
    plan: Plan,
    test_files: Vec<File>,
    set_inputs: Vec<Vec<File>>,
}

impl Parts {
    fn new(root: &Element) -> Result<Self> {
        ensure!(
            root.name == "coverage",
            "the root element is <{}>, not testsieve's <coverage>",
            root.name
        );
        let format: u32 = root.parsed("format")?;
        ensure!(
            (1..=super::FORMAT).contains(&format),
            "it has format {format}, and this testsieve reads format {}; upgrade testsieve",
            super::FORMAT
        );
        let facts = BuildFacts {
            product: root.name("product")?,
            component: root.name("component")?,
            commit: root.optional("commit").map(str::to_owned),
            dirty: root.flag("dirty")?,
            asks_full_run: root.flag("asks-full-run")?,
            built_at: root.parsed::<jiff::Timestamp>("built-at")?.as_microsecond(),
            fingerprint: Fingerprint::Unknown("the coverage XML has no <fingerprint>".into()),
            watch_level: root.word("sight")?,
            artifacts: Vec::new(),
            outputs: Vec::new(),
            symbol_tables: Default::default(),
            stamps: Vec::new(),
        };
        let (coverage, recipe, inputs, other_files, history, plan, test_files, set_inputs) =
            Default::default();
        Ok(Self {
            facts,
            coverage,
            recipe,
            image_parts: None,
            inputs,
            other_files,
            history,
            plan,
            test_files,
            set_inputs,
        })
    }

    fn add(&mut self, element: &Element) -> Result<()> {
        match element.name {
            "file" => self.coverage.push(element.file(
                "path",
                Use { seen: element.word("seen")?, tracked: !element.flag("untracked")? },
            )?),
            "recipe" => self.recipe.push(element.file("name", ())?),
            "input" => self.inputs.push(element.file("name", ())?),
            "leftover" => self.other_files.push(element.file("name", element.word("kind")?)?),
            "history" => self.history.push(element.text("commit")?.into()),
            "fingerprint" => {
                self.facts.fingerprint = match element.text("of")? {
                    "image" => Fingerprint::Image(element.parsed("digest")?),
                    "sources" => Fingerprint::Sources(element.parsed("digest")?),
                    _ => Fingerprint::Unknown(element.text("cause")?.into()),
                }
            }
            "artifact" => self.facts.artifacts.push(Artifact {
                path: element.text("path")?.into(),
                sha256: element.text("sha256")?.into(),
                image: element.optional("image").map(|_| element.parsed("image")).transpose()?,
                masked: element.optional("masked").map(|_| element.parsed("masked")).transpose()?,
            }),
            "output" => self.facts.outputs.push(Output {
                path: element.text("path")?.into(),
                sha256: element.text("sha256")?.into(),
                by: element.word("by")?,
                id: element.parsed("id")?,
            }),
            "symbol-table" => {
                self.facts
                    .symbol_tables
                    .insert(element.text("name")?.into(), element.parsed("id")?);
            }
            "stamp" => self.facts.stamps.push(Stamp {
                form: element.text("form")?.into(),
                text: element.text("text")?.into(),
            }),
            "anatomy" => {
                let static_ram = element
                    .optional("static-ram")
                    .map_or(Ok(0), |_| element.parsed("static-ram"))?;
                let earlier = self.image_parts.replace((Vec::new(), Vec::new(), static_ram));
                ensure!(earlier.is_none(), "there is more than one <anatomy>");
            }
            "rest" | "part" | "function" => self.add_to_image_parts(element)?,
            _ => self.add_to_plan(element)?,
        }
        Ok(())
    }

    fn add_to_image_parts(&mut self, element: &Element) -> Result<()> {
        let outside = || format!("<{}> is outside <anatomy>", element.name);
        let (rest, parts, _) = self.image_parts.as_mut().with_context(outside)?;
        match element.name {
            "rest" => rest.push(element.file("name", ())?),
            "part" => parts.push(Part {
                source: element.text("source")?.into(),
                name: element.text("name")?.into(),
                kind: element.word("kind")?,
                digest: element.parsed("digest")?,
                functions: Vec::new(),
                refers: element.numbers("refers")?,
                place: match element.optional("from") {
                    Some(_) => Some(element.parsed("from")?..element.parsed("to")?),
                    None => None,
                },
            }),
            _ => {
                let part = parts.last_mut().context("<function> is outside a <part>")?;
                part.functions.push(element.text("name")?.into());
            }
        }
        Ok(())
    }

    fn add_to_plan(&mut self, element: &Element) -> Result<()> {
        let plan = &mut self.plan;
        match element.name {
            "tests" => {
                plan.root = element.text("root")?.into();
                plan.max_age = element.parsed("max-age-us")?;
                plan.reuse_skips = element.flag("reuse-skips")?;
                plan.observes_all = element.flag("observes-all")?;
                if element.optional("separate").is_some() {
                    plan.separate = element.numbers("separate")?;
                }
                plan.shadow = element.flag("shadow")?;
                plan.priorities =
                    serde_json::from_str(element.optional("priorities").unwrap_or("{}"))
                        .context("`priorities` is malformed")?;
            }
            "setting" => {
                _ = plan.settings.insert(element.text("name")?.into(), element.parsed("id")?)
            }
            "built" => plan.built.push(element.text("pattern")?.into()),
            "volatile" => plan.volatile.push(element.text("pattern")?.into()),
            "full-run" => plan.full_run_branches.push(element.text("branch")?.into()),
            "component" => plan.components.push(element.name("name")?),
            "test-file" => self.test_files.push(element.file("name", ())?),
            "test-part" => plan.pieces.push(testsieve_core::suite::Piece {
                file: element.parsed("file")?,
                name: element.optional("name").unwrap_or_default().into(),
                id: element.optional("id").map(|_| element.parsed("id")).transpose()?,
            }),
            "set" => {
                plan.sets.push(PlannedSet {
                    name: element.text("name")?.into(),
                    always: element.flag("always")?,
                    inputs: Default::default(),
                    after: element
                        .optional("after")
                        .map_or(Ok(Vec::new()), |_| element.numbers("after"))?,
                });
                self.set_inputs.push(Vec::new());
            }
            "set-input" => self
                .set_inputs
                .last_mut()
                .context("<set-input> is outside a <set>")?
                .push(element.file("name", ())?),
            "suite" => plan.suites.push(PlannedSuite {
                path: element.text("source")?.into(),
                name: element.text("name")?.into(),
                code: element.parsed("code")?,
                files: element.numbers("files")?,
                generates_tests: element.flag("generates-tests")?,
                doubt: element.optional("doubt").map(str::to_owned),
                tests: Vec::new(),
            }),
            "test" => plan.suites.last_mut().context("<test> is outside a <suite>")?.tests.push(
                PlannedTest {
                    name: element.text("name")?.into(),
                    code: element.parsed("code")?,
                    sets: element.numbers("sets")?,
                    atomic: element.flag("atomic")?,
                    skipped: element.flag("skipped")?,
                    whole_image: element.flag("whole-image")?,
                },
            ),
            other => bail!("<{other}> is no element of format {}", super::FORMAT),
        }
        Ok(())
    }

    fn finish(self) -> Result<BuildRecord> {
        let mut plan = Plan { files: self.test_files.into(), ..self.plan };
        plan.sets
            .iter_mut()
            .zip(self.set_inputs)
            .for_each(|(set, inputs)| set.inputs = inputs.into());
        ensure!(!plan.components.is_empty(), "there is no <tests> element with a <component>");
        ensure!(
            plan.is_consistent(),
            "a suite or test refers to a file, part or set that is not listed"
        );
        let checkout = Checkout {
            inputs: self.inputs.into(),
            other_files: self.other_files.into(),
            plan,
            history: self.history,
        };
        let image_parts = self.image_parts.map(|(rest, parts, static_ram)| ImageParts {
            rest: rest.into(),
            parts,
            static_ram,
        });
        ensure!(
            image_parts.as_ref().is_none_or(ImageParts::is_consistent),
            "the parts of <anatomy> are out of order, or refer to one that is not listed"
        );
        Ok(BuildRecord {
            image_parts,
            facts: self.facts,
            coverage: self.coverage.into(),
            recipe: self.recipe.into(),
            checkout,
        })
    }
}
