//! The views: their definitions, and which of them answers for a recording.

mod report;

use std::sync::LazyLock;

pub use report::{Report, run};

/// A named query.
pub struct View {
    pub name: &'static str,
    pub group: Group,
    /// Whether its one row is shown as a list of labels and values.
    pub is_form: bool,
    /// The first reads the JDK's events. The others read the sample model, for recordings in which a profiler took the
    /// samples, and the first of them that finds any is shown.
    variants: Vec<Variant>,
}

struct Variant {
    title: &'static str,
    query: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Jvm,
    Environment,
    Application,
    /// The JDK has none of these.
    Profiler,
}

/// In the order of `all-views`.
pub fn all() -> &'static [View] {
    static VIEWS: LazyLock<Vec<View>> = LazyLock::new(|| parse(include_str!("views.sql")));
    &VIEWS
}

/// The format is described at the top of `views.sql`.
fn parse(text: &'static str) -> Vec<View> {
    let mut views: Vec<View> = Vec::new();
    for paragraph in text.split("\n\n").skip(1) {
        let (header, query) = paragraph.trim().split_once('\n').expect("a header has a query after it");
        let (words, title) = header.split_once(": ").expect("a header has a title");
        let variant = Variant { title, query };
        let ["--", group, layout, name] = words.split(' ').collect::<Vec<_>>()[..] else {
            views.last_mut().expect("a view stands before its variants").variants.push(variant);
            continue;
        };
        let group = match group {
            "jvm" => Group::Jvm,
            "environment" => Group::Environment,
            "application" => Group::Application,
            _ => Group::Profiler,
        };
        views.push(View { name, group, is_form: layout == "form", variants: vec![variant] });
    }
    views
}
