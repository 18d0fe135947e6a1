//! OpenTelemetry profiles (`v1development`). The message has the bytes of an `ExportProfilesServiceRequest`.

use std::io::{self, Write};

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope};
use opentelemetry_proto::tonic::profiles::v1development as otlp;
use prost::Message;
use rayon::prelude::*;

use super::protobuf::{LocationNumbers, key, push_bytes, push_number};
use super::symbols::{Strings, Symbols, signed, type_names};
use crate::profile::{Id, Profile, Profiles, Sample, Tables};

const DICTIONARY: u8 = key(2, true);
const STACK_TABLE: u8 = key(7, true);
const STACK_LOCATIONS: u8 = key(1, true);

/// So many stacks are encoded by one thread at a time.
const BLOCK: usize = 4096;

/// An attribute's value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Attribute<'a> {
    Text(&'a str),
    Number(i64),
    /// Written in hexadecimal, as OpenTelemetry's span ids are.
    Span(u64),
}

/// Entry 0 of each of the dictionary's tables is empty, so what is collected here counts from 1.
fn number<T: std::hash::Hash + Eq>(table: &mut IndexSet<T, RandomState>, entry: T) -> i32 {
    table.insert_full(entry).0 as i32 + 1
}

fn table<T: Default>(entries: impl IntoIterator<Item = T>) -> Vec<T> {
    std::iter::once(T::default()).chain(entries).collect()
}

/// For each block of stacks: their entries in the dictionary, and where each ends.
fn encode_stacks(tables: &Tables, numbers: &LocationNumbers) -> Vec<(Vec<u8>, Vec<usize>)> {
    let encode = |first: usize| {
        let [mut bytes, mut stack, mut scratch] = [const { Vec::new() }; 3];
        let mut encode = |index| {
            stack.clear();
            push_bytes(
                &mut stack,
                STACK_LOCATIONS,
                numbers.packed(&tables.stacks[Id::new(index)].frames, &mut scratch),
            );
            push_bytes(&mut bytes, STACK_TABLE, &stack);
            bytes.len()
        };
        let ends = (first..tables.stacks.len().min(first + BLOCK)).map(&mut encode).collect();
        (bytes, ends)
    };
    (0..tables.stacks.len()).into_par_iter().step_by(BLOCK).map(encode).collect()
}

