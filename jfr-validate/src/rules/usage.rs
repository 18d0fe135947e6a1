//! Whether a defect is used. Readers resolve values late, so a broken method harms them only if an event leads to it.
//!
//! This pass runs only for a chunk in which the quick passes met something suspicious.

use foldhash::{HashMap, HashSet};
use jfr_core::model::{Annotation, ChunkOffset, ConstantId, Field, Known, Metadata, Role, Type, TypeIndex};
use jfr_core::read::{Array, Class, ClassLoader, Constant, Frame, Method, Observer, StackTrace};
use jfr_core::{Chunk, Event, Object, Value};

use super::metadata::Declared;
use super::{annotations, known, values};
use crate::findings::{Breach, Findings, Subject};
use crate::{Effect, Impact, Readers, Rule, Severity};

/// The frames that `jfr print` shows unless it is told otherwise.
const DEFAULT_STACK_DEPTH: usize = 5;

/// By type index: `roots`, and the types that they lead to through the fields that `follow` accepts.
pub(super) fn closure<'a>(
    metadata: &'a Metadata,
    roots: impl Iterator<Item = &'a Type>,
    follow: fn(&Field) -> bool,
) -> Vec<bool> {
    let mut reached = vec![false; metadata.types().len()];
    let mut pending: Vec<&Type> = roots.collect();
    while let Some(ty) = pending.pop() {
        if !std::mem::replace(&mut reached[ty.index().get()], true) {
            pending.extend(ty.fields().iter().filter(|field| follow(field)).map(|field| &metadata[field.ty()]));
        }
    }
    reached
}

/// By type index: whether the chunk has values of the type.
pub(crate) fn types_present(chunk: &Chunk) -> Vec<bool> {
    let metadata = chunk.metadata();
    let events = chunk.tallies().iter().filter_map(|tally| metadata.event_type(tally.type_id));
    let pooled = metadata.types().iter().filter(|ty| !chunk.pools()[ty.index()].constants().is_empty());
    closure(metadata, events.chain(pooled), |field| !field.is_pooled())
}

/// How near to an event a value stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// A plain `jfr print` shows it.
    Printed,
    /// An event leads to it: JMC loads it, and a deeper `jfr print` may show it.
    Referenced,
    Unused,
}

/// A constant with a defect of its own, or in one of its frames.
pub(crate) type Suspect = (TypeIndex, Constant);

pub(crate) fn check(chunk: &Chunk, declared: &Declared, suspects: &[Suspect], findings: &mut Findings) {
    let (seen, reported) = Default::default();
    let lost = values::lost_string(chunk).map(|(ty, constant, _)| (ty.index(), *constant));
    let mut walk = Walk { chunk, declared, findings, reach: Reach::Printed, lost, seen, reported, pending: Vec::new() };
    for event in chunk.events().flatten() {
        walk.print_event(event);
        while let Some(object) = walk.pending.pop() {
            walk.print(object);
        }
    }
    if suspects.is_empty() {
        return;
    }
    let referenced = Referenced::by_events(chunk);
    for (ty, constant) in suspects {
        walk.reach = if referenced.contains(&constant.start) { Reach::Referenced } else { Reach::Unused };
        known::objects_in(chunk.value_of(*ty, constant)).for_each(|object| walk.inspect(object, |_| true));
    }
}

/// Marks the constants that events lead to.
pub(super) struct Referenced<'a> {
    chunk: &'a Chunk,
    marked: HashSet<ChunkOffset>,
    pending: Vec<(TypeIndex, &'a Constant)>,
}

impl<'a> Referenced<'a> {
    pub fn by_events(chunk: &'a Chunk) -> HashSet<ChunkOffset> {
        let mut marker = Self { chunk, marked: HashSet::default(), pending: Vec::new() };
        for record in chunk.records() {
            // A damaged event has been reported already.
            let _ = chunk.metadata().event_type(record.type_id).map(|ty| chunk.observe_event(ty, record, &mut marker));
        }
        while let Some((ty, constant)) = marker.pending.pop() {
            chunk.observe_constant(&chunk.metadata()[ty], constant, &mut marker);
        }
        marker.marked
    }
}

