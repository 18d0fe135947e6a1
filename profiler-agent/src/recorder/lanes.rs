//! The buffers between the engines and the recorder. Filling one neither allocates nor waits.
//!
//! An engine takes any lane that is free and has room, or loses its event. The recorder swaps a lane for an empty one.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustix::thread::futex;

use crate::counters::Counter;
use crate::hotspot::{Activity, JavaState};
use crate::jvmti::Weak;
use crate::lock;
use crate::os::clock::Stamp;
use crate::unwind::Cut;

const LANES: usize = 32;
const HEADS: usize = 1024;
/// Twice the deepest stack.
const WORDS: usize = 2 * crate::options::DEEPEST;

#[repr(align(128))]
struct Padded(Mutex<Lane>);

static ALL: [Padded; LANES] = [const { Padded(Mutex::new(Lane { heads: Vec::new(), words: Vec::new() })) }; LANES];
/// 1 when the recorder has been called.
static BELL: AtomicU32 = AtomicU32::new(0);

/// What happened. A wait or a scope lasted from `since` until its head's stamp.
#[derive(Debug, Clone, Copy)]
pub enum Event {
    Cpu {
        weight: u32,
    },
    Wall {
        weight: u32,
    },
    /// A thread has slept on since its last `Wall`.
    WallAgain {
        thread: u32,
        weight: u32,
    },
    /// The text is the class.
    Allocation {
        size: u64,
        weight: f32,
        live: Option<Weak>,
        live_share: f32,
        collections: u32,
    },
    HeapUsage {
        size: u64,
        is_after_collection: bool,
    },
    /// The text is the class.
    Monitor {
        since: Stamp,
    },
    /// The text is the class. The rest is as `Unsafe.park` takes it.
    Park {
        since: Stamp,
        is_absolute: bool,
        time: i64,
    },
    Malloc {
        address: usize,
        size: u64,
        weight: f32,
    },
    Free {
        address: usize,
    },
    Scope {
        since: Stamp,
        cpu: u64,
        trace: [u64; 2],
        parent: u64,
        operation: u32,
    },
    /// The text is the endpoint and the operation, parted by a zero byte.
    Endpoint {
        root: u64,
    },
    /// The text is the origin's name and the three classes, parted by zero bytes.
    Queue {
        nanos: u64,
        origin: i64,
        length: i32,
    },
}

impl Event {
    pub const NO_CPU_TIME: u64 = u64::MAX;
}

/// How a virtual thread's name is stored.
#[derive(Debug, Clone, Copy, Default)]
pub enum Coding {
    #[default]
    Latin1,
    Utf16,
    Utf8,
}

impl Coding {
    /// It allocates.
    pub fn decode(self, bytes: &[u8]) -> String {
        match self {
            Self::Latin1 => bytes.iter().copied().map(char::from).collect(),
            Self::Utf16 => String::from_utf16_lossy(
                &bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect::<Vec<_>>(),
            ),
            Self::Utf8 => jvmti_bindings::mutf8::decode_lossy(bytes),
        }
    }
}

/// The fixed part of an event. Its words follow those of the event before: attributes, name, text and steps.
#[derive(Debug, Clone, Copy)]
pub struct Head {
    pub event: Event,
    pub stamp: Stamp,
    pub span: u64,
    pub root: u64,
    /// The virtual thread's id, or 0.
    pub virtual_id: u64,
    /// The serial number of the thread, or of the carrier.
    pub thread: u32,
    pub text_bytes: u16,
    pub steps: u16,
    pub attributes: u8,
    pub name_bytes: u8,
    pub name_coding: Coding,
    pub cut: Option<Cut>,
    pub state: Option<JavaState>,
    pub activity: Activity,
}

impl Head {
    #[inline]
    pub fn new(event: Event, stamp: Stamp, thread: u32) -> Self {
        let (span, root, virtual_id, text_bytes, steps, attributes, name_bytes, name_coding, cut, state, activity) =
            Default::default();
        Self {
            event,
            stamp,
            span,
            root,
            virtual_id,
            thread,
            text_bytes,
            steps,
            attributes,
            name_bytes,
            name_coding,
            cut,
            state,
            activity,
        }
    }
}

/// Events in the order of their arrival. Both lists stay within their first capacity.
#[derive(Default)]
pub struct Lane {
    pub heads: Vec<Head>,
    pub words: Vec<u64>,
}

impl Lane {
    /// The pages take memory only once they are written.
    pub fn empty() -> Self {
        Self { heads: Vec::with_capacity(HEADS), words: Vec::with_capacity(WORDS) }
    }

    /// Pads to whole words, and gives the length.
    #[inline]
    pub fn push_bytes(&mut self, bytes: &[u8]) -> usize {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte));
        self.words.extend(bytes.chunks(8).map(word));
        bytes.len()
    }

    fn is_half_full(&self) -> bool {
        self.heads.len() >= HEADS / 2 || self.words.len() >= WORDS / 4
    }
}

/// Gives each lane its memory, the first time.
pub fn prepare() {
    for mut lane in ALL.iter().map(|lane| lock(&lane.0)).filter(|lane| lane.heads.capacity() == 0) {
        *lane = Lane::empty();
    }
    Counter::BufferBytes.set(((LANES + 1) * (HEADS * size_of::<Head>() + WORDS * size_of::<u64>())) as u64);
}

/// Lends a lane with room for one head and this many words. Threads that begin at different places seldom meet.
#[inline]
pub fn with_room<T>(place: usize, words: usize, fill: impl FnOnce(&mut Lane) -> T) -> Option<T> {
    let has_room =
        |lane: &Lane| lane.heads.len() < lane.heads.capacity() && lane.words.len() + words <= lane.words.capacity();
    let mut lane =
        (0..LANES).find_map(|nth| ALL[(place + nth) % LANES].0.try_lock().ok().filter(|lane| has_room(lane)))?;
    let result = fill(&mut lane);
    let is_pressing = lane.is_half_full();
    drop(lane);
    if is_pressing {
        ring();
    }
    Some(result)
}

/// Hands each lane's events to `take`. It waits only for engines that are in the middle of an event.
pub fn drain(spare: &mut Lane, mut take: impl FnMut(&Lane)) {
    for lane in &ALL {
        let mut lane = lock(&lane.0);
        if !lane.heads.is_empty() {
            std::mem::swap(&mut *lane, spare);
            drop(lane);
            take(spare);
            spare.heads.clear();
            spare.words.clear();
        }
    }
}

/// Calls the recorder. Runs anywhere.
#[inline]
pub fn ring() {
    if BELL.load(Relaxed) == 0 && BELL.swap(1, Relaxed) == 0 {
        let _ = futex::wake(&BELL, futex::Flags::PRIVATE, 1);
    }
}

/// Waits for a call, or this long.
pub fn wait(most: Duration) {
    let _ = futex::wait(&BELL, futex::Flags::PRIVATE, 0, most.try_into().ok().as_ref());
    BELL.swap(0, std::sync::atomic::Ordering::SeqCst);
}
