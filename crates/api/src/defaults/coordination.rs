//! Defaults of `coordination.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::coordination::v1::Lease;

impl Defaults for Lease {}
