//! That the code compiles and works is tested beside kube-rs, in `keelson-control-plane`.

use super::*;

fn definition(spec_schema: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  group: example.com\n  \
         names: {{kind: Thing, plural: things}}\n  scope: Cluster\n  versions:\n  - name: v1\n    schema:\n      \
         openAPIV3Schema: {{type: object, properties: {{spec: {spec_schema}}}}}\n"
    )
}

fn generate(documents: impl AsRef<[u8]>) -> Result<String, String> {
    Definitions::new().yaml("crd.yaml", documents).and_then(|all| all.to_rust()).map_err(|error| error.to_string())
}

#[test]
fn a_schema_that_cannot_be_expressed_names_its_field() {
    for (schema, says) in [
        ("{$ref: '#/a'}", ".$ref: a CustomResourceDefinition cannot use it"),
        ("{description: untyped}", ".type: it is needed"),
        ("{type: text}", r#".type: there is no type "text""#),
        ("{type: [string, 'null']}", ".type: it must be one name"),
        ("{type: array}", ".items: it must be one schema"),
        ("{type: array, items: [{type: string}]}", ".items: it must be one schema"),
        ("{type: object, properties: [a]}", ".properties: it must be a map"),
        ("{type: object, properties: {'*': {type: string}}}", ".properties[*]: the name has no ASCII letter"),
        (
            "{type: object, properties: {maxAge: {type: string}, max-age: {type: string}}}",
            ".properties[maxAge]: it would have the same Rust name, max_age, as max-age",
        ),
        (
            "{type: object, properties: {a: {type: string}}, additionalProperties: {type: string}}",
            ".additionalProperties: a type cannot have both",
        ),
    ] {
        let expected = format!("crd.yaml, line 1: spec.versions[0].schema.openAPIV3Schema.properties[spec]{says}");
        let error = generate(definition(schema)).unwrap_err();
        assert!(error.starts_with(&expected), "{schema}: {error}");
    }
}

#[test]
fn a_definition_that_cannot_be_used_names_its_field() {
    let good = definition("{type: string}");
    for (documents, says) in [
        (good.replace("io/v1", "io/v1beta1"), "line 1: apiVersion: it must be apiextensions.k8s.io/v1"),
        (good.replace("Cluster", "Global"), "spec.scope: it must be"),
        (good.replace("example.com", "'a\"b'"), "spec.group: it must be a name"),
        (good.replace("Thing", "Option"), "spec.names.kind: a generated type cannot be called Option"),
        (good.replace("openAPIV3Schema", "openApiSchema"), "spec.versions[0].schema.openAPIV3Schema: it must be one"),
        (format!("{good}---\n{good}"), "line 12: spec.names.kind: Thing is defined twice for example.com/v1"),
        (format!("{good}  scope: Namespaced\n"), r#"key "scope" already set"#),
        ("kind: Deployment\n".into(), "found no CustomResourceDefinition"),
        ("a: [b\n".into(), "crd.yaml: yaml: line"),
    ] {
        let error = generate(&documents).unwrap_err();
        assert!(error.contains(says), "{documents}: {error}");
    }
}

#[test]
fn the_way_that_a_file_is_saved_does_not_change_the_code() {
    let clean = definition("{type: string, description: Größe}");
    let as_list = serde_json::json!({"kind": "List", "items": [yaml::from_slice(clean.as_bytes()).unwrap()]});
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        format!("---\n# nothing\n---\nkind: Namespace\n---\n{clean}---\n").into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        as_list.to_string().into_bytes(),
    ] {
        assert_eq!(generate(saved).unwrap(), generate(&clean).unwrap());
    }
}

#[test]
fn a_folder_gives_its_definitions_in_any_order() {
    let (folder, first) = (tempfile::tempdir().unwrap(), definition("{type: object}"));
    let second = first.replace("Thing", "ThingSpec");
    for (name, text) in [("a.yaml", second.as_str()), ("b.yml", &first), ("notes.txt", "a: [")] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let code = Definitions::new().path(folder.path()).unwrap().to_rust().unwrap();
    assert_eq!(code, generate(format!("{first}---\n{second}")).unwrap());
    assert!(code.contains("pub spec: Option<ThingSpec2>,"), "{code}");
}

#[test]
fn the_deepest_schema_that_can_be_read_is_generated() {
    let nested = |depth| "{type: object, properties: {a: ".repeat(depth) + "{type: string}" + &"}}".repeat(depth);
    assert!(generate(definition(&nested(95))).unwrap().contains("pub a: Option<String>,"));
    assert!(generate(definition(&nested(100))).unwrap_err().contains("exceeded max depth"));
}
