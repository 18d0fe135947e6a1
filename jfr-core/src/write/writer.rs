//! The writer's public face.

use std::any::Any;
use std::fs::File;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::encoder::{Scratch, refusal};
use super::known::KnownTypes;
use super::lane::Lane;
use super::registry::Registry;
use super::shared::{Owner, Shared};
use super::{Constant, Encoder, EventBuilder, EventType, Handle, Options, Sink, TypeInfo, lock, ser};
use crate::model::{Ticks, TypeId};
use crate::read::varint_at;
use crate::schema::{Kind, Schema, TypeDef};
use crate::{Error, ErrorKind, Result, limits};

/// Writes one recording.
///
/// A call that is refused leaves no trace in the file. Clone the writer for each thread: clones share the types, the
/// handles and the file, and each collects events in a buffer of its own.
///
/// Once the sink fails, the file goes back to its last flush, and every later call gets that error.
pub struct Writer<S: Sink = File> {
    pub(crate) local: Local,
    sink: PhantomData<fn() -> S>,
}

/// All of one clone but the sink's type.
pub(crate) struct Local {
    pub(super) shared: Arc<Shared>,
    /// Ends the recording when the last clone goes.
    owner: Arc<Owner>,
    pub(super) lane: Lane,
    /// A copy of the registry's, so that encoding takes no lock.
    types: Arc<Vec<Arc<TypeInfo>>>,
    writer: u64,
    pub scratch: Scratch,
    pub(super) known: KnownTypes,
}

impl Writer {
    /// Creates or replaces a file, with the default [`Options`].
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Options::default().create(path)
    }
}

impl<S: Sink> Writer<S> {
    pub(super) fn new(sink: S, options: Options) -> Result<Self> {
        Ok(Self { local: Local::new(Arc::new(Owner(Shared::new(sink, options)?))), sink: PhantomData })
    }

    /// Adds a schema's types, and the well-known ones that they use. That can be done at any time.
    ///
    /// # Errors
    /// If some reader would reject one of the types, or its name is registered with another definition. Then none is added.
    pub fn register(&mut self, schema: &Schema) -> Result<()> {
        self.local.with_registry(|registry| registry.register(&schema.types))
    }

    /// Registers one event type.
    ///
    /// # Errors
    /// As for [`register`](Self::register).
    pub fn define(&mut self, definition: TypeDef) -> Result<EventType> {
        self.local.with_registry(|registry| registry.register(std::slice::from_ref(&definition)))?;
        self.event_type(&definition.name)
    }

    /// The registered event type of that name.
    ///
    /// # Errors
    /// If there is none.
    pub fn event_type(&mut self, name: &str) -> Result<EventType> {
        self.local.with_registry(|registry| match registry.named(name) {
            Some(ty) if ty.def.kind == Kind::Event => Ok(registry.event_type(ty.index)),
            _ => Err(ErrorKind::Schema(format!("no event type {name} is registered")).into()),
        })
    }

    /// The time in ticks, which are nanoseconds. Where [events give the time](Options::event_time), it is 0.
    #[inline]
    pub fn now(&self) -> Ticks {
        self.local.shared.time.now().unwrap_or_default()
    }

    /// Starts an event whose fields are given in their type's order. This is the fastest way to write.
    #[inline(always)]
    pub fn event<'w>(&'w mut self, ty: &'w EventType) -> EventBuilder<'w> {
        EventBuilder::new(&mut self.local, ty)
    }

    /// Writes an event from a struct or a map.
    ///
    /// Fields are matched by name, where `start_time` matches `startTime`, and take the values that [`Datum`](super::Datum)
    /// lists. A struct or a text in a pooled field is interned. What is left out is null, `duration` 0 and `startTime`
    /// now; a map may also leave out numbers, which are then 0.
    ///
    /// # Errors
    /// If a field is unknown, missing or does not fit, or the sink has failed.
    pub fn write(&mut self, ty: &EventType, event: &(impl Serialize + ?Sized)) -> Result<()> {
        self.local.encode_event(ty, |encoder| {
            ser::fill(encoder, &encoder.types[ty.info.index], false, false, event).map(drop)
        })
    }

    /// Interns a constant of any registered or well-known type, from what [`write`](Self::write) takes for such a field.
    ///
    /// # Errors
    /// If there is no such type, or the value does not fit it.
    pub fn constant(&mut self, type_name: &str, value: &(impl Serialize + ?Sized)) -> Result<Handle> {
        let ty = self.local.pooled_type(type_name)?;
        self.local.intern(&ty, false, value).map(Handle::new)
    }

    /// Makes the file a whole recording with every event that any clone has committed. It hands the bytes to the
    /// operating system, so they outlive the process; it does not wait for the disk.
    ///
    /// # Errors
    /// If the sink fails or has failed.
    pub fn flush(&self) -> Result<()> {
        self.local.shared.flush(&self.local.lane)
    }

    /// Frees the constants that no handle and no waiting event holds, of which it would else keep about 32 MiB. One that
    /// comes again gets a new id, and is written again.
    pub fn forget_unused(&self) {
        self.local.shared.interner.forget_unused();
    }

    /// Flushes, and ends the chunk.
    ///
    /// # Errors
    /// As for [`flush`](Self::flush).
    pub fn rotate(&self) -> Result<()> {
        self.local.shared.rotate(&self.local.lane)
    }

