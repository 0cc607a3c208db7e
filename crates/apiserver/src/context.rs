//! What strategies, hooks and admission may know about the request that they serve.

use std::collections::BTreeMap;
use std::sync::Arc;

use keelson_apimachinery::meta::{CreateOptions, DeleteOptions, UpdateOptions};
use parking_lot::Mutex;

use crate::authentication::User;
use crate::authorization::Authorizer;
use crate::client::Client;
use crate::registry::Endpoint;
use crate::service::Assembly;

/// Upstream's bound on all the warnings of one response, in characters.
const MAX_WARNING_CHARACTERS: usize = 4096;
/// What is kept of each warning once they pass that bound.
const SHORT_WARNING_CHARACTERS: usize = 256;
const MAX_WARNINGS: usize = 512;

/// One request to one endpoint.
#[derive(Clone)]
pub struct Context {
    pub(crate) assembly: Arc<Assembly>,
    pub(crate) endpoint: Arc<Endpoint>,
    pub(crate) user: Arc<User>,
    pub(crate) notes: Arc<Notes>,
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) options: Options,
    /// Who comes to own the fields that are written. `None` skips ownership and admission, as one request does when it
    /// writes on behalf of another.
    pub(crate) manager: Option<String>,
}

/// The options of a request, as admission sees them: those of a patch are those of the update that it amounts to.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub enum Options {
    /// It writes nothing.
    #[default]
    None,
    /// It creates.
    Create(CreateOptions),
    /// It updates or patches.
    Update(UpdateOptions),
    /// It deletes.
    Delete(DeleteOptions),
}

impl Context {
    /// Who is asking.
    pub fn user(&self) -> &Arc<User> {
        &self.user
    }

    /// Where the request was sent.
    pub fn endpoint(&self) -> &Arc<Endpoint> {
        &self.endpoint
    }

    /// The namespace in the URL, which is empty for a cluster-scoped resource.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The name in the URL, which is empty for a create.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The options.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Whether nothing may be stored.
    pub fn is_dry_run(&self) -> bool {
        match &self.options {
            Options::None => false,
            Options::Create(CreateOptions { dry_run, .. })
            | Options::Update(UpdateOptions { dry_run, .. })
            | Options::Delete(DeleteOptions { dry_run, .. }) => !dry_run.is_empty(),
        }
    }

    /// Reads and writes other objects, with full rights.
    pub fn client(&self) -> &Client {
        self.assembly.environment.client()
    }

    /// The server's authorizer.
    pub fn authorizer(&self) -> &Arc<dyn Authorizer> {
        &self.assembly.policies.authorizer
    }

    /// What goes out beside the answer.
    pub fn notes(&self) -> &Arc<Notes> {
        &self.notes
    }

    /// Sends the client a `Warning`.
    pub fn warn(&self, warning: impl Into<String>) {
        self.notes.warn(warning);
    }

    /// Sends the client each of these as a `Warning`.
    pub fn warn_all(&self, warnings: impl IntoIterator<Item = String>) {
        warnings.into_iter().for_each(|warning| self.warn(warning));
    }
}

/// The warnings and audit annotations of one request.
#[derive(Debug, Default)]
pub struct Notes {
    warnings: Mutex<Vec<String>>,
    annotations: Mutex<BTreeMap<String, String>>,
}

impl Notes {
    /// Sends the client a `Warning`, unless it gets that one already.
    pub fn warn(&self, warning: impl Into<String>) {
        let (warning, mut warnings) = (warning.into(), self.warnings.lock());
        if !warning.is_empty() && warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// Adds an annotation to the request's audit event. The first value of a key stays.
    pub fn annotate(&self, key: impl Into<String>, value: impl Into<String>) {
        self.annotations.lock().entry(key.into()).or_insert_with(|| value.into());
    }

    /// The audit annotations so far.
    pub fn annotations(&self) -> BTreeMap<String, String> {
        self.annotations.lock().clone()
    }

    /// Takes the warnings, cut to what a response may carry.
    pub(crate) fn take_warnings(&self) -> Vec<String> {
        let mut warnings = std::mem::take(&mut *self.warnings.lock());
        if warnings.iter().map(|warning| warning.chars().count()).sum::<usize>() > MAX_WARNING_CHARACTERS {
            let mut written = 0;
            warnings.retain_mut(|warning| {
                let fits = written < MAX_WARNING_CHARACTERS;
                *warning = warning.chars().take(SHORT_WARNING_CHARACTERS).collect();
                written += warning.chars().count();
                fits
            });
        }
        warnings
    }
}
