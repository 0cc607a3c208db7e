//! A backend's links to itself, bent so that a client follows them through the proxy.

use std::io::Read;
use std::sync::LazyLock;

use futures::StreamExt;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, StatusCode};
use http_body_util::BodyExt;
use keelson_apiserver::Result;
use keelson_apiserver::handler::{Response, full, header, streamed};
use regex::bytes::{Captures, Regex};

use crate::connect::read_start;

/// A longer page is passed on as it is.
const MAX_PAGE_BYTES: usize = 4 << 20;

/// The attributes that hold a URL, each with the elements in which it does.
const URL_ATTRIBUTES: [(&str, &[&str]); 15] = [
    ("action", &["form"]),
    ("background", &["body"]),
    ("cite", &["blockquote", "del", "ins", "q"]),
    ("classid", &["object"]),
    ("codebase", &["applet", "object"]),
    ("data", &["object"]),
    ("formaction", &["button", "input"]),
    ("href", &["a", "area", "base", "link"]),
    ("icon", &["command"]),
    ("longdesc", &["frame", "iframe", "img"]),
    ("manifest", &["html"]),
    ("poster", &["video"]),
    ("profile", &["head"]),
    ("src", &["audio", "embed", "frame", "iframe", "img", "input", "script", "source", "video"]),
    ("usemap", &["img", "input", "object"]),
];

/// A comment, or a start tag with the text that is not markup after it. Whatever is left open runs to the end of the
/// page, so no byte is scanned twice.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let attributes = r#"(?:=\s*"[^"]*"?|=\s*'[^']*'?|[^>])*"#;
    let raw_text = ["script", "style", "textarea"].map(|name| format!(r"<{name}\b.*?(?:</{name}|\z)")).join("|");
    pattern(&format!(r"<!--.*?(?:-->|\z)|{raw_text}|<[a-z]{attributes}"))
});
/// An attribute's name, what leads up to its value, and the value. It also matches the end of a tag, with all after it.
static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([^\s/>=]+)(?:(\s*=\s*")([^"]*)"?|(\s*=\s*')([^']*)'?|(\s*=\s*)([^\s>]*))?|>.*"#));

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?is-u){text}")).expect("the patterns above are well-formed")
}

pub(super) struct Links<'a> {
    /// The path of the proxy subresource.
    pub(super) prefix: &'a str,
    /// The host by which the client knows this server. The backend is told it too.
    pub(super) front: &'a str,
    /// The backend's own host.
    pub(super) back: &'a str,
}

