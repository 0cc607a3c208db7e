//! Warnings about retired volume plugins, and about files that get in each other's way.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Bound;

use keelson_api::core::v1::{DownwardAPIVolumeFile, KeyToPath, Volume, VolumeProjection, VolumeSource};
use keelson_apimachinery::field::FieldPath;
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::names::MAX_SUBDOMAIN_LENGTH;

use crate::checks::lists::each;
use crate::core::persistent_volume_claim;

/// No file has a longer path, and comparing one takes a look for each of its directories.
const MAX_PATH_BYTES: usize = 4096;

pub(super) fn warn(path: FieldPath<'_>, volumes: &[Volume], warnings: &mut Vec<String>) {
    each(path, volumes, |path, Volume { volume_source: source, .. }| {
        retired_plugins(path, source, warnings);
        if let Some(template) = source.ephemeral.as_ref().and_then(|it| it.volume_claim_template.as_ref()) {
            let path = path.child("ephemeral.volumeClaimTemplate.spec");
            warnings.extend(persistent_volume_claim::spec_warnings(path, &template.spec));
        }
    });
    for volume in volumes {
        overlapping_files(volume, warnings);
    }
}

fn retired_plugins(path: FieldPath<'_>, source: &VolumeSource, warnings: &mut Vec<String>) {
    for (field, is_set, fate) in [
        ("photonPersistentDisk", source.photon_persistent_disk.is_some(), "v1.11, non-functional in v1.16+"),
        ("gitRepo", source.git_repo.is_some(), "v1.11, and disabled by default in v1.33+"),
        ("scaleIO", source.scale_io.is_some(), "v1.16, non-functional in v1.22+"),
        ("flocker", source.flocker.is_some(), "v1.22, non-functional in v1.25+"),
        ("storageOS", source.storageos.is_some(), "v1.22, non-functional in v1.25+"),
        ("quobyte", source.quobyte.is_some(), "v1.22, non-functional in v1.25+"),
        ("glusterfs", source.glusterfs.is_some(), "v1.25, non-functional in v1.26+"),
        ("cephfs", source.cephfs.is_some(), "v1.28, non-functional in v1.31+"),
        ("rbd", source.rbd.is_some(), "v1.28, non-functional in v1.31+"),
    ] {
        warnings.extend(is_set.then(|| format!("{path}.{field}: deprecated in {fate}")));
    }
}

/// Where files come from: a kind of source, and the name of its object if it has one.
#[derive(Clone, Copy)]
struct Origin<'a>(&'static str, Option<&'a str>);

impl Display for Origin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)?;
        // Validation lets a name of any length through, and every warning repeats it.
        self.1.map_or(Ok(()), |name| write!(f, " {}", quote(&name[..name.floor_char_boundary(MAX_SUBDOMAIN_LENGTH)])))
    }
}

/// The files of one volume so far.
struct Files<'a> {
    volume: &'a str,
    kind: Origin<'a>,
    /// With the origin of each, if the volume has several.
    known: BTreeMap<&'a str, Option<Origin<'a>>>,
}

impl<'a> Files<'a> {
    fn add(&mut self, file: &'a str, origin: Option<Origin<'a>>, warnings: &mut Vec<String>) {
        let file = file.trim_end_matches('/');
        if file.len() > MAX_PATH_BYTES {
            return;
        }
        if let Some((other, other_origin)) = self.overlapping(file) {
            let describe = |file, origin: Option<Origin<'_>>| match origin {
                Some(origin) => format!("{} ({origin})", quote(file)),
                None => quote(file),
            };
            let (this, that) = (describe(file, origin), describe(other, other_origin));
            warnings.push(format!(
                "volume {} ({}): overlapping paths: {this} with {that}",
                quote(self.volume),
                self.kind
            ));
        }
        self.known.entry(file).or_insert(origin);
    }

    /// A known file that is `file`, is a directory above it, or lies below it.
    fn overlapping(&self, file: &str) -> Option<(&'a str, Option<Origin<'a>>)> {
        let mut ends = file.match_indices('/').map(|(end, _)| end).chain([file.len()]);
        let above = ends.find_map(|end| self.known.get_key_value(&file[..end]));
        let found = above.or_else(|| {
            let (next, _) = self.known.range::<str, _>((Bound::Excluded(file), Bound::Unbounded)).next()?;
            let directory = next.starts_with(file).then(|| format!("{file}/"))?;
            let mut below = self.known.range::<str, _>((Bound::Included(directory.as_str()), Bound::Unbounded));
            below.next().filter(|(other, _)| other.starts_with(&directory))
        });
        found.map(|(other, origin)| (*other, *origin))
    }
}

fn key_paths(items: &[KeyToPath]) -> impl Iterator<Item = &str> {
    items.iter().map(|item| item.path.as_str())
}

fn downward_paths(items: &[DownwardAPIVolumeFile]) -> impl Iterator<Item = &str> {
    items.iter().map(|item| item.path.as_str())
}

fn overlapping_files(Volume { name, volume_source: source }: &Volume, warnings: &mut Vec<String>) {
    let files = |kind| Files { volume: name, kind, known: BTreeMap::new() };
    if let Some(map) = &source.config_map {
        let mut files = files(Origin("ConfigMap", Some(&map.local_object_reference.name)));
        key_paths(&map.items).for_each(|file| files.add(file, None, warnings));
    }
    if let Some(secret) = &source.secret {
        let mut files = files(Origin("Secret", Some(&secret.secret_name)));
        key_paths(&secret.items).for_each(|file| files.add(file, None, warnings));
    }
    if let Some(downward) = &source.downward_api {
        let mut files = files(Origin("DownwardAPI", None));
        downward_paths(&downward.items).for_each(|file| files.add(file, None, warnings));
    }
    let mut files = files(Origin("Projected", None));
    for projection in source.projected.iter().flat_map(|projected| &projected.sources) {
        add_projection(&mut files, projection, warnings);
    }
}

fn add_projection<'a>(files: &mut Files<'a>, projection: &'a VolumeProjection, warnings: &mut Vec<String>) {
    if *projection == VolumeProjection::default() {
        warnings.push(format!("volume {} (Projected) has no sources provided", quote(files.volume)));
    }
    let mut add = |file, origin| files.add(file, Some(origin), warnings);
    if let Some(map) = &projection.config_map {
        key_paths(&map.items).for_each(|file| add(file, Origin("ConfigMap", Some(&map.local_object_reference.name))));
    }
    if let Some(secret) = &projection.secret {
        key_paths(&secret.items)
            .for_each(|file| add(file, Origin("Secret", Some(&secret.local_object_reference.name))));
    }
    if let Some(downward) = &projection.downward_api {
        downward_paths(&downward.items).for_each(|file| add(file, Origin("DownwardAPI", None)));
    }
    if let Some(token) = &projection.service_account_token {
        add(&token.path, Origin("ServiceAccountToken", None));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_names_and_paths_are_not_repeated_in_warnings() {
        let (name, path, mut warnings) = ("x".repeat(10_000), "a/".repeat(10_000), Vec::new());
        let mut files = Files { volume: "v", kind: Origin("Secret", Some(&name)), known: BTreeMap::new() };
        ["b", "b", &path, &path].into_iter().for_each(|file| files.add(file, None, &mut warnings));
        assert_eq!(warnings, [format!(r#"volume "v" (Secret "{}"): overlapping paths: "b" with "b""#, &name[..253])]);
    }
}
