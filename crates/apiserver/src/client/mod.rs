//! The server as its own client: controllers, admission plugins and authorizers read and write objects through the
//! same registry as everyone else, but with no HTTP in between and with full rights.

mod api;
mod mirror;
mod watch;

use std::any::TypeId;
use std::sync::{Arc, OnceLock, Weak};

pub use api::Api;
use keelson_apimachinery::meta::{Object, TypedObject};
use keelson_apimachinery::status::ApiError;
#[doc(hidden)]
pub use mirror::{Index, Mirror};
use parking_lot::RwLock;
pub use watch::{Event, Watch};

use crate::authentication::{Authenticator, User};
use crate::authorization::Authorizer;
use crate::registry::Endpoint;
use crate::service::Assembly;
use crate::{GroupVersion, Result, Server};

/// A handle on the whole chain. It is cheap to clone, and does not keep the server alive.
#[derive(Clone)]
pub struct Client(Arc<Link>);

struct Link {
    assembly: OnceLock<Weak<Assembly>>,
    user: Arc<User>,
    /// The endpoints of the Rust types that were asked for. Admission asks for several at every write.
    by_type: RwLock<Vec<(TypeId, Weak<Endpoint>)>>,
}

impl Link {
    fn new(assembly: OnceLock<Weak<Assembly>>, user: Arc<User>) -> Arc<Self> {
        Arc::new(Self { assembly, user, by_type: RwLock::default() })
    }
}

impl Client {
    pub(crate) fn unbound() -> Self {
        Self(Link::new(OnceLock::new(), Arc::new(User::api_server())))
    }

    pub(crate) fn bind(&self, assembly: &Arc<Assembly>) {
        self.0.assembly.get_or_init(|| Arc::downgrade(assembly));
    }

    pub(crate) fn assembly(&self) -> Result<Arc<Assembly>> {
        self.0.assembly.get().and_then(Weak::upgrade).ok_or_else(|| ApiError::unavailable("the server is not running"))
    }

    /// A client whose writes admission judges as this user's. It still needs no authorization.
    #[must_use]
    #[doc(hidden)]
    pub fn acting_as(&self, user: &Arc<User>) -> Self {
        Self(Link::new(self.0.assembly.clone(), Arc::clone(user)))
    }

    /// The first server of the chain.
    #[doc(hidden)]
    pub fn head(&self) -> Result<Arc<Server>> {
        Ok(Arc::clone(&self.assembly()?.head))
    }

    /// The server's authenticator.
    #[doc(hidden)]
    pub fn authenticator(&self) -> Result<Arc<dyn Authenticator>> {
        Ok(Arc::clone(&self.assembly()?.policies.authenticator))
    }

    /// The server's authorizer.
    #[doc(hidden)]
    pub fn authorizer(&self) -> Result<Arc<dyn Authorizer>> {
        Ok(Arc::clone(&self.assembly()?.policies.authorizer))
    }

    /// The objects of a built-in kind. If it is not served, every call fails with 503.
    pub fn api<T: TypedObject>(&self) -> Api<T> {
        let endpoint = self.endpoint_of(T::API_VERSION, T::KIND);
        Api::new(self.clone(), endpoint, |object| object.downcast().map(|object| *object), |object| Box::new(object))
    }

    /// The objects at any endpoint.
    pub fn dynamic(&self, endpoint: Arc<Endpoint>) -> Api<Box<dyn Object>> {
        Api::new(self.clone(), Ok(endpoint), Some, |object| object)
    }

    /// The resource whose objects have this type.
    pub fn endpoint_of(&self, api_version: &str, kind: &str) -> Result<Arc<Endpoint>> {
        let served = self.group_version(api_version)?;
        let found =
            served.endpoints.iter().find(|endpoint| endpoint.subresource.is_empty() && endpoint.body.kind == kind);
        found.cloned().ok_or_else(|| not_served(format_args!("{kind} of {api_version}")))
    }

    /// As [`endpoint_of`](Self::endpoint_of) for the type with this id, but it is looked up only once.
    pub(crate) fn endpoint_of_type(&self, id: TypeId, api_version: &str, kind: &str) -> Result<Arc<Endpoint>> {
        if let Some(known) = self.0.by_type.read().iter().find(|known| known.0 == id).and_then(|it| it.1.upgrade()) {
            return Ok(known);
        }
        let (found, mut by_type) = (self.endpoint_of(api_version, kind)?, self.0.by_type.write());
        by_type.retain(|known| known.0 != id);
        by_type.push((id, Arc::downgrade(&found)));
        Ok(found)
    }

    fn group_version(&self, api_version: &str) -> Result<Arc<GroupVersion>> {
        self.assembly()?.head.installed(api_version).ok_or_else(|| not_served(api_version))
    }
}

fn not_served(what: impl std::fmt::Display) -> ApiError {
    ApiError::unavailable(format_args!("{what} is not served"))
}
