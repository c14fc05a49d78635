//! The content that a reply can have besides its text and value: images, audio and resources.

/// A document within a [`Reply`](crate::Reply), or a link to one.
///
/// ```
/// # use mcp_gateway::{Reply, Resource};
/// let terms = Resource::text("shop://terms", "# Terms").media_type("text/markdown");
/// let reply = Reply::new("These are the terms.").resource(terms);
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Resource {
    pub(crate) uri: String,
    pub(crate) media_type: Option<String>,
    pub(crate) contents: Contents,
}

#[derive(Debug, Clone)]
pub(crate) enum Contents {
    Text(String),
    Bytes(Vec<u8>),
    Link { name: String },
}

#[derive(Debug, Clone)]
pub(crate) enum Block {
    Image(Media),
    Audio(Media),
    Resource(Resource),
}

#[derive(Debug, Clone)]
pub(crate) struct Media {
    pub(crate) bytes: Vec<u8>,
    pub(crate) media_type: String,
}

impl Resource {
    /// Creates a text resource that is embedded in the reply. As with every resource, the call
    /// fails unless `uri` is an absolute URI.
    ///
    /// ```
    /// let resource = mcp_gateway::Resource::text("shop://terms", "No refunds.");
    /// ```
    pub fn text(uri: impl Into<String>, text: impl Into<String>) -> Self {
        Self { uri: uri.into(), media_type: None, contents: Contents::Text(text.into()) }
    }

    /// Creates a binary resource that is embedded in the reply.
    ///
    /// ```
    /// let resource = mcp_gateway::Resource::bytes("shop://invoices/7", b"%PDF-1.7");
    /// ```
    pub fn bytes(uri: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { uri: uri.into(), media_type: None, contents: Contents::Bytes(bytes.into()) }
    }

    /// Creates a link that the client may follow. The gateway does not serve the link's target.
    ///
    /// ```
    /// let resource = mcp_gateway::Resource::link("https://example.com/terms", "Terms of sale");
    /// ```
    pub fn link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self { uri: uri.into(), media_type: None, contents: Contents::Link { name: name.into() } }
    }

    /// Sets the resource's media type.
    ///
    /// ```
    /// let resource = mcp_gateway::Resource::text("shop://stock", "tin,12").media_type("text/csv");
    /// ```
    pub fn media_type(mut self, media_type: impl Into<String>) -> Self {
        self.media_type = Some(media_type.into());
        self
    }
}

impl Block {
    /// Returns the size that counts against `max_output`. Binary data counts at its Base64 length.
    pub(super) fn size(&self) -> usize {
        /// An allowance for the JSON keys and quotes around a block, so that empty blocks count too.
        const FRAME: usize = 64;
        let encoded = |bytes: &[u8]| bytes.len().div_ceil(3) * 4;
        FRAME
            + match self {
                Self::Image(media) | Self::Audio(media) => {
                    encoded(&media.bytes) + media.media_type.len()
                }
                Self::Resource(Resource { uri, media_type, contents }) => {
                    let contents = match contents {
                        Contents::Text(text) | Contents::Link { name: text } => text.len(),
                        Contents::Bytes(bytes) => encoded(bytes),
                    };
                    uri.len() + media_type.as_ref().map_or(0, String::len) + contents
                }
            }
    }

    /// Validates a resource's URI. A client would discard the whole result over an invalid URI, and
    /// the author would never learn why.
    pub(super) fn check(&self) -> Result<(), String> {
        let Self::Resource(Resource { uri, .. }) = self else { return Ok(()) };
        fluent_uri::Uri::parse(uri.as_str()).map(drop).map_err(|error| {
            format!("the resource {uri:?} needs an absolute, percent-encoded URI: {error}")
        })
    }
}
