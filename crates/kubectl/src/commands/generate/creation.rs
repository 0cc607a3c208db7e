//! Sending an object that a command has made up.

use std::rc::Rc;

use clap::{Args, ValueEnum};
use keelson_apimachinery::codec::json;
use keelson_apimachinery::patch;
use serde_json::Value;

use crate::client::{Item, Resource, WriteOptions};
use crate::error::{Error, Result};
use crate::flags::DryRun;
use crate::object::ObjectExt;
use crate::print::{PrintFlags, Printer};
use crate::session::Session;
use crate::write_flags::WriteFlags;
use crate::{builtin, last_applied, typed};

#[derive(Args)]
pub(crate) struct CreationFlags {
    /// Keep the configuration in an annotation, for a later apply
    #[arg(long)]
    save_config: bool,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    pub(crate) print: PrintFlags,
}

impl CreationFlags {
    pub(crate) fn dry_run(&self) -> DryRun {
        self.write.dry_run()
    }

    pub(crate) fn printer(&self) -> Result<Printer> {
        self.print.printer(self.dry_run())
    }

    pub(crate) fn options(&self, manager: &str) -> WriteOptions {
        self.write.options(manager)
    }

    /// Creates the object in the session's namespace. A client-side dry run needs no kubeconfig.
    pub(super) async fn create(
        &self,
        session: &Session,
        resource: Resource,
        object: Value,
        options: &WriteOptions,
    ) -> Result<Value> {
        let mut object = typed::normalize(object)?;
        if self.save_config {
            match typed::decode(&object)? {
                Some(typed) => last_applied::set(&mut object, json::to_string(&*typed) + "\n"),
                None => last_applied::record(&mut object),
            }
        }
        if options.dry_run == DryRun::Client {
            return Ok(object);
        }
        let place = Item::named(Rc::new(resource), &session.namespace()?, object.name());
        session.create(&Item { object, ..place }, options).await
    }

    /// Creates an object of a namespaced kind for `run`, `expose` or `autoscale`, which name it after `manager`.
    pub(crate) async fn create_as(
        &self,
        session: &Session,
        manager: &str,
        plural: &str,
        mut object: Value,
    ) -> Result<Value> {
        if self.dry_run() == DryRun::Client {
            if let Some(namespace) = session.explicit_namespace() {
                object.set(&["metadata", "namespace"], namespace);
            }
            return Ok(object);
        }
        let resource = Resource::known(object.api_version(), plural, object.kind(), true);
        self.create(session, resource, object, &self.options(manager)).await
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum OverrideType {
    Json,
    Merge,
    Strategic,
}

#[derive(Args)]
pub(crate) struct OverrideFlags {
    /// A patch in JSON, for fields of the new object that have no flag
    #[arg(long, value_name = "JSON", default_value = "", hide_default_value = true)]
    overrides: String,
    /// The type of that patch
    #[arg(long, value_name = "TYPE", default_value = "merge")]
    override_type: OverrideType,
}

impl OverrideFlags {
    pub(crate) fn apply(&self, object: Value) -> Result<Value> {
        let mut object = typed::normalize(object)?;
        if self.overrides.is_empty() {
            return Ok(object);
        }
        let patch: Value = serde_json::from_str(&self.overrides)
            .map_err(|error| Error::new(format!("--overrides is not valid JSON: {error}")))?;
        match (self.override_type, builtin::schema(&object)) {
            (OverrideType::Json, _) => patch::json_patch(&mut object, &patch)?,
            _ if !patch.is_object() => return Err(Error::new("--overrides must be a JSON object")),
            (OverrideType::Strategic, Some(schema)) => patch::strategic_merge_patch(&mut object, &patch, &schema)?,
            _ => patch::merge_patch(&mut object, &patch),
        }
        Ok(object)
    }
}
