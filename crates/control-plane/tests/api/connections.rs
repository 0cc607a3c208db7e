//! The limits on what one connection may send, and on how long it may send nothing.

use std::time::Duration;

use keelson_apiserver::upgrade::write_now;
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use crate::loopback::connect;
use crate::support::TestServer;

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

#[tokio::test]
async fn too_many_headers_or_too_large_ones_are_refused() {
    let server = TestServer::start().await;
    for (count, bytes, status) in [(990, 10, "200"), (1, 900_000, "200"), (1001, 10, "431"), (1, 3 << 20, "431")] {
        let headers = format!("x-filler: {}\r\n", "x".repeat(bytes)).repeat(count);
        let request = format!("GET /version HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer admin\r\n{headers}\r\n");
        let (mut reader, mut writer) = tokio::io::split(connect(&server.service, "http/1.1").await);
        let mut answer = [0; 12];
        // The server may close before all is sent.
        tokio::join!(write_now(&mut writer, request.as_bytes()), reader.read_exact(&mut answer)).1.unwrap();
        assert_eq!(answer, format!("HTTP/1.1 {status}").as_bytes(), "{count} of {bytes} bytes");
    }
}

#[tokio::test]
async fn an_http2_client_is_told_its_limits() {
    let server = TestServer::start().await;
    let mut connection = connect(&server.service, "h2").await;
    write_now(&mut connection, PREFACE).await.unwrap();
    let mut head = [0; 9];
    connection.read_exact(&mut head).await.unwrap();
    let mut settings = Vec::new();
    for _ in 0..head[2] / 6 {
        settings.push((connection.read_u16().await.unwrap(), connection.read_u32().await.unwrap()));
    }
    let (streams, header_bytes) = ((3, 1000), (6, 1 << 20));
    assert!(settings.contains(&streams) && settings.contains(&header_bytes), "{settings:?}");
}

#[tokio::test]
async fn a_connection_without_a_whole_request_is_closed() {
    let server = TestServer::start().await;
    for (protocol, sent) in [("h2", &b""[..]), ("h2", &PREFACE[..9]), ("h2", PREFACE), ("http/1.1", b"GET / HT")] {
        let mut connection = connect(&server.service, protocol).await;
        write_now(&mut connection, sent).await.unwrap();
        // Each step lets the server see what has arrived.
        tokio::time::pause();
        for _ in 0..12 {
            tokio::time::sleep(Duration::from_secs(10)).await;
        }
        tokio::time::resume();
        let closed = timeout(Duration::from_secs(10), connection.read_to_end(&mut Vec::new())).await.is_ok();
        assert!(closed, "{protocol} {sent:?}");
    }
}
