//! The plugins that keep pods off nodes that are not ready, and for a while on nodes that stop being so.

use async_trait::async_trait;
use keelson_api::core::v1::{Node, Pod, Taint, Toleration};
use keelson_apimachinery::meta::Object;
use keelson_apiserver::Result;
use keelson_apiserver::admission::{Admission, Attributes};

use super::request::{creates, typed_mut, writes};

const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

/// A new node is tainted until a controller has seen its conditions.
pub(super) struct TaintNodesByCondition;

#[async_trait]
impl Admission for TaintNodesByCondition {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        creates(request, "", "nodes")
    }

    async fn mutate(&self, _: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let Some(Node { spec, .. }) = typed_mut(object) else { return Ok(()) };
        if !spec.taints.iter().any(|taint| taint.key == NOT_READY && taint.effect == "NoSchedule") {
            spec.taints.push(Taint { key: NOT_READY.into(), effect: "NoSchedule".into(), ..Taint::default() });
        }
        Ok(())
    }
}

/// How long a pod that says nothing of it stays on a node in each state.
pub(super) struct DefaultTolerationSeconds {
    pub(super) not_ready: i64,
    pub(super) unreachable: i64,
}

#[async_trait]
impl Admission for DefaultTolerationSeconds {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        writes(request, "", "pods")
    }

    async fn mutate(&self, _: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let Some(Pod { spec, .. }) = typed_mut(object) else { return Ok(()) };
        for (key, seconds) in [(NOT_READY, self.not_ready), (UNREACHABLE, self.unreachable)] {
            let covers = |it: &Toleration| [key, ""].contains(&&*it.key) && matches!(&*it.effect, "NoExecute" | "");
            if !spec.tolerations.iter().any(covers) {
                spec.tolerations.push(Toleration {
                    key: key.into(),
                    operator: "Exists".into(),
                    effect: "NoExecute".into(),
                    toleration_seconds: Some(seconds),
                    ..Toleration::default()
                });
            }
        }
        Ok(())
    }
}
