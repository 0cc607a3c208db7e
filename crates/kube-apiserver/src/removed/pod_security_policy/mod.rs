//! PodSecurityPolicy: with its plugin enabled, a pod must fit a policy that its author or its service account may `use`.

mod checks;
mod defaults;
mod profiles;
mod validation;

use async_trait::async_trait;
use keelson_api::core::v1::Pod;
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::meta::Object;
use keelson_apiserver::admission::{Admission, Attributes};
use keelson_apiserver::authentication::User;
use keelson_apiserver::authorization;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use keelson_apiserver::{Context, Result};
use keelson_removed_api::policy::v1beta1::PodSecurityPolicy;

use crate::admission::request::{creates, list, typed, typed_mut, updates};

pub(super) const PLURAL: &str = "podsecuritypolicies";
pub(super) const SUCCESSOR: &str = "the pod-security.kubernetes.io labels of a v1 Namespace";
/// On a pod, the name of the policy that admitted it.
const ADMITTED_BY: &str = "kubernetes.io/psp";

const MUST_RUN_AS: &str = "MustRunAs";
const MAY_RUN_AS: &str = "MayRunAs";
const NON_ROOT: &str = "MustRunAsNonRoot";
const RUN_AS_ANY: &str = "RunAsAny";

pub(super) fn resource() -> Resource {
    let table = Table::<PodSecurityPolicy>::named()
        .text("Priv", "Whether containers may be privileged.", |it| it.spec.privileged.to_string())
        .text("Caps", "The capabilities that may be added.", |it| it.spec.allowed_capabilities.join(","))
        .text("SELinux", "The rule for SELinux labels.", |it| it.spec.se_linux.rule.clone())
        .text("RunAsUser", "The rule for users.", |it| it.spec.run_as_user.rule.clone())
        .text("FsGroup", "The rule for the group of volumes.", |it| it.spec.fs_group.rule.clone())
        .text("SupGroup", "The rule for further groups.", |it| it.spec.supplemental_groups.rule.clone())
        .text("ReadOnlyRootFs", "Whether the root must be read-only.", |it| {
            it.spec.read_only_root_filesystem.to_string()
        })
        .text("Volumes", "The types of volume that may be used.", |it| it.spec.volumes.join(","));
    Resource::new(PLURAL, Main)
        .cluster_scoped()
        .short_names(&["psp"])
        .stored_in("podsecuritypolicy")
        .returns_deleted()
        .table(table)
        .removed(super::gone::<PodSecurityPolicy>("1.25", SUCCESSOR))
}

struct Main;

impl Strategy for Main {
    type Object = PodSecurityPolicy;

    fn validate(&self, new: &Self::Object, _: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        validation::validate(new, errors);
    }
}

/// The admission plugin.
pub(crate) struct Enforcement;

#[async_trait]
impl Admission for Enforcement {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        creates(request, "", "pods")
            || ["", "ephemeralcontainers"].iter().any(|part| updates(request, "", "pods", part))
    }

    /// A policy that takes the pod as it is comes before one that has to give it defaults. Otherwise names decide.
    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let may_change = creates(request, "", "pods") || request.targets("", "pods", "ephemeralcontainers");
        let Some(pod) = typed_mut::<Pod>(object).filter(|_| may_change) else { return Ok(()) };
        let (mut chosen, mut faults) = (None, FieldErrors::new());
        for policy in usable(request, pod).await? {
            let confined = defaults::applied(&policy, pod);
            if checks::allows(&policy, &confined, &mut faults) && (confined == *pod || chosen.is_none()) {
                let is_unchanged = confined == *pod;
                chosen = Some((policy.metadata.name, confined));
                if is_unchanged {
                    break;
                }
            }
        }
        let (name, confined) = chosen.ok_or_else(|| request.forbidden(Some(pod), refusal("admit", &faults)))?;
        *pod = confined;
        request.context.notes().annotate("podsecuritypolicy.policy.k8s.io/admit-policy", &name);
        pod.metadata.annotations.insert(ADMITTED_BY.into(), name);
        Ok(())
    }

    /// Later plugins may have changed the pod, and an update gets no defaults.
    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        let Some(pod) = typed::<Pod>(object) else { return Ok(()) };
        if request.old_as().is_some_and(|old| is_only_collected(pod, old)) {
            return Ok(());
        }
        let mut faults = FieldErrors::new();
        for policy in usable(request, pod).await? {
            let confined = defaults::applied(&policy, pod);
            if checks::allows(&policy, &confined, &mut faults) && confined == *pod {
                request
                    .context
                    .notes()
                    .annotate("podsecuritypolicy.policy.k8s.io/validate-policy", policy.metadata.name);
                return Ok(());
            }
        }
        Err(request.forbidden(object, refusal("validate", &faults)))
    }
}

fn refusal(verb: &str, faults: &FieldErrors) -> String {
    let faults: Vec<_> = faults.iter().map(ToString::to_string).collect();
    format!("PodSecurityPolicy: unable to {verb} pod: [{}]", faults.join(" "))
}

/// No policy may keep the garbage collector from releasing a pod.
fn is_only_collected(new: &Pod, old: &Pod) -> bool {
    let (new_meta, old_meta) = (&new.metadata, &old.metadata);
    new.spec == old.spec && new_meta.labels == old_meta.labels && new_meta.annotations == old_meta.annotations
}

/// The policies that the pod's author or its service account may use, by name.
async fn usable(request: &Attributes<'_>, pod: &Pod) -> Result<Vec<PodSecurityPolicy>> {
    let (context, namespace) = (request.context, request.context.namespace());
    let account = Some(&pod.spec.service_account_name).filter(|name| !name.is_empty());
    let account = account.map(|name| User::service_account(namespace, name));
    let users: Vec<&User> = account.iter().chain([&**context.user()]).collect();
    let mut usable = Vec::new();
    'policies: for policy in list::<PodSecurityPolicy>(request, "").await? {
        for (user, group) in Vec::from_iter(users.iter().flat_map(|user| [(*user, "policy"), (*user, "extensions")])) {
            let question = authorization::Attributes::new(user, "use", group, PLURAL).at_version("*");
            if context.authorizer().allows(&question.for_object(namespace, &policy.metadata.name)).await {
                usable.push(policy);
                continue 'policies;
            }
        }
    }
    Ok(usable)
}
