//! Decodes the stacks that samples use.

use foldhash::HashMap;
use jfr_core::model::{Field, Primitive, Role};
use jfr_core::read::{self, Array, StackTrace};
use jfr_core::{Chunk, Value};
use rayon::prelude::*;

use super::known_frames::KnownFrames;
use super::tables::LooseStacks;
use super::{Frame, FrameId, FrameType, Id, Method, MethodId, Stack};

/// Each share repeats the work on methods, so few stacks are not worth splitting.
const LEAST_SHARE: usize = 8192;

/// The stacks in the order of their `numbers`, in a few shares. A value that is no stack gives an empty one.
pub(super) fn decode<'a>(numbers: &[usize], value: impl Fn(usize) -> Value<'a> + Sync) -> Vec<LooseStacks> {
    let decode = |numbers: &[usize]| {
        let mut decoder = Decoder::default();
        decoder.loose.stacks.reserve(numbers.len());
        for &number in numbers {
            match StackTrace::of(value(number)) {
                Some(trace) => decoder.add(trace),
                None => decoder.loose.stacks.push(Stack::default()),
            }
        }
        decoder.loose
    };
    numbers.par_chunks(numbers.len().div_ceil(rayon::current_num_threads()).max(LEAST_SHARE)).map(decode).collect()
}

/// Collects stacks of one chunk.
#[derive(Default)]
pub struct Decoder<'a> {
    pub loose: LooseStacks,
    by_offset: HashMap<Option<usize>, MethodId>,
    /// The field that holds frames, and those that were seen in it, if their form lets them be recognised.
    known: Option<(&'a Field, Option<KnownFrames>)>,
}

/// The number of varints in each frame, if it holds nothing else.
fn varints_in(chunk: &Chunk, frames: &Field) -> Option<usize> {
    let is_varint = |field: &Field| {
        !field.is_array() && (field.is_pooled() || matches!(field.primitive(), Some(Primitive::Int | Primitive::Long)))
    };
    let fields = chunk.metadata()[frames.ty()].fields();
    let is_plain = chunk.has_varints() && !frames.is_pooled() && !fields.is_empty() && fields.iter().all(is_varint);
    is_plain.then_some(fields.len())
}

impl<'a> Decoder<'a> {
    pub fn add(&mut self, trace: StackTrace<'a>) {
        let frames = trace.get_role(Role::Frames).as_array();
        let frames = frames.map_or_else(Box::default, |frames| self.frames(trace.chunk(), frames));
        let is_truncated = trace.get_role(Role::Truncated).as_bool().unwrap_or(false);
        self.loose.stacks.push(Stack { frames, is_truncated });
    }

    fn frames(&mut self, chunk: &Chunk, array: Array<'a>) -> Box<[FrameId]> {
        let field = array.field();
        let known = self.known.take().filter(|(own, _)| std::ptr::eq(*own, field));
        let mut known = known.map_or_else(|| varints_in(chunk, field).map(KnownFrames::new), |(_, known)| known);
        let frames = match &mut known {
            Some(known) => self.mostly_known(chunk, array, known),
            None => array.iter().filter_map(read::Frame::of).map(|frame| self.frame(frame)).collect(),
        };
        self.known = Some((field, known));
        frames
    }

    /// The decoder is only moved on as far as the last frame that is new, which is mostly near the top.
    fn mostly_known(&mut self, chunk: &Chunk, array: Array<'a>, known: &mut KnownFrames) -> Box<[FrameId]> {
        let (mut frames, mut elements) = (vec![Id::new(0); array.len()], array.iter());
        let (mut done, mut at) = (0, array.offset().get());
        while done < frames.len() {
            let (count, length) = known.recognise(&chunk.bytes()[at..], &mut frames[done..]);
            (done, at) = (done + count, at + length);
            if done < frames.len() {
                let Some(frame) = elements.nth(count).and_then(read::Frame::of) else { return Box::default() };
                frames[done] = self.frame(frame);
                let next = elements.clone().next().and_then(read::Frame::of).map(|next| next.offset().get());
                known.learn(&chunk.bytes()[at..], next.map(|next| next - at), frames[done]);
                (done, at) = (done + 1, next.unwrap_or(at));
            }
        }
        frames.into()
    }

    fn frame(&mut self, frame: read::Frame<'a>) -> FrameId {
        let LooseStacks { methods, frames, .. } = &mut self.loose;
        let method = frame.method();
        let method = *self.by_offset.entry(method.map(|method| method.offset().get())).or_insert_with(|| {
            methods.push(Method::of(method));
            Id::new(methods.len() - 1)
        });
        let ty = FrameType::of(frame.kind().map(|kind| kind.to_str()).as_deref(), &methods[method.index()]);
        frames.intern(Frame { method, line: frame.line().unwrap_or(0), ty })
    }
}
