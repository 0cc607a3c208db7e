//! Defaults of `rbac.authorization.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding, RoleRef, Subject};

impl Defaults for Role {}

impl Defaults for ClusterRole {}

impl Defaults for RoleBinding {
    fn set_defaults(&mut self) {
        default_groups(&mut self.role_ref, &mut self.subjects);
    }
}

impl Defaults for ClusterRoleBinding {
    fn set_defaults(&mut self) {
        default_groups(&mut self.role_ref, &mut self.subjects);
    }
}

fn default_groups(role: &mut RoleRef, subjects: &mut [Subject]) {
    let people = subjects.iter_mut().filter(|subject| matches!(subject.kind.as_str(), "User" | "Group"));
    for group in people.map(|subject| &mut subject.api_group).chain([&mut role.api_group]) {
        if group.is_empty() {
            "rbac.authorization.k8s.io".clone_into(group);
        }
    }
}
