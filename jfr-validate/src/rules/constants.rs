//! Checkpoints, pools and repeated ids.

use jfr_core::Chunk;
use jfr_core::model::{ChunkHeader, ChunkOffset, FileOffset, Metadata, Type};
use jfr_core::read::{Checkpoint, Constant, Record};

use super::compare::{Comparison, Side};
use crate::findings::{Findings, Subject};

rules! {
    CHAIN = "checkpoint-chain", Error, [Rejects: ALL],
        "The header's checkpoint offset, or a checkpoint's delta, leads to no checkpoint or round in a loop.",
        "Make each delta the signed distance to the previous checkpoint's start, and 0 in a chunk's first.";
    UNLINKED = "checkpoint-unlinked", Error, [Misreads: ALL],
        "A checkpoint is not on the chain, so its constants read as null.",
        "Link each checkpoint to the previous one, and point the header at the last.";
    MISSING = "checkpoint-missing", Error, [Rejects: JDK_17_UP],
        "A chunk after the first has no checkpoint.",
        "Write a checkpoint in every chunk, even one without pools.";
    CHECKPOINT_SIZE = "checkpoint-size", Error, [Rejects: JDK],
        "A checkpoint's pools do not take exactly the bytes that its size gives them.",
        "Compute the size, the pool count and each entry count from what was written.";
    POOL_EMPTY = "pool-empty", Error, [Rejects: JDK_17_UP],
        "A pool has no entries.",
        "Leave an empty pool out, and do not count it in the checkpoint's pool count.";
    POOL_UNDECLARED = "pool-type-undeclared", Error, [Rejects: ALL],
        "A pool's type id is not declared.",
        "Declare the type; if you do, the entries of the pool before do not match their count or their type.";
    POOL_UNUSED = "pool-type-unused", Error, [Rejects: JDK],
        "A pool is of a type without fields that no field holds inline.",
        "Leave the pool out.";
    CONFLICT = "constant-conflict", Error, [Misreads: ALL],
        "One checkpoint gives an id two values. The JDK keeps the last, and JMC the first.",
        "Give each value an id of its own.";
    REDEFINED = "constant-redefined", Warning, [Misreads: ALL],
        "Two checkpoints of a chunk give an id different values. The JDK keeps the oldest, and JMC the newest. HotSpot \
         does this to a thread that is renamed.",
        "Give a changed value a new id.";
}

/// HotSpot 17 and later keep a copy of the header under one id, and update it at each flush.
pub(super) fn changes_by_design(ty: &Type) -> bool {
    ty.name() == "jdk.types.ChunkHeader"
}

pub(crate) fn check(side: Side<'_>, findings: &mut Findings) {
    let chunk = side.0;
    let (metadata, pools) = (chunk.metadata(), chunk.pools());
    if chunk.index() > 0 && chunk.header().checkpoint_offset == 0 {
        let at = ChunkOffset(ChunkHeader::CHECKPOINT_OFFSET_AT as u32);
        findings.add(chunk, &MISSING, Subject::Chunk, at, || "the header's checkpoint offset is 0".into());
    }
    let mut held_inline = None;
    // Readers never see the checkpoints off the chain.
    for checkpoint in pools.checkpoints().iter().filter(|checkpoint| checkpoint.linked) {
        if checkpoint.unused > 0 {
            let message = || format!("the checkpoint has {} byte(s) after its last pool", checkpoint.unused);
            findings.add(chunk, &CHECKPOINT_SIZE, Subject::Chunk, checkpoint.record.start, message);
        }
        for section in &checkpoint.pools {
            let ty = &metadata[section.ty];
            if section.count == 0 {
                findings.add(chunk, &POOL_EMPTY, ty, section.start, || "the pool has no entries".into());
            }
            if ty.fields().is_empty()
                && !held_inline.get_or_insert_with(|| types_held_inline(metadata))[section.ty.get()]
            {
                findings.add(chunk, &POOL_UNUSED, ty, section.start, || "no field holds this type inline".into());
            }
        }
    }
    check_repeats(side, findings);
}

/// The checkpoint in which the decoder met a fault at `at`, which may be just past its end. Where two overlap,
/// it is the one on the chain.
pub(crate) fn checkpoint_at(chunk: &Chunk, at: FileOffset) -> Option<&Checkpoint> {
    let holds = |record: Record| chunk.file_offset(record.start) < at && at <= chunk.file_offset(record.end);
    chunk.pools().checkpoints().iter().rfind(|checkpoint| holds(checkpoint.record))
}

fn types_held_inline(metadata: &Metadata) -> Vec<bool> {
    let mut held = vec![false; metadata.types().len()];
    for field in metadata.types().iter().flat_map(Type::fields).filter(|field| !field.is_pooled()) {
        held[field.ty().get()] = true;
    }
    held
}

fn check_repeats(side: Side<'_>, findings: &mut Findings) {
    let chunk = side.0;
    let pools = chunk.pools();
    let mut starts: Vec<ChunkOffset> = pools.checkpoints().iter().map(|checkpoint| checkpoint.record.start).collect();
    starts.sort_unstable();
    let checkpoint_of = |constant: &Constant| starts.partition_point(|start| *start <= constant.start);
    let mut comparison = Comparison::new(side, side);

    for ty in chunk.metadata().types().iter().filter(|ty| !changes_by_design(ty)) {
        let pool = &pools[ty.index()];
        if pool.constants().len() < 2 {
            continue;
        }
        for &(earlier, later) in pool.repeats() {
            let (a, b) = (&pool.constants()[earlier], &pool.constants()[later]);
            if !comparison.same([(ty.index(), earlier), (ty.index(), later)]) {
                let rule = if checkpoint_of(a) == checkpoint_of(b) { &CONFLICT } else { &REDEFINED };
                let other = chunk.file_offset(a.start.min(b.start));
                let message = || format!("constant {} has another value at offset {other}", a.id);
                findings.add(chunk, rule, ty, a.start.max(b.start), message);
            }
        }
    }
}
