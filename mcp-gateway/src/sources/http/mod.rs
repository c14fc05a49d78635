//! An HTTP service.

mod request;

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::bounds::{self, Timeout};
use super::endpoint::Endpoint;
use super::error::Cause;
use super::{Reach, ReadOnly};
use crate::setup::{Setup, SetupError};
pub use request::{HttpRequest, HttpResponse};

type Bearer =
    Box<dyn Fn() -> BoxFuture<'static, Result<String, Box<dyn Error + Send + Sync>>> + Send + Sync>;

/// `GET` beneath one base URL, which no argument can leave, and `POST` to the paths that the set-up names.
///
/// ```
/// # use mcp_gateway::{ToolError, sources::Http, tool};
/// # #[derive(serde::Deserialize, schemars::JsonSchema)] struct Lookup { id: String }
/// #[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
/// struct Invoice { total: u64 }
///
/// /// Look up an invoice.
/// #[tool(read_only)]
/// async fn invoice(args: Lookup, billing: &Http) -> Result<Invoice, ToolError> {
///     Ok(billing.get(["invoices", &args.id]).query("fields", "total").json().await?)
/// }
/// ```
pub struct Http {
    name: String,
    endpoint: Endpoint,
    posts: Vec<&'static str>,
    bearer: Option<Bearer>,
    timeout: Timeout,
    max_bytes: usize,
}

#[derive(Deserialize)]
struct Settings {
    url: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    ca_file: Option<PathBuf>,
    #[serde(default)]
    timeout: Timeout,
    #[serde(default = "bounds::max_bytes")]
    max_bytes: usize,
}

impl Http {
    /// Reads `[sources.NAME]`: `url`, and optionally `headers`, `ca_file`, `timeout` and `max_bytes`.
    ///
    /// # Errors
    ///
    /// When the table is wrong. It makes no request.
    pub fn open(setup: &Setup, name: &str) -> Result<Self, SetupError> {
        let Settings { url, headers, ca_file, timeout, max_bytes } = setup.config(name)?;
        let ca_file = ca_file.map(|file| setup.path(file));
        let endpoint = Endpoint::new("url", &url, &headers, ca_file.as_deref())
            .with_context(|| format!("`sources.{name}`"))?;
        Ok(Self {
            name: name.into(),
            endpoint,
            posts: Vec::new(),
            bearer: None,
            timeout,
            max_bytes,
        })
    }

    /// Allows `POST` to this path beneath the base, such as `"v1/search"`. It is your statement that
    /// this changes nothing.
    #[must_use]
    pub fn with_post(mut self, path: &'static str) -> Self {
        self.posts.push(path);
        self
    }

    /// Asks `token` for a bearer token before each request. Keep the token until it is due.
    ///
    /// It runs within the sandbox. So renew the token in a task that the set-up starts, or name the
    /// issuer in the reach of a source of your own.
    #[must_use]
    pub fn with_bearer<F, E>(mut self, token: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: Into<Box<dyn Error + Send + Sync>> + 'static,
    {
        self.bearer = Some(Box::new(move || token().map_err(Into::into).boxed()));
        self
    }

    /// A request for these segments beneath the base. Each is encoded as one segment, and one that is
    /// empty or holds a `..` is refused.
    pub fn get(&self, segments: impl IntoIterator<Item = impl AsRef<str>>) -> HttpRequest<'_> {
        let url = segments
            .into_iter()
            .try_fold(self.endpoint.url.clone(), |url, segment| beneath(url, segment.as_ref()));
        HttpRequest::new(self, url.map(|url| (url, None)))
    }

    /// A request with a JSON body, to a path that [`with_post`](Self::with_post) allowed.
    pub fn post(&self, path: &'static str, body: &(impl Serialize + ?Sized)) -> HttpRequest<'_> {
        let request = || {
            if !self.posts.contains(&path) {
                return Err(anyhow!(
                    "POST to {path:?} is not allowed; name it in the set-up, with `with_post`"
                )
                .into());
            }
            let url =
                path.trim_matches('/').split('/').try_fold(self.endpoint.url.clone(), beneath)?;
            Ok((url, Some(serde_json::to_vec(body)?)))
        };
        HttpRequest::new(self, request())
    }

    fn holds(&self, url: &Url) -> bool {
        let rest = url.as_str().strip_prefix(self.endpoint.url.as_str().trim_end_matches('/'));
        let segments = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?']))
            && !climbs(&segments)
    }
}

fn beneath(mut url: Url, segment: &str) -> Result<Url, Cause> {
    if segment.is_empty() || climbs(segment) {
        return Err(
            anyhow!("a segment of the path is empty, or could lead out of the base URL").into()
        );
    }
    let encoded = percent_encoding::utf8_percent_encode(segment, RESERVED);
    url.set_path(&format!("{}/{encoded}", url.path().trim_end_matches('/')));
    Ok(url)
}

const RESERVED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Encoding is not enough: servers decode `%2F` before they resolve `..`, some twice, and some end
/// a segment at `;`.
fn climbs(path: &str) -> bool {
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    decoded.split(['/', '\\', ';', '?', '#']).any(|piece| matches!(piece.trim(), "." | ".."))
}

impl ReadOnly for Http {
    fn reach(&self) -> Reach {
        let reach = self.endpoint.reach.clone().note(format!("GET beneath {}", self.endpoint.url));
        self.posts.iter().fold(reach, |reach, path| {
            reach.note(format!("POST to {path}, which its author declares read-only"))
        })
    }
}

impl fmt::Debug for Http {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Http").field("name", &self.name).finish_non_exhaustive()
    }
}
