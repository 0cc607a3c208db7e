//! The group `resource.k8s.io`: dynamic resource allocation.

mod admin_access;
mod claim;
mod claim_status;
mod claim_template;
mod common;
mod device_class;
mod requests;
mod slice;

use keelson_apiserver::Server;

const STORED_AS: &str = "resource.k8s.io/v1beta2";

pub(crate) fn install(server: &Server) {
    for resource in [claim::resource(), claim_template::resource(), device_class::resource(), slice::resource()] {
        server.install(resource.returns_deleted());
    }
}
