//! Stacks merged from the root into a call tree, with siblings in order of name.
//!
//! The paths are sorted, and each then adds the nodes that it does not share with the one before it. That takes no
//! table of nodes, of which a large profile has millions.

use foldhash::HashMap;
use rayon::prelude::*;

use super::tables::Table;
use super::{FrameType, Method, NameId, Profile, Run, Sample, StackId, Tables, ThreadId, stable_name};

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
    /// A position in [`Labels::names`].
    pub label: u32,
    /// 0 for a root.
    pub depth: u32,
    /// For a Java method, how it mostly ran here.
    pub ty: NodeType,
}

#[derive(Default)]
pub struct CallTree {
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

/// How a node ran, in a byte: a position in [`TYPES`].
type TypeCode = u8;

/// The first four are the ways to run a Java method, which share a node.
const TYPES: [NodeType; 10] = [
    NodeType::Frame(FrameType::Interpreted),
    NodeType::Frame(FrameType::C1),
    NodeType::Frame(FrameType::Compiled),
    NodeType::Frame(FrameType::Inlined),
    NodeType::Frame(FrameType::Native),
    NodeType::Frame(FrameType::Cpp),
    NodeType::Frame(FrameType::Kernel),
    NodeType::Class,
    NodeType::ClassOutsideBuffer,
    NodeType::Marker,
];
const JAVA_TYPES: usize = 4;

#[derive(Clone, Copy)]
struct Step {
    label: u32,
    ty: TypeCode,
}

/// The label for everything that some profiles' samples hold.
pub struct Labels<'a> {
    /// In order. A name repeats if it stands for different things, such as a method and a class.
    pub names: Vec<String>,
    tables: &'a Tables,
    style: Style,
    frames: Vec<Step>,
    threads: Vec<Step>,
    classes: HashMap<(NameId, NodeType), Step>,
    truncated: Step,
    no_stack: Step,
}

fn class_type(run: &Run) -> NodeType {
    match run.source.name {
        "jdk.ObjectAllocationOutsideTLAB" | "jdk.ObjectAllocationSample" => NodeType::ClassOutsideBuffer,
        _ => NodeType::Class,
    }
}

impl<'a> Labels<'a> {
    pub fn new<'p>(tables: &'a Tables, profiles: impl IntoIterator<Item = &'p Profile>, style: Style) -> Self {
        let code = |ty| TYPES.iter().position(|own| *own == ty).expect("all types are listed") as TypeCode;
        let family = |ty: TypeCode| if usize::from(ty) < JAVA_TYPES { 0 } else { ty };
        // Until the labels are sorted, a step holds a position in this table.
        let mut labels: Table<(String, TypeCode)> = Table::default();
        let mut step = |name, ty| Step { label: labels.intern((name, family(code(ty)))).index() as u32, ty: code(ty) };

        let mut known = HashMap::default();
        let frames = tables.frames.iter().map(|frame| {
            let (ty, line) = (NodeType::Frame(frame.ty), if style.lines { frame.line } else { 0 });
            let first = known.entry((frame.method, line, family(code(ty)))).or_insert_with(|| {
                let name = style.spelling.of(&tables[frame.method]);
                step(if line == 0 { name } else { format!("{name}:{line}") }, ty)
            });
            Step { ty: code(ty), ..*first }
        });
        let mut frames: Vec<_> = frames.collect();
        let threads = tables.threads.iter().filter(|_| style.threads).map(|thread| match thread.label() {
            // async-profiler's name for a thread that has ended.
            name if name.starts_with("[tid=") => name.into(),
            name => format!("[{name} tid={}]", thread.id()),
        });
        let mut threads: Vec<_> = threads.map(|name| step(name, NodeType::Marker)).collect();
        let mut classes = HashMap::default();
        for run in profiles.into_iter().flat_map(|profile| &profile.runs) {
            let ty = class_type(run);
            for id in run.samples.iter().filter_map(|sample| sample.key.class) {
                let spelled = |name| if style.spelling == Spelling::Stable { stable_name(name) } else { name };
                classes.entry((id, ty)).or_insert_with(|| step(spelled(tables[id].to_string()), ty));
            }
        }
        let mut markers = ["[truncated]", "[no stack]"].map(|name| step(name.into(), NodeType::Marker));

