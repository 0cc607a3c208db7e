//! Rust's names for fields and types.

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super \
    trait true try type typeof unsafe unsized use virtual where while yield";

/// Initialisms that the general rule would split in the wrong place.
const WORDS: &[(&str, &str)] = &[("CIDRs", "Cidrs"), ("IPs", "Ips"), ("URLs", "Urls"), ("WWNs", "Wwns"), ("V3", "v3")];

/// The Rust field for a JSON name: `podIPs` becomes `pod_ips`, and `type` becomes `type_`.
pub(crate) fn field_name(json: &str) -> String {
    if json == "TypeMeta" {
        return "types".into();
    }
    let name = snake_case(json);
    match name.starts_with(|first: char| first.is_ascii_digit()) {
        true => format!("_{name}"),
        false if KEYWORDS.split(' ').any(|keyword| keyword == name) => name + "_",
        false => name,
    }
}

/// The words of a name, in lower case and joined by `_`. All but ASCII's letters and digits only separate them.
pub(crate) fn snake_case(json: &str) -> String {
    let text = WORDS.iter().fold(json.replace('$', ""), |text, (word, simple)| text.replace(word, simple));
    let text = text.replace("APIv3", "Api_v3").replace(|other: char| !other.is_ascii_alphanumeric(), "_");
    let letters: Vec<char> = text.chars().collect();
    let mut name = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let follows_word = at > 0 && !letters[at - 1].is_uppercase() && letters[at - 1] != '_';
        let ends_initialism = at > 0 && letters[at - 1] != '_' && letters.get(at + 1).is_some_and(|c| c.is_lowercase());
        if letter.is_uppercase() && (follows_word || ends_initialism) {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name.split('_').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// The words of a name, each with a capital: `podIPs` becomes `PodIPs`, and `read-only` becomes `ReadOnly`.
pub(crate) fn pascal_case(json: &str) -> String {
    let words = json.split(|other: char| !other.is_ascii_alphanumeric()).filter_map(|word| word.split_at_checked(1));
    words.map(|(first, rest)| first.to_ascii_uppercase() + rest).collect()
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
            ("self", "self_"),
            ("2fa.example.com/Enabled", "_2fa_example_com_enabled"),
        ] {
            assert_eq!(field_name(json), rust);
        }
    }
}
