//! The hub version, which the rules see and the store holds.

use keelson_apimachinery::meta::{ObjectMeta, TypeMeta};
use keelson_apimachinery::reflect::Reflect;
use keelson_apimachinery::scheme::Defaults;

/// A range of ports. The derive gives it JSON, protobuf by its tags, patches, field ownership and OpenAPI.
#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(object, package = "com.example.pools.v1", api_version = "pools.example.com/v1", kind = "PortPool")]
pub(crate) struct PortPool {
    #[reflect(inline)]
    pub(crate) types: TypeMeta,
    #[reflect(name = "metadata", tag = 1)]
    pub(crate) metadata: ObjectMeta,
    #[reflect(name = "spec", tag = 2, required)]
    pub(crate) spec: PortPoolSpec,
}

#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(package = "com.example.pools.v1")]
pub(crate) struct PortPoolSpec {
    #[reflect(name = "first", tag = 1, required)]
    pub(crate) first: i32,
    #[reflect(name = "last", tag = 2, required)]
    pub(crate) last: i32,
    #[reflect(name = "protocol", tag = 3, omit_empty)]
    pub(crate) protocol: String,
}

impl Defaults for PortPool {
    fn set_defaults(&mut self) {
        if self.spec.protocol.is_empty() {
            self.spec.protocol = "TCP".into();
        }
    }
}
