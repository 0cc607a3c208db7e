//! Defaults of `apiregistration.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::apiregistration::v1::APIService;

impl Defaults for APIService {
    fn set_defaults(&mut self) {
        if let Some(service) = &mut self.spec.service {
            service.port.get_or_insert(443);
        }
    }
}
