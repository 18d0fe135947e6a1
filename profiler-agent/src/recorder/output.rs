//! Turns samples into the events of one file. Runs on the recorder thread.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use jfr_core::Result;
use jfr_core::model::Ticks;
use jfr_core::write::{self, Datum, EventBuilder, Handle, ThreadInfo, Writer, kind};
use jvmti_bindings::mutf8;

use super::constants::Constants;
use super::intake::Sample;
use super::lanes::{Event, Head};
use super::live::Followed;
use super::types::{EventTypes, Role};
use super::who::Who;
use crate::engines::names;
use crate::hotspot::{Activity, JavaState};
use crate::options::{Options, Schema};
use crate::os::clock::{self, Scale};

pub struct Output {
    pub writer: Writer,
    pub types: EventTypes,
    pub schema: Schema,
    constants: Constants,
    /// The numbers of the attributes' names.
    attributes: Vec<u32>,
    texts: HashMap<u32, Option<Arc<str>>>,
    wall_interval: Duration,
}

/// What most events have.
pub struct Common {
    head: Head,
    thread: Option<Handle<kind::Thread>>,
    stack: Option<Handle<kind::StackTrace>>,
    attributes: Vec<Option<Arc<str>>>,
}

impl Common {
    fn begin<'w>(&'w self, event: EventBuilder<'w>) -> EventBuilder<'w> {
        event.put(self.thread.as_ref()).put(self.stack.as_ref())
    }

    fn end<'w>(&'w self, event: EventBuilder<'w>) -> Result<()> {
        let event = event.put(self.head.span.cast_signed()).put(self.head.root.cast_signed());
        self.attributes.iter().fold(event, |event, value| event.put(value.as_deref())).commit()
    }
}

impl Output {
    /// `number` differs for each file of a recording.
    pub fn new(file: std::fs::File, number: u64, options: &Options) -> Result<Self> {
        // Chunks are ended from here, since each is to have the settings and the counters.
        let settings = write::Options::default().chunk_size(usize::MAX).buffer_size(64 << 10).background(false);
        let mut writer = settings.ticks_from(|| Ticks(clock::nanos().cast_signed())).open(file)?;
        Ok(Self {
            types: EventTypes::register(&mut writer, options)?,
            writer,
            schema: options.schema,
            constants: Constants::new(number, options.walk.depth),
            attributes: options.attributes.iter().map(|name| names::number(name)).collect(),
            texts: HashMap::default(),
            wall_interval: options.wall.unwrap_or_default(),
        })
    }

    pub fn forget_unused(&mut self) {
        self.constants.forget();
        self.writer.forget_unused();
    }

    pub fn common(&mut self, sample: &Sample, who: &Who) -> Result<Common> {
        let own = sample.details.as_ref().map_or(&[][..], |details| &details.attributes);
        let value = |name: &u32| own.iter().find(|pair| (**pair >> 32) as u32 == *name).map_or(0, |pair| *pair as u32);
        let text = |number| self.texts.entry(number).or_insert_with(|| names::text(number)).clone();
        Ok(Common {
            head: sample.head,
            attributes: self.attributes.iter().map(value).map(text).collect(),
            thread: self.constants.thread(&mut self.writer, who, sample)?,
            stack: self.constants.stack(&mut self.writer, sample)?,
        })
    }

    /// Writes a sample of CPU or wall-clock time.
    pub fn timed(&mut self, role: Role, time: Ticks, common: &Common, weight: u32) -> Result<()> {
        let (writer, types, Head { activity, state, .. }) = (&mut self.writer, &self.types, common.head);
        let [own_state, jdk_state] = match activity {
            Activity::Runnable => ["RUNNABLE", "STATE_RUNNABLE"],
            Activity::Contended => ["CONTENDED", "STATE_BLOCKED_ON_MONITOR_ENTER"],
            Activity::Parked => ["PARKED", "STATE_PARKED"],
            Activity::Waiting => ["WAITING", "STATE_IN_OBJECT_WAIT"],
            Activity::Sleeping => ["SLEEPING", "STATE_SLEEPING"],
            Activity::Syscall => ["SYSCALL", "STATE_SLEEPING"],
        };
        let mode = match state {
            _ if activity == Activity::Syscall => "SYSCALL",
            Some(JavaState::InJava) => "JAVA",
            Some(JavaState::InVm) => "JVM",
            Some(JavaState::Blocked) => "SAFEPOINT",
            Some(JavaState::InNative) | None => "NATIVE",
        };
        match (self.schema, role) {
            (Schema::Datadog, _) => common
                .end(common.begin(writer.event(&types[role]).put(time)).put(own_state).put(mode).put(weight).put(0)),
            (Schema::Jdk, Role::Wall) => {
                let span = Ticks(self.wall_interval.as_nanos() as i64 * i64::from(weight.saturating_sub(1)));
                let event = writer.event(&types[role]).put(Ticks(time.0 - span.0));
                common.end(common.begin(event).put(jdk_state).put(weight).put(span))
            }
            // The JDK's sample has no weight.
            (Schema::Jdk, _) => (0..weight)
                .try_for_each(|_| common.end(common.begin(writer.event(&types[role]).put(time)).put(jdk_state))),
        }
    }

