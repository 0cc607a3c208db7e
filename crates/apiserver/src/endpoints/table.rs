//! Objects as a `Table`.

use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::ListMeta;
use keelson_apimachinery::status::ApiError;

use super::output::partial;
use crate::registry::{Encoded, Endpoint};
use crate::{RequestInfo, Result};

/// How much of its object a row carries.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Included {
    None,
    Metadata,
    Object,
}

impl Included {
    pub(super) fn asked_for(info: &RequestInfo) -> Result<Self> {
        match info.parameter("includeObject").unwrap_or_default() {
            "" | "Metadata" => Ok(Self::Metadata),
            "Object" => Ok(Self::Object),
            "None" => Ok(Self::None),
            other => Err(ApiError::bad_request(format_args!(
                "Unable to convert to Table as requested: includeObject: Invalid value: {other:?}: must be 'Metadata', \
                 'Object', 'None', or empty"
            ))),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) api_version: &'static str,
    pub(super) included: Included,
    /// A watch sends them only once.
    pub(super) headings: bool,
}

impl Request {
    /// Appends the JSON of the table of these objects, which have the endpoint's version.
    pub(super) async fn write(
        self,
        endpoint: &Endpoint,
        metadata: &ListMeta,
        objects: &[Encoded],
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let printer = endpoint.printer.as_ref().ok_or_else(|| ApiError::internal("the resource has no columns"))?;
        let headings = self.headings.then(|| printer.columns.iter().map(|(column, _)| column).collect::<Vec<_>>());
        out.extend_from_slice(
            format!(r#"{{"kind":"Table","apiVersion":"{}","metadata":"#, self.api_version).as_bytes(),
        );
        json::write(metadata, out);
        out.extend_from_slice(br#","columnDefinitions":"#);
        serde_json::to_writer(&mut *out, &headings).map_err(ApiError::internal)?;
        out.extend_from_slice(br#","rows":["#);
        let mut objects = Vec::from_iter(objects);
        if let Some(rank) = &printer.rank {
            objects.sort_by_cached_key(|encoded| rank(&*encoded.decode(&*endpoint.kind).ok()?).as_i64());
        }
        for (index, encoded) in objects.into_iter().enumerate() {
            tokio::task::coop::consume_budget().await;
            let object = endpoint.kind.convert(encoded.decode(&*endpoint.kind)?, &endpoint.hub).await?;
            out.extend_from_slice(if index == 0 { br#"{"cells":"# } else { br#",{"cells":"# });
            let cells = printer.columns.iter().map(|(_, cell)| cell).chain(&printer.untitled);
            json::write(&cells.map(|cell| cell(&*object)).collect::<Vec<_>>(), out);
            if let Some(conditions) =
                printer.conditions.as_ref().map(|of| of(&*object)).filter(|found| !found.is_null())
            {
                out.extend_from_slice(br#","conditions":"#);
                json::write(&conditions, out);
            }
            out.extend_from_slice(br#","object":"#);
            match self.included {
                Included::None => out.extend_from_slice(b"null"),
                Included::Metadata => json::write(&partial(self.api_version, endpoint, encoded)?, out),
                Included::Object => encoded.write_json(&*endpoint.kind, true, None, out)?,
            }
            out.push(b'}');
        }
        out.extend_from_slice(b"]}");
        Ok(())
    }
}