        let mut sorted: Vec<_> = labels.into_iter().zip(0..).collect();
        sorted.par_sort_unstable();
        let mut places = vec![0; sorted.len()];
        sorted.iter().zip(0..).for_each(|((_, first), place)| places[*first] = place);
        for step in frames.iter_mut().chain(&mut threads).chain(classes.values_mut()).chain(&mut markers) {
            step.label = places[step.label as usize];
        }
        let (names, [truncated, no_stack]) = (sorted.into_iter().map(|((name, _), _)| name).collect(), markers);
        Self { names, tables, style, frames, threads, classes, truncated, no_stack }
    }

    /// Appends a path from its root on: each label in `N` bytes, the highest first so that paths compare as bytes,
    /// and then each type. There is always at least one step.
    fn spell<const N: usize>(&self, path: &Path, bytes: &mut Vec<u8>) {
        let stack = &self.tables[path.stack];
        let truncated = (self.style.truncation && stack.is_truncated).then_some(self.truncated);
        let remark = if stack.frames.is_empty() { Some(self.no_stack) } else { truncated };
        let (thread, class) = (path.thread.map(|id| self.threads[id.index()]), path.class.map(|id| self.classes[&id]));
        let (start, length) = (bytes.len(), stack.frames.len() + [thread, remark, class].iter().flatten().count());
        bytes.resize(start + length * (N + 1), 0);
        let (labels, types) = bytes[start..].split_at_mut(length * N);
        let mut places = labels.as_chunks_mut::<N>().0.iter_mut().zip(types);
        let put = |(step, (label, ty)): (Step, (&mut [u8; N], &mut TypeCode))| {
            label.copy_from_slice(&step.label.to_be_bytes()[4 - N..]);
            *ty = step.ty;
        };
        thread.into_iter().chain(remark).zip(&mut places).for_each(put);
        class.into_iter().zip(places.by_ref().rev()).for_each(put);
        stack.frames.iter().rev().map(|frame| self.frames[frame.index()]).zip(places).for_each(put);
    }
}

impl CallTree {
    /// The tree of the profiles' samples together. `labels` must have been made for them.
    pub fn new(labels: &Labels<'_>, profiles: &[&Profile]) -> Self {
        let (mut tree, mut paths) = (Self::default(), Vec::<(Path, u64)>::new());
        // Most paths are just a stack, and need no hashing.
        let (mut by_stack, mut by_path) = (vec![u32::MAX; labels.tables.stacks.len()], HashMap::default());
        for run in profiles.iter().flat_map(|profile| &profile.runs) {
            let ty = class_type(run);
            tree.sample_nodes.extend(run.samples.iter().map(|Sample { key, value, count, .. }| {
                let thread = key.thread.filter(|_| labels.style.threads);
                let path = Path { thread, stack: key.stack, class: key.class.map(|class| (class, ty)) };
                let position = match (path.thread, path.class) {
                    (None, None) => &mut by_stack[key.stack.index()],
                    _ => by_path.entry(path).or_insert(u32::MAX),
                };
                if *position == u32::MAX {
                    *position = paths.len() as u32;
                    paths.push((path, 0));
                }
                let (_, weight) = &mut paths[*position as usize];
                *weight = weight.saturating_add(if labels.style.counts { *count } else { *value });
                *position
            }));
        }
        let is_narrow = labels.names.len() <= 1 << 16;
        let path_nodes = if is_narrow { tree.grow::<2>(labels, &paths) } else { tree.grow::<4>(labels, &paths) };
        tree.sample_nodes.iter_mut().for_each(|node| *node = path_nodes[*node as usize]);
        tree
    }