    /// Writes any other event.
    pub fn event(&mut self, sample: &Sample, who: &Who, scale: &Scale) -> Result<()> {
        let (common, time) = (self.common(sample, who)?, Ticks(scale.nanos(sample.head.stamp)));
        let (is_jdk, text) = (self.schema == Schema::Jdk, text_of(sample));
        let Self { writer, types, constants, .. } = self;
        let lasting = |since| (Ticks(scale.nanos(since)), Ticks((time.0 - scale.nanos(since)).max(0)));
        match sample.head.event {
            Event::Cpu { weight } => self.timed(Role::Cpu, time, &common, weight),
            Event::Wall { weight } | Event::WallAgain { weight, .. } => self.timed(Role::Wall, time, &common, weight),
            Event::Allocation { size, weight, .. } => {
                let class = constants.class(writer, text)?;
                let event = common.begin(writer.event(&types[Role::Allocation]).put(time)).put(class.as_ref());
                common.end(sized(event, size, weight, is_jdk))
            }
            Event::Malloc { address, size, weight } => {
                let event = common.begin(writer.event(&types[Role::Malloc]).put(time)).put(address);
                common.end(sized(event, size, weight, is_jdk))
            }
            Event::Free { address } => {
                let event = writer.event(&types[Role::Free]).put(time);
                if is_jdk { common.begin(event) } else { event.put(common.thread.as_ref()) }.put(address).commit()
            }
            Event::HeapUsage { size, is_after_collection } => {
                writer.event(&types[Role::HeapUsage]).put(time).put(size).put(is_after_collection).commit()
            }
            Event::Monitor { since } => {
                let (class, (start, duration)) = (constants.class(writer, text)?, lasting(since));
                let event = common.begin(writer.event(&types[Role::Monitor]).put(start).put(duration));
                common.end(event.put(class.as_ref()).put(None::<Datum>).put(0))
            }
            Event::Park { since, is_absolute, time: limit } => {
                let (class, (start, duration)) = (constants.class(writer, text)?, lasting(since));
                let event = common.begin(writer.event(&types[Role::Park]).put(start).put(duration)).put(class.as_ref());
                common.end(
                    event.put((!is_absolute && limit != 0).then_some(limit)).put(is_absolute.then_some(limit)).put(0),
                )
            }
            Event::Scope { since, cpu, trace: [high, low], parent, operation } => {
                let (start, duration) = lasting(since);
                let name = self.texts.entry(operation).or_insert_with(|| names::text(operation)).as_deref();
                let digits = hex(u128::from(high) << 64 | u128::from(low));
                // Reading the CPU clock takes CPU time, which the duration leaves out.
                let cpu = (cpu != Event::NO_CPU_TIME).then(|| cpu.min(duration.0 as u64));
                let event = writer.event(&types[Role::Scope]).put(start).put(duration).put(common.thread.as_ref());
                common.end(event.put(str::from_utf8(&digits).ok()).put(parent.cast_signed()).put(name).put(cpu))
            }
            Event::Endpoint { root } => {
                let [endpoint, operation] =
                    pieces(text).map(|piece| Some(mutf8::decode_lossy(piece)).filter(|text| !text.is_empty()));
                let event = common.begin(writer.event(&types[Role::Endpoint]).put(time).put(0));
                event.put(endpoint.as_ref()).put(operation.as_ref()).put(root.cast_signed()).commit()
            }
            Event::Queue { nanos, origin, length } => {
                let [name, classes @ ..] = pieces::<4>(text);
                let origin = (origin != 0)
                    .then(|| writer.thread(&ThreadInfo::java(&mutf8::decode_lossy(name), origin, 0)))
                    .transpose()?;
                let classes =
                    classes.into_iter().map(|class| constants.class(writer, class)).collect::<Result<Vec<_>>>()?;
                let nanos = (nanos as i64).clamp(0, time.0);
                let event = writer.event(&types[Role::Queue]).put(Ticks(time.0 - nanos)).put(Ticks(nanos));
                let event = event.put(common.thread.as_ref()).put(origin.as_ref());
                common.end(classes.iter().fold(event, |event, class| event.put(class.as_ref())).put(length))
            }
        }
    }

    /// Writes an object that has lived through `age` collections.
    pub fn live(&mut self, time: Ticks, object: &Followed, age: u32, scale: &Scale) -> Result<()> {
        let common = self.common(&object.sample, &object.who)?;
        let class = self.constants.class(&mut self.writer, text_of(&object.sample))?;
        let event = common.begin(self.writer.event(&self.types[Role::LiveObject]).put(time)).put(class.as_ref());
        common.end(match self.schema {
            Schema::Datadog => sized(event.put(age), object.size, object.weight, false),
            Schema::Jdk => {
                sized(event, object.size, object.weight, true).put(Ticks(scale.nanos(object.sample.head.stamp)))
            }
        })
    }
}

/// Datadog has a size and a count of objects; the others have only the bytes that a sample stands for.
fn sized(event: EventBuilder<'_>, size: u64, weight: f32, is_jdk: bool) -> EventBuilder<'_> {
    if is_jdk { event.put((size as f64 * f64::from(weight)).round() as u64) } else { event.put(size).put(weight) }
}

fn text_of(sample: &Sample) -> &[u8] {
    sample.details.as_ref().map_or(&[], |details| &details.text)
}

fn pieces<const N: usize>(text: &[u8]) -> [&[u8]; N] {
    let mut pieces = text.split(|byte| *byte == 0);
    [(); N].map(|()| pieces.next().unwrap_or_default())
}

/// `format!` would take longer than all the rest of a scope's event.
fn hex(number: u128) -> [u8; 32] {
    std::array::from_fn(|nth| b"0123456789abcdef"[(number >> (124 - 4 * nth)) as usize & 15])
}
