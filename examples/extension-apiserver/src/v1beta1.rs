//! The earlier version, which gives a pool's size and not its last port.

use keelson_apimachinery::meta::{ObjectMeta, TypeMeta};
use keelson_apimachinery::reflect::Reflect;
use keelson_apimachinery::scheme::{Convert, Defaults};

use crate::v1;

#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(object, package = "com.example.pools.v1beta1", api_version = "pools.example.com/v1beta1", kind = "PortPool")]
pub(crate) struct PortPool {
    #[reflect(inline)]
    types: TypeMeta,
    #[reflect(name = "metadata", tag = 1)]
    metadata: ObjectMeta,
    #[reflect(name = "spec", tag = 2, required)]
    spec: PortPoolSpec,
}

#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(package = "com.example.pools.v1beta1")]
struct PortPoolSpec {
    #[reflect(name = "start", tag = 1, required)]
    start: i32,
    #[reflect(name = "size", tag = 2, required)]
    size: i32,
    #[reflect(name = "protocol", tag = 3, omit_empty)]
    protocol: String,
}

impl Defaults for PortPool {
    fn set_defaults(&mut self) {
        if self.spec.protocol.is_empty() {
            self.spec.protocol = "TCP".into();
        }
    }
}

/// Conversion comes before validation, so it must take any numbers.
impl Convert<v1::PortPool> for PortPool {
    fn into_hub(self) -> v1::PortPool {
        let PortPoolSpec { start, size, protocol } = self.spec;
        let spec = v1::PortPoolSpec { first: start, last: start.saturating_add(size).saturating_sub(1), protocol };
        v1::PortPool { types: self.types, metadata: self.metadata, spec }
    }

    fn from_hub(hub: v1::PortPool) -> Self {
        let v1::PortPoolSpec { first, last, protocol } = hub.spec;
        let spec = PortPoolSpec { start: first, size: last.saturating_sub(first).saturating_add(1), protocol };
        Self { types: hub.types, metadata: hub.metadata, spec }
    }
}
