//! Parses chunk headers.

use nom::bytes::complete::{tag, take};
use nom::number::complete::{be_i64, be_u8, be_u16};
use nom::sequence::preceded;
use nom::{IResult, Parser};

use crate::model::{ChunkHeader, ChunkState, Ticks, Version};

/// The version of the chunk that starts here, if one does.
pub(crate) fn parse_version(bytes: &[u8]) -> Option<Version> {
    version(bytes).ok().map(|(_, version)| version)
}

/// The header that starts here, if all of one does.
pub(crate) fn parse_header(bytes: &[u8]) -> Option<ChunkHeader> {
    header(bytes).ok().map(|(_, header)| header)
}

fn version(input: &[u8]) -> IResult<&[u8], Version> {
    preceded(tag(&ChunkHeader::MAGIC[..]), (be_u16, be_u16)).map(|(major, minor)| Version { major, minor }).parse(input)
}

fn header(input: &[u8]) -> IResult<&[u8], ChunkHeader> {
    let (input, (version, size, checkpoint_offset, metadata_offset)) =
        (version, be_i64, be_i64, be_i64).parse(input)?;
    let (input, (start_nanos, duration_nanos)) = (be_i64, be_i64).parse(input)?;
    let (input, (start_ticks, ticks_per_second)) = (be_i64.map(Ticks), be_i64).parse(input)?;
    let (input, (state, _, flags)) = (be_u8.map(ChunkState), take(2usize), be_u8).parse(input)?;
    let header = ChunkHeader {
        version,
        size,
        checkpoint_offset,
        metadata_offset,
        start_nanos,
        duration_nanos,
        start_ticks,
        ticks_per_second,
        state,
        flags,
    };
    Ok((input, header))
}
