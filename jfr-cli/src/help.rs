//! Parses the command line, with help as users of the JDK's `jfr` ask for it.

use std::ffi::OsString;
use std::process;

use clap::error::ErrorKind;
use clap::{FromArgMatches, Parser};

use crate::commands::Command;
use crate::{Cli, Status, flags};

/// Parses the command line, or ends the process. No arguments and `-?` ask for help, and help on a command that does not
/// exist is a failure, not a wrong command line.
pub fn parse() -> Command {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    if let Some(command) = parse_alone(&arguments) {
        return command;
    }
    let asks_for_help =
        arguments.get(1).is_none_or(|first| ["help", "--help", "-h", "-?"].iter().any(|word| first == word));
    if asks_for_help {
        arguments.splice(1..arguments.len().min(2), ["help".into()]);
    }
    Cli::try_parse_from(arguments).map(|cli| cli.command).unwrap_or_else(|error| {
        if asks_for_help && error.kind() == ErrorKind::InvalidSubcommand {
            // There is nowhere left to report a failure of standard error.
            let _ = error.print();
            process::exit(Status::Failure as i32);
        }
        error.exit()
    })
}

/// With the grammar of the named command alone. Help and errors come from the whole one.
fn parse_alone(arguments: &[OsString]) -> Option<Command> {
    let grammar = flags::alike(Command::grammar_of(arguments.get(1)?.to_str()?)?);
    let mut matches = clap::Command::new("jfrtool").subcommand(grammar).try_get_matches_from(arguments).ok()?;
    Command::from_arg_matches_mut(&mut matches).ok()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_command_alone_has_the_grammar_that_it_has_among_all() {
        for among_all in Cli::command().get_subcommands() {
            let alone = flags::alike(Command::grammar_of(among_all.get_name()).unwrap());
            assert_eq!(alone.clone().render_long_help(), among_all.clone().render_long_help());
        }
    }
}