    /// Adds the weighed paths, and returns the last node of each. A label takes `N` bytes.
    fn grow<const N: usize>(&mut self, labels: &Labels<'_>, paths: &[(Path, u64)]) -> Vec<u32> {
        const AHEAD: usize = 64;
        // Stacks lie in memory in the order of their ids.
        let mut order: Vec<_> = paths.iter().zip(0u32..).map(|((path, _), position)| (path.stack, position)).collect();
        order.par_sort_unstable_by_key(|(stack, _)| *stack);
        let spell = |order: &[(StackId, u32)]| {
            let steps: usize = order.iter().map(|(stack, _)| labels.tables[*stack].frames.len() + 3).sum();
            let (mut bytes, mut ends) = (Vec::with_capacity(steps * (N + 1)), vec![0]);
            let paths: Vec<_> = order.iter().map(|(_, position)| paths[*position as usize].0).collect();
            for path in &paths {
                labels.spell::<N>(path, &mut bytes);
                ends.push(bytes.len());
            }
            (bytes, ends)
        };
        let spelled: Vec<_> = order.par_chunks(4096).map(spell).collect();
        let sorted =
            spelled.iter().flat_map(|(bytes, ends)| ends.array_windows().map(|[start, end]| &bytes[*start..*end]));
        let mut sorted: Vec<_> = sorted.zip(order.iter().map(|(_, position)| *position)).collect();
        fn split<const N: usize>(path: &[u8]) -> (&[u8], &[TypeCode]) {
            path.split_at(path.len() / (N + 1) * N)
        }
        sorted.par_sort_unstable_by_key(|(path, _)| split::<N>(path).0);

        let mut path_nodes = vec![0; paths.len()];
        let (mut open, mut previous) = (Vec::new(), &[][..]);
        for (turn, &(path, position)) in sorted.iter().enumerate() {
            // The paths are scattered in memory. Touching many in a row lets the processor fetch them side by side.
            if turn % AHEAD == 0 {
                let touch = |(path, at): &(&[u8], u32)| {
                    path.iter().step_by(64).chain(path.last()).fold(paths[*at as usize].1 as u8, |all, byte| all ^ byte)
                };
                std::hint::black_box(sorted[turn..].iter().take(AHEAD).map(touch).fold(0, |all, byte| all ^ byte));
            }
            let ((own, types), (_, weight)) = (split::<N>(path), paths[position as usize]);
            let own = own.as_chunks::<N>().0;
            let shared = own.iter().zip(std::mem::replace(&mut previous, own)).take_while(|(a, b)| a == b).count();
            self.close(&mut open, shared);
            for (depth, (label, ty)) in own.iter().zip(types).enumerate().skip(shared) {
                open.push(Open { node: self.nodes.len() as u32, weights: [0; JAVA_TYPES] });
                let label = label.iter().fold(0, |label, byte| label << 8 | u32::from(*byte));
                self.nodes.push(Node { label, depth: depth as u32, ty: TYPES[usize::from(*ty)] });
            }
            // Other nodes gather weights too, which saves a branch; they are not looked at.
            for (open, ty) in open.iter_mut().zip(types) {
                let sum = &mut open.weights[usize::from(*ty) % JAVA_TYPES];
                *sum = sum.saturating_add(weight);
            }
            let node = open[own.len() - 1].node;
            path_nodes[position as usize] = node;
            match self.ends.last_mut() {
                Some((last, sum)) if *last == node => *sum = sum.saturating_add(weight),
                _ => self.ends.push((node, weight)),
            }
        }
        self.close(&mut open, 0);
        path_nodes
    }

    /// Settles the types of the open nodes from `depth` on. The thresholds are those of async-profiler's converter.
    fn close(&mut self, open: &mut Vec<Open>, depth: usize) {
        for Open { node, weights } in open.drain(depth..) {
            let [interpreted, c1, compiled, inlined] = weights.map(u128::from);
            let total = interpreted + c1 + compiled + inlined;
            if let NodeType::Frame(ty) = &mut self.nodes[node as usize].ty
                && *ty <= FrameType::Inlined
            {
                *ty = match total {
                    0 => *ty,
                    _ if inlined * 3 >= total => FrameType::Inlined,
                    _ if c1 * 2 >= total => FrameType::C1,
                    _ if interpreted * 2 >= total => FrameType::Interpreted,
                    _ => FrameType::Compiled,
                };
            }
        }
    }
}

/// A node that later paths may still lead through, with its weight for each way to run a Java method.
struct Open {
    node: u32,
    weights: [u64; JAVA_TYPES],
}
