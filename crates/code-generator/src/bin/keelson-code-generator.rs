//! Rewrites the repository's generated files. Run it from the root of the repository, through `make generate`.

fn main() -> anyhow::Result<()> {
    keelson_code_generator::repository::rewrite(std::path::Path::new("."))
}
