//! The project's Markdown files.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

#[derive(Default)]
pub struct Page {
    /// Its path from the root.
    pub name: String,
    pub blocks: Vec<Block>,
    /// Those within the project.
    pub links: Vec<String>,
    pub anchors: BTreeSet<String>,
}

pub struct Block {
    /// What follows the opening fence.
    pub info: String,
    pub text: String,
}

pub fn root() -> PathBuf {
    jfr_testdata::path("..")
}

pub fn pages() -> Vec<Page> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let docs = docs.map(|name| format!("docs/{}", name.display())).filter(|name| name.ends_with(".md"));
    let others = ["README.md", "CHANGELOG.md", "jfr-core/README.md", "jfr-validate/README.md"].map(String::from);
    BTreeSet::from_iter(docs.chain(others)).into_iter().map(read).collect()
}

fn read(name: String) -> Page {
    let source = fs::read_to_string(root().join(&name)).unwrap();
    let (mut page, mut info, mut text) = (Page { name, ..Page::default() }, String::new(), String::new());
    for event in Parser::new(&source) {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                info = if let CodeBlockKind::Fenced(info) = kind { info.into_string() } else { String::new() };
                text.clear();
            }
            Event::End(TagEnd::CodeBlock) => page.blocks.push(Block { info: info.clone(), text: text.clone() }),
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::End(TagEnd::Heading(_)) => {
                let words = text.to_lowercase().replace(' ', "-");
                page.anchors.insert(words.replace(|c: char| !c.is_alphanumeric() && c != '-', ""));
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) if !dest_url.contains("://") => {
                page.links.push(dest_url.into_string());
            }
            Event::Text(part) | Event::Code(part) => text.push_str(&part),
            _ => {}
        }
    }
    page
}
