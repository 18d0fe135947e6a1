//! The JVMTI calls that the agent makes.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::mem::zeroed;
use std::ptr::{NonNull, null_mut};

use jvmti_bindings::mutf8;
use jvmti_bindings::sys::jni::{JavaVM, jobject};
use jvmti_bindings::sys::jvmti::{self as sys, jvmtiCapabilities, jvmtiEnv, jvmtiError};

use super::jni::{Jni, Member, Object};
use super::{Ids, entry};
use crate::agent::Agent;

use crate::threads::Identity;
use crate::unwind::Step;

/// The agent's environment, which lives as long as the JVM and may be used from any of its threads.
#[derive(Clone, Copy)]
pub struct Jvmti(NonNull<jvmtiEnv>);

// SAFETY: as just said. On other threads, calls fail with an error.
unsafe impl Send for Jvmti {}
// SAFETY: as above.
unsafe impl Sync for Jvmti {}

/// What the JVM can tell of.
#[derive(Debug, Clone, Copy)]
pub enum Event {
    VmInit = 50,
    VmDeath = 51,
    ThreadStart = 52,
    ThreadEnd = 53,
    NativeMethodBind = 67,
    DynamicCodeGenerated = 70,
    MonitorContendedEnter = 75,
    MonitorContendedEntered = 76,
    GarbageCollectionStart = 81,
    SampledObjectAlloc = 86,
    VirtualThreadEnd = 88,
}

type Outcome<T = ()> = Result<T, String>;

macro_rules! call {
    ($jvmti:expr, $function:ident $(, $argument:expr)*) => {
        match (*$jvmti.0.as_ref().functions).$function.map(|function| function($jvmti.0.as_ptr() $(, $argument)*)) {
            Some(jvmtiError::NONE) => Ok(()),
            error => Err(format!("{} failed with {:?}", stringify!($function), error.unwrap_or(jvmtiError::NOT_AVAILABLE))),
        }
    };
}

// In all that follows, references are good for their lifetimes, and results go to locals of the declared types.
impl Jvmti {
    /// # Safety
    /// It must be the pointer that the JVM passed to the agent.
    pub(super) unsafe fn new(vm: *mut JavaVM) -> Option<Self> {
        let mut env = null_mut();
        // SAFETY: see above.
        unsafe { ((**vm).GetEnv)(vm, &raw mut env, sys::JVMTI_VERSION_1_2) };
        NonNull::new(env.cast()).map(Self)
    }

    /// Such as 8 or 25. Since JDK 9 it is the version of JVMTI too.
    pub(super) fn jdk(self) -> u32 {
        let mut version = 0;
        // SAFETY: see above.
        let _ = unsafe { call!(self, GetVersionNumber, &raw mut version) };
        (version.cast_unsigned() >> 16 & 0xfff).max(8)
    }

    pub(super) fn set_callbacks(self) -> Outcome {
        let callbacks = entry::callbacks();
        // SAFETY: see above. An older JVM copies only those that it knows.
        unsafe { call!(self, SetEventCallbacks, &raw const callbacks, size_of_val(&callbacks) as i32) }
    }

    /// Turns an event on or off. The capability for it is asked for only now, since some make the JVM slower.
    pub fn notify(self, event: Event, is_on: bool) -> Outcome {
        let mut wanted = jvmtiCapabilities::default();
        match event {
            Event::NativeMethodBind => wanted.set_can_generate_native_method_bind_events(true),
            Event::MonitorContendedEnter | Event::MonitorContendedEntered => {
                wanted.set_can_generate_monitor_events(true)
            }
            Event::GarbageCollectionStart => wanted.set_can_generate_garbage_collection_events(true),
            Event::SampledObjectAlloc => wanted.set_can_generate_sampled_object_alloc_events(true),
            Event::VirtualThreadEnd => wanted.set_can_support_virtual_threads(true),
            _ => {}
        }
        // SAFETY: see above.
        unsafe {
            call!(self, AddCapabilities, &raw const wanted)?;
            call!(self, SetEventNotificationMode, is_on.into(), event as u32, null_mut())
        }
    }

    /// Only for JDK 11 and later.
    pub fn sample_heap(self, interval: i32) -> Outcome {
        let mut wanted = jvmtiCapabilities::default();
        wanted.set_can_generate_sampled_object_alloc_events(true);
        // SAFETY: see above. An older JVM has no such function, but refuses the capability first.
        unsafe {
            call!(self, AddCapabilities, &raw const wanted)
                .and_then(|()| call!(self, SetHeapSamplingInterval, interval))
        }?;
        self.notify(Event::SampledObjectAlloc, true)
    }

