//! The flame graph page: one file that holds its style, script and data. `page/data.js` reads what is written here.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use jfr_validate::render::printable;
use rayon::prelude::*;
use serde::Serialize;

use super::gzip::{self, Block};
use super::{Destination, push_varint};
use crate::Status;
use crate::input::Input;
use crate::profile::compare::Basis;
use crate::profile::tree::{CallTree, Labels, Node, NodeType, Spelling, Style};
use crate::profile::{Kind, Profile, Profiles, Request, Selection, Tables};

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");

/// Each after those that it imports.
const MODULES: [&str; 11] = [
    include_str!("page/dom.js"),
    include_str!("page/format.js"),
    include_str!("page/data.js"),
    include_str!("page/weights.js"),
    include_str!("page/boxes.js"),
    include_str!("page/graph.js"),
    include_str!("page/timeline.js"),
    include_str!("page/table.js"),
    include_str!("page/colours.js"),
    include_str!("page/view.js"),
    include_str!("page/main.js"),
];

/// The steps of the timeline.
const SLOTS: u32 = 1000;

#[derive(Serialize)]
struct Page<'a> {
    title: &'a str,
    /// Milliseconds since the epoch.
    start: f64,
    /// Milliseconds.
    duration: f64,
    /// In a comparison there are two: before and after.
    slots: u32,
    comparison: Option<&'static str>,
    graphs: Vec<Graph>,
}

#[derive(Serialize)]
struct Graph {
    kind: String,
    title: &'static str,
    unit: &'static str,
    note: String,
    nodes: usize,
    rows: usize,
    names: Vec<String>,
    threads: Vec<String>,
    /// Varints, gzipped, in base 64. Written apart, since it needs no escaping.
    #[serde(skip)]
    data: String,
}

/// The samples of one node, thread and slot.
#[derive(Clone, Copy)]
struct Row {
    place: (u32, u32, u32),
    count: u64,
    value: u64,
}

/// Writes the page for recordings to `path`, and returns a line on each profile. Empty `kinds` stands for all.
pub fn write_page(
    inputs: &[Input],
    path: &Path,
    kinds: &[Kind],
    selection: &Selection,
    title: Option<&str>,
) -> anyhow::Result<(String, Status)> {
    let destination = Destination::open(path, inputs, false)?;
    let kinds = if kinds.is_empty() { Kind::all() } else { kinds.to_vec() };
    let request = Request { kinds, times: true, ..Request::default() };
    let (profiles, status) = selection.read(Tables::default(), inputs, request)?;

    let (start, length) = (profiles.time.start, profiles.time.end.abs_diff(profiles.time.start).max(1) as f64);
    let slot = |_, time: i64| ((time.saturating_sub(start) as f64 / length * f64::from(SLOTS)) as u32).min(SLOTS - 1);
    let graphs = || {
        let labels = Labels::new(&profiles.tables, &profiles.list, Style { truncation: true, ..Style::default() });
        profiles.list.par_iter().map(|profile| Graph::new(&profiles.tables, &labels, &[profile], slot)).collect()
    };
    let (graphs, summary) = rayon::join(graphs, || summary(&profiles));
    let page = Page {
        title: title.unwrap_or(&name_of(inputs)),
        start: start as f64 / 1e6,
        duration: length / 1e6,
        slots: SLOTS,
        comparison: None,
        graphs,
    }
    .render();
    destination.write(|out| page.iter().try_for_each(|part| out.write_all(part.as_bytes())))?;
    profiles.abandon();
    Ok((summary, status))
}

/// A line for each profile, with its hottest method.
fn summary(profiles: &Profiles) -> String {
    let mut text = String::new();
    for profile in &profiles.list {
        _ = write!(text, "  {}: {}", profile.kind.title(), profile.size());
        if let Some((name, share)) = profiles.hottest(profile).first() {
            _ = write!(text, "; {:.1}% in {}", share * 100.0, printable(name));
        }
        text.push('\n');
    }
    text
}

/// The differential flame graph of two profiles.
pub fn write_comparison(
    out: &mut dyn Write,
    title: &str,
    tables: &Tables,
    profiles: [&Profile; 2],
    basis: Basis,
) -> io::Result<()> {
    let style = Style { spelling: Spelling::Stable, truncation: true, ..Style::default() };
    let graphs = vec![Graph::new(tables, &Labels::new(tables, profiles, style), &profiles, |side, _| side as u32)];
    let comparison = Some(if basis == Basis::Share { "share" } else { "amount" });
    let page = Page { title, start: 0.0, duration: 0.0, slots: 2, comparison, graphs };
    page.render().iter().try_for_each(|part| out.write_all(part.as_bytes()))
}

/// Without folders, since pages are passed around.
pub fn name_of(inputs: &[Input]) -> String {
    let first = match inputs.first() {
        Some(Input::File(path) | Input::Found { path, .. }) => {
            path.file_name().unwrap_or(path.as_os_str()).to_string_lossy()
        }
        _ => "standard input".into(),
    };
    if inputs.len() > 1 { format!("{first} and {} more", inputs.len() - 1) } else { first.into() }
}

