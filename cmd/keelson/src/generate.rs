//! The command `keelson generate`.

use std::io::Read;
use std::path::PathBuf;

use keelson_code_generator::Definitions;
use keelson_control_plane::StartError;

/// Write the Rust types and apply configurations of CustomResourceDefinitions, ready for kube-rs
///
/// The code uses the crates kube, serde (with derive), serde_json and keelson-applyconfigurations.
#[derive(clap::Args)]
pub(crate) struct GenerateOptions {
    /// A file or folder with definitions, or - for standard input. It may be repeated
    #[arg(short, long, value_name = "PATH", required = true)]
    filename: Vec<PathBuf>,

    /// The file to write. By default, standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl GenerateOptions {
    pub(crate) fn run(self) -> Result<(), StartError> {
        let mut definitions = Definitions::new();
        for path in &self.filename {
            let added = if path.as_os_str() == "-" {
                let mut input = Vec::new();
                std::io::stdin().read_to_end(&mut input).map_err(StartError::new)?;
                definitions.yaml("standard input", input)
            } else {
                definitions.path(path)
            };
            definitions = added.map_err(StartError::new)?;
        }
        let code = definitions.to_rust().map_err(StartError::new)?;
        match &self.output {
            Some(file) => std::fs::write(file, code).map_err(|error| StartError::in_file("--output", file, error)),
            None => crate::output::print(code.as_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/network-controller");

    #[test]
    fn the_code_is_written_only_if_all_of_it_can_be() {
        let output = tempfile::NamedTempFile::new().unwrap();
        let generate = |file: &str| {
            GenerateOptions { filename: vec![format!("{EXAMPLE}/{file}").into()], output: Some(output.path().into()) }
                .run()
        };
        generate("crd.yaml").unwrap();
        assert!(generate("missing.yaml").unwrap_err().to_string().contains("missing.yaml: No such file"));
        assert_eq!(std::fs::read(&output).unwrap(), std::fs::read(format!("{EXAMPLE}/src/generated/mod.rs")).unwrap());
    }
}
