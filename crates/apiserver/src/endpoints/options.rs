//! The options of lists and watches, and what the options of all verbs share.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::selector::FieldSelector;
use keelson_apimachinery::status::ApiError;
use keelson_apimachinery::validation;
use keelson_storage::{Freshness, ListRequest, Revision};
use serde::{Deserialize, Serialize};

use crate::registry::Selection;
use crate::{Context, RequestInfo, Result};

const CONTINUE_VERSION: &str = "meta.k8s.io/v1";

/// Runs the checks of one kind of options.
pub(super) fn check(kind: &str, checks: impl FnOnce(&mut FieldErrors)) -> Result<()> {
    let mut errors = FieldErrors::new();
    checks(&mut errors);
    errors.into_result().map_err(|errors| ApiError::invalid("meta.k8s.io", kind, "", &errors))
}

pub(super) fn text(info: &RequestInfo, name: &str) -> String {
    info.parameter(name).unwrap_or_default().into()
}

pub(super) fn dry_run(info: &RequestInfo) -> Vec<String> {
    info.parameters("dryRun").map(Into::into).collect()
}

/// The parameter `resourceVersion`, unless it is missing or empty.
pub(super) fn resource_version(info: &RequestInfo) -> Result<Option<Revision>> {
    let parse = |text: &str| {
        let text = (text.parse(), quote(text));
        let refusal =
            format!("resourceVersion: Invalid value: {0}: strconv.ParseUint: parsing {0}: invalid syntax", text.1);
        text.0.map_err(|_| ApiError::unclassified(refusal))
    };
    info.parameter("resourceVersion").filter(|text| !text.is_empty()).map(parse).transpose()
}

/// What a `resourceVersion` asks for where it is not exact.
pub(super) fn at_least(version: Option<Revision>) -> Freshness {
    match version {
        None => Freshness::Latest,
        Some(0) => Freshness::Any,
        Some(revision) => Freshness::NotOlderThan(revision),
    }
}

/// The options of a list, a watch or the deletion of a collection.
pub(super) struct ListOptions<'a> {
    info: &'a RequestInfo,
    pub(super) selection: Selection,
    pub(super) timeout_seconds: Option<i64>,
    limit: Option<usize>,
    matching: &'a str,
    continue_token: &'a str,
}

impl<'a> ListOptions<'a> {
    pub(super) fn read(info: &'a RequestInfo, context: &Context) -> Result<Self> {
        let parameter = |name| info.parameter(name).unwrap_or_default();
        let labels = parameter("labelSelector").parse().map_err(ApiError::bad_request)?;
        let mut fields: FieldSelector = parameter("fieldSelector").parse().map_err(ApiError::bad_request)?;
        if info.names_object {
            if !fields.is_empty() && fields.exact_match("metadata.name") != Some(&info.name) {
                return Err(ApiError::bad_request("fieldSelector metadata.name doesn't match requested name"));
            }
            fields = FieldSelector::equals("metadata.name", &info.name);
        }
        let options = Self {
            info,
            timeout_seconds: info.integer("timeoutSeconds")?,
            limit: info.integer("limit")?.and_then(|limit| limit.try_into().ok()).filter(|limit| *limit > 0),
            matching: parameter("resourceVersionMatch"),
            continue_token: parameter("continue"),
            selection: Selection::new(context.endpoint(), labels, &fields)?,
        };
        let versions = validation::ListOptions {
            watch: info.verb == "watch",
            resource_version: parameter("resourceVersion"),
            resource_version_match: options.matching,
            continue_: options.continue_token,
            send_initial_events: info.flag("sendInitialEvents"),
        };
        check("ListOptions", |errors| validation::list_options(&versions, errors))?;
        Ok(options)
    }

    /// Which page of which state a list asks for.
    pub(super) fn page(&self) -> Result<ListRequest> {
        let version = resource_version(self.info)
            .map_err(|error| ApiError::bad_request(format_args!("invalid resource version: {error}")))?;
        let mut page = ListRequest { limit: self.limit, freshness: at_least(version), ..ListRequest::default() };
        match version {
            None | Some(0) if !self.continue_token.is_empty() => {
                let token = ContinueToken::parse(self.continue_token).map_err(|why| {
                    ApiError::bad_request(format!("invalid continue token: continue key is not valid: {why}"))
                })?;
                page.freshness = token.rv.try_into().map_or(Freshness::Latest, Freshness::Exact);
                page.start = Some(token.start);
            }
            _ if !self.continue_token.is_empty() => {
                return Err(ApiError::bad_request("specifying resource version is not allowed when using continue"));
            }
            // Informers count on getting everything at once.
            Some(0) => page.limit = None,
            Some(revision) if self.matching == "Exact" || self.matching.is_empty() && self.limit.is_some() => {
                page.freshness = Freshness::Exact(revision);
            }
            _ => {}
        }
        Ok(page)
    }
}

/// Where a list goes on, in upstream's format so that either server can serve the next page.
#[derive(Serialize, Deserialize)]
pub(super) struct ContinueToken {
    v: String,
    /// The revision of the list or, if negative, the latest one.
    rv: i64,
    start: String,
}

impl ContinueToken {
    pub(super) fn encode(revision: Option<Revision>, start: String) -> String {
        let token = Self { v: CONTINUE_VERSION.into(), rv: revision.map_or(-1, Revision::cast_signed), start };
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&token).unwrap_or_default())
    }

    fn parse(text: &str) -> Result<Self, crate::handler::BoxError> {
        let token: Self = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(text)?)?;
        if token.v != CONTINUE_VERSION || token.rv == 0 || token.start.is_empty() {
            return Err(format!("it is not a token of {CONTINUE_VERSION}").into());
        }
        Ok(Self { start: token.start.trim_start_matches('/').into(), ..token })
    }
}
