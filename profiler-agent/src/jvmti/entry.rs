//! Where the JVM calls the agent. No panic gets past these functions.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use jvmti_bindings::sys::jni::{JNI_VERSION_1_6, JNIEnv, JavaVM, jobject};
use jvmti_bindings::sys::jvmti::{jvmtiEnv, jvmtiEventCallbacks};

use super::boot::Boot;
use super::{Callback, Event, Jni, Jvmti, Object, add_current, natives, stubs};
use crate::agent::Agent;
use crate::engines::{heap, locks, malloc, mounts};
use crate::memory::Addr;
use crate::options::{Action, Options};
use crate::os::tasks;
use crate::recorder::file::{self, Target};
use crate::recorder::intake;
use crate::{complain, libraries, lock, session, threads};

/// What waits for the JVM to start.
static EARLY: Mutex<Option<(Boot, Options, Option<Target>)>> = Mutex::new(None);

pub(super) fn guarded<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok().flatten()
}

/// # Safety
/// The pointers must be those that the JVM passed.
unsafe fn read_options(options: *const c_char) -> (String, Result<Options, String>) {
    // SAFETY: it is null or a string.
    let text = if options.is_null() { c"" } else { unsafe { CStr::from_ptr(options) } };
    (
        text.to_string_lossy().into(),
        text.to_str().map_err(|_| "the options are not UTF-8".into()).and_then(Options::parse),
    )
}

/// # Safety
/// As above.
unsafe fn boot(vm: *mut JavaVM, is_early: bool) -> Result<Boot, String> {
    // SAFETY: as required. The table of functions lies in libjvm.
    let (jvmti, within) = unsafe { (Jvmti::new(vm).ok_or("this JVM has no JVMTI")?, Addr((*vm).addr())) };
    let boot = Boot::new(jvmti, within)?;
    jvmti.set_callbacks().and_then(|()| jvmti.notify(Event::VmDeath, true))?;
    if is_early {
        jvmti.notify(Event::VmInit, true)?;
    }
    Ok(boot)
}

fn run_unprofiled(options: &Options, target: Option<Target>, cause: &str) {
    let _ = target.map(Target::finish);
    complain(format_args!("{cause}; the program runs without a profile"));
    file::report(options, &format!("warning {cause}"));
}

