//! Stacks merged from the root into a call tree, with siblings in order of name.
//!
//! The paths are sorted, and each then adds the nodes that it does not share with the one before it. That takes no
//! table of nodes, of which a large profile has millions.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::tables::Table;
use super::{FrameType, Id, Method, NameId, Profile, Sample, StackId, Tables, ThreadId, stable_name};

/// How names are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Spelling {
    /// `java/lang/String.indexOf`
    Stored,
    /// `java.lang.String.indexOf`
    #[default]
    Dotted,
    /// Dotted, and the same in every run.
    Stable,
}

impl Spelling {
    pub fn of(self, method: &Method) -> String {
        match self {
            Self::Stored => method.stored_name().into(),
            Self::Dotted => method.full_name(),
            Self::Stable => stable_name(method.full_name()),
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Style {
    pub spelling: Spelling,
    /// Whether each line of a method is a node.
    pub lines: bool,
    /// Whether each thread is a root.
    pub threads: bool,
    /// Whether stacks that lack their outer frames share a root.
    pub truncation: bool,
    /// Whether samples are weighed by their count.
    pub counts: bool,
}

/// What a node stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NodeType {
    Frame(FrameType),
    /// The class that was allocated or locked.
    Class,
    /// The same, for an allocation that is not known to have come from a thread's own buffer.
    ClassOutsideBuffer,
    /// A thread, or a remark.
    Marker,
}

#[derive(Debug, Clone, Copy)]
pub struct Node {
    /// A position in [`CallTree::labels`].
    pub label: u32,
    /// 0 for a root.
    pub depth: u32,
    /// For a Java method, how it mostly ran here.
    pub ty: NodeType,
}

pub struct CallTree {
    pub labels: Vec<String>,
    /// Each node comes before its children.
    pub nodes: Vec<Node>,
    /// The nodes in which stacks end, in order, with the weight of those.
    pub ends: Vec<(u32, u64)>,
    /// The node in which each sample's stack ends.
    pub sample_nodes: Vec<u32>,
}

/// What decides a sample's way from the root.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Path {
    thread: Option<ThreadId>,
    stack: StackId,
    class: Option<(NameId, NodeType)>,
}

/// A label's position in the order of names. Big-endian, so that paths compare as bytes.
type Rank = [u8; 4];

#[derive(Clone, Copy)]
struct Step {
    rank: Rank,
    ty: NodeType,
}

/// The step for everything that some paths hold.
struct Steps<'a> {
    tables: &'a Tables,
    frames: Vec<Step>,
    threads: HashMap<ThreadId, Step>,
    classes: HashMap<(NameId, NodeType), Step>,
    truncated: Option<Step>,
    no_stack: Step,
}

impl CallTree {
    /// The tree of the profiles' samples together.
    pub fn new(tables: &Tables, profiles: &[&Profile], style: Style) -> Self {
        let mut weights: IndexMap<Path, u64, RandomState> = IndexMap::default();
        let mut sample_nodes = Vec::new();
        for run in profiles.iter().flat_map(|profile| &profile.runs) {
            let outside = matches!(run.source.name, "jdk.ObjectAllocationOutsideTLAB" | "jdk.ObjectAllocationSample");
            let ty = if outside { NodeType::ClassOutsideBuffer } else { NodeType::Class };
            sample_nodes.extend(run.samples.iter().map(|Sample { key, value, count, .. }| {
                let (thread, class) = (key.thread.filter(|_| style.threads), key.class.map(|class| (class, ty)));
                let entry = weights.entry(Path { thread, stack: key.stack, class });
                let position = entry.index() as u32;
                let weight = entry.or_default();
                *weight = weight.saturating_add(if style.counts { *count } else { *value });
                position
            }));
        }
        let paths: Vec<_> = weights.into_iter().collect();
        let (steps, labels) = Steps::new(tables, &paths, style);

        let ranks = |(position, (path, _)): (usize, &(Path, u64))| {
            let mut ranks = Vec::with_capacity(tables[path.stack].frames.len() + 3);
            steps.walk(path, |step| ranks.push(step.rank));
            (ranks, position)
        };
        let mut sorted: Vec<_> = paths.par_iter().enumerate().map(ranks).collect();
        sorted.par_sort_unstable_by(|a, b| a.0.as_flattened().cmp(b.0.as_flattened()));

        let mut tree = Self { labels, nodes: Vec::new(), ends: Vec::new(), sample_nodes };
        let mut path_nodes = vec![0; paths.len()];
        let (mut open, mut previous) = (Vec::new(), Vec::new());
        for (ranks, position) in sorted {
            let shared = ranks.iter().zip(&previous).take_while(|(a, b)| a == b).count();
            tree.close(&mut open, shared);
            let (path, weight) = &paths[position];
            path_nodes[position] = tree.add(&mut open, &steps, path, *weight);
            previous = ranks;
        }
        tree.close(&mut open, 0);
        tree.sample_nodes.iter_mut().for_each(|node| *node = path_nodes[*node as usize]);
        tree
    }

