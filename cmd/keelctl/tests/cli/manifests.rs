//! Manifests as people and their editors save them.

use serde_json::json;

use crate::harness::Keelctl;

const PLAIN: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    Grüße\n";
const READ: &str = "annotate --local -f a.yaml a=b";

#[test]
fn the_way_of_saving_makes_no_difference() {
    let keelctl = Keelctl::offline();
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{PLAIN}").encode_utf16().flat_map(unit).collect::<Vec<_>>();
    for content in [
        format!("\u{feff}{PLAIN}").into_bytes(),
        PLAIN.replace('\n', "\r\n").into_bytes(),
        PLAIN.trim_end().into(),
        format!("---\n# nothing\n---\n{PLAIN}---\n").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        keelctl.write("a.yaml", &content);
        assert_eq!(keelctl.json(READ)["data"], json!({"text": "Grüße\n"}), "{}", content.escape_ascii());
    }
}

#[test]
fn an_error_gives_the_file_the_line_and_the_cause() {
    let keelctl = Keelctl::offline();
    for (content, line, cause) in [
        (PLAIN.replace("  name", "\tname").into_bytes(), 4, "tab"),
        (PLAIN.replace("  name", "\u{a0}\u{a0}name").into_bytes(), 4, "no-break space"),
        (PLAIN.chars().map(|latin| latin as u8).collect(), 7, "save the file as UTF-8"),
        (PLAIN.encode_utf16().flat_map(u16::to_le_bytes).collect(), 1, "byte order mark"),
        (format!("```yaml\n{PLAIN}```\n").into_bytes(), 1, "code fence"),
        (PLAIN.replace("name: a", "name: {{ .Name }}").into_bytes(), 4, "template"),
        (PLAIN.replace("name: a", "name: 12").into_bytes(), 1, "metadata.name must be a string"),
    ] {
        keelctl.write("a.yaml", content);
        let stderr = keelctl.exits(1, READ).1;
        assert!(
            ["a.yaml", &format!("line {line}:"), cause].iter().all(|part| stderr.contains(part)),
            "{cause}: {stderr}"
        );
    }
}

#[test]
fn a_template_that_is_not_text_is_refused() {
    let keelctl = Keelctl::offline();
    keelctl.write("template", b"Gr\xfc\xdfe");
    keelctl.fails("create ns a --dry-run=client -o jsonpath-file=template", "template is not valid text");
}
