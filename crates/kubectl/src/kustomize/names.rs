//! `namespace`, `namePrefix` and `nameSuffix`.

use super::fields::visit;
use super::resource::Resource;
use crate::object::ObjectExt;

pub(super) fn move_to(resource: &mut Resource, namespace: &str) {
    if namespace.is_empty() {
        return;
    }
    resource.remember_id();
    if !resource.id().namespace.is_empty() {
        resource.object.set(&["metadata", "namespace"], namespace);
    }
    let object = &mut resource.object;
    match object.kind() {
        "Namespace" if object.api_version() == "v1" => object.set(&["metadata", "name"], namespace),
        "APIService" => object.set(&["spec", "service", "namespace"], namespace),
        "CustomResourceDefinition" => {
            visit(object, "spec/conversion/webhook/clientConfig/service/namespace", &mut |old| *old = namespace.into());
        }
        // Every namespace has this account, so no resource stands for it. The others follow theirs, as references.
        "RoleBinding" | "ClusterRoleBinding" => visit(object, "subjects", &mut |subject| {
            if subject["name"] == "default" {
                subject.set(&["namespace"], namespace);
            }
        }),
        _ => {}
    }
}

pub(super) fn add_affixes(resource: &mut Resource, prefix: &str, suffix: &str) {
    if matches!(resource.object.kind(), "APIService" | "CustomResourceDefinition" | "Namespace") {
        return;
    }
    for (side, affix) in [prefix, suffix].into_iter().enumerate().filter(|(_, affix)| !affix.is_empty()) {
        resource.remember_id();
        resource.affixes[side].push(affix.to_owned());
        let name = resource.object.name();
        let name = if side == 0 { [affix, name] } else { [name, affix] }.concat();
        resource.object.set(&["metadata", "name"], name);
    }
}
