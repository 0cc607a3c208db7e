//! The subcommands of `create`, which make one object from flags.

mod access;
mod cluster;
mod creation;
mod data;
mod network;
mod token;
mod values;
mod workloads;

use clap::{Args, Subcommand};
use serde_json::Value;

pub(crate) use self::access::SubjectFlags;
pub(crate) use self::creation::{CreationFlags, OverrideFlags};
pub(crate) use self::values::{int_or_string, label_selector, labels, quantities};
use crate::client::{Resource, WriteOptions};
use crate::error::Result;
use crate::flags::ValidateFlag;
use crate::object::ObjectExt;
use crate::session::Session;
use crate::typed;

#[derive(Subcommand)]
pub(crate) enum Generator {
    /// Create a ClusterRole
    Clusterrole(Generate<access::ClusterRole>),
    /// Grant a ClusterRole in all namespaces
    Clusterrolebinding(Generate<access::ClusterRoleBinding>),
    /// Create a ConfigMap from files, folders or literal values
    #[command(visible_alias = "cm")]
    Configmap(Generate<data::ConfigMap>),
    /// Create a CronJob
    #[command(visible_alias = "cj")]
    Cronjob(Generate<workloads::CronJob>),
    /// Create a Deployment
    #[command(visible_alias = "deploy")]
    Deployment(Generate<workloads::Deployment>),
    /// Create an Ingress
    #[command(visible_alias = "ing")]
    Ingress(Generate<network::Ingress>),
    /// Create a Job from an image or a CronJob
    Job(Generate<workloads::Job>),
    /// Create a Namespace
    #[command(visible_alias = "ns")]
    Namespace(Generate<cluster::Namespace>),
    /// Create a PodDisruptionBudget
    #[command(visible_alias = "pdb")]
    Poddisruptionbudget(Generate<cluster::DisruptionBudget>),
    /// Create a PriorityClass
    #[command(visible_alias = "pc")]
    Priorityclass(Generate<cluster::PriorityClass>),
    /// Create a ResourceQuota
    #[command(visible_alias = "resourcequota")]
    Quota(Generate<cluster::Quota>),
    /// Create a Role
    Role(Generate<access::Role>),
    /// Grant a Role or a ClusterRole in one namespace
    Rolebinding(Generate<access::RoleBinding>),
    /// Create a Secret
    #[command(subcommand, after_help = data::SECRET_EXAMPLES)]
    Secret(SecretGenerator),
    /// Create a Service
    #[command(subcommand, visible_alias = "svc", after_help = network::CLUSTER_IP_EXAMPLES)]
    Service(ServiceGenerator),
    /// Create a ServiceAccount
    #[command(visible_alias = "sa")]
    Serviceaccount(Generate<access::ServiceAccount>),
    /// Print a new token of a ServiceAccount
    Token(token::Token),
}

#[derive(Subcommand)]
pub(crate) enum SecretGenerator {
    /// Create a Secret for pulling images from a registry
    DockerRegistry(Generate<data::RegistrySecret>),
    /// Create a Secret from files, folders or literal values
    Generic(Generate<data::GenericSecret>),
    /// Create a Secret from a certificate and its key
    Tls(Generate<data::TlsSecret>),
}

#[derive(Subcommand)]
pub(crate) enum ServiceGenerator {
    /// Create a Service with an address inside the cluster
    Clusterip(Generate<network::ClusterIp>),
    /// Create a Service that stands for a DNS name
    Externalname(Generate<network::ExternalName>),
    /// Create a Service behind a load balancer
    Loadbalancer(Generate<network::LoadBalancer>),
    /// Create a Service with a port on every node
    Nodeport(Generate<network::NodePort>),
}

impl Generator {
    pub(crate) async fn run(self, session: &Session) -> Result {
        match self {
            Self::Clusterrole(command) => command.run(session).await,
            Self::Clusterrolebinding(command) => command.run(session).await,
            Self::Configmap(command) => command.run(session).await,
            Self::Cronjob(command) => command.run(session).await,
            Self::Deployment(command) => command.run(session).await,
            Self::Ingress(command) => command.run(session).await,
            Self::Job(command) => command.run(session).await,
            Self::Namespace(command) => command.run(session).await,
            Self::Poddisruptionbudget(command) => command.run(session).await,
            Self::Priorityclass(command) => command.run(session).await,
            Self::Quota(command) => command.run(session).await,
            Self::Role(command) => command.run(session).await,
            Self::Rolebinding(command) => command.run(session).await,
            Self::Secret(SecretGenerator::DockerRegistry(command)) => command.run(session).await,
            Self::Secret(SecretGenerator::Generic(command)) => command.run(session).await,
            Self::Secret(SecretGenerator::Tls(command)) => command.run(session).await,
            Self::Service(ServiceGenerator::Clusterip(command)) => command.run(session).await,
            Self::Service(ServiceGenerator::Externalname(command)) => command.run(session).await,
            Self::Service(ServiceGenerator::Loadbalancer(command)) => command.run(session).await,
            Self::Service(ServiceGenerator::Nodeport(command)) => command.run(session).await,
            Self::Serviceaccount(command) => command.run(session).await,
            Self::Token(command) => command.run(session).await,
        }
    }
}

/// The flags that describe an object of one kind.
pub(crate) trait Recipe: Args {
    /// Known beforehand, so that a client-side dry run needs no server.
    fn resource() -> Resource;

    /// The object without its type, and without its name unless that differs from `name`. Empty fields are dropped.
    async fn build(&self, name: &str, session: &Session) -> Result<Value>;
}

#[derive(Args)]
pub(crate) struct Generate<R: Recipe> {
    /// The new object's name
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    #[command(flatten)]
    recipe: R,
    #[command(flatten)]
    flags: CreationFlags,
    #[command(flatten)]
    validate: ValidateFlag,
}

impl<R: Recipe> Generate<R> {
    async fn run(self, session: &Session) -> Result {
        let (printer, resource) = (self.flags.printer()?, R::resource());
        let mut object = self.recipe.build(&self.name, session).await?;
        object.map_mut(&["metadata"]).entry("name").or_insert(self.name.into());
        object.set(&["apiVersion"], resource.api_version());
        object.set(&["kind"], resource.kind.as_str());
        if resource.namespaced {
            object.set(&["metadata", "namespace"], session.explicit_namespace());
        }
        let options = WriteOptions { validation: self.validate.directive, ..self.flags.options("kubectl-create") };
        let created = self.flags.create(session, resource, object, &options).await?;
        typed::print(session, &printer, created, "created")
    }
}
