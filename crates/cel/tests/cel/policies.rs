use keelson_cel::{AccessCheck, Bindings, Budget, Decision, Environment, EvalError, Type};
use serde_json::json;

use crate::describe;

#[test]
fn an_unknown_decision_suspends_and_is_paid_for_once() {
    let source = "authorizer.serviceAccount('ns', 'bot').group('apps').resource('deployments').name('web').check('get').reason()";
    let program = Environment::admission().with_authorizer().compile(source, &[Type::string()]).unwrap();
    let (mut bindings, mut budget) = (Bindings::new(), Budget::new(400_000));
    bindings.bind_authorizer(AccessCheck::default());
    let expected = AccessCheck {
        service_account: Some(("ns".into(), "bot".into())),
        group: "apps".into(),
        resource: "deployments".into(),
        name: "web".into(),
        verb: "get".into(),
        ..AccessCheck::default()
    };
    assert_eq!(program.evaluate(&bindings, &mut budget), Err(EvalError::Undecided(Box::new(expected.clone()))));
    bindings.answer(expected, Decision { reason: "no rule".into(), ..Decision::default() });
    assert_eq!(program.evaluate(&bindings, &mut budget), Ok(json!("no rule")));
    assert_eq!(budget.remaining(), 49_994);
}

#[test]
fn variables_are_typed_and_fail_only_when_used() {
    let mut environment = Environment::admission().with_variables();
    environment.add_variable("two", "1 + 1").unwrap();
    environment.add_variable("broken", "variables.two / 0").unwrap();
    environment.add_variable("early", "variables.late").unwrap_err();
    let mut bindings = Bindings::new();
    bindings.bind_variables(&environment);
    for (source, expected) in [
        ("variables.two * 2", "4"),
        ("variables.two == 2 || variables.broken == 1", "true"),
        ("variables.broken", r#"fails: composited variable "broken" fails to evaluate: division by zero"#),
        ("variables.early", r#"fails: composited variable "early" fails to compile: compilation failed: "#),
        ("variables.two + 'a'", "refused: compilation failed: ERROR: <input>:1:15: found no matching overload"),
    ] {
        let found =
            describe(environment.compile(source, &[]), |program| program.evaluate(&bindings, &mut Budget::new(99)));
        assert!(found.starts_with(expected), "{source}: {found}");
    }
}

#[test]
fn a_device_selector_is_priced_by_the_limits_of_a_slice() {
    let cost =
        |source| Environment::device_selector().compile(source, &[Type::bool(), Type::any()]).unwrap().max_cost();
    assert!(cost("cel.bind(gpu, device.attributes['example.com'], gpu.model.contains('a'))") < 100);
    assert!(
        cost(
            "device.capacity.all(a, device.capacity[a].all(b, device.capacity.all(c, device.capacity[c].all(d, true))))"
        ) > 1_000_000
    );
}
