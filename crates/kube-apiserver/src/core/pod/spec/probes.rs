//! Probes and lifecycle hooks.

use keelson_api::core::v1::{Container, ExecAction, HTTPGetAction, LifecycleHandler, PodSpec, Probe, TCPSocketAction};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::IntOrString;
use keelson_apimachinery::names;

use crate::checks::fields::{FieldChecks, Union};

/// Which of the fields that only a lasting container may have are set.
pub(super) fn present(container: &Container) -> [(&'static str, bool); 4] {
    [
        ("lifecycle", container.lifecycle.is_some()),
        ("livenessProbe", container.liveness_probe.is_some()),
        ("readinessProbe", container.readiness_probe.is_some()),
        ("startupProbe", container.startup_probe.is_some()),
    ]
}

pub(super) fn validate(path: FieldPath<'_>, container: &Container, spec: &PodSpec, errors: &mut FieldErrors) {
    if let Some(lifecycle) = &container.lifecycle {
        for (name, handler) in
            [("lifecycle.postStart", &lifecycle.post_start), ("lifecycle.preStop", &lifecycle.pre_stop)]
        {
            if let Some(handler) = handler {
                hook(path.child(name), handler, spec.termination_grace_period_seconds.unwrap_or(0), errors);
            }
        }
    }
    if let Some(probe) = &container.liveness_probe {
        restarting_probe(path.child("livenessProbe"), probe, errors);
    }
    if let Some(probe) = &container.readiness_probe {
        let path = path.child("readinessProbe");
        any_probe(path, probe, errors);
        if let Some(seconds) = probe.termination_grace_period_seconds {
            errors.invalid(path.child("terminationGracePeriodSeconds"), seconds, "must not be set for readinessProbes");
        }
    }
    if let Some(probe) = &container.startup_probe {
        restarting_probe(path.child("startupProbe"), probe, errors);
    }
}

fn hook(path: FieldPath<'_>, handler: &LifecycleHandler, grace_period: i64, errors: &mut FieldErrors) {
    Union::new(path, "handler", errors)
        .member("exec", &handler.exec, exec)
        .member("httpGet", &handler.http_get, http_get)
        .member("tcpSocket", &handler.tcp_socket, tcp_socket)
        .member("sleep", &handler.sleep, |path, sleep, errors| {
            if !(0..=grace_period).contains(&sleep.seconds) {
                let rule = format!("must be non-negative and less than terminationGracePeriodSeconds ({grace_period})");
                errors.invalid(path, sleep.seconds, rule);
            }
        })
        .finish();
}

fn restarting_probe(path: FieldPath<'_>, probe: &Probe, errors: &mut FieldErrors) {
    any_probe(path, probe, errors);
    if probe.success_threshold != 1 {
        errors.invalid(path.child("successThreshold"), probe.success_threshold, "must be 1");
    }
}

fn any_probe(path: FieldPath<'_>, probe: &Probe, errors: &mut FieldErrors) {
    let handler = &probe.probe_handler;
    Union::new(path, "handler", errors)
        .member("exec", &handler.exec, exec)
        .member("httpGet", &handler.http_get, http_get)
        .member("tcpSocket", &handler.tcp_socket, tcp_socket)
        .member("grpc", &handler.grpc, |path, grpc, errors| port(path, &grpc.port.into(), errors))
        .finish();
    errors.non_negative(path.child("initialDelaySeconds"), probe.initial_delay_seconds);
    errors.non_negative(path.child("timeoutSeconds"), probe.timeout_seconds);
    errors.non_negative(path.child("periodSeconds"), probe.period_seconds);
    errors.non_negative(path.child("successThreshold"), probe.success_threshold);
    errors.non_negative(path.child("failureThreshold"), probe.failure_threshold);
    if let Some(seconds @ ..=0) = probe.termination_grace_period_seconds {
        errors.invalid(path.child("terminationGracePeriodSeconds"), seconds, "must be greater than 0");
    }
}

fn exec(path: FieldPath<'_>, action: &ExecAction, errors: &mut FieldErrors) {
    if action.command.is_empty() {
        errors.required(path.child("command"), "");
    }
}

fn http_get(path: FieldPath<'_>, action: &HTTPGetAction, errors: &mut FieldErrors) {
    port(path, &action.port, errors);
    errors.one_of(path.child("scheme"), &action.scheme, &["HTTP", "HTTPS"]);
    for header in &action.http_headers {
        errors.format(path.child("httpHeaders"), &header.name, names::http_header_name);
    }
}

fn tcp_socket(path: FieldPath<'_>, action: &TCPSocketAction, errors: &mut FieldErrors) {
    port(path, &action.port, errors);
}

fn port(action: FieldPath<'_>, port: &IntOrString, errors: &mut FieldErrors) {
    let messages = match port {
        IntOrString::Int(number) => names::port_number(*number),
        IntOrString::String(name) => names::port_name(name),
    };
    errors.check(action.child("port"), port, messages);
}
