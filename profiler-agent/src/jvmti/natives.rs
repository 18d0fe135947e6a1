//! The native methods of `jfrtool.Agent`. The JVM looks for them in the libraries of its agents.
#![allow(unsafe_code)]

use jvmti_bindings::mutf8;

use super::entry::guarded;
use super::jni::Typed;
use super::{Callback, Jni, Object};
use crate::agent::Agent;
use crate::engines::capture::{Capture, Stack};
use crate::engines::{mounts, names, scope};
use crate::options::Options;
use crate::recorder::lanes::Event;
use crate::session;

/// The most characters that are kept of a name.
const LONGEST_NAME: usize = 512;

fn typed(jni: Jni<'_>) -> Typed<'_> {
    // SAFETY: the declarations in `Agent.java` give the types of the arguments and of the field.
    unsafe { jni.typed() }
}

/// Tells the copies of the API that looked for the agent before it was attached. The JVM would find the functions below only
/// once the attach is over, so they are bound first.
pub(super) fn announce(agent: &Agent, jni: Jni<'_>) {
    jni.framed(|jni| {
        let is_api = |class: &Object<'_>| agent.jvmti.signature(*class).is_some_and(|name| name == b"Ljfrtool/Agent;");
        for class in
            agent.jvmti.classes(jni).into_iter().filter(is_api).filter(|class| agent.jvmti.is_initialised(*class))
        {
            for (name, signature, function) in [
                (c"execute", c"(Ljava/lang/String;)Ljava/lang/String;", Java_jfrtool_Agent_execute as *mut _),
                (c"number", c"(Ljava/lang/String;)I", Java_jfrtool_Agent_number as *mut _),
                (c"open", c"(JJJJIZ)J", Java_jfrtool_Agent_open as *mut _),
                (c"close", c"(J)V", Java_jfrtool_Agent_close as *mut _),
                (c"setAttribute", c"(JII)V", Java_jfrtool_Agent_setAttribute as *mut _),
                (c"endpoint", c"(JLjava/lang/String;Ljava/lang/String;)V", Java_jfrtool_Agent_endpoint as *mut _),
                (
                    c"queueTime",
                    c"(JLjava/lang/Class;Ljava/lang/Class;Ljava/lang/Class;ILjava/lang/Thread;)V",
                    Java_jfrtool_Agent_queueTime as *mut _,
                ),
            ] {
                typed(jni).register(class, name, signature, function)?;
            }
            typed(jni).set_static_boolean(class, typed(jni).static_field(class, c"present", c"Z")?, true);
        }
        Some(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_jfrtool_Agent_isReady(_: Jni<'_>, _: Object<'_>) -> u8 {
    Agent::get().is_some().into()
}

#[unsafe(no_mangle)]
extern "system" fn Java_jfrtool_Agent_execute<'a>(
    jni: Jni<'a>,
    _: Object<'_>,
    command: Object<'_>,
) -> Option<Object<'a>> {
    guarded(|| {
        let options = Options::parse(&mutf8::decode_lossy(&typed(jni).text(command, 1 << 16)));
        let class =
            if options.is_ok() { c"java/lang/IllegalStateException" } else { c"java/lang/IllegalArgumentException" };
        let execute = |options| jni.framed(|jni| Some(session::execute(&Callback::new(jni)?, options, None)));
        match options.and_then(|options| execute(options).ok_or("this thread cannot be followed")?) {
            Ok(answer) => jni.string(&mutf8::encode_cstring(&answer)),
            Err(cause) => {
                typed(jni).throw(jni.class(class)?, &mutf8::encode_cstring(&cause));
                None
            }
        }
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_jfrtool_Agent_number(jni: Jni<'_>, _: Object<'_>, name: Object<'_>) -> u32 {
    guarded(|| Some(names::number(&mutf8::decode_lossy(&typed(jni).text(name, LONGEST_NAME))))).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "system" fn Java_jfrtool_Agent_open(
    jni: Jni<'_>,
    _: Object<'_>,
    trace_high: u64,
    trace_low: u64,
    span: u64,
    root: u64,
    operation: u32,
    is_timed: u8,
) -> u64 {
    let open = || {
        let callback = Callback::new(jni)?;
        if callback.is_in_continuation() {
            mounts::follow(callback.agent);
        }
        Some(scope::open(
            callback.slot,
            &scope::Span { trace: [trace_high, trace_low], span, root, operation },
            is_timed != 0,
        ))
    };
    guarded(open).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "system" fn Java_jfrtool_Agent_close(jni: Jni<'_>, _: Object<'_>, scope: u64) {
    guarded(|| Callback::new(jni).map(|callback| scope::close(callback.slot, scope)));
}

#[unsafe(no_mangle)]
extern "system" fn Java_jfrtool_Agent_setAttribute(_: Jni<'_>, _: Object<'_>, scope: u64, name: u32, value: u32) {
    scope::set_attribute(scope, name, value);
}

#[unsafe(no_mangle)]
extern "system" fn Java_jfrtool_Agent_endpoint(
    jni: Jni<'_>,
    _: Object<'_>,
    root: u64,
    endpoint: Option<Object<'_>>,
    operation: Option<Object<'_>>,
) {
    guarded(|| {
        let texts =
            [endpoint, operation].map(|text| text.map_or(Vec::new(), |text| typed(jni).text(text, LONGEST_NAME)));
        capture(&Callback::new(jni)?, Event::Endpoint { root }, &texts)
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_jfrtool_Agent_queueTime(
    jni: Jni<'_>,
    _: Object<'_>,
    nanos: u64,
    task: Option<Object<'_>>,
    scheduler: Option<Object<'_>>,
    queue: Option<Object<'_>>,
    length: i32,
    origin: Option<Object<'_>>,
) {
    guarded(|| {
        let (callback, mut name) = (Callback::new(jni)?, vec![0; LONGEST_NAME]);
        let Agent { ids, jvmti, .. } = callback.agent;
        origin.inspect(|origin| ids.thread_name(jni, *origin, &mut name));
        name.retain(|byte| *byte != 0);
        let [task, scheduler, queue] =
            [task, scheduler, queue].map(|class| class.and_then(|class| jvmti.signature(class)).unwrap_or_default());
        let origin = origin.map_or(0, |origin| ids.thread_id(jni, origin));
        capture(&callback, Event::Queue { nanos, origin, length }, &[name, task, scheduler, queue])
    });
}

fn capture(callback: &Callback<'_>, event: Event, texts: &[Vec<u8>]) -> Option<()> {
    Capture { text: &texts.join(&0), ..Capture::new(callback.slot, event, Stack::None) }.commit().then_some(())
}
