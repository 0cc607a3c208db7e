use keelson_control_plane::{ServerOptions, flags};

use super::{refusal, server, try_pod};

const HEAD: &str = "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\n";

#[tokio::test]
async fn flags_choose_and_tune_the_plugins() {
    let flags = [
        "--enable-admission-plugins=AlwaysPullImages",
        "--disable-admission-plugins=ServiceAccount,Priority",
        "--default-not-ready-toleration-seconds=7",
    ];
    let spec = &try_pod(&server(&flags).await, "", "").await.ok()["spec"];
    assert_eq!(spec["containers"][0]["imagePullPolicy"], "Always");
    assert_eq!(spec["tolerations"][0]["tolerationSeconds"], 7);
    assert!(spec["volumes"].is_null() && spec["priority"].is_null());
}

#[tokio::test]
async fn a_file_configures_plugins_in_place_and_by_a_relative_path() {
    let folder = tempfile::tempdir().unwrap();
    let security = "\u{feff}apiVersion: pod-security.admission.config.k8s.io/v1\r\nkind: PodSecurityConfiguration\r\ndefaults: {enforce: baseline}\r\n";
    std::fs::write(folder.path().join("security.yaml"), security).unwrap();
    let plugins = "plugins:
      - {name: PodSecurity, path: security.yaml}
      - name: ResourceQuota
        configuration:
          {apiVersion: apiserver.config.k8s.io/v1, kind: ResourceQuotaConfiguration, limitedResources: [{resource: pods, matchContains: [requests.cpu]}]}";
    let file = folder.path().join("admission.yaml");
    std::fs::write(&file, format!("{HEAD}{plugins}")).unwrap();
    let server = server(&[&format!("--admission-control-config-file={}", file.display())]).await;
    for (spec, container, why) in [
        ("", "", ""),
        ("hostIPC: true", "", r#"violates PodSecurity "baseline:latest": host namespaces (hostIPC=true)"#),
        ("", "resources: {requests: {cpu: 1}}", "insufficient quota to consume: requests.cpu"),
    ] {
        assert_eq!(refusal(&try_pod(&server, spec, container).await), why);
    }
}

#[tokio::test]
async fn bad_options_stop_the_start_and_name_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("admission.yaml");
    let security = "apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration";
    for (enabled, plugin, cause) in [
        ("Sorcery", "name: Priority", r#""Sorcery" is unknown"#),
        ("LimitRanger", "name: Priority", "both enabled and disabled"),
        ("", "name: Priority, configuration: {}", "Priority: it takes none"),
        ("", "name: PodSecurity, path: absent.yaml", "absent.yaml"),
        ("", "name: PodSecurity, configuration: {kind: Other}", "expected the kind PodSecurityConfiguration"),
        (
            "",
            &format!("name: PodSecurity, configuration: {{{security}, defaults: {{enforce: strict}}}}"),
            "defaults.enforce",
        ),
    ] {
        std::fs::write(&file, format!("{HEAD}plugins: [{{{plugin}}}]")).unwrap();
        let (enabled, file) = (
            format!("--enable-admission-plugins={enabled}"),
            format!("--admission-control-config-file={}", file.display()),
        );
        let arguments = ["kube-apiserver", "--in-memory", "--disable-admission-plugins=LimitRanger", &enabled, &file];
        let options: ServerOptions = flags::parse(arguments.iter()).unwrap();
        let error = options.build().await.err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
