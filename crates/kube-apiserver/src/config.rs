//! The settings of the built-in resources, which are also flags.

use std::net::IpAddr;

use crate::{CoreConfig, NodeConfig};

/// The settings of the built-in resources.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Built-in resources")]
#[non_exhaustive]
pub struct Config {
    /// The address at which members of the cluster reach this server. By default, the bind address
    #[arg(long, value_name = "IP")]
    pub advertise_address: Option<IpAddr>,

    /// The port on which the server listens. It is set from the serving options.
    #[arg(skip = 6443_u16)]
    pub secure_port: u16,

    /// Allow privileged containers
    #[arg(long)]
    pub allow_privileged: bool,

    /// The settings of the core group.
    #[command(flatten)]
    pub core: CoreConfig,

    /// How nodes, pods and services are reached.
    #[command(flatten)]
    pub nodes: NodeConfig,
}
