//! The server, through a client that is not ours. `make test-etcd` puts the same questions to real etcds.
#![allow(clippy::unwrap_used, clippy::panic, reason = "test helpers fail by panicking")]

mod rules;

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use etcd_client::{Client, GetOptions, PutOptions, SortOrder, SortTarget, Txn, TxnOp};
use keelson_etcd_server::EtcdServer;
use keelson_storage::MemoryStorage;

async fn ours() -> Client {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(EtcdServer::new(Arc::new(MemoryStorage::new())).serve(listener));
    Client::connect([address], None).await.unwrap()
}

/// The program that `ETCD` names.
struct Real(Child);

impl Real {
    async fn start(folder: &std::path::Path) -> (Self, Client) {
        let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [clients, peers] = ports.map(|port| format!("http://{}", port.local_addr().unwrap()));
        let mut command = Command::new(std::env::var_os("ETCD").unwrap());
        command.args(["--listen-client-urls", &clients, "--advertise-client-urls", &clients]);
        command.args(["--listen-peer-urls", &peers]).current_dir(folder).stderr(Stdio::null());
        let real = Self(command.spawn().unwrap());
        let mut client = Client::connect([clients], None).await.unwrap();
        while client.get("/", None).await.is_err() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        (real, client)
    }
}

impl Drop for Real {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Only a failing test waits this long.
async fn patiently(test: impl Future<Output = ()>) {
    tokio::time::timeout(Duration::from_secs(60), test).await.unwrap();
}

macro_rules! on_both {
    ($($rule:ident),*) => {
        $(#[tokio::test]
        async fn $rule() {
            patiently(rules::$rule(ours().await)).await;
        })*

        mod etcd {
            $(#[tokio::test]
            #[ignore = "needs etcd: make test-etcd"]
            async fn $rule() {
                let folder = tempfile::tempdir().unwrap();
                crate::patiently(async {
                    let (_real, client) = crate::Real::start(folder.path()).await;
                    crate::rules::$rule(client).await;
                })
                .await;
            })*
        }
    };
}

on_both!(
    a_key_has_its_revisions_and_version,
    a_range_is_counted_limited_and_read_in_the_past,
    a_transaction_takes_one_branch,
    racing_writes_are_all_applied_unless_they_have_a_condition,
    a_watch_replays_follows_and_reports_progress,
    a_watch_from_a_compacted_revision_is_canceled,
    a_key_ends_with_its_lease,
    refusals_have_the_text_that_clients_match
);

#[tokio::test]
async fn what_is_not_supported_is_named_and_changes_nothing() {
    let mut client = ours().await;
    let (put, get) = (|key| TxnOp::put(key, "", None), |key, options| TxnOp::get(key, options));
    let by_value = GetOptions::new().with_sort(SortTarget::Value, SortOrder::Ascend);
    let mut refusals = Vec::new();
    for (operations, complaint) in [
        (vec![put("/a"), get("/b", None)], "on several keys"),
        (vec![put("/a"), get("/a", Some(GetOptions::new().with_prefix()))], "on several keys"),
        (vec![put("/a"), TxnOp::delete("/a", None)], "with several writes"),
        (vec![put("/a"), TxnOp::txn(Txn::new())], "nests another"),
        (vec![put("/a"), get("/a", Some(by_value))], "sorting"),
    ] {
        refusals.push((client.txn(Txn::new().and_then(operations)).await.err(), complaint));
    }
    refusals.extend([
        (client.put(&b"/\xff"[..], "", None).await.err(), "not UTF-8"),
        (client.put("/a", "", Some(PutOptions::new().with_ignore_lease())).await.err(), "keeps the value or the lease"),
        (client.lease_revoke(1).await.err(), "/etcdserverpb.Lease/LeaseRevoke"),
    ]);
    for (error, complaint) in refusals {
        let message = rules::message(error);
        assert!(message.starts_with("Keelson's etcd does not support") && message.contains(complaint), "{message}");
    }
    assert_eq!(client.status().await.unwrap().header().unwrap().revision(), 1);
}
