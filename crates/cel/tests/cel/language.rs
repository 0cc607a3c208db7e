use keelson_apimachinery::reflect::Node;
use keelson_cel::formats::Pattern;
use keelson_cel::{AccessCheck, Bindings, Budget, Environment, Type};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{describe, run};

#[test]
fn expressions_give_upstreams_answers() {
    let environment = Environment::admission().with_authorizer();
    let object = json!({"data": {"word": "héllo"}});
    let mut bindings = Bindings::new();
    bindings.bind("object", Node::from(&object));
    bindings.bind("oldObject", Node::Null);
    bindings.bind_authorizer(AccessCheck::default());
    let mut lines =
        include_str!("expressions.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')).peekable();
    let mut wrong = Vec::new();
    while let Some(source) = lines.next() {
        let expected = lines.next_if(|line| line.starts_with(' ')).map_or("true", str::trim_start);
        let mut budget = Budget::VALIDATION;
        let found =
            describe(environment.compile(source, &[Type::bool()]), |program| program.evaluate(&bindings, &mut budget));
        if found != expected {
            wrong.push(format!("{source}\n  expected {expected}\n     found {found}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn stored_expressions_have_the_list_extensions() {
    for (source, expected) in [
        ("[3, 1, 2].sort()", "[1,2,3]"),
        ("['bb', 'a'].sortBy(x, size(x))", r#"["a","bb"]"#),
        ("[1, 2, 1].distinct().reverse()", "[2,1]"),
        ("[[1], [2, 3]].flatten() + lists.range(2)", "[1,2,3,0,1]"),
        ("[1, 2, 3].slice(1, 3)", "[2,3]"),
        ("[1].slice(0, 2)", "fails: cannot slice(0, 2), list is length 1"),
        ("[dyn(1), dyn('a')].sort()", "fails: list elements must have the same type"),
    ] {
        assert_eq!(run(source, &Value::Null), expected, "{source}");
    }
}

#[test]
fn some_faults_are_worded_more_plainly_than_upstream() {
    for (source, expected) in [
        ("duration(5)", "found no matching overload for 'duration' applied to '(int)'"),
        ("dyn(1).all(x, true)", "got 'int', expected iterable type"),
        ("'%.f'.format([1.0])", "error while parsing precision: invalid precision"),
        ("cidr('10.0.0.0/8').containsIP('x')", "unable to parse IP"),
    ] {
        assert!(run(source, &Value::Null).ends_with(expected), "{source}");
    }
}

#[test]
fn an_error_points_into_the_source() {
    let error = Environment::admission().compile("true &&\n  nothing", &[]).unwrap_err();
    let expected = "compilation failed: ERROR: <input>:2:3: undeclared reference to 'nothing' (in container '')\n |   nothing\n | ..^";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn a_program_tells_what_it_reads() {
    let program = Environment::token_claims().compile("has(claims.sub) && claims.?email.hasValue()", &[]).unwrap();
    assert!(program.uses("claims") && program.selects("claims", "email"));
    assert!(!program.uses("user") && !program.selects("claims", "sub"));
}

const TOKENS: &str = r"(object|x|1|2u|0\.5|'é'|b'a'|null|true|\.a|\.\?a|\.all\(x,|\.map\(x,|\.size\(\)|\.format\(|has\(|dyn\(|[-+*/%!<?:,(){}\[\]]|==|&&| in )";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_gets_an_answer(tokens in prop::collection::vec(TOKENS, 1..9), noise in "\\PC{0,3}") {
        for source in [tokens.concat(), tokens.concat() + &noise] {
            let answer = run(&source, &json!({"a": [1]}));
            prop_assert!(answer.starts_with("refused: ") || answer.starts_with("fails: ") || answer.parse::<Value>().is_ok());
        }
    }

    #[test]
    fn integer_arithmetic_is_exact_or_fails(a: i64, b: i64, shift in 0..63_u32) {
        let b = (b >> shift) | 1;
        for (operator, exact) in [('+', a.checked_add(b)), ('-', a.checked_sub(b)), ('*', a.checked_mul(b)), ('%', a.checked_rem(b))] {
            let expected = exact.map_or("fails: integer overflow".to_owned(), |exact| exact.to_string());
            prop_assert_eq!(run(&format!("({a}) {operator} ({b})"), &Value::Null), expected);
        }
    }

    #[test]
    fn strings_survive_being_taken_apart(text in "[aé ]{0,8}", separator in "[aé ]{0,2}", at in 0..9) {
        let source = "object.text.split(object.separator).join(object.separator) == object.text && (object.at > size(object.text) \
            || object.text.substring(0, object.at) + object.text.substring(object.at) == object.text)";
        prop_assert_eq!(run(source, &json!({"text": text, "separator": separator, "at": at})), "true");
    }

    #[test]
    fn a_printed_timestamp_reads_back(seconds in -62_135_596_800_i64..253_402_300_799, nanos in 0..1_000_000_000) {
        let time = format!("timestamp({seconds}) + duration('{nanos}ns')");
        prop_assert_eq!(run(&format!("timestamp(string({time})) == {time}"), &Value::Null), "true");
    }

    #[test]
    fn a_pattern_that_is_accepted_can_be_run(source in r"(a|é|\\[dWbQEx1p]|\{1,2\}|\(\?i|\[:word:\]|[-.^$|*+?(){}\[\]&:\\]){1,7}") {
        if Pattern::new(&source).is_ok() && !source.contains(r"\Q") {
            let either = Pattern::new(&format!("(?:{source})|z")).unwrap();
            prop_assert!(either.is_match("z"));
        }
    }
}
