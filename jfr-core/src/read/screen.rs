//! Sorts out, 64 bytes at a time, the values in which an [`Observer`](super::Observer) would find nothing amiss.

use std::ops::Range;

use super::cpu::{self, Cpu, Task};
use super::cursor::{Cursor, Integers};
use super::recent::Recent;
use super::{Constant, IdTable, Record, Segment, StoredString, plan, varint, walk};
use crate::Chunk;
use crate::model::{Encoding, Field, Primitive, Type};

/// A quick test for plain values, so that only the others need a closer look.
///
/// A value is plain if its fields fill it exactly, each integer fits its type, each reference leads to a constant or is
/// a null that may be, and each string is well formed, not of length 0 and, inside a constant, not pooled. The test may
/// doubt a plain value, but it never passes another.
pub struct Screen<'a> {
    chunk: &'a Chunk,
    strings: Option<&'a IdTable>,
    /// By type index. `None` doubts every value.
    programs: Vec<Option<Program<'a>>>,
}

struct Program<'a> {
    steps: Vec<Step<'a>>,
    /// For an event type of nothing but varints: its size, type id and fields, to test several records at once.
    records: Option<Run<'a>>,
}

enum Step<'a> {
    Varints(Run<'a>),
    /// A count, then so many runs.
    Array(Run<'a>),
    Bytes(usize),
    String,
}

/// Neighbouring varints. A selector has a bit for each, repeated for as many runs as a window can hold.
#[derive(Default)]
struct Run<'a> {
    len: usize,
    last: u64,
    ints: u64,
    shorts: u64,
    references: Vec<Column<'a>>,
}

struct Column<'a> {
    selector: u64,
    ids: &'a IdTable,
    /// By a varint's first byte: whether that is a whole id and needs no look-up.
    short_ids: [bool; 256],
}

/// So many varints always fit a window.
const RUN: usize = 7;
/// Larger types are left to the observer.
const STEPS: usize = 128;
const DEPTH: usize = 4;

impl<'a> Screen<'a> {
    /// Prepares the types that have events or constants in `chunk`. `may_be_null` tells where id 0 needs no constant.
    pub fn new(chunk: &'a Chunk, may_be_null: fn(&Field) -> bool) -> Self {
        let (metadata, pools) = (chunk.metadata(), chunk.pools());
        let mut programs: Vec<_> = metadata.types().iter().map(|_| None).collect();
        let events = chunk.tallies().iter().filter_map(|tally| metadata.event_type(tally.type_id));
        let pooled = metadata.types().iter().filter(|ty| !pools[ty.index()].constants().is_empty());
        for ty in events.chain(pooled).filter(|_| chunk.integers == Integers::Varint) {
            let mut compiler = Compiler { chunk, may_be_null, steps: Vec::new() };
            programs[ty.index().get()] = compiler.value(ty, 0).map(|()| {
                let head = Run { len: 2, ..Run::default() };
                let fits = ty.is_event() && ty.plan.is_varints() && ty.fields().len() <= 2 * RUN;
                Program { records: fits.then(|| compiler.repeating(head, ty)), steps: compiler.steps }
            });
        }
        Self { chunk, strings: metadata.string_type().map(|ty| pools[ty].ids()), programs }
    }

    /// Calls `doubt` for each event of a declared type in `segment` that may not be plain.
    pub fn events(&self, segment: &Segment, doubt: &mut dyn FnMut(&'a Type, Record)) {
        if self.chunk.integers == Integers::Varint {
            return cpu::dispatch(Events { screen: self, range: segment.range.clone(), doubt });
        }
        for record in self.chunk.records_in(segment) {
            self.chunk.metadata().event_type(record.type_id).inspect(|ty| doubt(ty, record));
        }
    }

    /// Calls `doubt` for each of these constants of `ty` that may not be plain.
    pub fn constants(&self, ty: &Type, constants: &[Constant], doubt: &mut dyn FnMut(&Constant)) {
        match &self.programs[ty.index().get()] {
            Some(program) => {
                cpu::dispatch(Constants { bytes: self.chunk.bytes(), program: &program.steps, constants, doubt })
            }
            None => constants.iter().for_each(doubt),
        }
    }
}

struct Compiler<'a> {
    chunk: &'a Chunk,
    may_be_null: fn(&Field) -> bool,
    steps: Vec<Step<'a>>,
}

impl<'a> Compiler<'a> {
    fn value(&mut self, ty: &Type, depth: usize) -> Option<()> {
        if Some(ty.index()) == self.chunk.metadata().string_type() {
            self.steps.push(Step::String);
            return Some(());
        }
        (depth < DEPTH && ty.is_readable() && !ty.fields().is_empty()).then_some(())?;
        ty.fields().iter().try_for_each(|field| self.field(field, depth).filter(|()| self.steps.len() <= STEPS))
    }

