//! The command `keelson completion`.

use clap::CommandFactory;
use clap_complete::Shell;

/// Print a script with which a shell completes commands and flags
///
/// Use it as: source <(keelson completion bash)
#[derive(clap::Args)]
pub(crate) struct CompletionOptions {
    /// The shell
    shell: Shell,
}

impl CompletionOptions {
    pub(crate) fn script(&self) -> Vec<u8> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Command::command(), "keelson", &mut script);
        script
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shell_learns_the_commands_and_their_flags() {
        for shell in [Shell::Bash, Shell::Fish, Shell::Zsh] {
            let script = String::from_utf8(CompletionOptions { shell }.script()).unwrap();
            assert!(script.contains("snapshot") && script.contains("data-dir"), "{shell}");
        }
    }
}
