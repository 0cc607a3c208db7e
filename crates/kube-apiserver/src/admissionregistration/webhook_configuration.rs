//! MutatingWebhookConfiguration and ValidatingWebhookConfiguration.

use std::collections::HashSet;

use keelson_api::admissionregistration::v1::{
    MutatingWebhook, MutatingWebhookConfiguration, ValidatingWebhookConfiguration, WebhookClientConfig,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::LabelSelector;
use keelson_apimachinery::names;
use keelson_apimachinery::validation::SelectorOptions;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use keelson_apiserver::{Context, outgoing};
use keelson_cel::Environment;

use super::expressions::Compiler;
use super::{FAILURE_POLICIES, matching};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};

const REVIEW_VERSIONS: &[&str] = &["v1", "v1beta1"];
const HARMLESS: &[&str] = &["None", "NoneOnDryRun"];
const ANY_SIDE_EFFECTS: &[&str] = &["None", "NoneOnDryRun", "Some", "Unknown"];

macro_rules! configuration {
    ($resource:ident, $plural:literal, $strategy:ident, $kind:ty) => {
        pub(super) fn $resource() -> Resource {
            let table =
                Table::<$kind>::named().integer("Webhooks", "How many webhooks it has.", |it| it.webhooks.len() as i64);
            Resource::new($plural, $strategy).table(table.age())
        }

        struct $strategy;

        impl Strategy for $strategy {
            type Object = $kind;

            fn prepare_create(&self, new: &mut $kind, _: &Context) {
                new.metadata.generation = 1;
            }

            fn prepare_update(&self, new: &mut $kind, old: &$kind, _: &Context) {
                new.metadata.generation += i64::from(new.webhooks != old.webhooks);
            }

            fn validate(&self, new: &$kind, old: Option<&$kind>, _: &Context, errors: &mut FieldErrors) {
                let all = |it: &$kind| Vec::from_iter(it.webhooks.iter().cloned().map(MutatingWebhook::from));
                webhooks(&all(new), &old.map(all).unwrap_or_default(), errors);
            }
        }
    };
}

configuration!(mutating, "mutatingwebhookconfigurations", Mutating, MutatingWebhookConfiguration);
configuration!(validating, "validatingwebhookconfigurations", Validating, ValidatingWebhookConfiguration);

/// An object that was stored through an older version of the API may go on breaking the rules that it already breaks.
struct Leniency {
    side_effects: &'static [&'static str],
    unknown_review_versions: bool,
    repeated_names: bool,
    selectors: SelectorOptions,
}

impl Leniency {
    fn of(old: &[MutatingWebhook]) -> Self {
        let is_harmless =
            |webhook: &MutatingWebhook| HARMLESS.contains(&webhook.side_effects.as_deref().unwrap_or_default());
        let mut names = Seen::new();
        let mut options = old.iter().flat_map(selectors).map(SelectorOptions::for_update);
        Self {
            side_effects: if old.iter().all(is_harmless) { HARMLESS } else { ANY_SIDE_EFFECTS },
            unknown_review_versions: !old.iter().all(|webhook| has_known_version(&webhook.admission_review_versions)),
            repeated_names: !old.iter().all(|webhook| names.insert(&webhook.name)),
            selectors: options.find(|options| *options != SelectorOptions::default()).unwrap_or_default(),
        }
    }
}

fn selectors(webhook: &MutatingWebhook) -> [Option<&LabelSelector>; 2] {
    [webhook.namespace_selector.as_deref(), webhook.object_selector.as_deref()]
}

fn has_known_version(versions: &[String]) -> bool {
    versions.iter().any(|version| REVIEW_VERSIONS.contains(&version.as_str()))
}

fn webhooks(new: &[MutatingWebhook], old: &[MutatingWebhook], errors: &mut FieldErrors) {
    let stored: HashSet<&str> = old.iter().flat_map(|it| &it.match_conditions).map(|it| it.expression.trim()).collect();
    let compiler = Compiler { environment: Environment::admission().with_authorizer(), stored: &stored };
    let (leniency, mut seen) = (Leniency::of(old), Seen::new());
    each(FieldPath::root("webhooks"), new, |path, webhook| {
        settings(path, webhook, &leniency, errors);
        client_config(path.child("clientConfig"), &webhook.client_config, errors);
        compiler.match_conditions(path.child("matchConditions"), &webhook.match_conditions, errors);
        review_versions(path.child("admissionReviewVersions"), &webhook.admission_review_versions, &leniency, errors);
        if !leniency.repeated_names && !webhook.name.is_empty() && !seen.insert(&webhook.name) {
            errors.duplicate(path.child("name"), &webhook.name);
        }
    });
}

fn settings(path: FieldPath<'_>, webhook: &MutatingWebhook, leniency: &Leniency, errors: &mut FieldErrors) {
    names::fully_qualified_name(path.child("name"), &webhook.name, errors);
    each(path.child("rules"), &webhook.rules, |path, rule| matching::rule(path, rule, errors));
    errors.optional_one_of(path.child("failurePolicy"), webhook.failure_policy.as_deref(), FAILURE_POLICIES);
    matching::match_policy(path, webhook.match_policy.as_deref(), errors);
    match &webhook.side_effects {
        Some(side_effects) => errors.one_of(path.child("sideEffects"), side_effects, leniency.side_effects),
        None => errors.required(
            path.child("sideEffects"),
            format_args!("must specify one of {}", leniency.side_effects.join(", ")),
        ),
    }
    if let Some(seconds) = webhook.timeout_seconds.filter(|seconds| !(1..=30).contains(seconds)) {
        errors.invalid(path.child("timeoutSeconds"), seconds, "the timeout value must be between 1 and 30 seconds");
    }
    matching::selectors(path, selectors(webhook), leniency.selectors, errors);
    errors.optional_one_of(
        path.child("reinvocationPolicy"),
        webhook.reinvocation_policy.as_deref(),
        &["IfNeeded", "Never"],
    );
}

fn client_config(path: FieldPath<'_>, config: &WebhookClientConfig, errors: &mut FieldErrors) {
    match (&config.url, &config.service) {
        (Some(url), None) => outgoing::validate_url(path.child("url"), url, errors),
        (None, Some(service)) => {
            let (url_path, port) = (service.path.as_deref(), service.port.unwrap_or_default());
            // Upstream swaps the two, and so names the wrong one when just one is missing.
            outgoing::validate_service(
                path.child("service"),
                &service.name,
                &service.namespace,
                url_path,
                port,
                errors,
            );
        }
        _ => errors.required(path, "exactly one of url or service is required"),
    }
}

fn review_versions(path: FieldPath<'_>, versions: &[String], leniency: &Leniency, errors: &mut FieldErrors) {
    let (known, mut seen) = (REVIEW_VERSIONS.join(", "), Seen::new());
    each(path, versions, |path, version| match seen.insert(version) {
        true => errors.format(path, version, names::dns1035_label),
        false => errors.invalid(path, version, "duplicate version"),
    });
    if versions.is_empty() {
        errors.required(path, format_args!("must specify one of {known}"));
    } else if !leniency.unknown_review_versions && !has_known_version(versions) {
        errors.invalid(path, versions, format_args!("must include at least one of {known}"));
    }
}
