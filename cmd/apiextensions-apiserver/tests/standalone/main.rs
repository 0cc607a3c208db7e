//! The program, as a client on loopback sees it.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail the test by panicking")]

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use keelson_apiserver::handler::full;
use keelson_apiserver::outgoing::{HttpsClient, TlsSettings};
use serde_json::{Value, json};

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const THINGS: &str = "/apis/example.com/v1/namespaces/any/things";
const PATIENCE: Duration = Duration::from_secs(30);

struct Program {
    process: Child,
    address: String,
    client: HttpsClient,
}

impl Program {
    fn start(folder: &Path) -> Self {
        std::fs::write(folder.join("tokens.csv"), "admin,admin,1,system:masters\nalice,alice,2\n").unwrap();
        let flags =
            "--data-dir=data --cert-dir=. --token-auth-file=tokens.csv --bind-address=127.0.0.1 --secure-port=0";
        let mut command = Command::new(env!("CARGO_BIN_EXE_apiextensions-apiserver"));
        command.current_dir(folder).args(flags.split(' ')).arg("--logging-format=json").stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let mut log = BufReader::new(process.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let ready: Value = serde_json::from_str(&log.find(|line| line.contains("is ready")).unwrap()).unwrap();
        let authorities = std::fs::read(folder.join("apiserver.crt")).unwrap();
        let client = HttpsClient::new(&TlsSettings { authorities, ..TlsSettings::default() }).unwrap();
        Self { process, address: ready["address"].as_str().unwrap().to_owned(), client }
    }

    /// The status code of a GET, or with a body of a POST.
    async fn ask(&self, token: Option<&str>, path: &str, body: Option<Value>) -> u16 {
        let mut request = http::Request::builder().uri(format!("https://{}{path}", self.address));
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request = request.method(if body.is_some() { "POST" } else { "GET" });
        let request = request.body(full(body.map(|body| body.to_string()).unwrap_or_default())).unwrap();
        self.client.fetch(request, PATIENCE).await.unwrap().status().as_u16()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

#[tokio::test]
async fn it_is_closed_by_default_and_has_no_built_in_kind() {
    let folder = tempfile::tempdir().unwrap();
    let program = Program::start(folder.path());
    for (token, path, code) in [
        (None, DEFINITIONS, 403),
        (Some("wrong"), DEFINITIONS, 401),
        (Some("alice"), DEFINITIONS, 403),
        (Some("admin"), DEFINITIONS, 200),
        (Some("admin"), "/apis", 200),
        (Some("admin"), "/openapi/v2", 200),
        (Some("admin"), "/api/v1/pods", 404),
    ] {
        assert_eq!(program.ask(token, path, None).await, code, "{token:?} {path}");
    }
}

#[tokio::test]
async fn after_a_kill_the_custom_resources_are_served_from_the_first_request() {
    let folder = tempfile::tempdir().unwrap();
    let (program, admin) = (Program::start(folder.path()), Some("admin"));
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let names = json!({"plural": "things", "kind": "Thing"});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]});
    let definition = json!({"metadata": {"name": "things.example.com"}, "spec": spec});
    assert_eq!(program.ask(admin, DEFINITIONS, Some(definition)).await, 201);
    let served = async { while program.ask(admin, THINGS, None).await == 404 {} };
    tokio::time::timeout(PATIENCE, served).await.unwrap();
    let thing = json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}});
    assert_eq!(program.ask(admin, THINGS, Some(thing)).await, 201);

    drop(program);
    assert_eq!(Program::start(folder.path()).ask(admin, &format!("{THINGS}/a"), None).await, 200);
}
