//! Which event types count for which kind of profile, and what one event weighs.

use jfr_core::model::Type;

use super::Kind;

/// An event type that holds samples.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    pub name: &'static str,
    /// async-profiler also writes wall-clock samples as `jdk.ExecutionSample`, and a native allocation that is never
    /// freed also counts for [`Kind::NativeLeak`].
    pub(super) kind: Kind,
    pub(super) weight: Weight,
    /// Of the sources of a kind that ran in one process at one time, only those of the lowest rank count. Without a
    /// rank, the source only yields to the same type from a profiler.
    pub(super) rank: Option<u8>,
}

/// How an event's weight follows from its fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Weight {
    /// One sampling interval, or as many as this field says.
    Intervals(Option<&'static str>),
    /// The time in this field.
    Time(&'static str),
    /// The bytes in this field.
    Bytes(&'static str),
    /// `size` times `weight`, which counts objects.
    ScaledSize,
    /// It takes back the allocation at its `address`.
    Free,
}

const fn source(name: &'static str, kind: Kind, weight: Weight, rank: Option<u8>) -> Source {
    Source { name, kind, weight, rank }
}

static SOURCES: [Source; 20] = {
    use Kind::*;
    use Weight::*;
    [
        source("datadog.ExecutionSample", Cpu, Intervals(Some("weight")), Some(0)),
        source("jdk.CPUTimeSample", Cpu, Time("samplingPeriod"), Some(1)),
        source("jdk.ExecutionSample", Cpu, Intervals(None), Some(2)),
        source("datadog.MethodSample", Wall, Intervals(Some("weight")), Some(0)),
        source("profiler.WallClockSample", Wall, Intervals(Some("samples")), Some(2)),
        source("datadog.ObjectSample", Alloc, ScaledSize, Some(0)),
        source("jdk.ObjectAllocationSample", Alloc, Bytes("weight"), Some(1)),
        source("jdk.ObjectAllocationInNewTLAB", Alloc, Bytes("tlabSize"), Some(2)),
        source("jdk.ObjectAllocationOutsideTLAB", Alloc, Bytes("allocationSize"), Some(2)),
        source("datadog.HeapLiveObject", Live, ScaledSize, Some(0)),
        source("profiler.LiveObject", Live, Bytes("allocationSize"), Some(1)),
        source("jdk.OldObjectSample", Live, Bytes("objectSize"), Some(2)),
        source("jdk.JavaMonitorEnter", Lock, Time("duration"), None),
        source("jdk.ThreadPark", Lock, Time("duration"), None),
        source("datadog.NativeMemoryAllocation", NativeAlloc, ScaledSize, Some(0)),
        source("profiler.Malloc", NativeAlloc, Bytes("size"), Some(1)),
        source("datadog.NativeMemoryFree", NativeLeak, Free, Some(0)),
        source("profiler.Free", NativeLeak, Free, Some(1)),
        source("profiler.NativeLock", NativeLock, Time("duration"), None),
        source("jdk.NativeMethodSample", NativeMethod, Intervals(None), None),
    ]
};

impl Source {
    pub fn of(ty: &Type) -> Option<&'static Self> {
        // Format 1.0 has this prefix before the JDK's names.
        let name = ty.name().strip_prefix("com.oracle.").unwrap_or(ty.name());
        SOURCES.iter().find(|source| source.name == name)
    }

    /// The event types that can hold samples of a kind.
    pub fn names_for(kind: Kind) -> impl Iterator<Item = &'static str> {
        let kind = if kind == Kind::NativeLeak { Kind::NativeAlloc } else { kind };
        SOURCES.iter().filter(move |source| source.kind == kind).map(|source| source.name)
    }

    /// Whether one event of it may be either a CPU or a wall-clock sample.
    pub(super) fn is_ambiguous(&self) -> bool {
        self.name == "jdk.ExecutionSample"
    }
}