    /// Adds a path that starts with all the `open` nodes, and returns its last node.
    fn add(&mut self, open: &mut Vec<Open>, steps: &Steps<'_>, path: &Path, weight: u64) -> u32 {
        let mut depth = 0;
        steps.walk(path, |Step { rank, ty }| {
            if depth == open.len() {
                open.push(Open { node: self.nodes.len() as u32, weights: [0; 4] });
                self.nodes.push(Node { label: u32::from_be_bytes(rank), depth: depth as u32, ty });
            }
            if let Some(tier) = tier(ty) {
                open[depth].weights[tier] = open[depth].weights[tier].saturating_add(weight);
            }
            depth += 1;
        });
        let node = open[depth - 1].node;
        match self.ends.last_mut() {
            Some((last, sum)) if *last == node => *sum = sum.saturating_add(weight),
            _ => self.ends.push((node, weight)),
        }
        node
    }

    /// Settles the types of the open nodes from `depth` on. The thresholds are those of async-profiler's converter.
    fn close(&mut self, open: &mut Vec<Open>, depth: usize) {
        for Open { node, weights } in open.drain(depth..) {
            let [interpreted, c1, compiled, inlined] = weights.map(u128::from);
            let total = interpreted + c1 + compiled + inlined;
            self.nodes[node as usize].ty = NodeType::Frame(match total {
                0 => continue,
                _ if inlined * 3 >= total => FrameType::Inlined,
                _ if c1 * 2 >= total => FrameType::C1,
                _ if interpreted * 2 >= total => FrameType::Interpreted,
                _ => FrameType::Compiled,
            });
        }
    }
}

/// A node that later paths may still lead through, with its weight in each [`tier`].
struct Open {
    node: u32,
    weights: [u64; 4],
}

/// Which of the ways to run a Java method it is. They share a node.
#[inline]
fn tier(ty: NodeType) -> Option<usize> {
    match ty {
        NodeType::Frame(FrameType::Interpreted) => Some(0),
        NodeType::Frame(FrameType::C1) => Some(1),
        NodeType::Frame(FrameType::Compiled) => Some(2),
        NodeType::Frame(FrameType::Inlined) => Some(3),
        _ => None,
    }
}

impl<'a> Steps<'a> {
    /// With the labels, in order.
    fn new(tables: &'a Tables, paths: &[(Path, u64)], style: Style) -> (Self, Vec<String>) {
        let mut labels: Table<(String, Option<NodeType>)> = Table::default();
        // Until the labels are sorted, a rank is a position in that table.
        let mut step = |name: String, ty: NodeType| {
            let label = labels.intern((name, tier(ty).is_none().then_some(ty)));
            Step { rank: (label.index() as u32).to_be_bytes(), ty }
        };
        let mut known = HashMap::default();
        let frames = tables.frames.iter().map(|frame| {
            let (ty, line) = (NodeType::Frame(frame.ty), if style.lines { frame.line } else { 0 });
            let first = known.entry((frame.method, line, tier(ty).is_none().then_some(ty))).or_insert_with(|| {
                let name = style.spelling.of(&tables[frame.method]);
                step(if line == 0 { name } else { format!("{name}:{line}") }, ty)
            });
            Step { ty, ..*first }
        });
        let mut frames: Vec<_> = frames.collect();
        let (mut threads, mut classes) = (HashMap::default(), HashMap::default());
        for (path, _) in paths {
            if let Some(id) = path.thread {
                let name = || format!("[{} tid={}]", tables[id].label(), tables[id].id());
                threads.entry(id).or_insert_with(|| step(name(), NodeType::Marker));
            }
            if let Some((id, ty)) = path.class {
                let spelled = |name| if style.spelling == Spelling::Stable { stable_name(name) } else { name };
                classes.entry((id, ty)).or_insert_with(|| step(spelled(tables[id].to_string()), ty));
            }
        }
        let mut markers = ["[truncated]", "[no stack]"].map(|name| step(name.into(), NodeType::Marker));

        let mut order: Vec<_> = (0..labels.len()).map(Id::new).collect();
        order.par_sort_unstable_by_key(|&label| &labels[label]);
        let mut ranks = vec![Rank::default(); order.len()];
        order.iter().zip(0u32..).for_each(|(label, rank)| ranks[label.index()] = rank.to_be_bytes());
        for step in frames.iter_mut().chain(threads.values_mut()).chain(classes.values_mut()).chain(&mut markers) {
            step.rank = ranks[u32::from_be_bytes(step.rank) as usize];
        }
        let [truncated, no_stack] = markers;
        let truncated = style.truncation.then_some(truncated);
        let labels = order.into_iter().map(|label| labels[label].0.clone()).collect();
        (Self { tables, frames, threads, classes, truncated, no_stack }, labels)
    }

    /// From the root on. There is always at least one step.
    #[inline]
    fn walk(&self, path: &Path, mut visit: impl FnMut(Step)) {
        let stack = &self.tables[path.stack];
        let thread = path.thread.map(|thread| self.threads[&thread]);
        let remark =
            if stack.frames.is_empty() { Some(self.no_stack) } else { self.truncated.filter(|_| stack.is_truncated) };
        thread.into_iter().chain(remark).for_each(&mut visit);
        stack.frames.iter().rev().for_each(|frame| visit(self.frames[frame.index()]));
        path.class.into_iter().for_each(|class| visit(self.classes[&class]));
    }
}
