//! Defaults of `resource.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::resource::v1::{
    DeviceClaim, DeviceClass, DeviceToleration, ResourceClaim, ResourceClaimTemplate, ResourceSlice,
};

impl Defaults for DeviceClass {}

impl Defaults for ResourceSlice {}

impl Defaults for ResourceClaim {
    fn set_defaults(&mut self) {
        default_requests(&mut self.spec.devices);
        for result in self.status.allocation.iter_mut().flat_map(|allocation| &mut allocation.devices.results) {
            default_tolerations(&mut result.tolerations);
        }
    }
}

impl Defaults for ResourceClaimTemplate {
    fn set_defaults(&mut self) {
        default_requests(&mut self.spec.spec.devices);
    }
}

fn default_requests(claim: &mut DeviceClaim) {
    for request in &mut claim.requests {
        if let Some(exactly) = &mut request.exactly {
            default_amount(&mut exactly.allocation_mode, &mut exactly.count);
            default_tolerations(&mut exactly.tolerations);
        }
        for choice in &mut request.first_available {
            default_amount(&mut choice.allocation_mode, &mut choice.count);
            default_tolerations(&mut choice.tolerations);
        }
    }
}

fn default_amount(mode: &mut String, count: &mut i64) {
    if mode.is_empty() {
        "ExactCount".clone_into(mode);
    }
    if mode == "ExactCount" && *count == 0 {
        *count = 1;
    }
}

fn default_tolerations(tolerations: &mut [DeviceToleration]) {
    for toleration in tolerations.iter_mut().filter(|toleration| toleration.operator.is_empty()) {
        "Equal".clone_into(&mut toleration.operator);
    }
}