impl<'a> Observer<'a> for Referenced<'a> {
    fn reference(&mut self, field: &'a Field, id: ConstantId, _: ChunkOffset) {
        if let Some(constant) = self.chunk.pools()[field.ty()].get(id).filter(|found| self.marked.insert(found.start)) {
            self.pending.push((field.ty(), constant));
        }
    }
}

/// Goes over the values that `jfr print` shows.
struct Walk<'a, 'f> {
    chunk: &'a Chunk,
    declared: &'f Declared,
    findings: &'f mut Findings,
    reach: Reach,
    /// The symbol that JDK 17 and later read as null.
    lost: Option<Suspect>,
    /// Constants, by offset; and whether as an event's stack, which prints differently.
    seen: HashSet<(ChunkOffset, bool)>,
    /// A defect is reported once, at its nearest reach. Each entry has a bit for each of 128 offsets, since a chunk without
    /// its methods has millions of defects side by side.
    reported: HashMap<(*const Rule, TypeIndex, u32), u128>,
    pending: Vec<Object<'a>>,
}

impl<'a> Walk<'a, '_> {
    fn follow(&mut self, value: Value<'a>) {
        let is_new = |object: &Object<'a>| object.id().is_none() || self.seen.insert((object.offset(), false));
        self.pending.extend(value.as_object().filter(is_new));
    }

    fn print_event(&mut self, event: Event<'a>) {
        for (field, value) in event.fields() {
            let expected = match field.role() {
                Some(Role::EventThread) => Known::Thread,
                Some(Role::StackTrace) => Known::StackTrace,
                Some(Role::Duration) if value.as_i64() == Some(0) => continue,
                _ => {
                    self.print_field(*event, field, value);
                    continue;
                }
            };
            let Some(object) = value.as_object() else { continue };
            if object.id().is_none() || !has_java_class(object.ty()) {
                let message = || format!("the field does not refer to a {expected:?}");
                self.report((&known::NOT_POOLED).into(), field.into(), *event, &message);
            } else if let Some(stack) = StackTrace::of(value).filter(|_| expected == Known::StackTrace) {
                self.print_stack(stack);
            }
        }
    }

    fn print_stack(&mut self, stack: StackTrace<'a>) {
        let Some(frames) = stack.get_role(Role::Frames).as_array().filter(|_| self.seen.insert((stack.offset(), true)))
        else {
            return;
        };
        if !holds_frames(self.chunk.metadata(), frames.field()) {
            return self.print_array(*stack, frames);
        }
        let mut shown = 0;
        for frame in stack.frames().filter(Frame::is_java) {
            self.inspect(*frame, |rule| rule == &known::FRAME_METHOD);
            if let Some(method) = frame.method().filter(|method| !method.is_hidden()) {
                self.follow(Value::Object(*method));
                shown += 1;
            }
            if shown == DEFAULT_STACK_DEPTH {
                break;
            }
        }
    }

    /// The well-known types show only a part of themselves.
    fn print(&mut self, object: Object<'a>) {
        let value = Value::Object(object);
        let named = if let Some(frame) = Frame::of(value) {
            self.follow(frame.get_role(Role::Method));
            None
        } else if object.id().is_none() || !has_java_class(object.ty()) || is_shown_whole(object.ty()) {
            return self.print_struct(object);
        } else if let Some(class) = Class::of(value) {
            class.loader().filter(|loader| loader.name().is_none()).and_then(|loader| loader.class())
        } else {
            Method::of(value).and_then(|method| method.class()).or_else(|| ClassLoader::of(value)?.class())
        };
        self.inspect(object, |_| true);
        named.inspect(|class| self.inspect(**class, |rule| rule == &known::CLASS_NAME));
    }

    fn print_struct(&mut self, object: Object<'a>) {
        if object.ty().known() != Some(Known::OldObject) {
            return object.fields().for_each(|(field, value)| self.print_field(object, field, value));
        }
        Class::of(object.get_role(Role::Type))
            .inspect(|class| self.inspect(**class, |rule| rule == &known::CLASS_NAME));
        object.get_path("referrer.object").inspect(|&holder| self.follow(holder));
    }

    fn print_field(&mut self, owner: Object<'a>, field: &'a Field, value: Value<'a>) {
        if let Some((rule, message)) = self.declared.trap(field) {
            // No JDK looks at the unit of a missing time, and from 21 on, at that of an endless or empty span.
            let is_span = field.annotation(Annotation::TIMESPAN).is_some();
            let harmed = match value.as_i64().filter(|_| *rule == &annotations::UNIT) {
                Some(i64::MIN) => Readers::NONE,
                Some(0 | i64::MAX) if is_span => Readers::JDK_8_TO_17,
                _ => Readers::ALL,
            };
            if harmed != Readers::NONE {
                self.report(rule.with(rule.impact.only(harmed)), field.into(), owner, &|| message.clone());
            }
        }
        match value {
            Value::Array(array) => self.print_array(owner, array),
            _ => self.follow(value),
        }
    }

    fn print_array(&mut self, owner: Object<'a>, array: Array<'a>) {
        if holds_frames(self.chunk.metadata(), array.field()) {
            array.iter().for_each(|frame| self.follow(frame));
        } else if array.iter().take(DEFAULT_STACK_DEPTH).any(|element| !element.is_null()) {
            let message = || format!("the array has {} element(s)", array.len());
            self.report((&known::ARRAY).into(), array.field().into(), owner, &message);
        }
    }

    fn inspect(&mut self, object: Object<'a>, wanted: impl Fn(&'static Rule) -> bool) {
        let reach = self.reach;
        let is_class = object.ty().known() == Some(Known::Class);
        if reach == Reach::Printed && is_class && self.lost.is_some_and(|lost| values::is_named_by(object, lost)) {
            let impact = Impact::NONE.with(Effect::FailsOnUse, Readers::JDK_17_UP);
            let breach = Breach { rule: &values::ZERO_LENGTH, severity: Severity::Error, impact };
            self.report(breach, object.ty().into(), object, &|| "the class's name reads as null".into());
        }
        known::defects(object, &mut |rule, message| {
            let (breach, remark) = match reach {
                Reach::Printed => (rule.into(), ""),
                // Nothing else shows a loader.
                _ if rule == &known::LOADER => return,
                Reach::Referenced if rule.impact.only(Readers::JDK) == Impact::NONE => (rule.into(), ""),
                Reach::Referenced => {
                    (rule.with(rule.impact.only(Readers::JMC)), "; `jfr print` fails once --stack-depth reaches it")
                }
                Reach::Unused => (rule.dormant(), "; no event uses it"),
            };
            if wanted(rule) {
                self.report(breach, object.ty().into(), object, &|| message() + remark);
            }
        });
    }

    fn report(&mut self, breach: Breach, subject: Subject, object: Object<'a>, message: &dyn Fn() -> String) {
        let mut is_new = || {
            let ChunkOffset(offset) = object.offset();
            let bits = self.reported.entry((breach.rule, object.ty().index(), offset / u128::BITS)).or_default();
            std::mem::replace(bits, *bits | 1 << (offset % u128::BITS)) != *bits
        };
        // Events are visited for the same rule only once, and are too many to remember.
        if object.ty().is_event() || is_new() {
            self.findings.add(self.chunk, breach, subject, object.offset(), message);
        }
    }
}

pub(super) fn holds_frames(metadata: &Metadata, array: &Field) -> bool {
    !array.is_pooled() && metadata[array.ty()].known() == Some(Known::StackFrame)
}

pub(super) fn has_java_class(ty: &Type) -> bool {
    ty.known().is_some_and(Known::has_java_class)
}

fn is_shown_whole(ty: &Type) -> bool {
    matches!(ty.known(), Some(Known::ThreadGroup | Known::StackTrace))
}
