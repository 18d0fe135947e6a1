//! One recording's way from samples to chunks and files. Runs on the recorder thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use jfr_core::model::Ticks;
use jfr_core::{ErrorKind, Result};

use super::about::{self, Counters};
use super::file::Target;
use super::intake::{self, Sample};
use super::lanes::Event;
use super::live::LiveObjects;
use super::output::{Common, Output};
use super::symbols::Symbols;
use super::types::Role;
use super::who::{Names, Who};
use crate::agent::Agent;
use crate::counters::Counter;
use crate::libraries::Libraries;
use crate::options::Options;
use crate::os::clock::{self, Scale};
use crate::unwind::Cut;

/// How often the live objects are written, besides at the end of each chunk.
const CENSUS: Duration = Duration::from_secs(60);

/// How long the names of Java methods, and constants, are remembered.
const NAMES_LAST: Duration = Duration::from_secs(60);

/// A thread's last wall-clock sample, which it may repeat.
struct Asleep {
    sample: Sample,
    who: Who,
    /// Its constants in the current file.
    common: Option<Common>,
}

pub struct Journal {
    agent: &'static Agent,
    options: Options,
    pub target: Target,
    output: Output,
    files: u64,
    file_since: Instant,
    /// When the chunk began, and the file's length then.
    chunk_since: (Instant, u64),
    census_at: Instant,
    names_since: Instant,
    engine: &'static str,
    counters: Counters,
    symbols: Symbols,
    names: Names,
    asleep: HashMap<u32, Asleep>,
    live: LiveObjects,
}

impl Journal {
    pub fn new(agent: &'static Agent, options: Options, target: Target) -> Result<Self> {
        let output = Output::new(target.file.try_clone()?, 0, &options)?;
        let (now, (counters, symbols, names, asleep)) = (Instant::now(), Default::default());
        let live = LiveObjects::new(options.heap.map_or(0.0, |heap| heap.live_share));
        let (files, engine) = (0, "timer");
        Ok(Self {
            agent,
            options,
            target,
            output,
            files,
            file_since: now,
            chunk_since: (now, 0),
            census_at: now,
            names_since: now,
            engine,
            counters,
            symbols,
            names,
            asleep,
            live,
        })
    }

    /// Says how CPU time is sampled from now on.
    pub fn set_engine(&mut self, engine: &'static str) -> Result<()> {
        self.engine = engine;
        about::settings(&mut self.output, &self.options, engine)
    }

    pub fn write(&mut self, libraries: Arc<Libraries>, samples: impl Iterator<Item = Sample>) -> Result<()> {
        self.symbols.update(libraries);
        let (scale, mut outcome) = (Scale::now(), Ok(()));
        for sample in samples {
            if outcome.is_err() || super::is_out_of_time() {
                Counter::LostInQueue.add(1);
                intake::drop_event(&sample.head);
                continue;
            }
            match self.sample(sample, &scale) {
                Err(error) if matches!(error.kind(), ErrorKind::Io { .. }) => outcome = Err(error),
                Err(_) => Counter::LostEvents.add(1),
                Ok(()) => {}
            }
        }
        self.live.tidy(self.agent);
        outcome
    }

    fn sample(&mut self, mut sample: Sample, scale: &Scale) -> Result<()> {
        let time = Ticks(scale.nanos(sample.head.stamp));
        if let Event::WallAgain { thread, weight } = sample.head.event {
            let Some(Asleep { sample, who, common }) = self.asleep.get_mut(&thread) else { return Ok(()) };
            let common = match common {
                Some(common) => common,
                None => common.insert(self.output.common(sample, who)?),
            };
            Counter::WallSamples.add(weight.into());
            return self.output.timed(Role::Wall, time, common, weight);
        }
        self.complete(&mut sample);
        let who = self.names.of(self.agent, sample.head.thread);
        match sample.head.event {
            Event::Wall { weight } => {
                let common = self.output.common(&sample, who)?;
                let written = self.output.timed(Role::Wall, time, &common, weight);
                self.asleep.insert(sample.head.thread, Asleep { sample, who: who.clone(), common: Some(common) });
                written
            }
            Event::Allocation { .. } => {
                let is_written = self.options.heap.is_some_and(|heap| heap.allocations);
                let written = if is_written { self.output.event(&sample, who, scale) } else { Ok(()) };
                self.live.add(self.agent, sample, who.clone());
                written
            }
            _ => self.output.event(&sample, who, scale),
        }
    }

