//! ValidatingAdmissionPolicyBinding.

use async_trait::async_trait;
use keelson_api::admissionregistration::v1::{
    ParamRef, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding as Binding,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::LabelSelector;
use keelson_apimachinery::names;
use keelson_apimachinery::validation::{SelectorOptions, label_selector};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Hooks, Resource, Strategy};

use super::{matching, parameters};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};

pub(super) fn resource() -> Resource {
    let table = Table::<Binding>::named()
        .text("PolicyName", "The policy that it binds.", |binding| binding.spec.policy_name.clone())
        .text("ParamRef", "Which parameters the policy gets.", parameters_cell)
        .age();
    Resource::new("validatingadmissionpolicybindings", Main).hooks(Main).table(table)
}

struct Main;

impl Strategy for Main {
    type Object = Binding;

    fn prepare_create(&self, new: &mut Binding, _: &Context) {
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut Binding, old: &Binding, _: &Context) {
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &Binding, _: Option<&Binding>, _: &Context, errors: &mut FieldErrors) {
        let (path, spec) = (FieldPath::root("spec"), &new.spec);
        errors.required_format(path.child("policyName"), &spec.policy_name, names::dns1123_subdomain);
        if let Some(reference) = &spec.param_ref {
            param_ref(path.child("paramRef"), reference, errors);
        }
        if let Some(resources) = &spec.match_resources {
            matching::match_resources(path.child("matchResources"), resources, errors);
        }
        actions(path.child("validationActions"), &spec.validation_actions, errors);
    }
}

#[async_trait]
impl Hooks for Main {
    type Object = Binding;

    async fn validate(&self, new: &Binding, _: Option<&Binding>, context: &Context, errors: &mut FieldErrors) {
        let Some(reference) = new.spec.param_ref.as_ref().filter(|_| errors.is_empty()) else { return };
        let policy = context.client().api::<ValidatingAdmissionPolicy>().get("", &new.spec.policy_name).await;
        let kind = policy.ok().and_then(|policy| policy.spec.param_kind);
        let verb = if reference.name.is_empty() { "list" } else { "get" };
        if !parameters::may_read(context, kind.as_deref(), verb, &reference.namespace, &reference.name).await {
            let user = &context.user().name;
            let why = format!(r#"user {user} does not have "{verb}" permission on the object referenced by paramRef"#);
            errors.forbidden(FieldPath::root("spec.paramRef"), why);
        }
    }
}

fn param_ref(path: FieldPath<'_>, reference: &ParamRef, errors: &mut FieldErrors) {
    errors.format(path.child("name"), &reference.name, names::path_segment_name);
    if let Some(selector) = &reference.selector {
        label_selector(path.child("selector"), selector, SelectorOptions::default(), errors);
        let has_both = !reference.name.is_empty();
        errors.all_forbidden(
            path,
            &[("name", has_both), ("selector", has_both)],
            "name and selector are mutually exclusive",
        );
    } else if reference.name.is_empty() {
        errors.required(path, "one of name or selector must be specified");
    }
    let action = reference.parameter_not_found_action.as_deref().unwrap_or_default();
    errors.required_one_of(path.child("parameterNotFoundAction"), action, &["Deny", "Allow"]);
}

fn actions(path: FieldPath<'_>, actions: &[String], errors: &mut FieldErrors) {
    let mut seen = Seen::new();
    each(path, actions, |path, action| {
        errors.one_of(path, action, &["Audit", "Deny", "Warn"]);
        if !seen.insert(action.as_str()) {
            errors.duplicate(path, action);
        }
    });
    if actions.is_empty() {
        errors.required(path, "at least one validation action is required");
    } else if seen.contains(&"Deny") && seen.contains(&"Warn") {
        errors.invalid(path, actions, "must not contain both Deny and Warn, which would report each failure twice");
    }
}

fn parameters_cell(binding: &Binding) -> String {
    match binding.spec.param_ref.as_deref() {
        None => "<unset>".into(),
        Some(ParamRef { selector: Some(selector), .. }) => as_go_value(selector),
        Some(ParamRef { namespace, name, .. }) => {
            format!("{}/{name}", if namespace.is_empty() { "*" } else { namespace })
        }
    }
}

/// Upstream's table shows the selector's debugging form.
fn as_go_value(selector: &LabelSelector) -> String {
    let labels: String = selector.match_labels.iter().map(|(key, value)| format!("{key}: {value},")).collect();
    let requirements = selector.match_expressions.iter().map(|it| {
        format!(
            "LabelSelectorRequirement{{Key:{},Operator:{},Values:[{}],}},",
            it.key,
            it.operator,
            it.values.join(" ")
        )
    });
    let requirements: String = requirements.collect();
    format!(
        "&LabelSelector{{MatchLabels:map[string]string{{{labels}}},MatchExpressions:[]LabelSelectorRequirement{{{requirements}}},}}"
    )
}
