//! Cobertura's XML.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::{Counted, Report, SourceFile, is_not_zero, line_number, without_file};

/// Limits the work, since each file is looked for in each `<source>` folder.
const MOST_SOURCES: usize = 256;

/// `None` if this is other XML.
pub fn parse(text: &str) -> Result<Option<Vec<Report>>, String> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser::default();
    let (mut depth, mut source_begins) = (0_usize, 0);
    loop {
        let before = reader.buffer_position() as usize;
        let damaged = |cause: String| format!("the XML is damaged at byte {before}: {cause}");
        match reader.read_event().map_err(|cause| damaged(cause.to_string()))? {
            Event::Start(start) if depth == 0 && start.name().0 != "coverage" => {
                return Ok(parser.has_root.then(|| vec![parser.report]));
            }
            Event::Start(start) => {
                depth += 1;
                source_begins = reader.buffer_position() as usize;
                parser.start(&start).map_err(damaged)?;
            }
            Event::End(end) => {
                depth = depth.saturating_sub(1);
                match end.name().0 {
                    "source" => {
                        let raw = text.get(source_begins..before).unwrap_or_default().trim();
                        let base = unescape(raw).map_err(|cause| damaged(cause.to_string()))?;
                        parser.report.bases.extend((!base.is_empty()).then(|| base.into()));
                        if parser.report.bases.len() > MOST_SOURCES {
                            return Err(format!(
                                "it has more than {MOST_SOURCES} <source> folders"
                            ));
                        }
                    }
                    "method" => parser.end_method(),
                    _ => {}
                }
            }
            Event::Eof if depth == 0 && parser.has_root => return Ok(Some(vec![parser.report])),
            Event::Eof => return Err("the XML is cut off".into()),
            _ => {}
        }
    }
}

#[derive(Default)]
struct Parser {
    has_root: bool,
    report: Report,
    method: Option<Counted>,
}

impl Parser {
    fn start(&mut self, element: &BytesStart) -> Result<(), String> {
        let required = |name| attribute(element, name)?.ok_or(format!("`{name}` is missing"));
        match element.name().0 {
            "coverage" => self.has_root = true,
            "class" => {
                let path = required("filename")?;
                self.report.files.push(SourceFile { path, ..SourceFile::default() });
            }
            "method" => {
                let mut name = without_file(&required("name")?).to_owned();
                // Tools write `()` for C functions too, whatever their parameters.
                let signature = attribute(element, "signature")?.unwrap_or_default();
                let is_telling = signature != "()" || name.contains("::");
                if signature.starts_with('(') && is_telling && !name.ends_with(&signature) {
                    name += &signature;
                }
                let mut ran = None;
                for key in ["line-rate", "hits"] {
                    if attribute(element, key)?.is_some_and(|n| is_not_zero(&n) == Ok(true)) {
                        ran = Some(true);
                    }
                }
                self.method = Some(Counted { name, ran, ..Counted::default() });
            }
            "line" => {
                let line = line_number(&required("number")?)?;
                let ran = is_not_zero(&required("hits")?)?;
                let file = self.report.files.last_mut().ok_or("a line lies outside all classes")?;
                file.lines_run.extend(ran.then_some(line));
                if let Some(method) = &mut self.method {
                    method.ran = method.ran.max(Some(ran));
                    method.first_line = Some(method.first_line.map_or(line, |at| at.min(line)));
                    method.last_line = method.last_line.max(Some(line));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn end_method(&mut self) {
        if let (Some(mut method), Some(file)) = (self.method.take(), self.report.files.last_mut()) {
            // Some tools list only the line on which a method begins.
            method.last_line = method.last_line.filter(|last| Some(*last) > method.first_line);
            file.functions.push(method);
        }
    }
}

fn attribute(element: &BytesStart, name: &str) -> Result<Option<String>, String> {
    let Some(found) = element.try_get_attribute(name).map_err(|cause| cause.to_string())? else {
        return Ok(None);
    };
    Ok(Some(unescape(&found.value).map_err(|cause| cause.to_string())?.into()))
}
