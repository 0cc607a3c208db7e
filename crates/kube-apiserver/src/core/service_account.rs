//! ServiceAccounts.

use keelson_api::core::v1::{ObjectReference, ServiceAccount};
use keelson_apimachinery::field::FieldErrors;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

const ENFORCE_SECRETS: &str = "kubernetes.io/enforce-mountable-secrets";

pub(super) fn resource() -> Resource {
    let secrets = |account: &ServiceAccount| account.secrets.len().into();
    Resource::new("serviceaccounts", Main)
        .name_rule_on_update()
        .short_names(&["sa"])
        .returns_deleted()
        .table(Table::named().typed("Secrets", "string", "The number of secrets that it lists.", secrets).age())
}

struct Main;

impl Strategy for Main {
    type Object = ServiceAccount;

    /// An account has nothing to check but its metadata.
    fn validate(&self, _: &ServiceAccount, _: Option<&ServiceAccount>, _: &Context, _: &mut FieldErrors) {}

    fn warn(&self, new: &ServiceAccount, old: Option<&ServiceAccount>, context: &Context) {
        let enforces = |account: &ServiceAccount| account.metadata.annotations.contains_key(ENFORCE_SECRETS);
        if enforces(new) && !old.is_some_and(enforces) {
            context.warn(format!(
                "metadata.annotations[{ENFORCE_SECRETS}]: deprecated in v1.32+; \
                 prefer separate namespaces to isolate access to mounted secrets"
            ));
        }
    }

    /// Secrets are referred to by name alone.
    fn canonicalize(&self, new: &mut ServiceAccount) {
        for secret in &mut new.secrets {
            *secret = ObjectReference { name: std::mem::take(&mut secret.name), ..Default::default() };
        }
    }
}
