//! `logs`, `exec`, `cp`, `port-forward` and `top`, against a server that the tests play: they need a node.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::{Message, WebSocket};

use crate::harness::Keelctl;

const POD: &str = "/api/v1/namespaces/default/pods/web";
const METRICS: &str = "/apis/metrics.k8s.io/v1beta1";
const SUCCESS: &[u8] = b"\x03{\"status\":\"Success\"}";

struct Socket(WebSocket<TcpStream>);

impl Socket {
    fn send(&mut self, bytes: &[u8]) {
        self.0.send(bytes.to_vec().into()).unwrap();
    }

    fn receive(&mut self) -> Option<Vec<u8>> {
        let mut messages = std::iter::from_fn(|| self.0.read().ok());
        messages.find(Message::is_binary).map(|message| message.into_data().into())
    }

    /// The standard input, up to the message that ends it.
    fn input(&mut self) -> Vec<u8> {
        let messages = std::iter::from_fn(|| self.receive()).take_while(|message| message != &[255, 0]);
        messages.flat_map(|message| message[1..].to_vec()).collect()
    }
}

fn answer(path: &str, query: &str) -> String {
    let resources = |name: &str, kind: &str| json!({"resources": [{"name": name, "kind": kind, "namespaced": true}]});
    let usage = |name: &str, cpu: &str| json!({"name": name, "usage": {"cpu": cpu, "memory": "3072Ki"}});
    let named = |name: &str, key: &str, value: Value| json!({"metadata": {"name": name}, key: value});
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "default"},
        "spec": {"containers": [{"name": "main"}, {"name": "side"}]}, "status": {"phase": "Running"},
    });
    match (path, path.strip_prefix(METRICS)) {
        ("/api", _) => json!({"versions": ["v1"]}),
        ("/apis", _) => json!({"groups": [{"versions": [{"groupVersion": "metrics.k8s.io/v1beta1"}]}]}),
        ("/api/v1", _) => resources("pods", "Pod"),
        ("/api/v1/namespaces/default/pods", _) => json!({"items": [pod]}),
        ("/api/v1/nodes", _) => {
            let status = json!({"allocatable": {"cpu": "2", "memory": "12Mi"}});
            json!({"items": [named("a", "status", status.clone()), named("b", "status", status)]})
        }
        (POD, _) => pod,
        ("/api/v1/namespaces/odd/events", _) => json!({"items": [{"kind": "Pod", "metadata": {"name": "../escaped"}}]}),
        (_, Some("")) => resources("nodes", "NodeMetrics"),
        (_, Some("/nodes")) => json!({"items": [named("b", "usage", usage("", "500m")["usage"].clone())]}),
        (_, Some(_)) => json!({"items": [
            named("db", "containers", json!([usage("main", "1m")])),
            named("web", "containers", json!([usage("main", "1500000n"), usage("side", "500000n")])),
        ]}),
        _ => return format!("{query}\nlast\n"),
    }
    .to_string()
}

/// A server whose logs repeat their query, and whose WebSockets go to `play` with theirs.
fn serving(play: fn(&str, &mut Socket)) -> Keelctl {
    let (listener, keelctl) = (TcpListener::bind("127.0.0.1:0").unwrap(), Keelctl::offline());
    keelctl.ok(&format!("config set-cluster none --server=http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let target = head[0].split(' ').nth(1).unwrap();
            let (path, query) = target.split_once('?').unwrap_or((target, ""));
            let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.split(',').next());
            let Some((key, protocol)) = header("sec-websocket-key: ").zip(header("sec-websocket-protocol: ")) else {
                write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{}", answer(path, query)).unwrap();
                continue;
            };
            let accept = derive_accept_key(key.as_bytes());
            let headers = format!("sec-websocket-accept: {accept}\r\nsec-websocket-protocol: {protocol}");
            write!(stream, "HTTP/1.1 101 OK\r\nconnection: upgrade\r\nupgrade: websocket\r\n{headers}\r\n\r\n")
                .unwrap();
            play(query, &mut Socket(WebSocket::from_raw_socket(stream, Role::Server, None)));
        }
    });
    keelctl
}

