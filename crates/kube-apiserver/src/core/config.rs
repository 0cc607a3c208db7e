//! The settings of the core group.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use ipnet::IpNet;
use keelson_apimachinery::names;
use keelson_apiserver::options::flags;

/// The settings of services, events and component statuses.
#[derive(Debug, Clone, clap::Args)]
pub(crate) struct CoreConfig {
    /// The range from which services get their addresses, or one of each family with the default first
    #[arg(long, value_name = "CIDR[,CIDR]", default_value = "10.0.0.0/24", value_parser = service_ranges)]
    pub(crate) service_cluster_ip_range: ServiceRanges,

    /// The ports that services may have on nodes, as FIRST-LAST or FIRST+MORE
    #[arg(long, value_name = "RANGE", default_value = "30000-32767", value_parser = port_range)]
    pub(crate) service_node_port_range: RangeInclusive<u16>,

    /// If not 0, the node port of the kubernetes service
    #[arg(long, value_name = "PORT", default_value_t = 0)]
    pub(crate) kubernetes_service_node_port: u16,

    /// How servers come to be listed as the endpoints of the kubernetes service
    #[arg(long, value_name = "TYPE", value_enum, default_value_t)]
    pub(crate) endpoint_reconciler_type: EndpointReconciler,

    /// How many servers there are, for the reconciler master-count
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub(crate) apiserver_count: u16,

    /// How long events are kept. 0 keeps them for ever
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = flags::duration)]
    pub(crate) event_ttl: Duration,
}

/// The ranges of the default ServiceCIDR.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ServiceRanges {
    pub(super) primary: IpNet,
    secondary: Option<IpNet>,
}

impl ServiceRanges {
    pub(super) fn iter(self) -> impl Iterator<Item = IpNet> {
        std::iter::once(self.primary).chain(self.secondary)
    }

    /// The address of the `kubernetes` service.
    pub(crate) fn first_address(self) -> IpAddr {
        self.primary.hosts().find(|address| *address != self.primary.network()).unwrap_or(self.primary.network())
    }
}

/// How servers come to be listed as the endpoints of the `kubernetes` service.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum EndpointReconciler {
    /// Each keeps a lease in the store
    #[default]
    Lease,
    /// Each adds itself, up to --apiserver-count
    MasterCount,
    /// They are not listed
    None,
}

fn service_ranges(text: &str) -> Result<ServiceRanges, String> {
    let ranges = text.split(',').map(|text| {
        let range = names::parse_legacy_cidr(text).ok_or_else(|| format!("{text:?} is not a range in CIDR form"))?;
        match range.max_prefix_len() - range.prefix_len() {
            ..3 => Err(format!("{range} has fewer than 8 addresses")),
            _ => Ok(range.trunc()),
        }
    });
    match ranges.collect::<Result<Vec<_>, _>>()?[..] {
        [primary] => Ok(ServiceRanges { primary, secondary: None }),
        [primary, secondary] if primary.addr().is_ipv4() != secondary.addr().is_ipv4() => {
            Ok(ServiceRanges { primary, secondary: Some(secondary) })
        }
        _ => Err("there can be only one range of each IP family".into()),
    }
}

fn port_range(text: &str) -> Result<RangeInclusive<u16>, String> {
    let number = |text: &str| text.trim().parse::<u16>().ok();
    let bounds = match (text.split_once('-'), text.split_once('+')) {
        (Some((first, last)), None) => number(first).zip(number(last)),
        (None, Some((first, more))) => number(first).and_then(|first| Some((first, first.checked_add(number(more)?)?))),
        _ => number(text).map(|only| (only, only)),
    };
    match bounds {
        Some((first, last)) if (1..=last).contains(&first) => Ok(first..=last),
        _ => Err("expected ports from 1 to 65535, such as 30000-32767".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn port_ranges_take_upstreams_forms() {
        for (text, range) in [
            ("30000-32767", Some(30000..=32767)),
            ("100+5", Some(100..=105)),
            ("80", Some(80..=80)),
            ("5-4", None),
            ("0-4", None),
            ("65535+1", None),
            ("1-2+3", None),
        ] {
            assert_eq!(port_range(text).ok(), range, "{text}");
        }
    }

    #[test]
    fn service_ranges_are_one_of_each_family() {
        for (text, first) in [
            ("10.96.0.5/12", Some("10.96.0.1")),
            ("fd00::/64,10.0.0.0/24", Some("fd00::1")),
            ("10.0.0.0/24,10.1.0.0/24", None),
            ("10.0.0.0/30", None),
            ("10.0.0.0", None),
        ] {
            let found = service_ranges(text).ok().map(|ranges| ranges.first_address().to_string());
            assert_eq!(found.as_deref(), first, "{text}");
        }
    }
}
