//! The group `storage.k8s.io`.

mod csi_driver;
mod csi_node;
mod csi_storage_capacity;
mod provisioning;
pub(crate) mod storage_class;
mod volume_attachment;
mod volume_attributes_class;

use keelson_apiserver::Server;

pub(crate) fn install(server: &Server) {
    server.install(csi_driver::resource());
    server.install(csi_node::resource());
    server.install(csi_storage_capacity::resource());
    server.install(storage_class::resource());
    server.install(volume_attachment::resource());
    server.install(volume_attributes_class::resource());
}
