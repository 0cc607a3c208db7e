//! Defaults of `events.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

impl Defaults for crate::events::v1::Event {}
