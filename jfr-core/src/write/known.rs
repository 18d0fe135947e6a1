//! Threads, classes, methods, stacks and strings as typed handles.

use std::sync::Arc;

use serde::Serialize;

use super::buffer::varint;
use super::datum::Scalar;
use super::encoder::refusal;
use super::{Constant, Handle, Holds, Sink, TypeInfo, Writer, kind};
use crate::model::{Known, Primitive, names};
use crate::{ErrorKind, Result};

/// A thread. JMC tells threads apart by `os_id` alone.
#[derive(Debug, Clone, Copy, Default)]
#[allow(missing_docs, reason = "named after the type's fields")]
pub struct ThreadInfo<'a> {
    pub os_name: Option<&'a str>,
    pub os_id: i64,
    pub java_name: Option<&'a str>,
    /// 0 for a thread that is not Java's.
    pub java_id: i64,
    /// The name of its group.
    pub group: Option<&'a str>,
    pub is_virtual: bool,
}

impl<'a> ThreadInfo<'a> {
    /// A Java thread.
    pub fn java(name: &'a str, java_id: i64, os_id: i64) -> Self {
        Self { java_name: Some(name), java_id, ..Self::native(name, os_id) }
    }

    /// Any other thread.
    pub fn native(name: &'a str, os_id: i64) -> Self {
        Self { os_name: Some(name), os_id, ..Self::default() }
    }
}

/// A class. Native functions belong to the class with the empty name.
#[derive(Debug, Clone, Copy, Default)]
pub struct ClassInfo<'a> {
    /// Such as `java.lang.String`, `java/lang/String` or `[B`.
    pub name: &'a str,
    /// The name of its loader.
    pub loader: Option<&'a str>,
    /// Its access flags.
    pub modifiers: i32,
}

impl<'a> From<&'a str> for ClassInfo<'a> {
    fn from(name: &'a str) -> Self {
        Self { name, ..Self::default() }
    }
}

/// A method.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct MethodInfo<'a> {
    /// The class that declares it.
    #[serde(rename = "type")]
    pub class: &'a Handle<kind::Class>,
    /// Any text.
    pub name: &'a str,
    /// Such as `(I)V`; `()V` for a native function.
    pub descriptor: &'a str,
    /// Its access flags.
    pub modifiers: i32,
    /// Whether readers leave it out of stacks.
    pub hidden: bool,
}

/// How a frame ran: the kinds that JMC knows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "named as JMC shows them")]
pub enum FrameKind {
    Interpreted,
    Compiled,
    Inlined,
    Native,
    Cpp,
    Kernel,
    #[default]
    Unknown,
}

impl FrameKind {
    const NAMES: [&str; 7] = ["Interpreted", "JIT compiled", "Inlined", "Native", "C++", "Kernel", "Unknown"];

    /// The name in the file.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// One frame of a stack.
#[derive(Debug, Clone, Copy)]
pub struct Frame<'a> {
    /// The method.
    pub method: &'a Handle<kind::Method>,
    /// The line, or -1.
    pub line: i32,
    /// The index in the bytecode, or -1.
    pub bytecode_index: i32,
    /// How it ran.
    pub kind: FrameKind,
}

impl<'a> Frame<'a> {
    /// A frame of which only the method and the line are known.
    pub fn new(method: &'a Handle<kind::Method>, line: i32) -> Self {
        Self { method, line, bytecode_index: -1, kind: FrameKind::Unknown }
    }
}

/// What a clone has looked up before.
#[derive(Default)]
pub(super) struct KnownTypes {
    types: Vec<(Known, Arc<TypeInfo>)>,
    stacks: Option<Box<Stacks>>,
}

struct Stacks {
    ty: Arc<TypeInfo>,
    method_tag: u64,
    kinds: Vec<Constant>,
}

#[derive(Serialize)]
struct Named<'a> {
    name: &'a str,
}

