//! Puts one event into a buffer, with its thread, context and stack. Runs anywhere: it neither allocates nor waits.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::scope;
use crate::agent::Agent;
use crate::arch::Registers;
use crate::counters::Counter;
use crate::hotspot::{Activity, Collector, JavaState};
use crate::libraries::RULES;
use crate::memory::{Addr, Memory};
use crate::options::MOST_ATTRIBUTES;
use crate::os::clock::{self, Stamp};
use crate::recorder::lanes::{self, Event, Head, Lane};
use crate::threads::{NAME_BYTES, Slot};
use crate::unwind::{Context, Cut, NativeFrames, Settings, Sites, Walker};

pub static SITES: Sites = Sites::new();
/// The walker's settings while a recording runs, and else 0.
static SETTINGS: AtomicU32 = AtomicU32::new(0);

/// The most bytes of text in an event.
pub const TEXT_BYTES: usize = 4096;

/// Begins to take events, or with `None` ends that.
pub fn set(settings: Option<Settings>) {
    let packed =
        |settings: Settings| (settings.depth as u32) << 3 | (settings.native as u32) << 1 | u32::from(settings.carrier);
    SETTINGS.store(settings.map_or(0, packed), Release);
}

/// How stacks are walked, if a recording runs.
#[inline]
pub fn settings() -> Option<Settings> {
    use NativeFrames::{Hidden, Pointers, Rules};
    let packed = SETTINGS.load(Acquire) as usize;
    let native = [Rules, Pointers, Hidden, Hidden][packed >> 1 & 3];
    (packed != 0).then_some(Settings { depth: packed >> 3, native, carrier: packed & 1 != 0 })
}

