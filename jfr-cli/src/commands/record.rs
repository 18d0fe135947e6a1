//! `jfrtool record`

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use jfr_core::model::quantity::parse_span;

use crate::agent::{self, Outcome, Plan, account};
use crate::export::flame;
use crate::input::Input;
use crate::profile::{Kind, Profiles, Request, Selection};

use crate::{Status, output};

/// Profile a Java program: one that this starts, or one that is running
///
/// CPU time is sampled every 10 ms unless other modes are named. Each JVM that the command starts gets a file of its own.
/// The exit status is the command's, and the account at the end goes to standard error.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jfrtool record --output app.jfr -- java -jar app.jar
  jfrtool record --cpu=1ms --alloc --lock --flame app.html -- java -jar app.jar
  jfrtool record --pid 4711 --duration 30s --wall")]
pub struct Args {
    /// The recording to write; %p in its name is the process id, and %t the time
    #[arg(long, short, value_name = "FILE", default_value = "profile.jfr")]
    output: PathBuf,

    /// Also write a flame graph; without a name, to profile.html
    #[arg(long, value_name = "HTML", num_args = 0..=1, default_missing_value = "profile.html")]
    flame: Option<PathBuf>,

    /// Attach to this running JVM, until the duration is over or Ctrl-C is pressed
    #[arg(long, conflicts_with = "command", required_unless_present = "command", value_parser = clap::value_parser!(i32).range(1..))]
    pid: Option<i32>,

    /// Stop recording after this time; the program goes on
    #[arg(long, short, value_name = "TIME", value_parser = time)]
    duration: Option<Duration>,

    /// The event types: `jdk` is for JMC, IntelliJ and Pyroscope
    #[arg(long, value_parser = ["datadog", "jdk"])]
    schema: Option<String>,

    /// Which native frames to show
    #[arg(long, value_parser = ["vm", "dwarf", "fp", "no"])]
    cstack: Option<String>,

    /// The most frames in a stack [default: 2048]
    #[arg(long, value_name = "DEPTH")]
    stack_depth: Option<u32>,

    /// Begin a new file after each such time; the output's name needs %t
    #[arg(long = "loop", value_name = "TIME", value_parser = time)]
    file_time: Option<Duration>,

    /// More of the agent's options, as for -agentpath: `carrier,attributes=tenant`
    #[arg(long, value_name = "OPTIONS")]
    agent_options: Vec<String>,

    /// The command and its arguments
    #[arg(trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,

    // Last, since its heading holds for all that follows.
    #[command(flatten)]
    modes: Modes,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Modes")]
struct Modes {
    /// Sample CPU time [interval: 10ms]
    #[arg(long, value_name = "INTERVAL", num_args = 0..=1, default_missing_value = "10ms", value_parser = time)]
    cpu: Option<Duration>,

    /// Sample all threads, running or not [interval: 50ms]
    #[arg(long, value_name = "INTERVAL", num_args = 0..=1, default_missing_value = "50ms", value_parser = time)]
    wall: Option<Duration>,

    /// Sample allocations on the Java heap [interval: 512k]
    #[arg(long, value_name = "BYTES", num_args = 0..=1, default_missing_value = "", value_parser = size)]
    alloc: Option<String>,

    /// Follow sampled objects, to show which outlive a collection [interval: 512k]
    #[arg(long, value_name = "BYTES", num_args = 0..=1, default_missing_value = "", value_parser = size)]
    live: Option<String>,

    /// Record waits for monitors and locks [threshold: 10us]
    #[arg(long, value_name = "THRESHOLD", num_args = 0..=1, default_missing_value = "10us", value_parser = time)]
    lock: Option<Duration>,

    /// Sample malloc and free [interval: 512k]
    #[arg(long, value_name = "BYTES", num_args = 0..=1, default_missing_value = "", value_parser = size)]
    nativemem: Option<String>,
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let time = if text == "0" { Some(Duration::ZERO) } else { parse_span(text).and_then(|span| span.to_duration()) };
    time.filter(|time| time.as_secs() < 1 << 30).ok_or("expected a time with its unit, such as 10ms or 30s")
}

/// The agent reads the unit. This only keeps a command's name from being taken for a size.
fn size(text: &str) -> Result<String, &'static str> {
    let is_size = text.is_empty() || text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains([',', ':']);
    is_size.then(|| text.into()).ok_or("expected a size such as 512k")
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        // Through a link, the file that it points to is replaced.
        let output = std::fs::canonicalize(&self.output).or_else(|_| std::path::absolute(&self.output))?;
        let plan = Plan { options: self.options()?, output, is_looping: self.file_time.is_some() };
        let outcome = match self.pid {
            Some(pid) => agent::attach(&plan, pid, self.duration),
            None => agent::launch(&plan, &self.command),
        }?;
        let told = self.tell(&outcome);
        match outcome.status.filter(|status| !status.success()) {
            Some(status) => {
                let _ = told.map_err(|error| output::complain(format_args!("{error:#}")));
                agent::exit_like(status)
            }
            None => told,
        }
    }

    fn options(&self) -> anyhow::Result<Vec<String>> {
        let Modes { cpu, wall, alloc, live, lock, nativemem } = &self.modes;
        let mut sizes = [alloc, live].into_iter().flatten().filter(|size| !size.is_empty());
        let heap_interval = sizes.next().cloned().unwrap_or_default();
        ensure!(sizes.all(|size| *size == heap_interval), "--alloc and --live share one interval");
        let flags = [("a", alloc), ("l", live)].map(|(flag, mode)| if mode.is_some() { flag } else { "" }).concat();
        let nanos = |time: &Option<Duration>| time.map(|time| format!("{}ns", time.as_nanos()));
        let named = [
            ("cpu", nanos(cpu)),
            ("wall", nanos(wall)),
            ("memory", (!flags.is_empty()).then(|| format!("{heap_interval}:{flags}"))),
            ("lock", nanos(lock)),
            ("nativemem", nativemem.clone()),
            ("schema", self.schema.clone()),
            ("cstack", self.cstack.clone()),
            ("jstackdepth", self.stack_depth.map(|depth| depth.to_string())),
            ("loop", nanos(&self.file_time)),
            ("timeout", nanos(&self.duration.filter(|_| self.pid.is_none()))),
        ];
        let named = named.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", value?)));
        Ok(named.chain(self.agent_options.iter().cloned()).collect())
    }

    fn tell(&self, outcome: &Outcome) -> anyhow::Result<Status> {
        outcome.warnings.iter().for_each(output::complain);
        ensure!(!outcome.files.is_empty(), "no JVM wrote a recording");
        let here = std::env::current_dir().unwrap_or_default();
        let inputs: Vec<Input> =
            outcome.files.iter().map(|path| Input::File(path.strip_prefix(&here).unwrap_or(path).into())).collect();
        let _ = std::io::stderr().write_all(account::of(&inputs)?.as_bytes());
        if self.modes.live.is_some() && !has_live_objects(&inputs)? {
            output::complain("--live found nothing: an object counts once it has outlived a garbage collection");
        }
        if let Some(page) = &self.flame {
            flame::write_page(&inputs, page, &[], &Selection::default(), None)?;
            let _ = writeln!(std::io::stderr(), "Wrote {}", page.display());
        }
        Ok(if outcome.warnings.is_empty() { Status::Success } else { Status::Failure })
    }
}

fn has_live_objects(inputs: &[Input]) -> anyhow::Result<bool> {
    let (profiles, _) = Profiles::read(inputs, &Request { kinds: vec![Kind::Live], ..Request::default() })?;
    Ok(!profiles.list.is_empty())
}
