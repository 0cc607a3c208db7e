use std::thread;

use keelson_cel::{Bindings, Budget, Environment, EvalError};
use serde_json::{Value, json};

use crate::run;

const COST_LIMIT: &str = "fails: operation cancelled: actual cost limit exceeded";

/// Leaves a quarter of a 2 MB stack to the callers.
fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    let outcome = thread::Builder::new().stack_size(3 << 19).spawn(test).map(thread::JoinHandle::join);
    assert!(matches!(outcome, Ok(Ok(()))));
}

#[test]
fn nesting_works_up_to_the_limit_and_is_refused_beyond() {
    on_a_small_stack(|| {
        let object = json!([1]);
        for (open, core, close) in [
            ("(", "1", ")"),
            ("[", "object", "]"),
            ("{1: ", "object", "}"),
            ("dyn(", "object", ")"),
            ("!(", "true", ")"),
            ("1 + (", "1", ")"),
            ("", "1", " + 1"),
            ("false ? 0 : ", "1", ""),
            ("true && (", "true", ")"),
            ("object.all(x, ", "true", ")"),
            ("object.map(x, ", "1", ")"),
            ("object.transformMap(i, x, ", "1", ")"),
            ("object[0 * dyn(", "0", ")]"),
            ("", "' a'", ".trim()"),
        ] {
            let nested = |depth: usize| run(&[&open.repeat(depth), core, &close.repeat(depth)].concat(), &object);
            assert!(!nested(90).contains(": "), "{open}: {}", nested(90));
            assert!(!nested(248).starts_with("fails"), "{open}: {}", nested(248));
            assert!(nested(3000).starts_with("refused"), "{open}");
        }
    });
}

#[test]
fn deep_patterns_and_values_are_safe_inside_deep_expressions() {
    on_a_small_stack(|| {
        let deep_value = (0..190).fold(json!(1), |inner, _| json!([inner]));
        let object =
            json!({"one": [1], "deep": deep_value, "pattern": format!("{}a{}", "(b|c*".repeat(40), ")*".repeat(40))});
        for (core, expected) in [
            ("'a'.matches(object.pattern)", "true"),
            ("object.deep == object.deep", "true"),
            ("'%s'.format([object.deep]) == ''", "fails: error during formatting: the value is nested too deeply"),
        ] {
            assert_eq!(run(&[&"object.one.all(x, ".repeat(244), core, &")".repeat(244)].concat(), &object), expected);
        }
    });
}

#[test]
fn a_long_chain_of_variables_is_stopped() {
    on_a_small_stack(|| {
        let mut environment = Environment::admission().with_variables();
        environment.add_variable("v0", "true").unwrap();
        for index in 1..2000 {
            environment.add_variable(&format!("v{index}"), &format!("[1].all(x, variables.v{})", index - 1)).unwrap();
        }
        let mut bindings = Bindings::new();
        bindings.bind_variables(&environment);
        let error = environment.compile("variables.v1999", &[]).unwrap().evaluate(&bindings, &mut Budget::new(1 << 20));
        assert!(error.unwrap_err().to_string().ends_with("max recursion depth exceeded"));
    });
}

#[test]
fn runaway_work_and_memory_are_stopped() {
    let object = json!({"numbers": (0..1000).collect::<Vec<_>>(), "text": "a".repeat(1 << 16)});
    for source in [
        "object.numbers.all(a, object.numbers.all(b, a + b >= 0))".to_owned(),
        "object.text.replace('a', object.text)".to_owned(),
        "lists.range(9000000)".to_owned(),
        format!("[object.text]{}", ".map(x, x + x)".repeat(40)),
        format!("[object.text]{}", ".map(x, dyn([x, x]))".repeat(40)),
    ] {
        assert_eq!(run(&source, &object), COST_LIMIT, "{source}");
    }
}

#[test]
fn ignoring_the_case_of_wide_classes_is_paid_for() {
    let matches = |pattern: String| run("'Ab'.matches(object)", &pattern.into());
    for class in [r"[a\D]", r"[a[:^digit:]]", r"[\x00-\x{10ffff}]", r"\p{Any}", r"[\p{Any}]"] {
        assert_eq!(matches(format!("(?i){class}{{2,300}}")), "true", "{class}");
        assert_eq!(matches(class.repeat(2)), "true", "{class}");
        assert!(matches(format!("(?i){}", class.repeat(300))).contains("expression too large"), "{class}");
    }
}

#[test]
fn evaluations_share_a_budget() {
    let program = Environment::admission().compile("[1, 2, 3].all(x, x > 0)", &[]).unwrap();
    let mut budget = Budget::new(20);
    assert_eq!(program.evaluate(&Bindings::new(), &mut budget), Ok(Value::Bool(true)));
    assert_eq!(budget.remaining(), 4);
    assert_eq!(program.evaluate(&Bindings::new(), &mut budget), Err(EvalError::OutOfBudget));
}
