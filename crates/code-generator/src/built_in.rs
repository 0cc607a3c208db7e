//! The apply configurations of the built-in kinds.

use std::collections::{BTreeMap, BTreeSet};

use crate::configuration::{self, Configuration, Member, Type};
use crate::facts::{FieldFacts, StructFacts};
use crate::render::{NOTICE, file_name, group_modules};

/// They have metadata, but no client can send one.
const NEVER_SENT: [&str; 3] = ["APIGroupDiscovery", "PartialObjectMetadata", "RangeAllocation"];

/// Structs by package and name.
struct Catalog<'a>(BTreeMap<(&'a str, &'a str), &'a StructFacts>);

/// Each file of `keelson_applyconfigurations::generated`, by name.
pub(crate) fn files(packages: &BTreeMap<String, Vec<StructFacts>>) -> Vec<(String, String)> {
    // Kubernetes serves only stable versions by default.
    let stable = packages.iter().filter(|(package, _)| !package.contains("alpha") && !package.contains("beta"));
    let all = stable.flat_map(|(package, structs)| structs.iter().map(|facts| ((&**package, &*facts.name), facts)));
    let catalog = Catalog(all.collect());
    let mut modules = BTreeMap::<&str, Vec<Configuration>>::new();
    for (package, name) in catalog.reachable() {
        modules.entry(package).or_default().push(catalog.configuration(package, catalog.0[&(package, name)]));
    }
    let file = |(package, configurations): (&&str, &Vec<_>)| {
        (file_name(package), format!("{NOTICE}\n{}", configuration::module("crate", configurations)))
    };
    modules.iter().map(file).chain([("mod.rs".into(), index(&modules))]).collect()
}

fn is_kind(facts: &StructFacts) -> bool {
    facts.is_object() && !NEVER_SENT.contains(&facts.kind.as_str())
}

impl<'a> Catalog<'a> {
    /// The kinds, and the structs that their fields can hold.
    fn reachable(&self) -> BTreeSet<(&'a str, &'a str)> {
        let mut pending: Vec<_> = self.0.iter().filter(|(_, facts)| is_kind(facts)).map(|(key, _)| *key).collect();
        // Custom resources use it, also those of crates that turn on no group.
        pending.push(("meta.v1", "Condition"));
        let mut found = BTreeSet::new();
        while let Some(key) = pending.pop() {
            if found.insert(key) {
                let held = self.fields(self.0[&key]).into_iter().filter_map(|field| self.held(&field.r#type));
                pending
                    .extend(held.filter(|(_, facts)| !facts.untagged).map(|(package, facts)| (package, &*facts.name)));
            }
        }
        found
    }

    /// The struct behind any pointers, lists and maps, with its package.
    fn held(&self, ty: &'a str) -> Option<(&'a str, &'a StructFacts)> {
        let key = ty.trim_start_matches(['*', '[', ']', '{', '}']).rsplit_once('.')?;
        Some((key.0, self.0.get(&key)?))
    }

    /// The fields as JSON has them, with those of inlined structs in their place.
    fn fields(&self, facts: &'a StructFacts) -> Vec<&'a FieldFacts> {
        let mut fields = Vec::new();
        for field in &facts.fields {
            match self.held(&field.r#type).filter(|_| field.inline) {
                Some((_, inlined)) if inlined.name == "TypeMeta" && is_kind(facts) => {}
                Some((_, inlined)) => fields.extend(self.fields(inlined)),
                None => fields.push(field),
            }
        }
        fields
    }

    fn configuration(&self, package: &str, facts: &'a StructFacts) -> Configuration {
        let members = self.fields(facts).into_iter().map(|field| {
            let ownership = match field.map_type.as_str() {
                "granular" => Some("granular"),
                "atomic" => Some("atomic"),
                _ => field.r#type.ends_with("RawExtension").then_some("atomic"),
            };
            Member { json: field.name.clone(), ty: self.type_of(&field.r#type, package), ownership }
        });
        Configuration {
            name: facts.name.clone(),
            kind: is_kind(facts).then(|| (facts.api_version.clone(), facts.kind.clone())),
            is_atomic: facts.map_type == "atomic",
            members: members.collect(),
        }
    }

    fn type_of(&self, ty: &'a str, package: &str) -> Type {
        let ty = ty.trim_start_matches('*');
        if let Some(item) = ty.strip_prefix("[]") {
            return Type::List(self.type_of(item, package).into());
        }
        if let Some(value) = ty.strip_prefix("{}") {
            return Type::Map(self.type_of(value, package).into());
        }
        match (ty, self.held(ty).filter(|(_, facts)| !facts.untagged)) {
            (_, Some((home, facts))) if home == package => Type::Nested(facts.name.clone()),
            (_, Some(("meta.v1", facts))) => Type::Nested(format!("meta::v1::{}", facts.name)),
            (_, Some(_)) => Type::Nested(format!("crate::{}", ty.replace('.', "::"))),
            ("bool", _) => Type::Exact("bool"),
            ("int32", _) => Type::Exact("i32"),
            ("int64", _) => Type::Exact("i64"),
            ("float64", _) => Type::Exact("f64"),
            ("string" | "Quantity", _) => Type::Converted("String"),
            ("bytes", _) => Type::Converted("support::Bytes"),
            ("IntOrString", _) => Type::Converted("support::IntOrString"),
            ("Time", _) => Type::Converted("support::Time"),
            ("MicroTime", _) => Type::Converted("support::MicroTime"),
            _ => Type::Converted("support::Value"),
        }
    }
}

/// The module that declares all groups and their versions, and lists their kinds.
fn index(modules: &BTreeMap<&str, Vec<Configuration>>) -> String {
    let gate = |group: &str| if group == "meta" { String::new() } else { format!("#[cfg(feature = {group:?})] ") };
    let mut kinds = String::new();
    for (package, configurations) in modules {
        let (group, version) = package.split_once('.').unwrap_or_default();
        for kind in configurations.iter().filter(|configuration| configuration.kind.is_some()) {
            kinds += &format!("    {}KindInfo::of::<{group}::{version}::{}>(),\n", gate(group), kind.name);
        }
    }
    let modules = group_modules(modules.keys().copied(), gate);
    format!(
        "{NOTICE}\nuse crate::support::KindInfo;\n{modules}\npub(crate) const BUILT_IN: &[KindInfo] = &[\n{kinds}];\n"
    )
}
