//! What one write asks of the quotas of its namespace.

use keelson_api::core::v1::{ResourceQuota, ScopedResourceSelectorRequirement};
use keelson_apimachinery::meta::{GroupResource, Object};
use serde::Deserialize;

use super::consumer::{Consumer, Scope};
use crate::admission::pod_resources::add;
use crate::checks::resources::ResourceList;

/// Something that may be used only where a quota covers it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct LimitedResource {
    pub(super) api_group: String,
    pub(super) resource: String,
    match_contains: Vec<String>,
    match_scopes: Vec<ScopedResourceSelectorRequirement>,
}

pub(super) struct Demand<'a> {
    new: Consumer<'a>,
    old: Option<Consumer<'a>>,
    /// All that the new object uses.
    usage: ResourceList,
    /// What it uses beyond the old one.
    growth: ResourceList,
    /// Whether it records what has already happened, and so cannot be refused for exceeding a quota.
    is_report: bool,
}

impl<'a> Demand<'a> {
    pub(super) fn new(
        names: &[GroupResource],
        new: &'a dyn Object,
        old: Option<&'a dyn Object>,
        is_report: bool,
    ) -> Self {
        let (new, old) = (Consumer::new(names, new), old.map(|old| Consumer::new(names, old)));
        let mut usage = new.usage();
        usage.retain(|_, amount| amount.sign() > 0);
        let (mut growth, before) = (usage.clone(), old.as_ref().map(Consumer::usage).unwrap_or_default());
        growth.retain(|name, amount| {
            before.get(name).into_iter().for_each(|before| *amount -= before);
            amount.sign() > 0
        });
        Self { new, old, usage, growth, is_report }
    }

    /// The entries of `quota` that concern the object, which are none if it is out of the quota's scope.
    fn tracked<'q>(consumer: &Consumer<'_>, quota: &'q ResourceQuota) -> Vec<&'q str> {
        let is_in_scope = Scope::all_of(quota).all(|scope| consumer.is_in(scope));
        quota
            .status
            .hard
            .keys()
            .map(String::as_str)
            .filter(|name| is_in_scope && consumer.is_tracked_by(name))
            .collect()
    }

    /// Adds the demand to the quota's usage, and tells whether that changed. The error says why it does not fit.
    pub(super) fn charge(&self, quota: &mut ResourceQuota) -> Result<bool, String> {
        let (name, tracked) = (&quota.metadata.name, Self::tracked(&self.new, quota));
        self.new.require_amounts(&tracked).map_err(|why| format!("failed quota: {name}: {why}"))?;
        if !tracked.iter().all(|entry| quota.status.used.contains_key(*entry)) {
            return Err(format!("status unknown for quota: {name}, resources: {}", tracked.join(",")));
        }
        // An object that only now comes into the scope is charged in full.
        let was_charged = self.old.as_ref().is_some_and(|old| !Self::tracked(old, quota).is_empty());
        let mut asked = if was_charged { &self.growth } else { &self.usage }.clone();
        asked.retain(|entry, _| tracked.binary_search(&entry.as_str()).is_ok());

        let (hard, used) = (&quota.status.hard, &quota.status.used);
        let exceeded: Vec<_> =
            asked.keys().filter(|entry| used[*entry].clone() + &asked[*entry] > hard[*entry]).collect();
        if !exceeded.is_empty() && !self.is_report {
            let [asked, used, hard] = [&asked, used, hard].map(|list| {
                exceeded.iter().map(|entry| format!("{entry}={}", list[*entry])).collect::<Vec<_>>().join(",")
            });
            return Err(format!("exceeded quota: {name}, requested: {asked}, used: {used}, limited: {hard}"));
        }
        add(&mut quota.status.used, &asked);
        Ok(!asked.is_empty())
    }

    /// Checks that `quotas` cover whatever the object uses of `limited`.
    pub(super) fn require_cover(&self, limited: &[&LimitedResource], quotas: &[ResourceQuota]) -> Result<(), String> {
        if self.growth.is_empty() || limited.is_empty() {
            return Ok(());
        }
        let is_limited =
            |entry: &&str| limited.iter().flat_map(|it| &it.match_contains).any(|part| entry.contains(part));
        let is_covered = |entry: &&str| quotas.iter().any(|quota| Self::tracked(&self.new, quota).contains(entry));
        let entries: Vec<_> =
            self.usage.keys().map(String::as_str).filter(|it| is_limited(it) && !is_covered(it)).collect();
        if !entries.is_empty() {
            return Err(format!("insufficient quota to consume: {}", entries.join(",")));
        }
        let covering: Vec<_> = quotas.iter().flat_map(Scope::all_of).filter(|scope| self.new.is_in(*scope)).collect();
        let scopes: Vec<_> = (limited.iter().flat_map(|it| &it.match_scopes).map(Scope::from))
            .filter(|scope| self.new.is_in(*scope) && !covering.iter().any(|other| other.name == scope.name))
            .map(|scope| format!("{{{} {} [{}]}}", scope.name, scope.operator, scope.values.join(" ")))
            .collect();
        if scopes.is_empty() {
            Ok(())
        } else {
            Err(format!("insufficient quota to match these scopes: [{}]", scopes.join(" ")))
        }
    }
}
