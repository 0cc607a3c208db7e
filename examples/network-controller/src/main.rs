//! Keeps a ConfigMap of settings for each `Network`, in the cluster of the current kubeconfig.
//!
//! `crd.yaml` defines the resource, and `keelson generate -f crd.yaml -o src/generated/mod.rs` wrote its types.

mod controller;
#[rustfmt::skip]
mod generated;
#[cfg(test)]
mod tests;

#[tokio::main]
async fn main() -> Result<(), kube::Error> {
    controller::run(kube::Client::try_default().await?).await;
    Ok(())
}
