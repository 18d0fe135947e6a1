//! Trace scopes. [`innermost`] and a node's getters run anywhere; the rest runs in calls from Java.
//!
//! A thread's open scopes are a chain of nodes. A node is filled in before one store links it, so a handler never sees
//! half of one. Any thread may close a scope, which clears one bit; only its own thread unlinks it. Nodes are reused but
//! never freed, and Java holds a node's number with its generation, so a second close finds nothing.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use super::capture::{self, Capture, Stack};
use crate::counters::Counter;
use crate::lock;
use crate::options::MOST_ATTRIBUTES;
use crate::os::clock::{self, Stamp};
use crate::recorder::lanes::Event;
use crate::threads::Slot;

const BLOCK: usize = 256;
/// With [`BLOCK`], the most scopes that can be open at once.
const BLOCKS: usize = 4096;
/// How far a chain is searched.
const DEEPEST: usize = 256;

const OPEN: u32 = 1;
const LINKED: u32 = 2;
const GENERATION: u32 = 4;

static NODES: [OnceLock<Box<[Node]>>; BLOCKS] = [const { OnceLock::new() }; BLOCKS];
/// The numbers of the free nodes, and the highest that was ever used. A node's number is never 0.
static FREE: Mutex<(Vec<u32>, u32)> = Mutex::new((Vec::new(), 0));
/// The shortest scope that is recorded, in stamps.
static THRESHOLD: AtomicU64 = AtomicU64::new(0);

/// One scope.
#[derive(Default)]
#[repr(align(64))]
pub struct Node {
    state: AtomicU32,
    parent: AtomicU32,
    span: AtomicU64,
    root: AtomicU64,
    parent_span: AtomicU64,
    trace: [AtomicU64; 2],
    operation: AtomicU32,
    attribute_count: AtomicU32,
    /// 0 if no recording ran when it was opened.
    since: AtomicU64,
    /// What to take from the carrier's CPU clock to get the scope's CPU time.
    cpu_base: AtomicU64,
    /// The number of a name in the high half, and that of its value in the low.
    attributes: [AtomicU64; MOST_ATTRIBUTES],
}

/// What a program says of a scope.
pub struct Span {
    pub trace: [u64; 2],
    pub span: u64,
    pub root: u64,
    pub operation: u32,
}

impl Node {
    #[inline]
    fn at(number: u32) -> Option<&'static Self> {
        let index = number.checked_sub(1)? as usize;
        NODES.get(index / BLOCK)?.get()?.get(index % BLOCK)
    }

    #[inline]
    fn is_open(&self) -> bool {
        self.state.load(Acquire) & OPEN != 0
    }

    /// Its span's id, and that of the local root.
    pub fn spans(&self) -> (u64, u64) {
        (self.span.load(Relaxed), self.root.load(Relaxed))
    }

    pub fn attributes(&self) -> impl Iterator<Item = u64> {
        self.attributes.iter().take(self.attribute_count.load(Acquire) as usize).map(|pair| pair.load(Relaxed))
    }
}

/// The nodes from this one outward.
#[inline]
fn chain(number: u32) -> impl Iterator<Item = &'static Node> {
    std::iter::successors(Node::at(number), |node| Node::at(node.parent.load(Acquire))).take(DEEPEST)
}

/// The innermost scope of a thread that is still open.
#[inline]
pub fn innermost(slot: &Slot) -> Option<&'static Node> {
    chain(slot.strand.scope.load(Acquire)).find(|node| node.is_open())
}

pub fn set_threshold(threshold: Duration) {
    THRESHOLD.store(clock::Scale::now().stamps(threshold), Relaxed);
}

