//! Empties the lanes and names the Java frames. Runs on the recorder thread, and at the start of each collection.
//!
//! A class is unloaded only by a collection, and never while one of its methods is on a stack. So names that are read
//! before the next collection are right. A pause may wait for this, so it touches no file and never calls the JVM.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use jfr_core::write::FrameKind;

use super::frames::{Method, Part, Place};
use super::lanes::{self, Event, Head, Lane};
use crate::agent::Agent;
use crate::counters::Counter;
use crate::engines::capture::SITES;
use crate::engines::heap;
use crate::hotspot::{BlobKind, Fingerprint};
use crate::lock;
use crate::memory::Addr;
use crate::os::clock::Stamp;
use crate::unwind::{self, Cut, Spot, Step};

/// The most memory for the names of methods, and for events that wait for the file.
const NAME_BYTES: usize = 16 << 20;
const QUEUE_BYTES: usize = 32 << 20;

static INTAKE: Mutex<Option<Intake>> = Mutex::new(None);

/// An event on its way to the file.
#[derive(Debug, Clone)]
pub struct Sample {
    pub head: Head,
    /// `None` for the many events that have none of it.
    pub details: Option<Box<Details>>,
}

#[derive(Debug, Clone, Default)]
pub struct Details {
    pub attributes: Vec<u64>,
    pub virtual_name: String,
    pub text: Vec<u8>,
    pub parts: Vec<Part>,
}

struct Known {
    method: Arc<Method>,
    fingerprint: Fingerprint,
    checked_in: u64,
}

struct Site {
    places: Arc<[Place]>,
    blob: Addr,
    /// The last round in which its method was seen to be still there.
    checked_in: u64,
}

struct Intake {
    spare: Lane,
    queue: Vec<Sample>,
    queue_bytes: usize,
    /// By packed step, which has the compile id.
    sites: HashMap<u64, Site>,
    methods: HashMap<Addr, Known>,
    name_bytes: usize,
    /// Advances whenever a method may have been freed.
    epoch: u64,
    /// Counts the lanes that have been emptied.
    round: u64,
}

/// Begins afresh, without what an earlier recording left in the lanes.
pub fn open() {
    lanes::prepare();
    let (queue, queue_bytes, sites, methods, name_bytes, epoch, round) = Default::default();
    let mut intake = Intake { spare: Lane::empty(), queue, queue_bytes, sites, methods, name_bytes, epoch, round };
    lanes::drain(&mut intake.spare, |lane| lane.heads.iter().for_each(drop_event));
    *lock(&INTAKE) = Some(intake);
}

/// Frees the names.
pub fn close() {
    let intake = lock(&INTAKE).take();
    intake.iter().flat_map(|intake| &intake.queue).for_each(|sample| drop_event(&sample.head));
}

/// Reads the names for all events so far, since classes may be about to go.
pub fn before_collection(agent: &Agent) {
    if let Some(intake) = &mut *lock(&INTAKE) {
        intake.drain(agent);
        intake.epoch += 1;
    }
}

/// The events before a time that has passed, in order. An event that led to one of them is then among them too.
pub fn take(agent: &Agent, before: Stamp, into: &mut Vec<Sample>) {
    if let Some(intake) = &mut *lock(&INTAKE) {
        intake.drain(agent);
        std::mem::swap(&mut intake.queue, into);
        intake.queue.extend(into.extract_if(.., |sample| sample.head.stamp >= before));
        intake.queue_bytes = 0;
        Counter::NameBytes.set(intake.name_bytes as u64);
    }
    into.sort_by_key(|sample| sample.head.stamp);
}

/// Checks each method again before its next use: a redefinition or a concurrent collector frees them at any time.
pub fn doubt_methods() {
    lock(&INTAKE).iter_mut().for_each(|intake| intake.epoch += 1);
}

/// Drops the names, with the constants that they have in the file.
pub fn forget_names() {
    lock(&INTAKE).iter_mut().for_each(Intake::forget_names);
}

pub(super) fn drop_event(head: &Head) {
    if let Event::Allocation { live, .. } = head.event {
        heap::discard(live);
    }
}

impl Intake {
    fn drain(&mut self, agent: &Agent) {
        let mut spare = std::mem::take(&mut self.spare);
        lanes::drain(&mut spare, |lane| {
            let mut words = &lane.words[..];
            self.round += 1;
            for head in &lane.heads {
                let [name, text] =
                    [head.name_bytes.into(), head.text_bytes.into()].map(|bytes: usize| bytes.div_ceil(8));
                let parts = [head.attributes.into(), name, text, head.steps.into()]
                    .map(|len| words.split_off(..len).unwrap_or_default());
                if self.queue_bytes < QUEUE_BYTES {
                    self.admit(agent, *head, parts);
                } else {
                    Counter::LostInQueue.add(1);
                    drop_event(head);
                }
            }
        });
        self.spare = spare;
    }

    fn admit(&mut self, agent: &Agent, mut head: Head, [attributes, name, text, steps]: [&[u64]; 4]) {
        let bytes =
            |words: &[u64], len: usize| words.iter().flat_map(|word| word.to_le_bytes()).take(len).collect::<Vec<u8>>();
        let words = attributes.len() + name.len() + text.len() + steps.len();
        self.queue_bytes += size_of::<Sample>() + words * size_of::<Part>();
        let details = (words > 0).then(|| {
            let mut parts = Vec::with_capacity(steps.len());
            parts.extend(
                steps.iter().map_while(|step| self.part(agent, *step).map_err(|cut| head.cut = Some(cut)).ok()),
            );
            let virtual_name = head.name_coding.decode(&bytes(name, head.name_bytes.into()));
            Box::new(Details {
                attributes: attributes.to_vec(),
                virtual_name,
                text: bytes(text, head.text_bytes.into()),
                parts,
            })
        });
        self.queue.push(Sample { head, details });
        if self.name_bytes > NAME_BYTES {
            self.forget_names();
        }
    }

