//! JUnit XML, for the test reports of CI servers.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::Outcome;
use super::text::{printable, text, verdict};

/// One suite, in which each input is a test case.
pub fn junit(outcomes: &[Outcome]) -> String {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    write_suites(&mut xml, outcomes).expect("writing to memory does not fail");
    String::from_utf8_lossy(xml.get_ref()).into_owned() + "\n"
}

fn write_suites(xml: &mut Writer<Vec<u8>>, outcomes: &[Outcome]) -> io::Result<()> {
    let failures = outcomes.iter().filter(|outcome| outcome.report.as_ref().is_ok_and(|report| !report.is_valid()));
    let errors = outcomes.iter().filter(|outcome| outcome.report.is_err());
    let [tests, failures, errors] = [outcomes.len(), failures.count(), errors.count()].map(|count| count.to_string());
    let totals = [("name", "jfrtool validate"), ("tests", &tests), ("failures", &failures), ("errors", &errors)];

    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals);
        suite.write_inner_content(|xml| outcomes.iter().try_for_each(|outcome| write_case(xml, outcome))).map(drop)
    })?;
    Ok(())
}

fn write_case(xml: &mut Writer<Vec<u8>>, Outcome { path, report }: &Outcome) -> io::Result<()> {
    let (element, message, body) = match report {
        Ok(report) if report.is_valid() => ("system-out", None, text(path, report)),
        Ok(report) => ("failure", Some(verdict(path, report)), text(path, report)),
        Err(why) => ("error", Some(printable(why)), printable(why)),
    };
    let name = printable(path);
    let case = xml.create_element("testcase").with_attributes([("classname", "jfrtool.validate"), ("name", &name)]);
    case.write_inner_content(|xml| {
        let element = xml.create_element(element).with_attributes(message.as_deref().map(|text| ("message", text)));
        element.write_text_content(BytesText::new(&body)).map(drop)
    })?;
    Ok(())
}
