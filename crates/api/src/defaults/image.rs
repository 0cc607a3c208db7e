//! References to container images: `[registry/]repository[:tag][@digest]`.

const MAX_REPOSITORY_LENGTH: usize = 255;

/// Whether a reference is well formed and means the tag `latest`, as one with neither tag nor digest does.
pub(super) fn is_latest(reference: &str) -> bool {
    let (tagged, digest) = reference.split_once('@').map_or((reference, None), |(name, digest)| (name, Some(digest)));
    let (name, tag) = match tagged.rsplit_once(':') {
        Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
        _ => (tagged, None),
    };
    let is_image_id = is_hex(reference, 64);
    tag.map_or(digest.is_none(), |tag| tag == "latest") && digest.is_none_or(is_digest) && is_name(name) && !is_image_id
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_digest(digest: &str) -> bool {
    [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)]
        .iter()
        .any(|(algorithm, length)| digest.strip_prefix(algorithm).is_some_and(|sum| is_hex(sum, *length)))
}

fn is_name(name: &str) -> bool {
    let (repository, implied) = match name.split_once('/') {
        Some((first, rest)) if names_a_registry(first) && is_registry(first) => (rest, ""),
        Some(_) => (name, ""),
        None => (name, "library/"),
    };
    implied.len() + repository.len() <= MAX_REPOSITORY_LENGTH && repository.split('/').all(is_component)
}

fn names_a_registry(first: &str) -> bool {
    first == "localhost" || first.contains(|c: char| c == '.' || c == ':' || c.is_uppercase())
}

fn is_registry(registry: &str) -> bool {
    let host = match registry.rsplit_once(':') {
        Some((host, port)) if !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => registry,
    };
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => !address.is_empty() && address.bytes().all(|byte| byte == b':' || byte.is_ascii_hexdigit()),
        None => host.split('.').all(|label| is_joined(label, |c| c.is_ascii_alphanumeric(), is_dashes)),
    }
}

fn is_component(component: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    is_joined(component, is_letter, |joint| matches!(joint, "." | "_" | "__") || is_dashes(joint))
}

fn is_dashes(text: &str) -> bool {
    text.bytes().all(|byte| byte == b'-')
}

/// Whether `text` is runs of letters with joints between them.
fn is_joined(text: &str, is_letter: fn(char) -> bool, is_joint: fn(&str) -> bool) -> bool {
    text.starts_with(is_letter) && text.ends_with(is_letter) && text.split(is_letter).all(is_joint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_well_formed_reference_means_latest() {
        let digest = format!("@sha256:{}", "0".repeat(64));
        for (reference, latest) in [
            ("web", true),
            ("web:latest", true),
            ("Registry.test:5000/team/a__b--c.d", true),
            ("[::1]:5000/web", true),
            (&format!("web:latest{digest}"), true),
            (&format!("web{digest}"), false),
            ("web:latest@sha256:00", false),
            ("localhost:5000", false),
            ("web:1", false),
            ("Web", false),
            ("a..b", false),
            ("/web", false),
            ("", false),
            (&"a".repeat(64), false),
            (&"n".repeat(248), false),
        ] {
            assert_eq!(is_latest(reference), latest, "{reference}");
        }
    }
}