    fn forget_names(&mut self) {
        (self.sites, self.methods, self.name_bytes) = Default::default();
    }

    fn part(&mut self, agent: &Agent, packed: u64) -> Result<Part, Cut> {
        match Step::unpack(packed) {
            Step::Compiled { id, offset, spot } => {
                let places =
                    self.site(agent, packed, id).map_or_else(|| self.compiled(agent, packed, id, offset, spot), Ok);
                if matches!(places, Err(Cut::Unnamed | Cut::Caller)) {
                    SITES.forget(offset);
                }
                places.map(Part::Compiled)
            }
            Step::Interpreted(method, pointer) => {
                let method = self.method(agent, method)?;
                let bci = pointer.wrapping_sub(method.names.bytecodes.start.0 as u16);
                let is_known = usize::from(bci) < method.names.bytecodes.end - method.names.bytecodes.start;
                Ok(located(method, if is_known { bci } else { 0 }, FrameKind::Interpreted))
            }
            Step::Located { method, bci, is_interpreted } => {
                let kind = if is_interpreted { FrameKind::Interpreted } else { FrameKind::Unknown };
                Ok(located(self.method(agent, method)?, bci, kind))
            }
            step => Ok(Part::Code(step)),
        }
    }

    /// A method that is there now, and was there when its site was noted, was there at the time of the sample.
    fn site(&mut self, Agent { memory, vm, .. }: &Agent, packed: u64, id: u32) -> Option<Arc<[Place]>> {
        let site = self.sites.get_mut(&packed)?;
        let is_same = |blob| {
            vm.code.is_alive(memory, blob)
                && vm.code.compile_id(memory, blob).is_some_and(|own| own & Step::ID_BITS == id)
        };
        (site.checked_in == self.round || is_same(site.blob)).then(|| {
            site.checked_in = self.round;
            Arc::clone(&site.places)
        })
    }

    fn compiled(&mut self, agent: &Agent, packed: u64, id: u32, offset: u32, spot: Spot) -> Result<Arc<[Place]>, Cut> {
        let (Agent { memory, vm, .. }, pc) = (agent, agent.vm.code.bounds.start + offset as usize);
        let is_same = |own| matches!(own, BlobKind::Method(own) if own & Step::ID_BITS == id);
        let find = || vm.code.find(memory, pc - 1).filter(|blob| is_same(blob.kind)).ok_or(Cut::Unnamed);
        let blob = find()?;
        let offset = pc - vm.code.code(memory, &blob).ok_or(Cut::Unnamed)?;
        let (scopes, is_exact) = vm.debug_info.scopes(memory, &blob, offset).ok_or(Cut::Unnamed)?;
        match spot {
            // The walker took a word for a return address that is none.
            Spot::Call if !is_exact => return Err(Cut::Caller),
            Spot::Presumed(shape) if !unwind::has_shape(memory, &vm.code, &blob, pc - 1, shape) => {
                SITES.put(&vm.code, &blob, pc - 1, false);
                return Err(Cut::Top);
            }
            _ => {}
        }
        let own = self.method(agent, vm.code.method(memory, &blob).ok_or(Cut::Unnamed)?)?;
        let inlined = scopes.split_last().map_or(&[][..], |(_, inlined)| inlined);
        let mut places = Vec::with_capacity(inlined.len() + 1);
        for scope in inlined {
            places.push(Place::java(self.method(agent, scope.method)?, scope.bci, FrameKind::Inlined));
        }
        places.push(match scopes.last() {
            Some(scope) => Place::java(own, scope.bci, FrameKind::Compiled),
            None => Place { kind: kind_of(&own, FrameKind::Compiled), method: own, line: -1, bci: -1 },
        });
        // Before JDK 20, a sweeper frees compiled code without a collection.
        let places: Arc<[Place]> = find().map(|_| places.into())?;
        self.name_bytes += 80 + size_of_val(&*places);
        self.sites.insert(packed, Site { places: Arc::clone(&places), blob: blob.start, checked_in: self.round });
        Ok(places)
    }

    fn method(&mut self, Agent { memory, vm, .. }: &Agent, address: Addr) -> Result<Arc<Method>, Cut> {
        let is_current = |known: &&mut Known| known.checked_in == self.epoch || known.fingerprint.holds(memory);
        if let Some(known) = self.methods.get_mut(&address).filter(is_current) {
            known.checked_in = self.epoch;
            return Ok(Arc::clone(&known.method));
        }
        let (names, fingerprint) = vm.methods.names(memory, address).ok_or(Cut::Unnamed)?;
        let method = Method::new(names);
        self.name_bytes += method.bytes();
        let known = Known { method: Arc::clone(&method), fingerprint, checked_in: self.epoch };
        self.name_bytes -= self.methods.insert(address, known).map_or(0, |old| old.method.bytes());
        Ok(method)
    }
}

fn located(method: Arc<Method>, bci: u16, kind: FrameKind) -> Part {
    let kind = kind_of(&method, kind);
    Part::Single(Place::java(method, bci.into(), kind))
}

fn kind_of(method: &Method, otherwise: FrameKind) -> FrameKind {
    const NATIVE: u16 = 0x100;
    if method.names.modifiers & NATIVE != 0 { FrameKind::Native } else { otherwise }
}
