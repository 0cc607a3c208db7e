//! From a command line to an exit code: clap, adjusted to read flags as kubectl does.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches, Subcommand};

use crate::change_cause;
use crate::commands::Command;
use crate::environment::Environment;
use crate::error::{Error, Result, bail};
use crate::flags::{self, GlobalFlags};
use crate::plugins;
use crate::session::Session;

/// Runs a command line, given without the program's name, and returns its exit code.
///
/// It blocks, on a single-threaded runtime of its own: from asynchronous code, call it on another thread.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>, environment: Environment) -> u8 {
    let mut session = Session::new(environment);
    let result = execute(arguments.into_iter().map(Into::into).collect(), &mut session);
    session.clear_progress();
    let Err(error) = result else { return 0 };
    let report = error.report();
    if !report.is_empty() {
        session.eprintln(report);
    }
    error.exit_code()
}

fn execute(arguments: Vec<OsString>, session: &mut Session) -> Result {
    let root = tree();
    let (path, rest) = split_command(&root, arguments);
    if path.is_empty()
        && let Some((plugin, arguments)) = plugins::find(session, &rest)
    {
        return plugins::run(session, &plugin, arguments);
    }
    let words = path.iter().map(OsString::from).chain(rest);
    let mut root = prepare(root, &path);
    let matches = match root.try_get_matches_from_mut(words) {
        Ok(matches) => matches,
        // For diff, 1 means that there are differences.
        Err(error) if path == ["diff"] => {
            return explain(&error, &path, session).map_err(|error| error.exiting_with(2));
        }
        Err(error) => return explain(&error, &path, session),
    };
    let leaf = path.iter().fold(&matches, |matches, name| matches.subcommand_matches(name).unwrap_or(matches));
    session.flags = GlobalFlags::from_arg_matches(leaf)?;
    warn_of_old_dry_run(leaf, session);
    if let Some(command_line) = change_cause::command_line(&root, &path, leaf) {
        session.warn("--record is deprecated: set the annotation kubernetes.io/change-cause");
        session.command_line = command_line;
    }
    let command = Command::from_arg_matches(&matches)?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(command.run(session));
    // A thread may still be waiting for input.
    runtime.shutdown_background();
    result?;
    match session.server_warning_count() {
        count @ 1.. if session.flags.warnings_as_errors => {
            bail!("{count} warning{} received", if count == 1 { "" } else { "s" })
        }
        _ => Ok(()),
    }
}

/// All commands, without the global flags.
pub(crate) fn tree() -> clap::Command {
    Command::augment_subcommands(clap::Command::new("keelctl"))
        .about("Works with a Kubernetes cluster, as kubectl does")
        .long_about(None)
        .after_help("\"keelctl COMMAND --help\" describes a command, and \"keelctl options\" the flags that all take.")
        .bin_name("keelctl")
        .no_binary_name(true)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args_override_self(true)
}

pub(crate) fn global_flags() -> clap::Command {
    GlobalFlags::augment_args(clap::Command::new("keelctl"))
}

/// Separates the names of the command from the other arguments, since flags may come before and between them.
fn split_command(root: &clap::Command, arguments: Vec<OsString>) -> (Vec<String>, Vec<OsString>) {
    let globals = global_flags();
    let (mut command, mut path, mut rest) = (root, Vec::new(), Vec::new());
    let mut arguments = arguments.into_iter();
    while command.has_subcommands()
        && let Some(argument) = arguments.next()
    {
        let word = argument.to_string_lossy().into_owned();
        if let Some(subcommand) = command.find_subcommand(&word) {
            command = subcommand;
            path.push(command.get_name().to_owned());
            continue;
        }
        rest.push(argument);
        if word == "--" || !word.starts_with('-') {
            break;
        }
        if takes_next_word(&word, command.get_arguments().chain(globals.get_arguments())) {
            rest.extend(arguments.next());
        }
    }
    rest.extend(arguments);
    (path, rest)
}

fn takes_next_word<'a>(flag: &str, mut known: impl Iterator<Item = &'a Arg>) -> bool {
    let long = flag.strip_prefix("--");
    if flag.contains('=') || (long.is_none() && flag.len() != 2) || matches!(flag, "-h" | "--help") {
        return false;
    }
    let is_it =
        |arg: &&Arg| if long.is_some() { arg.get_long() == long } else { arg.get_short() == flag.chars().nth(1) };
    known.find(is_it).is_none_or(|arg| arg.get_action().takes_values() && !arg.is_require_equals_set())
}

