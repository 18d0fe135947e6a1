//! Groups events by thread, so that the interleaving of threads does not show.

use std::collections::BTreeMap;
use std::fmt;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use jfr_core::read::Thread;
use jfr_core::{Chunk, Result};
use rayon::prelude::*;

use super::Snapshot;
use super::events::{FRAME_START, Line, Lines};
use super::names::{escaped, without_numbers};
use super::stacks::Stacks;

#[derive(Default)]
pub(super) struct Threads {
    groups: Groups,
    stacks: Stacks,
}

/// By the thread's name; `None` for events without a thread.
type Groups = IndexMap<Option<String>, Group, RandomState>;

/// The ids of a thread that may have its name to itself.
type Owner = (Option<i64>, Option<i64>);

/// A thread that has its name to itself keeps the order of its events. The threads of a pool share theirs in any way.
enum Group {
    /// Each line with its repeats, in the order of the events' ends.
    Ordered(Owner, Vec<(Line, u64)>),
    Sorted(HashMap<Line, u64>),
}

impl Threads {
    pub fn of(chunk: &Chunk, options: &Snapshot) -> Result<Self> {
        let mut events = chunk.events().of_types(|ty| options.shows_type(ty)).collect::<Result<Vec<_>>>()?;
        events.sort_by_cached_key(|event| event.end_ticks());
        let (mut lines, mut groups) = (Lines::new(chunk, options), Groups::default());
        let mut known = HashMap::default();
        for event in events {
            let thread = event.thread().filter(|_| lines.shows_thread(event.ty()));
            let (group, owner) = *known.entry(thread.map(|thread| thread.offset())).or_insert_with(|| {
                let (name, owner) = group_of(thread);
                let entry = groups.entry(name);
                let group = entry.index();
                entry.or_insert(Group::new(owner));
                (group, owner)
            });
            groups[group].add(owner, lines.event(&event)?, 1);
        }
        Ok(Self { groups, stacks: lines.stacks })
    }

    pub fn merge(&mut self, later: Self) {
        let numbers = self.stacks.absorb(later.stacks);
        for (name, later) in later.groups {
            let (owner, lines): (_, Vec<_>) = match later {
                Group::Ordered(owner, lines) => (Some(owner), lines),
                Group::Sorted(counted) => (None, counted.into_iter().collect()),
            };
            let group = self.groups.entry(name).or_insert(Group::new(owner));
            for (line, count) in lines {
                group.add(owner, Line { stack: numbers[line.stack], ..line }, count);
            }
        }
    }
}

fn group_of(thread: Option<Thread<'_>>) -> (Option<String>, Option<Owner>) {
    let Some(thread) = thread else { return (None, None) };
    let name = thread.name().map(|name| without_numbers(&name.to_str())).unwrap_or_default();
    let owner = (!name.is_empty() && !name.contains('#')).then(|| (thread.java_id(), thread.os_id()));
    (Some(name), owner)
}

impl Group {
    fn new(owner: Option<Owner>) -> Self {
        owner.map_or_else(|| Self::Sorted(HashMap::default()), |owner| Self::Ordered(owner, Vec::new()))
    }

    fn add(&mut self, owner: Option<Owner>, line: Line, count: u64) {
        match self {
            Self::Sorted(counted) => *counted.entry(line).or_default() += count,
            Self::Ordered(own, lines) if Some(*own) == owner => match lines.last_mut().filter(|last| last.0 == line) {
                Some(last) => last.1 += count,
                None => lines.push((line, count)),
            },
            Self::Ordered(_, lines) => {
                let earlier = std::mem::take(lines);
                *self = Self::new(None);
                earlier.into_iter().chain([(line, count)]).for_each(|(line, count)| self.add(None, line, count));
            }
        }
    }
}

impl fmt::Display for Threads {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ranks, mut text) = (self.stacks.ranks(), String::new());
        for (name, group) in BTreeMap::from_iter(&self.groups) {
            let (lines, remark): (Vec<_>, _) = match group {
                Group::Ordered(_, lines) => {
                    (lines.iter().map(|(line, count)| (&*line.values, line.stack, *count)).collect(), "")
                }
                Group::Sorted(counted) => {
                    let mut lines: Vec<_> =
                        counted.iter().map(|(line, count)| (&*line.values, line.stack, *count)).collect();
                    // That is the order of the whole texts, since a line's end sorts before all that a line can hold.
                    lines.par_sort_unstable_by(|a, b| a.0.cmp(b.0).then_with(|| ranks[a.1].cmp(&ranks[b.1])));
                    (lines, " (sorted)")
                }
            };
            let title = name.as_ref().map_or("no thread".into(), |name| format!("thread \"{}\"", escaped(name)));
            writeln!(out, "\n{title}{remark}")?;
            for (values, stack, count) in lines {
                text.clear();
                for frame in self.stacks.texts(stack) {
                    text += FRAME_START;
                    text += frame;
                }
                if count == 1 {
                    writeln!(out, "  {values}{text}")?
                } else {
                    writeln!(out, "  {count}x {values}{text}")?
                }
            }
        }
        Ok(())
    }
}
