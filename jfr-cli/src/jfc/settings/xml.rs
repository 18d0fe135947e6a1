//! The XML of a `.jfc` file as a tree, read as people edit it and written in the JDK's layout.

use std::fmt::Write;

use anyhow::{anyhow, bail};
use quick_xml::XmlVersion;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};

/// The JDK's presets nest seven deep.
const DEPTH: usize = 64;

/// These are known in any letter case. A blank line stands around those of the first row, and around unknown ones.
const BLOCKS: [&str; 7] = ["configuration", "event", "control", "selection", "text", "flag", "condition"];
const LINES: [&str; 6] = ["setting", "option", "test", "and", "or", "not"];

#[derive(Debug, Clone, Default)]
pub struct Element {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    /// Without the white space around it.
    pub text: String,
    pub children: Vec<Element>,
    /// Where it starts in its file.
    pub offset: usize,
}

impl Element {
    pub fn named(element: &str, name: &str) -> Self {
        Self { name: element.into(), attributes: vec![("name".into(), name.into())], ..Self::default() }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    /// Empty if there is none.
    pub fn attribute(&self, key: &str) -> &str {
        self.get(key).unwrap_or_default()
    }

    pub fn set(&mut self, key: &str, value: &str) {
        match self.attributes.iter_mut().find(|(own, _)| own == key) {
            Some((_, own)) => *own = value.into(),
            None => self.attributes.push((key.into(), value.into())),
        }
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn all_mut<'a>(&'a mut self, name: &'a str) -> impl Iterator<Item = &'a mut Self> {
        self.children.iter_mut().filter(move |child| child.name == name)
    }
}

/// Such as `line 3, column 5`.
pub fn place(text: &str, offset: usize) -> String {
    let before = text[..text.floor_char_boundary(offset)].replace("\r\n", "\n");
    let lines = || before.split(['\n', '\r']);
    format!("line {}, column {}", lines().count(), lines().next_back().unwrap_or_default().chars().count() + 1)
}

/// The root element. Comments are dropped, as the JDK drops them.
pub fn parse(text: &str) -> anyhow::Result<Element> {
    let text = text.trim_start_matches('\u{feff}');
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut root) = (Vec::new(), None);
    loop {
        let mut offset = reader.buffer_position() as usize;
        let event = reader.read_event().inspect_err(|_| offset = reader.error_position() as usize);
        let step = match event {
            Ok(Event::Eof) => break,
            Ok(event) => add(event, offset, &mut open, &mut root),
            Err(error) => Err(error.into()),
        };
        // The parser's error says only what kind it is; its source says what is wrong.
        step.map_err(|error| anyhow!("{}: {}", place(text, offset), error.root_cause()))?;
    }
    match (open.last(), root) {
        (Some(unclosed), _) => bail!("{}: <{}> is not closed", place(text, unclosed.offset), unclosed.name),
        (None, root) => root.ok_or_else(|| anyhow!("there is no <configuration> element")),
    }
}

fn add(event: Event<'_>, offset: usize, open: &mut Vec<Element>, root: &mut Option<Element>) -> anyhow::Result<()> {
    let text = match event {
        Event::Start(_) if root.is_some() => bail!("an element follows the root; give each file to --input"),
        Event::Start(_) if open.len() == DEPTH => bail!("elements nest more than {DEPTH} deep"),
        Event::Start(tag) => return element(&tag, offset).map(|element| open.push(element)),
        Event::End(_) => {
            let closed = open.pop().map(|closed| Element { text: closed.text.trim().into(), ..closed });
            match open.last_mut() {
                Some(parent) => parent.children.extend(closed),
                None => *root = closed,
            }
            return Ok(());
        }
        Event::Text(text) => text.xml10_content().into_owned(),
        Event::CData(text) => text.xml10_content().into_owned(),
        Event::GeneralRef(name) => match name.resolve_char_ref()? {
            Some(c) => c.into(),
            None => resolve_predefined_entity(&name).ok_or_else(|| anyhow!("&{}; is not known", &*name))?.into(),
        },
        _ => return Ok(()),
    };
    check_text(&text)?;
    match open.last_mut() {
        Some(element) => element.text.push_str(&text),
        None if text.trim().is_empty() => {}
        None => bail!("text stands outside the <configuration> element"),
    }
    Ok(())
}

fn element(tag: &BytesStart<'_>, offset: usize) -> anyhow::Result<Element> {
    let checked = |name: &str| {
        let fits = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | ':');
        let sound = name.starts_with(|c: char| c.is_alphabetic() || c == '_') && name.chars().all(fits);
        if sound { Ok(name.to_owned()) } else { Err(anyhow!("{name:?} is no name for an element or an attribute")) }
    };
    let mut name = checked(tag.name().as_ref())?;
    if BLOCKS.iter().chain(&LINES).any(|known| known.eq_ignore_ascii_case(&name)) {
        name.make_ascii_lowercase();
    }
    let mut attributes = Vec::new();
    for attribute in tag.attributes() {
        let attribute = attribute?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned();
        check_text(&value)?;
        attributes.push((checked(attribute.key.as_ref())?, value));
    }
    Ok(Element { name, attributes, offset, ..Element::default() })
}

/// Whether XML can hold it.
pub fn check_text(text: &str) -> anyhow::Result<()> {
    match text
        .chars()
        .find(|c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'))
    {
        Some(c) => bail!("XML cannot hold the character {c:?}"),
        None => Ok(()),
    }
}

pub fn print(root: &Element) -> String {
    let mut out = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    print_element(&mut out, root, "");
    out
}

fn print_element(out: &mut String, element: &Element, indent: &str) {
    let Element { name, text, children, .. } = element;
    let mut attributes: Vec<_> = element.attributes.iter().collect();
    attributes.sort_by_key(|(key, _)| java_bucket(key));
    let attributes: String = attributes.iter().map(|(key, value)| format!(" {key}=\"{}\"", escape(value))).collect();
    let _ = match (text.is_empty(), children.is_empty()) {
        (true, true) => writeln!(out, "{indent}<{name}{attributes}/>"),
        (_, true) => writeln!(out, "{indent}<{name}{attributes}>{}</{name}>", escape(text)),
        _ => {
            let _ = writeln!(out, "{indent}<{name}{attributes}>{}", escape(text));
            for (nth, child) in children.iter().enumerate() {
                let blank = if LINES.contains(&child.name.as_str()) { "" } else { "\n" };
                out.push_str(if nth == 0 { blank } else { "" });
                print_element(out, child, &format!("{indent}  "));
                out.push_str(blank);
            }
            writeln!(out, "{indent}</{name}>")
        }
    };
}

/// The JDK writes attributes in the order of a small hash table. In that order, a file that it wrote shows no change.
fn java_bucket(key: &str) -> u32 {
    let hash = key.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    (hash ^ hash >> 16) % 16
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in quick_xml::escape::escape(text).chars() {
        // The JVM's parser takes no reference beyond 16 bits.
        if c.is_control() || ('\u{80}'..='\u{fffd}').contains(&c) {
            let _ = write!(escaped, "&#{};", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
