//! Learns how this JVM is laid out. Runs once, on a Java thread.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};

use super::env::{Event, Jvmti};
use super::jni::{Argument, Jni, Object, Typed};
use super::{Ids, stubs};
use crate::agent::Agent;
use crate::arch;
use crate::hotspot::{Continuations, Missing, Tables, ThreadFields, Vm};
use crate::memory::{Addr, Memory};
use crate::os::loader::{self, Handle, Library};
use crate::os::{Live, clock, disguise, tasks};
use crate::threads::{self, Identity};

const NO_LIBJVM: &str = "the JVM is not among the loaded libraries";

/// What can be learnt before the JVM has started.
pub(super) struct Boot {
    jvmti: Jvmti,
    memory: Live,
    libjvm: Library,
    tables: Tables,
}

impl Boot {
    /// `within` is an address in libjvm.
    pub fn new(jvmti: Jvmti, within: Addr) -> Result<Self, String> {
        clock::choose();
        let libjvm =
            loader::libraries().into_iter().find(|library| library.bounds.contains(&within)).ok_or(NO_LIBJVM)?;
        let handle = Handle::loaded(&libjvm.path).ok_or(NO_LIBJVM)?;
        // Another kind of JVM keeps its signals to itself.
        handle.symbol("gHotSpotVMStructs").ok_or("this JVM is not HotSpot")?;
        let memory = Live::guarded().map_err(|error| format!("faults cannot be handled: {error}"))?;
        let tables = Tables::read(&memory, |name| handle.symbol(name)).map_err(|missing| missing.to_string())?;
        // Without it, compiled code is described only at safepoints, and samples are charged to the nearest.
        if let Some((value, true)) = tables.flag(&memory, "DebugNonSafepoints") {
            // SAFETY: the flag is a `bool` in libjvm's data, which the JVM only reads from here on.
            unsafe { (value.0 as *mut u8).write_volatile(1) };
        }
        if tables.is_on(&memory, "CheckJNICalls") {
            disguise::hide_handlers(&memory, &libjvm);
        }
        Ok(Self { jvmti, memory, libjvm, tables })
    }

    pub fn finish(self, jni: Jni<'_>) -> Result<&'static Agent, String> {
        let Self { jvmti, memory, libjvm, tables } = self;
        let mut vm = Vm::new(&memory, &tables, jvmti.jdk()).map_err(|missing| missing.to_string())?;
        let libjvm = Handle::loaded(&libjvm.path).ok_or(NO_LIBJVM)?;

        jvmti.notify(Event::DynamicCodeGenerated, true).and_then(|()| jvmti.replay_stubs())?;
        let ids = jni.framed(|jni| {
            // SAFETY: each member in this file is used with the class and the types with which it was found.
            let probe = Probe { jni, typed: unsafe { jni.typed() }, memory: &memory, tables: &tables };
            let ids = Ids::new(jni, &libjvm)?;
            probe.basics(&mut vm, ids.java_thread(jni, jvmti.current_thread(jni)?))?;
            vm.heap.thread_fields = probe.thread_fields(&vm, &ids);
            if vm.jdk >= 21 && tables.is_on(&memory, "VMContinuations") {
                vm.continuations = Some(probe.continuations(&vm)?);
            }
            Some(ids)
        });
        let ids =
            ids.ok_or_else(|| Missing("the usual layout of threads, methods and continuations".into()).to_string())?;
        let agent = Agent { memory, vm, jvmti, ids }.publish();
        [Event::ThreadStart, Event::ThreadEnd, Event::NativeMethodBind]
            .into_iter()
            .try_for_each(|event| jvmti.notify(event, true))?;
        jni.framed(|jni| Some(jvmti.threads(jni).into_iter().filter_map(|thread| adopt(agent, jni, thread)).count()));
        Ok(agent)
    }
}

/// Follows a thread that started before the agent.
fn adopt(Agent { memory, vm, jvmti, ids }: &Agent, jni: Jni<'_>, thread: Object<'_>) -> Option<()> {
    let java = ids.java_thread(jni, thread).non_null()?;
    let identity =
        Identity { os_id: vm.threads.os_id(memory, java)?, ..jni.framed(|jni| jvmti.identity(ids, jni, thread))? };
    // If it has ended meanwhile, the id may be junk.
    (ids.java_thread(jni, thread) == java).then(|| threads::add_java(identity, java))?.map(drop)
}

struct Probe<'a> {
    jni: Jni<'a>,
    typed: Typed<'a>,
    memory: &'a Live,
    tables: &'a Tables,
}

