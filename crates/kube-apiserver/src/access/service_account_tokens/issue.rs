//! The subresource `serviceaccounts/token`.

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use keelson_api::authentication::v1::{BoundObjectReference, TokenRequest, TokenRequestStatus};
use keelson_api::core::v1::{Node, Pod, Secret, ServiceAccount};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::{GroupResource, split_api_version};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::authentication::User;
use keelson_apiserver::authentication::jwt::SigningKey;
use keelson_apiserver::registry::Action;
use keelson_apiserver::{Context, Result};
use serde_json::json;

use super::{MAX_LIFETIME_SECONDS, Reference, SCOPE_CLAIM, Scope};

const GROUP: &str = "authentication.k8s.io";
const KIND: &str = "TokenRequest";
const MIN_LIFETIME_SECONDS: i64 = 600;
/// The odd lifetime by which the token that admission mounts in a pod is recognised.
const MOUNTED_LIFETIME_SECONDS: i64 = 3607;
const EXTENDED_LIFETIME_SECONDS: i64 = 365 * 24 * 3600;

pub(super) struct IssueToken {
    pub(super) key: SigningKey,
    pub(super) issuer: String,
    /// The server's own, and the default.
    pub(super) audiences: Vec<String>,
    pub(super) max_seconds: Option<i64>,
    pub(super) extends_lifetime: bool,
}

#[async_trait]
impl Action for IssueToken {
    type Object = TokenRequest;

    fn check(&self, request: &TokenRequest, context: &Context) -> Result<()> {
        let (name, mut errors) = (&request.metadata.name, FieldErrors::new());
        if !name.is_empty() && name != context.name() {
            errors.invalid(FieldPath::root("metadata.name"), name, "must match the service account name if specified");
        }
        errors.into_result().map_err(|errors| ApiError::invalid(GROUP, KIND, context.name(), &errors))
    }

    async fn run(&self, mut request: TokenRequest, context: &Context) -> Result<Option<TokenRequest>> {
        let account = context.client().api::<ServiceAccount>().get(context.namespace(), context.name()).await?.metadata;
        let asked_uid = &request.metadata.uid;
        if !asked_uid.is_empty() && *asked_uid != account.uid {
            let why = format!(
                "the UID in the token request ({asked_uid}) does not match the UID of the service account ({})",
                account.uid
            );
            return Err(ApiError::conflict(&GroupResource::new(GROUP, KIND), &account.name, why));
        }
        let seconds = self.lifetime(request.spec.expiration_seconds.unwrap_or_default(), context)?;
        let mut scope =
            Scope { namespace: account.namespace.clone(), serviceaccount: (&account).into(), ..Scope::default() };
        if let Some(object) = &request.spec.bound_object_ref {
            bind(&mut scope, object, context).await?;
        }
        if request.spec.audiences.is_empty() {
            request.spec.audiences.clone_from(&self.audiences);
        }
        let now = Timestamp::now();
        let id = uuid::Uuid::new_v4().to_string();
        let token = self.sign(scope, &id, &request.spec.audiences, now.as_second(), seconds)?;
        context.notes().annotate("authentication.kubernetes.io/issued-credential-id", format!("JTI={id}"));
        let expiry = now.checked_add(SignedDuration::from_secs(seconds)).map_err(ApiError::internal)?;
        request.status = TokenRequestStatus { token, expiration_timestamp: expiry.into() };
        request.spec.expiration_seconds = Some(seconds);
        let metadata = &mut request.metadata;
        (metadata.namespace, metadata.name, metadata.uid) = (account.namespace, account.name, account.uid);
        metadata.creation_timestamp = now.into();
        Ok(Some(request))
    }
}

impl IssueToken {
    fn lifetime(&self, asked: i64, context: &Context) -> Result<i64> {
        let (path, mut errors) = (FieldPath::root("spec.expirationSeconds"), FieldErrors::new());
        if asked < MIN_LIFETIME_SECONDS {
            errors.invalid(path, asked, "may not specify a duration less than 10 minutes");
        } else if asked > MAX_LIFETIME_SECONDS {
            errors.invalid(path, asked, "may not specify a duration larger than 2^32 seconds");
        }
        errors.into_result().map_err(|errors| ApiError::invalid(GROUP, KIND, "", &errors))?;
        let granted = self.max_seconds.map_or(asked, |max| asked.min(max));
        if granted < asked {
            context.warn(format!("requested expiration of {asked} seconds shortened to {granted} seconds"));
        }
        Ok(granted)
    }

    fn sign(&self, mut scope: Scope, id: &str, audiences: &[String], now: i64, mut seconds: i64) -> Result<String> {
        let is_mounted = scope.pod.is_some()
            && seconds == MOUNTED_LIFETIME_SECONDS
            && audiences.iter().all(|audience| self.audiences.contains(audience));
        if is_mounted && self.extends_lifetime {
            (scope.warnafter, seconds) = (Some(now + seconds), EXTENDED_LIFETIME_SECONDS);
        }
        let claims = json!({
            "iss": self.issuer,
            "sub": User::service_account(&scope.namespace, &scope.serviceaccount.name).name,
            "aud": audiences,
            "iat": now,
            "nbf": now,
            "exp": now + seconds,
            "jti": id,
            SCOPE_CLAIM: scope,
        });
        self.key.sign(&claims).map_err(ApiError::internal)
    }
}

async fn bind(scope: &mut Scope, object: &BoundObjectReference, context: &Context) -> Result<()> {
    let (client, namespace, name) = (context.client(), context.namespace(), &object.name);
    let (group, version) = split_api_version(&object.api_version);
    let bound = match (group, object.kind.as_str()) {
        ("", "Pod") => {
            let pod = client.api::<Pod>().get(namespace, name).await?;
            if pod.spec.service_account_name != context.name() {
                let account = quote(context.name());
                let why = format!(
                    "cannot bind token for serviceaccount {account} to pod running with different serviceaccount name."
                );
                return Err(ApiError::bad_request(why));
            }
            if !pod.spec.node_name.is_empty() {
                let node = client.api::<Node>().find("", &pod.spec.node_name).await?;
                scope.node = Some(Reference {
                    name: pod.spec.node_name,
                    uid: node.map(|node| node.metadata.uid).unwrap_or_default(),
                });
            }
            scope.pod.insert((&pod.metadata).into())
        }
        ("", "Secret") => scope.secret.insert((&client.api::<Secret>().get(namespace, name).await?.metadata).into()),
        ("", "Node") => scope.node.insert((&client.api::<Node>().get("", name).await?.metadata).into()),
        (_, kind) => {
            return Err(ApiError::bad_request(format_args!(
                "cannot bind token to object of type {group}/{version}, Kind={kind}"
            )));
        }
    };
    if !object.uid.is_empty() && object.uid != bound.uid {
        let why = format!(
            "the UID in the bound object reference ({}) does not match the UID in record. The object might have been \
             deleted and then recreated",
            object.uid
        );
        return Err(ApiError::conflict(&GroupResource::new("", &object.kind), name, why));
    }
    Ok(())
}
