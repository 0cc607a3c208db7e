//! Rust's names for fields and types.

const KEYWORDS: &[&str] = &["continue", "enum", "ref", "type"];

/// Initialisms that the general rule would split in the wrong place.
const WORDS: &[(&str, &str)] = &[("CIDRs", "Cidrs"), ("IPs", "Ips"), ("URLs", "Urls"), ("WWNs", "Wwns"), ("V3", "v3")];

/// The Rust field for a JSON name: `podIPs` becomes `pod_ips`, and `type` becomes `type_`.
pub(crate) fn field_name(json: &str) -> String {
    if json == "TypeMeta" {
        return "types".into();
    }
    let text = WORDS.iter().fold(json.replace('$', ""), |text, (word, simple)| text.replace(word, simple));
    let letters: Vec<char> = text.replace("APIv3", "Api_v3").replace('-', "_").chars().collect();
    let mut name = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let follows_word = at > 0 && !letters[at - 1].is_uppercase() && letters[at - 1] != '_';
        let ends_initialism = at > 0 && letters[at - 1] != '_' && letters.get(at + 1).is_some_and(|c| c.is_lowercase());
        if letter.is_uppercase() && (follows_word || ends_initialism) {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    if KEYWORDS.contains(&name.as_str()) { name + "_" } else { name }
}

/// The Rust type for a type of the facts, as written inside `package`.
pub(crate) fn type_name(facts: &str, package: &str) -> String {
    if let Some(inner) = facts.strip_prefix('*') {
        let name = type_name(inner, package);
        return if inner.contains('.') { format!("Option<Box<{name}>>") } else { format!("Option<{name}>") };
    }
    if let Some(inner) = facts.strip_prefix("[]") {
        return format!("Vec<{}>", type_name(inner, package));
    }
    if let Some(inner) = facts.strip_prefix("{}") {
        return format!("BTreeMap<String, {}>", type_name(inner, package));
    }
    match (facts, facts.rsplit_once('.')) {
        (_, Some((home, name))) if home == package => name.into(),
        (_, Some(("meta.v1", name))) => format!("meta::{name}"),
        (_, Some((home, name))) => format!("crate::{}::{name}", home.replace('.', "::")),
        ("bool", _) => "bool".into(),
        ("int32", _) => "i32".into(),
        ("int64", _) => "i64".into(),
        ("float64", _) => "f64".into(),
        ("string", _) => "String".into(),
        ("bytes", _) => "Vec<u8>".into(),
        ("JSON", _) => "meta::Json".into(),
        (opaque, _) => format!("meta::{opaque}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_named_in_snake_case() {
        for (json, rust) in [
            ("podIPs", "pod_ips"),
            ("clusterIP", "cluster_ip"),
            ("hostIPC", "host_ipc"),
            ("nonResourceURLs", "non_resource_urls"),
            ("setHostnameAsFQDN", "set_hostname_as_fqdn"),
            ("openAPIV3Schema", "open_api_v3_schema"),
            ("JSONPath", "json_path"),
            ("x-kubernetes-list-type", "x_kubernetes_list_type"),
            ("$ref", "ref_"),
        ] {
            assert_eq!(field_name(json), rust);
        }
    }
}
