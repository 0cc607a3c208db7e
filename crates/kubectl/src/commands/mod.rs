//! The commands. Each is a struct of its flags with a method `run`, in a module of its own.

mod apply;
mod autoscale;
mod completion;
mod convert;
mod create;
mod delete;
mod diff;
mod edit;
mod expose;
mod generate;
mod get;
mod kustomize;
mod metadata;
mod options;
mod patch;
mod plugin;
mod replace;
mod rollout;
mod run;
mod scale;
mod set;
mod version;
mod wait;

use crate::error::Result;
use crate::session::Session;

macro_rules! commands {
    ($($(#[$attribute:meta])* $name:ident($flags:ty),)*) => {
        #[derive(clap::Subcommand)]
        pub(crate) enum Command {
            $($(#[$attribute])* $name(Box<$flags>),)*
        }

        impl Command {
            pub(crate) async fn run(self, session: &Session) -> Result {
                match self {
                    $(Self::$name(command) => Box::pin(command.run(session)).await,)*
                }
            }
        }
    };
}

commands! {
    Get(get::Get),
    Apply(apply::Apply),
    Diff(diff::Diff),
    Delete(delete::Delete),
    Edit(edit::Edit),
    Patch(patch::Patch),
    Replace(replace::Replace),
    Label(metadata::Label),
    Annotate(metadata::Annotate),
    Create(create::Create),
    Completion(completion::Completion),
    Plugin(plugin::Plugin),
    Options(options::Options),
    Version(version::Version),
    Run(run::Run),
    Expose(expose::Expose),
    Set(set::Set),
    Rollout(rollout::Rollout),
    Scale(scale::Scale),
    Autoscale(autoscale::Autoscale),
    Wait(wait::Wait),
    Kustomize(kustomize::Kustomize),
    Convert(convert::Convert),
}
