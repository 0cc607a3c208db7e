//! The settings of the built-in resources, which are also flags.

use std::net::IpAddr;

use keelson_apiserver::options::StartError;

use crate::connect::NodeConfig;
use crate::core::CoreConfig;

/// The settings of the built-in resources.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Built-in resources")]
#[non_exhaustive]
pub struct Config {
    /// The address at which members of the cluster reach this server. By default, the bind address
    #[arg(long, value_name = "IP")]
    pub advertise_address: Option<IpAddr>,

    /// The port on which the server listens. It is no flag here: the program sets it.
    #[arg(skip = 6443_u16)]
    pub secure_port: u16,

    /// Allow privileged containers
    #[arg(long)]
    pub(crate) allow_privileged: bool,

    /// The settings of the core group.
    #[command(flatten)]
    pub(crate) core: CoreConfig,

    /// How nodes, pods and services are reached.
    #[command(flatten)]
    pub(crate) nodes: NodeConfig,
}

impl Config {
    /// Fails if a file for reaching nodes cannot be used, which would otherwise show only in the first request to one.
    pub fn check(&self) -> Result<(), StartError> {
        self.nodes.validate(&self.nodes.read_tls()?)
    }

    /// The address of the `kubernetes` service, for which the server's certificate should be valid.
    pub fn service_address(&self) -> IpAddr {
        self.core.service_cluster_ip_range.first_address()
    }
}
