//! The status of a ResourceClaim: its allocation, its consumers and the state of its devices.

use std::collections::HashSet;

use keelson_api::resource::v1::{
    AllocatedDeviceStatus, AllocationResult, NetworkDeviceData, ResourceClaim, ResourceClaimStatus,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::{names, validation};

use super::common::{MAX_ITEMS, Origin, configuration, driver_data, list, pool_name, unique};
use super::requests::RequestNames;
use crate::checks::fields::FieldChecks;
use crate::checks::lists::each;
use crate::checks::scheduling::node_selector;
use crate::checks::volume_sources::csi_driver_name;

const MAX_CONSUMERS: usize = 256;
const MAX_DEVICE_CONDITIONS: usize = 8;
const MAX_ADDRESSES: usize = 16;

/// A driver, one of its pools, and a device in that.
type DeviceId<'a> = [&'a str; 3];

fn id_of(status: &AllocatedDeviceStatus) -> DeviceId<'_> {
    [&status.driver, &status.pool, &status.device]
}

/// A device, or one share of it.
type Share<'a> = (DeviceId<'a>, Option<&'a str>);

fn share_of(status: &AllocatedDeviceStatus) -> Share<'_> {
    (id_of(status), status.share_id.as_deref())
}

fn allocated(allocation: Option<&AllocationResult>) -> HashSet<Share<'_>> {
    let results = allocation.into_iter().flat_map(|allocation| &allocation.devices.results);
    results.map(|result| ([&*result.driver, &*result.pool, &*result.device], result.share_id.as_deref())).collect()
}

pub(super) fn prepare(new: &mut ResourceClaimStatus, old: &ResourceClaimStatus) {
    // A scheduler that releases devices need not know of the status that their drivers wrote.
    let (before, after) = (allocated(old.allocation.as_deref()), allocated(new.allocation.as_deref()));
    new.devices.retain(|status| !before.contains(&share_of(status)) || after.contains(&share_of(status)));

    // The feature gates of binding conditions and consumable capacity are off.
    new.devices.iter_mut().for_each(|status| status.share_id = None);
    let Some(allocation) = &mut new.allocation else { return };
    allocation.allocation_timestamp = None;
    for result in &mut allocation.devices.results {
        result.binding_conditions.clear();
        result.binding_failure_conditions.clear();
        result.share_id = None;
        result.consumed_capacity.clear();
    }
}

pub(super) fn validate(new: &ResourceClaim, old: &ResourceClaim, errors: &mut FieldErrors) {
    let (path, status) = (FieldPath::root("status"), &new.status);
    consumers(path.child("reservedFor"), new, old, errors);

    let devices = allocated(status.allocation.as_deref());
    each(path.child("devices"), &status.devices, |path, item| device_status(path, item, &devices, errors));
    unique(path.child("devices"), Some("deviceID"), status.devices.iter().map(id_of), errors);

    match (&status.allocation, &old.status.allocation) {
        (Some(new), Some(old)) => errors.unchanged(path.child("allocation"), new, old),
        (Some(result), None) => {
            allocation(path.child("allocation"), result, &RequestNames::of(&new.spec.devices), errors)
        }
        (None, _) => {}
    }
}

fn consumers(path: FieldPath<'_>, new: &ResourceClaim, old: &ResourceClaim, errors: &mut FieldErrors) {
    let consumers = &new.status.reserved_for;
    list(path, consumers, MAX_CONSUMERS, errors, |path, consumer, errors| {
        errors
            .all_required(path, &[("resource", &consumer.resource), ("name", &consumer.name), ("uid", &consumer.uid)]);
    });
    unique(path, Some("uid"), consumers.iter().map(|consumer| &consumer.uid), errors);
    let adds_one = || consumers.iter().any(|consumer| !old.status.reserved_for.contains(consumer));
    if !consumers.is_empty() && new.status.allocation.is_none() {
        errors.forbidden(path, "may not be specified when `allocated` is not set");
    } else if new.metadata.deletion_timestamp.is_some() && adds_one() {
        errors.forbidden(
            path,
            "new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set",
        );
    }
}

fn device_id(path: FieldPath<'_>, [driver, pool, device]: DeviceId<'_>, errors: &mut FieldErrors) {
    csi_driver_name(path.child("driver"), driver, errors);
    pool_name(path.child("pool"), pool, errors);
    errors.format(path.child("device"), device, names::dns1123_label);
}

fn allocation(
    path: FieldPath<'_>,
    allocation: &AllocationResult,
    requests: &RequestNames<'_>,
    errors: &mut FieldErrors,
) {
    list(path.child("devices.results"), &allocation.devices.results, MAX_ITEMS, errors, |path, result, errors| {
        requests.check(path.child("request"), &result.request, errors);
        device_id(path, [&result.driver, &result.pool, &result.device], errors);
    });
    // The class and the claim may each give a full list.
    list(path.child("devices.config"), &allocation.devices.config, 2 * MAX_ITEMS, errors, |path, config, errors| {
        errors.required_one_of(path.child("source"), &config.source, &["FromClaim", "FromClass"]);
        requests.check_all(path.child("requests"), &config.requests, errors);
        configuration(path, &config.device_configuration, Origin::New, errors);
    });
    if let Some(selector) = &allocation.node_selector {
        node_selector(path.child("nodeSelector"), selector, errors);
    }
}

fn device_status(
    path: FieldPath<'_>,
    status: &AllocatedDeviceStatus,
    allocated: &HashSet<Share<'_>>,
    errors: &mut FieldErrors,
) {
    device_id(path, id_of(status), errors);
    if !allocated.contains(&share_of(status)) {
        errors.invalid(path, id_of(status).join("/"), "must be an allocated device in the claim");
    }
    if status.conditions.len() > MAX_DEVICE_CONDITIONS {
        errors.too_many(path.child("conditions"), status.conditions.len(), MAX_DEVICE_CONDITIONS);
    }
    validation::conditions(path.child("conditions"), &status.conditions, errors);
    if let Some(data) = status.data.as_ref().filter(|data| !data.is_null()) {
        driver_data(path.child("data"), data, Origin::New, errors);
    }
    if let Some(data) = &status.network_data {
        network_data(path.child("networkData"), data, errors);
    }
}

fn network_data(path: FieldPath<'_>, data: &NetworkDeviceData, errors: &mut FieldErrors) {
    for (name, value, max) in
        [("interfaceName", &data.interface_name, 256), ("hardwareAddress", &data.hardware_address, 128)]
    {
        if value.len() > max {
            errors.too_long(path.child(name), max);
        }
    }
    let path = path.child("ips");
    list(path, &data.ips, MAX_ADDRESSES, errors, |path, ip, errors| errors.format(path, ip, names::interface_address));
    unique(path, None, &data.ips, errors);
}
