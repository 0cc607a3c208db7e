//! The connections to the members of an etcd. All calls go to one member until it fails, and then to the next.

use std::time::Duration;

use etcd_client::{Client, ConnectOptions, KvClient};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::failure::Failure;
use super::{ConnectError, EtcdConfig};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// etcd hangs up on a client that pings more often than every five seconds.
const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(5);
/// For how long a call is tried again. It covers an election.
const RETRY_PERIOD: Duration = Duration::from_secs(5);
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// A page of large objects is far above the 4 MB that gRPC allows by default.
pub(super) const MAX_ANSWER_BYTES: usize = i32::MAX as usize;

/// What kind of call it is, which decides how long it may take and whether it may be repeated.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Call {
    /// Takes etcd no work, so a member that is slow to answer is not working.
    Probe,
    /// Does no harm when repeated.
    Read,
    /// Were it repeated after taking effect, it would report a conflict with itself.
    Write,
}

impl Call {
    fn time_limit(self) -> Duration {
        Duration::from_secs(match self {
            Self::Probe => 2,
            Self::Read => 30,
            // Above the seven seconds after which etcd gives up by itself.
            Self::Write => 10,
        })
    }
}

pub(super) struct Members {
    members: Vec<Member>,
    /// Counts the changes of member. Modulo their number, it names the one in use.
    turn: watch::Sender<usize>,
}

pub(super) struct Member {
    pub(super) client: Client,
    kv: KvClient,
}

impl Member {
    pub(super) fn kv(&self) -> KvClient {
        self.kv.clone()
    }

    async fn new(endpoint: &str, config: &EtcdConfig) -> Result<Self, ConnectError> {
        // A member that has lost its leader then refuses calls and ends watches, rather than leaving them to hang.
        let mut options = ConnectOptions::new()
            .with_require_leader(true)
            .with_connect_timeout(CONNECT_TIMEOUT)
            .with_keep_alive(PING_INTERVAL, PING_TIMEOUT)
            .with_keep_alive_while_idle(false);
        if let Some(tls) = config.tls_for(endpoint)? {
            options = options.with_tls(tls);
        }
        let client = Client::connect([endpoint], Some(options)).await.map_err(|error| ConnectError::Endpoint {
            endpoint: endpoint.to_owned(),
            reason: Failure::from(error).to_string(),
        })?;
        Ok(Self { kv: client.kv_client().max_decoding_message_size(MAX_ANSWER_BYTES), client })
    }
}

impl Members {
    /// Checks the configuration. Connections are made when they are needed.
    pub(super) async fn new(config: &EtcdConfig) -> Result<Self, ConnectError> {
        let mut members = Vec::new();
        for endpoint in &config.endpoints {
            members.push(Member::new(endpoint, config).await?);
        }
        if members.is_empty() {
            return Err(ConnectError::Endpoint { endpoint: String::new(), reason: "none was given".to_owned() });
        }
        Ok(Self { members, turn: watch::Sender::new(0) })
    }

    /// The member in use, and its turn.
    pub(super) fn current(&self) -> (&Member, usize) {
        let turn = *self.turn.borrow();
        (&self.members[turn % self.members.len()], turn)
    }

    /// Goes on to the next member, unless another call has already done so.
    pub(super) fn give_up_on(&self, turn: usize) {
        self.turn.send_if_modified(|current| {
            let is_current = *current == turn && self.members.len() > 1;
            *current += usize::from(is_current);
            is_current
        });
    }

    pub(super) async fn turn_ended(&self, turn: usize) {
        drop(self.turn.subscribe().wait_for(|current| *current != turn).await);
    }

    /// Makes a call, and while that is safe, tries it again on one member after the other.
    pub(super) async fn call<'a, T, F>(&'a self, call: Call, attempt: impl Fn(&'a Member) -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, etcd_client::Error>>,
    {
        let deadline = Instant::now() + RETRY_PERIOD;
        loop {
            let (member, turn) = self.current();
            let failure = match timeout(call.time_limit(), attempt(member)).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(error)) => Failure::from(error),
                Err(_) => Failure::timeout(),
            };
            let may_repeat = match failure {
                Failure::Refused(_) => return Err(failure),
                Failure::NotTaken(_) => true,
                Failure::Unanswered(_) => call != Call::Write,
            };
            self.give_up_on(turn);
            if !may_repeat || Instant::now() >= deadline {
                return Err(failure);
            }
            sleep(RETRY_PAUSE).await;
        }
    }
}
