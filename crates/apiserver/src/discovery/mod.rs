//! `/`, `/api` and `/apis`: what a chain serves, worked out from its endpoints on each request.

mod catalog;
mod resources;

use http::header::{CACHE_CONTROL, HOST, VARY};
use http::{HeaderValue, Method};
use keelson_api::apidiscovery::v2::APIGroupDiscoveryList;
use keelson_apimachinery::meta::{
    APIGroup, APIGroupList, APIVersions, ServerAddressByClientCIDR, TypeMeta, split_api_version,
};
use keelson_apimachinery::reflect::Struct;
use serde_json::json;

use self::catalog::Group;
use crate::handler::{Request, Response, full, header, method_not_allowed, respond};
use crate::negotiation::{Clause, Format, JSON, Media};
use crate::{RequestInfo, Result, Server, etag};

/// The group, version and kind by which a client asks for everything in one document.
const AGGREGATED: (&str, &str, &str) = ("apidiscovery.k8s.io", "v2", "APIGroupDiscoveryList");

/// The answer, unless the path is none of discovery's.
pub(crate) fn serve(head: &Server, info: &RequestInfo, request: &Request) -> Result<Option<Response>> {
    let document: Box<dyn Struct> = match Vec::from_iter(info.path.trim_matches('/').split('/'))[..] {
        [""] => return Ok(Some(paths(head))),
        ["api"] if !matches!(*request.method(), Method::GET | Method::HEAD) => return Err(method_not_allowed()),
        ["api"] => return root(head, true, info, request).map(Some),
        ["apis"] => return root(head, false, info, request).map(Some),
        ["apis", "", ..] => return Ok(None),
        ["apis", name] if let Some(group) = catalog::groups(head).into_iter().find(|group| group.name == name) => {
            Box::new(APIGroup { types: TypeMeta::new("v1", "APIGroup"), ..group.outline() })
        }
        ["api", version] if let Some(served) = head.group_version("", version) => Box::new(resources::list(&served)),
        ["apis", group, version] if let Some(served) = head.group_version(group, version) => {
            Box::new(resources::list(&served))
        }
        _ => return Ok(None),
    };
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        return Err(method_not_allowed());
    }
    Ok(Some(Format::negotiate(request.headers(), info)?.respond(200, &*document)))
}

/// Below such a group, a path that nothing serves gets a `Status` and not plain text.
pub(crate) fn is_in_built_in_group(head: &Server, path: &str) -> bool {
    let group = match Vec::from_iter(path.splitn(4, '/'))[..] {
        ["", "api", ..] => "",
        ["", "apis", group, ..] => group,
        _ => return false,
    };
    head.group_versions().iter().any(|served| split_api_version(&served.api_version).0 == group && !served.is_custom())
}

/// The core group, or all others.
fn root(head: &Server, core: bool, info: &RequestInfo, request: &Request) -> Result<Response> {
    let wants_aggregated =
        |clause: Clause<'_>, _| clause.conversion().map_or(Some(false), |to| (to == AGGREGATED).then_some(true));
    let (format, is_aggregated) = Format::negotiate_with(request.headers(), info, Media::ALL, wants_aggregated)?;
    let mut groups = catalog::groups(head);
    groups.retain(|group| group.name.is_empty() == core);
    if is_aggregated {
        return Ok(aggregated(&groups, format, request));
    }
    let outlines = groups.iter().map(Group::outline);
    if !core {
        let types = TypeMeta::new("v1", "APIGroupList");
        return Ok(format.respond(200, &APIGroupList { types, groups: outlines.collect() }));
    }
    let address = request.uri().authority().map_or_else(|| header(request.headers(), HOST), |found| found.as_str());
    let for_everyone = ServerAddressByClientCIDR { client_cidr: "0.0.0.0/0".into(), server_address: address.into() };
    let versions = APIVersions {
        types: TypeMeta::new("", "APIVersions"),
        versions: outlines.flat_map(|group| group.versions).map(|version| version.version).collect(),
        server_address_by_client_cidrs: vec![for_everyone],
    };
    Ok(format.respond(200, &versions))
}

fn aggregated(groups: &[Group], format: Format, request: &Request) -> Response {
    let body = format.encode(&APIGroupDiscoveryList {
        types: TypeMeta::new("apidiscovery.k8s.io/v2", AGGREGATED.2),
        items: groups.iter().map(Group::in_full).collect(),
        ..APIGroupDiscoveryList::default()
    });
    let content_type = match format.media {
        Media::Json => "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList",
        Media::Yaml => "application/yaml;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList",
        Media::Protobuf => "application/vnd.kubernetes.protobuf;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList",
    };
    let mut response =
        etag::conditional(request.headers(), &etag::hash(&body), || respond(200, content_type, full(body)));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("public"));
    response.headers_mut().insert(VARY, HeaderValue::from_static("Accept"));
    response
}

fn paths(head: &Server) -> Response {
    let mut paths: Vec<String> =
        head.mounted_paths().into_iter().chain(["/apis", "/openapi/v2", "/openapi/v3"]).map(Into::into).collect();
    for group in catalog::groups(head).iter().map(Group::outline) {
        let prefix = if group.name.is_empty() { "/api".to_owned() } else { format!("/apis/{}", group.name) };
        paths.extend(group.versions.iter().map(|version| format!("{prefix}/{}", version.version)));
        paths.push(prefix);
    }
    paths.sort_unstable();
    respond(200, JSON, full(format!("{:#}", json!({"paths": paths}))))
}
