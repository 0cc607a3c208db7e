//! Roles by name, and bindings by whom they name.

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;
use std::sync::Arc;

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
    pub(super) name: String,
    pub(super) role: RoleRef,
    pub(super) subjects: Vec<Subject>,
}

/// A binding, and the position of one of its subjects.
pub(super) type Mention = (Arc<Binding>, usize);

/// The bindings of each namespace.
#[derive(Default)]
pub(super) struct Bindings<T>(HashMap<String, Scope>, PhantomData<T>);

#[derive(Default)]
struct Scope {
    by_name: HashMap<String, Arc<Binding>>,
    users: Mentions,
    groups: Mentions,
}

/// By the name of a user or group, then of the binding.
type Mentions = HashMap<String, BTreeMap<String, Mention>>;

impl<T> Bindings<T> {
    /// The bindings in a namespace that apply to the user, each once. No other binding is looked at.
    pub(super) fn of(&self, user: &User, namespace: &str) -> Vec<Mention> {
        let Some(scope) = self.0.get(namespace) else { return Vec::new() };
        let lists = user.groups.iter().filter_map(|group| scope.groups.get(group)).chain(scope.users.get(&user.name));
        let mut found: Vec<_> = lists.flat_map(BTreeMap::values).cloned().collect();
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
        let (namespace, name) = (object.meta().namespace.clone(), object.meta().name.clone());
        self.remove(&namespace, &name);
        let binding =
            Arc::new(Binding { namespace, name, role: object.role().clone(), subjects: object.subjects().into() });
        let scope = self.0.entry(binding.namespace.clone()).or_default();
        for (position, subject) in binding.subjects.iter().enumerate() {
            if let Some((mentions, who)) = scope.place_of(subject, &binding.namespace) {
                mentions
                    .entry(who)
                    .or_default()
                    .entry(binding.name.clone())
                    .or_insert((Arc::clone(&binding), position));
            }
        }
        scope.by_name.insert(binding.name.clone(), binding);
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
