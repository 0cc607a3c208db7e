//! `config`.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::Keelctl;

#[test]
fn a_new_kubeconfig_is_private_and_its_secrets_stay_hidden() {
    let keelctl = Keelctl::offline();
    let config = |line: &str| keelctl.ok(&format!("--kubeconfig=new/config config {line}"));
    keelctl.write("new/ca.crt", "authority");
    config("set-cluster a.example --server=https://127.0.0.1:1 --certificate-authority=new/ca.crt");
    config("set-credentials carol --token=secret");
    assert_eq!(config("set-context work --cluster=a.example --user=carol"), "Context \"work\" created.\n");
    config("set-context idle");
    config("use-context work");
    config("set clusters.a.example.tls-server-name api");
    assert_eq!(keelctl.path("new/config").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!config("view").contains("secret") && config("view --raw").contains("token: secret"));
    assert!(config("view").contains("certificate-authority: ca.crt"));
    let portable = keelctl.json("--kubeconfig=new/config config view --minify --flatten");
    let cluster = json!({"server": "https://127.0.0.1:1", "tls-server-name": "api", "certificate-authority-data": "YXV0aG9yaXR5"});
    assert_eq!(portable["clusters"], json!([{"name": "a.example", "cluster": cluster}]));
    assert_eq!(portable["contexts"].as_array().unwrap().len(), 1);
}

#[test]
fn a_change_goes_to_the_file_that_has_the_entry() {
    let keelctl = Keelctl::offline();
    keelctl.write("first", "\u{feff}current-context: b\r\ncontexts: [{name: a}]\r\n");
    keelctl.write("real", "contexts: [{name: a, context: {namespace: hidden}}, {name: b}]");
    std::os::unix::fs::symlink("real", keelctl.path("second")).unwrap();
    let both = |line: &str| keelctl.ok(&format!("KUBECONFIG=absent:first:second config {line}"));
    both("set-context --current --namespace=shop");
    both("rename-context b c");
    both("set-context new");
    assert_eq!(both("get-contexts --no-headers a c"), "      a                 \n*     c                 shop\n");
    assert_eq!(keelctl.ok("KUBECONFIG=first config get-contexts -o name"), "a\nnew\n");
    assert_eq!(keelctl.ok("KUBECONFIG=real config get-contexts -o name"), "a\nc\n");
    assert!(!keelctl.path("absent").exists());
}

#[test]
fn a_refused_change_leaves_the_file_as_it_was() {
    let keelctl = Keelctl::offline();
    let before = std::fs::read(keelctl.path("kubeconfig")).unwrap();
    for (line, cause) in [
        ("use-context other", "no context exists"),
        ("rename-context none none", "taken"),
        ("delete-user carol", "not in"),
        ("set users.carol.exec.colour red", "unknown field"),
        ("set users.carol.client-key-data ???", "Invalid"),
        ("set-cluster none --embed-certs --certificate-authority=absent", "absent"),
        ("set-credentials carol --token=a --password=b", "cannot be combined"),
    ] {
        keelctl.fails(&format!("config {line}"), cause);
    }
    keelctl.write("kubeconfig.lock", "");
    keelctl.fails("config set-context other", "kubeconfig.lock");
    assert_eq!(std::fs::read(keelctl.path("kubeconfig")).unwrap(), before);
}
