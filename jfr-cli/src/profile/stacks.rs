//! Decodes the stacks that samples use.

use foldhash::HashMap;
use jfr_core::Chunk;
use jfr_core::model::{ConstantId, Role, TypeIndex};
use jfr_core::read::{self, StackTrace};
use rayon::prelude::*;

use super::tables::LooseStacks;
use super::{Frame, FrameId, FrameType, Id, Method, MethodId, Stack};

/// A constant of a chunk: its pool and its id.
pub(super) type Reference = (TypeIndex, ConstantId);

/// Each share repeats the work on methods, so few stacks are not worth splitting.
const LEAST_SHARE: usize = 8192;

/// The stacks in the order of `references`, in a few shares.
pub(super) fn decode(chunk: &Chunk, references: &[Option<Reference>]) -> Vec<LooseStacks> {
    let share = references.len().div_ceil(rayon::current_num_threads()).max(LEAST_SHARE);
    let decode = |references: &[Option<Reference>]| {
        let mut decoder = Decoder::default();
        for reference in references {
            let trace = reference.and_then(|(ty, id)| StackTrace::of(chunk.constant(ty, id)));
            let stack = trace.map_or_else(Stack::default, |trace| decoder.stack(trace));
            decoder.loose.stacks.push(stack);
        }
        decoder.loose
    };
    references.par_chunks(share).map(decode).collect()
}

#[derive(Default)]
struct Decoder<'a> {
    loose: LooseStacks,
    /// Most frames repeat, and equal bytes are the same frame.
    by_bytes: HashMap<&'a [u8], FrameId>,
    by_offset: HashMap<Option<usize>, MethodId>,
    frames: Vec<FrameId>,
}

impl<'a> Decoder<'a> {
    fn stack(&mut self, trace: StackTrace<'a>) -> Stack {
        let bytes = trace.chunk().bytes();
        let mut frames = trace.frames().peekable();
        self.frames.clear();
        while let Some(frame) = frames.next() {
            let next = frames.peek().filter(|_| frame.id().is_none());
            let id = match next.and_then(|next| bytes.get(frame.offset().get()..next.offset().get())) {
                None => self.frame(frame),
                Some(bytes) => self.by_bytes.get(bytes).copied().unwrap_or_else(|| {
                    let id = self.frame(frame);
                    self.by_bytes.insert(bytes, id);
                    id
                }),
            };
            self.frames.push(id);
        }
        let is_truncated = trace.get_role(Role::Truncated).as_bool().unwrap_or(false);
        Stack { frames: self.frames.as_slice().into(), is_truncated }
    }

    fn frame(&mut self, frame: read::Frame<'a>) -> FrameId {
        let LooseStacks { methods, frames, .. } = &mut self.loose;
        let method = frame.method();
        let method = *self.by_offset.entry(method.map(|method| method.offset().get())).or_insert_with(|| {
            methods.push(Method::of(method));
            Id::new(methods.len() - 1)
        });
        let ty = FrameType::of(frame.kind().map(|kind| kind.to_str()).as_deref(), &methods[method.index()]);
        frames.push(Frame { method, line: frame.line().unwrap_or(0), ty });
        Id::new(frames.len() - 1)
    }
}
