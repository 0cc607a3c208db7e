//! Carries out what `deployments/rollback` has recorded, from the template of the earlier ReplicaSet.

use keelson_api::apps::v1::{Deployment, ReplicaSet};
use keelson_api::core::v1::{Event, EventSource, ObjectReference};
use keelson_apimachinery::meta::{ObjectMeta, TypedObject};
use keelson_apiserver::Result;
use keelson_apiserver::client::Client;
use keelson_apiserver::registry::now;
use keelson_removed_api::ROLLBACK_TO;

use super::MANAGER;
use super::queue::{Progress, Queue};

const REVISION: &str = "deployment.kubernetes.io/revision";
/// The annotations that describe one object, and so are not copied from a ReplicaSet to its Deployment.
const OWN_ANNOTATIONS: [&str; 6] = [
    REVISION,
    ROLLBACK_TO,
    "deployment.kubernetes.io/desired-replicas",
    "deployment.kubernetes.io/max-replicas",
    "deployment.kubernetes.io/revision-history",
    "kubectl.kubernetes.io/last-applied-configuration",
];

pub(super) async fn run(client: Client) {
    let Ok(head) = client.head() else { return };
    let is_served = head.group_versions().iter().any(|served| served.endpoint("deployments", "rollback").is_some());
    drop(head);
    if is_served {
        let queue = Queue::default();
        let key =
            |it: ObjectMeta| it.annotations.contains_key(ROLLBACK_TO).then(|| format!("{}/{}", it.namespace, it.name));
        tokio::join!(
            queue.follow(client.api::<Deployment>(), key),
            queue.work("deployment-rollback", |key| roll_back(&client, key)),
        );
    }
}

async fn roll_back(client: &Client, key: String) -> Result<Progress> {
    let (deployments, (namespace, name)) =
        (client.api::<Deployment>().manager(MANAGER), key.split_once('/').unwrap_or_default());
    // A paused Deployment keeps the request until it is resumed.
    let found = deployments.find(namespace, name).await?.filter(|deployment| !deployment.spec.paused);
    let Some(mut deployment) = found else { return Ok(Progress::Done) };
    let Some(wanted) = deployment.metadata.annotations.remove(ROLLBACK_TO) else { return Ok(Progress::Done) };
    let sets = client.api::<ReplicaSet>().list(namespace).await?;
    let outcome = match earlier_set(&deployment, sets, wanted.parse().unwrap_or(0)) {
        Some((revision, set)) => restore(&mut deployment, revision, set),
        None => ("Warning", "RollbackRevisionNotFound", "Unable to find the revision to rollback to.".into()),
    };
    let deployment = deployments.update(deployment).await?;
    if let Err(error) = client.api::<Event>().manager(MANAGER).create(event(&deployment.metadata, outcome)).await {
        tracing::warn!(key, reason = error.status().reason, "Could not record the event of a rollback");
    }
    Ok(Progress::Done)
}

/// The Deployment's ReplicaSet of this revision or, given 0, of the last but one.
fn earlier_set(deployment: &Deployment, sets: Vec<ReplicaSet>, wanted: i64) -> Option<(i64, ReplicaSet)> {
    let is_own = |set: &ReplicaSet| {
        let mut owners = set.metadata.owner_references.iter();
        owners.any(|owner| owner.uid == deployment.metadata.uid && owner.controller == Some(true))
    };
    let numbered = |set: ReplicaSet| Some((set.metadata.annotations.get(REVISION)?.parse::<i64>().ok()?, set));
    let mut history: Vec<_> = sets.into_iter().filter(is_own).filter_map(numbered).collect();
    history.sort_by_key(|(revision, _)| *revision);
    match wanted {
        0 => history.into_iter().nth_back(1),
        _ => history.into_iter().find(|(revision, _)| *revision == wanted),
    }
}

/// An event's type, reason and message.
type Outcome = (&'static str, &'static str, String);

fn restore(deployment: &mut Deployment, revision: i64, mut set: ReplicaSet) -> Outcome {
    set.spec.template.metadata.labels.remove("pod-template-hash");
    let name = &deployment.metadata.name;
    if set.spec.template == deployment.spec.template {
        let message = format!("The rollback revision contains the same template as current deployment {name:?}");
        return ("Warning", "RollbackTemplateUnchanged", message);
    }
    let message = format!("Rolled back deployment {name:?} to revision {revision}");
    deployment.spec.template = set.spec.template;
    let (annotations, is_own) =
        (&mut deployment.metadata.annotations, |key: &String| OWN_ANNOTATIONS.contains(&&**key));
    annotations.retain(|key, _| is_own(key));
    annotations.extend(set.metadata.annotations.into_iter().filter(|(key, _)| !is_own(key)));
    ("Normal", "DeploymentRollback", message)
}

fn event(deployment: &ObjectMeta, (type_, reason, message): Outcome) -> Event {
    let ObjectMeta { name, namespace, uid, .. } = deployment.clone();
    let (api_version, kind) = (Deployment::API_VERSION.into(), Deployment::KIND.into());
    Event {
        metadata: ObjectMeta {
            generate_name: format!("{name}."),
            namespace: namespace.clone(),
            ..ObjectMeta::default()
        },
        involved_object: ObjectReference { api_version, kind, name, namespace, uid, ..ObjectReference::default() },
        source: EventSource { component: "deployment-controller".into(), ..EventSource::default() },
        first_timestamp: now(),
        last_timestamp: now(),
        count: 1,
        type_: type_.into(),
        reason: reason.into(),
        message,
        ..Event::default()
    }
}
