//! A server inside the test, and short ways to ask it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use http_body_util::BodyExt;
use keelson_apiserver::ApiService;
use keelson_apiserver::handler::{Body, Response, full};
use keelson_control_plane::{ControlPlane, ServerOptions, flags};
use keelson_storage::{MemoryStorage, Storage};
use serde_json::Value;

pub(crate) const MERGE: &str = "application/merge-patch+json";
pub(crate) const APPLY: &str = "application/apply-patch+yaml";
const TOKENS: &str = "admin,admin,uid-admin,system:masters\nalice,alice,uid-alice,developers\n\
                      bob,bob,uid-bob,viewers\nnode,system:node:node-1,uid-node,system:nodes\n";
const PATIENCE: Duration = Duration::from_secs(30);

/// An in-memory server with RBAC and the tokens `admin`, `alice`, `bob` and `node`. Requests go in with no socket.
pub(crate) struct TestServer {
    pub(crate) service: ApiService,
    _folder: tempfile::TempDir,
    _plane: Option<ControlPlane>,
}

impl TestServer {
    pub(crate) async fn start() -> Self {
        Self::with_flags(&[]).await
    }

    pub(crate) async fn with_flags(extra: &[&str]) -> Self {
        Self::on(Arc::new(MemoryStorage::new()), extra).await
    }

    /// A server on a store that may outlive it, or be shared.
    pub(crate) async fn on(storage: Arc<dyn Storage>, extra: &[&str]) -> Self {
        let (folder, token_file) = token_file();
        let usual = ["kube-apiserver", "--in-memory", "--allow-privileged", &token_file];
        let options: ServerOptions = flags::parse(usual.iter().chain(extra)).unwrap();
        let service = options.build_on(storage).unwrap();
        service.start().await.unwrap();
        Self { service, _folder: folder, _plane: None }
    }

    pub(crate) async fn with_controllers() -> Self {
        Self::of_plane(ControlPlane::builder()).await
    }

    pub(crate) async fn of_plane(builder: keelson_control_plane::Builder) -> Self {
        let (folder, token_file) = token_file();
        let plane = builder.flag(token_file).start().await.unwrap();
        Self { service: plane.service().clone(), _folder: folder, _plane: Some(plane) }
    }

    /// A request by `admin`, to be completed and then awaited with [`Call::send`].
    pub(crate) fn call(&self, method: &str, path: &str) -> Call<'_> {
        let request = http::Request::builder().method(method).uri(path).body(Bytes::new()).unwrap();
        Call { server: self, request }.token("admin").header("user-agent", "test")
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        self.call("GET", path).send().await
    }

    pub(crate) async fn post(&self, path: &str, body: &Value) -> Reply {
        self.call("POST", path).json(body).send().await
    }

    pub(crate) async fn put(&self, path: &str, body: &Value) -> Reply {
        self.call("PUT", path).json(body).send().await
    }

    pub(crate) async fn merge(&self, path: &str, patch: &Value) -> Reply {
        self.call("PATCH", path).body(MERGE, patch.to_string()).send().await
    }

    pub(crate) async fn delete(&self, path: &str) -> Reply {
        self.call("DELETE", path).send().await
    }

    /// Opens a watch. `path` has the query, with `watch=true`.
    pub(crate) async fn watch(&self, path: &str) -> Events {
        let response = self.call("GET", path).open().await;
        assert_eq!(response.status(), 200, "{path}");
        Events { body: response.into_body(), pending: Vec::new() }
    }

    /// Gets `path` until `holds`, for what a controller does in the background.
    pub(crate) async fn eventually(&self, path: &str, holds: impl Fn(&Reply) -> bool) -> Reply {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        let mut polls = tokio::time::interval(Duration::from_millis(5));
        loop {
            let reply = self.get(path).await;
            if holds(&reply) {
                return reply;
            }
            assert!(polls.tick().await < deadline, "{path} stayed {} {}", reply.code, reply.body);
        }
    }
}

