//! Who may use the console. It holds the user's credentials, so other users of the machine and other
//! pages in the browser must get nothing from it.

use std::net::SocketAddr;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{HeaderName, HeaderValue, StatusCode, header};
use subtle::ConstantTimeEq;

use crate::secret::secret;

/// Every response gets these headers, unless its handler has set them.
const DEFAULT_HEADERS: [(HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
];

#[derive(Clone)]
pub struct Guard {
    token: String,
    address: SocketAddr,
}

impl Guard {
    pub fn new(address: SocketAddr) -> anyhow::Result<Self> {
        Ok(Self { token: secret()?, address })
    }

    pub fn address(&self) -> String {
        format!("http://{}/?token={}", self.address, self.token)
    }

    fn admit(&self, request: &Request) -> Result<(), (StatusCode, &'static str)> {
        let host = header_text(request, header::HOST).unwrap_or_default();
        if !self.is_own_host(host) {
            return Err((StatusCode::FORBIDDEN, "this is not the console's address\n"));
        }
        let origin = header_text(request, header::ORIGIN);
        if origin.is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err((StatusCode::FORBIDDEN, "other pages may not use the console\n"));
        }
        if !token_of(request).is_some_and(|token| self.is_own_token(token)) {
            let advice = "open the address that kubectl propagate ui has printed, with its token\n";
            return Err((StatusCode::UNAUTHORIZED, advice));
        }
        Ok(())
    }

    fn is_own_host(&self, host: &str) -> bool {
        host == self.address.to_string() || host == format!("localhost:{}", self.address.port())
    }

    /// The comparison takes the same time, however much of the token is right.
    fn is_own_token(&self, token: &str) -> bool {
        token.as_bytes().ct_eq(self.token.as_bytes()).into()
    }
}

/// A header that is not text counts as empty rather than absent, so that it is refused.
fn header_text(request: &Request, name: HeaderName) -> Option<&str> {
    let value = request.headers().get(name)?;
    Some(value.to_str().unwrap_or_default())
}

/// The token is never a cookie, which a browser would send to every port of this machine.
fn token_of(request: &Request) -> Option<&str> {
    let authorization = header_text(request, header::AUTHORIZATION).unwrap_or_default();
    if let Some(token) = authorization.strip_prefix("Bearer ") {
        return Some(token);
    }
    let query = request.uri().query()?;
    query.split('&').find_map(|parameter| parameter.strip_prefix("token="))
}

pub async fn check(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let mut response = match guard.admit(&request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in DEFAULT_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
