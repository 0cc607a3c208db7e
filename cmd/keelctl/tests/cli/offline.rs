//! What needs no server.

use crate::harness::{Keelctl, deployment};

#[test]
fn an_unknown_flag_or_command_is_named() {
    let keelctl = Keelctl::offline();
    keelctl.fails("apply -f a.yaml --applyset=a", "unknown flag: --applyset");
    keelctl.fails("aply", "unknown command \"aply\"");
}

#[test]
fn the_program_describes_itself() {
    let keelctl = Keelctl::offline();
    assert!(keelctl.ok("version --client").starts_with("Client Version: v1.34."));
    assert!(keelctl.ok("options").contains("--kubeconfig"));
    let script = keelctl.ok("completion bash");
    assert!(script.contains("--server-side") && script.contains("--namespace"));
}

#[test]
fn a_manifest_is_patched_locally() {
    let keelctl = Keelctl::offline();
    keelctl.write("web.yaml", deployment("{name: a, image: a}, {name: b, image: b}"));
    let patch = "spec: {template: {spec: {containers: [{name: b, image: c}]}}}";
    assert_eq!(keelctl.ok(&format!("patch --local -f web.yaml -p '{patch}' -o jsonpath={{..image}}")), "a c");
}

#[test]
fn the_plugin_with_the_longest_name_runs() {
    let keelctl = Keelctl::offline();
    // Links, since a script that another thread's child still has open for writing cannot be run.
    for name in ["kubectl-say", "kubectl-say-it_all", "kubectl-version"] {
        std::os::unix::fs::symlink("/bin/sh", keelctl.path(name)).unwrap();
    }
    let path = format!("PATH='{}'", keelctl.path("").display());
    assert!(keelctl.exits(7, &format!("{path} say it-all -c 'echo $0; exit 7'")).0.ends_with("kubectl-say-it_all\n"));
    assert!(keelctl.ok(&format!("{path} version --client")).starts_with("Client Version"));
    assert!(keelctl.ok(&format!("{path} plugin list --name-only")).contains("\nkubectl-say\n"));
    keelctl.fails("PATH=. say", "unknown command");
}
