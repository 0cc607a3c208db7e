//! `images`.

use regex::Regex;
use serde_json::Value;

use super::fields::visit;
use super::file::Image;
use super::resource::Resource;
use crate::error::Result;
use crate::object::ObjectExt;

pub(super) fn replace(image: &Image, resources: &mut [Resource]) -> Result {
    let pattern = Regex::new(&format!(r"^(?:{})(:[[:word:].{{}}-]*)?(@sha256:[[:word:].{{}}-]*)?$", image.name))?;
    let mut rewrite = |reference: &mut Value| {
        if let Some(old) = reference.as_str().filter(|old| pattern.is_match(old)) {
            *reference = rewritten(old, image).into();
        }
    };
    for resource in resources.iter_mut().filter(|resource| resource.object.kind() != "CustomResourceDefinition") {
        visit_images(&mut resource.object, &mut rewrite);
        for path in ["spec/volumes/image/reference", "spec/template/spec/volumes/image/reference"] {
            visit(&mut resource.object, path, &mut rewrite);
        }
    }
    Ok(())
}

/// Containers count wherever they are, so those of custom resources do too.
fn visit_images(value: &mut Value, action: &mut dyn FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit_images(item, action)),
        Value::Object(members) => {
            for (key, member) in members {
                match key.as_str() {
                    "containers" | "initContainers" if member.is_array() => visit(member, "image", action),
                    _ => visit_images(member, action),
                }
            }
        }
        _ => {}
    }
}

fn rewritten(old: &str, image: &Image) -> String {
    let (rest, old_digest) = old.split_once('@').unwrap_or((old, ""));
    // A colon before a slash starts a registry's port.
    let (old_name, old_tag) = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((rest, ""));
    let (tag, digest) = match (image.new_tag.as_str(), image.digest.as_str(), image.tag_suffix.as_str()) {
        ("", "", "") => (old_tag.to_owned(), old_digest),
        ("", "", suffix) => ([old_tag, suffix].concat(), ""),
        (tag, digest, _) => (tag.to_owned(), digest),
    };
    let mut new = if image.new_name.is_empty() { old_name.to_owned() } else { image.new_name.clone() };
    for (mark, part) in [(":", tag.as_str()), ("@", digest)].into_iter().filter(|(_, part)| !part.is_empty()) {
        new.extend([mark, part]);
    }
    new
}
