//! What `record` says at its end.

use std::collections::BTreeMap;
use std::fmt::Write;

use jfr_core::Chunk;
use jfr_validate::render::printable;

use crate::input::{Input, for_each_chunk};
use crate::profile::{Kind, Profiles, Request};

/// The methods that are listed for the first profile. The others get one each.
const HOTTEST: usize = 5;
/// The files that are named.
const LISTED: usize = 10;

/// The samples, the losses, the hottest methods and the files.
pub fn of(inputs: &[Input]) -> anyhow::Result<String> {
    let (profiles, _) = Profiles::read(inputs, &Request { kinds: Kind::all(), ..Request::default() })?;
    let mut text = String::new();
    for (nth, profile) in profiles.list.iter().enumerate() {
        writeln!(text, "{}: {}", profile.kind.title(), profile.size())?;
        for (name, share) in profiles.hottest(profile).into_iter().take(if nth == 0 { HOTTEST } else { 1 }) {
            writeln!(text, "  {:5.1}%  {}", share * 100.0, printable(&name))?;
        }
    }
    if profiles.list.is_empty() {
        text.push_str("No samples\n");
    }
    let counters = counters(inputs)?;
    for (title, prefix) in [("Lost", "lost_"), ("Truncated stacks", "truncated_")] {
        let cause = |(name, count): (&String, _)| {
            Some(format!("{count} ({})", printable(name.strip_prefix(prefix)?).replace('_', " ")))
        };
        let causes: Vec<String> = counters.iter().filter_map(cause).collect();
        writeln!(text, "{title}: {}", if causes.is_empty() { "none".into() } else { causes.join(", ") })?;
    }
    for input in inputs.iter().take(LISTED) {
        writeln!(text, "Wrote {}", printable(&input.to_string()))?;
    }
    if inputs.len() > LISTED {
        writeln!(text, "and {} more files", inputs.len() - LISTED)?;
    }
    Ok(text)
}

/// The agent's counters, added over the files. In each, the highest value counts.
fn counters(inputs: &[Input]) -> anyhow::Result<BTreeMap<String, u64>> {
    let of_chunk = |chunk: &Chunk, _: &mut _| {
        let events = chunk.events().of_types(|ty| ty.name() == "datadog.ProfilerCounter").flatten();
        let counter = |event: jfr_core::Event<'_>| {
            Some((event.get("name")?.as_text()?.to_str().into_owned(), event.get("count")?.as_u64()?))
        };
        events.filter_map(counter).collect::<Vec<_>>()
    };
    let (mut highest, mut totals) = (BTreeMap::new(), BTreeMap::new());
    for_each_chunk(inputs, of_chunk, |file, counters| {
        for (name, count) in counters {
            highest.entry((file, name)).and_modify(|known: &mut u64| *known = count.max(*known)).or_insert(count);
        }
        Ok(())
    })?;
    highest.into_iter().for_each(|((_, name), count)| *totals.entry(name).or_default() += count);
    Ok(totals)
}
