//! `--record`, which keeps the command line in the objects that it changes, for `rollout history` to show.

use clap::parser::ValueSource;
use clap::{ArgMatches, Args};
use serde_json::Value;

use crate::object::ObjectExt;
use crate::session::Session;

pub(crate) const ANNOTATION: &str = "kubernetes.io/change-cause";
/// Whoever may read the object must not learn these.
const SECRET_FLAGS: [&str; 2] = ["token", "password"];

#[derive(Args)]
pub(crate) struct RecordFlag {
    /// Deprecated: keep this command line in the annotation kubernetes.io/change-cause
    #[arg(long)]
    record: bool,
}

impl RecordFlag {
    /// Returns whether there was anything to record.
    pub(crate) fn annotate(&self, session: &Session, object: &mut Value) -> bool {
        if self.record {
            object.set(&["metadata", "annotations", ANNOTATION], session.command_line.as_str());
        }
        self.record
    }
}

/// If `--record` was given, the command line as kubectl spells it: the arguments, and then each flag as `--name=value`.
pub(crate) fn command_line(root: &clap::Command, path: &[String], matches: &ArgMatches) -> Option<String> {
    let is_given = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
    matches.try_contains_id("record").ok().filter(|known| *known && is_given("record"))?;
    let command = path.iter().try_fold(root, |command, name| command.find_subcommand(name))?;
    let mut words = Vec::new();
    for argument in command.get_arguments().filter(|argument| is_given(argument.get_id().as_str())) {
        let (id, flag) = (argument.get_id().as_str(), argument.get_long());
        for (position, value) in matches.indices_of(id)?.zip(matches.get_raw(id)?) {
            let word = match flag {
                Some(flag) if SECRET_FLAGS.contains(&flag) => format!("--{flag}=CLASSIFIED"),
                Some(flag) => format!("--{flag}={}", value.display()),
                None => value.display().to_string(),
            };
            words.push((flag.is_some(), position, word));
        }
    }
    words.sort();
    let words = path.iter().cloned().chain(words.into_iter().map(|(.., word)| word));
    Some(words.fold("keelctl".to_owned(), |line, word| line + " " + &word))
}
