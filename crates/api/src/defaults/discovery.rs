//! Defaults of `discovery.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::discovery::v1::EndpointSlice;

impl Defaults for EndpointSlice {
    fn set_defaults(&mut self) {
        for port in self.ports.iter_mut().flatten() {
            port.name.get_or_insert_default();
            port.protocol.get_or_insert_with(|| "TCP".into());
        }
    }
}
