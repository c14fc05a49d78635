//! Determines a message's MCP revision from the message and from what its transport knows.

use http::{HeaderMap, HeaderName};

use super::error::RpcError;
use super::message::{META_VERSION, Request};
use super::revision::{Method, Revision};
use crate::util::json::BorrowedJson;

const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
static VERSION_HEADER: HeaderName = HeaderName::from_static("mcp-protocol-version");

#[derive(Clone, Copy)]
pub(crate) enum Envelope<'a> {
    Http {
        headers: &'a HeaderMap,
        /// Whether every caller sees the same tools, so that a shared cache may store a listing.
        is_public: bool,
    },
    /// A line on a stream, with the stream's current revision, which `initialize` negotiates.
    Line(&'static Revision),
}

impl<'a> Envelope<'a> {
    pub(super) fn headers(self) -> Option<&'a HeaderMap> {
        match self {
            Self::Http { headers, .. } => Some(headers),
            Self::Line(_) => None,
        }
    }

    pub(super) fn is_public(self) -> bool {
        matches!(self, Self::Http { is_public: true, .. })
    }

    /// Returns the revision for a message that does not name one itself.
    pub(super) fn revision(self) -> Result<&'static Revision, RpcError> {
        match (self, self.version_header()?) {
            (Self::Line(settled), _) => Ok(settled),
            (Self::Http { .. }, named) => named.map_or(Ok(Revision::UNNAMED), supported),
        }
    }

    /// Determines a request's revision. The first rule that matches applies.
    pub(super) fn revision_of(self, request: &Request<'_>) -> Result<&'static Revision, RpcError> {
        if let Some(named) = request.meta(META_VERSION) {
            return self.revision_from_meta(named, request);
        }
        let from_transport = self.revision();
        if request.known_method() == Some(Method::Discover)
            || from_transport.as_ref().is_ok_and(|revision| revision.is_stateless)
        {
            return Err(RpcError::missing_meta(META_VERSION, "a string"));
        }
        if request.known_method() == Some(Method::Initialize) {
            self.version_header()?;
            return Ok(request.negotiated());
        }
        from_transport
    }

    fn revision_from_meta(
        self,
        named: &BorrowedJson<'_>,
        request: &Request<'_>,
    ) -> Result<&'static Revision, RpcError> {
        let name =
            named.as_str().ok_or_else(|| RpcError::missing_meta(META_VERSION, "a string"))?;
        let header_agrees = self.headers().is_none() || self.version_header()? == Some(name);
        let revision = supported(name);
        if header_agrees && revision.as_ref().is_ok_and(|revision| !revision.is_stateless) {
            return revision;
        }
        if !request.meta(META_CAPABILITIES).is_some_and(BorrowedJson::is_object) {
            return Err(RpcError::missing_meta(META_CAPABILITIES, "an object"));
        }
        if !header_agrees {
            let rule = "must be sent, and name the same revision as `_meta`";
            return Err(RpcError::header(VERSION_HEADER.as_str(), rule));
        }
        revision
    }

    fn version_header(self) -> Result<Option<&'a str>, RpcError> {
        let Some(headers) = self.headers() else { return Ok(None) };
        super::mirrors::only_value(headers, &VERSION_HEADER)
    }
}

fn supported(name: &str) -> Result<&'static Revision, RpcError> {
    Revision::named(name).ok_or_else(|| RpcError::unsupported_version(name))
}
