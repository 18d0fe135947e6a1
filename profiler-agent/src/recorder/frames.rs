//! Frames with names, as the recorder holds them.

use std::sync::{Arc, OnceLock};

use jfr_core::write::{FrameKind, Handle, kind};

use crate::hotspot::MethodNames;
use crate::unwind::Step;

/// A Java method or a native function.
#[derive(Debug, Default)]
pub struct Method {
    pub names: MethodNames,
    /// Its constant in the first file that had it, with that file's number.
    pub written: OnceLock<(u64, Handle<kind::Method>)>,
}

impl Method {
    pub fn new(names: MethodNames) -> Arc<Self> {
        Arc::new(Self { names, written: OnceLock::new() })
    }

    /// About the memory that it and its constant take.
    pub fn bytes(&self) -> usize {
        let MethodNames { class, name, descriptor, lines, .. } = &self.names;
        640 + class.len() + 2 * (name.len() + descriptor.len()) + size_of_val(&lines[..])
    }
}

/// One frame.
#[derive(Debug, Clone)]
pub struct Place {
    pub method: Arc<Method>,
    pub line: i32,
    pub bci: i32,
    pub kind: FrameKind,
}

impl Place {
    pub fn java(method: Arc<Method>, bci: i32, kind: FrameKind) -> Self {
        Self { line: method.names.line(bci), method, bci: bci.max(0), kind }
    }

    /// As in Datadog's recordings, a native function's class has the empty name.
    pub fn native(name: String, kind: FrameKind) -> Self {
        let method = Method::new(MethodNames { name, descriptor: "()V".into(), ..MethodNames::default() });
        Self { method, line: -1, bci: -1, kind }
    }
}

/// One frame of the machine's.
#[derive(Debug, Clone)]
pub enum Part {
    /// A compiled method, after those that are inlined in it.
    Compiled(Arc<[Place]>),
    Single(Place),
    /// Native code or a stub that is not named yet.
    Code(Step),
}

impl Part {
    pub fn places(&self) -> &[Place] {
        match self {
            Self::Compiled(places) => places,
            Self::Single(place) => std::slice::from_ref(place),
            Self::Code(_) => &[],
        }
    }
}