    /// Names the native frames, applies the depth limit to inlined ones, and counts the sample.
    fn complete(&mut self, Sample { head, details }: &mut Sample) {
        if let Some(parts) = details.as_mut().map(|details| &mut details.parts) {
            if let Event::Malloc { .. } = head.event {
                parts.drain(..parts.iter().take_while(|part| self.symbols.is_own(part)).count());
            }
            self.symbols.name(self.agent, parts);
            if parts.iter().map(|part| part.places().len()).sum::<usize>() > self.options.walk.depth {
                head.cut = Some(Cut::Depth);
            }
        }
        match head.event {
            Event::Cpu { weight } => Counter::CpuSamples.add(weight.into()),
            Event::Wall { weight } => Counter::WallSamples.add(weight.into()),
            Event::Allocation { .. } => Counter::AllocationSamples.add(1),
            Event::Monitor { .. } | Event::Park { .. } => Counter::LockSamples.add(1),
            Event::Malloc { .. } => Counter::NativeSamples.add(1),
            Event::Scope { .. } => Counter::Scopes.add(1),
            _ => {}
        }
        match head.cut {
            Some(Cut::Depth) => Counter::CutAtDepth.add(1),
            Some(Cut::Native) => Counter::CutInNative.add(1),
            Some(Cut::Top) => Counter::CutAtTop.add(1),
            Some(Cut::Caller) => Counter::CutAtCaller.add(1),
            Some(Cut::Frozen) => Counter::CutAtFrozen.add(1),
            Some(Cut::Unnamed) => Counter::CutUnnamed.add(1),
            None => {}
        }
    }

    /// Forgets threads whose last samples are written.
    pub fn forget(&mut self, serials: Vec<u32>) {
        for serial in serials {
            self.names.forget(serial);
            self.asleep.remove(&serial);
        }
    }

    /// Makes the file a whole recording.
    pub fn flush(&mut self) -> Result<()> {
        self.names.doubt();
        intake::doubt_methods();
        if self.census_at.elapsed() >= CENSUS {
            self.census()?;
        }
        // The names of unloaded methods go too, and those still in use are soon read again.
        if self.names_since.elapsed() >= NAMES_LAST {
            self.names_since = Instant::now();
            intake::forget_names();
            self.output.forget_unused();
        }
        self.counters.write_losses(&mut self.output)?;
        self.output.writer.flush()
    }

    /// Begins the next file or chunk, if it is time.
    pub fn rotate_if_due(&mut self) -> Result<()> {
        let (since, start) = self.chunk_since;
        if let Some(time) = self.options.file_time.filter(|time| self.file_since.elapsed() >= *time) {
            self.file_since = (self.file_since + time).max(Instant::now() - time.min(Duration::from_millis(500)));
            self.next_file()
        } else if since.elapsed() >= self.options.chunk_time
            || self.target.len().saturating_sub(start) >= self.options.chunk_size
        {
            self.end_chunk()?;
            self.begin_chunk()
        } else {
            Ok(())
        }
    }

    pub fn end_chunk(&mut self) -> Result<()> {
        self.census()?;
        Counter::SymbolBytes.set(self.symbols.bytes() as u64);
        Counter::LiveHeapBytes.set(self.live.bytes as u64);
        Counter::RecorderCpu.set(clock::own_cpu());
        Counter::ProcessCpu.set(clock::process_cpu());
        self.counters.write_all(&mut self.output)?;
        self.output.writer.rotate()
    }

    pub fn begin_chunk(&mut self) -> Result<()> {
        self.chunk_since = (Instant::now(), self.target.len());
        about::process(&mut self.output, self.agent.vm.jdk)?;
        self.set_engine(self.engine)
    }

    fn next_file(&mut self) -> Result<()> {
        self.end_chunk()?;
        let next = Target::create(&self.options).map_err(std::io::Error::other)?;
        self.files += 1;
        let output = Output::new(next.file.try_clone()?, self.files, &self.options)?;
        std::mem::replace(&mut self.output, output).writer.finish()?;
        std::mem::replace(&mut self.target, next).finish()?;
        Counter::reset();
        intake::forget_names();
        self.symbols.forget_names();
        self.asleep.values_mut().for_each(|asleep| asleep.common = None);
        self.begin_chunk()
    }

    /// Writes the objects that have outlived a collection, all with one time.
    fn census(&mut self) -> Result<()> {
        self.census_at = Instant::now();
        self.live.sweep(self.agent);
        let (time, scale) = (self.output.writer.now(), Scale::now());
        let collections = self.agent.vm.heap.collections(&self.agent.memory);
        let aged = self.live.all.iter().map(|object| (object, collections.wrapping_sub(object.born_after)));
        aged.filter(|(_, age)| *age > 0).try_for_each(|(object, age)| self.output.live(time, object, age, &scale))
    }

    /// Ends the file, with what could be written of it.
    pub fn finish(mut self) -> Result<()> {
        let written = self.end_chunk().and(self.output.writer.finish().map(drop));
        written.and(self.target.finish().map_err(Into::into))
    }
}
