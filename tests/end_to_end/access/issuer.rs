//! An issuer that signs whatever a test asks it to.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use axum::http::StatusCode;
use axum::routing::get;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

pub(crate) const AUDIENCE: &str = "https://mcp.example/api/mcp";
/// A symmetric key that this issuer publishes, which a real issuer must never do.
pub(crate) const SYMMETRIC_KEY: &[u8] = b"a symmetric key that anyone could read";

pub(crate) struct Issuer {
    pub(crate) url: String,
    pub(crate) state: Arc<State>,
    _runtime: tokio::runtime::Runtime,
}

#[derive(Default)]
pub(crate) struct State {
    /// A key's id is its index.
    keys: Mutex<Vec<EncodingKey>>,
    pub(crate) fetches: AtomicUsize,
    pub(crate) is_down: AtomicBool,
}

impl Issuer {
    pub(crate) fn start() -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, state) = (
            format!("http://{}/realm", listener.local_addr().unwrap()),
            Arc::new(State::default()),
        );
        let (metadata, served) = (
            json!({ "issuer": url, "jwks_uri": format!("{url}/keys") }).to_string(),
            Arc::clone(&state),
        );
        let routes = axum::Router::new()
            .route("/.well-known/oauth-authorization-server/realm", get(metadata))
            .route("/realm/keys", get(async move || served.jwks()));
        runtime.spawn(axum::serve(listener, routes).into_future());
        let issuer = Self { url, state, _runtime: runtime };
        issuer.add_key();
        issuer
    }

    pub(crate) fn config(&self) -> String {
        format!("[oauth]\nissuer = '{}'\naudience = '{AUDIENCE}'\ntenant_claim = 'org'\n", self.url)
    }

    pub(crate) fn add_key(&self) {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        self.state
            .keys
            .lock()
            .unwrap()
            .push(EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref()));
    }

    /// Withdraws the first key, and reuses its id for a different key.
    pub(crate) fn withdraw_first_key(&self) {
        self.add_key();
        let mut keys = self.state.keys.lock().unwrap();
        keys[0] = keys.last().unwrap().clone();
    }

    /// Returns valid claims, overridden by `changes`. A null in `changes` removes that claim.
    pub(crate) fn claims(&self, changes: &Value) -> Value {
        let expiry = jsonwebtoken::get_current_timestamp() + 3600;
        let mut claims = json!({ "iss": self.url, "aud": AUDIENCE, "exp": expiry, "client_id": "bot", "sub": "u1", "org": "acme", "scope": "tenant:read" });
        let members = claims.as_object_mut().unwrap();
        members.extend(changes.as_object().unwrap().clone());
        members.retain(|_, value| !value.is_null());
        claims
    }

    /// Returns a token signed with the newest key.
    pub(crate) fn token(&self, changes: &Value) -> String {
        self.token_of_type("JWT", changes)
    }

    /// Returns a token with this `typ` in its header.
    pub(crate) fn token_of_type(&self, typ: &str, changes: &Value) -> String {
        let keys = self.state.keys.lock().unwrap();
        let header = Header {
            typ: Some(typ.into()),
            kid: Some((keys.len() - 1).to_string()),
            ..Header::new(Algorithm::ES256)
        };
        jsonwebtoken::encode(&header, &self.claims(changes), keys.last().unwrap()).unwrap()
    }
}

impl State {
    fn jwks(&self) -> Result<String, StatusCode> {
        let keys = self.keys.lock().unwrap();
        self.fetches.fetch_add(1, SeqCst);
        let published = |id: String, key: &EncodingKey, algorithm| {
            let mut jwk = Jwk::from_encoding_key(key, algorithm).unwrap();
            jwk.common.key_id = Some(id);
            json!(jwk)
        };
        let mut listed = vec![
            json!({ "kty": "future" }),
            published(
                "shared".into(),
                &EncodingKey::from_secret(SYMMETRIC_KEY).unwrap(),
                Algorithm::HS256,
            ),
        ];
        listed.extend(
            keys.iter()
                .enumerate()
                .map(|(id, key)| published(id.to_string(), key, Algorithm::ES256)),
        );
        if self.is_down.load(SeqCst) {
            Err(StatusCode::BAD_GATEWAY)
        } else {
            Ok(json!({ "keys": listed }).to_string())
        }
    }
}
