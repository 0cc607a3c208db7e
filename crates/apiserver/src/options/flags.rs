//! The forms of flags that upstream's programs accept, on top of clap.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Arg, ArgAction, Command, Parser};
use keelson_apimachinery::duration;

use super::StartError;
use crate::scheduling;

/// Reads a command line. As upstream, `_` in a flag's name stands for `-`, the last of a repeated flag counts, and a
/// switch may be given a value, as in `--allow-privileged=true`.
pub fn parse<T: Parser>(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<T, clap::Error> {
    let arguments = arguments.into_iter().map(|argument| with_dashes(argument.into()));
    T::from_arg_matches(&upstream_forms(T::command()).try_get_matches_from(arguments)?)
}

fn upstream_forms(command: Command) -> Command {
    command.args_override_self(true).mut_args(switch_with_value).mut_subcommands(upstream_forms)
}

fn switch_with_value(flag: Arg) -> Arg {
    if !matches!(flag.get_action(), ArgAction::SetTrue) {
        return flag;
    }
    let flag = flag.action(ArgAction::Set).num_args(0..=1).require_equals(true).value_name("BOOL");
    let flag = if flag.get_default_values().is_empty() { flag.default_value("false") } else { flag };
    flag.default_missing_value("true").value_parser(boolean).hide_possible_values(true)
}

fn with_dashes(argument: OsString) -> OsString {
    let Some(text) = argument.to_str().filter(|text| text.starts_with("--")) else { return argument };
    let (name, value) = text.split_at(text.find('=').unwrap_or(text.len()));
    (name.replace('_', "-") + value).into()
}

pub(super) fn boolean(text: &str) -> Result<bool, &'static str> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("it must be true or false"),
    }
}

/// Reads the value of a flag such as `--request-timeout=1m30s`.
pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = duration::parse(text).map_err(|error| error.to_string())?;
    parsed.try_into().map_err(|_| "it must not be negative".into())
}

/// A program's `main`: reads the command line, runs `program` on a runtime, and reports a failure in one line.
pub fn main<T: Parser>(program: impl AsyncFnOnce(T) -> Result<(), StartError>) -> ExitCode {
    let outcome = match parse(std::env::args_os()) {
        Ok(options) => {
            scheduling::runtime().map_err(StartError::new).and_then(|runtime| runtime.block_on(program(options)))
        }
        Err(help)
            if !help.use_stderr()
                || help.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            help.exit()
        }
        Err(error) => Err(refusal(&error)),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// What is wrong with a command line, without the advice on usage that follows.
#[doc(hidden)]
pub fn refusal(error: &clap::Error) -> StartError {
    let message = error.to_string();
    let lines = message.trim_start_matches("error: ").lines().map(str::trim);
    StartError::new(lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Parser)]
    struct Example {
        #[arg(long)]
        off_by_default: bool,
        #[arg(long, default_value = "true")]
        on_by_default: bool,
        #[arg(long, default_value = "")]
        some_text: String,
    }

    #[test]
    fn flags_take_the_forms_that_upstream_accepts() {
        for (line, off_by_default, on_by_default, some_text) in [
            ("", false, true, ""),
            ("--off-by-default --on-by-default=false", true, false, ""),
            ("--off_by_default=1 --some_text=a_b", true, true, "a_b"),
            ("--some-text a --some-text b", false, true, "b"),
        ] {
            let parsed: Example = parse(std::iter::once("program").chain(line.split_whitespace())).unwrap();
            assert_eq!(parsed, Example { off_by_default, on_by_default, some_text: some_text.into() }, "{line}");
        }
    }

    #[test]
    fn an_unknown_flag_is_named_in_one_line() {
        let error = parse::<Example>(["program", "--colour=red"]).unwrap_err();
        assert_eq!(refusal(&error).to_string(), "unexpected argument '--colour' found");
    }
}
