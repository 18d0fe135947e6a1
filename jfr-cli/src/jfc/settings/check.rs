//! What a `.jfc` file must be like for its settings and controls to have a meaning.

use anyhow::anyhow;

use super::xml::{self, Element};

pub fn check(root: &Element, text: &str) -> anyhow::Result<()> {
    let checked = match root.name.as_str() {
        "configuration" => element(root),
        other => Err((root, format!("the root is <{other}>, not <configuration>"))),
    };
    checked.map_err(|(element, mistake)| anyhow!("{}: {mistake}", xml::place(text, element.offset)))
}

fn element(own: &Element) -> Result<(), (&Element, String)> {
    const EXPRESSIONS: &[&str] = &["test", "and", "or", "not"];
    // The attributes that it needs, and the children that mean something in it, with their least and most number.
    let (needed, known, least, most): (&[&str], &[&str], usize, usize) = match own.name.as_str() {
        "configuration" => (&[], &["event", "control"], 0, usize::MAX),
        "event" => (&["name"], &["setting"], 0, usize::MAX),
        "control" => (&[], &["selection", "text", "flag", "condition"], 0, usize::MAX),
        "selection" => (&["name", "default"], &["option"], 1, usize::MAX),
        "condition" => (&["name"], EXPRESSIONS, 0, 1),
        "and" | "or" => (&[], EXPRESSIONS, 1, usize::MAX),
        "not" => (&[], EXPRESSIONS, 1, 1),
        "test" => (&["name", "operator", "value"], EXPRESSIONS, 0, 0),
        _ => (&["name"], &[], 0, 0),
    };
    let children = || own.children.iter().filter(|child| known.contains(&child.name.as_str()));
    let (name, count) = (&own.name, children().count());
    let mistake = if let Some(key) = needed.iter().find(|key| own.get(key).is_none()) {
        format!("<{name}> lacks the attribute `{key}`")
    } else if count < least || count > most {
        format!("<{name}> cannot hold {count} of <{}>", known.join(">, <"))
    } else if name == "configuration" && own.get("version").is_some_and(|version| version != "2.0") {
        format!("the version is {}, and a JVM reads only 2.0", own.attribute("version"))
    } else if name == "test" && !own.attribute("operator").eq_ignore_ascii_case("equal") {
        format!("the operator is '{}', and there is only 'equal'", own.attribute("operator"))
    } else {
        return children().try_for_each(element);
    };
    Err((own, mistake))
}
