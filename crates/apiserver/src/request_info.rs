//! What a request asks for. Authorization and routing both go by this one reading of the URL.

use http::{Method, Uri};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::GroupResource;
use keelson_apimachinery::names;
use keelson_apimachinery::selector::FieldSelector;
use keelson_apimachinery::status::ApiError;
use percent_encoding::percent_decode_str;

use crate::Result;

/// The parts of a request's method and URL. Text that does not apply is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RequestInfo {
    /// The decoded path.
    pub path: String,
    /// For a resource, a verb such as `list`; for any other path, the method in lower case.
    pub verb: String,
    /// The API group.
    pub group: String,
    /// The version within the group.
    pub version: String,
    /// The namespace. A Namespace object counts as being in itself.
    pub namespace: String,
    /// Whether the path puts the resource in a namespace, which that of a Namespace object does not.
    pub in_namespace: bool,
    /// The resource's plural name.
    pub resource: String,
    /// The object's name, from the path or from a field selector that allows only one.
    pub name: String,
    /// Whether the name is from the path.
    pub names_object: bool,
    /// The subresource.
    pub subresource: String,
    /// What follows the subresource in the path, with its leading slash.
    pub subpath: String,
    query: Vec<(String, String)>,
}

impl RequestInfo {
    /// Reads a request line.
    pub fn parse(method: &Method, uri: &Uri) -> Self {
        let path = percent_decode_str(uri.path()).decode_utf8_lossy().into_owned();
        let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let mut info = Self { query, ..Self::default() };
        let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
        match segments.as_slice() {
            ["api", version, rest @ ..] if !rest.is_empty() => info.read_resource(method, "", version, rest),
            ["apis", group, version, rest @ ..] if !rest.is_empty() && !group.is_empty() => {
                info.read_resource(method, group, version, rest);
            }
            _ => {}
        }
        if !info.is_resource() {
            info = Self { verb: method.as_str().to_ascii_lowercase(), query: info.query, ..Self::default() };
        }
        Self { path, ..info }
    }

    fn read_resource(&mut self, method: &Method, group: &str, version: &str, mut rest: &[&str]) {
        (self.group, self.version) = (group.into(), version.into());
        let mut verb = match *method {
            Method::POST => "create",
            Method::GET | Method::HEAD => "get",
            Method::PUT => "update",
            Method::PATCH => "patch",
            Method::DELETE => "delete",
            _ => "",
        };
        if let ["watch", watched @ ..] = rest {
            (verb, rest) = ("watch", watched);
        }
        if let ["namespaces", namespace, inside @ ..] = rest {
            self.namespace = (*namespace).into();
            if !matches!(inside, [] | ["status" | "finalize", ..]) {
                (rest, self.in_namespace) = (inside, true);
            }
        }
        let part = |index: usize| rest.get(index).copied().unwrap_or_default().to_owned();
        (self.resource, self.name, self.subresource) = (part(0), part(1), part(2));
        self.subpath = rest.iter().skip(3).flat_map(|segment| ["/", segment]).collect();
        self.names_object = rest.len() > 1;
        if !self.names_object {
            verb = match verb {
                "get" if self.flag("watch") == Some(true) => "watch",
                "get" => "list",
                "delete" => "deletecollection",
                other => other,
            };
            if matches!(verb, "list" | "watch") {
                self.name = self.selected_name().unwrap_or_default();
            }
        }
        self.verb = verb.into();
    }

    fn selected_name(&self) -> Option<String> {
        let selector: FieldSelector = self.parameter("fieldSelector")?.parse().ok()?;
        selector.exact_match("metadata.name").filter(|name| names::path_segment_name(name).is_empty()).map(Into::into)
    }

    /// Whether the path names a resource, and not something like `/healthz` or `/apis/apps`.
    pub fn is_resource(&self) -> bool {
        !self.resource.is_empty()
    }

    /// Whether the request may rightly stay open for long.
    pub(crate) fn is_long_running(&self) -> bool {
        self.verb == "watch" || matches!(&*self.subresource, "attach" | "exec" | "log" | "portforward" | "proxy")
    }

    /// The resource with its group.
    pub fn group_resource(&self) -> GroupResource {
        GroupResource::new(&self.group, &self.resource)
    }

    /// All values of a query parameter.
    pub fn parameters<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.query.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The first value of a query parameter.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters(name).next()
    }

    /// Gives a query parameter this one value.
    pub fn set_parameter(&mut self, name: &str, value: String) {
        self.query.retain(|(key, _)| key != name);
        self.query.push((name.into(), value));
    }

    /// A boolean parameter. As upstream, anything but `0` and `false` is true.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.parameter(name).map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    /// An integer parameter.
    pub fn integer(&self, name: &str) -> Result<Option<i64>> {
        let refusal =
            |text| ApiError::bad_request(format!("strconv.ParseInt: parsing {}: invalid syntax", quote(text)));
        self.parameter(name).map(|text| text.parse().map_err(|_| refusal(text))).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_line_gives_verb_group_namespace_resource_name_and_subresource() {
        for (method, uri, expected) in [
            ("GET", "/api/v1/pods/", ["list", "", "", "pods", "", ""]),
            ("GET", "/api/v1/pods?watch=True", ["watch", "", "", "pods", "", ""]),
            ("GET", "/api/v1/nodes?fieldSelector=metadata.name%3Da", ["list", "", "", "nodes", "a", ""]),
            ("GET", "/api/v1/watch/namespaces/n/pods/a", ["watch", "", "n", "pods", "a", ""]),
            ("PUT", "/api/v1/namespaces/n/finalize", ["update", "", "n", "namespaces", "n", "finalize"]),
            ("GET", "/api/v1/namespaces/n/secrets/a%2Fb", ["get", "", "n", "secrets", "a", "b"]),
            (
                "DELETE",
                "/apis/apps/v1/namespaces/n/deployments",
                ["deletecollection", "apps", "n", "deployments", "", ""],
            ),
            ("GET", "/apis/apps/v1", ["get", "", "", "", "", ""]),
            ("POST", "/api/v1/watch", ["post", "", "", "", "", ""]),
        ] {
            let info = RequestInfo::parse(&method.parse().unwrap(), &uri.parse().unwrap());
            let found = [info.verb, info.group, info.namespace, info.resource, info.name, info.subresource];
            assert_eq!(found, expected, "{method} {uri}");
        }
    }
}
