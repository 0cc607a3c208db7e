//! Create.

use keelson_apimachinery::meta::Object;
use keelson_apimachinery::status::ApiError;
use keelson_storage::Freshness;

use super::{Failure, Store, settle};
use crate::admission::Operation;
use crate::registry::proposal::{match_namespace, validate};
use crate::registry::{Encoded, now};
use crate::{Context, Result};

const NAME_ATTEMPTS: usize = 8;
const MAX_PREFIX_BYTES: usize = 58;
const SUFFIX_LENGTH: usize = 5;
/// Without vowels and digits that look like them, so that no word comes out.
const SUFFIX_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";

/// `prefix`, cut if need be, with a random end.
pub fn generate_name(prefix: &str) -> String {
    let suffix = std::iter::repeat_with(|| fastrand::choice(SUFFIX_ALPHABET)).flatten().take(SUFFIX_LENGTH);
    prefix[..prefix.floor_char_boundary(MAX_PREFIX_BYTES)].chars().chain(suffix.map(|&byte| byte.into())).collect()
}

impl Store {
    /// Stores an object that mutating admission has seen.
    pub(crate) async fn create(&self, object: Box<dyn Object>, context: &Context) -> Result<Encoded> {
        let metadata = object.meta();
        if !metadata.name.is_empty() || metadata.generate_name.is_empty() {
            let name = metadata.name.clone();
            return match settle(self.try_create(object, context).await)? {
                Some(created) => Ok(created),
                None => Err(self.name_taken(&name, context).await),
            };
        }
        let mut name = String::new();
        for _ in 0..NAME_ATTEMPTS {
            name = (self.policy.name_generator)(&metadata.generate_name);
            let mut named = object.clone();
            named.meta_mut().name.clone_from(&name);
            if let Some(created) = settle(self.try_create(named, context).await)? {
                return Ok(created);
            }
        }
        let mut error = ApiError::already_exists(&self.resource, &name).with_retry_after(1);
        error.status_mut().message += ", the server was not able to generate a unique name for the object";
        Err(error)
    }

    pub(super) async fn try_create(&self, mut object: Box<dyn Object>, context: &Context) -> Result<Encoded, Failure> {
        let metadata = object.meta_mut();
        match_namespace(metadata, context)?;
        (metadata.uid, metadata.creation_timestamp) = (uuid::Uuid::new_v4().to_string(), now());
        let pending = self.begin(&mut *object, None, context).await?;
        let attempt = async {
            self.strategy.prepare(&mut *object, None, context)?;
            self.accept(&mut *object, None, context).await?;
            validate(Operation::Create, Some(&*object), None, context).await?;
            let metadata = object.meta();
            let posted = context.name.is_empty();
            if posted
                && !context.is_dry_run()
                && metadata.resource_version.parse::<u64>().is_ok_and(|version| version != 0)
            {
                return Err(ApiError::unclassified("resourceVersion should not be set on objects to be created").into());
            }
            let key = self.collection.key(&context.namespace, &metadata.name)?;
            self.put(&key, object, None, context).await
        };
        pending.finish(attempt.await, context).await
    }

    async fn name_taken(&self, name: &str, context: &Context) -> ApiError {
        let mut error = ApiError::already_exists(&self.resource, name);
        if let Ok(key) = self.collection.key(&context.namespace, name)
            && let Ok(Some(holder)) = self.read(&key, Freshness::Any).await
            && holder.metadata().is_ok_and(|metadata| metadata.deletion_timestamp.is_some())
        {
            error.status_mut().message.insert_str(0, "object is being deleted: ");
        }
        error
    }
}
