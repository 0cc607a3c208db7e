use serde_json::json;

use super::{Sample, TABLE};
use crate::support::yaml;

const LEVELS: &str = "flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations";
const LEVEL: &str = "spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}";

async fn schema() -> Sample {
    Sample::new("flowcontrol.apiserver.k8s.io/v1/flowschemas", "spec: {priorityLevelConfiguration: {name: later}}")
        .await
}

#[tokio::test]
async fn an_invalid_schema_names_the_field() {
    let rule = |rule: &str| format!("spec: {{rules: [{{subjects: [{{kind: User, user: {{name: a}}}}], {rule}}}]}}");
    schema()
        .await
        .refuses_creates(&[
            ("spec: {matchingPrecedence: 1}", "spec.matchingPrecedence", "Invalid"),
            ("metadata: {name: catch-all}", "spec", "Invalid"),
            (&rule(""), "spec.rules[0]", "Required"),
            (
                &rule("nonResourceRules: [{verbs: ['*', get], nonResourceURLs: [/a/*]}]"),
                "spec.rules[0].nonResourceRules[0].verbs",
                "Invalid",
            ),
            (
                &rule("nonResourceRules: [{verbs: [get], nonResourceURLs: [/a*]}]"),
                "spec.rules[0].nonResourceRules[0].nonResourceURLs[0]",
                "Invalid",
            ),
            (
                &rule("resourceRules: [{verbs: [get], apiGroups: [a], resources: [a]}]"),
                "spec.rules[0].resourceRules[0].namespaces",
                "Required",
            ),
        ])
        .await;
}

#[tokio::test]
async fn a_table_shows_schemas_in_the_order_in_which_they_match() {
    let Sample { server, collection, .. } = schema().await;
    let table = server.call("GET", &collection).header("accept", TABLE).send().await.ok();
    let names: Vec<_> = table["rows"].as_array().unwrap().iter().map(|row| &row["cells"][0]).collect();
    assert_eq!((names[0], names[8], names[11]), (&json!("exempt"), &json!("a"), &json!("catch-all")));
}

#[tokio::test]
async fn a_schema_is_told_when_its_level_appears() {
    let Sample { server, collection, .. } = schema().await;
    let path = format!("{collection}/a");
    server.eventually(&path, |reply| reply.body["status"]["conditions"][0]["reason"] == "NotFound").await;
    server.post(&format!("/apis/{LEVELS}"), &yaml(&format!("metadata: {{name: later}}\n{LEVEL}"))).await.ok();
    let reply = server.eventually(&path, |reply| reply.body["status"]["conditions"][0]["reason"] == "Found").await;
    assert_eq!(reply.body["status"]["conditions"][0]["status"], "False");
}

#[tokio::test]
async fn an_invalid_level_names_the_field() {
    let sample = Sample::new(LEVELS, LEVEL).await;
    assert_eq!(sample.cells().await, json!(["Limited", 30, 64, 8, 50]));
    sample
        .refuses_creates(&[
            ("spec: {type: Exempt, limited: null}", "spec.type", "Invalid"),
            ("spec: {limited: {lendablePercent: 101}}", "spec.limited.lendablePercent", "Invalid"),
            ("spec: {limited: {limitResponse: {type: Reject}}}", "spec.limited.limitResponse.queuing", "Forbidden"),
            (
                "spec: {limited: {limitResponse: {queuing: {handSize: 11}}}}",
                "spec.limited.limitResponse.queuing.handSize",
                "Invalid",
            ),
        ])
        .await;
}

#[tokio::test(start_paused = true)]
async fn suggested_levels_are_restored_unless_taken_over() {
    let Sample { server, collection, .. } = Sample::new(LEVELS, LEVEL).await;
    let change = "spec: {limited: {lendablePercent: 1}}";
    let take_over = format!("metadata: {{annotations: {{apf.kubernetes.io/autoupdate-spec: 'false'}}}}\n{change}");
    server.merge(&format!("{collection}/system"), &yaml(change)).await.ok();
    server.merge(&format!("{collection}/node-high"), &yaml(&take_over)).await.ok();
    server.delete(&format!("{collection}/catch-all")).await.ok();
    // The clock is paused, so this takes no real time.
    tokio::time::sleep(std::time::Duration::from_secs(61)).await;
    for (name, percent) in [("system", 33), ("catch-all", 0), ("node-high", 1)] {
        server
            .eventually(&format!("{collection}/{name}"), |it| it.body["spec"]["limited"]["lendablePercent"] == percent)
            .await;
    }
}
