//! Any text is answered or refused with a place inside it, and an answer is UTF-8, or well-formed JSON.
#![no_main]

use std::sync::LazyLock;

use jfr_cli::query::{Format, answer};
use jfr_core::{Chunk, Reader};

static CHUNK: LazyLock<Chunk> =
    LazyLock::new(|| Reader::from_bytes(&include_bytes!("../../testdata/jdk25.jfr")[..]).unwrap().next().unwrap().unwrap());

/// Few random texts would get past the parser, so each byte above ASCII also stands for a piece of a query.
const PIECES: &str = "SELECT |* | FROM |demo.Request|ExecutionSample| WHERE | GROUP BY | HAVING | ORDER BY | LIMIT | DESC|\
    , |(|)| AS a|a|1|0|2|-|1.5|1e308|20ms|106751d|1MB|50%|18446744073709551615|'x'|'10:15'|'😀'|NULL|TRUE| = | < | >= | != |\
    +| * | / | AND | OR |NOT | IS NULL| IN (| BETWEEN | LIKE '%a_'| CONTAINS 'a'|COUNT(*)|COUNT(DISTINCT |SUM(|AVG(|MIN(|\
    MAX(|FIRST(|LAST(|DIFF(|SET(|STDDEV(|P99(|PERCENTILE(|SHARE(|HIGHEST(|COALESCE(|BUCKET(|startTime|endTime|duration|\
    path|responseSize|thread|.group|.name|.type|stackTrace|.topFrame|.frames|.method|.lineNumber|eventType.name|\
    [lines 3]| [tail]| [decimals 2]| [missing '😀']";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let pieces: Vec<&str> = PIECES.split('|').collect();
    let piece = |&byte: &u8| match byte.checked_sub(0x80) {
        Some(number) => pieces[usize::from(number) % pieces.len()].to_string(),
        None => char::from(byte).to_string(),
    };
    let (plain, expanded) = (String::from_utf8_lossy(bytes), bytes.iter().map(piece).collect::<String>());
    let (columns, clauses) = expanded.split_once('\n').unwrap_or((&expanded, ""));
    let format = [Format::Table, Format::Json, Format::Csv][bytes.len() % 3];
    for query in [&*plain, &*expanded, &format!("SELECT {columns} FROM demo.*, ExecutionSample {clauses}")] {
        match answer(query, &CHUNK, format).map(|out| String::from_utf8(out).unwrap()) {
            Ok(text) if format == Format::Json && !text.is_empty() => {
                drop(serde_json::from_str::<Box<serde_json::value::RawValue>>(&text).unwrap());
            }
            Ok(_) => {}
            Err(mistake) => assert_eq!(mistake.explain(query).lines().count(), 3),
        }
    }
});
