//! The path of a webhook's URL, as upstream's client sends it.

/// `url` without empty segments, `.`, `..` or a trailing slash in its path. Clients rely on this: envtest registers
/// `https://host//mutate`, which a server in Go would redirect.
pub(super) fn with_clean_path(url: &str) -> String {
    let (address, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let Some((scheme, rest)) = address.split_once("://") else { return url.into() };
    let Some((host, path)) = rest.split_once('/') else { return url.into() };
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => {
                segments.pop();
            }
            _ => segments.push(segment),
        }
    }
    format!("{scheme}://{host}/{}{query}", segments.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_path_is_cleaned() {
        for (url, expected) in [
            ("https://127.0.0.1:9443//mutate", "https://127.0.0.1:9443/mutate"),
            ("https://[::1]/a/./b/../c/", "https://[::1]/a/c"),
            ("https://host/../a%2F?next=//b/", "https://host/a%2F?next=//b/"),
            ("https://host/", "https://host/"),
            ("https://host?next=/a/", "https://host?next=/a/"),
        ] {
            assert_eq!(with_clean_path(url), expected);
        }
    }
}
