//! The kubeconfig of a control plane.

use std::io::ErrorKind;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use keelson_apimachinery::yaml;
use keelson_apiserver::options::{StartError, write_private_file};
use serde_json::{Value, json};

use crate::pki::Credentials;

/// The name of its cluster, its user and its context.
const NAME: &str = "keelson";

/// One cluster, and one user of it.
#[derive(Clone)]
pub(crate) struct Kubeconfig {
    cluster: Value,
    user: Value,
}

impl Kubeconfig {
    pub(crate) fn new(url: &str, authority: &str, user: &Credentials) -> Self {
        let data = |pem: &str| BASE64_STANDARD.encode(pem);
        Self {
            cluster: json!({"server": url, "certificate-authority-data": data(authority)}),
            user: json!({"client-certificate-data": data(&user.certificate), "client-key-data": data(&user.key)}),
        }
    }

    pub(crate) fn with_token(&self, token: &str) -> Self {
        Self { cluster: self.cluster.clone(), user: json!({"token": token}) }
    }

    pub(crate) fn to_yaml(&self) -> String {
        self.merged_into(serde_json::Map::new())
    }

    /// Writes the file. Other clusters, users and contexts that it holds are kept.
    pub(crate) fn write(&self, path: &Path) -> Result<(), StartError> {
        let fault = |cause: &dyn std::fmt::Display| StartError::in_file("--kubeconfig", path, cause);
        let existing = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            other => other.map_err(|error| fault(&error))?,
        };
        let documents = yaml::documents(&existing).map_err(|error| fault(&error))?;
        let existing = match documents.iter().map(|document| &document.value).collect::<Vec<_>>()[..] {
            [] => serde_json::Map::new(),
            [Value::Object(config)]
                if config.get("kind").map_or(config.contains_key("clusters"), |kind| kind == "Config") =>
            {
                config.clone()
            }
            _ => return Err(fault(&"it exists and is not a kubeconfig")),
        };
        // A link to the file stays a link.
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        write_private_file(&target, self.merged_into(existing).as_bytes()).map_err(|error| fault(&error))
    }

    fn merged_into(&self, mut config: serde_json::Map<String, Value>) -> String {
        let context = json!({"cluster": NAME, "user": NAME});
        for (list, field, entry) in
            [("clusters", "cluster", &self.cluster), ("users", "user", &self.user), ("contexts", "context", &context)]
        {
            let others =
                config.get(list).and_then(Value::as_array).into_iter().flatten().filter(|other| other["name"] != NAME);
            config.insert(list.into(), others.cloned().chain([json!({"name": NAME, field: entry})]).collect());
        }
        config.extend(
            [("apiVersion", "v1"), ("kind", "Config"), ("current-context", NAME)]
                .map(|(key, value)| (key.into(), value.into())),
        );
        yaml::to_string(&config.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written_over(existing: &str) -> Result<Value, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, existing).unwrap();
        let user = Credentials { certificate: "c".into(), key: "k".into() };
        let outcome = Kubeconfig::new("https://127.0.0.1:1", "a", &user).write(file.path());
        let contents = std::fs::read_to_string(&file).unwrap();
        outcome.map(|()| yaml::from_slice(contents.as_bytes()).unwrap()).map_err(|_| contents)
    }

    #[test]
    fn other_clusters_are_kept_and_an_earlier_one_of_ours_is_replaced() {
        let config =
            written_over("\u{feff}kind: Config\r\nclusters:\r\n- name: keelson\r\n- name: production\r\n").unwrap();
        let ours = json!({"server": "https://127.0.0.1:1", "certificate-authority-data": "YQ=="});
        assert_eq!(config["clusters"], json!([{"name": "production"}, {"name": "keelson", "cluster": ours}]));
        assert_eq!(config["current-context"], "keelson");
    }

    #[test]
    fn a_file_that_is_no_kubeconfig_is_left_alone() {
        for existing in ["kind: Deployment\n", "some notes\n", "a: [b\n"] {
            assert_eq!(written_over(existing), Err(existing.to_owned()));
        }
    }
}