    /// Turns on HotSpot's own events for the mounts of virtual threads.
    pub fn notify_mounts(self) -> Outcome {
        self.notify(Event::VirtualThreadEnd, true)?;
        let (mut count, mut events) = (0, null_mut());
        // SAFETY: see above. The list is read once, so it is not freed. The callbacks have the events' parameters.
        unsafe {
            call!(self, GetExtensionEvents, &raw mut count, &raw mut events)?;
            let events = std::slice::from_raw_parts(events, count as usize);
            entry::MOUNT_CALLBACKS.into_iter().try_for_each(|(name, callback)| {
                let event = events.iter().find(|event| CStr::from_ptr(event.id) == name);
                let index = event.ok_or_else(|| format!("there is no event {name:?}"))?.extension_event_index;
                call!(
                    self,
                    SetExtensionEventCallback,
                    index,
                    Some(std::mem::transmute::<entry::ThreadCallback, sys::jvmtiExtensionEvent>(callback))
                )?;
                call!(self, SetEventNotificationMode, 1, index as u32, null_mut())
            })
        }
    }

    /// Has the JVM tell of the stubs that it has made so far.
    pub(super) fn replay_stubs(self) -> Outcome {
        // SAFETY: see above.
        unsafe { call!(self, GenerateEvents, Event::DynamicCodeGenerated as u32) }
    }

    pub fn current_thread(self, _: Jni<'_>) -> Option<Object<'_>> {
        let mut thread = null_mut();
        // SAFETY: see above.
        unsafe { call!(self, GetCurrentThread, &raw mut thread).ok().and_then(|()| Object::new(thread)) }
    }

    pub(super) fn threads(self, _: Jni<'_>) -> Vec<Object<'_>> {
        let (mut count, mut threads) = (0, null_mut());
        // SAFETY: see above.
        unsafe {
            call!(self, GetAllThreads, &raw mut count, &raw mut threads)
                .map_or(Vec::new(), |()| self.objects(threads, count))
        }
    }

    pub(super) fn classes(self, _: Jni<'_>) -> Vec<Object<'_>> {
        let (mut count, mut classes) = (0, null_mut());
        // SAFETY: see above.
        unsafe {
            call!(self, GetLoadedClasses, &raw mut count, &raw mut classes)
                .map_or(Vec::new(), |()| self.objects(classes, count))
        }
    }

    /// A thread's identity, without its id in the kernel.
    pub(super) fn identity(self, ids: &Ids, jni: Jni<'_>, thread: Object<'_>) -> Option<Identity> {
        // SAFETY: see above. All zeros are valid for both structures.
        unsafe {
            let (mut info, mut group): (sys::jvmtiThreadInfo, sys::jvmtiThreadGroupInfo) = zeroed();
            call!(self, GetThreadInfo, thread.raw(), &raw mut info).ok()?;
            let _ = call!(self, GetThreadGroupInfo, info.thread_group, &raw mut group);
            let [name, group] =
                [info.name, group.name].map(|name| self.take(name).map(|bytes| mutf8::decode_lossy(&bytes)));
            Some(Identity { os_id: 0, name: name?, java_id: Some(ids.thread_id(jni, thread)), group })
        }
    }

    /// A class's signature, such as `[B`.
    pub fn signature(self, class: Object<'_>) -> Option<Vec<u8>> {
        let mut signature = null_mut();
        // SAFETY: see above.
        unsafe {
            call!(self, GetClassSignature, class.raw(), &raw mut signature, null_mut())
                .ok()
                .and_then(|()| self.take(signature))
        }
    }

    /// Whether a class has begun or finished its initialisation.
    pub(super) fn is_initialised(self, class: Object<'_>) -> bool {
        let mut status = 0;
        // SAFETY: see above.
        unsafe { call!(self, GetClassStatus, class.raw(), &raw mut status).is_ok() && status & 4 != 0 }
    }

    /// The calling thread's frames as packed steps, and whether there are more.
    pub fn stack(self, agent: &Agent, depth: usize) -> Option<(Vec<u64>, bool)> {
        let (mut frames, mut count) = (Vec::<sys::jvmtiFrameInfo>::with_capacity(depth + 1), 0);
        // SAFETY: see above. The JVM fills in that many frames.
        unsafe {
            call!(self, GetStackTrace, null_mut(), 0, depth as i32 + 1, frames.as_mut_ptr(), &raw mut count).ok()?;
            frames.set_len(count as usize);
        }
        let method = |id: usize| Member(id).method(&agent.memory).unwrap_or_default();
        let step = |frame: &sys::jvmtiFrameInfo| Step::Located {
            method: method(frame.method.addr()),
            bci: frame.location.max(0) as u16,
            is_interpreted: false,
        };
        Some((frames.iter().take(depth).map(|frame| step(frame).pack()).collect(), frames.len() > depth))
    }

    /// # Safety
    /// It must be null, or a string that the JVM allocated.
    unsafe fn take(self, text: *mut c_char) -> Option<Vec<u8>> {
        // SAFETY: as required.
        unsafe {
            let bytes = CStr::from_ptr(NonNull::new(text)?.as_ptr()).to_bytes().to_vec();
            call!(self, Deallocate, text.cast()).ok().map(|()| bytes)
        }
    }

    /// # Safety
    /// It must be an array of that many references that the JVM allocated.
    unsafe fn objects<'a>(self, array: *mut jobject, count: i32) -> Vec<Object<'a>> {
        // SAFETY: as required.
        unsafe {
            let objects = (0..count as usize).filter_map(|nth| Object::new(*array.add(nth))).collect();
            let _ = call!(self, Deallocate, array.cast());
            objects
        }
    }
}
