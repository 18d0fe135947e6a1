//! Interns threads, classes and stacks in one file. Runs on the recorder thread.

use std::sync::Arc;

use foldhash::HashMap;
use jfr_core::Result;
use jfr_core::write::{ClassInfo, Frame, Handle, MethodInfo, ThreadInfo, Writer, kind};
use jvmti_bindings::mutf8;

use super::frames::{Method, Part};
use super::intake::Sample;
use super::who::Who;
use crate::threads::Identity;

/// The most threads or classes that are remembered here. The writer remembers more, but finds them more slowly.
const MOST_REMEMBERED: usize = 4096;

/// With the name of the virtual thread, if it is one.
type Thread = (Arc<Identity>, String, Handle<kind::Thread>);

pub struct Constants {
    /// Tells this file's handles from those of the files before.
    pub file: u64,
    pub depth: usize,
    /// By the identity's address, which the entry keeps from being reused, and the virtual thread's id.
    threads: HashMap<(usize, u64), Thread>,
    classes: HashMap<Vec<u8>, Handle<kind::Class>>,
}

impl Constants {
    pub fn new(file: u64, depth: usize) -> Self {
        Self { file, depth, threads: HashMap::default(), classes: HashMap::default() }
    }

    pub fn forget(&mut self) {
        self.threads.clear();
        self.classes.clear();
    }

    /// A virtual thread has its carrier's name and id as those of the operating system.
    pub fn thread(&mut self, writer: &mut Writer, who: &Who, sample: &Sample) -> Result<Option<Handle<kind::Thread>>> {
        let Some(identity) = who else { return Ok(None) };
        let (virtual_id, virtual_name) =
            (sample.head.virtual_id, sample.details.as_ref().map_or("", |details| &details.virtual_name));
        let key = (Arc::as_ptr(identity).addr(), virtual_id);
        if let Some((.., handle)) = self.threads.get(&key).filter(|(_, name, _)| name == virtual_name) {
            return Ok(Some(handle.clone()));
        }
        let native = ThreadInfo::native(&identity.name, identity.os_id.into());
        let handle = writer.thread(&match identity.java_id {
            _ if virtual_id != 0 => ThreadInfo {
                java_name: Some(virtual_name),
                java_id: virtual_id as i64,
                group: Some("VirtualThreads"),
                is_virtual: true,
                ..native
            },
            Some(java_id) => {
                ThreadInfo { java_name: Some(&identity.name), java_id, group: identity.group.as_deref(), ..native }
            }
            None => native,
        })?;
        if self.threads.len() >= MOST_REMEMBERED {
            self.threads.clear();
        }
        self.threads.insert(key, (Arc::clone(identity), virtual_name.into(), handle.clone()));
        Ok(Some(handle))
    }

    /// From a signature such as `Ljava/lang/String;`. The empty one is null.
    pub fn class(&mut self, writer: &mut Writer, signature: &[u8]) -> Result<Option<Handle<kind::Class>>> {
        if signature.is_empty() || self.classes.contains_key(signature) {
            return Ok(self.classes.get(signature).cloned());
        }
        let name = mutf8::decode_lossy(
            signature.strip_prefix(b"L").and_then(|name| name.strip_suffix(b";")).unwrap_or(signature),
        );
        // A hidden class has a dot here, and a plus sign in its methods' metadata.
        let handle = writer.class(name.replace(".0x", "+0x").as_str())?;
        if self.classes.len() >= MOST_REMEMBERED {
            self.classes.clear();
        }
        self.classes.insert(signature.into(), handle.clone());
        Ok(Some(handle))
    }

    /// `None` if there are no frames to show and none is missing.
    pub fn stack(&self, writer: &mut Writer, sample: &Sample) -> Result<Option<Handle<kind::StackTrace>>> {
        let parts = sample.details.as_ref().map_or(&[][..], |details| &details.parts);
        if parts.is_empty() && sample.head.cut.is_none() {
            return Ok(None);
        }
        let places = || parts.iter().flat_map(Part::places).take(self.depth);
        // Only a live object's stack, and those on their way when the file changed, have methods of an earlier file.
        let (mut others, mut count) = (Vec::new(), 0);
        for method in places().map(|place| &place.method) {
            count += 1;
            match method.written.get() {
                Some((file, _)) if *file == self.file => {}
                Some(_) => others.push(intern(writer, method)?),
                None => _ = method.written.set((self.file, intern(writer, method)?)),
            }
        }
        let (mut others, mut frames) = (others.iter(), Vec::with_capacity(count));
        frames.extend(places().filter_map(|place| {
            let own = place.method.written.get().filter(|(file, _)| *file == self.file).map(|(_, handle)| handle);
            Some(Frame {
                method: own.or_else(|| others.next())?,
                line: place.line,
                bytecode_index: place.bci,
                kind: place.kind,
            })
        }));
        writer.stack(&frames, sample.head.cut.is_some()).map(Some)
    }
}

fn intern(writer: &mut Writer, Method { names, .. }: &Method) -> Result<Handle<kind::Method>> {
    let class =
        writer.class(ClassInfo { name: &names.class, loader: None, modifiers: names.class_modifiers.into() })?;
    let modifiers = names.modifiers.into();
    writer.method_with(&MethodInfo {
        class: &class,
        name: &names.name,
        descriptor: &names.descriptor,
        modifiers,
        hidden: false,
    })
}
