//! pprof's `profile.proto`, gzipped.

use std::hint::black_box;
use std::io::{self, Write};

use prost::Message;
use rayon::prelude::*;

use super::gzip::{self, Block};
use super::protobuf::{LocationNumbers, key, push_bytes, push_number};
use super::symbols::{Symbols, signed, type_names};
use crate::profile::{self, Profiles, Sample, Unit};

/// Without its samples. Messages that follow one another merge, so those are encoded apart, on every thread.
#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_type: Vec<ValueType>,
    #[prost(message, repeated, tag = "3")]
    mapping: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    location: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    function: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    string_table: Vec<String>,
    #[prost(int64, tag = "9")]
    time_nanos: i64,
    #[prost(int64, tag = "10")]
    duration_nanos: i64,
    #[prost(message, optional, tag = "11")]
    period_type: Option<ValueType>,
    #[prost(int64, tag = "12")]
    period: i64,
    #[prost(uint32, tag = "14")]
    default_sample_type: u32,
}

const SAMPLE: u8 = key(2, true);
const SAMPLE_LOCATIONS: u8 = key(1, true);
const SAMPLE_VALUE: u8 = key(2, false);
const SAMPLE_LABEL: u8 = key(3, true);
const LABEL_KEY: u8 = key(1, false);
const LABEL_TEXT: u8 = key(2, false);

#[derive(Clone, Copy, Message)]
struct ValueType {
    #[prost(uint32, tag = "1")]
    name: u32,
    #[prost(uint32, tag = "2")]
    unit: u32,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint32, tag = "1")]
    id: u32,
    #[prost(bool, tag = "7")]
    has_functions: bool,
    #[prost(bool, tag = "8")]
    has_filenames: bool,
    #[prost(bool, tag = "9")]
    has_line_numbers: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint32, tag = "1")]
    id: u32,
    #[prost(uint32, tag = "2")]
    mapping_id: u32,
    #[prost(message, optional, tag = "4")]
    line: Option<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint32, tag = "1")]
    function_id: u32,
    #[prost(uint32, tag = "2")]
    line: u32,
}

#[derive(Message)]
struct Function {
    #[prost(uint32, tag = "1")]
    id: u32,
    #[prost(uint32, tag = "2")]
    name: u32,
    #[prost(uint32, tag = "3")]
    system_name: u32,
    #[prost(uint32, tag = "4")]
    filename: u32,
}

/// Ids are text too: pprof would scale and round a number.
const LABELS: [&str; 7] = ["thread", "thread_id", "state", "class", "endpoint", "span_id", "root_span_id"];

const SAMPLES_IN_BLOCK: usize = 1024;

pub fn write(out: &mut dyn Write, profiles: &Profiles, profile: &profile::Profile) -> io::Result<()> {
    let tables = &profiles.tables;
    let Symbols { mut strings, functions, locations, frames, no_stack, samples } = Symbols::new(tables, profile);
    let [count_name, value_name] = type_names(profile);
    let [count, value] = [(count_name, Unit::Samples), (value_name, profile.unit)]
        .map(|(name, unit)| ValueType { name: strings.index(name), unit: strings.index(unit.name()) });
    let sample_type = if profile.unit == Unit::Samples { vec![count] } else { vec![count, value] };

    let keys = LABELS.map(|key| strings.index(key));
    let (mut threads, mut names) = (vec![None; tables.threads.len()], vec![None; tables.names.len()]);
    let texts = samples.iter().map(|Sample { key, .. }| {
        let [thread, thread_id] = key.thread.map_or([0; 2], |id| {
            let texts = || [strings.index(tables[id].label()), strings.index(&tables[id].id().to_string())];
            *threads[id.index()].get_or_insert_with(texts)
        });
        let [state, class, endpoint] = [key.state, key.class, key.endpoint]
            .map(|name| name.map_or(0, |id| *names[id.index()].get_or_insert_with(|| strings.index(&tables[id]))));
        let [span, root] = [key.span, key.root_span].map(|id| if id == 0 { 0 } else { strings.index(&id.to_string()) });
        [thread, thread_id, state, class, endpoint, span, root]
    });
    let texts: Vec<_> = texts.collect();

    let values = sample_type.len();
    let numbers = LocationNumbers::new(frames, no_stack);
    let encode_samples = |block: usize| {
        let [mut bytes, mut sample, mut label, mut ids] = [const { Vec::new() }; 4];
        let samples = &samples[block..samples.len().min(block + SAMPLES_IN_BLOCK)];
        // Stacks are scattered in memory. Looking at all first lets the processor fetch them side by side.
        let stacks: Vec<_> = samples.iter().map(|sample| &*tables[sample.key.stack].frames).collect();
        black_box(stacks.iter().flat_map(|stack| stack.iter().step_by(16)).fold(0, |all, frame| all ^ frame.index()));
        bytes.reserve(stacks.iter().map(|stack| 2 * stack.len() + 32).sum());
        for ((Sample { count, value, .. }, stack), texts) in samples.iter().zip(stacks).zip(&texts[block..]) {
            sample.clear();
            push_bytes(&mut sample, SAMPLE_LOCATIONS, numbers.packed(stack, &mut ids));
            for number in &[*count, *value][..values] {
                push_number(&mut sample, SAMPLE_VALUE, signed(*number) as u64);
            }
            for (&key, &text) in keys.iter().zip(texts).filter(|(_, text)| **text != 0) {
                label.clear();
                push_number(&mut label, LABEL_KEY, key.into());
                push_number(&mut label, LABEL_TEXT, text.into());
                push_bytes(&mut sample, SAMPLE_LABEL, &label);
            }
            push_bytes(&mut bytes, SAMPLE, &sample);
        }
        Block::of(&bytes)
    };

    let location = |((function_id, line), id)| Location { id, mapping_id: 1, line: Some(Line { function_id, line }) };
    let function = |(own, id): (super::symbols::Function, _)| Function {
        id,
        name: own.name,
        system_name: own.system_name,
        filename: own.file,
    };
    let rest = Profile {
        sample_type,
        // It tells pprof not to look for a program's symbols.
        mapping: vec![Mapping { id: 1, has_functions: true, has_filenames: true, has_line_numbers: true }],
        location: locations.into_iter().zip(1..).map(location).collect(),
        function: functions.into_iter().zip(1..).map(function).collect(),
        string_table: strings.into_list(),
        time_nanos: profiles.time.start,
        duration_nanos: profiles.time.end.saturating_sub(profiles.time.start),
        period_type: Some(if profile.period.is_some() { value } else { count }),
        period: profile.period.map_or(1, signed),
        default_sample_type: value.name,
    };
    let (rest, samples): (_, Vec<_>) = rayon::join(
        || Block::all_of(&rest.encode_to_vec()),
        || (0..samples.len()).into_par_iter().step_by(SAMPLES_IN_BLOCK).map(encode_samples).collect(),
    );
    gzip::write(out, rest.into_iter().chain(samples))
}
