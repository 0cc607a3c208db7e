//! Puts the question of an access review to the authorizer.

use keelson_api::authorization::v1::{
    FieldSelectorAttributes, LabelSelectorAttributes, NonResourceAttributes, ResourceAttributes,
    SelfSubjectAccessReviewSpec, SubjectAccessReviewSpec, SubjectAccessReviewStatus,
};
use keelson_apimachinery::meta::LabelSelector;
use keelson_apimachinery::selector::{FieldRequirement, FieldSelector, Selector};
use keelson_apiserver::Context;
use keelson_apiserver::authentication::User;
use keelson_apiserver::authorization::{Attributes, Verdict};

/// What someone may want to do. A valid one has exactly one of the two.
#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub(super) resource: Option<&'a ResourceAttributes>,
    pub(super) path: Option<&'a NonResourceAttributes>,
}

impl<'a> From<&'a SubjectAccessReviewSpec> for Question<'a> {
    fn from(spec: &'a SubjectAccessReviewSpec) -> Self {
        Self { resource: spec.resource_attributes.as_deref(), path: spec.non_resource_attributes.as_deref() }
    }
}

impl<'a> From<&'a SelfSubjectAccessReviewSpec> for Question<'a> {
    fn from(spec: &'a SelfSubjectAccessReviewSpec) -> Self {
        Self { resource: spec.resource_attributes.as_deref(), path: spec.non_resource_attributes.as_deref() }
    }
}

/// The part of a selector that could be read, as text.
#[derive(Default)]
struct Readable {
    text: String,
    is_partial: bool,
}

impl Question<'_> {
    pub(super) async fn answer(self, user: &User, context: &Context) -> SubjectAccessReviewStatus {
        let fields = self.resource.and_then(|asked| asked.field_selector.as_deref()).map(fields).unwrap_or_default();
        let labels = self.resource.and_then(|asked| asked.label_selector.as_deref()).map(labels).unwrap_or_default();
        let attributes = match self.resource {
            Some(asked) => {
                let mut attributes = Attributes::new(user, &asked.verb, &asked.group, &asked.resource)
                    .at_version(if asked.version.is_empty() { "*" } else { &asked.version })
                    .for_object(&asked.namespace, &asked.name);
                attributes.subresource = &asked.subresource;
                attributes.field_selector = &fields.text;
                attributes.label_selector = &labels.text;
                attributes
            }
            None => {
                let (verb, path) = self.path.map(|asked| (&*asked.verb, &*asked.path)).unwrap_or_default();
                let mut attributes = Attributes::new(user, verb, "", "");
                attributes.path = Some(path);
                attributes
            }
        };
        let decision = context.authorizer().authorize(&attributes).await;
        let partial =
            [("fieldSelector", &fields), ("labelSelector", &labels)].into_iter().filter(|(_, read)| read.is_partial);
        let remarks = partial.map(|(name, read)| {
            let extent = if read.text.is_empty() { "" } else { "partially " };
            format!("spec.resourceAttributes.{name} {extent}ignored due to parse error")
        });
        SubjectAccessReviewStatus {
            allowed: decision.verdict == Verdict::Allow,
            denied: decision.verdict == Verdict::Deny,
            reason: decision.reason,
            evaluation_error: decision.error.into_iter().chain(remarks).collect::<Vec<_>>().join("; "),
        }
    }
}

fn fields(given: &FieldSelectorAttributes) -> Readable {
    if given.requirements.is_empty() {
        return raw(given.raw_selector.parse::<FieldSelector>().is_ok(), &given.raw_selector);
    }
    let readable =
        given.requirements.iter().filter_map(|requirement| match (&*requirement.operator, &*requirement.values) {
            (operator @ ("In" | "NotIn"), [value]) if !requirement.key.contains([',', '=', '!', '\\']) => {
                Some(FieldRequirement {
                    field: requirement.key.clone(),
                    negated: operator == "NotIn",
                    value: value.clone(),
                })
            }
            _ => None,
        });
    let selector: FieldSelector = readable.collect();
    Readable { text: selector.to_string(), is_partial: selector.requirements().len() < given.requirements.len() }
}

fn labels(given: &LabelSelectorAttributes) -> Readable {
    if given.requirements.is_empty() {
        return raw(given.raw_selector.parse::<Selector>().is_ok(), &given.raw_selector);
    }
    let readable = given.requirements.iter().filter_map(|requirement| {
        let alone = LabelSelector { match_expressions: vec![requirement.clone()], ..LabelSelector::default() };
        Some(Selector::try_from(&alone).ok()?.to_string())
    });
    let texts: Vec<_> = readable.collect();
    Readable { text: texts.join(","), is_partial: texts.len() < given.requirements.len() }
}

fn raw(is_valid: bool, text: &str) -> Readable {
    Readable { text: if is_valid { text.into() } else { String::new() }, is_partial: !is_valid }
}