/// A mistake of the user's stops the JVM. A JVM that the agent does not know runs on.
#[unsafe(no_mangle)]
unsafe extern "system" fn Agent_OnLoad(vm: *mut JavaVM, options: *const c_char, _: *mut c_void) -> i32 {
    let load = || {
        // SAFETY: these are the JVM's arguments.
        let (options, mut early) = (unsafe { read_options(options) }.1?, lock(&EARLY));
        if early.is_some() {
            complain("it is loaded twice; the first options count");
            return Ok(());
        }
        let target = (options.action == Action::Start).then(|| session::prepare(&options)).transpose()?;
        // SAFETY: as above.
        match unsafe { boot(vm, true) } {
            Ok(boot) => *early = Some((boot, options, target)),
            Err(cause) => run_unprofiled(&options, target, &cause),
        }
        Ok::<(), String>(())
    };
    guarded(|| load().map_err(complain).ok()).map_or(1, |()| 0)
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Agent_OnAttach(vm: *mut JavaVM, options: *const c_char, _: *mut c_void) -> i32 {
    let attach = |options: Options| {
        let mut env = std::ptr::null_mut();
        // SAFETY: these are the JVM's arguments, on a Java thread.
        let jni = unsafe {
            ((**vm).GetEnv)(vm, &raw mut env, JNI_VERSION_1_6);
            Jni::new(env.cast()).ok_or("this thread has no JNI")?
        };
        if Agent::get().is_none() {
            // SAFETY: as above.
            natives::announce(unsafe { boot(vm, false) }?.finish(jni)?, jni);
        }
        jni.framed(|jni| Some(session::execute(&Callback::new(jni)?, options, None)))
            .ok_or("this thread cannot be followed")?
    };
    let answered = guarded(|| {
        // SAFETY: as above.
        let (text, parsed) = unsafe { read_options(options) };
        // Whoever gave a wrong option is still to hear of it.
        let report = || {
            text.split(',')
                .filter(|option| option.starts_with("report="))
                .find_map(|option| Options::parse(option).ok())
        };
        let (options, outcome) = (parsed.clone().ok().or_else(report).unwrap_or_default(), parsed.and_then(attach));
        match (&outcome, &options.report) {
            (Ok(answer), Some(_)) => file::report(&options, &format!("done {answer}")),
            (Err(cause), Some(_)) => file::report(&options, &format!("error {cause}")),
            (Ok(_), None) if options.action != Action::Status => {}
            (Ok(text) | Err(text), None) => complain(text),
        }
        Some(i32::from(outcome.is_err()))
    });
    answered.unwrap_or(1)
}

pub(super) fn callbacks() -> jvmtiEventCallbacks {
    let mut all = jvmtiEventCallbacks::default();
    all.VMInit = Some(on_vm_init);
    all.VMDeath = Some(on_vm_death);
    all.ThreadStart = Some(on_thread_start);
    all.ThreadEnd = Some(on_thread_end);
    all.NativeMethodBind = Some(on_native_bind);
    all.DynamicCodeGenerated = Some(on_stub);
    all.MonitorContendedEnter = Some(on_contended);
    all.MonitorContendedEntered = Some(on_entered);
    all.GarbageCollectionStart = Some(on_collection);
    all.SampledObjectAlloc = Some(on_allocation);
    all.VirtualThreadEnd = Some(on_virtual_end);
    all
}

pub(super) type ThreadCallback = unsafe extern "system" fn(*mut jvmtiEnv, *mut JNIEnv, jobject);

pub(super) const MOUNT_CALLBACKS: [(&CStr, ThreadCallback); 2] = [
    (c"com.sun.hotspot.events.VirtualThreadUnmount", on_unmount),
    (c"com.sun.hotspot.events.VirtualThreadMount", on_mount),
];

/// Defines callbacks that take an environment and references. One with a null among them does nothing.
macro_rules! callbacks {
    ($(fn $name:ident($jni:ident $(, $object:ident)* $(; $number:ident)?) $body:block)*) => {$(
        unsafe extern "system" fn $name(_: *mut jvmtiEnv, $jni: *mut JNIEnv $(, $object: jobject)* $(, $number: i64)?) {
            guarded(|| {
                // SAFETY: the JVM passes this thread's environment, and references that are good until the return.
                let ($jni, $($object),*) = unsafe { (Jni::new($jni)?, $(Object::new($object)?),*) };
                $body;
                Some(())
            });
        }
    )*};
}

callbacks! {
    fn on_vm_init(jni, _thread) {
        let (boot, options, target) = lock(&EARLY).take()?;
        match boot.finish(jni) {
            Ok(_) => _ = session::execute(&Callback::new(jni)?, options, target).map_err(complain),
            Err(cause) => run_unprofiled(&options, target, &cause),
        }
    }
    fn on_vm_death(jni) {
        session::shut_down(&Callback::new(jni)?)
    }
    fn on_thread_start(jni, thread) { add_current(Agent::get()?, jni, thread) }
    fn on_thread_end(_jni, _thread) { threads::remove(tasks::current()) }
    fn on_contended(jni, _thread, _monitor) { locks::on_contended(&Callback::new(jni)?) }
    fn on_entered(jni, _thread, monitor) { locks::on_entered(&Callback::new(jni)?, monitor) }
    fn on_allocation(jni, _thread, object, class; size) { heap::on_allocation(&Callback::new(jni)?, object, class, size as u64) }
    fn on_mount(jni, thread) { mounts::on_mount(&Callback::new(jni)?, thread) }
    fn on_unmount(jni, thread) { mounts::on_unmount(&Callback::new(jni)?, thread) }
    fn on_virtual_end(jni, thread) { mounts::on_end(&Callback::new(jni)?, thread) }
}

unsafe extern "system" fn on_collection(_: *mut jvmtiEnv) {
    guarded(|| Agent::get().map(intake::before_collection));
}

unsafe extern "system" fn on_stub(_: *mut jvmtiEnv, name: *const c_char, start: *const c_void, len: i32) {
    // SAFETY: the JVM passes a string.
    let (name, start) = (unsafe { CStr::from_ptr(name) }, Addr(start.addr()));
    guarded(|| name.to_str().ok().map(|name| stubs::add(start..start + len as usize, name)));
}

/// A library's first method is bound before it runs, so this is the time to learn of the library.
unsafe extern "system" fn on_native_bind(
    _: *mut jvmtiEnv,
    _: *mut JNIEnv,
    _: jobject,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut *mut c_void,
) {
    guarded(|| {
        let memory = &Agent::get()?.memory;
        malloc::cover(memory, &libraries::current(memory));
        Some(())
    });
}
