//! Recordings as a folder of Parquet tables, to which any number of conversions can add.
//!
//! Workers encode each chunk's events as row groups. Under the folder's lock, those that the folder lacks are copied
//! into files, along with the stacks and methods that it lacks.

mod dataset;
mod events;
mod keyed;
mod rows;
mod shape;

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use twox_hash::XxHash3_64;

use crate::filter::{SeenTypes, TypeFilter};
use crate::input::{Input, for_each_chunk};
use crate::last_types::LastTypes;
use crate::{Status, output};
use dataset::Dataset;
use events::Converted;

/// About how much is gathered in memory before it is written.
const BATCH_BYTES: usize = 64 << 20;

/// The key of whatever these bytes describe, on every machine. Datasets depend on it never changing.
fn key_of(bytes: &[u8]) -> i64 {
    XxHash3_64::oneshot(bytes).cast_signed()
}

pub fn convert(inputs: &[Input], folder: &Path, types: &TypeFilter) -> anyhow::Result<Status> {
    let failure = || format!("cannot write {}", folder.display());
    let mut dataset = Dataset::open(folder).with_context(failure)?;
    let (present, filter) = (dataset.contents(), types.clone());
    let job = move |chunk: &jfr_core::Chunk, damage: &mut _| {
        (Converted::of(chunk, &filter, &present, damage), Arc::clone(chunk.metadata()))
    };

    let (mut batch, mut bytes) = (Vec::new(), 0);
    let (mut seen, mut last_seen) = (SeenTypes::default(), LastTypes::default());
    let status = for_each_chunk(inputs, job, |position, (converted, metadata)| {
        if !types.is_empty() && last_seen.change_to(&metadata) {
            seen.add(&metadata, types);
        }
        let converted = converted.with_context(|| inputs[position].to_string())?;
        bytes += converted.memory();
        batch.push((inputs[position].to_string(), converted));
        if bytes >= BATCH_BYTES {
            bytes = 0;
            dataset.add(std::mem::take(&mut batch)).with_context(failure)?;
        }
        Ok(())
    })?;
    dataset.add(batch).with_context(failure)?;
    types.hints(&seen).iter().for_each(output::complain);
    Ok(status)
}
