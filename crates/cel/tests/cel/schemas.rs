use keelson_apimachinery::reflect::Node;
use keelson_cel::{Bindings, Budget, Environment, Type};
use serde_json::{Value, json};

use crate::{declare, describe};

fn schema() -> Value {
    let port = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "n": {"type": "integer"}}});
    json!({"type": "object", "properties": {
        "when": {"type": "string", "format": "date-time"},
        "day": {"type": "string", "format": "date"},
        "span": {"type": "string", "format": "duration"},
        "blob": {"type": "string", "format": "byte"},
        "ratio": {"type": "number"},
        "either": {"x-kubernetes-int-or-string": true},
        "a-b": {"type": "integer"},
        "namespace": {"type": "integer"},
        "nothing": {"type": "string", "nullable": true},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        "inner": {"type": "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true},
        "set": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "integer"}},
        "ports": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], "items": port},
        "name": {"type": "string", "maxLength": 100},
        "names": {"type": "array", "maxItems": 10, "items": {"type": "string", "maxLength": 100}},
        "labels": {"type": "object", "maxProperties": 10, "additionalProperties": {"type": "string", "maxLength": 100}},
    }})
}

#[test]
fn values_are_read_as_their_schema_says() {
    let ty = declare(&schema());
    let new = json!({
        "when": "2020-02-29T23:30:00Z", "day": "2020-02-29", "span": "2 days 1h", "blob": "YWJj", "ratio": 2, "either": "50%",
        "a-b": 1, "namespace": 2, "nothing": null, "free": {"x": 1}, "inner": {"kind": "Pod", "metadata": {"name": "a"}},
        "set": [1, 2], "ports": [{"name": "a", "n": 1}, {"name": "b", "n": 2}], "name": 5,
    });
    let old = json!({"free": {"x": 2}, "set": [2, 1], "ports": [{"name": "b", "n": 3}, {"name": "a", "n": 1}]});
    let mut bindings = Bindings::new();
    bindings.bind_typed("self", Node::from(&new), &ty);
    bindings.bind_typed("oldSelf", Node::from(&old), &ty);
    for (source, expected) in [
        ("self.when - self.day == duration('23h30m') && self.span == duration('49h') && self.blob == b'abc'", "true"),
        ("self.ratio / 4.0", "0.5"),
        ("type(self.either) == string && self.a__dash__b + self.__namespace__ + self.namespace == 5", "true"),
        ("has(self.nothing)", "false"),
        ("self.inner.kind + self.inner.metadata.name", r#""Poda""#),
        ("self.free == oldSelf.free", "false"),
        ("[self.set == oldSelf.set, self.set == [2, 1], [2, 1] == self.set]", "[true,true,false]"),
        ("self.set + [2, 3]", "[1,2,3]"),
        ("(self.ports + oldSelf.ports).map(port, port.n)", "[1,3]"),
        ("[self.ports == oldSelf.ports, self.ports + oldSelf.ports == oldSelf.ports]", "[false,true]"),
        ("self.name", "fails: invalid data, expected string, got int64"),
        ("self.free.x", "refused: compilation failed: ERROR: <input>:1:10: undefined field 'x'"),
        ("self.inner.metadata.uid", "refused: compilation failed: ERROR: <input>:1:20: undefined field 'uid'"),
    ] {
        let compiled = Environment::validation_rule(&ty, false).compile(source, &[]);
        assert_eq!(
            describe(compiled, |program| program.evaluate(&bindings, &mut Budget::new(999))),
            expected,
            "{source}"
        );
    }
}

#[test]
fn old_self_can_be_optional() {
    let (ty, old) = (Type::int(), json!(3));
    let program = Environment::validation_rule(&ty, true).compile("oldSelf.orValue(0)", &[Type::int()]).unwrap();
    for (old, expected) in [(Some(Node::from(&old)), 3), (None, 0)] {
        let mut bindings = Bindings::new();
        bindings.bind_optional("oldSelf", old, &ty);
        assert_eq!(program.evaluate(&bindings, &mut Budget::new(9)), Ok(json!(expected)));
    }
}

#[test]
fn costs_are_estimated_as_upstream_does() {
    let environment = Environment::validation_rule(&declare(&schema()), false);
    for (source, expected) in [
        ("self.name == oldSelf.name", 44),
        ("has(self.name) && self.name.startsWith('abc')", 4),
        ("self.name.matches('^[a-z]+$')", 84),
        ("matches(self.name, '^[a-z]+$')", 3),
        ("self.names.all(a, self.names.exists_one(b, a == b))", 4473),
        ("self.names.map(a, a + 'x').exists(b, b.contains('y'))", 604),
        ("self.names.filter(a, a != '').size() > 1", 155),
        ("self.labels.all(k, k.matches('a') && self.labels[k].size() > 0)", 113),
        ("self.labels.all(k, v, v.lowerAscii() == k)", 453),
        ("self.name in self.names && self.name in ['a', 'b']", 28),
        ("self.names.join(', ').split(',').size() > 0", 1210),
        ("self.name.replace('a', 'bb').indexOf('c') > 0", 163),
        ("self.names.isSorted() && sets.contains(self.names, ['a'])", 435),
        ("self.?name.orValue('') == 'a'", 4),
        ("self.?name.optMap(n, n.size()).hasValue()", 20),
        ("isURL(self.name) && url(self.name).getHost() == 'a'", 47),
        ("cidr(self.name).containsIP(self.name) && isIP(self.name)", 130),
        ("quantity(self.name).isLessThan(quantity('1')) && isSemver(self.name)", 86),
        ("format.dns1123Label().validate(self.name).hasValue()", 1284),
    ] {
        assert_eq!(environment.compile(source, &[]).unwrap().max_cost(), expected, "{source}");
    }
}
