//! What holds for the flags of every command.

use clap::{Arg, Command};

/// Choices may have any letter case, and a range of time ends with `--to` or `--until`. In `convert`, whose `--to` is
/// the format, only the second is left.
pub fn alike(command: Command) -> Command {
    let has = |id: &str| command.get_arguments().any(|arg| arg.get_id() == id);
    let has_one_end = has("from") && has("to") != has("until");
    command.mut_args(|arg| match arg.get_id().as_str() {
        "to" | "until" if has_one_end => arg.long("to").visible_alias("until"),
        _ if has_choices(&arg) => arg.ignore_case(true),
        _ => arg,
    })
}

fn has_choices(arg: &Arg) -> bool {
    arg.get_action().takes_values() && !arg.get_possible_values().is_empty()
}