#[test]
fn logs_pass_their_options_on_and_name_their_source() {
    let keelctl = serving(|_, _| {});
    let (stdout, stderr) = keelctl.exits(0, "logs web --tail=0 --since=2m -p");
    assert_eq!(stdout, "container=main&previous=true&tailLines=0&sinceSeconds=120\nlast\n");
    assert_eq!(stderr, "Defaulted container \"main\" out of: main, side\n");
    let of = |name| format!("[pod/web/{name}] container={name}&tailLines=10\n[pod/web/{name}] last\n");
    assert_eq!(keelctl.ok("logs -l app=web --all-containers --prefix"), of("main") + &of("side"));
    keelctl.fails("logs web other", "container other is not valid");
    keelctl.fails("logs web -f --all-containers --max-log-requests=1", "--max-log-requests");
}

#[test]
fn exec_carries_input_output_and_the_exit_code() {
    let keelctl = serving(|query, socket| {
        assert_eq!(query, "command=cat&command=&command=a+%26&container=side&stdin=true&stdout=true&stderr=true");
        let input = socket.input();
        socket.send(&[b"\x01", input.as_slice()].concat());
        socket.send(b"\x02it broke\n");
        socket.send(b"\x03{\"details\":{\"causes\":[{\"reason\":\"ExitCode\",\"message\":\"7\"}]}}");
    });
    let text = "line\n".repeat(50_000);
    keelctl.write("input", &text);
    let (stdout, stderr) = keelctl.exits(7, "exec -i web -c side -- cat '' 'a &' < input");
    assert!(stdout == text);
    assert_eq!(stderr, "it broke\ncommand terminated with exit code 7\n");
}

#[test]
fn a_connection_that_ends_without_a_result_is_a_failure() {
    serving(|_, socket| socket.send(b"\x01half")).fails("attach -q web", "error: ");
}

#[test]
fn cp_brings_back_what_it_sent() {
    static ARCHIVE: std::sync::OnceLock<Vec<u8>> = std::sync::OnceLock::new();
    let keelctl = serving(|query, socket| {
        if query.starts_with("command=tar&command=-xmf&command=-&command=-C&command=%2Fetc&") {
            ARCHIVE.set(socket.input()).unwrap();
        } else if query.starts_with("command=tar&command=cf&command=-&command=-C&command=%2Fetc&command=.%2Fshop&") {
            socket.send(&[b"\x01", ARCHIVE.get().unwrap().as_slice()].concat());
        }
        socket.send(SUCCESS);
    });
    keelctl.write("shop/inner/a.txt", "content");
    keelctl.ok("cp shop web:/etc");
    keelctl.ok("cp default/web:/etc/shop copy");
    assert_eq!(std::fs::read(keelctl.path("copy/inner/a.txt")).unwrap(), b"content");
    keelctl.fails("cp shop copy", "POD:PATH");
}

#[test]
fn port_forward_carries_both_directions_to_their_ends() {
    let keelctl = serving(|_, socket| {
        assert!(socket.receive().unwrap().windows(12).any(|bytes| bytes == b"port\0\0\0\x048080"));
        for stream in [1, 3] {
            socket.send(&[0x80, 3, 0, 2, 0, 0, 0, 4, 0, 0, 0, stream]);
        }
        // Each stream's data, and its end, goes back on it.
        while let Some(frames) = socket.receive().filter(|frames| frames[0] == 0) {
            socket.send(&frames);
        }
    });
    let forwarding = keelctl.start("port-forward web :8080 --address=127.0.0.1");
    let mut connection = TcpStream::connect(forwarding.line().split(' ').nth(2).unwrap()).unwrap();
    connection.write_all(b"hello").unwrap();
    connection.shutdown(Shutdown::Write).unwrap();
    let mut echo = String::new();
    connection.read_to_string(&mut echo).unwrap();
    assert_eq!(echo, "hello");
    assert!(!forwarding.succeeds(), "the server has closed the tunnel");
}

#[test]
fn top_adds_up_containers_and_compares_nodes_with_their_size() {
    let keelctl = serving(|_, _| {});
    let words = |line| keelctl.ok(line).split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words("top pod --no-headers --sort-by=cpu"), "web 2m 6Mi db 1m 3Mi");
    assert!(words("top pod --containers --sum").ends_with("web side 1m 3Mi ________ ________ 3m 9Mi"));
    assert_eq!(words("top node --no-headers"), "b 500m 25% 3Mi 25% a <unknown> <unknown> <unknown> <unknown>");
}

#[test]
fn a_dump_writes_nothing_outside_its_folder() {
    let keelctl = serving(|_, _| {});
    keelctl.fails("cluster-info dump --namespaces=odd --output-directory=state", "invalid resource name");
    assert!(!keelctl.path("escaped").exists());
}
