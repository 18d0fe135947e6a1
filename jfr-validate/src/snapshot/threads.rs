//! Groups events by thread, so that the interleaving of threads does not show.

use std::collections::BTreeMap;

use jfr_core::{Chunk, Result};

use super::events::Lines;
use super::names::{escaped, without_numbers};
use super::{Counted, Snapshot};

/// By the thread's name; `None` for events without a thread.
#[derive(Default)]
pub(super) struct Threads(BTreeMap<Option<String>, Group>);

/// A thread that has its name to itself keeps the order of its events. The threads of a pool share theirs in any way.
enum Group {
    /// Each line with its repeats, in the order of the events' ends.
    Ordered {
        thread: (Option<i64>, Option<i64>),
        lines: Vec<(String, u64)>,
    },
    Sorted(Counted),
}

impl Threads {
    pub fn of(chunk: &Chunk, options: &Snapshot) -> Result<Self> {
        let mut events = chunk.events().of_types(|ty| options.shows_type(ty)).collect::<Result<Vec<_>>>()?;
        events.sort_by_cached_key(|event| event.end_ticks());
        let (mut lines, mut threads) = (Lines::new(chunk, options), Self::default());
        for event in events {
            let line = lines.event(&event)?;
            let thread = event.thread().filter(|_| lines.shows_thread(event.ty()));
            let name =
                thread.map(|thread| thread.name().map(|name| without_numbers(&name.to_str())).unwrap_or_default());
            let group = match thread
                .filter(|_| name.as_ref().is_some_and(|name| !name.is_empty() && !name.contains('#')))
            {
                Some(thread) => Group::Ordered { thread: (thread.java_id(), thread.os_id()), lines: vec![(line, 1)] },
                None => Group::Sorted(Counted::from([(line, 1)])),
            };
            threads.add(name, group);
        }
        Ok(threads)
    }

    pub fn merge(&mut self, later: Self) {
        later.0.into_iter().for_each(|(name, group)| self.add(name, group));
    }

    fn add(&mut self, name: Option<String>, later: Group) {
        let Some(known) = self.0.get_mut(&name) else { return drop(self.0.insert(name, later)) };
        match (known, later) {
            (Group::Ordered { thread, lines }, Group::Ordered { thread: same, lines: more }) if *thread == same => {
                for (line, count) in more {
                    match lines.last_mut().filter(|last| last.0 == line) {
                        Some(last) => last.1 += count,
                        None => lines.push((line, count)),
                    }
                }
            }
            (known, later) => {
                let mut counted = std::mem::replace(known, Group::Sorted(Counted::new())).into_counted();
                later.into_counted().into_iter().for_each(|(line, count)| *counted.entry(line).or_default() += count);
                *known = Group::Sorted(counted);
            }
        }
    }

    pub fn write(self, text: &mut String) {
        for (name, group) in self.0 {
            let (lines, remark) = match group {
                Group::Ordered { lines, .. } => (lines, ""),
                Group::Sorted(counted) => (counted.into_iter().collect(), " (sorted)"),
            };
            let title = name.map_or("no thread".into(), |name| format!("thread \"{}\"", escaped(&name)));
            *text += &format!("\n{title}{remark}\n");
            for (line, count) in lines {
                *text += &if count == 1 { format!("  {line}\n") } else { format!("  {count}x {line}\n") };
            }
        }
    }
}

impl Group {
    fn into_counted(self) -> Counted {
        match self {
            Self::Sorted(counted) => counted,
            Self::Ordered { lines, .. } => lines.into_iter().fold(Counted::new(), |mut counted, (line, count)| {
                *counted.entry(line).or_default() += count;
                counted
            }),
        }
    }
}
