//! What strategies, hooks and admission may know about the request that they serve.

use std::sync::Arc;

use keelson_apimachinery::meta::{CreateOptions, DeleteOptions, UpdateOptions};

use crate::Notes;
use crate::authentication::User;
use crate::authorization::Authorizer;
use crate::client::Client;
use crate::registry::Endpoint;
use crate::scheduling;
use crate::service::Assembly;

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
    /// Whether it came over a connection, and so runs in one of the server's own tasks.
    pub(crate) is_remote: bool,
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

/// Attached to the [`Notes`] of an update by a plugin that hides new objects until they are finished. It tells whether
/// the stored object is such a one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Initializing(pub bool);

impl Context {
    /// Ends one step of a client's write, if there are others. See [`scheduling::next_step`].
    pub(crate) async fn next_step(&self) {
        if self.manager.is_some() && self.assembly.environment.metrics.writes_in_flight.get() > 1 {
            scheduling::next_step().await;
        }
    }

    /// See [`scheduling::aside`]. A caller in this process keeps its work, since its task may be one that tokio does not
    /// let block, such as that of a `LocalSet`.
    pub(crate) async fn aside<F: Future + Unpin>(&self, is_long: bool, work: F) -> F::Output {
        scheduling::aside(is_long && self.is_remote, work).await
    }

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

    /// Whether this updates an object that nothing can have acted on yet. Fields that are otherwise fixed may then
    /// change, so admission has to judge them again.
    #[doc(hidden)]
    pub fn is_initializing(&self) -> bool {
        self.notes.attached() == Some(Initializing(true))
    }

    /// Reads and writes other objects, with full rights.
    pub fn client(&self) -> &Client {
        self.assembly.environment.client()
    }

    /// What the chain shares.
    pub fn environment(&self) -> &Arc<crate::Environment> {
        &self.assembly.environment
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
