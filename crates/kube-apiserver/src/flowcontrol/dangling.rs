//! Tells each FlowSchema, in its status, whether its priority level exists.

use std::time::Duration;

use keelson_api::flowcontrol::v1::{FlowSchema, PriorityLevelConfiguration};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::TypedObject;
use keelson_apiserver::Result;
use keelson_apiserver::client::{Client, Event};
use keelson_apiserver::registry::now;
use serde_json::json;

use super::flow_schema::{DANGLING, dangling};
use super::upkeep::unless_raced;

const MANAGER: &str = "api-priority-and-fairness-config-consumer-v1";
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(super) async fn run(client: Client) {
    loop {
        if let Err(error) = follow(&client).await {
            tracing::warn!(%error, "cannot keep the status of FlowSchemas current");
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

async fn follow(client: &Client) -> Result<()> {
    let mut levels = client.api::<PriorityLevelConfiguration>().watch("").await?;
    // The schemas' own watch begins with all of them, which covers the levels that exist now.
    while levels.next_metadata().await.transpose()?.is_some_and(|event| event != Event::Listed) {}
    let schemas = client.api::<FlowSchema>();
    let mut changes = schemas.watch("").await?;
    loop {
        let concerned = tokio::select! {
            event = changes.next() => match event.transpose()? {
                Some(Event::Present(schema)) => vec![schema],
                Some(_) => continue,
                None => return Ok(()),
            },
            event = levels.next_metadata() => match event.transpose()? {
                Some(_) => schemas.list("").await?,
                None => return Ok(()),
            },
        };
        for schema in &concerned {
            unless_raced(report(client, schema).await)?;
        }
    }
}

async fn report(client: &Client, schema: &FlowSchema) -> Result<()> {
    let level = &schema.spec.priority_level_configuration.name;
    let (status, reason, finding) = match client.api::<PriorityLevelConfiguration>().cached().find("", level).await? {
        Some(_) => ("False", "Found", "and it exists"),
        None => ("True", "NotFound", "but there is no such object"),
    };
    let message =
        format!("This FlowSchema references the PriorityLevelConfiguration object named {} {finding}", quote(level));
    if dangling(schema)
        .is_some_and(|known| known.status == status && known.reason == reason && known.message == message)
    {
        return Ok(());
    }
    let name = &schema.metadata.name;
    let condition =
        json!({"type": DANGLING, "status": status, "reason": reason, "message": message, "lastTransitionTime": now()});
    let configuration = json!({
        "apiVersion": FlowSchema::API_VERSION,
        "kind": FlowSchema::KIND,
        "metadata": {"name": name},
        "status": {"conditions": [condition]},
    });
    client.api::<FlowSchema>().subresource("status").manager(MANAGER).apply("", name, configuration).await.map(drop)
}
