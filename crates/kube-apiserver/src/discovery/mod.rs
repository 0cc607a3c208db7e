//! The group `discovery.k8s.io`.

mod endpoint_slice;

use keelson_apiserver::Server;

pub(crate) fn install(server: &Server) {
    server.install(endpoint_slice::resource());
}
