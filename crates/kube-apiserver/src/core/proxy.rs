//! The subresources that pass a request on to a node, a service or a pod.

use keelson_apimachinery::reflect::{Described, Reflect};
use keelson_apiserver::registry::{Resource, Stream};

use crate::unimplemented::Unimplemented;

#[derive(Default, Reflect)]
struct ProxyOptions {
    #[reflect(name = "path", tag = 1, omit_empty)]
    path: String,
}

/// The subresource at `path`, whose options have the kind `kind`.
pub(super) fn resource(path: &str, kind: &'static str) -> Resource {
    let methods = &["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
    let stream = Stream { kind, options: ProxyOptions::TYPE.struct_info(), methods, has_subpath: true };
    Resource::connect("v1", path, stream, Unimplemented)
}
