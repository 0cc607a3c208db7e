//! The ranks of the built-in group versions. Clients resolve an ambiguous name, such as `events`, by them.

use keelson_apiserver::aggregation::{Priority, Registrations};

/// The aggregator's own group version, which has no APIService.
pub(crate) const OWN: &str = "apiregistration.k8s.io/v1";

const BUILT_IN: [(&str, i32, i32); 21] = [
    ("v1", 18000, 1),
    ("apps/v1", 17800, 15),
    ("events.k8s.io/v1", 17750, 15),
    ("authentication.k8s.io/v1", 17700, 15),
    ("authorization.k8s.io/v1", 17600, 15),
    ("autoscaling/v1", 17500, 15),
    ("autoscaling/v2", 17500, 30),
    ("batch/v1", 17400, 15),
    ("certificates.k8s.io/v1", 17300, 15),
    ("networking.k8s.io/v1", 17200, 15),
    ("policy/v1", 17100, 15),
    ("rbac.authorization.k8s.io/v1", 17000, 15),
    ("storage.k8s.io/v1", 16800, 15),
    ("admissionregistration.k8s.io/v1", 16700, 15),
    ("apiextensions.k8s.io/v1", 16700, 15),
    ("scheduling.k8s.io/v1", 16600, 15),
    ("coordination.k8s.io/v1", 16500, 15),
    ("node.k8s.io/v1", 16300, 15),
    ("discovery.k8s.io/v1", 16200, 15),
    ("resource.k8s.io/v1", 16200, 21),
    ("flowcontrol.apiserver.k8s.io/v1", 16100, 21),
];

pub(crate) fn of(api_version: &str) -> Priority {
    let known = BUILT_IN.iter().find(|(name, ..)| *name == api_version);
    known.map(|&(_, group, version)| Priority { group, version }).unwrap_or_default()
}

/// The ranks that hold until APIServices say otherwise.
pub(crate) fn built_in() -> Registrations {
    let mut registrations = Registrations::default();
    registrations.rank(OWN, Priority { group: i32::MAX, version: 15 });
    for (api_version, group, version) in BUILT_IN {
        registrations.rank(api_version, Priority { group, version });
    }
    registrations
}
