//! The MCP revisions and every difference between them. Other code checks a revision's properties,
//! never its date.

#[derive(Debug, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "a row of a table")]
pub(crate) struct Revision {
    pub(super) name: &'static str,
    /// The methods that the revision has besides `tools/list` and `tools/call`.
    methods: &'static [Method],
    /// Whether each request names the revision and the client's capabilities, and each result names
    /// the server. Otherwise `initialize` exchanges these once.
    pub(super) is_stateless: bool,
    /// Whether `Mcp-Method`, `Mcp-Name` and `Mcp-Param-*` are required. Otherwise they are checked
    /// only if sent.
    pub(super) requires_mirror_headers: bool,
    pub(super) has_caching_hints: bool,
    pub(super) has_batches: bool,
    pub(super) has_resource_links: bool,
    /// Whether an error omits `id` if the request's was unreadable. Otherwise `id` is `null`, as in
    /// plain JSON-RPC.
    pub(super) omits_unreadable_id: bool,
    /// Whether an unknown method gets HTTP 404. Otherwise the error is sent with HTTP 200.
    pub(super) unknown_method_is_404: bool,
    pub(super) disconnect_cancels: bool,
}

const V2025_03_26: Revision = Revision {
    name: "2025-03-26",
    methods: &[Method::Initialize, Method::Ping],
    is_stateless: false,
    requires_mirror_headers: false,
    has_caching_hints: false,
    has_batches: true,
    has_resource_links: false,
    omits_unreadable_id: false,
    unknown_method_is_404: false,
    disconnect_cancels: false,
};

const V2025_06_18: Revision =
    Revision { name: "2025-06-18", has_batches: false, has_resource_links: true, ..V2025_03_26 };

const V2025_11_25: Revision =
    Revision { name: "2025-11-25", omits_unreadable_id: true, ..V2025_06_18 };

const V2026_07_28: Revision = Revision {
    name: "2026-07-28",
    methods: &[Method::Discover, Method::Listen],
    is_stateless: true,
    requires_mirror_headers: true,
    has_caching_hints: true,
    unknown_method_is_404: true,
    disconnect_cancels: true,
    ..V2025_11_25
};

/// The supported revisions, newest first.
const ALL: [&Revision; 4] = [&V2026_07_28, &V2025_11_25, &V2025_06_18, &V2025_03_26];

impl Revision {
    /// The revision assumed for a request that names none, such as a plain curl request.
    pub(crate) const UNNAMED: &Self = &V2025_03_26;
    /// The newest revision that `initialize` can negotiate.
    pub(super) const NEWEST_WITH_HANDSHAKE: &Self = &V2025_11_25;

    pub(super) fn names() -> Vec<&'static str> {
        ALL.iter().map(|revision| revision.name).collect()
    }

    pub(super) fn named(name: &str) -> Option<&'static Self> {
        ALL.into_iter().find(|revision| revision.name == name)
    }

    /// Chooses the revision for an `initialize`. This never fails: if the requested revision is unknown
    /// or stateless, the result is `NEWEST_WITH_HANDSHAKE`.
    pub(super) fn negotiate(requested: Option<&str>) -> &'static Self {
        let supported = requested.and_then(Self::named).filter(|revision| !revision.is_stateless);
        supported.unwrap_or(Self::NEWEST_WITH_HANDSHAKE)
    }

    pub(super) fn has(&self, method: Method) -> bool {
        matches!(method, Method::List | Method::Call) || self.methods.contains(&method)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Initialize,
    Ping,
    Discover,
    Listen,
    List,
    Call,
}

impl Method {
    const ALL: [Self; 6] =
        [Self::Initialize, Self::Ping, Self::Discover, Self::Listen, Self::List, Self::Call];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|method| method.name() == name)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Initialize => "initialize",
            Self::Ping => "ping",
            Self::Discover => "server/discover",
            Self::Listen => "subscriptions/listen",
            Self::List => "tools/list",
            Self::Call => "tools/call",
        }
    }
}
