//! Defaults of `authorization.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::authorization::v1::{
    LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectRulesReview, SubjectAccessReview,
};

impl Defaults for LocalSubjectAccessReview {}

impl Defaults for SelfSubjectAccessReview {}

impl Defaults for SelfSubjectRulesReview {}

impl Defaults for SubjectAccessReview {}
