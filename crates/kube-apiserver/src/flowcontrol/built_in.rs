//! The FlowSchemas and priority levels that every cluster starts with.

use keelson_api::flowcontrol::v1::{
    ExemptPriorityLevelConfiguration, FlowDistinguisherMethod, FlowSchemaSpec, GroupSubject, LimitResponse,
    LimitedPriorityLevelConfiguration, NonResourcePolicyRule, PolicyRulesWithSubjects,
    PriorityLevelConfigurationReference, PriorityLevelConfigurationSpec, QueuingConfiguration, ResourcePolicyRule,
    ServiceAccountSubject, Subject, UserSubject,
};

pub(super) const EXEMPT: &str = "exempt";
pub(super) const CATCH_ALL: &str = "catch-all";

/// Whether the schema and the level of this name must exist as given. The others are only suggested.
pub(super) fn is_mandatory(name: &str) -> bool {
    name == EXEMPT || name == CATCH_ALL
}

pub(super) fn priority_levels() -> Vec<(&'static str, PriorityLevelConfigurationSpec)> {
    let exempt = ExemptPriorityLevelConfiguration { nominal_concurrency_shares: Some(0), lendable_percent: Some(0) };
    let exempt =
        PriorityLevelConfigurationSpec { type_: "Exempt".into(), exempt: Some(Box::new(exempt)), limited: None };
    let queue = |queues, hand_size| LimitResponse {
        type_: "Queue".into(),
        queuing: Some(Box::new(QueuingConfiguration { queues, hand_size, queue_length_limit: 50 })),
    };
    vec![
        (EXEMPT, exempt),
        (CATCH_ALL, limited(5, 0, LimitResponse { type_: "Reject".into(), queuing: None })),
        ("system", limited(30, 33, queue(64, 6))),
        ("node-high", limited(40, 25, queue(64, 6))),
        ("leader-election", limited(10, 0, queue(16, 4))),
        ("workload-high", limited(40, 50, queue(128, 6))),
        ("workload-low", limited(100, 90, queue(128, 6))),
        ("global-default", limited(20, 50, queue(128, 6))),
    ]
}

fn limited(shares: i32, lendable_percent: i32, limit_response: LimitResponse) -> PriorityLevelConfigurationSpec {
    let limited = LimitedPriorityLevelConfiguration {
        nominal_concurrency_shares: Some(shares),
        limit_response,
        lendable_percent: Some(lendable_percent),
        borrowing_limit_percent: None,
    };
    PriorityLevelConfigurationSpec { type_: "Limited".into(), limited: Some(Box::new(limited)), exempt: None }
}

pub(super) fn flow_schemas() -> Vec<(&'static str, FlowSchemaSpec)> {
    let (by_user, by_namespace) = (Some("ByUser"), Some("ByNamespace"));
    let everyone = || vec![group("system:unauthenticated"), group("system:authenticated")];
    let (controller_manager, scheduler) = (user("system:kube-controller-manager"), user("system:kube-scheduler"));
    let nodes = || vec![group("system:nodes")];
    let leases = |verbs| resources(verbs, "coordination.k8s.io", &["leases"], false);

    let probes = PolicyRulesWithSubjects {
        subjects: everyone(),
        non_resource_rules: vec![urls("get", &["/healthz", "/readyz", "/livez"])],
        ..Default::default()
    };
    let elections = PolicyRulesWithSubjects {
        subjects: vec![controller_manager.clone(), scheduler.clone(), system_accounts()],
        resource_rules: vec![leases(&["get", "create", "update"])],
        ..Default::default()
    };
    let heartbeats = PolicyRulesWithSubjects {
        subjects: nodes(),
        resource_rules: vec![resources(&["*"], "", &["nodes", "nodes/status"], true), leases(&["*"])],
        ..Default::default()
    };
    vec![
        (EXEMPT, schema(1, EXEMPT, None, anything(vec![group("system:masters")]))),
        ("probes", schema(2, EXEMPT, None, probes)),
        ("system-leader-election", schema(100, "leader-election", by_user, elections)),
        ("system-node-high", schema(400, "node-high", by_user, heartbeats)),
        ("system-nodes", schema(500, "system", by_user, anything(nodes()))),
        ("kube-controller-manager", schema(800, "workload-high", by_namespace, anything(vec![controller_manager]))),
        ("kube-scheduler", schema(800, "workload-high", by_namespace, anything(vec![scheduler]))),
        ("kube-system-service-accounts", schema(900, "workload-high", by_namespace, anything(vec![system_accounts()]))),
        ("service-accounts", schema(9000, "workload-low", by_user, anything(vec![group("system:serviceaccounts")]))),
        ("global-default", schema(9900, "global-default", by_user, anything(everyone()))),
        (CATCH_ALL, schema(10000, CATCH_ALL, by_user, anything(everyone()))),
    ]
}

fn schema(precedence: i32, level: &str, distinguisher: Option<&str>, rule: PolicyRulesWithSubjects) -> FlowSchemaSpec {
    FlowSchemaSpec {
        priority_level_configuration: PriorityLevelConfigurationReference { name: level.into() },
        matching_precedence: precedence,
        distinguisher_method: distinguisher.map(|type_| Box::new(FlowDistinguisherMethod { type_: type_.into() })),
        rules: vec![rule],
    }
}

fn anything(subjects: Vec<Subject>) -> PolicyRulesWithSubjects {
    PolicyRulesWithSubjects {
        subjects,
        resource_rules: vec![resources(&["*"], "*", &["*"], true)],
        non_resource_rules: vec![urls("*", &["*"])],
    }
}

fn resources(verbs: &[&str], group: &str, resources: &[&str], cluster_scope: bool) -> ResourcePolicyRule {
    ResourcePolicyRule {
        verbs: owned(verbs),
        api_groups: owned(&[group]),
        resources: owned(resources),
        cluster_scope,
        namespaces: owned(&["*"]),
    }
}

fn urls(verb: &str, urls: &[&str]) -> NonResourcePolicyRule {
    NonResourcePolicyRule { verbs: owned(&[verb]), non_resource_urls: owned(urls) }
}

fn owned(items: &[&str]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

fn user(name: &str) -> Subject {
    Subject { kind: "User".into(), user: Some(Box::new(UserSubject { name: name.into() })), ..Default::default() }
}

fn group(name: &str) -> Subject {
    Subject { kind: "Group".into(), group: Some(Box::new(GroupSubject { name: name.into() })), ..Default::default() }
}

fn system_accounts() -> Subject {
    let accounts = ServiceAccountSubject { namespace: "kube-system".into(), name: "*".into() };
    Subject { kind: "ServiceAccount".into(), service_account: Some(Box::new(accounts)), ..Default::default() }
}