pub fn write(out: &mut dyn Write, profiles: &Profiles, profile: &Profile) -> io::Result<()> {
    let tables = &profiles.tables;
    let Symbols { mut strings, functions, locations, frames, no_stack, samples } = Symbols::new(tables, profile);
    let blocks = encode_stacks(tables, &LocationNumbers::new(frames, no_stack));
    let encoded = |index: usize| {
        let ((bytes, ends), nth) = (&blocks[index / BLOCK], index % BLOCK);
        &bytes[nth.checked_sub(1).map_or(0, |before| ends[before])..ends[nth]]
    };
    let (mut stacks, mut links, mut attributes) = Default::default();

    // Stacks that differ only in how their frames ran are one here, and so are their samples.
    let mut stack_numbers = vec![0; tables.stacks.len()];
    let mut sums: IndexMap<(i32, Vec<i32>, i32), u64, RandomState> = IndexMap::default();
    for Sample { key, value, .. } in samples {
        let stack_number = &mut stack_numbers[key.stack.index()];
        if *stack_number == 0 {
            *stack_number = number(&mut stacks, encoded(key.stack.index()));
        }
        let thread = key.thread.map(|id| &tables[id]);
        let name = |id: Option<_>| id.map(|id| Attribute::Text(&tables.names[id]));
        let own = [
            ("thread.name", thread.map(|thread| Attribute::Text(thread.label()))),
            ("thread.id", thread.map(|thread| Attribute::Number(thread.id()))),
            ("jvm.thread.state", name(key.state)),
            ("jfr.class", name(key.class)),
            ("jfr.endpoint", name(key.endpoint)),
            ("jfr.root_span_id", (key.root_span != 0).then_some(Attribute::Span(key.root_span))),
        ];
        let own = own.into_iter().filter_map(|(key, value)| Some(number(&mut attributes, (key, value?))));
        let link = if key.span == 0 { 0 } else { number(&mut links, key.span) };
        let sum = sums.entry((*stack_number, own.collect(), link)).or_default();
        *sum = sum.saturating_add(value);
    }
    // Without times: Pyroscope refuses a value for each timestamp.
    let samples = sums.into_iter().map(|((stack_index, attribute_indices, link_index), value)| otlp::Sample {
        stack_index,
        attribute_indices,
        link_index,
        values: vec![signed(value)],
        timestamps_unix_nano: Vec::new(),
    });
    let [_, name] = type_names(profile);
    let [type_strindex, unit_strindex] = [name, profile.unit.name()].map(|text| strings.index(text) as i32);
    let sample_type = Some(otlp::ValueType { type_strindex, unit_strindex });
    let own = otlp::Profile {
        sample_type,
        samples: samples.collect(),
        time_unix_nano: profiles.time.start.max(0) as u64,
        duration_nano: profiles.time.end.abs_diff(profiles.time.start),
        // Pyroscope refuses a profile without a period.
        period_type: sample_type,
        period: profile.period.map_or(1, signed),
        ..Default::default()
    };

    let location = |(function, line): (u32, u32)| otlp::Location {
        lines: vec![otlp::Line { function_index: function as i32, line: line.into(), column: 0 }],
        ..Default::default()
    };
    let function = |own: super::symbols::Function| otlp::Function {
        name_strindex: own.name as i32,
        system_name_strindex: own.system_name as i32,
        filename_strindex: own.file as i32,
        start_line: 0,
    };
    // Recordings hold no trace ids.
    let link = |span: u64| otlp::Link { trace_id: vec![0; 16], span_id: span.to_be_bytes().into() };
    let dictionary = otlp::ProfilesDictionary {
        mapping_table: table([]),
        location_table: table(locations.into_iter().map(location)),
        function_table: table(functions.into_iter().map(function)),
        link_table: std::iter::once(0).chain(links).map(link).collect(),
        attribute_table: table(attributes.into_iter().map(|(key, value)| attribute(key, value, &mut strings))),
        stack_table: table([]),
        string_table: strings.into_list(),
    };
    let scope = InstrumentationScope {
        name: "jfrtool".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        ..Default::default()
    };
    let scope_profiles = vec![otlp::ScopeProfiles { scope: Some(scope), profiles: vec![own], ..Default::default() }];
    let resource_profiles = vec![otlp::ResourceProfiles { scope_profiles, ..Default::default() }];
    let (mut start, dictionary) =
        (otlp::ProfilesData { resource_profiles, dictionary: None }.encode_to_vec(), dictionary.encode_to_vec());
    // The stacks are the dictionary's last field.
    let pieces = std::iter::once(&dictionary[..]).chain(stacks.iter().copied());
    push_number(&mut start, DICTIONARY, pieces.clone().map(|piece| piece.len() as u64).sum());
    std::iter::once(&start[..]).chain(pieces).try_for_each(|piece| out.write_all(piece))
}

fn attribute(key: &str, value: Attribute<'_>, strings: &mut Strings) -> otlp::KeyValueAndUnit {
    let value = match value {
        Attribute::Text(state) if key == "jvm.thread.state" => Value::StringValue(state.to_lowercase()),
        Attribute::Text(text) => Value::StringValue(text.into()),
        Attribute::Number(number) => Value::IntValue(number),
        Attribute::Span(id) => Value::StringValue(format!("{id:016x}")),
    };
    let value = Some(AnyValue { value: Some(value) });
    otlp::KeyValueAndUnit { key_strindex: strings.index(key) as i32, value, unit_strindex: 0 }
}
