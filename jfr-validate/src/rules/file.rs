//! The file and its chunk headers, and the rule behind each thing that the decoder could not read.

use jfr_core::model::{ChunkHeader, ChunkOffset, ChunkState, FileOffset};
use jfr_core::source::Container;
use jfr_core::{Chunk, Error, ErrorKind};

use super::{constants, events, metadata, values};
use crate::Effect::{Hangs, Misreads, Rejects};
use crate::findings::{Breach, Findings, Subject, finding};
use crate::{Impact, Readers, Rule, Severity};

rules! {
    EMPTY = "file-empty", Error, [Rejects: ALL],
        "The file has no bytes.",
        "Write a first chunk at once, and flush it before the process can end.";
    NOT_A_RECORDING = "not-a-recording", Error, [Rejects: ALL],
        "The file does not start with a chunk.",
        "Start every chunk with the bytes F, L, R, 0.";
    STRAY_BYTES = "stray-bytes", Error, [Rejects: ALL],
        "Bytes after a chunk belong to no chunk.",
        "Count every byte in the chunk's size, and truncate a file that is written over or allocated ahead.";
    COMPRESSED = "file-compressed", Note, [],
        "The file is compressed, and was judged by its content.",
        "Unpack it before giving it to the JDK's tools.";
    COMPRESSION_DAMAGED = "compression-damaged", Error, [Rejects: ALL],
        "The compressed data is cut short or corrupt.",
        "Close the compressor before the file, and copy the file as binary.";
    LIMIT = "limit-exceeded", Error, [],
        "The file goes past one of jfrtool's limits, all of which lie far above real use, and was not judged in full.",
        "Write smaller chunks and flatter types.";
    VERSION = "version-unsupported", Error, [Rejects: ALL],
        "The major version is neither 1 nor 2.",
        "Write version 2.0 or 2.1; record with OpenJDK 8u262 or later in place of Oracle JDK 7 or 8.";
    TRUNCATED = "chunk-truncated", Error, [Rejects: ALL],
        "The file ends inside a chunk, or the next chunk starts there.",
        "Raise the size in the header only after the bytes are written, and copy a file only when it is complete.";
    SIZE = "chunk-size", Error, [Hangs: JDK, Rejects: JMC],
        "The chunk's size is less than its header's.",
        "Patch the size in the header at each flush.";
    UNFINISHED = "chunk-unfinished", Error, [Rejects: JDK_21_UP],
        "The state byte says that the chunk is still being written.",
        "Set the state byte to 0 when the chunk ends; dump a JVM's recording in place of copying its repository.";
    FLAG_CLEAR = "varint-flag-clear", Error, [Rejects: JMC],
        "Integers are varints, but the header's flag for that is clear.",
        "Set bit 1 in the header's last byte.";
    FIXED_WIDTH = "integers-fixed-width", Error, [Rejects: JDK],
        "Integers have a fixed width, which no JDK reads.",
        "Write integers as varints, and set bit 1 in the header's last byte.";
    TICK_FREQUENCY = "tick-frequency", Error, [Misreads: ALL],
        "The clock's frequency is not positive.",
        "Give the ticks per second in the header: 1000000000 if ticks are nanoseconds.";
}

pub(crate) fn check_container(container: Option<Container>, findings: &mut Findings) {
    if let Some(container) = container {
        let message = format!("the file is compressed with {container}; offsets count unpacked bytes");
        findings.push(finding((&COMPRESSED).into(), None, FileOffset(0), None, message));
    }
}

pub(crate) fn check_header(chunk: &Chunk, findings: &mut Findings) {
    let flagged = chunk.header().flags & ChunkHeader::VARINTS != 0;
    let (rule, message) = match (chunk.has_varints(), flagged) {
        (true, true) => return,
        (true, false) => (&FLAG_CLEAR, "integers are varints, but the header's flag says that they are not"),
        (false, _) => (&FIXED_WIDTH, "integers are written at a fixed width"),
    };
    findings.add(chunk, rule, Subject::Chunk, ChunkOffset(ChunkHeader::FLAGS_AT as u32), || message.into());
}

/// Judges what the decoder could not read in a chunk that it could read in part.
pub(crate) fn check_problems(chunk: &Chunk, findings: &mut Findings) {
    for problem in chunk.problems() {
        let Some(mut breach) = breach(problem, Some(chunk.header())) else { continue };
        // Readers pass over a checkpoint that is not on the chain, whatever it holds.
        let in_pools = [&constants::POOL_UNDECLARED, &constants::CHECKPOINT_SIZE].contains(&breach.rule)
            || values::RULES.contains(&breach.rule);
        if in_pools
            && problem.offset().and_then(|at| constants::checkpoint_at(chunk, at)).is_some_and(|found| !found.linked)
        {
            breach.impact = breach.impact.survived_by(Readers::ALL);
        }
        if [&metadata::OFFSET, &metadata::MALFORMED].contains(&breach.rule) && points_into_metadata_size(chunk) {
            breach.impact = breach.impact.only(Readers::JMC);
        }
        findings.add_error(breach, problem);
    }
}

