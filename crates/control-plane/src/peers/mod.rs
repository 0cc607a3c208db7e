//! What a server does because others may share its store.

mod election;
mod identity;

pub(crate) use election::while_leading;
pub(crate) use identity::Identity;
use keelson_api::coordination::v1::Lease;
use keelson_apimachinery::meta::TypedObject;
use keelson_apiserver::options::StartError;

const NAMESPACE: &str = "kube-system";

fn host_name() -> Result<String, StartError> {
    let name = hostname::get().map_err(|error| StartError::new(format_args!("cannot read the host name: {error}")))?;
    Ok(name.to_string_lossy().into_owned())
}

/// A holder of leases that no other run of a server is taken for.
fn unique_holder(name: &str) -> String {
    format!("{name}_{}", uuid::Uuid::new_v4())
}

fn blank_lease(name: &str) -> Lease {
    let mut lease = Lease::named(name);
    lease.metadata.namespace = NAMESPACE.into();
    lease
}

#[cfg(test)]
mod tests {
    use keelson_apiserver::ApiService;

    use crate::{ServerOptions, flags};

    pub(super) async fn server() -> ApiService {
        let options: ServerOptions = flags::parse(["kube-apiserver", "--in-memory"]).unwrap();
        let service = options.build().await.unwrap();
        service.start().await.unwrap();
        service
    }
}
