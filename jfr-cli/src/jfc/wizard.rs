//! `configure --interactive`: a question for each option, in the JDK's words.

use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use super::{Configuration, Control};
use crate::files;

/// No answer is longer.
const LINE_BYTES: u64 = 1 << 20;

/// Says lines to the user.
pub type Say<'a> = &'a dyn Fn(&[String]) -> anyhow::Result<()>;

/// Returns the file to write, unless the user gives up. `changed` is called after each answer.
pub fn interview(
    configuration: &mut Configuration,
    file: &Path,
    say: Say<'_>,
    changed: impl Fn(&mut Configuration) -> anyhow::Result<()>,
) -> anyhow::Result<Option<PathBuf>> {
    let count = configuration.options().count();
    say(&[
        "============== .jfc Configuration Wizard ============".into(),
        "This wizard will generate a JFR configuration file by".into(),
        format!("asking {} questions. Press ENTER to use the default", count + 1),
        "value, or type Q to abort the wizard.".into(),
    ])?;
    for nth in 0..count {
        let Some(option) = configuration.options().nth(nth) else { break };
        say(&question(option))?;
        let Some(answer) = ask(say, |line| answer(option, line))? else { return Ok(None) };
        say(&[answer.echo])?;
        if let Some(value) = answer.value {
            let name = option.name().to_owned();
            configuration.set_option(&name, &value)?;
            changed(configuration)?;
        }
    }
    say(&[String::new(), format!("Filename: {} (default)", file.display())])?;
    ask(say, |line| match line {
        "" => Ok(file.into()),
        _ if files::has_extension(line.as_ref(), "jfc") => Ok(line.into()),
        _ => Err("Filename must end with .jfc.".into()),
    })
}

/// Reads lines until one is understood. `None` is for `Q`, or the end of the input.
fn ask<T>(say: Say<'_>, understand: impl Fn(&str) -> Result<T, String>) -> anyhow::Result<Option<T>> {
    loop {
        let mut line = String::new();
        if io::stdin().lock().take(LINE_BYTES).read_line(&mut line)? == 0 || line.trim().eq_ignore_ascii_case("q") {
            return say(&[String::new(), "Abort.".into()]).map(|()| None);
        }
        match understand(line.trim()) {
            Ok(understood) => return Ok(Some(understood)),
            Err(objection) => say(&[objection])?,
        }
    }
}

fn question(option: Control<'_>) -> Vec<String> {
    let (label, current) = (option.label(), current(option));
    let head = match option.chosen() {
        Some(_) => format!("{label}: {current} (default)"),
        None if option.is_flag() => format!("{label} [Y/N]: {current} (default)"),
        None => format!("{label}: {current}  (default)"),
    };
    let choices = (1..).zip(option.choices()).map(|(number, choice)| format!("{number}. {}", choice.label()));
    [String::new(), head].into_iter().chain(choices).collect()
}

fn current(option: Control<'_>) -> &str {
    match (option.chosen(), option.value()) {
        (Some(chosen), _) => chosen.label(),
        (_, value) if option.is_flag() => yes_or_no(value.eq_ignore_ascii_case("true")),
        (_, "") => "\"\"",
        (_, value) => value,
    }
}

fn yes_or_no(truth: bool) -> &'static str {
    if truth { "Yes" } else { "No" }
}

struct Answer {
    /// `None` leaves the option as it is.
    value: Option<String>,
    echo: String,
}

fn answer(option: Control<'_>, line: &str) -> Result<Answer, String> {
    let using = |value: &str, shown: &str| Answer { value: Some(value.into()), echo: format!("Using: {shown}") };
    if line.is_empty() {
        Ok(Answer { value: None, echo: format!("Using default: {}", current(option)) })
    } else if option.chosen().is_some() {
        let number: i64 = line.parse().map_err(|_| "Must enter a number, or ENTER to select default.")?;
        let (_, choice) = (1..).zip(option.choices()).find(|(own, _)| *own == number).ok_or("Not in range.")?;
        Ok(using(choice.name(), choice.label()))
    } else if option.is_flag() {
        let truth = ["n", "y"].iter().position(|key| key.eq_ignore_ascii_case(line)).ok_or("Not a valid choice.")? == 1;
        Ok(using(&truth.to_string(), yes_or_no(truth)))
    } else {
        option.accept(line).map(|value| using(&value, &value)).map_err(|error| error.to_string())
    }
}
