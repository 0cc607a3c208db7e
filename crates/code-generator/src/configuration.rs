//! The text of apply configurations, which is a call of the macro `configurations!`.

use crate::names::snake_case;

/// The members of `metadata` that its holder can set directly, each with its form and type.
const METADATA_SHORTCUTS: [(&str, &str); 6] = [
    ("name", "from(String)"),
    ("namespace", "from(String)"),
    ("labels", "map(String)"),
    ("annotations", "map(String)"),
    ("finalizers", "list(String)"),
    ("ownerReferences", "list(meta::v1::OwnerReference)"),
];

pub(crate) const OBJECT_META: &str = "meta::v1::ObjectMeta";

/// The type of a field of a configuration.
#[derive(Clone, PartialEq)]
pub(crate) enum Type {
    /// A number or a boolean. Its method takes exactly this type, so that a literal can have it.
    Exact(&'static str),
    /// Its method takes whatever converts to this type.
    Converted(&'static str),
    /// Another configuration.
    Nested(String),
    List(Box<Type>),
    Map(Box<Type>),
}

impl Type {
    fn name(&self) -> String {
        match self {
            Self::Exact(name) | Self::Converted(name) => (*name).into(),
            Self::Nested(name) => name.clone(),
            Self::List(item) => format!("Vec<{}>", item.name()),
            Self::Map(value) => format!("support::BTreeMap<String, {}>", value.name()),
        }
    }
}

pub(crate) struct Member {
    pub(crate) json: String,
    pub(crate) ty: Type,
    /// `atomic` or `granular`, if it is not owned as its type is.
    pub(crate) ownership: Option<&'static str>,
}

impl Member {
    fn line(&self) -> String {
        let (form, inner) = match &self.ty {
            Type::List(item) => ("list", &**item),
            Type::Map(value) => ("map", &**value),
            Type::Converted(_) => ("from", &self.ty),
            Type::Exact(_) | Type::Nested(_) => ("value", &self.ty),
        };
        let name = snake_case(&self.json);
        let has_editor = form != "map" && matches!(inner, Type::Nested(_));
        let editor = if has_editor { format!(", edit_{name}") } else { String::new() };
        let ownership = self.ownership.map(|word| format!(" {word}")).unwrap_or_default();
        format!("        with_{name}{editor}: {form}({}) {:?}{ownership};\n", inner.name(), self.json)
    }
}

pub(crate) struct Configuration {
    pub(crate) name: String,
    /// Its `apiVersion` and `kind`, if it is a whole object.
    pub(crate) kind: Option<(String, String)>,
    pub(crate) is_atomic: bool,
    pub(crate) members: Vec<Member>,
}

impl Configuration {
    fn text(&self) -> String {
        let mut lines: String = self.members.iter().map(Member::line).collect();
        let holds_metadata = |member: &Member| member.json == "metadata" && member.ty.name() == OBJECT_META;
        if self.members.iter().any(holds_metadata) {
            for (json, form) in METADATA_SHORTCUTS {
                let name = snake_case(json);
                if self.members.iter().all(|member| snake_case(&member.json) != name) {
                    lines += &format!("        with_{name}: {form} \"metadata\" / {json:?};\n");
                }
            }
        }
        let kind = self.kind.as_ref().map(|(api_version, kind)| format!("({api_version:?}, {kind:?})"));
        let (name, ownership) = (&self.name, if self.is_atomic { " atomic" } else { "" });
        format!("    /// A partial `{name}`.\n    {name}{}{ownership} {{\n{lines}    }}\n", kind.unwrap_or_default())
    }
}

/// The contents of a module. `library` is its name for the crate `keelson_applyconfigurations`.
pub(crate) fn module(library: &str, configurations: &[Configuration]) -> String {
    let body = configurations.iter().map(Configuration::text).collect::<Vec<_>>().join("\n");
    let is_used = |module: &&str| ["(", "<", " "].iter().any(|before| body.contains(&format!("{before}{module}::")));
    let imports = ["meta", "support"].into_iter().filter(is_used);
    let imports: String = imports.map(|module| format!("use {library}::{module};\n")).collect();
    format!("{imports}\n{library}::configurations! {{\n{body}}}\n").trim_start().into()
}
