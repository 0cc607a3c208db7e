//! Every flag of upstream is accounted for, and `docs/flags.md` says how.

use std::collections::BTreeSet;

use clap::{Arg, CommandFactory};
use keelson_control_plane::{ServerOptions, flags};

const UPSTREAM: &str = include_str!("testdata/upstream-flags.txt");
const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/flags.md");
const INTRODUCTION: &str = "\
# Flags

<!-- `make generate` writes this page from the code. -->

`kube-apiserver` and `keelson up` know all 170 flags of upstream 1.34. Each is implemented, is a tuning knob that is
logged as having [no effect](#no-effect), or is [refused by name](#not-supported). Those marked * are Keelson's own.
The defaults are those of `kube-apiserver`.
";

fn row(flag: &Arg) -> String {
    let name = flag.get_long().unwrap();
    let mark = if UPSTREAM.lines().any(|known| known == name) { "" } else { " *" };
    let default = Vec::from_iter(flag.get_default_values().iter().map(|value| value.to_string_lossy())).join(",");
    let default = if default.is_empty() { default } else { format!("`{default}`") };
    let help = flag.get_long_help().or(flag.get_help()).unwrap().to_string();
    let help = help.replace("\n\n", "<br><br>").replace('\n', " ").replace('|', "\\|");
    format!("| `--{name}`{mark} | {default} | {help} |\n")
}

fn page() -> String {
    let (command, mut headings, mut page) = (ServerOptions::command(), BTreeSet::new(), INTRODUCTION.to_owned());
    for heading in command.get_arguments().map(Arg::get_help_heading).filter(|heading| headings.insert(*heading)) {
        page += &format!("\n## {}\n\n| Flag | Default | Meaning |\n|---|---|---|\n", heading.unwrap_or("General"));
        page.extend(command.get_arguments().filter(|flag| flag.get_help_heading() == heading).map(row));
    }
    page
}

#[test]
fn the_table_is_fresh() {
    if std::env::var_os("KEELSON_GENERATE").is_some() {
        std::fs::write(PAGE, page()).unwrap();
    }
    assert!(std::fs::read_to_string(PAGE).unwrap() == page(), "docs/flags.md is stale: run `make generate`");
}

#[test]
fn every_flag_of_upstream_is_known() {
    let mut command = ServerOptions::command();
    command.build();
    let known = BTreeSet::from_iter(command.get_arguments().filter_map(Arg::get_long));
    let missing = Vec::from_iter(UPSTREAM.lines().filter(|name| !known.contains(name)));
    assert_eq!((UPSTREAM.lines().count(), missing), (170, vec![]));
}

#[test]
fn what_is_not_supported_is_refused_by_name_unless_it_asks_for_nothing() {
    for (flag, fault) in [
        ("--profiling=false", None),
        ("--storage-backend=etcd3", None),
        ("--egress-selector-config-file=", None),
        ("--feature-gates=WatchList=true,NodeLogQuery=true", None),
        ("--storage-backend=etcd2", Some("only etcd3 is accepted")),
        ("--tracing-config-file=a", Some("not supported: Tracing")),
        ("--enable-logs-handler", Some("only false is accepted")),
        ("--feature-gates=ImageVolume=true", Some("ImageVolume is supported only with its default")),
        ("--feature-gates=Unheard=true", Some("Unheard is unknown")),
    ] {
        let refusal = flags::parse::<ServerOptions>(["kube-apiserver", flag]).err();
        match (refusal.map(|error| flags::refusal(&error).to_string()), fault) {
            (None, None) => {}
            (Some(message), Some(fault)) => {
                assert!(message.contains(flag.split('=').next().unwrap()) && message.contains(fault), "{message}");
            }
            outcome => panic!("{flag}: {outcome:?}"),
        }
    }
}
