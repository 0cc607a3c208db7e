//! The subresources that pass any HTTP request on to a node, a pod or a service.

mod links;
mod target;

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use http::header::{
    ACCESS_CONTROL_ALLOW_CREDENTIALS, ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS,
    ACCESS_CONTROL_ALLOW_ORIGIN, HOST, LOCATION,
};
use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use keelson_apimachinery::meta::Object;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::handler::{Request, Response, attached, full, header};
use keelson_apiserver::outgoing::{HttpsClient, TlsSettings};
use keelson_apiserver::registry::{Connect, Resource};
use keelson_apiserver::{Context, RequestInfo, Result, Server, upgrade};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use self::links::Links;
use self::target::Target;
use super::check_upgrade;
use super::kubelet::Kubelets;
use super::options::{NodeProxyOptions, PodProxyOptions, ProxyOptions, ServiceProxyOptions};

/// What a segment of a path must escape.
const NOT_IN_SEGMENTS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

pub(super) fn install(server: &Server, kubelets: &Arc<Kubelets>) {
    let proxy = Arc::new(Proxy { kubelets: Arc::clone(kubelets), anonymous: OnceLock::new() });
    server.install(resource::<NodeProxyOptions>("nodes/proxy", &proxy).cluster_scoped());
    server.install(resource::<PodProxyOptions>("pods/proxy", &proxy));
    server.install(resource::<ServiceProxyOptions>("services/proxy", &proxy));
}

fn resource<O: ProxyOptions>(path: &str, proxy: &Arc<Proxy>) -> Resource {
    O::resource(path, WithOptions::<O>(Arc::clone(proxy), PhantomData))
}

struct WithOptions<O>(Arc<Proxy>, PhantomData<O>);

#[async_trait]
impl<O: ProxyOptions> Connect for WithOptions<O> {
    fn options(&self, request: &Request) -> Result<Option<Box<dyn Object>>> {
        O::for_admission(request)
    }

    async fn connect(&self, request: Request, context: &Context) -> Result<Response> {
        let path = clean(O::admitted(&request)?.path());
        self.0.serve(request, &path, context).await
    }
}

struct Proxy {
    kubelets: Arc<Kubelets>,
    /// For all but kubelets. It shows no certificate and checks none, since nothing says which to expect.
    anonymous: OnceLock<HttpsClient>,
}

impl Proxy {
    async fn serve(&self, request: Request, path: &str, context: &Context) -> Result<Response> {
        let target = Target::find(&self.kubelets, context).await?;
        let (upgrades, prefix) = (upgrade::is_requested(request.headers()), prefix(&request)?);
        // As upstream, an upgrade loses its query. With one, the right to get `nodes/proxy` would run commands.
        let query = request.uri().query().filter(|_| !upgrades).map(|query| format!("?{query}")).unwrap_or_default();
        if path.is_empty() && !upgrades && matches!(*request.method(), Method::GET | Method::HEAD) {
            // The relative links of the root page work only below a slash.
            let moved = http::Response::builder().status(StatusCode::MOVED_PERMANENTLY);
            return moved.header(LOCATION, format!("{prefix}/{query}")).body(full("")).map_err(ApiError::internal);
        }
        let path = if path.is_empty() { "/" } else { path };
        let url = Uri::builder().scheme(target.scheme).authority(target.authority.clone());
        let url = url.path_and_query(format!("{path}{query}")).build().map_err(ApiError::bad_request)?;
        // HTTP/2 has the host in the URL, and HTTP/1.1 in a header.
        let front = request.uri().authority().map_or(header(request.headers(), HOST), |host| host.as_str()).to_owned();
        let mut added = HeaderMap::new();
        added.extend(HeaderValue::try_from(&front).ok().filter(|host| !host.is_empty()).map(|host| (HOST, host)));
        added.insert("x-forwarded-uri", format!("{prefix}{path}").try_into().map_err(ApiError::bad_request)?);

        let (client, is_head) = (self.client_for(&target)?, request.method() == Method::HEAD);
        let relayed = client.relay(request, url, added, self.kubelets.pace(), context.environment()).await;
        let mut response =
            relayed.map_err(|error| ApiError::unavailable(format_args!("error trying to reach service: {error}")))?;
        if upgrades {
            return check_upgrade(response);
        }
        // A backend must not open this server's origin to other sites.
        for name in [
            ACCESS_CONTROL_ALLOW_CREDENTIALS,
            ACCESS_CONTROL_ALLOW_HEADERS,
            ACCESS_CONTROL_ALLOW_METHODS,
            ACCESS_CONTROL_ALLOW_ORIGIN,
        ] {
            response.headers_mut().remove(name);
        }
        let links = Links { prefix: &prefix, front: &front, back: target.authority.as_str() };
        links.rewrite_location(response.headers_mut());
        if is_head { Ok(response) } else { links.rewrite_page(response).await }
    }

    fn client_for(&self, target: &Target) -> Result<HttpsClient> {
        if let Some(name) = &target.kubelet_name {
            return self.kubelets.client(|tls| tls.server_name = Some(name.clone()));
        }
        if let Some(client) = self.anonymous.get() {
            return Ok(client.clone());
        }
        let client = HttpsClient::new(&TlsSettings { insecure: true, ..TlsSettings::default() });
        client.map(|client| self.anonymous.get_or_init(|| client).clone()).map_err(ApiError::internal)
    }
}

/// The request's path up to and with `proxy`, encoded.
fn prefix(request: &Request) -> Result<String> {
    let info = attached::<RequestInfo>(request.extensions())?;
    let path = info.path.trim_end_matches('/');
    Ok(clean(path.strip_suffix(&info.subpath).unwrap_or(path)))
}

/// A decoded path without `.`, `..` and empty segments, encoded. A final slash stays.
fn clean(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    let ends_in_slash = path.ends_with('/') || segments.is_empty() && !path.is_empty();
    let segments = segments.into_iter().chain(ends_in_slash.then_some(""));
    segments.flat_map(|segment| std::iter::once("/").chain(utf8_percent_encode(segment, NOT_IN_SEGMENTS))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_a_path_below_the_root() {
        for (path, cleaned) in [
            ("", ""),
            ("/", "/"),
            ("/a//b/", "/a/b/"),
            ("/a/../../b/./c", "/b/c"),
            ("/..", "/"),
            ("/a b?c#d%2e", "/a%20b%3Fc%23d%252e"),
        ] {
            assert_eq!(clean(path), cleaned, "{path}");
        }
    }
}
