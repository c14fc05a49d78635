//! The ways HTTP refuses a request before the protocol sees it.

use http::header::{ALLOW, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};

use super::response::{Response, plain};
use crate::access::Denial;
use crate::audit::{Outcome, Recorded};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Refusal {
    Host,
    Origin,
    FromAfar,
    Credentials,
    Method { allowed: &'static str },
    MediaType,
    TooLarge,
    NotAcceptable,
    BodyStalled,
    BodyBroken,
}

impl From<Denial> for Refusal {
    fn from(denial: Denial) -> Self {
        match denial {
            Denial::Credentials => Self::Credentials,
            Denial::FromAfar => Self::FromAfar,
        }
    }
}

impl Refusal {
    pub(super) fn outcome(self) -> Outcome {
        match self {
            Self::Host | Self::Origin | Self::FromAfar => Outcome::Forbidden,
            Self::Credentials => Outcome::Unauthenticated,
            _ => Outcome::Malformed,
        }
    }

    pub(super) fn response(recorded: Recorded<Self>) -> Response {
        let refusal = recorded.into_inner();
        let (status, cause) = match refusal {
            Self::Host => (StatusCode::FORBIDDEN, "this Host is not in `allowed_hosts`"),
            Self::Origin => (StatusCode::FORBIDDEN, "this Origin is not in `allowed_origins`"),
            Self::FromAfar => (
                StatusCode::FORBIDDEN,
                "a gateway with no credentials set up serves loopback alone, and no request that a proxy forwarded",
            ),
            Self::Credentials => (
                StatusCode::UNAUTHORIZED,
                "credentials are missing or wrong; send `Authorization: Bearer <secret>`",
            ),
            Self::Method { .. } => (
                StatusCode::METHOD_NOT_ALLOWED,
                "this method is not allowed here; see the Allow header",
            ),
            Self::MediaType => {
                (StatusCode::UNSUPPORTED_MEDIA_TYPE, "send `Content-Type: application/json`")
            }
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "the request is larger than 1 MiB"),
            Self::NotAcceptable => {
                (StatusCode::NOT_ACCEPTABLE, "Accept must allow application/json")
            }
            Self::BodyStalled => {
                (StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive in time")
            }
            Self::BodyBroken => (StatusCode::BAD_REQUEST, "the request's body was cut short"),
        };
        let mut response = plain(status, cause);
        response.headers_mut().extend(match refusal {
            Self::Credentials => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            Self::Method { allowed } => Some((ALLOW, HeaderValue::from_static(allowed))),
            _ => None,
        });
        response
    }
}
