//! Defaults of `policy`.

use keelson_apimachinery::scheme::Defaults;

use crate::policy::v1::{Eviction, PodDisruptionBudget};

impl Defaults for Eviction {}

impl Defaults for PodDisruptionBudget {}
