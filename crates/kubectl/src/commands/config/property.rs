//! `config set` and `config unset`, which name a setting by its dotted path.

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use keelson_apimachinery::go_format::quote;
use serde_json::Value;

use super::files::{CLUSTERS, CONTEXTS, CURRENT, Files, SECTIONS, Section};
use crate::error::{Error, Result, bail};
use crate::flags;
use crate::object::ObjectExt;

const EXAMPLES: &str = "Examples:
  keelctl config set clusters.staging.server https://192.0.2.1:6443
  keelctl config set contexts.staging.namespace shop";

/// The settings that hold `true` or `false`.
const SWITCHES: [&str; 4] = ["insecure-skip-tls-verify", "disable-compression", "provideClusterInfo", "colors"];

/// Change one setting
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Set {
    /// Such as users.carol.token
    property: String,
    /// For a setting that ends in -data, base64
    value: String,
    /// The value of such a setting is not base64 yet
    #[arg(long)]
    set_raw_bytes: bool,
}

impl Set {
    pub(super) fn run(self, files: &mut Files) -> Result<String> {
        let (section, path) = parse(&self.property)?;
        let key = path.last().map_or("", String::as_str);
        let value = match self.value {
            value if value.is_empty() => bail!("the value is empty: \"config unset\" removes a setting"),
            value if SWITCHES.contains(&key) => Value::from(flags::boolean(&value).map_err(Error::new)?),
            value if key.ends_with("-data") && self.set_raw_bytes => BASE64_STANDARD.encode(value).into(),
            value if key.ends_with("-data") => BASE64_STANDARD.encode(BASE64_STANDARD.decode(value)?).into(),
            value => value.into(),
        };
        let file = match (section, path.as_slice()) {
            (Some(section), [_, name, _, ..]) => files.home_of(section, name),
            (Some(_), _) => bail!("{} is not a single setting", self.property),
            (None, _) => files.default_file(),
        };
        file.content.set(&path.iter().map(String::as_str).collect::<Vec<_>>(), value);
        Ok(format!("Property {} set.", quote(&self.property)))
    }
}

pub(super) fn unset(files: &mut Files, property: &str) -> Result<String> {
    let (section, path) = parse(property)?;
    let path: Vec<_> = path.iter().map(String::as_str).collect();
    match (section, path.as_slice()) {
        (Some(section), [_, name, _, ..]) if !files.has(section, name) => {
            bail!("there is no {} {name:?}", section.singular)
        }
        (Some(section), [_, name, ..]) => drop(files.home_of(section, name).content.unset(&path)),
        _ => files.all().iter_mut().for_each(|file| drop(file.content.unset(&path))),
    }
    Ok(format!("Property {} unset.", quote(property)))
}

/// The steps of a path. An entry's name may hold dots: it ends before the first word that names a setting.
fn parse(property: &str) -> Result<(Option<Section>, Vec<String>)> {
    let words: Vec<_> = property.split('.').map(str::to_owned).collect();
    let Some(section) = SECTIONS.into_iter().find(|section| section.plural == words[0]) else {
        if ![CURRENT, "preferences", "preferences.colors", "extensions"].contains(&property) {
            bail!("a kubeconfig has no setting {property:?}");
        }
        return Ok((None, words));
    };
    let settings = match section {
        CLUSTERS => {
            "server tls-server-name insecure-skip-tls-verify certificate-authority certificate-authority-data \
             proxy-url disable-compression extensions"
        }
        CONTEXTS => "cluster user namespace extensions",
        _ => {
            "client-certificate client-certificate-data client-key client-key-data token tokenFile as as-uid \
             as-groups as-user-extra username password auth-provider exec extensions"
        }
    };
    let is_setting = |index: &usize| settings.split(' ').any(|setting| setting == words[*index]);
    let end = (2..words.len()).find(is_setting).unwrap_or(words.len());
    let name = (end > 1).then(|| words[1..end].join("."));
    Ok((Some(section), words[..1].iter().cloned().chain(name).chain(words[end..].iter().cloned()).collect()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_may_hold_dots() {
        for (property, steps) in [
            ("users", "users"),
            ("users.token", "users token"),
            ("users.a.b", "users a.b"),
            ("users.a.b.exec.command", "users a.b exec command"),
            ("clusters.192.0.2.1.server", "clusters 192.0.2.1 server"),
        ] {
            assert_eq!(super::parse(property).unwrap().1.join(" "), steps);
        }
    }
}