/// Opens a scope on the calling thread, and gives its handle, or 0 if there are too many.
#[inline]
pub fn open(slot: &Slot, span: &Span, is_timed: bool) -> u64 {
    let outer = unlink_closed(slot, &slot.strand.scope);
    let Some((number, node)) = allocate(slot) else { return 0 };
    node.parent.store(outer, Relaxed);
    node.span.store(span.span, Relaxed);
    node.root.store(span.root, Relaxed);
    node.trace.iter().zip(span.trace).for_each(|(own, half)| own.store(half, Relaxed));
    node.operation.store(span.operation, Relaxed);
    let outer = Node::at(outer);
    node.parent_span.store(outer.map_or(0, |outer| outer.spans().0), Relaxed);
    let inherited = outer.into_iter().flat_map(Node::attributes);
    node.attribute_count.store(
        node.attributes.iter().zip(inherited).map(|(own, pair)| own.store(pair, Relaxed)).count() as u32,
        Relaxed,
    );
    let generation = (node.state.load(Relaxed) & !(OPEN | LINKED)).wrapping_add(GENERATION);
    node.state.store(generation | OPEN | LINKED, Release);
    slot.strand.scope.store(number, Release);
    // The slow clock is read outside the duration, at both ends.
    let is_timed = is_timed && capture::settings().is_some();
    node.cpu_base.store(if is_timed { clock::own_cpu() } else { 0 }, Relaxed);
    node.since.store(if is_timed { clock::stamp().0 } else { 0 }, Relaxed);
    u64::from(generation) << 32 | u64::from(number)
}

/// Closes a scope, from any thread.
#[inline]
pub fn close(slot: &Slot, handle: u64) {
    let Some((node, state)) = opened(handle) else { return };
    let since = Stamp(node.since.load(Relaxed));
    let stamp = if since == Stamp(0) { since } else { clock::stamp() };
    let mut links =
        std::iter::once(&slot.strand.scope).chain(chain(slot.strand.scope.load(Relaxed)).map(|node| &node.parent));
    let link = links.find(|link| link.load(Relaxed) == handle as u32);
    // Taking `since` settles which of two threads that close at once writes the event.
    if since != Stamp(0)
        && stamp.0.saturating_sub(since.0) >= THRESHOLD.load(Relaxed)
        && node.since.compare_exchange(since.0, 0, Relaxed, Relaxed).is_ok()
    {
        let event = Event::Scope {
            since,
            cpu: link.map_or(Event::NO_CPU_TIME, |_| clock::own_cpu().wrapping_sub(node.cpu_base.load(Relaxed))),
            trace: node.trace.each_ref().map(|half| half.load(Relaxed)),
            parent: node.parent_span.load(Relaxed),
            operation: node.operation.load(Relaxed),
        };
        Capture { slot, event, stamp, text: &[], stack: Stack::None, scope: Some(node) }.commit();
    }
    match link {
        // No other thread frees a linked node, so its own needs no exchange.
        Some(link) => {
            link.store(node.parent.load(Relaxed), Release);
            node.state.store(state & !(OPEN | LINKED), Release);
            release(Some(slot), handle as u32);
        }
        None => {
            let is_same = |now: u32| (now | LINKED == state | LINKED).then_some(now & !OPEN);
            if node.state.try_update(AcqRel, Acquire, is_same).is_ok_and(|before| before & LINKED == 0) {
                release(Some(slot), handle as u32);
            }
        }
    }
}

/// Sets an attribute of an open scope, which those that are opened inside it later inherit.
pub fn set_attribute(handle: u64, name: u32, value: u32) {
    let Some((node, _)) = opened(handle) else { return };
    let count = node.attributes().count();
    let place = node.attributes().position(|pair| (pair >> 32) as u32 == name).unwrap_or(count);
    let Some(pair) = node.attributes.get(place) else { return Counter::LostNames.add(1) };
    pair.store(u64::from(name) << 32 | u64::from(value), Relaxed);
    node.attribute_count.store(count.max(place + 1) as u32, Release);
}

/// Stops the CPU clocks of a chain whose virtual thread leaves its carrier.
pub fn pause(innermost: u32) {
    shift_clocks(innermost, u64::wrapping_sub);
}

/// Starts them again on the calling thread.
pub fn resume(innermost: u32) {
    shift_clocks(innermost, u64::wrapping_add);
}

fn shift_clocks(innermost: u32, shift: fn(u64, u64) -> u64) {
    let now = std::cell::LazyCell::new(clock::own_cpu);
    let all = std::iter::successors(Node::at(innermost), |node| Node::at(node.parent.load(Relaxed)));
    for node in all.filter(|node| node.since.load(Relaxed) != 0) {
        node.cpu_base.store(shift(node.cpu_base.load(Relaxed), *now), Relaxed);
    }
}

