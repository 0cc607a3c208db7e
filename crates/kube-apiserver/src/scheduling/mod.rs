//! The group `scheduling.k8s.io`: PriorityClass.

use async_trait::async_trait;
use keelson_api::scheduling::v1::PriorityClass;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::TypedObject;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::client::Client;
use keelson_apiserver::registry::Hooks;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use keelson_apiserver::{Context, Server};

use crate::checks::scheduling::preemption_policy;

const HIGHEST_USER_PRIORITY: i32 = 1_000_000_000;

struct SystemClass {
    name: &'static str,
    value: i32,
    description: &'static str,
}

const SYSTEM_CLASSES: [SystemClass; 2] = [
    SystemClass {
        name: "system-node-critical",
        value: 2_000_001_000,
        description: "Used for system critical pods that must not be moved from their current node.",
    },
    SystemClass {
        name: "system-cluster-critical",
        value: 2_000_000_000,
        description: "Used for system critical pods that must run in the cluster, but can be moved to another node if necessary.",
    },
];

fn system_class(name: &str) -> Option<&'static SystemClass> {
    SYSTEM_CLASSES.iter().find(|class| class.name == name)
}

pub(crate) fn install(server: &Server) {
    let table = Table::<PriorityClass>::named()
        .integer("Value", "The priority of its pods.", |class| class.value.into())
        .typed("Global-Default", "boolean", "Whether pods that name no class get it.", |class| {
            class.global_default.into()
        })
        .age()
        .text("PreemptionPolicy", "Whether its pods displace others.", |class| {
            class.preemption_policy.clone().unwrap_or_default()
        });
    server.install(
        Resource::new("priorityclasses", Main)
            .cluster_scoped()
            .short_names(&["pc"])
            .hooks(KeepSystemClasses)
            .table(table),
    );
    let environment = server.environment();
    environment
        .on_start("scheduling/bootstrap-system-priority-classes", create_system_classes(environment.client().clone()));
}

/// Creates the system's classes that are missing.
async fn create_system_classes(client: Client) -> Result<()> {
    for &SystemClass { name, value, description } in &SYSTEM_CLASSES {
        let class = PriorityClass { value, description: description.into(), ..PriorityClass::named(name) };
        match client.api().create(class).await {
            Err(error) if !error.is_already_exists() => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

struct Main;

impl Strategy for Main {
    type Object = PriorityClass;

    fn prepare_create(&self, new: &mut PriorityClass, _: &Context) {
        new.metadata.generation = 1;
    }

    fn validate(&self, new: &PriorityClass, old: Option<&PriorityClass>, _: &Context, errors: &mut FieldErrors) {
        let (value, policy) = (FieldPath::root("value"), FieldPath::root("preemptionPolicy"));
        if let Some(old) = old {
            if new.value != old.value {
                errors.forbidden(value, "may not be changed in an update.");
            }
            return errors.unchanged(policy, &new.preemption_policy, &old.preemption_policy);
        }
        if new.metadata.name.starts_with("system-") {
            if let Err(why) = is_system_class(new) {
                let rule = "priority class names with 'system-' prefix are reserved for system use only";
                errors.forbidden(FieldPath::root("metadata.name"), format_args!("{rule}. error: {why}"));
            }
        } else if new.value > HIGHEST_USER_PRIORITY {
            errors.forbidden(
                value,
                format_args!("maximum allowed value of a user defined priority is {HIGHEST_USER_PRIORITY}"),
            );
        }
        new.preemption_policy.iter().for_each(|name| preemption_policy(policy, name, errors));
    }
}

fn is_system_class(class: &PriorityClass) -> Result<(), String> {
    let name = &class.metadata.name;
    match system_class(name) {
        None => Err(format!("{name} is not a known system priority class")),
        Some(known) if known.value != class.value => {
            Err(format!("value of {name} PriorityClass must be {}", known.value))
        }
        Some(_) if class.global_default => Err(format!("globalDefault of {name} PriorityClass must be false")),
        Some(_) => Ok(()),
    }
}

struct KeepSystemClasses;

#[async_trait]
impl Hooks for KeepSystemClasses {
    type Object = PriorityClass;

    async fn before_delete(&self, class: &PriorityClass, context: &Context) -> Result<()> {
        let Some(class) = system_class(&class.metadata.name) else { return Ok(()) };
        let why = "this is a system priority class and cannot be deleted";
        Err(ApiError::forbidden(&context.endpoint().resource, class.name, why))
    }
}
