//! Help as users of the JDK's `jfr` ask for it.

use std::ffi::OsString;
use std::process;

use clap::Parser;
use clap::error::ErrorKind;

use crate::Status;

/// Parses the command line, or ends the process. No arguments and `-?` ask for help, and help on a command that does not
/// exist is a failure, not a wrong command line.
pub fn parse<Cli: Parser>() -> Cli {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let asks_for_help =
        arguments.get(1).is_none_or(|first| ["help", "--help", "-h", "-?"].iter().any(|word| first == word));
    if asks_for_help {
        arguments.splice(1..arguments.len().min(2), ["help".into()]);
    }
    Cli::try_parse_from(arguments).unwrap_or_else(|error| {
        if asks_for_help && error.kind() == ErrorKind::InvalidSubcommand {
            // There is nowhere left to report a failure of standard error.
            let _ = error.print();
            process::exit(Status::Failure as i32);
        }
        error.exit()
    })
}
