//! The text that `explain` makes of OpenAPI v3 schemas.

use serde_json::Value;

use super::wrap::wrap;
use crate::object::ObjectExt;
use crate::print::go_text;

const WIDTH: usize = 80;
/// How many schemas may wrap one another, and how deep fields are listed.
const MAX_DEPTH: usize = 64;
/// A few schemas that refer to one another can have more paths than anyone could read.
const MAX_TEXT: usize = 64 << 20;
const MAX_LISTED_CHOICES: usize = 4;

/// The named schemas of a document.
#[derive(Clone, Copy)]
pub(super) struct Schemas<'a>(pub(super) &'a Value);

impl<'a> Schemas<'a> {
    /// A schema and those that it stands for, outermost first: of references, `allOf`, and lists' and maps' members.
    fn layers(self, schema: &'a Value) -> Vec<&'a Value> {
        let (mut layers, mut pending) = (Vec::new(), vec![schema]);
        while let Some(schema) = pending.pop()
            && layers.len() < MAX_DEPTH
        {
            let schema = self.0.get(referred_name(schema)).unwrap_or(schema);
            layers.push(schema);
            pending.extend(
                ["additionalProperties", "items"].map(|key| &schema[key]).into_iter().filter(|inner| inner.is_object()),
            );
            pending.extend(schema.list("/allOf").iter().rev());
        }
        layers
    }

    pub(super) fn field(self, schema: &'a Value, name: &str) -> Option<&'a Value> {
        self.layers(schema).into_iter().find_map(|layer| layer["properties"].get(name))
    }

    /// Everything about a kind, or about the field of this name.
    pub(super) fn explain(self, field: Option<&str>, schema: &'a Value, recursive: bool) -> String {
        let mut text = String::new();
        if let Some(name) = field {
            let choices: String = choices(schema).map(|choice| format!("\n    {choice}")).collect();
            let title = if choices.is_empty() { "" } else { "ENUM:" };
            text = format!("FIELD: {name} <{}>\n{title}{choices}\n\n", self.type_name(schema));
        }
        let paragraphs = self.layers(schema).into_iter().map(|layer| layer.text("/description"));
        let description: String = paragraphs.filter(|text| !text.is_empty()).flat_map(|text| [text, "\n"]).collect();
        text +=
            &format!("DESCRIPTION:\n{}\n", indented(if description.is_empty() { "<empty>" } else { &description }, 4));
        let mut fields = String::new();
        self.list_fields(schema, recursive, &mut Vec::new(), &mut fields);
        if fields.is_empty() { text } else { format!("{text}FIELDS:\n{fields}") }
    }

    /// `parents` are the schemas whose fields are being listed, at which a cycle ends.
    fn list_fields(self, schema: &'a Value, recursive: bool, parents: &mut Vec<&'a Value>, text: &mut String) {
        let margin = "  ".repeat(parents.len() + 1);
        for layer in self.layers(schema) {
            if parents.iter().any(|parent| std::ptr::eq(*parent, layer)) || text.len() > MAX_TEXT {
                return;
            }
            for (name, field) in layer["properties"].as_object().into_iter().flatten() {
                let mark = if layer.list("/required").iter().any(|found| found == name) { " -required-" } else { "" };
                *text += &format!("{margin}{name}\t<{}>{mark}\n", self.type_name(field));
                let mut listed: Vec<_> = choices(field).take(MAX_LISTED_CHOICES).collect();
                listed.extend(choices(field).nth(MAX_LISTED_CHOICES).map(|_| "....".to_owned()));
                if !listed.is_empty() {
                    *text += &format!("{margin}enum: {}\n", listed.join(", "));
                }
                if !recursive {
                    let description = field["description"].as_str().filter(|text| !text.is_empty());
                    *text += &format!("{}\n\n", indented(description.unwrap_or("<no description>"), 4));
                } else if parents.len() < MAX_DEPTH {
                    parents.push(layer);
                    self.list_fields(field, recursive, parents, text);
                    parents.pop();
                }
            }
        }
    }

    /// Such as `[]Container` or `map[string]string`.
    fn type_name(self, schema: &Value) -> String {
        match (&schema["items"], &schema["additionalProperties"], schema.list("/allOf"), referred_name(schema)) {
            (item @ Value::Object(_), ..) => format!("[]{}", self.type_name(item)),
            (_, value @ Value::Object(_), ..) => format!("map[string]{}", self.type_name(value)),
            (_, _, [only], _) if schema.get("properties").is_none() => self.type_name(only),
            (.., "") => scalar_type(schema).unwrap_or("Object").to_owned(),
            (.., name) => scalar_type(&self.0[name]).or(name.rsplit('.').next()).unwrap_or(name).to_owned(),
        }
    }
}

fn referred_name(schema: &Value) -> &str {
    schema.text("/$ref").rsplit('/').next().unwrap_or_default()
}

fn scalar_type(schema: &Value) -> Option<&str> {
    schema["type"].as_str().filter(|name| *name != "object")
}

fn choices(schema: &Value) -> impl Iterator<Item = String> {
    schema.list("/enum").iter().map(|choice| if choice == "" { "\"\"".to_owned() } else { go_text(choice) })
}

fn indented(text: &str, margin: usize) -> String {
    let lines = text.split('\n').flat_map(|line| wrap(line, WIDTH - margin));
    lines.map(|line| format!("{:margin$}{line}", "")).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Schemas;

    #[test]
    fn schemas_that_refer_to_themselves_end() {
        let all = json!({
            "a.Tree": {"properties": {"knot": {"$ref": "#/a.Knot"}, "twigs": {"items": {"$ref": "#/a.Tree"}}}},
            "a.Knot": {"allOf": [{"$ref": "#/a.Knot"}, {"$ref": "#/a.Knot"}]},
        });
        let text = Schemas(&all).explain(None, &all["a.Tree"], true);
        assert_eq!(text, "DESCRIPTION:\n    <empty>\nFIELDS:\n  knot\t<Knot>\n  twigs\t<[]Tree>\n");
    }
}
