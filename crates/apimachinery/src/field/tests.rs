use serde_json::json;

use super::*;

#[test]
fn paths_print_as_upstream() {
    let (spec, object) = (FieldPath::root("spec"), FieldPath::empty());
    assert_eq!(spec.child("ports").index(1).key("a.b").child("c").to_string(), "spec.ports[1][a.b].c");
    assert_eq!(object.to_string(), "<nil>");
    assert_eq!(object.child("spec").to_string(), "spec");
    assert_eq!(FieldPath::from_text("a[0]").child("b").to_string(), "a[0].b");
}

#[test]
fn values_print_as_upstream() {
    for (value, printed) in [
        (json!("<a>\0"), r#""<a>\x00""#),
        (json!(i64::MIN), "-9223372036854775808"),
        (json!(2.0), "2"),
        (json!(true), "true"),
        (json!(null), "null"),
        (json!({"a": ["<"]}), r#"{"a":["\u003c"]}"#),
    ] {
        let error = FieldError::new(ErrorType::Invalid, FieldPath::root("f"), "why").with_value(&value);
        assert_eq!(error.to_string(), format!("f: Invalid value: {printed}: why"));
    }
}

#[test]
fn checks_record_only_faults_and_the_summary_drops_repeats() {
    let (mut errors, path) = (FieldErrors::new(), FieldPath::root("f"));
    errors.non_negative(path, 0);
    errors.unchanged(path, "a", "a");
    errors.required_one_of(path, "A", &["A"]);
    assert!(errors.is_empty());
    errors.required_one_of(path, "", &["A"]);
    errors.required(path, "");
    assert_eq!(errors.to_string(), "f: Required value");
    errors.one_of(path, "C", &["A", "B"]);
    errors.too_many(path, 2, 1);
    assert_eq!(
        errors.to_string(),
        r#"[f: Required value, f: Unsupported value: "C": supported values: "A", "B", f: Too many: 2: must have at most 1 item]"#
    );
}
