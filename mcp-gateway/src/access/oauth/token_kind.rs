//! Distinguishes an access token from an ID token, which can have the same issuer, key and audience.

use serde_json::Value;

/// The values of Keycloak's `typ` claim for tokens that are not access tokens.
const OTHER_KEYCLOAK_TYPES: [&str; 5] = ["ID", "Serialized-ID", "Refresh", "Offline", "Logout"];

/// A token whose signature, issuer and audience have been checked.
pub(super) struct Token<'a> {
    pub(super) claims: &'a Value,
    /// Whether the `typ` in the token's header is `at+jwt`, which only access tokens use.
    pub(super) is_typed_for_access: bool,
    /// The claim that the gateway takes scopes from.
    pub(super) scopes: Option<&'a Value>,
}

impl Token<'_> {
    /// Returns whether the claims mark the token as an ID token, or another kind that is not an access token.
    pub(super) fn is_marked_as_another_kind(&self) -> bool {
        let has = |name: &str| !self.claims[name].is_null();
        let text = |name: &str| self.claims[name].as_str();

        // Keycloak before version 25 copies the nonce into access tokens too.
        let has_only_a_nonce =
            has("nonce") && !(has("scope") || has("scp") || self.is_typed_for_access);
        let is_openid = has("at_hash") || has("c_hash") || has_only_a_nonce;
        let is_keycloak = text("typ").is_some_and(|kind| {
            OTHER_KEYCLOAK_TYPES.iter().any(|other| other.eq_ignore_ascii_case(kind))
        });
        let is_cognito = text("token_use").is_some_and(|usage| usage != "access");
        // In Entra ID, both ID tokens and access tokens can have `roles`, but only access tokens
        // name their client.
        let is_for_a_client = self.is_typed_for_access
            || ["azp", "appid", "client_id", "cid", "scp", "scope"].into_iter().any(has);
        let is_entra = has("tid") && has("ver") && !is_for_a_client;
        is_openid || is_keycloak || is_cognito || is_entra
    }

    /// Returns whether the token's type, audience or rights show that it is an access token for the
    /// gateway at `gateway_url`.
    pub(super) fn is_shown_to_be_for_access(&self, gateway_url: &str) -> bool {
        let rights = ["scope", "scp", "roles", "permissions"].map(|name| self.claims.get(name));
        let is_gateway = |audience: &Value| {
            audience.as_str().map(|url| url.trim_end_matches('/'))
                == Some(gateway_url.trim_end_matches('/'))
        };
        let is_for_gateway = match &self.claims["aud"] {
            Value::Array(audiences) => audiences.iter().any(is_gateway),
            audience => is_gateway(audience),
        };
        let has_rights = rights.into_iter().chain([self.scopes]).flatten().any(grants_any);
        self.is_typed_for_access || is_for_gateway || has_rights
    }
}

fn grants_any(claim: &Value) -> bool {
    match claim {
        Value::String(spaced) => !spaced.trim().is_empty(),
        Value::Array(listed) => !listed.is_empty(),
        _ => false,
    }
}
