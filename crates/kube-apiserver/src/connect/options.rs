//! The options of streams and proxies, which a query spells and admission sees.
//!
//! On the wire they have no `metadata`. Each has an empty one to be an object, inlined so that it prints as nothing.

use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::{Object, ObjectMeta, TypeMeta, TypedObject};
use keelson_apimachinery::reflect::Reflect;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::handler::{Request, attached};
use keelson_apiserver::registry::{Connect, Resource, Stream};
use keelson_apiserver::{RequestInfo, Result};

pub(super) trait ConnectOptions: TypedObject {
    const METHODS: &'static [&'static str] = &["GET", "POST"];
    const HAS_SUBPATH: bool = false;

    fn read(info: &RequestInfo) -> Result<Self>;

    /// The subresource at `path` that takes these options.
    fn resource(path: &str, connect: impl Connect) -> Resource {
        let (options, methods, has_subpath) = (Self::TYPE.struct_info(), Self::METHODS, Self::HAS_SUBPATH);
        Resource::connect_with::<Self>(path, Stream { kind: Self::KIND, options, methods, has_subpath }, connect)
    }

    fn for_admission(request: &Request) -> Result<Option<Box<dyn Object>>> {
        Ok(Some(Box::new(Self::read(attached::<RequestInfo>(request.extensions())?)?)))
    }

    /// The options as admission left them.
    fn admitted(request: &Request) -> Result<Self> {
        let options = request.extensions().get::<Box<dyn Object>>().and_then(|options| options.downcast_ref());
        options.cloned().ok_or_else(|| ApiError::internal("the options did not pass through admission"))
    }
}

pub(super) fn is_set(info: &RequestInfo, name: &str) -> bool {
    info.flag(name).unwrap_or_default()
}

/// The options of what runs in a container: its streams, and any fields of its own.
macro_rules! command_options {
    ($name:ident, $kind:literal, { $($own:tt)* }) => {
        #[derive(Clone, Default, PartialEq, Reflect)]
        #[reflect(object, api_version = "v1", kind = $kind)]
        pub(super) struct $name {
            #[reflect(inline)]
            types: TypeMeta,
            #[reflect(inline)]
            metadata: ObjectMeta,
            #[reflect(name = "stdin", omit_empty)]
            pub(super) stdin: bool,
            #[reflect(name = "stdout", omit_empty)]
            pub(super) stdout: bool,
            #[reflect(name = "stderr", omit_empty)]
            pub(super) stderr: bool,
            #[reflect(name = "tty", omit_empty)]
            pub(super) tty: bool,
            #[reflect(name = "container", omit_empty)]
            pub(super) container: String,
            $($own)*
        }
    };
}

command_options!(AttachOptions, "PodAttachOptions", {});
command_options!(ExecOptions, "PodExecOptions", {
    #[reflect(name = "command")]
    pub(super) command: Vec<String>,
});

impl ConnectOptions for AttachOptions {
    fn read(info: &RequestInfo) -> Result<Self> {
        let [stdin, stdout, stderr, tty] = ["stdin", "stdout", "stderr", "tty"].map(|name| is_set(info, name));
        let container = info.parameter("container").unwrap_or_default().into();
        Ok(Self { stdin, stdout, stderr, tty, container, ..Self::named("") })
    }
}

impl ConnectOptions for ExecOptions {
    fn read(info: &RequestInfo) -> Result<Self> {
        let AttachOptions { stdin, stdout, stderr, tty, container, .. } = AttachOptions::read(info)?;
        let command = info.parameters("command").map(Into::into).collect();
        Ok(Self { stdin, stdout, stderr, tty, container, command, ..Self::named("") })
    }
}

#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(object, api_version = "v1", kind = "PodPortForwardOptions")]
pub(super) struct PortForwardOptions {
    #[reflect(inline)]
    types: TypeMeta,
    #[reflect(inline)]
    metadata: ObjectMeta,
    #[reflect(name = "ports", omit_empty)]
    pub(super) ports: Vec<i32>,
}

impl ConnectOptions for PortForwardOptions {
    fn read(info: &RequestInfo) -> Result<Self> {
        let ports = info.parameters("ports").flat_map(|list| list.split(',')).map(|text| {
            let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
            text.parse::<u16>().ok().filter(|_| is_number).map(i32::from).ok_or_else(|| {
                let (text, fault) = (quote(text), if is_number { "value out of range" } else { "invalid syntax" });
                ApiError::bad_request(format!("cannot convert to []int32: strconv.ParseUint: parsing {text}: {fault}"))
            })
        });
        Ok(Self { ports: ports.collect::<Result<_>>()?, ..Self::named("") })
    }
}

/// The options of any of the proxy subresources.
pub(super) trait ProxyOptions: ConnectOptions {
    /// What follows `proxy` in the URL, decoded.
    fn path(&self) -> &str;
}

macro_rules! proxy_options {
    ($name:ident, $kind:literal) => {
        #[derive(Clone, Default, PartialEq, Reflect)]
        #[reflect(object, api_version = "v1", kind = $kind)]
        pub(super) struct $name {
            #[reflect(inline)]
            types: TypeMeta,
            #[reflect(inline)]
            metadata: ObjectMeta,
            #[reflect(name = "path", omit_empty)]
            path: String,
        }

        impl ConnectOptions for $name {
            const METHODS: &'static [&'static str] = &["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
            const HAS_SUBPATH: bool = true;

            fn read(info: &RequestInfo) -> Result<Self> {
                let path = format!("{}{}", info.subpath, if info.path.ends_with('/') { "/" } else { "" });
                Ok(Self { path, ..Self::named("") })
            }
        }

        impl ProxyOptions for $name {
            fn path(&self) -> &str {
                &self.path
            }
        }
    };
}

proxy_options!(NodeProxyOptions, "NodeProxyOptions");
proxy_options!(PodProxyOptions, "PodProxyOptions");
proxy_options!(ServiceProxyOptions, "ServiceProxyOptions");
