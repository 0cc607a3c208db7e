//! `--raw`: one request to a path, whose answer is printed as it comes.

use http::Method;

use crate::client::{Request, next_chunk};
use crate::error::{Result, bail};
use crate::flags::{DryRun, FileFlags};
use crate::input::read_file;
use crate::session::Session;

/// The flags of a command that bear on its `--raw`.
pub(crate) struct Raw<'a> {
    pub(crate) path: &'a str,
    /// At most one file, which is the body.
    pub(crate) files: &'a FileFlags,
    pub(crate) output: &'a str,
    pub(crate) dry_run: DryRun,
}

impl Raw<'_> {
    pub(crate) async fn send(self, session: &Session, method: Method) -> Result {
        if !self.output.is_empty() {
            bail!("--raw and --output are mutually exclusive");
        }
        if self.dry_run != DryRun::None {
            bail!("--raw and --dry-run are mutually exclusive: put dryRun=All in the query");
        }
        if self.files.filenames.len() > 1 || self.files.recursive || self.files.kustomize.is_some() {
            bail!("--raw can only use a single local file or stdin");
        }
        let mut request = Request::new(method, target(self.path)?);
        if let Some(name) = self.files.filenames.first() {
            request = request.body("application/json", read_file(session, name).await?);
        }
        let mut body = session.open(request).await?;
        while let Some(chunk) = next_chunk(&mut body).await? {
            session.print(chunk)?;
        }
        Ok(())
    }
}

/// The path and the query. A host is dropped, as the credentials are for the cluster alone.
fn target(path: &str) -> Result<String> {
    let base = url::Url::parse("http://localhost")?;
    match base.join(path) {
        Ok(url) if path.starts_with('/') || path.contains("://") => {
            Ok(url[url::Position::BeforePath..url::Position::AfterQuery].to_owned())
        }
        _ => bail!("--raw must be a valid URL path, such as /api/v1: {path:?}"),
    }
}
