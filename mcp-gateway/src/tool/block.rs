//! What a reply holds besides its text and its value: images, sound and resources.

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
    /// A text, sent whole. Like every resource, it fails the call unless `uri` is an absolute URI.
    ///
    /// ```
    /// let resource = mcp_gateway::Resource::text("shop://terms", "No refunds.");
    /// ```
    pub fn text(uri: impl Into<String>, text: impl Into<String>) -> Self {
        Self { uri: uri.into(), media_type: None, contents: Contents::Text(text.into()) }
    }

    /// A binary file, sent whole.
    ///
    /// ```
    /// let resource = mcp_gateway::Resource::bytes("shop://invoices/7", b"%PDF-1.7");
    /// ```
    pub fn bytes(uri: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { uri: uri.into(), media_type: None, contents: Contents::Bytes(bytes.into()) }
    }

    /// A link that the client may follow by itself; the gateway does not serve its target.
    ///
    /// ```
    /// let resource = mcp_gateway::Resource::link("https://example.com/terms", "Terms of sale");
    /// ```
    pub fn link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self { uri: uri.into(), media_type: None, contents: Contents::Link { name: name.into() } }
    }

    /// Says what kind of document it is.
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
    /// What it counts against the tool's cap. Bytes count as the Base64 that is sent.
    pub(super) fn size(&self) -> usize {
        /// The keys and quotes around it, so that empty blocks are not free.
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

    /// A client would throw the whole result away over a bad URI, and the author never learn why.
    pub(super) fn check(&self) -> Result<(), String> {
        let Self::Resource(Resource { uri, .. }) = self else { return Ok(()) };
        fluent_uri::Uri::parse(uri.as_str()).map(drop).map_err(|error| {
            format!("the resource {uri:?} needs an absolute, percent-encoded URI: {error}")
        })
    }
}
