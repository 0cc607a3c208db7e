//! The flags of a command that finds objects by their files, labels or fields, in any namespace.

use clap::Args;

use super::Selection;
use crate::error::{Result, bail};
use crate::flags::{FileFlags, SelectorFlag};

#[derive(Args)]
pub(crate) struct SearchFlags {
    #[command(flatten)]
    pub(crate) files: FileFlags,
    #[command(flatten)]
    pub(crate) labels: SelectorFlag,
    /// Only the objects with these fields, such as status.phase=Running
    #[arg(long, value_name = "SELECTOR", default_value = "", hide_default_value = true)]
    pub(crate) field_selector: String,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    pub(crate) all_namespaces: bool,
}

impl SearchFlags {
    pub(crate) fn selection<'a>(&'a self, arguments: &'a [String], all: bool) -> Selection<'a> {
        Selection {
            arguments,
            files: Some(&self.files),
            selector: self.labels.text(),
            field_selector: &self.field_selector,
            all,
            all_namespaces: self.all_namespaces,
            ..Selection::default()
        }
    }

    pub(crate) fn has_selector(&self) -> bool {
        !self.labels.text().is_empty() || !self.field_selector.is_empty()
    }

    pub(crate) fn check_against_all(&self, all: bool) -> Result {
        if all && self.has_selector() {
            bail!("cannot set --all and a selector at the same time");
        }
        Ok(())
    }
}
