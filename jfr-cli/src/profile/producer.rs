//! Tells a profiler's chunks from those of the JVM's own recorder.

use jfr_core::Chunk;
use jfr_core::model::Type;

/// Whether the chunk declares any of a profiler's types. A program that takes the built-in schema of the JDK's
/// events declares async-profiler's too, so this alone does not make it a profiler.
pub(super) fn has_foreign_types(chunk: &Chunk) -> bool {
    chunk.metadata().types().iter().any(is_foreign)
}

fn is_foreign(ty: &Type) -> bool {
    ty.name().starts_with("profiler.")
}

/// Whether the chunk holds events that only a profiler writes, or declares a profiler's own kinds of constant. Nothing
/// else marks a later chunk of async-profiler's, which may hold only `jdk.ExecutionSample`.
pub fn is_profiler(chunk: &Chunk) -> bool {
    let metadata = chunk.metadata();
    chunk.tallies().iter().filter_map(|tally| metadata.event_type(tally.type_id)).any(is_foreign)
        || metadata.types().iter().any(|ty| ty.name().starts_with("profiler.types."))
}