/// Lets go of the chain of a thread that has ended. Its scopes can still be closed.
pub fn abandon(mut number: u32) {
    while let Some(node) = Node::at(number) {
        let outer = node.parent.load(Relaxed);
        if node.state.fetch_and(!LINKED, AcqRel) & OPEN == 0 {
            release(None, number);
        }
        number = outer;
    }
}

#[inline]
fn opened(handle: u64) -> Option<(&'static Node, u32)> {
    let node = Node::at(handle as u32)?;
    let state = node.state.load(Acquire);
    (state & !LINKED == (handle >> 32) as u32 | OPEN).then_some((node, state))
}

/// Drops the scopes at a link that other threads have closed, and gives the first that is open.
#[inline]
fn unlink_closed(slot: &Slot, link: &AtomicU32) -> u32 {
    loop {
        let number = link.load(Relaxed);
        let Some(node) = Node::at(number).filter(|node| !node.is_open()) else { return number };
        link.store(node.parent.load(Relaxed), Release);
        release(Some(slot), number);
    }
}

/// A slot's spare nodes are a chain too.
#[inline]
fn allocate(slot: &Slot) -> Option<(u32, &'static Node)> {
    let spare = slot.spare_scope.load(Relaxed);
    if let Some(node) = Node::at(spare) {
        slot.spare_scope.store(node.parent.load(Relaxed), Relaxed);
        return Some((spare, node));
    }
    let (free, highest) = &mut *lock(&FREE);
    let number = free.pop().or_else(|| {
        NODES.get(*highest as usize / BLOCK)?.get_or_init(|| {
            Counter::ScopeBytes.add((BLOCK * size_of::<Node>()) as u64);
            std::iter::repeat_with(Node::default).take(BLOCK).collect()
        });
        *highest += 1;
        Some(*highest)
    });
    Counter::LostScopes.add(number.is_none().into());
    Some((number?, Node::at(number?)?))
}

#[inline]
fn release(slot: Option<&Slot>, number: u32) {
    const MOST_SPARE: usize = 4;
    match slot.zip(Node::at(number)) {
        Some((slot, node)) if chain(slot.spare_scope.load(Relaxed)).nth(MOST_SPARE - 1).is_none() => {
            node.parent.store(slot.spare_scope.load(Relaxed), Relaxed);
            slot.spare_scope.store(number, Relaxed);
        }
        _ => lock(&FREE).0.push(number),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open_span(slot: &Slot, span: u64) -> u64 {
        open(slot, &Span { trace: [0, 1], span, root: 1, operation: 0 }, true)
    }

    fn current(slot: &Slot) -> Option<u64> {
        innermost(slot).map(|node| node.spans().0)
    }

    #[test]
    fn scopes_close_in_any_order_and_only_once() {
        let slot = Slot::at(100);
        let [outer, middle, inner] = [1, 2, 3].map(|span| open_span(slot, span));
        close(slot, middle);
        assert_eq!(current(slot), Some(3));
        close(slot, inner);
        assert_eq!(current(slot), Some(1));
        let reused = open_span(slot, 4);
        assert_eq!(reused as u32, inner as u32);
        close(slot, inner);
        assert_eq!(current(slot), Some(4));
        [reused, outer].into_iter().for_each(|scope| close(slot, scope));
        assert_eq!(current(slot), None);
    }

    #[test]
    fn a_scope_that_another_thread_closes_is_at_once_not_current() {
        let (own, other) = (Slot::at(101), Slot::at(102));
        let [_outer, inner] = [1, 2].map(|span| open_span(own, span));
        close(other, inner);
        assert_eq!((current(own), current(other)), (Some(1), None));
        let next = open_span(own, 3);
        assert_eq!(Node::at(next as u32).unwrap().parent_span.load(Relaxed), 1);
    }

    #[test]
    fn attributes_are_inherited_and_not_passed_back() {
        let slot = Slot::at(103);
        let outer = open_span(slot, 1);
        set_attribute(outer, 7, 1);
        let inner = open_span(slot, 2);
        set_attribute(inner, 8, 2);
        assert_eq!(innermost(slot).unwrap().attributes().collect::<Vec<_>>(), [7 << 32 | 1, 8 << 32 | 2]);
        set_attribute(inner, 7, 3);
        close(slot, inner);
        assert_eq!(innermost(slot).unwrap().attributes().collect::<Vec<_>>(), [7 << 32 | 1]);
    }
}
