//! Verifies an access token and identifies its caller.

use std::sync::Arc;

use anyhow::Result;
use jsonwebtoken::crypto::{CryptoProvider, aws_lc};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Validation};
use serde_json::Value;

use super::issuer::{Issuer, SigningKey};
use super::jwks::Jwks;
use super::settings::Settings;
use super::token_kind::Token;
use super::verified::Verified;
use crate::access::scopes::Scopes;
use crate::access::{Caller, Denial, MAX_NAME};

/// The clock skew allowed between the gateway and the issuer.
const LEEWAY_SECONDS: u64 = 5;
/// The claims that may name the client: `client_id` (RFC 9068), `azp` (Keycloak, Auth0 and Entra
/// ID), `appid` (older Entra ID) and `cid` (Okta).
const CLIENT_CLAIMS: [&str; 4] = ["client_id", "azp", "appid", "cid"];
const SCOPE_CLAIMS: [&str; 2] = ["scope", "scp"];
/// The maximum number of keys tried for one token. A token without a `kid` could otherwise cost a
/// signature check for every key.
const MAX_KEYS_TRIED: usize = 4;
const NOT_SIGNED: Denial = Denial::Invalid("the token is not signed by a key of the issuer");
const NOT_FOR_ACCESS: Denial = Denial::Invalid("the token is not an access token");

pub(super) struct Tokens {
    settings: Settings,
    scopes: Arc<Scopes>,
    jwks: Jwks,
    verified: Verified<[SigningKey]>,
}

impl Tokens {
    pub(super) fn new(settings: Settings, scopes: Arc<Scopes>) -> Result<Self> {
        // `jsonwebtoken` has no default provider if another crate in the build enables its second provider.
        if CryptoProvider::try_get_default().is_none() {
            let _ = aws_lc::DEFAULT_PROVIDER.install_default();
        }
        Ok(Self {
            jwks: Jwks::new(Issuer::new(&settings)?),
            verified: Verified::new(),
            settings,
            scopes,
        })
    }

    pub(super) fn start(&self) -> Result<()> {
        self.jwks.start()
    }

    pub(super) fn probe(&self) -> Result<usize> {
        self.jwks.probe()
    }

    pub(super) async fn identify(&self, token: &[u8]) -> Result<Caller, Denial> {
        let known = |keys| self.verified.find(token, &keys, jsonwebtoken::get_current_timestamp());
        match self.jwks.cached().and_then(known) {
            Some(caller) => Ok(caller),
            None => Box::pin(self.verify(token)).await,
        }
    }

    async fn verify(&self, token: &[u8]) -> Result<Caller, Denial> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| {
            Denial::Invalid(
                "the credential is not a JWT that is signed with RS*, PS*, ES256, ES384 or EdDSA",
            )
        })?;
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(Denial::Invalid("the token is not signed with an asymmetric algorithm"));
        }
        let kind = header.typ.as_deref().unwrap_or("jwt").to_ascii_lowercase();
        let kind = kind.trim_start_matches("application/");
        if !matches!(kind, "jwt" | "at+jwt") {
            return Err(NOT_FOR_ACCESS);
        }
        let keys = self.jwks.keys_for(&header).await.ok_or(Denial::IssuerUnreachable)?;

        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[&self.settings.audience]);
        validation.validate_nbf = true;
        validation.leeway = LEEWAY_SECONDS;
        let candidates =
            keys.iter().filter(|key| key.is_named_by(&header) && key.signs_with(header.alg));
        let mut verdicts = candidates.take(MAX_KEYS_TRIED).map(|key| {
            jsonwebtoken::decode::<Value>(token, &key.key, &validation)
                .map_err(|error| denial(error.kind()))
        });
        let verdict =
            verdicts.find(|verdict| !matches!(verdict, Err(denial) if *denial == NOT_SIGNED));
        let claims = verdict.ok_or(NOT_SIGNED)??.claims;
        let caller = self.caller(&claims, kind == "at+jwt")?;
        if let Some(expiry) = claims["exp"].as_u64() {
            self.verified.add(token, keys, caller.clone(), expiry);
        }
        Ok(caller)
    }

    fn caller(&self, claims: &Value, is_typed_for_access: bool) -> Result<Caller, Denial> {
        if claims.get("cnf").is_some() {
            return Err(Denial::Invalid(
                "the token is bound to a key of its client, so it is not a bearer token",
            ));
        }
        let client = name(CLIENT_CLAIMS.iter().find_map(|name| claims.get(name)))?;
        let subject = name(claims.get("sub"))?;
        if client.is_none() && subject.is_none() {
            return Err(Denial::Invalid("the token names neither a client nor a subject"));
        }
        let tenant =
            name(self.settings.tenant_claim.as_deref().and_then(|path| claim(claims, path)))?;
        let scopes = match &self.settings.scope_claim {
            Some(path) => claim(claims, path),
            None => SCOPE_CLAIMS.iter().find_map(|name| claims.get(name)),
        };
        let token = Token { claims, is_typed_for_access, scopes };
        if token.is_marked_as_another_kind() {
            return Err(NOT_FOR_ACCESS);
        }
        if !token.is_shown_to_be_for_access(self.settings.resource()) {
            return Err(Denial::Invalid(
                "the token has no scope, role or permission, so it may be an ID token; ask the issuer for a scope",
            ));
        }
        let scopes = match scopes {
            Some(Value::String(spaced)) => spaced.split(' ').collect(),
            Some(Value::Array(listed)) => listed.iter().filter_map(Value::as_str).collect(),
            _ => Vec::new(),
        };
        Ok(Caller::of_token(client, subject, tenant, self.scopes.grant(scopes)))
    }
}

/// Returns the claim whose name is exactly `path`, which may be a URL, or else the claim at that dotted path.
fn claim<'a>(claims: &'a Value, path: &str) -> Option<&'a Value> {
    claims.get(path).or_else(|| path.split('.').try_fold(claims, |within, step| within.get(step)))
}

/// Reads a client, subject or tenant from a claim. A name that is too long, or a list of several,
/// is rejected: truncating it or picking one could give another caller's name.
fn name(claim: Option<&Value>) -> Result<Option<String>, Denial> {
    match claim {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) if text.len() <= MAX_NAME => {
            Ok(Some(text.clone()).filter(|text| !text.is_empty()))
        }
        Some(Value::Number(number)) if !number.is_f64() => Ok(Some(number.to_string())),
        Some(Value::Array(list)) if list.len() <= 1 => name(list.first()),
        Some(_) => Err(Denial::Invalid(
            "the token's client, subject or tenant is not one name of up to 256 bytes",
        )),
    }
}

fn denial(error: &ErrorKind) -> Denial {
    Denial::Invalid(match error {
        ErrorKind::InvalidSignature => return NOT_SIGNED,
        ErrorKind::ExpiredSignature => "the token has expired",
        ErrorKind::ImmatureSignature => "the token is not valid yet",
        ErrorKind::InvalidIssuer => "the token is from another issuer",
        ErrorKind::InvalidAudience => "the token is for another audience",
        ErrorKind::MissingRequiredClaim(_) => "the token lacks `iss`, `aud` or `exp`",
        _ => "the token is malformed",
    })
}
