//! `jfrtool diff`

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jfr_validate::render::printable;

use crate::Status;
use crate::export::{Destination, flame};
use crate::input::{Input, with_folders_searched};
use crate::output::{self, CANNOT_WRITE, Stdout};
use crate::profile::compare::{Basis, Change, Comparison, MethodChange};
use crate::profile::{Kind, Profile, Request, Selection, Tables, Unit};

/// Compare two profiles, and list the methods that gained and lost most
///
/// Changes that sampling noise explains are left out. The exit code is 1 if --fail-above is exceeded, and 2 if a
/// recording is damaged or has no samples.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jfrtool diff before.jfr after.jfr --output diff.html
  jfrtool diff main/ branch/ --from 10s --fail-above 5%")]
pub struct Args {
    /// A recording, compressed or not, or a folder of them; `-` is standard input
    before: Input,

    /// Likewise
    after: Input,

    /// Also draw a differential flame graph in this page
    #[arg(long, short, value_name = "HTML")]
    output: Option<PathBuf>,

    /// Fail if a method, alone or with what it calls, gains more than this share of the profile
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,

    /// Compare amounts and not shares, for runs that did the same work
    #[arg(long)]
    absolute: bool,

    /// The kind of profile [default: cpu, or wall if only that was sampled]
    #[arg(long)]
    kind: Option<Kind>,

    /// How many methods to list in each direction
    #[arg(long, value_name = "COUNT", default_value_t = 15)]
    top: usize,

    #[command(flatten)]
    selection: Selection,
}

/// As a fraction.
fn percent(text: &str) -> Result<f64, &'static str> {
    let (number, has_sign) = text.trim().strip_suffix('%').map_or((text, false), |number| (number, true));
    match number.trim().parse::<f64>() {
        Ok(number) if !has_sign && number > 0.0 && number < 1.0 => Err("add a % sign: this could be a fraction"),
        Ok(number) if number >= 0.0 && number.is_finite() => Ok(number / 100.0),
        _ => Err("expected a percentage, such as 5%"),
    }
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        ensure!(!matches!((&self.before, &self.after), (Input::Stdin, Input::Stdin)), "only one side can be `-`");
        let [before_files, after_files] = [&self.before, &self.after].map(std::slice::from_ref);
        let files = [with_folders_searched(before_files)?, with_folders_searched(after_files)?];
        let page = self.output.as_deref().map(|path| Destination::open(path, &files.concat(), false)).transpose()?;

        let request = Request { times: true, ..Request::default() };
        let (mut before, first) = self.selection.read_one(Tables::default(), &files[0], self.kind, request.clone())?;
        let (tables, kind) = (std::mem::take(&mut before.tables), Some(before.list[0].kind));
        let (mut after, second) = self.selection.read_one(tables, &files[1], kind, request)?;
        if before.list[0].unit != after.list[0].unit {
            before.list.iter_mut().chain(&mut after.list).for_each(Profile::weigh_by_count);
        }
        let profiles = [&before.list[0], &after.list[0]];
        let basis = if self.absolute { Basis::Amount } else { Basis::Share };
        let comparison = Comparison::new(&after.tables, profiles, basis);

        if let Some(page) = page {
            let title = format!("{} → {}", flame::name_of(before_files), flame::name_of(after_files));
            page.write(|out| flame::write_comparison(out, &title, &after.tables, profiles, basis))?;
        }
        let mut report = self.report(profiles, &comparison);
        let verdict = self.fail_above.map_or(Status::Success, |limit| self.judge(&comparison, limit, &mut report));
        if self.output.as_deref() == Some(Path::new("-")) {
            report.lines().filter(|line| !line.is_empty()).for_each(output::complain);
        } else {
            let written = Stdout::open().and_then(|mut out| out.write_all(report.as_bytes()));
            // `| head` must not turn a failure into a success.
            if !written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
                written.context(CANNOT_WRITE)?;
            }
        }
        Ok(if first.max(second) == Status::Success { verdict } else { Status::Trouble })
    }

    fn report(&self, [before, after]: [&Profile; 2], comparison: &Comparison) -> String {
        let mut text = format!("{} profile\n", before.kind.title());
        _ = writeln!(text, "  Before: {} ({})", printable(&self.before.to_string()), before.size());
        _ = writeln!(text, "  After:  {} ({})", printable(&self.after.to_string()), after.size());
        let weighed = if before.unit == Unit::Samples { "samples" } else { "total" };
        let whole = if self.absolute { format!("the {weighed} before") } else { format!("each profile's {weighed}") };

        let mut is_unchanged = true;
        for (heading, sign) in [("Gained", 1.0), ("Lost", -1.0)] {
            let methods =
                ranked(comparison, |method| method.changes().map(|change| change.gain() * sign).reduce(f64::max));
            if methods.is_empty() {
                continue;
            }
            is_unchanged = false;
            _ = writeln!(text, "\n{heading}, in percent of {whole}:");
            _ = writeln!(text, "  {:-^29}  {:-^29}", " Self ", " With callees ");
            _ = writeln!(text, "  {0}  {0}  Method", "Before   After  Change  Noise");
            for (_, method) in methods.iter().take(self.top) {
                _ = writeln!(text, "  {}  {}  {}", cells(method.own), cells(method.total), printable(&method.name));
            }
            if methods.len() > self.top {
                _ = writeln!(text, "  and {} more; --top lists them", methods.len() - self.top);
            }
        }
        if is_unchanged {
            _ = writeln!(
                text,
                "\nNo method changed by more than sampling noise (up to {:.1}%).",
                comparison.noise * 100.0
            );
        }
        text
    }

    fn judge(&self, comparison: &Comparison, limit: f64, text: &mut String) -> Status {
        let excess = |changes: &mut dyn Iterator<Item = Change>| {
            changes
                .filter(Change::is_significant)
                .map(|change| change.gain())
                .filter(|gain| *gain > limit)
                .reduce(f64::max)
        };
        let mut culprits = ranked(comparison, |method| excess(&mut method.changes()));
        if culprits.is_empty() {
            // A caller can exceed the limit that its callee just keeps.
            culprits = ranked(comparison, |method| excess(&mut [method.total].into_iter()));
        }
        let (shown, noise) = ((limit * 1e8).round() / 1e6, comparison.noise * 100.0);
        text.push('\n');
        for (gain, method) in culprits.iter().take(self.top.max(1)) {
            _ = writeln!(text, "FAIL: {} gained {:.1}%, above {shown}%", printable(&method.name), gain * 100.0);
        }
        if culprits.is_empty() {
            _ = writeln!(text, "PASS: no method gained more than {shown}%");
            if comparison.noise > limit {
                _ = writeln!(
                    text,
                    "With so few samples, a gain of up to {noise:.1}% can pass for noise. Record longer."
                );
            }
        }
        if culprits.is_empty() { Status::Success } else { Status::Failure }
    }
}

/// The methods with a positive score, the highest first.
fn ranked(comparison: &Comparison, score: impl Fn(&MethodChange) -> Option<f64>) -> Vec<(f64, &MethodChange)> {
    let scored = comparison.methods.iter().filter_map(|method| Some((score(method)?, method)));
    let mut scored: Vec<_> = scored.filter(|(score, _)| *score > 0.0).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored
}

fn cells(change: Change) -> String {
    let [before, after, gain, noise] = [change.before, change.after, change.gain(), change.noise].map(|n| n * 100.0);
    format!("{before:6.2}  {after:6.2}  {gain:+6.2}  {noise:5.2}")
}
