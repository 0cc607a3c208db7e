//! The order in which manifests are applied: their own, except for an object that needs a namespace or a
//! CustomResourceDefinition which does not exist yet and comes later.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant};

use keelson_apimachinery::meta::split_api_version;
use serde_json::Value;

use crate::client::Resource;
use crate::error::Result;
use crate::flags::DryRun;
use crate::input::Manifest;
use crate::object::{ObjectExt, true_condition};
use crate::session::Session;

/// How long the server may take to serve a new definition.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// What one object may need another to provide.
#[derive(PartialEq, Eq, Hash)]
enum Need {
    Namespace(String),
    Kind { group: String, version: String, kind: String },
}

impl Need {
    fn kind_of(object: &Value) -> Self {
        let (group, version) = split_api_version(object.api_version());
        Self::Kind { group: group.into(), version: version.into(), kind: object.kind().into() }
    }

    fn met_by(object: &Value) -> Vec<Self> {
        match (object.group(), object.kind()) {
            ("", "Namespace") => vec![Self::Namespace(object.name().into())],
            ("apiextensions.k8s.io", "CustomResourceDefinition") => {
                let served = object.list("/spec/versions").iter().filter(|version| version["served"] == true);
                let kind = |version: &Value| Self::Kind {
                    group: object.text("/spec/group").into(),
                    version: version.text("/name").into(),
                    kind: object.text("/spec/names/kind").into(),
                };
                served.map(kind).collect()
            }
            _ => Vec::new(),
        }
    }
}

pub(super) struct Queue {
    pending: VecDeque<Manifest>,
    deferred: VecDeque<Manifest>,
    /// How many of `pending` provide each.
    to_come: HashMap<Need, usize>,
    /// The kinds that this command has defined, and whether they were established by then.
    defined: HashMap<Need, bool>,
    /// A dry run creates nothing, so waiting would not help.
    is_real: bool,
}

impl Queue {
    pub(super) fn new(manifests: Vec<Manifest>, dry_run: DryRun) -> Self {
        let mut to_come = HashMap::new();
        for need in manifests.iter().flat_map(|manifest| Need::met_by(&manifest.object)) {
            *to_come.entry(need).or_default() += 1;
        }
        let is_real = dry_run == DryRun::None;
        Self { pending: manifests.into(), deferred: VecDeque::new(), to_come, defined: HashMap::new(), is_real }
    }

    pub(super) fn pop(&mut self) -> Option<Manifest> {
        let Some(manifest) = self.pending.pop_front() else { return self.deferred.pop_front() };
        for need in Need::met_by(&manifest.object) {
            self.to_come.entry(need).and_modify(|count| *count -= 1);
        }
        Some(manifest)
    }

    /// Whether the object's namespace or definition is still to come. That is never so for one that was deferred.
    pub(super) fn may_defer(&self, session: &Session, manifest: &Manifest) -> bool {
        let namespace = match manifest.object.namespace() {
            "" => session.namespace().unwrap_or_default(),
            own => own.to_owned(),
        };
        let needs = [Need::Namespace(namespace), Need::kind_of(&manifest.object)];
        self.is_real && needs.iter().any(|need| self.to_come.get(need).is_some_and(|count| *count > 0))
    }

    pub(super) fn defer(&mut self, manifest: Manifest) {
        self.deferred.push_back(manifest);
    }

    pub(super) fn note_applied(&mut self, object: &Value) {
        let is_established = true_condition(object, "Established").is_some();
        if self.is_real {
            self.defined.extend(Need::met_by(object).into_iter().map(|need| (need, is_established)));
        }
    }

    /// The resource of the object's kind. If this command has just defined the kind, waits until it is served.
    pub(super) async fn resource_of(&mut self, session: &Session, object: &Value) -> Result<Option<Rc<Resource>>> {
        let (api_version, kind) = (object.api_version(), object.kind());
        let known = session.resource_of(api_version, kind).await?;
        // The cache may know the kind from an earlier definition that has been deleted since.
        if self.defined.remove(&Need::kind_of(object)).is_none_or(|is_established| is_established && known.is_some()) {
            return Ok(known);
        }
        let started = Instant::now();
        loop {
            let found = session.refresh_discovery().await?.find_kind(api_version, kind);
            if found.is_some() || started.elapsed() > PATIENCE {
                return Ok(found);
            }
            session.progress(format_args!("waiting for the server to serve {kind}"));
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
