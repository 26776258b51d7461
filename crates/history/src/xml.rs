//! What the start of an XML file says: who wrote it, and when its tests ran.

use std::io::BufReader;
use std::path::Path;

use anyhow::Result;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use testsieve_core::time::Micros;

use crate::{dates, sheet};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Robot,
    /// Made from other outputs.
    Rebot,
    Junit,
    Other,
}

pub struct Head {
    pub kind: Kind,
    /// Zero if unknown.
    pub time: Micros,
}

/// Damage is left for the format's own reader to report.
pub fn head(file: &Path) -> Result<Head> {
    let mut reader = Reader::from_reader(BufReader::new(sheet::open(file)?));
    let (mut head, mut buffer) = (Head { kind: Kind::Other, time: 0 }, Vec::new());
    loop {
        buffer.clear();
        let element = match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(element) | Event::Empty(element)) => element,
            Ok(Event::Eof) | Err(_) => return Ok(head),
            Ok(_) => continue,
        };
        let value = |name| attribute(&element, name).unwrap_or_default();
        let time = |name| dates::certain(&value(name));
        match (head.kind, element.name().0) {
            (Kind::Other, "robot") => {
                let kind =
                    if value("generator").starts_with("Rebot") { Kind::Rebot } else { Kind::Robot };
                head = Head { kind, time: time("generated").unwrap_or(0) };
            }
            // `generated` is when the file was made, which for rebot may be much later.
            (Kind::Robot | Kind::Rebot, "status") => {
                let time = time("start").or_else(|| time("starttime")).unwrap_or(head.time);
                return Ok(Head { time, ..head });
            }
            (Kind::Other | Kind::Junit, "testsuites" | "testsuite") => {
                head = Head { kind: Kind::Junit, time: time("timestamp").unwrap_or(head.time) };
            }
            (Kind::Other, _) | (Kind::Junit, "testcase") => return Ok(head),
            _ => {}
        }
    }
}

/// Empty if the element lacks it.
pub fn attribute(element: &BytesStart, name: &str) -> Result<String> {
    Ok(match element.try_get_attribute(name)? {
        Some(found) => found.normalized_value(XmlVersion::Implicit1_0)?.into_owned(),
        None => String::new(),
    })
}
