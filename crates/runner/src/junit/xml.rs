//! Writes cases as JUnit XML.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::cases::{Case, CaseResult, Suites};

type Xml = Writer<Vec<u8>>;

pub fn write(suites: &Suites) -> io::Result<Vec<u8>> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    write_group(&mut xml, "testsuites", "testsieve", suites.values().flatten(), |xml| {
        suites.iter().try_for_each(|(suite, cases)| {
            write_group(xml, "testsuite", suite, cases.iter(), |xml| {
                cases.iter().try_for_each(|case| write_case(xml, suite, case))
            })
        })
    })?;
    Ok([xml.into_inner(), b"\n".into()].concat())
}

fn write_group<'a>(
    xml: &mut Xml,
    element: &str,
    name: &str,
    cases: impl Iterator<Item = &'a Case> + Clone,
    content: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let count = |verdict| cases.clone().filter(|case| case.verdict == verdict).count().to_string();
    let seconds = cases.clone().fold(0.0, |sum, case| sum + case.seconds);
    xml.create_element(element)
        .with_attribute(("name", &*legal(name)))
        .with_attribute(("tests", &*cases.clone().count().to_string()))
        .with_attribute(("failures", &*count(CaseResult::Failed)))
        .with_attribute(("errors", &*count(CaseResult::NoResult)))
        .with_attribute(("skipped", &*count(CaseResult::Skipped)))
        .with_attribute(("time", &*format!("{seconds:.3}")))
        .write_inner_content(content)
        .map(drop)
}

fn write_case(xml: &mut Xml, suite: &str, case: &Case) -> io::Result<()> {
    let element = xml
        .create_element("testcase")
        .with_attribute(("classname", &*legal(suite)))
        .with_attribute(("name", &*legal(&case.name)))
        .with_attribute(("time", &*format!("{:.3}", case.seconds)));
    let detail = match case.verdict {
        CaseResult::Passed if case.message.is_empty() => return element.write_empty().map(drop),
        CaseResult::Passed => "system-out",
        CaseResult::Failed => "failure",
        CaseResult::NoResult => "error",
        CaseResult::Skipped => "skipped",
    };
    let message = legal(&case.message);
    let headline = message.lines().next().filter(|_| case.verdict != CaseResult::Passed);
    let write_detail = |xml: &mut Xml| {
        xml.create_element(detail)
            .with_attributes(headline.map(|headline| ("message", headline)))
            .write_text_content(BytesText::new(&message))
            .map(drop)
    };
    element.write_inner_content(write_detail).map(drop)
}

/// XML 1.0 cannot hold these characters, not even escaped.
fn legal(text: &str) -> String {
    let is_illegal = |character| matches!(character, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    text.replace(is_illegal, "\u{fffd}")
}
