//! Puts a function of the agent's before `Unsafe.park`, which JVMTI has no event for.
//!
//! `Unsafe` is made to bind its methods again, and the event for that lets the agent name another function. The JVM warns
//! on the program's output unless a class of the boot loader asks for this, so a tiny one is defined to ask.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::entry::guarded;
use super::{Callback, Jni, Object};
use crate::engines::locks;

type Park = unsafe extern "system" fn(Jni<'_>, Option<Object<'_>>, u8, i64);

/// The id of `Unsafe.park`, and the JVM's function for it.
static METHOD: AtomicUsize = AtomicUsize::new(0);
static ORIGINAL: OnceLock<Park> = OnceLock::new();

/// Intercepts it from now on.
pub fn intercept(&Callback { agent, jni, .. }: &Callback<'_>) -> Option<()> {
    if ORIGINAL.get().is_some() {
        return Some(());
    }
    agent.ids.load_locks(jni);
    // SAFETY: each member is used with the class and the types with which it was found.
    let typed = unsafe { jni.typed() };
    let class = jni.class(if agent.vm.jdk == 8 { c"sun/misc/Unsafe" } else { c"jdk/internal/misc/Unsafe" })?;
    METHOD.store(typed.method(class, c"park", c"(ZJ)V")?.0, Ordering::Relaxed);
    // Another copy of the agent may have defined it.
    let asker =
        jni.define_class(include_bytes!("../../java/Rebind.class")).or_else(|| jni.class(c"jfrtool/boot/Rebind"))?;
    typed.register(asker, c"bind", c"(Ljava/lang/Class;)V", bind as *mut c_void)?;
    let ask = typed.static_method(asker, c"ask", c"(Ljava/lang/Class;)V")?;
    typed.call_static(asker, ask, &[super::jni::Argument::Object(Some(class))])?;
    ORIGINAL.get().map(drop)
}

extern "system" fn bind(jni: Jni<'_>, _: Object<'_>, class: Object<'_>) {
    // SAFETY: as above.
    let typed = unsafe { jni.typed() };
    guarded(|| typed.call_static(class, typed.static_method(class, c"registerNatives", c"()V")?, &[]));
}

/// What to bind a method to, if not to this function.
pub(super) fn substitute(method: usize, function: *mut c_void) -> Option<*mut c_void> {
    (method == METHOD.load(Ordering::Relaxed) && function != park as *mut c_void).then(|| {
        // SAFETY: it is the function for a method with these parameters.
        ORIGINAL.get_or_init(|| unsafe { std::mem::transmute::<*mut c_void, Park>(function) });
        park as *mut c_void
    })
}

extern "system" fn park(jni: Jni<'_>, this: Option<Object<'_>>, is_absolute: u8, time: i64) {
    let since = locks::begin();
    if let Some(original) = ORIGINAL.get() {
        // SAFETY: these are the arguments that were meant for it.
        unsafe { original(jni, this, is_absolute, time) };
    }
    if let Some(since) = since.filter(|since| locks::is_long(*since)) {
        guarded(|| {
            let callback = Callback::new(jni)?;
            locks::on_unparked(&callback, callback.agent.jvmti.current_thread(jni)?, since, is_absolute != 0, time);
            Some(())
        });
    }
}
