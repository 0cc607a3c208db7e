//! The flags that commands which write have in common.

use clap::Args;

use crate::change_cause::RecordFlag;
use crate::client::WriteOptions;
use crate::error::{Result, bail};
use crate::flags::{DryRun, DryRunFlag, ValidateFlag};
use crate::print::{PrintFlags, Printer};

#[derive(Args, Default, Clone)]
pub(crate) struct WriteFlags {
    #[command(flatten)]
    dry_run: DryRunFlag,
    /// The name under which the server records who set the fields
    #[arg(long, value_name = "NAME")]
    field_manager: Option<String>,
}

impl WriteFlags {
    pub(crate) fn dry_run(&self) -> DryRun {
        self.dry_run.mode
    }

    /// The options of the command's writes. `manager` is the default of `--field-manager`, such as `kubectl-label`.
    pub(crate) fn options(&self, manager: &str) -> WriteOptions {
        let field_manager = self.field_manager.as_deref().unwrap_or(manager).to_owned();
        WriteOptions { dry_run: self.dry_run(), field_manager, ..WriteOptions::default() }
    }
}

// Of a command that sends whole manifests.
#[derive(Args)]
pub(crate) struct SendFlags {
    #[command(flatten)]
    pub(crate) record: RecordFlag,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    pub(crate) validate: ValidateFlag,
    #[command(flatten)]
    pub(crate) print: PrintFlags,
}

impl SendFlags {
    pub(crate) fn dry_run(&self) -> DryRun {
        self.write.dry_run()
    }

    pub(crate) fn printer(&self) -> Result<Printer> {
        self.print.printer(self.dry_run())
    }

    pub(crate) fn options(&self, manager: &str) -> WriteOptions {
        WriteOptions { validation: self.validate.directive, ..self.write.options(manager) }
    }
}

// Of a command that changes objects on the server, or else in manifests.
#[derive(Args)]
pub(crate) struct ChangeFlags {
    /// Change the manifests and print them, without a server
    #[arg(long)]
    pub(crate) local: bool,
    #[command(flatten)]
    pub(crate) record: RecordFlag,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    pub(crate) print: PrintFlags,
}

impl ChangeFlags {
    pub(crate) fn check(&self) -> Result {
        if self.local && self.write.dry_run() == DryRun::Server {
            bail!("cannot specify --local and --dry-run=server - did you mean --dry-run=client?");
        }
        Ok(())
    }

    /// Whether the server gets to see the change.
    pub(crate) fn is_sent(&self) -> bool {
        !self.local && self.write.dry_run() != DryRun::Client
    }

    pub(crate) fn printer(&self) -> Result<Printer> {
        self.print.printer(self.write.dry_run())
    }

    pub(crate) fn options(&self, manager: &str) -> WriteOptions {
        self.write.options(manager)
    }
}
