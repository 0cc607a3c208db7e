//! URLs as Go reads them. Unlike a browser, it normalises almost nothing and accepts references without a host.

use keelson_apimachinery::go_format::quote;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const ESCAPED_IN_PATH: &AsciiSet = &{
    let (mut set, mut kept): (_, &[u8]) = (NON_ALPHANUMERIC.remove(b'/'), b"-_.~$&+,:;=@");
    while let [first, rest @ ..] = kept {
        (set, kept) = (set.remove(*first), rest);
    }
    set
};

/// The parts of a URL, as they were written. Those that are missing are empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Url {
    /// The scheme, in lower case.
    pub scheme: String,
    /// Whether there is a user name before the host.
    pub has_user: bool,
    /// The host, with its port.
    pub host: String,
    /// The path.
    pub path: String,
    /// What follows `?`.
    pub query: String,
    /// What follows `#`.
    pub fragment: String,
    /// What follows the scheme in a URL such as `mailto:a@example.com`.
    opaque: String,
}

/// Why text is not a URL. The messages are Go's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("parse {}: {problem}", quote(.text))]
pub struct UrlError {
    text: String,
    problem: String,
}

impl Url {
    /// Reads a URL or a relative reference.
    pub fn parse(text: &str) -> Result<Self, UrlError> {
        let (before, fragment) = text.split_once('#').unwrap_or((text, ""));
        let url = Self::read(before, false).map_err(|problem| UrlError { text: before.to_owned(), problem })?;
        check_escapes(fragment).map_err(|problem| UrlError { text: text.to_owned(), problem })?;
        Ok(Self { fragment: fragment.to_owned(), ..url })
    }

    /// Reads an absolute URL or an absolute path, in which `#` has no meaning.
    pub(crate) fn parse_absolute(text: &str) -> Result<Self, UrlError> {
        Self::read(text, true).map_err(|problem| UrlError { text: text.to_owned(), problem })
    }

    fn read(text: &str, is_absolute: bool) -> Result<Self, String> {
        if text.bytes().any(|byte| byte.is_ascii_control()) {
            return Err("net/url: invalid control character in URL".into());
        }
        if text.is_empty() && is_absolute {
            return Err("empty url".into());
        }
        let (scheme, rest) = split_scheme(text)?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self { scheme: scheme.to_ascii_lowercase(), query: query.to_owned(), ..Self::default() };
        if !rest.starts_with('/') && text != "*" {
            if !scheme.is_empty() {
                return Ok(Self { opaque: rest.to_owned(), ..url });
            } else if is_absolute {
                return Err("invalid URI for request".into());
            } else if rest.split('/').next().is_some_and(|segment| segment.contains(':')) {
                return Err("first path segment in URL cannot contain colon".into());
            }
        }
        let may_have_host = !scheme.is_empty() || !is_absolute && !rest.starts_with("///");
        let mut path = rest;
        if let Some(rest) = rest.strip_prefix("//").filter(|_| may_have_host) {
            let authority;
            (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            url.read_authority(authority)?;
        }
        check_escapes(path)?;
        Ok(Self { path: path.to_owned(), ..url })
    }

    fn read_authority(&mut self, authority: &str) -> Result<(), String> {
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let port = match host.starts_with('[') {
            true => host.rsplit_once(']').ok_or("missing ']' in host")?.1,
            false => host.rfind(':').map_or("", |colon| &host[colon..]),
        };
        if !port.is_empty() && !port.strip_prefix(':').is_some_and(is_port) {
            return Err(format!("invalid port {} after host", quote(port)));
        }
        check_escapes(host)?;
        let escapes_ascii = |escape: &&str| escape[1..] < *"8" && *escape != "%25";
        if let Some(escape) = host.match_indices('%').map(|(at, _)| &host[at..at + 3]).find(escapes_ascii) {
            return Err(format!("invalid URL escape {}", quote(escape)));
        }
        let is_in =
            |c: char, marks: &str| c.is_ascii_alphanumeric() || "-_.~!$&'()*+,;=:%".contains(c) || marks.contains(c);
        if let Some(invalid) = host.chars().find(|c| c.is_ascii() && !is_in(*c, "[]<>\"")) {
            return Err(format!("invalid character {} in host name", quote(&invalid.to_string())));
        }
        if !user.chars().all(|c| is_in(c, "@")) {
            return Err("net/url: invalid userinfo".into());
        }
        self.has_user = authority.contains('@');
        self.host = percent_decode_str(host).decode_utf8_lossy().into_owned();
        check_escapes(user)
    }

    /// The host without brackets, and the port.
    pub(crate) fn host_and_port(&self) -> (&str, &str) {
        let (host, port) = self.host.rsplit_once(':').filter(|(_, port)| is_port(port)).unwrap_or((&self.host, ""));
        (host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host), port)
    }

    /// The path as written if that is validly escaped, else escaped anew.
    pub(crate) fn escaped_path(&self) -> String {
        if self.path.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~$&+,/:;=@!'()*[]%".contains(c)) {
            return self.path.clone();
        }
        percent_encode(&percent_decode_str(&self.path).collect::<Vec<_>>(), ESCAPED_IN_PATH).to_string()
    }

    /// The keys and values of the query. Malformed pairs are left out.
    pub(crate) fn query_pairs(&self) -> impl Iterator<Item = (String, String)> {
        let is_sound = |pair: &&str| !pair.contains(';') && check_escapes(pair).is_ok();
        self.query.split('&').filter(is_sound).flat_map(|pair| form_urlencoded::parse(pair.as_bytes()).into_owned())
    }

    pub(crate) fn length(&self) -> usize {
        [&self.scheme, &self.host, &self.path, &self.query, &self.fragment, &self.opaque]
            .iter()
            .map(|part| part.len())
            .sum()
    }
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|digit| digit.is_ascii_digit())
}

fn split_scheme(text: &str) -> Result<(&str, &str), String> {
    let is_scheme = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    match text.split_once(':') {
        Some(("", _)) => Err("missing protocol scheme".into()),
        Some((scheme, rest)) if is_scheme(scheme) => Ok((scheme, rest)),
        _ => Ok(("", text)),
    }
}

fn check_escapes(text: &str) -> Result<(), String> {
    for (at, _) in text.match_indices('%') {
        let escape = &text[at..text.ceil_char_boundary(at + 3)];
        if escape.len() != 3 || !escape[1..].bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(format!("invalid URL escape {}", quote(escape)));
        }
    }
    Ok(())
}
