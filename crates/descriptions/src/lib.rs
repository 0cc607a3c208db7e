//! The descriptions of Kubernetes' built-in types and their fields, as `kubectl explain` shows them.
//!
//! Only programs depend on this crate: building it picks a version of `k8s-openapi`, which a library must leave open.
//!
//! ```
//! let texts = keelson_descriptions::load();
//! assert!(texts["io.k8s.api.core.v1.Container"]["image"].contains("image"));
//! ```

use std::collections::HashMap;
use std::io::BufReader;

use flate2::read::GzDecoder;

static COMPRESSED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptions.json.gz"));

/// Unpacks the texts: by the name of a schema, and then by the name of a field, which is empty for the type itself.
pub fn load() -> HashMap<String, HashMap<String, String>> {
    // The build script wrote these bytes.
    serde_json::from_reader(BufReader::new(GzDecoder::new(COMPRESSED))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn kinds_and_the_types_inside_them_are_described() {
        let all = super::load();
        for (schema, field) in [
            ("io.k8s.api.apps.v1.Deployment", ""),
            ("io.k8s.api.core.v1.Container", "image"),
            ("io.k8s.api.core.v1.PodSpec", "securityContext"),
            ("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta", "name"),
            ("io.k8s.kube-aggregator.pkg.apis.apiregistration.v1.APIService", "kind"),
        ] {
            assert!(all[schema][field].len() > 20, "{schema} {field}");
        }
    }
}