fn token_file() -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let tokens = folder.path().join("tokens.csv");
    std::fs::write(&tokens, TOKENS).unwrap();
    (folder, format!("--token-auth-file={}", tokens.display()))
}

/// The files that a test's flags name.
pub(crate) struct Files(tempfile::TempDir);

impl Files {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Writes a file, and returns its path.
    pub(crate) fn write(&self, name: &str, contents: impl ToString) -> String {
        let path = self.0.path().join(name);
        std::fs::write(&path, contents.to_string()).unwrap();
        path.display().to_string()
    }

    /// Writes the file of a flag, and returns the flag with its path.
    pub(crate) fn flag(&self, name: &str, contents: impl ToString) -> String {
        format!("--{name}={}", self.write(name, contents))
    }
}

/// Why a server with these flags does not start.
pub(crate) async fn refusal(arguments: &[&str]) -> String {
    let options: ServerOptions = flags::parse(["kube-apiserver", "--in-memory"].iter().chain(arguments)).unwrap();
    options.build().await.map(drop).expect_err("the server must not start").to_string()
}

/// Moves on the clock of caches and file checks.
pub(crate) async fn skip(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

pub(crate) struct Call<'a> {
    server: &'a TestServer,
    pub(crate) request: http::Request<Bytes>,
}

impl Call<'_> {
    pub(crate) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.request.headers_mut().insert(name, value.parse().unwrap());
        self
    }

    pub(crate) fn token(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub(crate) fn body(mut self, content_type: &str, body: impl Into<Bytes>) -> Self {
        *self.request.body_mut() = body.into();
        self.header("content-type", content_type)
    }

    pub(crate) fn json(self, body: &Value) -> Self {
        self.body("application/json", body.to_string())
    }

    pub(crate) async fn open(self) -> Response {
        self.server.service.handle(self.request.map(full)).await
    }

    pub(crate) async fn send(self) -> Reply {
        let (head, body) = self.open().await.into_parts();
        let bytes = body.collect().await.unwrap().to_bytes();
        let body = serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        Reply { code: head.status.as_u16(), headers: head.headers, body, bytes }
    }
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) code: u16,
    pub(crate) headers: HeaderMap,
    /// The JSON, or else the text.
    pub(crate) body: Value,
    pub(crate) bytes: Bytes,
}

impl Reply {
    /// The body of a success.
    #[track_caller]
    pub(crate) fn ok(self) -> Value {
        assert!((200..300).contains(&self.code), "{} {}", self.code, self.body);
        self.body
    }

    /// The field and reason of each cause of a `Status`, sorted and without repeats, and without `FieldValue`.
    pub(crate) fn causes(&self) -> Vec<(&str, &str)> {
        let causes = self.body["details"]["causes"].as_array().into_iter().flatten();
        let causes =
            causes.map(|cause| (text(&cause["field"]), text(&cause["reason"]).trim_start_matches("FieldValue")));
        causes.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    pub(crate) fn message(&self) -> &str {
        text(&self.body["message"])
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let quoted = self.headers.get_all("warning").iter().map(|warning| &warning.as_bytes()["299 - ".len()..]);
        quoted.map(|quoted| serde_json::from_slice(quoted).unwrap()).collect()
    }
}

pub(crate) fn yaml(text: &str) -> Value {
    keelson_apimachinery::yaml::from_slice(text.as_bytes()).unwrap()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) struct Events {
    body: Body,
    pending: Vec<u8>,
}

impl Events {
    /// The next event's type and object, or `None` at the end of the stream.
    pub(crate) async fn next(&mut self) -> Option<(String, Value)> {
        loop {
            if let Some(end) = self.pending.iter().position(|&byte| byte == b'\n') {
                let mut event: Value = serde_json::from_slice(self.pending.drain(..=end).as_slice()).unwrap();
                return Some((text(&event["type"]).to_owned(), event["object"].take()));
            }
            let frame = tokio::time::timeout(PATIENCE, self.body.frame()).await.expect("the watch stayed silent")?;
            self.pending.extend_from_slice(&frame.unwrap().into_data().unwrap());
        }
    }
}