/// Where an event's stack comes from.
pub enum Stack<'a> {
    None,
    /// The calling thread's, from these registers.
    Own(&'a Registers),
    /// The calling thread's Java frames, in a callback of the JVM's.
    Java,
    /// The same, but the event counts only if none of them is frozen.
    Thawed,
    /// A sleeping thread's, from its registers or else its newest Java frame. The event counts only if the function then
    /// says that it has not woken.
    Asleep(Option<Registers>, &'a dyn Fn() -> bool),
    /// Packed steps, and whether there were more.
    Listed(&'a [u64], bool),
}

/// An event to be captured.
pub struct Capture<'a> {
    pub slot: &'a Slot,
    pub event: Event,
    pub stamp: Stamp,
    /// Such as a class's name.
    pub text: &'a [u8],
    pub stack: Stack<'a>,
    /// The scope to which it belongs, if that is not the thread's innermost.
    pub scope: Option<&'a scope::Node>,
}

impl<'a> Capture<'a> {
    /// As of now.
    #[inline]
    pub fn new(slot: &'a Slot, event: Event, stack: Stack<'a>) -> Self {
        Self { slot, event, stamp: clock::stamp(), text: &[], stack, scope: None }
    }

    /// For a signal, which comes without registers if they must not be followed.
    #[inline]
    pub fn interrupted(slot: &Slot, event: Event, registers: Option<&Registers>) {
        match registers {
            Some(registers) => _ = Capture::new(slot, event, Stack::Own(registers)).commit(),
            None => Counter::LostToBlockedFaults.add(1),
        }
    }

    /// Whether it was taken.
    #[inline]
    pub fn commit(self) -> bool {
        self.try_commit() == Some(true)
    }

    /// Whether it counts, by its kind of stack. `None` if it is lost, or no recording runs.
    #[inline]
    pub fn try_commit(self) -> Option<bool> {
        let (agent, settings) = (Agent::get()?, settings()?);
        let text = self.text.get(..TEXT_BYTES).unwrap_or(self.text);
        let depth = if matches!(self.stack, Stack::None) { 0 } else { settings.depth };
        let words = MOST_ATTRIBUTES + NAME_BYTES / 8 + text.len().div_ceil(8) + depth;
        lanes::with_room(self.slot.index(), words, |lane| self.fill(agent, settings, text, lane)).or_else(|| {
            Counter::LostInBuffers.add(1);
            None
        })
    }

    #[inline]
    fn fill(&self, agent: &Agent, settings: Settings, text: &[u8], lane: &mut Lane) -> bool {
        let (Agent { memory, vm, .. }, thread, start) = (agent, self.slot.java(), lane.words.len());
        let mut head = Head::new(self.event, self.stamp, self.slot.serial());
        if let Some(scope) = self.scope.or_else(|| scope::innermost(self.slot)) {
            (head.span, head.root) = scope.spans();
            lane.words.extend(scope.attributes());
            head.attributes = (lane.words.len() - start) as u8;
        }
        if thread != Addr::NULL && vm.continuations.as_ref().is_some_and(|all| all.is_inside(memory, thread)) {
            self.name_virtual_thread(agent, &mut head, lane);
        }
        head.text_bytes = lane.push_bytes(text) as u16;
        if matches!(self.event, Event::Cpu { .. } | Event::Wall { .. }) {
            head.state = thread.non_null().map(|thread| vm.threads.state(memory, thread));
            head.activity = match (&self.stack, head.state) {
                (Stack::Own(_), _) => Activity::Runnable,
                (_, Some(JavaState::Blocked)) => vm.threads.wait(memory, thread),
                _ => Activity::Syscall,
            };
        }
        let first_step = lane.words.len();
        let context = Context { memory, vm, sites: &SITES, rules: &RULES, settings };
        head.cut = match self.stack {
            Stack::None => None,
            Stack::Own(registers) => Walker::new(context, thread, &mut lane.words).walk(*registers, true).err(),
            Stack::Asleep(Some(registers), _) => {
                Walker::new(context, thread, &mut lane.words).walk(registers, false).err()
            }
            Stack::Java | Stack::Thawed | Stack::Asleep(None, _) => {
                Walker::new(context, thread, &mut lane.words).walk_java().err()
            }
            Stack::Listed(steps, has_more) => {
                lane.words.extend(steps.iter().take(settings.depth));
                has_more.then_some(Cut::Depth)
            }
        };
        head.steps = (lane.words.len() - first_step) as u16;
        let is_good = match self.stack {
            Stack::Asleep(_, is_still_asleep) => is_still_asleep(),
            Stack::Thawed => head.cut != Some(Cut::Frozen),
            _ => true,
        };
        if is_good {
            lane.heads.push(head)
        } else {
            lane.words.truncate(start)
        }
        is_good
    }

    #[inline(never)]
    fn name_virtual_thread(&self, Agent { memory, vm, .. }: &Agent, head: &mut Head, lane: &mut Lane) {
        let (thread, mut name) = (self.slot.java(), [0; NAME_BYTES]);
        let found = if vm.heap.collector == Collector::Pausing {
            vm.heap.while_still(memory, || {
                let object = memory.follow(thread, &[vm.threads.virtual_object?, 0])?;
                (object != memory.follow(thread, &[vm.threads.object, 0])?).then_some(())?;
                let (len, is_wide) = vm.heap.thread_name(memory, object, &mut name)?;
                Some((
                    vm.heap.thread_id(memory, object)?,
                    len,
                    if is_wide { lanes::Coding::Utf16 } else { lanes::Coding::Latin1 },
                ))
            })
        } else {
            let id = self.slot.mounted.load(Acquire);
            name.as_chunks_mut()
                .0
                .iter_mut()
                .zip(&self.slot.mounted_name)
                .for_each(|(to, from)| *to = from.load(Relaxed).to_le_bytes());
            (id != 0).then(|| (id, name.iter().take_while(|byte| **byte != 0).count(), lanes::Coding::Utf8))
        };
        if let Some((id, len, coding)) = found {
            (head.virtual_id, head.name_coding) = (id, coding);
            head.name_bytes = lane.push_bytes(name.get(..len).unwrap_or_default()) as u8;
        }
    }
}
