//! Who may use the console. It holds the user's credentials, so other users of the machine and other
//! pages in the browser must get nothing from it.

use std::net::SocketAddr;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode, header};

#[derive(Clone)]
pub struct Guard {
    token: String,
    address: SocketAddr,
}

/// 128 random bits.
pub fn secret() -> anyhow::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow::anyhow!("the system gives no random numbers: {error}"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

impl Guard {
    pub fn new(address: SocketAddr) -> anyhow::Result<Self> {
        Ok(Self { token: secret()?, address })
    }

    pub fn address(&self) -> String {
        format!("http://{}/?token={}", self.address, self.token)
    }

    /// The token is never a cookie, which a browser would send to every port of this machine.
    fn refusal(&self, request: &Request) -> Option<(StatusCode, &'static str)> {
        let sent = |name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default());
        let host = sent(header::HOST).unwrap_or_default();
        let in_query = request
            .uri()
            .query()
            .unwrap_or_default()
            .split('&')
            .find_map(|it| it.strip_prefix("token="));
        let token = sent(header::AUTHORIZATION)
            .and_then(|it| it.strip_prefix("Bearer "))
            .or(in_query)
            .unwrap_or_default();
        // In the same time, however much of it is right.
        let is_ours = token.len() == self.token.len()
            && token.bytes().zip(self.token.bytes()).fold(0, |sum, (a, b)| sum | (a ^ b)) == 0;
        if host != self.address.to_string() && host != format!("localhost:{}", self.address.port())
        {
            Some((StatusCode::FORBIDDEN, "this is not the console's address\n"))
        } else if sent(header::ORIGIN)
            .is_some_and(|origin| origin.strip_prefix("http://") != Some(host))
        {
            Some((StatusCode::FORBIDDEN, "other pages may not use the console\n"))
        } else {
            (!is_ours).then_some((
                StatusCode::UNAUTHORIZED,
                "open the address that kubectl propagate ui has printed, with its token\n",
            ))
        }
    }
}

pub async fn check(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let mut response = match guard.refusal(&request) {
        Some(refusal) => refusal.into_response(),
        None => next.run(request).await,
    };
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