    fn field(&mut self, field: &Field, depth: usize) -> Option<()> {
        let held = &self.chunk.metadata()[field.ty()];
        let step = match field.encoding() {
            Encoding::Inline if field.is_array() && held.plan.is_varints() && held.fields().len() <= RUN => {
                Step::Array(self.repeating(Run::default(), held))
            }
            _ if field.is_array() => return None,
            Encoding::Inline => return self.value(held, depth + 1),
            Encoding::Primitive(Primitive::String) => Step::String,
            Encoding::Primitive(fixed) if !plan::is_varint(fixed) => Step::Bytes(plan::width(fixed)),
            _ => match self.steps.pop_if(|last| matches!(last, Step::Varints(run) if run.len < RUN)) {
                Some(Step::Varints(run)) => Step::Varints(self.extend(run, field)),
                _ => Step::Varints(self.extend(Run::default(), field)),
            },
        };
        self.steps.push(step);
        Some(())
    }

    fn extend(&self, mut run: Run<'a>, field: &Field) -> Run<'a> {
        run.last = 1 << run.len;
        run.len += 1;
        match field.encoding() {
            Encoding::Primitive(Primitive::Long) => {}
            Encoding::Primitive(Primitive::Int) => run.ints |= run.last,
            Encoding::Primitive(_) => run.shorts |= run.last,
            _ => {
                let ids = self.chunk.pools()[field.ty()].ids();
                let mut short_ids = [false; 256];
                short_ids[..128].copy_from_slice(self.chunk.pools()[field.ty()].short_ids());
                short_ids[0] |= (self.may_be_null)(field);
                run.references.push(Column { selector: run.last, ids, short_ids });
            }
        }
        run
    }

    fn repeating(&self, head: Run<'a>, ty: &Type) -> Run<'a> {
        let mut run = ty.fields().iter().fold(head, |run, field| self.extend(run, field));
        let repeats: u64 = (0..64 / run.len).map(|nth| 1 << (nth * run.len)).sum();
        let references = run.references.iter_mut().map(|column| &mut column.selector);
        references.chain([&mut run.last, &mut run.ints, &mut run.shorts]).for_each(|selector| *selector *= repeats);
        run
    }
}

/// 64 bytes that start with a varint.
#[derive(Clone, Copy)]
struct Window<'a> {
    bytes: &'a [u8; varint::WINDOW],
    continued: u64,
    ends: u64,
}

impl<'a> Window<'a> {
    #[inline(always)]
    fn at(cpu: impl Cpu, bytes: &'a [u8], at: usize) -> Option<Self> {
        let bytes: &[u8; varint::WINDOW] = bytes.get(at..)?.first_chunk()?;
        let continued = cpu.top_bits(bytes.first_chunk()?);
        Some(Self { bytes, continued, ends: varint::ends(continued) })
    }
}

impl Run<'_> {
    /// Checks the run at the window's start or, if `MANY`, the whole runs in its first `len` bytes.
    #[inline(always)]
    fn check<const MANY: bool>(&self, cpu: impl Cpu, window: Window<'_>, len: usize) -> Option<()> {
        let Window { bytes: window, continued, ends } = window;
        let starts = (ends << 1 | 1) & if MANY { u64::MAX >> (64 - len) } else { u64::MAX };
        let value =
            |starts: u64| varint::decode_with(window, starts.trailing_zeros() as usize % 64, |word| cpu.pack(word)).0;

        let three_bytes = continued & continued >> 1;
        let wide_ints = cpu.deposit(self.ints, starts) & three_bytes & three_bytes >> 2;
        let wide_shorts = cpu.deposit(self.shorts, starts) & three_bytes;
        if wide_ints | wide_shorts != 0 {
            for (mut wide, primitive) in [(wide_ints, Primitive::Int), (wide_shorts, Primitive::Short)] {
                while wide != 0 {
                    walk::fits(value(wide), primitive).then_some(())?;
                    wide &= wide - 1;
                }
            }
        }
        for column in &self.references {
            let mut ids = cpu.deposit(column.selector, starts);
            loop {
                let known = column.short_ids[usize::from(window[ids.trailing_zeros() as usize % 64])];
                (known || column.ids.contains(value(ids))).then_some(())?;
                ids &= ids.wrapping_sub(1);
                if !MANY || ids == 0 {
                    break;
                }
            }
        }
        Some(())
    }

