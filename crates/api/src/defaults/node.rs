//! Defaults of `node.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::node::v1::RuntimeClass;

impl Defaults for RuntimeClass {}
