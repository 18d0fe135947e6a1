//! The JVM's interfaces. All `unsafe` that is about JNI and JVMTI is here.

mod boot;
mod entry;
mod env;
mod ids;
mod jni;
mod natives;
pub mod park;
pub mod stubs;

use std::cell::Cell;

pub use env::{Event, Jvmti};
pub use ids::Ids;
pub use jni::{Jni, Object, Weak};

use crate::agent::Agent;
use crate::engines::capture::{self, Capture, Stack};
use crate::os::{clock, tasks};
use crate::recorder::lanes;
use crate::threads::{self, Slot};

thread_local! {
    /// The slot and its serial number. Only calls from the JVM use it, never a handler or a hook.
    static SLOT: Cell<Option<(&'static Slot, u32)>> = const { Cell::new(None) };
}

/// A call from the JVM, on a Java thread.
#[derive(Clone, Copy)]
pub struct Callback<'a> {
    pub agent: &'static Agent,
    pub jni: Jni<'a>,
    pub slot: &'static Slot,
}

impl<'a> Callback<'a> {
    #[inline]
    fn new(jni: Jni<'a>) -> Option<Self> {
        let agent = Agent::get()?;
        let known = SLOT.get().filter(|(slot, serial)| slot.serial() == *serial).map(|(slot, _)| slot);
        Some(Self { agent, jni, slot: known.or_else(|| find_slot(agent, jni))? })
    }

    /// Whether the thread is a virtual one, or else runs in a continuation.
    #[inline]
    fn is_in_continuation(&self) -> bool {
        self.agent.vm.continuations.as_ref().is_some_and(|all| all.is_inside(&self.agent.memory, self.slot.java()))
    }

    /// Captures an event with the thread's Java frames and a class's name.
    pub fn capture_with_class(&self, event: lanes::Event, class: Option<Object<'_>>) -> bool {
        let (stamp, jvmti) = (clock::stamp(), self.agent.jvmti);
        let signature = class.and_then(|class| jvmti.signature(class));
        let text = signature.as_deref().unwrap_or_default();
        let capture = |stack| Capture { slot: self.slot, event, stamp, text, stack, scope: None }.try_commit();
        let thawed = capture(Stack::Thawed);
        if thawed != Some(false) {
            return thawed.is_some();
        }
        // Here the heap cannot be read, but the JVM can be asked.
        match capture::settings()
            .filter(|_| self.can_list_frames())
            .and_then(|settings| jvmti.stack(self.agent, settings.depth))
        {
            Some((steps, has_more)) => capture(Stack::Listed(&steps, has_more)).is_some(),
            None => capture(Stack::Java).is_some(),
        }
    }

    /// HotSpot reports the allocation of a stack chunk when the continuation has no frame left, and crashes if it is
    /// asked for the stack then.
    fn can_list_frames(&self) -> bool {
        let (Agent { memory, vm, .. }, thread) = (self.agent, self.slot.java());
        let is_inside = || {
            let top = vm.threads.anchored(memory, thread + vm.threads.anchor)?;
            let end = top.sp.words(vm.code.find(memory, top.pc)?.frame_words as isize);
            Some(end < vm.continuations.as_ref()?.entry_above(memory, thread, crate::memory::Addr::NULL)?)
        };
        is_inside() == Some(true)
    }
}

#[cold]
fn find_slot(agent: &Agent, jni: Jni<'_>) -> Option<&'static Slot> {
    let known = Slot::of(tasks::current()).filter(|slot| slot.java() == agent.java_thread(jni));
    let slot = known.or_else(|| add_current(agent, jni, agent.jvmti.current_thread(jni)?))?;
    SLOT.set(Some((slot, slot.serial())));
    Some(slot)
}

fn add_current(agent: &Agent, jni: Jni<'_>, thread: Object<'_>) -> Option<&'static Slot> {
    let identity = threads::Identity {
        os_id: tasks::current(),
        ..agent.jvmti.identity(&agent.ids, jni, thread).unwrap_or_default()
    };
    threads::add_java(identity, agent.java_thread(jni))
}

impl Agent {
    fn java_thread(&self, jni: Jni<'_>) -> crate::memory::Addr {
        jni.address() - self.vm.threads.jni_env
    }
}
