//! `port-forward`.

mod tunnel;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use clap::Args;
use futures::stream::FuturesUnordered;
use futures::{StreamExt, stream};
use serde_json::Value;
use tokio::net::TcpListener;

use self::tunnel::Tunnel;
use crate::client::Request;
use crate::error::{Error, Result, bail};
use crate::object::ObjectExt;
use crate::pods::{self, PodWait};
use crate::session::Session;

const EXAMPLES: &str = "It runs until it is interrupted, or the pod goes.

Examples:
  # Reach port 80 of a service at localhost:8080
  keelctl port-forward service/shop 8080:80

  # Reach a named port of a pod at any free local port
  keelctl port-forward web :metrics";

/// Further connections wait until one ends.
const MAX_CONNECTIONS: usize = 512;

/// Pass connections to local ports on to a pod
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct PortForward {
    /// A pod, or TYPE/NAME of a workload or a service
    #[arg(value_name = "POD")]
    subject: String,
    /// The remote port is a number or a name
    #[arg(value_name = "[LOCAL:]REMOTE", required = true)]
    ports: Vec<String>,
    /// The IP addresses to listen on
    #[arg(long, value_delimiter = ',', default_value = "localhost")]
    address: Vec<String>,
    #[command(flatten)]
    wait: PodWait,
}

impl PortForward {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let subject = pods::subject(session, std::slice::from_ref(&self.subject), None).await?;
        let pod = self.wait.pod_of(session, &subject).await?;
        let ports = self.ports.iter().map(|pair| resolve(pair, &subject, &pod)).collect::<Result<Vec<_>>>()?;
        if pod.text("/status/phase") != "Running" {
            bail!("unable to forward port because pod is not running. Current status={}", pod.text("/status/phase"));
        }
        let socket = session.socket(Request::get(pods::path(&pod, "portforward")?), &[tunnel::PROTOCOL]).await?;
        let (outbox, messages) = socket.split();
        let (tunnel, listeners) = (Tunnel::new(outbox), self.listen(&ports, session).await?);
        tokio::select! {
            result = tunnel.receive(messages) => result,
            result = serve(&listeners, &tunnel, session) => result,
        }
    }

    /// Each listener, with the port of the pod that it stands for.
    async fn listen(&self, ports: &[(u16, u16)], session: &Session) -> Result<Vec<(TcpListener, u16)>> {
        let mut listeners = Vec::new();
        for &(mut local, remote) in ports {
            for address in &self.address {
                // A machine may lack one of the two loopback addresses.
                let candidates: Vec<IpAddr> = match address.parse() {
                    Ok(address) => vec![address],
                    Err(_) if address == "localhost" => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
                    Err(_) => bail!("{address} is not a valid IP"),
                };
                let mut faults = Vec::new();
                for candidate in &candidates {
                    match TcpListener::bind((*candidate, local)).await {
                        Ok(listener) => {
                            local = listener.local_addr()?.port();
                            session.println(format_args!("Forwarding from {} -> {remote}", listener.local_addr()?))?;
                            listeners.push((listener, remote));
                        }
                        Err(fault) => faults.push(fault),
                    }
                }
                if faults.len() == candidates.len() {
                    bail!("unable to listen on port {local} of {address}: {}", faults[0]);
                }
            }
        }
        Ok(listeners)
    }
}

async fn serve(listeners: &[(TcpListener, u16)], tunnel: &Tunnel, session: &Session) -> Result {
    let mut arrivals = stream::select_all(listeners.iter().map(|(listener, port)| {
        stream::poll_fn(move |context| listener.poll_accept(context).map(|accepted| Some((accepted, *port))))
    }));
    let mut connections = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some((accepted, port)) = arrivals.next(), if connections.len() < MAX_CONNECTIONS => {
                let (connection, _) = accepted?;
                session.println(format_args!("Handling connection for {}", connection.local_addr()?.port()))?;
                connections.push(tunnel.forward(connection, port));
            }
            Some(result) = connections.next() => result?,
        }
    }
}

/// The local port, 0 for any, and the pod's. A service's port leads to its target.
fn resolve(pair: &str, subject: &Value, pod: &Value) -> Result<(u16, u16)> {
    let (local, remote) = pair.split_once(':').map_or((None, pair), |(local, remote)| (Some(local), remote));
    let as_port = |value: &Value| value.as_u64().and_then(|number| u16::try_from(number).ok()).filter(|port| *port > 0);
    let of_pod = |port: &Value| {
        let mut ports = pods::containers(pod).flat_map(|container| container.list("/ports"));
        let found = ports.find(|found| found["name"] == *port && port.is_string() && found["protocol"] == "TCP");
        let number = as_port(found.map_or(port, |found| &found["containerPort"]));
        number.ok_or_else(|| Error::new(format!("pod {} has no TCP port {port}", pod.name())))
    };
    let remote = remote.parse::<u64>().map_or_else(|_| Value::from(remote), Value::from);
    let (named, target) = if (subject.group(), subject.kind()) == ("", "Service") {
        let is_it = |port: &&Value| (port["port"] == remote || port["name"] == remote) && port["protocol"] == "TCP";
        let Some(port) = subject.list("/spec/ports").iter().find(is_it) else {
            bail!("service {} has no TCP port {remote}", subject.name());
        };
        let is_headless = subject.text("/spec/clusterIP") == "None";
        (of_pod(&port["port"])?, of_pod(&port[if is_headless { "port" } else { "targetPort" }])?)
    } else {
        (of_pod(&remote)?, of_pod(&remote)?)
    };
    match local {
        None => Ok((named, target)),
        Some("") => Ok((0, target)),
        Some(local) => Ok((local.parse().map_err(|_| Error::new(format!("{local:?} is not a port")))?, target)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn ports_lead_through_names_and_services() {
        let ports = json!([{"name": "http", "containerPort": 8080, "protocol": "TCP"}]);
        let pod = json!({"kind": "Pod", "spec": {"containers": [{"ports": ports}]}});
        let service = json!({"apiVersion": "v1", "kind": "Service", "spec": {"ports": [
            {"name": "web", "port": 80, "targetPort": "http", "protocol": "TCP"},
            {"name": "dns", "port": 53, "targetPort": 53, "protocol": "UDP"},
        ]}});
        for (pair, subject, expected) in [
            ("5000", &pod, Some((5000, 5000))),
            (":http", &pod, Some((0, 8080))),
            ("web", &service, Some((80, 8080))),
            ("9000:80", &service, Some((9000, 8080))),
            ("53", &service, None),
            ("70000", &pod, None),
            ("1:0", &pod, None),
            ("x:1", &pod, None),
        ] {
            assert_eq!(super::resolve(pair, subject, &pod).ok(), expected, "{pair}");
        }
    }
}
