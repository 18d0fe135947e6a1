//! `jfrtool configure`

use std::io::Write;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, bail};

use crate::Status;
use crate::edit::report;
use crate::files::{self, Staged};
use crate::filter::suggestion;
use crate::input::Input;
use crate::jfc::jdk::{HOW_TO_FIND, Jdk};
use crate::jfc::{Configuration, Control, wizard};
use crate::output::{CANNOT_WRITE, Stdout};

/// A JVM reads no file of more than 1 MiB, and writing adds some to what was read.
const INPUT_BYTES: u64 = 4 << 20;

/// Write a .jfc file that tells a JVM what to record, as the JDK's `jfr configure` does
///
/// The presets `default` and `profile` are read from the JDK that JAVA_HOME or the PATH leads to. The options are those
/// of the input files. In JDK 25's default they are gc, allocation-profiling, compiler, method-profiling, thread-dump,
/// exceptions, memory-leaks, locking-threshold, method-timing, method-trace and class-loading; --list shows their values.
#[derive(clap::Args)]
#[command(
    group(clap::ArgGroup::new("work").args(["interactive", "output", "list", "changes"]).required(true).multiple(true)),
    after_help = "\
Examples:
  jfrtool configure gc=high method-profiling=high --output detailed.jfc
  jfrtool configure --input profile jdk.JavaMonitorEnter#threshold=1ms
  jfrtool configure --input none +shop.Order#enabled=true --output orders.jfc"
)]
pub struct Args {
    /// Ask for each option
    #[arg(long)]
    interactive: bool,

    /// Show the settings, and how they change
    #[arg(long)]
    verbose: bool,

    /// Show the options of the input files, and write nothing
    #[arg(long, conflicts_with_all = ["interactive", "output", "changes"])]
    list: bool,

    /// The presets or .jfc files to start from, with commas between them, or `none`
    #[arg(long, value_name = "FILES", value_delimiter = ',', default_value = "default.jfc")]
    input: Vec<String>,

    /// The .jfc file to write; `-` is standard output [default: custom.jfc]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// OPTION=VALUE, EVENT#SETTING=VALUE, or +EVENT#SETTING=VALUE to add a setting
    #[arg(value_name = "CHANGE", value_parser = key_and_value)]
    changes: Vec<(String, String)>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let mut target = self.output.clone().unwrap_or("custom.jfc".into());
        files::require_extension(&target, "jfc")?;
        let inputs: Vec<Input> =
            self.input.iter().filter_map(|name| find(name.trim()).transpose()).collect::<Result<_, _>>()?;
        let mut configuration = Configuration::default();
        for input in &inputs {
            let text = files::read_text(input, INPUT_BYTES);
            text.and_then(|text| configuration.add(&text)).with_context(|| input.to_string())?;
        }

        let first_target = target.clone();
        let say = |lines: &[String]| report::say(&first_target, lines);
        if self.list {
            return say(&configuration.options().map(Control::syntax).collect::<Vec<_>>()).map(|()| Status::Success);
        }
        for (setting, control) in configuration.missing_controls() {
            say(&[format!("Warning! Setting '{setting}' refers to missing control '{control}'")])?;
        }
        let show_news = |configuration: &mut Configuration| {
            let news = configuration.take_news();
            let head = [String::new(), "Setting:".into()].into_iter();
            let lines: Vec<_> = head.chain(news.iter().map(|(name, value)| format!("\"{name}={value}\""))).collect();
            if self.verbose && !news.is_empty() { say(&lines) } else { Ok(()) }
        };
        for (key, value) in &self.changes {
            if change(&mut configuration, key, value).with_context(|| key.clone())? == Changed::Option {
                show_news(&mut configuration)?;
            }
        }
        show_news(&mut configuration)?;
        if self.interactive {
            let Some(chosen) = wizard::interview(&mut configuration, &target, &say, show_news)? else {
                return Ok(Status::Success);
            };
            target = chosen;
        }

        if target == Path::new("-") {
            Stdout::open()
                .and_then(|mut out| out.write_all(configuration.to_xml().as_bytes()))
                .context(CANNOT_WRITE)?;
            return Ok(Status::Success);
        }
        let staged = Staged::create(&target, &inputs.iter().collect::<Vec<_>>())?;
        staged.file()?.write_all(configuration.to_xml().as_bytes()).context(CANNOT_WRITE)?;
        staged.publish()?;
        say(&["Configuration written successfully to:".into(), path::absolute(&target)?.display().to_string()])?;
        Ok(Status::Success)
    }
}

fn key_and_value(argument: &str) -> Result<(String, String), &'static str> {
    let parts = argument.split_once('=').filter(|(key, value)| !key.is_empty() && !value.is_empty());
    parts.map(|(key, value)| (key.into(), value.into())).ok_or("expected OPTION=VALUE or EVENT#SETTING=VALUE")
}

/// As in the JDK, a preset goes before a file of the same name.
fn find(name: &str) -> anyhow::Result<Option<Input>> {
    if name == "none" {
        return Ok(None);
    }
    let jdk = Jdk::find();
    let is_usual_preset = matches!(name.strip_suffix(".jfc").unwrap_or(name), "default" | "profile");
    if jdk.is_none() && is_usual_preset && !Path::new(name).exists() {
        bail!("the preset '{name}' comes with a JDK, and none was found: {HOW_TO_FIND}; or use --input none");
    }
    Ok(Some(jdk.and_then(|jdk| jdk.preset(name)).map_or_else(|| std::ffi::OsString::from(name).into(), Input::File)))
}

#[derive(PartialEq)]
enum Changed {
    Option,
    Setting,
}

fn change(configuration: &mut Configuration, key: &str, value: &str) -> anyhow::Result<Changed> {
    if configuration.options().any(|option| option.name() == key) {
        return configuration.set_option(key, value).map(|()| Changed::Option);
    }
    let name = key.strip_prefix('+').unwrap_or(key);
    let Some((event, setting)) =
        name.split_once('#').filter(|(event, setting)| !event.is_empty() && !setting.is_empty())
    else {
        bail!("--list shows no such option{}", suggestion(key, configuration.options().map(Control::name)));
    };
    if name == key && configuration.events().all(|own| own != event) {
        bail!(
            "there is no such event, and no + before its name to add it{}",
            suggestion(event, configuration.events())
        );
    }
    configuration.set_setting(event, setting, value, name != key).map(|()| Changed::Setting)
}
