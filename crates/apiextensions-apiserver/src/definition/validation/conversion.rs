//! `spec.conversion`.

use std::collections::HashSet;

use keelson_api::apiextensions::v1::{CustomResourceDefinitionSpec as Spec, WebhookClientConfig};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names::dns1035_label;
use keelson_apiserver::outgoing::{is_ca_bundle, validate_service, validate_url};

use super::Leniency;
use crate::resource::REVIEW_VERSIONS;

fn client_config(spec: &Spec) -> Option<&WebhookClientConfig> {
    spec.conversion.as_ref()?.webhook.as_ref()?.client_config.as_deref()
}

fn review_versions(spec: &Spec) -> &[String] {
    let webhook = spec.conversion.as_ref().and_then(|conversion| conversion.webhook.as_ref());
    webhook.map_or(&[], |webhook| &webhook.conversion_review_versions)
}

/// Whether there is a CA bundle with which the webhook cannot be called.
pub(crate) fn has_invalid_ca_bundle(spec: &Spec) -> bool {
    client_config(spec).is_some_and(|config| !is_ca_bundle(&config.ca_bundle))
}

pub(super) fn has_only_unknown_review_versions(spec: &Spec) -> bool {
    let versions = review_versions(spec);
    !versions.is_empty() && !versions.iter().any(|version| REVIEW_VERSIONS.contains(&version.as_str()))
}

pub(super) fn validate(path: FieldPath<'_>, spec: &Spec, leniency: &Leniency<'_>, errors: &mut FieldErrors) {
    let Some(strategy) = spec.conversion.as_ref().map(|conversion| conversion.strategy.as_str()) else { return };
    if spec.preserve_unknown_fields && strategy != "None" {
        errors.invalid(path.child("strategy"), strategy, "must be None if spec.preserveUnknownFields is true");
    }
    errors.required_one_of(path.child("strategy"), strategy, &["None", "Webhook"]);
    let (config_path, versions_path) = (path.child("webhookClientConfig"), path.child("conversionReviewVersions"));
    if strategy != "Webhook" {
        for (path, is_set) in
            [(config_path, client_config(spec).is_some()), (versions_path, !review_versions(spec).is_empty())]
        {
            if is_set {
                errors.forbidden(path, "should not be set when strategy is not set to Webhook");
            }
        }
        return;
    }
    match client_config(spec) {
        Some(config) => validate_client_config(config_path, config, leniency, errors),
        None => errors.required(config_path, "required when strategy is set to Webhook"),
    }
    validate_review_versions(versions_path, review_versions(spec), errors);
    if has_only_unknown_review_versions(spec) && !leniency.unknown_review_versions {
        let detail = format!("must include at least one of {}", REVIEW_VERSIONS.join(", "));
        errors.invalid(versions_path, review_versions(spec), detail);
    }
}

fn validate_client_config(
    path: FieldPath<'_>,
    config: &WebhookClientConfig,
    leniency: &Leniency<'_>,
    errors: &mut FieldErrors,
) {
    match (&config.url, &config.service) {
        (Some(url), None) => validate_url(path.child("url"), url, errors),
        (None, Some(service)) => {
            let (url_path, port) = (service.path.as_deref(), service.port.unwrap_or_default());
            // Upstream swaps the two, and so names the wrong one when just one is missing.
            validate_service(path.child("service"), &service.name, &service.namespace, url_path, port, errors);
        }
        _ => errors.required(path, "exactly one of url or service is required"),
    }
    if !leniency.invalid_ca_bundle && !is_ca_bundle(&config.ca_bundle) {
        let detail = "unable to load root certificates: unable to parse bytes as PEM block";
        errors.invalid(path.child("caBundle"), String::from_utf8_lossy(&config.ca_bundle), detail);
    }
}

fn validate_review_versions(path: FieldPath<'_>, versions: &[String], errors: &mut FieldErrors) {
    if versions.is_empty() {
        errors.required(path, "");
    }
    let mut seen = HashSet::new();
    for (index, version) in versions.iter().enumerate() {
        if seen.insert(version) {
            errors.check(path.index(index), version, dns1035_label(version));
        } else {
            errors.invalid(path.index(index), version, "duplicate version");
        }
    }
}
