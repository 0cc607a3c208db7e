//! Roles by name, and bindings by whom they name.

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use keelson_api::rbac::v1::{PolicyRule, RoleRef, Subject};
use keelson_apiserver::authentication::User;
use keelson_apiserver::client::Index;

use super::binding::AnyBinding;
use super::role::AnyRole;

/// The rules of each role, by namespace and name.
#[derive(Default)]
pub(super) struct Roles<T>(HashMap<String, HashMap<String, Arc<[PolicyRule]>>>, PhantomData<T>);

impl<T> Roles<T> {
    pub(super) fn get(&self, namespace: &str, name: &str) -> Option<Arc<[PolicyRule]>> {
        self.0.get(namespace)?.get(name).cloned()
    }
}

impl<T: AnyRole> Index for Roles<T> {
    type Object = T;

    fn insert(&mut self, role: T) {
        self.0.entry(role.meta().namespace.clone()).or_default().insert(role.meta().name.clone(), role.rules().into());
    }

    fn remove(&mut self, namespace: &str, name: &str) {
        if let Some(roles) = self.0.get_mut(namespace)
            && roles.remove(name).is_some()
            && roles.is_empty()
        {
            self.0.remove(namespace);
        }
    }
}

pub(super) struct Binding {
    /// Empty for a ClusterRoleBinding.
    pub(super) namespace: String,
    /// Shared by the entries of all its subjects, since it may be of any length.
    pub(super) name: Arc<str>,
    pub(super) role: RoleRef,
    pub(super) subjects: Vec<Subject>,
    /// The reason of the first request that it allowed, and the position of that request's subject.
    pub(super) reason: OnceLock<(usize, String)>,
}

/// A binding, and the position of one of its subjects.
pub(super) type Mention = (Arc<Binding>, usize);

/// The bindings of each namespace.
#[derive(Default)]
pub(super) struct Bindings<T>(HashMap<String, Scope>, PhantomData<T>);

#[derive(Default)]
struct Scope {
    by_name: HashMap<Arc<str>, Arc<Binding>>,
    users: Mentions,
    groups: Mentions,
}

/// By the name of a user or group, then of the binding.
type Mentions = HashMap<String, BTreeMap<Arc<str>, Mention>>;

impl<T> Bindings<T> {
    /// The bindings in a namespace that apply to the user, each once. No other binding is looked at.
    pub(super) fn of(&self, user: &User, namespace: &str) -> Vec<Mention> {
        let Some(scope) = self.0.get(namespace) else { return Vec::new() };
        let lists = user.groups.iter().filter_map(|group| scope.groups.get(group)).chain(scope.users.get(&user.name));
        // An access review may name one group any number of times.
        let mut lists = Vec::from_iter(lists);
        lists.sort_unstable_by_key(|list| std::ptr::from_ref(*list));
        lists.dedup_by_key(|list| std::ptr::from_ref(*list));
        let mut found: Vec<_> = lists.into_iter().flat_map(BTreeMap::values).cloned().collect();
        found.sort_unstable_by(|(left, first), (right, second)| (&left.name, first).cmp(&(&right.name, second)));
        found.dedup_by(|(left, _), (right, _)| Arc::ptr_eq(left, right));
        found
    }
}

impl Scope {
    /// Where a subject of a binding in `namespace` is filed, and under what name.
    fn place_of(&mut self, subject: &Subject, namespace: &str) -> Option<(&mut Mentions, String)> {
        match subject.kind.as_str() {
            "User" => Some((&mut self.users, subject.name.clone())),
            "Group" => Some((&mut self.groups, subject.name.clone())),
            "ServiceAccount" => {
                let namespace = [&subject.namespace, namespace].into_iter().find(|name| !name.is_empty())?;
                Some((&mut self.users, User::service_account(namespace, &subject.name).name))
            }
            _ => None,
        }
    }
}

impl<T: AnyBinding> Index for Bindings<T> {
    type Object = T;

    fn insert(&mut self, object: T) {
        let (namespace, name) = (object.meta().namespace.clone(), Arc::<str>::from(&*object.meta().name));
        self.remove(&namespace, &name);
        let (role, subjects) = (object.role().clone(), object.subjects().into());
        let binding = Arc::new(Binding { namespace, name, role, subjects, reason: OnceLock::new() });
        let scope = self.0.entry(binding.namespace.clone()).or_default();
        for (position, subject) in binding.subjects.iter().enumerate() {
            if let Some((mentions, who)) = scope.place_of(subject, &binding.namespace) {
                mentions
                    .entry(who)
                    .or_default()
                    .entry(Arc::clone(&binding.name))
                    .or_insert((Arc::clone(&binding), position));
            }
        }
        scope.by_name.insert(Arc::clone(&binding.name), binding);
    }

    fn remove(&mut self, namespace: &str, name: &str) {
        let Some(scope) = self.0.get_mut(namespace) else { return };
        let Some(binding) = scope.by_name.remove(name) else { return };
        for subject in &binding.subjects {
            if let Some((mentions, who)) = scope.place_of(subject, namespace)
                && let Some(bindings) = mentions.get_mut(&who)
                && bindings.remove(name).is_some()
                && bindings.is_empty()
            {
                mentions.remove(&who);
            }
        }
        if scope.by_name.is_empty() {
            self.0.remove(namespace);
        }
    }
}

#[cfg(test)]
mod tests {
    use keelson_api::rbac::v1::ClusterRoleBinding;
    use keelson_apimachinery::meta::TypedObject;

    use super::*;

    fn index(names: &[&str], groups: &[&str]) -> Bindings<ClusterRoleBinding> {
        let subject = |group: &&str| Subject { kind: "Group".into(), name: (*group).into(), ..Subject::default() };
        let mut index = Bindings::default();
        for name in names {
            index.insert(ClusterRoleBinding {
                subjects: groups.iter().map(subject).collect(),
                ..TypedObject::named(*name)
            });
        }
        index
    }

    #[test]
    fn a_repeated_group_brings_its_bindings_once() {
        let user = User { groups: ["x", "y"].repeat(1000).into_iter().map(Into::into).collect(), ..User::default() };
        let found = index(&["a", "b"], &["x", "y"]).of(&user, "");
        assert_eq!(Vec::from_iter(found.iter().map(|(binding, at)| (&*binding.name, *at))), [("a", 0), ("b", 0)]);
        assert!(found.capacity() < 100, "each repeat was collected");
    }

    #[test]
    fn the_name_of_a_binding_is_held_once_for_all_its_subjects() {
        let index = index(&["a"], &["x", "y"]);
        let scope = &index.0[""];
        let keys = scope.groups.values().flat_map(BTreeMap::keys);
        assert_eq!(keys.filter(|key| Arc::ptr_eq(key, &scope.by_name["a"].name)).count(), 2);
    }
}