/// Gives the command at `path` the global flags, and Go's syntax for all of its flags.
fn prepare(command: clap::Command, path: &[String]) -> clap::Command {
    match path {
        [name, rest @ ..] => command.mut_subcommand(name, |subcommand| prepare(subcommand, rest)),
        [] => with_global_flags(command, true).mut_args(go_syntax),
    }
}

pub(crate) fn with_global_flags(mut command: clap::Command, hidden: bool) -> clap::Command {
    for mut flag in global_flags().get_arguments().cloned() {
        if command.get_arguments().any(|own| own.get_long() == flag.get_long()) {
            let id = flag.get_id().to_string();
            flag = flag.long(id).short(None).hide(true);
        } else if command.get_arguments().any(|own| own.get_short() == flag.get_short()) {
            flag = flag.short(None);
        }
        command = command.arg(if hidden { flag.hide(true) } else { flag });
    }
    command
}

/// A switch also takes `=true` or `=false`, and a value may start with a hyphen.
fn go_syntax(arg: Arg) -> Arg {
    match arg.get_action() {
        _ if arg.is_positional() || arg.is_require_equals_set() => arg,
        ArgAction::SetTrue => {
            let is_off = arg.get_default_values().is_empty();
            let arg = if is_off { arg.default_value("false").hide_default_value(true) } else { arg };
            arg.action(ArgAction::Set)
                .value_parser(flags::boolean)
                .value_name("BOOL")
                .num_args(0..=1)
                .require_equals(true)
                .default_missing_value("true")
        }
        ArgAction::Set | ArgAction::Append => arg.allow_hyphen_values(true),
        _ => arg,
    }
}

fn warn_of_old_dry_run(matches: &ArgMatches, session: &Session) {
    let mut values = matches.try_get_raw("dry-run").ok().flatten().into_iter().flatten();
    if values.any(|value| !matches!(value.to_str(), Some("none" | "client" | "server"))) {
        session.warn("--dry-run without a mode is deprecated: use --dry-run=client, or --dry-run=none");
    }
}

/// Prints the help that was asked for, or words a mistake.
fn explain(error: &clap::Error, path: &[String], session: &Session) -> Result {
    let command = ["keelctl"].into_iter().chain(path.iter().map(String::as_str)).collect::<Vec<_>>().join(" ");
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let argument = context(ContextKind::InvalidArg);
    match error.kind() {
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand if !path.is_empty() => {
            Err(Error::Plain(error.render().to_string().trim_end().into()))
        }
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            session.print(error.render().to_string())
        }
        ErrorKind::UnknownArgument if argument.starts_with('-') => {
            bail!("unknown flag: {argument}\nSee '{command} --help' for usage.")
        }
        ErrorKind::InvalidSubcommand => {
            let suggestion = match context(ContextKind::SuggestedSubcommand).as_str() {
                "" => String::new(),
                names => format!("\n\nDid you mean this?\n\t{names}"),
            };
            bail!("unknown command {:?} for {command:?}{suggestion}", context(ContextKind::InvalidSubcommand))
        }
        _ => Err(Error::new(error.render().to_string().trim_end())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(command: &clap::Command, path: &[String]) -> Vec<Vec<String>> {
        let below = |child: &clap::Command| paths(child, &[path, &[child.get_name().to_owned()]].concat());
        command.get_subcommands().flat_map(below).chain([path.to_vec()]).collect()
    }

    #[test]
    fn every_command_is_well_formed_and_has_help() {
        for path in paths(&tree(), &[]) {
            let words = path.iter().map(String::as_str).chain(["--help"]);
            let help = prepare(tree(), &path).try_get_matches_from(words).unwrap_err();
            assert_eq!(help.kind(), ErrorKind::DisplayHelp, "{path:?}");
        }
    }

    #[test]
    fn flags_may_precede_the_command() {
        for (line, path, rest) in [
            ("-n create create -f x", "create", "-n create -f x"),
            ("--insecure-skip-tls-verify -o=name create", "create", "--insecure-skip-tls-verify -o=name"),
            ("nothing create", "", "nothing create"),
        ] {
            let (found, others) = split_command(&tree(), line.split(' ').map(Into::into).collect());
            assert_eq!((found.join(" "), others.join(" ".as_ref())), (path.into(), rest.into()), "{line}");
        }
    }
}
