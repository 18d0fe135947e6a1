//! The names of threads, which a program may change at any time. Runs on the recorder thread.

use std::sync::Arc;

use foldhash::HashMap;

use super::lanes::Coding;
use crate::agent::Agent;
use crate::memory::Memory;
use crate::os::tasks;
use crate::threads::{self, Identity, Slot};

/// A thread's name at the time of an event. `None` if the thread is not known.
pub type Who = Option<Arc<Identity>>;

/// The threads that have had events.
#[derive(Default)]
pub struct Names {
    /// By serial number, with whether the name has been looked at lately.
    known: HashMap<u32, (Who, bool)>,
}

impl Names {
    pub fn of(&mut self, agent: &Agent, serial: u32) -> &Who {
        let (who, is_fresh) = self.known.entry(serial).or_default();
        if !std::mem::replace(is_fresh, true)
            && let Some((first, slot)) = threads::identity(serial)
        {
            let last = who.take().unwrap_or(first);
            let name = slot.and_then(|slot| current_name(agent, &last, slot).filter(|_| slot.serial() == serial));
            *who = Some(match name.filter(|name| *name != last.name) {
                Some(name) => Arc::new(Identity { name, ..(*last).clone() }),
                None => last,
            });
        }
        who
    }

    /// Has each name looked at again before its next use.
    pub fn doubt(&mut self) {
        self.known.retain(|_, (who, is_fresh)| {
            *is_fresh = false;
            who.is_some()
        });
    }

    pub fn forget(&mut self, serial: u32) {
        self.known.remove(&serial);
    }
}

fn current_name(Agent { memory, vm, .. }: &Agent, identity: &Identity, slot: &Slot) -> Option<String> {
    let Some(java_id) = identity.java_id else { return tasks::name(identity.os_id) };
    vm.heap.while_still(memory, || {
        // Since JDK 17, the field holds a handle.
        let object = memory.follow(slot.java(), &[vm.threads.object, 0][..1 + usize::from(vm.jdk >= 17)])?;
        let mut bytes = [0; 1024];
        let (len, is_wide) = vm.heap.thread_name(memory, object, &mut bytes).filter(|(len, _)| *len < 1024)?;
        let coding = if is_wide { Coding::Utf16 } else { Coding::Latin1 };
        (vm.heap.thread_id(memory, object)? == java_id as u64).then(|| coding.decode(&bytes[..len]))
    })
}
