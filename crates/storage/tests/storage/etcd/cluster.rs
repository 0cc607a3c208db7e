//! A real etcd on loopback, from the program that `ETCD` names.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use etcd_client::Client;
use keelson_storage::{EtcdConfig, EtcdStorage, Storage};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::{TempDir, tempdir};

use crate::contract::Backend;
use crate::support::PATIENCE;

pub(super) struct Cluster {
    members: Vec<Member>,
    pub(super) config: EtcdConfig,
    pub(super) dir: TempDir,
    has_been_opened: bool,
}

struct Member {
    command: Command,
    process: Option<Child>,
}

impl Drop for Member {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Member {
    fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }
}

impl Cluster {
    pub(super) fn start(size: usize) -> Self {
        Self::start_with(tempdir().unwrap(), size, "http", &[])
    }

    pub(super) fn start_with(dir: TempDir, size: usize, scheme: &str, flags: &[&str]) -> Self {
        let program = std::env::var_os("ETCD").unwrap_or_else(|| panic!("ETCD is not set: run `make test-etcd`"));
        let ports: Vec<_> = (0..2 * size).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
        let url = |scheme, port: &TcpListener| format!("{scheme}://{}", port.local_addr().unwrap());
        let endpoints: Vec<_> = ports[..size].iter().map(|port| url(scheme, port)).collect();
        let peers: Vec<_> = ports[size..].iter().map(|port| url("http", port)).collect();
        drop(ports);

        let all: Vec<_> = peers.iter().enumerate().map(|(number, peer)| format!("{number}={peer}")).collect();
        let member = |number: usize| {
            let (name, client, peer) = (number.to_string(), &endpoints[number], &peers[number]);
            let mut command = Command::new(&program);
            command.current_dir(dir.path()).stdout(Stdio::null()).stderr(Stdio::null()).args(flags);
            command.args(["--name", &name, "--data-dir", &name, "--initial-cluster", &all.join(",")]);
            command.args(["--listen-client-urls", client, "--advertise-client-urls", client]);
            command.args(["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer]);
            Member { process: Some(command.spawn().unwrap()), command }
        };
        let members = (0..size).map(member).collect();
        let mut config = EtcdConfig::new(endpoints);
        (config.prefix, config.compaction_interval, config.connect_timeout) = ("/".into(), Duration::ZERO, PATIENCE);
        Self { members, config, dir, has_been_opened: false }
    }

    /// One member that speaks TLS, and only to clients with a certificate.
    pub(super) fn start_with_tls() -> Self {
        let dir = tempdir().unwrap();
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let leaf = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
        let write = |name, pem: String| -> PathBuf {
            fs::write(dir.path().join(name), pem).unwrap();
            dir.path().join(name)
        };
        let (ca_file, client) =
            (write("ca", authority.pem()), (write("crt", leaf.pem()), write("key", key.serialize_pem())));
        let flags = ["--client-cert-auth", "--trusted-ca-file=ca", "--cert-file=crt", "--key-file=key"];
        let mut cluster = Self::start_with(dir, 1, "https", &flags);
        (cluster.config.ca_file, cluster.config.client_certificate) = (Some(ca_file), Some(client));
        cluster
    }

    pub(super) async fn connect(&self) -> Arc<dyn Storage> {
        Arc::new(EtcdStorage::connect(&self.config).await.unwrap())
    }

    /// A store that knows only one member.
    pub(super) async fn connect_to(&self, member: usize) -> Arc<dyn Storage> {
        let mut config = self.config.clone();
        config.endpoints = vec![config.endpoints.swap_remove(member)];
        Arc::new(EtcdStorage::connect(&config).await.unwrap())
    }

    /// A client that is not ours.
    pub(super) async fn client(&self, member: usize) -> Client {
        Client::connect([&self.config.endpoints[member]], None).await.unwrap()
    }

    pub(super) async fn leader(&self) -> usize {
        for member in 0..self.members.len() {
            self.connect_to(member).await;
            let status = self.client(member).await.status().await.unwrap();
            if status.header().unwrap().member_id() == status.leader() {
                return member;
            }
        }
        panic!("no member is the leader");
    }

    pub(super) fn kill(&mut self, member: usize) {
        self.members[member].kill();
    }

    pub(super) fn revive(&mut self, member: usize) {
        self.members[member].process = Some(self.members[member].command.spawn().unwrap());
    }

    pub(super) fn signal(&self, member: usize, signal: &str) {
        let process = self.members[member].process.as_ref().unwrap().id();
        assert!(Command::new("kill").args([signal, &process.to_string()]).status().unwrap().success());
    }
}

impl Backend for Cluster {
    async fn open(&mut self) -> Arc<dyn Storage> {
        if std::mem::replace(&mut self.has_been_opened, true) {
            self.kill(0);
            self.revive(0);
        }
        self.connect().await
    }
}
