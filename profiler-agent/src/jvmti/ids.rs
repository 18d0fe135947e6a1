//! The members of `java.lang.Thread` and the like that the agent uses, and the calls that use them.
#![allow(unsafe_code)]

use std::sync::OnceLock;

use super::jni::{Global, Jni, Member, Object, Typed};
use crate::memory::Addr;
use crate::os::loader::Handle;

/// Each `Object` that a method here takes as `thread` must be a `Thread`, as those from the JVM's callbacks are.
pub struct Ids {
    pub(super) id: Member,
    pub(super) name: Option<Member>,
    /// The field that holds the `JavaThread`.
    pub(super) native_thread: Member,
    blocker: Member,
    /// The classes on which a thread parks when it waits for a lock. They are loaded only for `lock`.
    locks: OnceLock<Vec<Global>>,
    /// `JVM_TotalMemory` and `JVM_FreeMemory`.
    heap_sizes: Option<[Addr; 2]>,
}

fn typed(jni: Jni<'_>) -> Typed<'_> {
    // SAFETY: each member is used with the class and the type with which it was found.
    unsafe { jni.typed() }
}

impl Ids {
    pub(super) fn new(jni: Jni<'_>, libjvm: &Handle) -> Option<Self> {
        let (thread, typed) = (jni.class(c"java/lang/Thread")?, typed(jni));
        Some(Self {
            id: typed.field(thread, c"tid", c"J")?,
            name: typed.field(thread, c"name", c"Ljava/lang/String;"),
            native_thread: typed.field(thread, c"eetop", c"J")?,
            blocker: typed.field(thread, c"parkBlocker", c"Ljava/lang/Object;")?,
            locks: OnceLock::new(),
            heap_sizes: libjvm.symbol("JVM_TotalMemory").zip(libjvm.symbol("JVM_FreeMemory")).map(Into::into),
        })
    }

    pub fn thread_id(&self, jni: Jni<'_>, thread: Object<'_>) -> i64 {
        typed(jni).long(thread, self.id)
    }

    /// Its `JavaThread`, which is null unless it runs.
    pub(super) fn java_thread(&self, jni: Jni<'_>, thread: Object<'_>) -> Addr {
        Addr(typed(jni).long(thread, self.native_thread) as usize)
    }

    /// Copies as much of its name as fits.
    pub fn thread_name(&self, jni: Jni<'_>, thread: Object<'_>, buffer: &mut [u8]) {
        if let Some(name) = self.name.and_then(|name| typed(jni).object(thread, name)) {
            typed(jni).text(name, buffer.len()).into_iter().zip(buffer).for_each(|(from, to)| *to = from);
        }
    }

    pub(super) fn load_locks(&self, jni: Jni<'_>) {
        let names =
            [c"java/util/concurrent/locks/AbstractOwnableSynchronizer", c"java/util/concurrent/locks/StampedLock"];
        self.locks.get_or_init(|| names.into_iter().filter_map(|name| jni.global(jni.class(name)?)).collect());
    }

    /// The lock for which it is parked, or has just been.
    pub fn awaited_lock<'a>(&self, jni: Jni<'a>, thread: Object<'_>) -> Option<Object<'a>> {
        let blocker = typed(jni).object(thread, self.blocker)?;
        self.locks.get()?.iter().any(|class| typed(jni).is_instance(blocker, class.object())).then_some(blocker)
    }

    /// The bytes in use on the heap. It takes the environment as proof of being on a Java thread.
    pub fn heap_used(&self, _: Jni<'_>) -> Option<u64> {
        // SAFETY: both take nothing and return a `jlong`, and are for native methods to call.
        let [total, free] = self
            .heap_sizes?
            .map(|function| unsafe { std::mem::transmute::<usize, extern "C" fn() -> i64>(function.0)() });
        u64::try_from(total - free).ok()
    }
}
