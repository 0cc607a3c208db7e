//! The commands. Each is a struct of its flags with a method `run`, in a module of its own.

mod api_resources;
mod apply;
mod auth;
mod autoscale;
mod certificate;
mod cluster_info;
mod completion;
mod config;
mod convert;
mod cp;
mod create;
mod delete;
mod describe;
mod diff;
mod drain;
mod edit;
mod events;
mod exec;
mod explain;
mod expose;
mod generate;
mod get;
mod kustomize;
mod logs;
mod metadata;
mod options;
mod patch;
mod plugin;
mod port_forward;
mod replace;
mod rollout;
mod run;
mod scale;
mod set;
mod taint;
mod top;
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
    Describe(describe::Describe),
    Events(events::Events),
    Logs(logs::Logs),
    Exec(exec::Exec),
    Attach(exec::Attach),
    PortForward(port_forward::PortForward),
    Cp(cp::Cp),
    Top(top::Top),
    Cordon(drain::Cordon),
    Uncordon(drain::Uncordon),
    Drain(drain::Drain),
    Taint(taint::Taint),
    Auth(auth::Auth),
    Certificate(certificate::Certificate),
    Explain(explain::Explain),
    ApiResources(api_resources::ApiResources),
    ApiVersions(api_resources::ApiVersions),
    ClusterInfo(cluster_info::ClusterInfo),
    Config(config::Config),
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