impl<'a> Probe<'a> {
    /// Fills in what one known thread and one known method tell, and checks the tables against both.
    fn basics(&self, vm: &mut Vm, current: Addr) -> Option<()> {
        vm.threads.jni_env = self.jni.address() - current;
        let id = self.typed.method(self.jni.class(c"java/lang/Object")?, c"notify", c"()V")?;
        let method = id.method(self.memory)?;
        vm.methods.vtable = self.memory.follow(method, &[0])?;
        let is_named = vm.methods.names(self.memory, method)?.0.name == "notify";
        (is_named && vm.threads.os_id(self.memory, current)? == tasks::current()).then_some(())
    }

    fn thread_fields(&self, vm: &Vm, ids: &Ids) -> Option<ThreadFields> {
        let string = self.jni.class(c"java/lang/String").filter(|_| vm.jdk > 8)?;
        Some(ThreadFields {
            id: ids.id.offset(),
            name: ids.name?.offset(),
            string_value: self.typed.field(string, c"value", c"[B")?.offset(),
            string_coder: self.typed.field(string, c"coder", c"B")?.offset(),
            // Since JDK 23, bytes follow the length without padding.
            first_byte: (vm.heap.array_length + 4).next_multiple_of(if vm.jdk >= 23 { 4 } else { 8 }),
        })
    }

    /// JNI would initialise the classes, so `Unsafe` is asked.
    fn continuations(&self, vm: &Vm) -> Option<Continuations> {
        let (Self { jni, typed, memory, tables }, text) = (self, |text: &CStr| Argument::Object(self.jni.string(text)));
        let (class, unsafe_class) = (jni.class(c"java/lang/Class")?, jni.class(c"jdk/internal/misc/Unsafe")?);
        let the_unsafe = typed.static_object(
            unsafe_class,
            typed.static_field(unsafe_class, c"theUnsafe", c"Ljdk/internal/misc/Unsafe;")?,
        )?;
        let for_name =
            typed.static_method(class, c"forName", c"(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;")?;
        let offset_of = typed.method(unsafe_class, c"objectFieldOffset", c"(Ljava/lang/Class;Ljava/lang/String;)J")?;
        let get_long = typed.method(unsafe_class, c"getLong", c"(Ljava/lang/Object;J)J")?;
        let klass_offset = memory.i32(Addr(tables.find("java_lang_Class::_klass_offset")?))?;

        let load = |name: &str| {
            let name = text(&CString::new(format!("jdk.internal.vm.{name}")).ok()?);
            let mirror =
                typed.call_static_object(class, for_name, &[name, Argument::Long(0), Argument::Object(None)])?;
            let klass = typed.call_long(
                the_unsafe,
                get_long,
                &[Argument::Object(Some(mirror)), Argument::Long(klass_offset.into())],
            )?;
            Some((mirror, Addr(klass as usize)))
        };
        let offset = |class: Object<'a>, name| {
            Some(typed.call_long(the_unsafe, offset_of, &[Argument::Object(Some(class)), text(name)])? as usize)
        };
        let ((continuation, continuation_klass), (chunk, chunk_klass)) = (load("Continuation")?, load("StackChunk")?);

        let methods = memory.follow(continuation_klass, &[tables.find("InstanceKlass::_methods")?])?;
        let mut methods = (1..=memory.i32(methods)? as isize).filter_map(|nth| memory.pointer(methods.words(nth)));
        let entering = methods
            .find(|method| vm.methods.names(*memory, *method).is_some_and(|(names, _)| names.name == "enterSpecial"))?;
        let (return_barrier, bottom) = (stubs::return_barrier()?, offset(chunk, c"bottom"));
        Some(Continuations {
            return_barrier,
            newest_entry: arch::continuation_entry_offset(*memory, return_barrier)?,
            entering_code: entering + tables.find("Method::_code")?,
            tail: offset(continuation, c"tail")?,
            parent: offset(chunk, c"parent")?,
            size: offset(chunk, c"size")?,
            sp: offset(chunk, c"sp")?,
            bottom: bottom.or_else(|| offset(chunk, c"argsize"))?,
            bottom_counts_back: bottom.is_none(),
            // The low bits of the instance's size are flags.
            stack: memory.i32(chunk_klass + tables.find("Klass::_layout_helper")?)? as usize & !7,
        })
    }
}
