//! The subresources that reach into a running pod. They are listed in discovery and OpenAPI, and answer 501.

use keelson_apimachinery::reflect::{Described, Reflect};
use keelson_apiserver::Server;
use keelson_apiserver::registry::{Resource, Stream};

use crate::core::proxy;
use crate::unimplemented::Unimplemented;

pub(super) fn install(server: &Server) {
    let upgrade = &["GET", "POST"][..];
    for (path, kind, options, methods) in [
        ("pods/attach", "PodAttachOptions", AttachOptions::TYPE, upgrade),
        ("pods/exec", "PodExecOptions", ExecOptions::TYPE, upgrade),
        ("pods/log", "Pod", LogOptions::TYPE, &["GET"]),
        ("pods/portforward", "PodPortForwardOptions", PortForwardOptions::TYPE, upgrade),
    ] {
        let stream = Stream { kind, options: options.struct_info(), methods, has_subpath: false };
        server.install(Resource::connect("v1", path, stream, Unimplemented));
    }
    server.install(proxy::resource("pods/proxy", "PodProxyOptions"));
}

#[derive(Default, Reflect)]
struct AttachOptions {
    #[reflect(name = "stdin", tag = 1, omit_empty)]
    stdin: bool,
    #[reflect(name = "stdout", tag = 2, omit_empty)]
    stdout: bool,
    #[reflect(name = "stderr", tag = 3, omit_empty)]
    stderr: bool,
    #[reflect(name = "tty", tag = 4, omit_empty)]
    tty: bool,
    #[reflect(name = "container", tag = 5, omit_empty)]
    container: String,
}

#[derive(Default, Reflect)]
struct ExecOptions {
    #[reflect(name = "stdin", tag = 1, omit_empty)]
    stdin: bool,
    #[reflect(name = "stdout", tag = 2, omit_empty)]
    stdout: bool,
    #[reflect(name = "stderr", tag = 3, omit_empty)]
    stderr: bool,
    #[reflect(name = "tty", tag = 4, omit_empty)]
    tty: bool,
    #[reflect(name = "container", tag = 5, omit_empty)]
    container: String,
    #[reflect(name = "command", tag = 6)]
    command: Vec<String>,
}

#[derive(Default, Reflect)]
struct LogOptions {
    #[reflect(name = "container", tag = 1, omit_empty)]
    container: String,
    #[reflect(name = "follow", tag = 2, omit_empty)]
    follow: bool,
    #[reflect(name = "previous", tag = 3, omit_empty)]
    previous: bool,
    #[reflect(name = "sinceSeconds", tag = 4, omit_empty)]
    since_seconds: Option<i64>,
    #[reflect(name = "timestamps", tag = 6, omit_empty)]
    timestamps: bool,
    #[reflect(name = "tailLines", tag = 7, omit_empty)]
    tail_lines: Option<i64>,
    #[reflect(name = "limitBytes", tag = 8, omit_empty)]
    limit_bytes: Option<i64>,
    #[reflect(name = "insecureSkipTLSVerifyBackend", tag = 9, omit_empty)]
    insecure_skip_tls_verify_backend: bool,
    #[reflect(name = "stream", tag = 10, omit_empty)]
    stream: Option<String>,
}

#[derive(Default, Reflect)]
struct PortForwardOptions {
    #[reflect(name = "ports", tag = 1, omit_empty)]
    ports: Vec<i32>,
}
