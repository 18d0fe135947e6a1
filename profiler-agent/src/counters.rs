//! What the agent did and could not do, as `datadog.ProfilerCounter` reports it. Runs anywhere.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

macro_rules! counters {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A count since the file's start, or a size.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Counter { $($(#[$doc])* $variant,)* }

        impl Counter {
            pub const ALL: &[(Self, &str)] = &[$((Self::$variant, $name),)*];
        }
    };
}

counters! {
    CpuSamples = "samples_cpu",
    WallSamples = "samples_wall",
    AllocationSamples = "samples_allocation",
    LockSamples = "samples_lock",
    NativeSamples = "samples_native_memory",
    Scopes = "scopes",
    /// Every buffer was full or in use.
    LostInBuffers = "lost_buffers_full",
    /// The file was not written fast enough.
    LostInQueue = "lost_file_slow",
    LostToBlockedFaults = "lost_faults_blocked",
    /// The table of sampled native blocks had no room.
    LostNativeBlocks = "lost_native_table_full",
    LostScopes = "lost_too_many_scopes",
    LostNames = "lost_too_many_names",
    /// Too many threads, or the kernel gave no timer.
    LostThreads = "lost_threads",
    /// The writer refused an event.
    LostEvents = "lost_refused",
    CutAtDepth = "truncated_depth",
    CutInNative = "truncated_native_frame",
    CutAtTop = "truncated_top_frame",
    CutAtCaller = "truncated_caller",
    CutAtFrozen = "truncated_frozen_frames",
    CutUnnamed = "truncated_unloaded_method",
    NativeGaps = "native_gaps",
    PerfThreads = "threads_on_perf",
    TimerThreads = "threads_on_timers",
    ProcessCpu = "process_cpu_nanos",
    RecorderCpu = "recorder_cpu_nanos",
    BufferBytes = "memory_buffers_bytes",
    NameBytes = "memory_java_names_bytes",
    SymbolBytes = "memory_native_symbols_bytes",
    UnwindBytes = "memory_unwind_bytes",
    LiveHeapBytes = "memory_live_heap_bytes",
    ThreadBytes = "memory_threads_bytes",
    ScopeBytes = "memory_scopes_bytes",
}

static VALUES: [AtomicU64; Counter::ALL.len()] = [const { AtomicU64::new(0) }; Counter::ALL.len()];

impl Counter {
    pub fn add(self, count: u64) {
        VALUES[self as usize].fetch_add(count, Relaxed);
    }

    pub fn set(self, value: u64) {
        VALUES[self as usize].store(value, Relaxed);
    }

    pub fn get(self) -> u64 {
        VALUES[self as usize].load(Relaxed)
    }

    /// Starts the counts again. Sizes stay.
    pub fn reset() {
        Self::ALL.iter().filter(|(_, name)| !name.starts_with("memory_")).for_each(|(counter, _)| counter.set(0));
    }
}
