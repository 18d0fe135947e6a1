//! Puts a function of the agent's before `Unsafe.park`, which JVMTI has no event for.
//!
//! The JVM warns on the program's output when a method of the boot loader is bound again, unless the caller belongs to that
//! loader too. So a tiny class is defined there to be the caller.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::entry::guarded;
use super::jni::Argument;
use super::{Callback, Jni, Object};
use crate::engines::locks;

type Park = unsafe extern "system" fn(Jni<'_>, Option<Object<'_>>, u8, i64);

/// The function that the method had before.
static ORIGINAL: OnceLock<Park> = OnceLock::new();
static IS_BOUND: AtomicBool = AtomicBool::new(false);

/// Intercepts it from now on.
pub fn intercept(&Callback { agent, jni, .. }: &Callback<'_>) -> Option<()> {
    if IS_BOUND.load(Ordering::Relaxed) {
        return Some(());
    }
    agent.ids.load_locks(jni);
    // SAFETY: each member is used with the class and the types with which it was found.
    let typed = unsafe { jni.typed() };
    let class = jni.class(if agent.vm.jdk == 8 { c"sun/misc/Unsafe" } else { c"jdk/internal/misc/Unsafe" })?;
    let method = typed.method(class, c"park", c"(ZJ)V")?.method(&agent.memory)?;
    let function = agent.vm.methods.native_function(&agent.memory, method)?;
    // SAFETY: it is the function for a method with these parameters.
    ORIGINAL.get_or_init(|| unsafe { std::mem::transmute::<usize, Park>(function.0) });
    // Another copy of the agent may have defined it.
    let asker =
        jni.define_class(include_bytes!("../../java/Rebind.class")).or_else(|| jni.class(c"jfrtool/boot/Rebind"))?;
    typed.register(asker, c"bind", c"(Ljava/lang/Class;)V", bind as *mut c_void)?;
    let ask = typed.static_method(asker, c"ask", c"(Ljava/lang/Class;)V")?;
    typed.call_static(asker, ask, &[Argument::Object(Some(class))])?;
    IS_BOUND.load(Ordering::Relaxed).then_some(())
}

extern "system" fn bind(jni: Jni<'_>, _: Object<'_>, class: Object<'_>) {
    // SAFETY: the class is `Unsafe`, and the function has the method's parameters.
    let bound = unsafe { jni.typed() }.register(class, c"park", c"(ZJ)V", park as *mut c_void);
    IS_BOUND.store(bound.is_some(), Ordering::Relaxed);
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