    /// The bytes of the plain records from `first` on that are of its type and lie in one window, if there are any.
    #[inline(always)]
    fn check_records(&self, cpu: impl Cpu, bytes: &[u8], first: Record, end: usize) -> Option<usize> {
        let window = Window::at(cpu, bytes, first.start.get())?;
        let head = |at: usize| u64::from_le_bytes(varint::load(window.bytes, at % 64));
        let head_mask = u64::MAX >> (64usize.checked_sub(8 * (first.payload.get() - first.start.get()))?);
        let type_id = head(0) & head_mask & !0xff;
        // Each record must give, in one byte, the size that its fields have.
        let (mut record_ends, mut len) = (cpu.deposit(self.last, window.ends), 0);
        while record_ends != 0 {
            let next = record_ends.trailing_zeros() as usize + 1;
            if head(len) & head_mask != type_id | (next - len) as u64 {
                break;
            }
            (record_ends, len) = (record_ends & (record_ends - 1), next);
        }
        (len > 0 && first.start.get() + len <= end).then_some(())?;
        self.check::<true>(cpu, window, len).map(|()| len)
    }
}

/// `strings` is the string pool, where a string may refer to it.
#[inline(always)]
fn is_plain(
    cpu: impl Cpu,
    bytes: &[u8],
    value: Range<usize>,
    program: &[Step<'_>],
    strings: Option<&IdTable>,
) -> Option<()> {
    let mut cursor = Cursor { bytes, at: value.start, end: value.end, integers: Integers::Varint };
    for step in program {
        match step {
            Step::Varints(run) => {
                let window = Window::at(cpu, bytes, cursor.at)?;
                cursor.at += cpu.deposit(run.last, window.ends).trailing_zeros() as usize + 1;
                run.check::<false>(cpu, window, 0)?;
            }
            Step::Bytes(len) => cursor.at += len,
            Step::String => string(cpu, &mut cursor, strings)?,
            Step::Array(run) => {
                let mut remaining = cursor.count().ok()?;
                while remaining > 0 {
                    let window = Window::at(cpu, bytes, cursor.at)?;
                    let wanted = cpu.deposit(u64::MAX >> (64 - remaining.min(64)), run.last);
                    let run_ends = cpu.deposit(wanted, window.ends);
                    let len = 64 - run_ends.leading_zeros() as usize;
                    run.check::<true>(cpu, window, len)?;
                    (cursor.at, remaining) = (cursor.at + len, remaining - run_ends.count_ones() as usize);
                }
            }
        }
    }
    (cursor.at == cursor.end).then_some(())
}

#[inline(always)]
fn string(cpu: impl Cpu, cursor: &mut Cursor<'_>, strings: Option<&IdTable>) -> Option<()> {
    let window: &[u8; 64] = cursor.bytes.get(cursor.at..)?.first_chunk()?;
    match (window[0], usize::from(window[1])) {
        // Short ASCII is the same in all three encodings.
        (3..=5, len @ 1..=62) if cpu.top_bits(window) << (62 - len) == 0 => cursor.at += 2 + len,
        (2, _) => {
            let (id, len) = varint::decode_with(window, 1, |word| cpu.pack(word));
            strings?.contains(id).then_some(())?;
            cursor.at += 1 + len;
        }
        _ => {
            if let StoredString::Text(text) = cursor.string().ok()? {
                (!text.is_empty() && !text.is_malformed()).then_some(())?;
            }
        }
    }
    Some(())
}

struct Events<'s, 'a> {
    screen: &'s Screen<'a>,
    range: Range<usize>,
    doubt: &'s mut dyn FnMut(&'a Type, Record),
}

impl Task for Events<'_, '_> {
    #[inline(always)]
    fn run(self, cpu: impl Cpu) {
        let Screen { chunk, strings, programs } = self.screen;
        let (bytes, metadata) = (chunk.bytes(), &**chunk.metadata());
        let integers = Integers::Varint;
        let mut records = Cursor { bytes, at: self.range.start, end: self.range.end.min(bytes.len()), integers };
        let mut recent = Recent::<_, 64>::default();
        while let Some(record) = Record::read(&mut records) {
            let (ty, program) = recent.get(record.type_id, |id| {
                let ty = metadata.event_type(id);
                (ty, ty.and_then(|ty| programs[ty.index().get()].as_ref()))
            });
            if let Some(program) = program {
                if let Some(run) = &program.records
                    && let Some(len) = run.check_records(cpu, bytes, record, records.end)
                {
                    records.at = record.start.get() + len;
                    continue;
                }
                if is_plain(cpu, bytes, record.payload.get()..record.end.get(), &program.steps, *strings).is_some() {
                    continue;
                }
            }
            ty.inspect(|ty| (self.doubt)(ty, record));
        }
    }
}

struct Constants<'s, 'a> {
    bytes: &'a [u8],
    program: &'s [Step<'a>],
    constants: &'s [Constant],
    doubt: &'s mut dyn FnMut(&Constant),
}

impl Task for Constants<'_, '_> {
    #[inline(always)]
    fn run(self, cpu: impl Cpu) {
        for constant in self.constants {
            let value = constant.start.get()..constant.end.get().min(self.bytes.len());
            if is_plain(cpu, self.bytes, value, self.program, None).is_none() {
                (self.doubt)(constant);
            }
        }
    }
}
