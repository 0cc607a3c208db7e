//! Label selectors as objects hold them.

use super::{Operator, Requirement, Selector, SelectorError};
use crate::meta::{LabelSelector, LabelSelectorRequirement};

/// An empty selector selects everything. What an absent one selects is for its field to say.
impl TryFrom<&LabelSelector> for Selector {
    type Error = SelectorError;

    fn try_from(selector: &LabelSelector) -> Result<Self, SelectorError> {
        let labels = selector.match_labels.iter();
        labels
            .map(|(key, value)| Requirement::new(key, Operator::Equals, vec![value.clone()]))
            .chain(selector.match_expressions.iter().map(requirement))
            .collect()
    }
}

fn requirement(expression: &LabelSelectorRequirement) -> Result<Requirement, SelectorError> {
    let operator = match expression.operator.as_str() {
        "In" => Operator::In,
        "NotIn" => Operator::NotIn,
        "Exists" => Operator::Exists,
        "DoesNotExist" => Operator::DoesNotExist,
        other => return Err(SelectorError::UnknownOperator(other.to_owned())),
    };
    Requirement::new(&expression.key, operator, expression.values.clone())
}

/// A selector as a table shows it: its text, `<none>` if it is absent or empty, or `<error>`.
pub fn format_label_selector(selector: Option<&LabelSelector>) -> String {
    match selector.map(Selector::try_from) {
        Some(Err(_)) => "<error>".to_owned(),
        Some(Ok(selector)) if !selector.is_empty() => selector.to_string(),
        _ => "<none>".to_owned(),
    }
}
