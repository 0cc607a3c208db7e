//! Keeping something alive for as long as an answer lasts, even if it takes over the connection.

use std::sync::{Arc, Weak};

use http::StatusCode;
use parking_lot::Mutex;

use crate::handler::{Request, Response, holding};

/// It lives as long as the socket.
type Anchor = Mutex<Vec<Box<dyn Send>>>;

/// A request's link to its socket, if it has one that can be taken over.
#[derive(Clone, Default)]
pub(crate) struct Tether(Weak<Anchor>);

impl Tether {
    pub(super) fn new() -> (Self, Arc<Anchor>) {
        let anchor = Arc::default();
        (Self(Arc::downgrade(&anchor)), anchor)
    }

    pub(crate) fn of(request: &Request) -> Self {
        request.extensions().get().cloned().unwrap_or_default()
    }

    /// Keeps `guard` until the body is sent or abandoned or, if the protocol is switched, until the socket closes.
    pub(crate) fn hold(self, response: Response, guard: impl Send + 'static) -> Response {
        match self.0.upgrade().filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS) {
            Some(anchor) => {
                anchor.lock().push(Box::new(guard));
                response
            }
            None => response.map(|body| holding(body, guard)),
        }
    }
}