/// The JDK does not use the size of the metadata record, so it gets by with only the size's last bytes.
fn points_into_metadata_size(chunk: &Chunk) -> bool {
    let start = chunk.metadata_record().start.get();
    let more_bytes = chunk.bytes()[start..].iter().take_while(|byte| **byte >= 0x80).count();
    (start as i64 + 1..=(start + more_bytes) as i64).contains(&chunk.header().metadata_offset)
}

/// Adds the finding for something that the decoder could not read.
pub(crate) fn judge(error: &Error, header: Option<&ChunkHeader>, findings: &mut Findings) {
    breach(error, header).inspect(|breach| findings.add_error(*breach, error));
}

fn breach(error: &Error, header: Option<&ChunkHeader>) -> Option<Breach> {
    let in_metadata = error.subject() == Some("metadata");
    let later_chunk = error.chunk().is_some_and(|index| index > 0);
    let never_flushed =
        header.is_some_and(|header| header.state != ChunkState::FINISHED && header.metadata_offset == 0);
    let changed = |rule: &'static Rule, effect, readers| rule.with(rule.impact.with(effect, readers));

    Some(match error.kind() {
        ErrorKind::Empty => (&EMPTY).into(),
        ErrorKind::NotARecording | ErrorKind::EmptyArchive => (&NOT_A_RECORDING).into(),
        ErrorKind::StrayBytes { .. } => (&STRAY_BYTES).into(),
        ErrorKind::Decompression { .. } => (&COMPRESSION_DAMAGED).into(),
        ErrorKind::Limit(_) => (&LIMIT).into(),
        ErrorKind::UnsupportedVersion(version) if version.major == 0 => VERSION.with(VERSION.impact.only(Readers::JDK)),
        ErrorKind::UnsupportedVersion(_) => (&VERSION).into(),
        ErrorKind::TruncatedHeader { .. } | ErrorKind::TruncatedChunk { .. } => {
            changed(&TRUNCATED, Misreads, Readers::JMC.when(later_chunk))
        }
        ErrorKind::ChunkSize(size) => changed(&SIZE, Rejects, Readers::JDK.when(*size != 0)),
        ErrorKind::UnfinishedChunk(_) if never_flushed => {
            UNFINISHED.with(metadata::OFFSET.impact.with(Hangs, Readers::JDK_17_UP))
        }
        ErrorKind::UnfinishedChunk(state) => {
            changed(&UNFINISHED, Rejects, Readers::JDK_17_UP.when(ChunkState(*state) == ChunkState::UPDATING))
        }
        ErrorKind::TickFrequency(_) => (&TICK_FREQUENCY).into(),

        ErrorKind::MetadataOffset(_) => changed(&metadata::OFFSET, Hangs, Readers::JDK_17_UP.when(never_flushed)),
        ErrorKind::StaleMetadata => (&metadata::STALE).into(),
        // Judged with the metadata's other flaws.
        ErrorKind::DuplicateTypeId(_) => return None,
        _ if in_metadata => (&metadata::MALFORMED).into(),

        ErrorKind::RecordSize { size, .. } => changed(&events::RECORD_SIZE, Hangs, Readers::ALL.when(*size < 0)),
        ErrorKind::RecordPastEnd { .. } => events::RECORD_SIZE.with(Impact::NONE.with(Rejects, Readers::JDK_17_UP)),
        // A declared type that lacks the super type is a plain mistake; HotSpot can emit an event before its metadata.
        ErrorKind::UndeclaredEventType { .. } if error.subject().is_some() => {
            Breach { severity: Severity::Error, ..(&events::UNDECLARED).into() }
        }
        ErrorKind::UndeclaredEventType { .. } => (&events::UNDECLARED).into(),

        ErrorKind::CheckpointLink(_) => (&constants::CHAIN).into(),
        ErrorKind::CheckpointLoop => changed(&constants::CHAIN, Hangs, Readers::ALL),
        ErrorKind::UnlinkedCheckpoint => (&constants::UNLINKED).into(),
        ErrorKind::UndeclaredPoolType(_) => (&constants::POOL_UNDECLARED).into(),
        // `values` judges an event that overruns its record, so this is a checkpoint.
        ErrorKind::Overrun => changed(&constants::CHECKPOINT_SIZE, Rejects, Readers::ALL),

        ErrorKind::StringEncoding(_) => (&values::STRING_ENCODING).into(),
        ErrorKind::Length(_) => (&values::LENGTH).into(),
        _ => (&values::UNREADABLE).into(),
    })
}
