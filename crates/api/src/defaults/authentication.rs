//! Defaults of `authentication.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::authentication::v1::{SelfSubjectReview, TokenRequest, TokenReview};

impl Defaults for SelfSubjectReview {}

impl Defaults for TokenReview {}

impl Defaults for TokenRequest {
    fn set_defaults(&mut self) {
        self.spec.expiration_seconds.get_or_insert(60 * 60);
    }
}
