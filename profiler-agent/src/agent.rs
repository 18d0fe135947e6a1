//! What the agent knows of its JVM. It is set once, and then read from anywhere.

use std::sync::OnceLock;

use crate::hotspot::Vm;
use crate::jvmti::{Ids, Jvmti};
use crate::os::Live;

static AGENT: OnceLock<Agent> = OnceLock::new();

pub struct Agent {
    pub memory: Live,
    pub vm: Vm,
    pub jvmti: Jvmti,
    pub ids: Ids,
}

impl Agent {
    /// `None` before the JVM has started, and in an unknown one.
    #[inline]
    pub fn get() -> Option<&'static Self> {
        AGENT.get()
    }

    pub fn publish(self) -> &'static Self {
        AGENT.get_or_init(|| self)
    }
}