impl Links<'_> {
    pub(super) fn rewrite_location(&self, headers: &mut HeaderMap) {
        if let Some(location) = self.rewrite(header(headers, LOCATION)).and_then(|url| url.try_into().ok()) {
            headers.insert(LOCATION, location);
        }
    }

    /// Rewrites the body if it is HTML.
    pub(super) async fn rewrite_page(&self, mut response: Response) -> Result<Response> {
        let is_html = header(response.headers(), CONTENT_TYPE).split(';').next().map(str::trim) == Some("text/html");
        if !is_html || matches!(response.status(), StatusCode::PARTIAL_CONTENT | StatusCode::NOT_MODIFIED) {
            return Ok(response);
        }
        let start = read_start(response.body_mut(), MAX_PAGE_BYTES).await?;
        let Some(page) = decoded(&start, header(response.headers(), CONTENT_ENCODING)) else {
            let start = futures::stream::iter([Ok(start.into())]);
            return Ok(response.map(|rest| streamed(start.chain(rest.into_data_stream()))));
        };
        response.headers_mut().remove(CONTENT_ENCODING);
        response.headers_mut().remove(CONTENT_LENGTH);
        Ok(response.map(|_| full(self.rewrite_html(&page))))
    }

    fn rewrite_html(&self, page: &[u8]) -> Vec<u8> {
        let rewritten = MARKUP.replace_all(page, |markup: &Captures<'_>| {
            let markup = &markup[0];
            let element = markup[1..].split(|byte| !byte.is_ascii_alphanumeric()).next().unwrap_or_default();
            let attributes = ATTRIBUTE.replace_all(markup, |attribute: &Captures<'_>| {
                self.rewrite_attribute(element, attribute).unwrap_or_else(|| attribute[0].to_vec())
            });
            attributes.into_owned()
        });
        rewritten.into_owned()
    }

    fn rewrite_attribute(&self, element: &[u8], attribute: &Captures<'_>) -> Option<Vec<u8>> {
        let is = |found: &[u8], name: &str| found.eq_ignore_ascii_case(name.as_bytes());
        let (whole, name) = (attribute.get(0)?, attribute.get(1)?.as_bytes());
        URL_ATTRIBUTES.iter().find(|(known, _)| is(name, known))?.1.iter().find(|known| is(element, known))?;
        let value = [3, 5, 7].into_iter().find_map(|group| attribute.get(group))?;
        let url = self.rewrite(str::from_utf8(value.as_bytes()).ok()?)?;
        let (text, offset) = (whole.as_bytes(), whole.start());
        Some([&text[..value.start() - offset], url.as_bytes(), &text[value.end() - offset..]].concat())
    }

    /// `None` for a link that is relative, leads elsewhere or goes through the proxy already.
    fn rewrite(&self, url: &str) -> Option<String> {
        let (host, path) = match ["//", "http://", "https://"].into_iter().find_map(|start| url.strip_prefix(start)) {
            Some(rest) => rest.split_at(rest.find('/')?),
            None => ("", url),
        };
        let is_own = path.starts_with('/') && ["", self.front, self.back].contains(&host);
        (is_own && !path.starts_with(self.prefix)).then(|| format!("{}{path}", self.prefix))
    }
}

/// A whole page without its content coding, unless that is unknown or the page is too long.
fn decoded(body: &[u8], coding: &str) -> Option<Vec<u8>> {
    let reader: Box<dyn Read> = match coding {
        _ if body.len() > MAX_PAGE_BYTES => return None,
        "" => Box::new(body),
        "gzip" => Box::new(flate2::read::GzDecoder::new(body)),
        _ => return None,
    };
    let mut page = Vec::new();
    reader.take(MAX_PAGE_BYTES as u64 + 1).read_to_end(&mut page).ok()?;
    Some(page).filter(|page| page.len() <= MAX_PAGE_BYTES)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const LINKS: Links<'_> = Links { prefix: "/PROXY", front: "front.example", back: "192.0.2.1:80" };

    #[test]
    fn only_links_to_the_backend_change() {
        for expected in [
            r#"<a href="/PROXY/a?b#c">/a</a><A class=x HREF = '/PROXY/'><img src=/PROXY/i.png alt="a > b" usemap="/PROXY/m">"#,
            r#"<a href="a"><a href="//else.example/a"><a href="mailto:a"><p href="/a"><a title='href="/a"' href>"#,
            r#"<!-- <a href="/a"> --><script src="/PROXY/s">let src = "/a", b = '<a href="/a">'</script><q cite="/PROXY/c">"#,
            r#"1 < 2, it's <form action="/PROXY/open"#,
        ] {
            let page = expected.replace("/PROXY", "");
            assert_eq!(String::from_utf8(LINKS.rewrite_html(page.as_bytes())).unwrap(), expected);
        }
        for (url, expected) in [
            ("http://192.0.2.1:80/a", Some("/PROXY/a")),
            ("https://front.example/a/", Some("/PROXY/a/")),
            ("/PROXY/a", None),
            ("http://192.0.2.2/a", None),
        ] {
            assert_eq!(LINKS.rewrite(url).as_deref(), expected, "{url}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_page_gains_prefixes_and_loses_nothing(page in r#"(<a |<script |</script|<!--|-->|href=|src=|/x|["'> é]){0,24}"#) {
            let rewritten = String::from_utf8(LINKS.rewrite_html(page.as_bytes())).unwrap();
            prop_assert_eq!(rewritten.replace("/PROXY", ""), page);
        }
    }
}
