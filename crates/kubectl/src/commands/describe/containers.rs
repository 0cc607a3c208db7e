//! The containers of a pod or of a template.

use keelson_apimachinery::go_format::quote;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;

use super::page::{Page, at, is_set, members};
use super::pod::sorted;
use crate::object::ObjectExt;
use crate::workload::referred_amount;

const PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'?').add(b'{').add(b'}');

/// A template has no `pod`, and is set further in.
pub(super) fn describe_all(page: &mut Page, spec: &Value, pod: Option<&Value>) {
    let (margin, name_margin) = if pod.is_some() { ("", 2) } else { ("  ", 3) };
    for (heading, list, statuses) in [
        ("Init Containers", "/initContainers", "/status/initContainerStatuses"),
        ("Containers", "/containers", "/status/containerStatuses"),
        ("Ephemeral Containers", "/ephemeralContainers", "/status/ephemeralContainerStatuses"),
    ] {
        if is_set(at(spec, list)) {
            page.line(format!("{margin}{heading}:"));
        }
        for container in spec.list(list) {
            let pod = pod.unwrap_or(&Value::Null);
            let status = pod.list(statuses).iter().find(|status| status["name"] == container["name"]);
            page.indented(name_margin, |page| page.add(container, "{/name}:"));
            page.indented(4, |page| describe(page, container, status, pod));
        }
    }
}

fn describe(page: &mut Page, container: &Value, status: Option<&Value>, pod: &Value) {
    page.each(status, "Container ID:\t{/containerID}");
    page.add(container, "Image:\t{/image}");
    page.each(status, "Image ID:\t{/imageID}");
    for (label, number) in [("Port", "{/containerPort}/{/protocol}"), ("Host Port", "{/hostPort|0}/{/protocol}")] {
        let port = |port| [number, " ({/name?})"].iter().filter_map(|part| page.fill(port, part)).collect();
        let ports: Vec<String> = container.list("/ports").iter().map(port).collect();
        let plural = if ports.len() > 1 { "s" } else { "" };
        page.column(&format!("{label}{plural}"), (!ports.is_empty()).then(|| ports.join(", ")));
    }
    page.with(
        container,
        "/securityContext/seccompProfile",
        "SeccompProfile:\t{/type}\n  LocalhostProfile:\t{/localhostProfile?}",
    );
    for (heading, pointer) in [("Command:", "/command"), ("Args:", "/args")] {
        let lines = container.list(pointer).iter().flat_map(|word| word.text("").split('\n'));
        page.section(heading, &lines.map(Value::from).collect::<Vec<_>>(), "  {}");
    }
    if let Some(status) = status {
        state(page, "State", &status["state"]);
        if status["lastState"].get("terminated").is_some() {
            state(page, "Last State", &status["lastState"]);
        }
        page.add(status, "Ready:\t{/ready:Bool}\nRestart Count:\t{/restartCount|0}");
    }
    resources(page, &container["resources"]);
    for (label, key) in [("Liveness", "livenessProbe"), ("Readiness", "readinessProbe"), ("Startup", "startupProbe")] {
        if let Some(found) = container.get(key) {
            page.line(format!("{label}:\t{}", probe(page, found)));
        }
    }
    environment(page, container, pod);
    page.line(if is_set(&container["volumeMounts"]) { "Mounts:" } else { "Mounts:\t<none>" });
    for mount in sorted(container.list("/volumeMounts"), "/mountPath") {
        let part = mount["subPath"].as_str().map(|path| format!(",path={}", quote(path))).unwrap_or_default();
        let access = if mount["readOnly"] == true { "ro" } else { "rw" };
        page.line(format!("  {} from {} ({access}{part})", mount.text("/mountPath"), mount.text("/name")));
    }
    page.with(container, "/volumeDevices", "Devices:");
    page.each(sorted(container.list("/volumeDevices"), "/devicePath"), "  {/devicePath} from {/name}");
}

pub(super) fn resources(page: &mut Page, resources: &Value) {
    page.amounts("Limits:", &resources["limits"]);
    page.amounts("Requests:", &resources["requests"]);
}

