//! Label selectors, and how they match.

use std::collections::BTreeMap;
use std::fmt;

use super::SelectorError;
use crate::field::{FieldErrors, FieldPath};
use crate::names;

/// How a [`Requirement`] relates a label to its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operator {
    /// `key=value`.
    Equals,
    /// `key==value`.
    DoubleEquals,
    /// `key!=value`, which an absent label meets.
    NotEquals,
    /// `key in (a,b)`.
    In,
    /// `key notin (a,b)`, which an absent label meets.
    NotIn,
    /// `key`.
    Exists,
    /// `!key`.
    DoesNotExist,
    /// `key>1`.
    GreaterThan,
    /// `key<1`.
    LessThan,
}

impl Operator {
    /// The rule that `count` values break, if any.
    fn rule_against(self, count: usize) -> Option<&'static str> {
        let (met, rule) = match self {
            Self::In | Self::NotIn => (count > 0, "for 'in', 'notin' operators, values set can't be empty"),
            Self::Equals | Self::DoubleEquals | Self::NotEquals => {
                (count == 1, "exact-match compatibility requires one single value")
            }
            Self::Exists | Self::DoesNotExist => (count == 0, "values set must be empty for exists and does not exist"),
            Self::GreaterThan | Self::LessThan => {
                (count == 1, "for 'Gt', 'Lt' operators, exactly one value is required")
            }
        };
        (!met).then_some(rule)
    }
}

/// One condition on one label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    key: String,
    operator: Operator,
    /// Sorted, so that a long list is searched quickly.
    values: Vec<String>,
}

/// Records `messages` as one fault.
pub(super) fn report(path: FieldPath<'_>, value: &str, messages: &[String], errors: &mut FieldErrors) {
    if !messages.is_empty() {
        errors.invalid(path, value, messages.join("; "));
    }
}

impl Requirement {
    /// A requirement whose key and values are checked.
    pub fn new(key: impl Into<String>, operator: Operator, mut values: Vec<String>) -> Result<Self, SelectorError> {
        let (key, path) = (key.into(), FieldPath::empty());
        let mut errors = FieldErrors::new();
        report(path.child("key"), &key, &names::qualified_name(&key), &mut errors);
        let path = path.child("values");
        if let Some(rule) = operator.rule_against(values.len()) {
            errors.invalid(path, Some(&values).filter(|values| !values.is_empty()), rule);
        }
        if matches!(operator, Operator::GreaterThan | Operator::LessThan) {
            for (index, value) in values.iter().enumerate().filter(|(_, value)| value.parse::<i64>().is_err()) {
                errors.invalid(path.index(index), value, "for 'Gt', 'Lt' operators, the value must be an integer");
            }
        }
        // Each of these messages repeats the key, so an overlong one is cut.
        let shown_key = &key[..key.floor_char_boundary(names::MAX_SUBDOMAIN_LENGTH + 1 + names::MAX_LABEL_LENGTH)];
        for (index, value) in values.iter().enumerate() {
            report(path.index(index).key(shown_key), value, &names::label_value(value), &mut errors);
        }
        errors.into_result()?;
        values.sort_unstable();
        Ok(Self { key, operator, values })
    }

    /// The label's key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The relation.
    pub fn operator(&self) -> Operator {
        self.operator
    }

    /// The values, sorted.
    pub fn values(&self) -> &[String] {
        &self.values
    }

    /// Whether a label with this value, or an absent one, meets the requirement.
    pub fn allows(&self, value: Option<&str>) -> bool {
        let listed =
            || value.is_some_and(|value| self.values.binary_search_by(|known| known.as_str().cmp(value)).is_ok());
        let order = || Some(value?.parse::<i64>().ok()?.cmp(&self.values.first()?.parse().ok()?));
        match self.operator {
            Operator::Equals | Operator::DoubleEquals | Operator::In => listed(),
            Operator::NotEquals | Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::GreaterThan => order().is_some_and(|order| order.is_gt()),
            Operator::LessThan => order().is_some_and(|order| order.is_lt()),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, values) = (&self.key, self.values.join(","));
        match self.operator {
            Operator::Equals => write!(f, "{key}={values}"),
            Operator::DoubleEquals => write!(f, "{key}=={values}"),
            Operator::NotEquals => write!(f, "{key}!={values}"),
            Operator::In => write!(f, "{key} in ({values})"),
            Operator::NotIn => write!(f, "{key} notin ({values})"),
            Operator::Exists => f.write_str(key),
            Operator::DoesNotExist => write!(f, "!{key}"),
            Operator::GreaterThan => write!(f, "{key}>{values}"),
            Operator::LessThan => write!(f, "{key}<{values}"),
        }
    }
}

/// Requirements that labels must all meet. The default has none, and selects everything.
///
/// ```
/// use keelson_apimachinery::selector::Selector;
///
/// let selector: Selector = "tier notin (db), app = web".parse()?;
/// assert_eq!(selector.to_string(), "app=web,tier notin (db)");
/// assert!(selector.matches(|key| (key == "app").then_some("web")));
/// # Ok::<(), keelson_apimachinery::selector::SelectorError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector {
    requirements: Vec<Requirement>,
}

impl Selector {
    /// Selects objects that have all of `labels`, which are not checked.
    pub fn from_labels(labels: &BTreeMap<String, String>) -> Self {
        let equals = |(key, value): (&String, &String)| Requirement {
            key: key.clone(),
            operator: Operator::Equals,
            values: vec![value.clone()],
        };
        labels.iter().map(equals).collect()
    }

    /// Whether this selects everything.
    pub fn is_empty(&self) -> bool {
        self.requirements.is_empty()
    }

    /// The requirements, sorted by key.
    pub fn requirements(&self) -> &[Requirement] {
        &self.requirements
    }

    /// Whether an object is selected, given a function that looks up its labels.
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.requirements.iter().all(|requirement| requirement.allows(label(&requirement.key)))
    }

    /// Whether an object with these labels is selected.
    pub fn matches_labels(&self, labels: &BTreeMap<String, String>) -> bool {
        self.matches(|key| labels.get(key).map(String::as_str))
    }

    /// The one value that the label `key` must have, if there is one.
    pub fn exact_match(&self, key: &str) -> Option<&str> {
        self.requirements.iter().find_map(|requirement| match (requirement.operator, requirement.values()) {
            (Operator::Equals | Operator::DoubleEquals | Operator::In, [value]) if requirement.key == key => {
                Some(value.as_str())
            }
            _ => None,
        })
    }
}

impl FromIterator<Requirement> for Selector {
    fn from_iter<I: IntoIterator<Item = Requirement>>(requirements: I) -> Self {
        let mut requirements = Vec::from_iter(requirements);
        requirements.sort_by(|a, b| a.key.cmp(&b.key));
        Self { requirements }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.requirements.iter().map(Requirement::to_string).collect::<Vec<_>>().join(","))
    }
}

/// Labels as a table shows them: `a=1,b=2`, or `<none>`.
pub fn format_labels(labels: &BTreeMap<String, String>) -> String {
    if labels.is_empty() {
        return "<none>".to_owned();
    }
    // Whole pairs are sorted, which puts `a.b=1` before `a=1`.
    let mut pairs: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    pairs.sort_unstable();
    pairs.join(",")
}