impl<S: Sink> Writer<S> {
    /// Interns a thread.
    ///
    /// # Errors
    /// If a schema has defined the type with other kinds of fields. The same holds for the methods below.
    pub fn thread(&mut self, thread: &ThreadInfo<'_>) -> Result<Handle<kind::Thread>> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Thread<'a> {
            os_name: Option<&'a str>,
            os_thread_id: i64,
            java_name: Option<&'a str>,
            java_thread_id: i64,
            group: Option<Named<'a>>,
            r#virtual: bool,
        }
        let &ThreadInfo { os_name, os_id, java_name, java_id, group, is_virtual } = thread;
        let group = group.map(|name| Named { name });
        self.known(
            Known::Thread,
            &Thread { os_name, os_thread_id: os_id, java_name, java_thread_id: java_id, group, r#virtual: is_virtual },
        )
    }

    /// Interns a class, with its package.
    ///
    /// # Errors
    /// If the name starts with `[` and is not an array's.
    pub fn class<'a>(&mut self, class: impl Into<ClassInfo<'a>>) -> Result<Handle<kind::Class>> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Class<'a> {
            class_loader: Option<Named<'a>>,
            name: &'a str,
            package: Option<Named<'a>>,
            modifiers: i32,
        }
        let ClassInfo { name, loader, modifiers } = class.into();
        // Other names, such as a library's, keep their dots.
        let is_java = name.split(['.', '/']).all(names::is_identifier);
        let name = if is_java || name.starts_with('[') { &name.replace('.', "/") } else { name };
        let package = name.rsplit_once('/').filter(|_| is_java).map(|(name, _)| Named { name });
        self.known(Known::Class, &Class { class_loader: loader.map(|name| Named { name }), name, package, modifiers })
    }

    /// Interns a method without flags.
    ///
    /// # Errors
    /// As for [`method_with`](Self::method_with).
    pub fn method(
        &mut self,
        class: &Handle<kind::Class>,
        name: &str,
        descriptor: &str,
    ) -> Result<Handle<kind::Method>> {
        self.method_with(&MethodInfo { class, name, descriptor, modifiers: 0, hidden: false })
    }

    /// Interns a method.
    ///
    /// # Errors
    /// If the descriptor is malformed, or the class belongs to another writer.
    pub fn method_with(&mut self, method: &MethodInfo<'_>) -> Result<Handle<kind::Method>> {
        self.known(Known::Method, method)
    }

    /// Interns a stack, innermost frame first. `truncated` says that outer frames are missing.
    ///
    /// # Errors
    /// If a method belongs to another writer.
    pub fn stack(&mut self, frames: &[Frame<'_>], truncated: bool) -> Result<Handle<kind::StackTrace>> {
        let stacks = self.local.known.stacks.take().map_or_else(|| self.prepare_stacks(), Ok)?;
        self.local.scratch.clear();
        let encoder = self.local.encoder();
        let out = &mut encoder.scratch.bytes;
        out.push(truncated.into());
        out.varint(frames.len() as u64);
        out.reserve(4 * 9 * frames.len());
        let (mut len, mut own) = (out.len(), true);
        let mut store = |(bytes, used): ([u8; 9], usize)| {
            out.store(len, bytes);
            len += used;
        };
        // An unknown one is -1. As a constant, it need not be worked out.
        let int =
            |number: i32| if number == -1 { varint(u32::MAX.into()) } else { varint(number.cast_unsigned().into()) };
        for frame in frames {
            own &= frame.method.0.tag == stacks.method_tag;
            store(frame.method.0.encoded);
            store(int(frame.line));
            store(int(frame.bytecode_index));
            store(stacks.kinds[frame.kind as usize].encoded);
        }
        out.set_len(len);
        let references = || {
            let used = frames.iter().fold(0u8, |used, frame| used | 1 << frame.kind as u8);
            let kinds = stacks.kinds.iter().enumerate().filter(|(nth, _)| used >> nth & 1 != 0).map(|(_, kind)| kind);
            Ok(frames.iter().map(|frame| &frame.method.0).chain(kinds).cloned().collect())
        };
        let stack = own.then(|| encoder.interner.intern(&stacks.ty, out.as_slice(), None, references));
        self.local.known.stacks = Some(stacks);
        stack.ok_or(ErrorKind::ForeignHandle)?.map(Handle::new).map_err(refusal)
    }

    /// Interns a string that many events will hold.
    ///
    /// # Errors
    /// If it takes more than 1 GiB.
    pub fn string(&mut self, text: &str) -> Result<Handle<kind::String>> {
        self.local.scratch.clear();
        let mut encoder = self.local.encoder();
        encoder.simple(&encoder.types[Primitive::String as usize], Scalar::Text(text)).map(Handle::new)
    }

    fn known<K>(&mut self, known: Known, value: &impl Serialize) -> Result<Handle<K>> {
        let ty = self.known_type(known)?;
        self.local.intern(&ty, true, value).map(Handle::new)
    }

    fn known_type(&mut self, known: Known) -> Result<Arc<TypeInfo>> {
        if let Some((_, ty)) = self.local.known.types.iter().find(|(own, _)| *own == known) {
            return Ok(Arc::clone(ty));
        }
        let ty = self.local.pooled_type(known.name())?;
        self.local.known.types.push((known, Arc::clone(&ty)));
        Ok(ty)
    }

    #[cold]
    fn prepare_stacks(&mut self) -> Result<Box<Stacks>> {
        let [ty, frame, kinds] =
            [Known::StackTrace, Known::StackFrame, Known::FrameType].map(|known| self.known_type(known));
        let (ty, frame, kinds) = (ty?, frame?, kinds?);
        let ([_, frames], [method, _, _, kind]) = (&ty.fields[..], &frame.fields[..]) else {
            return Err(refusal("the schema's stacks or frames have more than the usual fields; use `constant`"));
        };
        if frames.holds != Holds::Inline(frame.index) || kind.code != kinds.tag {
            return Err(refusal("the schema's stacks or frames are not laid out as usual; use `constant`"));
        }
        let kinds =
            FrameKind::NAMES.iter().map(|name| self.local.intern(&kinds, false, name)).collect::<Result<_>>()?;
        Ok(Box::new(Stacks { method_tag: method.code, ty, kinds }))
    }
}