fn state(page: &mut Page, label: &str, state: &Value) {
    let (key, template) = match (state.get("running"), state.get("terminated")) {
        (Some(_), _) => ("running", "Running\n  Started:\t{/startedAt:time}"),
        (_, Some(_)) => (
            "terminated",
            "Terminated\n  Reason:\t{/reason?}\n  Message:\t{/message?}\n  Exit Code:\t{/exitCode}\n  \
             Signal:\t{/signal?}\n  Started:\t{/startedAt:time}\n  Finished:\t{/finishedAt:time}",
        ),
        _ => ("waiting", "Waiting\n  Reason:\t{/reason?}"),
    };
    page.add(&state[key], &format!("{label}:\t{template}"));
}

fn probe(page: &Page, probe: &Value) -> String {
    let path = utf8_percent_encode(probe.text("/httpGet/path").trim_start_matches('/'), PATH);
    let scheme = if probe["httpGet"]["scheme"] == "HTTPS" { "https" } else { "http" };
    let parts = [
        "exec {/exec/command:list?}",
        &format!("http-get {scheme}://{{/httpGet/host}}:{{/httpGet/port?}}/{path}"),
        "tcp-socket {/tcpSocket/host}:{/tcpSocket/port?}",
        "grpc <pod>:{/grpc/port?} {/grpc/service}",
        " delay={/initialDelaySeconds|0}s timeout={/timeoutSeconds|0}s period={/periodSeconds|0}s",
        " #success={/successThreshold|0} #failure={/failureThreshold|0}",
    ];
    parts.iter().filter_map(|part| page.fill(probe, part)).collect()
}

fn environment(page: &mut Page, container: &Value, pod: &Value) {
    page.with(container, "/envFrom", "Environment Variables from:");
    for source in container.list("/envFrom") {
        let (kind, key) =
            if source.get("secretRef").is_some() { ("Secret", "secretRef") } else { ("ConfigMap", "configMapRef") };
        let prefix = page.fill(source, " with prefix '{/prefix?}'").unwrap_or_default();
        page.line(format!(
            "  {}\t{kind}{prefix}\tOptional: {}",
            source[key].text("/name"),
            source[key]["optional"] == true
        ));
    }
    page.line(if is_set(&container["env"]) { "Environment:" } else { "Environment:\t<none>" });
    for variable in container.list("/env") {
        let value = match members(&variable["valueFrom"]).next() {
            None => Some(variable.text("/value").replace('\n', "\n      \t")),
            Some((kind, source)) => match kind.as_str() {
                "fieldRef" => page.fill(source, " ({/apiVersion}:{/fieldPath})").map(|note| field(pod, source) + &note),
                "resourceFieldRef" => Some(format!("{} ({})", amount(container, source), source.text("/resource"))),
                "secretKeyRef" => {
                    page.fill(source, "<set to the key '{/key}' in secret '{/name}'>\tOptional: {/optional|false}")
                }
                "configMapKeyRef" => {
                    page.fill(source, "<set to the key '{/key}' of config map '{/name}'>\tOptional: {/optional|false}")
                }
                _ => page.fill(source, "<set to the key '{/key}' of {/path} in volume '{/volumeName}'>"),
            },
        };
        page.line(format!("  {}:\t{}", variable.text("/name"), value.unwrap_or_default()));
    }
}

/// kubectl fills in a pod's name and namespace, and no other field.
fn field(pod: &Value, source: &Value) -> String {
    match source.text("/fieldPath") {
        "metadata.name" => pod.name(),
        "metadata.namespace" => pod.namespace(),
        _ => "",
    }
    .to_owned()
}

/// A limit that is not set is the node's.
fn amount(container: &Value, source: &Value) -> String {
    match (referred_amount(container, source).unwrap_or_default(), source.text("/resource")) {
        (0, "limits.cpu" | "limits.memory") => "node allocatable".to_owned(),
        (units, _) => units.to_string(),
    }
}
