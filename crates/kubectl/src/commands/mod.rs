//! The commands. Each is a struct of its flags with a method `run`, in a module of its own.

mod create;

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
    Create(create::Create),
}
