//! What pprof and OTLP share: samples added up, and tables of strings, functions and locations.

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::profile::{Frame, Kind, Method, MethodId, Profile, Sample, Tables, Unit};

/// String 0 is empty.
pub struct Strings(IndexSet<String, RandomState>);

impl Strings {
    pub fn index(&mut self, text: &str) -> u32 {
        self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0) as u32
    }

    pub fn into_list(self) -> Vec<String> {
        self.0.into_iter().collect()
    }
}

/// Positions of strings.
pub struct Function {
    pub name: u32,
    /// With the descriptor, which tells overloads apart.
    pub system_name: u32,
    pub file: u32,
}

/// Both formats number functions and locations from 1, in the order of these lists.
pub struct Symbols {
    pub strings: Strings,
    pub functions: Vec<Function>,
    /// A function's number and a line.
    pub locations: Vec<(u32, u32)>,
    /// The number of each frame's location; 0 if no sample has the frame.
    pub frames: Vec<u32>,
    /// The number of the location that stands in for a missing stack, whose weight viewers would otherwise lose.
    pub no_stack: u32,
    pub samples: Vec<Sample>,
}

impl Symbols {
    pub fn new(tables: &Tables, profile: &Profile) -> Self {
        let (samples, rest) = rayon::join(|| profile.sums(tables), || Self::without_samples(tables, profile));
        Self { samples, ..rest }
    }

    fn without_samples(tables: &Tables, profile: &Profile) -> Self {
        let mut used_stacks = vec![false; tables.stacks.len()];
        profile.samples().for_each(|sample| used_stacks[sample.key.stack.index()] = true);
        let stacks = tables.stacks.iter().zip(&used_stacks).filter_map(|(stack, is_used)| is_used.then_some(stack));
        let lacks_stack = stacks.clone().any(|stack| stack.frames.is_empty());
        // Every frame is in some stack, so the search is only needed where samples were left out.
        let has_all = !used_stacks.contains(&false);
        let mut used = vec![has_all; tables.frames.len()];
        stacks.take_while(|_| !has_all).flat_map(|stack| &stack.frames).for_each(|frame| used[frame.index()] = true);

        let mut methods: IndexSet<MethodId, RandomState> = IndexSet::default();
        let mut locations: IndexSet<(u32, u32), RandomState> = IndexSet::default();
        let mut location = |frame: &Frame| {
            let function = methods.insert_full(frame.method).0 as u32 + 1;
            locations.insert_full((function, frame.line)).0 as u32 + 1
        };
        let frames = tables.frames.iter().zip(used).map(|(frame, is_used)| if is_used { location(frame) } else { 0 });
        let frames = frames.collect();
        let mut strings = Strings(IndexSet::from_iter([String::new()]));
        let mut functions: Vec<_> =
            methods.iter().map(|&method| Function::new(&tables[method], &mut strings)).collect();
        if lacks_stack {
            functions.push(Function { name: strings.index("[no stack]"), system_name: 0, file: 0 });
            locations.insert((functions.len() as u32, 0));
        }
        let no_stack = locations.len() as u32;
        Self { strings, functions, locations: locations.into_iter().collect(), frames, no_stack, samples: Vec::new() }
    }
}

impl Function {
    fn new(method: &Method, strings: &mut Strings) -> Self {
        let name = strings.index(&method.full_name());
        if method.is_native {
            // Without a system name, pprof does not take the name for one that it should shorten.
            return Self { name, system_name: 0, file: strings.index(method.class()) };
        }
        // Recordings do not name source files. This is where javac wants the class.
        let simple = method.class().rfind('/').map_or(0, |slash| slash + 1);
        let nested = method.class().match_indices('$').map(|(at, _)| at).find(|at| *at > simple);
        let outer = &method.class()[..nested.unwrap_or(method.class().len())];
        let system_name = strings.index(&[&method.stored_name(), method.descriptor()].concat());
        Self { name, system_name, file: strings.index(&format!("{outer}.java")) }
    }
}

/// The names of a profile's count and of its value. They are those of Go's profiles, where it has the kind.
pub fn type_names(profile: &Profile) -> [&'static str; 2] {
    let [count, value] = match profile.kind {
        Kind::Cpu => ["samples", "cpu"],
        Kind::Wall => ["samples", "wall"],
        Kind::Alloc => ["samples", "alloc_space"],
        Kind::Live => ["samples", "inuse_space"],
        Kind::Lock | Kind::NativeLock => ["contentions", "delay"],
        Kind::NativeAlloc => ["samples", "native_alloc_space"],
        Kind::NativeLeak => ["samples", "native_inuse_space"],
        Kind::NativeMethod => ["samples", "samples"],
    };
    [count, if profile.unit == Unit::Samples { count } else { value }]
}

/// Both formats hold signed numbers.
pub fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