impl Page<'_> {
    /// The page in pieces. Text from a recording is only in the JSON, where no `<` can end its element.
    fn render(self) -> Vec<String> {
        let (head, rest) = PAGE.split_once("<!-- style -->").expect("the page has a place for its style");
        let (body, tail) = rest.split_once("<!-- scripts -->").expect("the page has a place for its scripts");
        let json = serde_json::to_string(&self).expect("the page's keys are text").replace('<', "\\u003c");
        let mut parts =
            vec![format!("{head}<style>\n{STYLE}</style>{body}<script type=\"application/json\" id=\"page\">{json}")];
        for (position, graph) in self.graphs.into_iter().enumerate() {
            parts.extend([format!("</script>\n<script type=\"text/plain\" id=\"data-{position}\">"), graph.data]);
        }
        // A page cannot import from itself, so the modules become one. Each import takes one line.
        let lines = MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
        let script: Vec<_> = lines.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect();
        parts.push(format!("</script>\n<script type=\"module\">\n{}\n</script>{tail}", script.join("\n")));
        parts
    }
}

impl Graph {
    /// `slot` places a sample, by its profile's position and its time.
    fn new(tables: &Tables, labels: &Labels<'_>, profiles: &[&Profile], slot: impl Fn(usize, i64) -> u32) -> Self {
        let tree = CallTree::new(labels, profiles);

        // Threads of one name are one to the reader.
        let mut threads: indexmap::IndexSet<&str> = indexmap::IndexSet::new();
        let mut numbers = vec![None; tables.threads.len() + 1];
        let samples =
            profiles.iter().enumerate().flat_map(|(side, one)| one.samples().map(move |sample| (side, sample)));
        let rows = samples.zip(&tree.sample_nodes).map(|((side, sample), &node)| {
            let name = || sample.key.thread.map_or("(no thread)", |id| tables[id].label());
            let number = &mut numbers[sample.key.thread.map_or(0, |id| id.index() + 1)];
            let thread = *number.get_or_insert_with(|| threads.insert_full(name()).0 as u32);
            Row { place: (node, thread, slot(side, sample.time)), count: sample.count, value: sample.value }
        });
        let rows: Vec<_> = rows.collect();
        let ((names, nodes), (row_count, rows)) =
            rayon::join(|| encode_nodes(&tree, &labels.names), || encode_rows(rows));

        let mut packed = Vec::new();
        gzip::write(&mut packed, nodes.into_iter().chain(rows)).expect("a vector takes everything");
        let Profile { kind, unit, .. } = profiles[0];
        Self {
            kind: kind.to_string(),
            title: kind.title(),
            unit: unit.name(),
            note: note(profiles),
            nodes: tree.nodes.len(),
            rows: row_count,
            names,
            threads: threads.into_iter().map(String::from).collect(),
            data: BASE64_STANDARD.encode(packed),
        }
    }
}

/// Where the samples come from.
fn note(profiles: &[&Profile]) -> String {
    let listed = |mut names: Vec<&str>| {
        names.sort_unstable();
        names.dedup();
        names.join(", ")
    };
    let used = listed(profiles.iter().flat_map(|profile| &profile.runs).map(|run| run.source.name).collect());
    match listed(profiles.iter().flat_map(|profile| profile.passed_over.clone()).collect()) {
        unused if unused.is_empty() => format!("From {used}"),
        unused => format!("From {used}. Left out where it covers the same time: {unused}"),
    }
}

/// The names that are used, and for each chain of new nodes: its first depth, its length, and each name and type.
fn encode_nodes(tree: &CallTree, labels: &[String]) -> (Vec<String>, Vec<Block>) {
    let mut numbers = vec![None; labels.len()];
    tree.nodes.iter().for_each(|node| numbers[node.label as usize] = Some(0));
    let mut names: Vec<String> = Vec::new();
    for (number, label) in numbers.iter_mut().zip(labels).filter(|(number, _)| number.is_some()) {
        // Labels are in order, and equal ones differ in type.
        names.extend((names.last() != Some(label)).then(|| label.clone()));
        *number = Some(names.len() as u64 - 1);
    }
    let encode = |nodes: &[Node]| {
        let mut bytes = Vec::new();
        for chain in nodes.chunk_by(|parent, child| child.depth == parent.depth + 1) {
            push_varint(&mut bytes, chain[0].depth.into());
            push_varint(&mut bytes, chain.len() as u64);
            for node in chain {
                push_varint(&mut bytes, numbers[node.label as usize].unwrap_or(0) * 9 + type_number(node.ty));
            }
        }
        Block::of(&bytes)
    };
    (names, tree.nodes.par_chunks(200_000).map(encode).collect())
}

/// The position in `TYPES` of `page/data.js`.
fn type_number(ty: NodeType) -> u64 {
    match ty {
        NodeType::Frame(ty) => ty as u64,
        NodeType::Class | NodeType::ClassOutsideBuffer => 7,
        NodeType::Marker => 8,
    }
}

/// Their number, and for each: the distance from the last row's node, the thread, the slot, the count and the value.
fn encode_rows(mut rows: Vec<Row>) -> (usize, Vec<Block>) {
    let order =
        |(node, thread, slot): (u32, u32, u32)| u128::from(node) << 64 | u128::from(thread) << 32 | u128::from(slot);
    rows.par_sort_unstable_by_key(|row| order(row.place));
    rows.dedup_by(|next, kept| {
        let is_same = next.place == kept.place;
        if is_same {
            (kept.count, kept.value) = (kept.count.saturating_add(next.count), kept.value.saturating_add(next.value));
        }
        is_same
    });
    let (mut bytes, mut last) = (Vec::new(), 0);
    for &Row { place: (node, thread, slot), count, value } in &rows {
        for number in [(node - std::mem::replace(&mut last, node)).into(), thread.into(), slot.into(), count, value] {
            push_varint(&mut bytes, number);
        }
    }
    (rows.len(), Block::all_of(&bytes))
}
