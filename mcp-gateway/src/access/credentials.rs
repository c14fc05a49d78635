//! Turns what a request presents into a caller, and never falls open.

use std::env::{self, VarError};

use anyhow::{Result, bail, ensure};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::caller::{Auth, Caller};

const SECRET_VARIABLE: &str = "MCP_GATEWAY_SECRET";
const MIN_SECRET: usize = 16;

pub(crate) struct Authenticator {
    /// Digests have one length, so comparing them shows nothing of the secret's.
    secret_digest: Option<[u8; 32]>,
    anonymous: Anonymous,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Anonymous {
    Refused,
    /// Nothing was set up, so only programs on this machine are served.
    FromLoopback,
    Allowed,
}

/// What a request says about who sent it.
#[derive(Clone, Copy)]
pub(crate) struct Presented<'a> {
    pub(crate) bearer: Option<&'a [u8]>,
    /// It came through a proxy, or from an address that is not known to be loopback.
    pub(crate) is_from_afar: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Denial {
    Credentials,
    /// A proxy or a host application has made public a gateway that has no credentials.
    FromAfar,
}

impl Authenticator {
    /// `anonymous` is the setting of that name.
    pub(crate) fn from_environment(anonymous: Option<bool>) -> Result<Self> {
        match env::var(SECRET_VARIABLE) {
            Ok(secret) => Self::new(Some(&secret), anonymous),
            Err(VarError::NotPresent) => Self::new(None, anonymous),
            Err(VarError::NotUnicode(_)) => bail!("{SECRET_VARIABLE} is not UTF-8 text"),
        }
    }

    fn new(secret: Option<&str>, anonymous: Option<bool>) -> Result<Self> {
        // HTTP trims a header's value, so a blank or a line ending here could never be matched.
        let secret = secret.map(str::trim);
        ensure!(
            secret.is_none_or(|secret| secret.chars().count() >= MIN_SECRET),
            "{SECRET_VARIABLE} must have at least {MIN_SECRET} characters; \
             make one with `openssl rand -hex 32`"
        );
        let anonymous = match (anonymous, secret) {
            (Some(true), _) => Anonymous::Allowed,
            (None, None) => Anonymous::FromLoopback,
            (Some(false), None) => {
                tracing::warn!(
                    "`anonymous = false` and {SECRET_VARIABLE} is unset, so every request is refused"
                );
                Anonymous::Refused
            }
            (_, Some(_)) => Anonymous::Refused,
        };
        Ok(Self { secret_digest: secret.map(|secret| Sha256::digest(secret).into()), anonymous })
    }

    /// Stops start-up if the gateway is open and, as `exposure` says, could be reached from afar.
    pub(crate) fn permit_exposure(&self, exposure: &str) -> Result<()> {
        ensure!(
            self.anonymous != Anonymous::FromLoopback,
            "{exposure}, and no credentials are set up; \
             set {SECRET_VARIABLE}, or `anonymous = true` to serve anyone"
        );
        Ok(())
    }

    pub(crate) fn demands_credentials(&self) -> bool {
        self.anonymous == Anonymous::Refused
    }

    /// Whether all who are served are one anonymous caller.
    pub(crate) fn is_off(&self) -> bool {
        self.secret_digest.is_none() && !self.demands_credentials()
    }

    pub(crate) fn identify(&self, presented: Presented<'_>) -> Result<Caller, Denial> {
        if let (Some(expected), Some(bearer)) = (&self.secret_digest, presented.bearer) {
            let matches = bool::from(Sha256::digest(bearer).as_slice().ct_eq(expected));
            return matches.then(|| Caller::of(Auth::Secret, None)).ok_or(Denial::Credentials);
        }
        match self.anonymous {
            Anonymous::Refused => Err(Denial::Credentials),
            Anonymous::FromLoopback if presented.is_from_afar => Err(Denial::FromAfar),
            Anonymous::FromLoopback | Anonymous::Allowed => Ok(Caller::of(Auth::Anonymous, None)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "sixteen-or-more-characters";

    #[test]
    fn each_setting_admits_only_whom_it_should() {
        let (denied, forwarded) = (Err(Denial::Credentials), Err(Denial::FromAfar));
        for (secret, anonymous, bearer, is_from_afar, expected) in [
            (None, None, None, false, Ok(Auth::Anonymous)),
            (None, None, Some("anything"), true, forwarded),
            (None, Some(false), Some(""), false, denied),
            (None, Some(true), None, true, Ok(Auth::Anonymous)),
            (Some(SECRET), None, None, false, denied),
            (Some(SECRET), None, Some(&SECRET[..20]), false, denied),
            (Some(SECRET), None, Some(SECRET), true, Ok(Auth::Secret)),
            (Some(SECRET), Some(true), None, false, Ok(Auth::Anonymous)),
            (Some(SECRET), Some(true), Some("wrong"), false, denied),
            (Some("sixteen-or-more-characters\r\n"), None, Some(SECRET), false, Ok(Auth::Secret)),
        ] {
            let presented = Presented { bearer: bearer.map(str::as_bytes), is_from_afar };
            let caller = Authenticator::new(secret, anonymous).unwrap().identify(presented);
            assert_eq!(
                caller.map(|caller| caller.auth()),
                expected,
                "{secret:?} {anonymous:?} {bearer:?}"
            );
        }
    }
}