    /// Flushes, ends the recording for all clones, and gives the sink back.
    ///
    /// # Errors
    /// As for [`flush`](Self::flush).
    pub fn finish(self) -> Result<S> {
        let sink: Box<dyn Any> = self.local.shared.finish(Some(&self.local.lane))?;
        Ok(*sink.downcast().expect("the writer was made with this type"))
    }
}

impl<S: Sink> Clone for Writer<S> {
    fn clone(&self) -> Self {
        self.local.lane.expect_company();
        Self { local: Local::new(Arc::clone(&self.local.owner)), sink: PhantomData }
    }
}

impl Local {
    fn new(owner: Arc<Owner>) -> Self {
        let shared = Arc::clone(&owner.0);
        let registry = lock(&shared.registry);
        let (types, writer) = (Arc::clone(&registry.types), registry.writer);
        drop(registry);
        Self {
            lane: shared.add_lane(Arc::strong_count(&owner) == 1),
            shared,
            owner,
            types,
            writer,
            scratch: Scratch::default(),
            known: KnownTypes::default(),
        }
    }

    pub fn with_registry<T>(&mut self, work: impl FnOnce(&mut Registry) -> T) -> T {
        let mut registry = lock(&self.shared.registry);
        // Let go first, or each registration would have to copy the list.
        self.types = Arc::default();
        let result = work(&mut registry);
        self.types = Arc::clone(&registry.types);
        result
    }

    /// A type that has constants. A well-known one is registered if it is not yet.
    pub(super) fn pooled_type(&mut self, name: &str) -> Result<Arc<TypeInfo>> {
        self.with_registry(|registry| {
            if let Some(usual) = Schema::well_known().get(name).filter(|_| registry.named(name).is_none()) {
                registry.register(std::slice::from_ref(usual))?;
            }
            let ty = registry
                .named(name)
                .filter(|ty| matches!(ty.def.kind, Kind::Struct | Kind::Simple) && !ty.fields.is_empty());
            ty.cloned().ok_or_else(|| ErrorKind::Schema(format!("no struct {name} is registered")).into())
        })
    }

    /// `lenient` leaves out the fields that the type lacks.
    pub(super) fn intern(
        &mut self,
        ty: &TypeInfo,
        lenient: bool,
        value: &(impl Serialize + ?Sized),
    ) -> Result<Constant> {
        self.scratch.clear();
        let constant = ser::fill(&mut self.encoder(), ty, true, lenient, value);
        constant
            .and_then(|constant| constant.ok_or_else(|| refusal("expected a value, found null")))
            .map_err(|error| error.about(&ty.def.name))
    }

    #[inline(always)]
    pub fn encoder(&mut self) -> Encoder<'_> {
        let Shared { interner, time, .. } = &*self.shared;
        Encoder { types: &self.types, interner, time, scratch: &mut self.scratch, depth: 0 }
    }

    #[inline(always)]
    pub(super) fn owns(&self, ty: &TypeInfo) -> bool {
        ty.tag >> 32 == self.writer
    }

    #[inline(always)]
    pub(super) fn begin_event(&mut self, ty: &TypeInfo) {
        self.scratch.clear();
        if !self.owns(ty) || ty.index >= self.types.len() {
            self.meet(ty);
        }
    }

    /// A type that another clone registered, or another writer.
    #[cold]
    fn meet(&mut self, ty: &TypeInfo) {
        self.with_registry(|_| ());
        self.scratch.error = (!self.owns(ty)).then(|| ErrorKind::ForeignHandle.into());
    }

    /// `fields` writes the payload.
    #[inline]
    pub fn encode_event(&mut self, ty: &EventType, fields: impl FnOnce(&mut Encoder<'_>) -> Result<()>) -> Result<()> {
        self.begin_event(&ty.info);
        self.scratch.bytes.push(0);
        self.scratch.bytes.encoded(ty.info.encoded_id);
        let payload = self.scratch.bytes.len();
        if self.scratch.error.is_none() {
            self.scratch.error = fields(&mut self.encoder()).err();
        }
        let start =
            if self.scratch.error.is_none() { varint_at(self.scratch.bytes.as_slice(), payload) as i64 } else { 0 };
        self.commit(&ty.info, start, &[])
    }

    /// Hands over the record in the scratch buffer, which also refers to the constants in `borrowed`.
    #[inline(always)]
    pub(super) fn commit(&mut self, ty: &TypeInfo, start: i64, borrowed: &[Option<&Constant>]) -> Result<()> {
        let constants = || borrowed.iter().flatten().copied().chain(&self.scratch.references);
        let reach = constants().fold(self.scratch.bytes.len(), |sum, constant| sum.saturating_add(constant.reach));
        if self.scratch.error.is_some() || self.scratch.named_type.is_some() || reach > limits::WRITTEN_BYTES {
            self.object(reach).map_err(|error: Error| error.about(&ty.def.name))?;
        }
        self.scratch.bytes.patch_size(0);
        let constants = borrowed.iter().flatten().copied().chain(&self.scratch.references);
        self.shared.append(&mut self.lane, start, &self.scratch.bytes, constants)
    }

    #[cold]
    fn object(&mut self, reach: usize) -> Result<()> {
        self.scratch.error.take().map_or(Ok(()), Err)?;
        match self.scratch.named_type {
            _ if reach > limits::WRITTEN_BYTES => Err(refusal("the event and its constants take more than 1 GiB")),
            Some(id) if !lock(&self.shared.registry).declares_event(TypeId(id as u64)) => {
                Err(refusal(format_args!("id: JMC fails because no event type has the id {id}")))
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.shared.remove_lane(&self.lane);
    }
}
