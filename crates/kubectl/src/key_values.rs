//! The content of ConfigMaps and Secrets, as `create` and kustomizations gather it.

use std::collections::BTreeMap;
use std::path::Path;

use keelson_apimachinery::codec::json;
use keelson_apimachinery::names;
use ring::digest;
use serde_json::{Map, Value};

use crate::documents::decode;
use crate::error::{Result, bail};

/// Entries whose keys are valid, and were given once.
#[derive(Default)]
pub(crate) struct KeyValues(BTreeMap<String, Vec<u8>>);

impl KeyValues {
    pub(crate) fn insert(&mut self, key: &str, value: impl Into<Vec<u8>>) -> Result {
        check_key(key, names::config_map_key)?;
        if self.0.insert(key.to_owned(), value.into()).is_some() {
            bail!("cannot add key {key:?}, another key by that name already exists");
        }
        Ok(())
    }

    /// Adds the `KEY=VALUE` lines of a file. A line with just a key takes its value from `inherit`.
    pub(crate) fn insert_lines(&mut self, content: &[u8], source: &str, inherit: impl Fn(&str) -> String) -> Result {
        for (index, line) in decode(content, source)?.lines().map(str::trim_start).enumerate() {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let (key, value) = line.split_once('=').map_or_else(|| (line, inherit(line)), |(k, v)| (k, v.to_owned()));
            if let Err(error) = check_key(key, names::env_var_name).and_then(|()| self.insert(key, value)) {
                bail!("{source}, line {}: {error}", index + 1);
            }
        }
        Ok(())
    }

    /// A Secret's `data`.
    pub(crate) fn encoded(self, encode: impl Fn(Vec<u8>) -> String) -> Map<String, Value> {
        self.0.into_iter().map(|(key, value)| (key, encode(value).into())).collect()
    }

    /// A ConfigMap's `data` and `binaryData`.
    pub(crate) fn text_and_binary(self, encode: impl Fn(Vec<u8>) -> String) -> [Map<String, Value>; 2] {
        let [mut text, mut binary] = [Map::new(), Map::new()];
        for (key, value) in self.0 {
            match String::from_utf8(value) {
                Ok(value) => text.insert(key, value.into()),
                Err(error) => binary.insert(key, encode(error.into_bytes()).into()),
            };
        }
        [text, binary]
    }
}

pub(crate) fn check_key(key: &str, rule: fn(&str) -> Vec<String>) -> Result {
    match rule(key).as_slice() {
        [] => Ok(()),
        faults => bail!("{key:?} is not a valid key name: {}", faults.join("; ")),
    }
}

/// Splits `KEY=VALUE` at its first `=`.
pub(crate) fn pair(text: &str) -> Result<(&str, &str)> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key, value)),
        _ => bail!("invalid argument {text:?}, expected key=value"),
    }
}

/// The key and the path of `[KEY=]PATH`. The key defaults to the file's name.
pub(crate) fn file_source(source: &str) -> Result<(&str, &str)> {
    match source.split_once('=') {
        None => Ok((Path::new(source).file_name().and_then(|name| name.to_str()).unwrap_or(source), source)),
        Some((key, path)) if !key.is_empty() && !path.is_empty() && !path.contains('=') => Ok((key, path)),
        Some(_) => bail!("invalid file source {source:?}, expected [key=]path"),
    }
}

/// Ten characters that change with `content`, for the end of a name. They spell no word, even with digits for vowels.
pub(crate) fn name_suffix(content: &Value) -> String {
    const DIGITS: &[u8; 16] = b"gh2k456789mbcdtf";
    let hash = digest::digest(&digest::SHA256, &json::to_vec(content));
    let halves = hash.as_ref().iter().flat_map(|byte| [byte >> 4, byte & 15]);
    halves.take(10).map(|half| char::from(DIGITS[usize::from(half)])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(content: &[u8]) -> Result<Value> {
        let mut entries = KeyValues::default();
        entries.insert_lines(content, "a.env", str::to_lowercase)?;
        let [text, _] = entries.text_and_binary(|_| String::new());
        Ok(text.into())
    }

    #[test]
    fn env_files_read_alike_however_they_were_saved() {
        let clean = "# note\n\n  A=é=1 \nHOME\n";
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for content in [clean.as_bytes(), windows.as_bytes(), &utf16] {
            assert_eq!(read(content).unwrap(), serde_json::json!({"A": "é=1 ", "HOME": "home"}));
        }
    }

    #[test]
    fn a_bad_env_file_is_refused_with_its_cause() {
        for (content, cause) in [
            (&b"A=\xe9"[..], "save it as UTF-8"),
            (b"A=1\nexport B=2", "line 2: \"export B\" is not a valid key"),
            (b"A=1\nA=2", "line 2: cannot add key \"A\""),
        ] {
            assert!(read(content).unwrap_err().to_string().contains(cause), "{cause}");
        }
    }
}
