//! Who may use a server.
//!
//! The token is the first segment of every path. A cookie would not do, because browsers send it to every port of a
//! host, and so to other users' servers.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use subtle::ConstantTimeEq;

/// Pages run only the server's own script, cannot be framed or embedded, and tell no other site their address.
const POLICIES: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

/// Passes on a request that has the token and comes from no other origin, with the token taken off its path.
pub(crate) async fn guard(State(token): State<Arc<str>>, mut request: Request, next: Next) -> Response {
    let target = request.uri().path_and_query().map_or("", |target| target.as_str());
    let rest = after_token(target, &token).filter(|_| is_own_origin(request.headers()));
    let mut response = match rest.map(|rest| rest.parse::<Uri>().ok().filter(|_| rest.starts_with('/'))) {
        None => (StatusCode::FORBIDDEN, "Open the whole address that the program printed.\n").into_response(),
        // Links are relative, so they need the slash.
        Some(None) => Redirect::temporary(&format!("{token}/")).into_response(),
        Some(Some(uri)) => {
            *request.uri_mut() = uri;
            next.run(request).await
        }
    };
    for (name, value) in POLICIES {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn after_token<'a>(target: &'a str, token: &str) -> Option<&'a str> {
    let (given, rest) = target.strip_prefix('/')?.split_at_checked(token.len())?;
    bool::from(given.as_bytes().ct_eq(token.as_bytes())).then_some(rest)
}

/// The host must be a name for loopback, at any port so that a tunnel works, and any origin must be that host.
fn is_own_origin(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(header::HOST) else { return false };
    let is_loopback = Authority::try_from(host.as_bytes())
        .is_ok_and(|authority| ["127.0.0.1", "localhost", "[::1]"].contains(&authority.host()));
    let is_own = |origin: &HeaderValue| origin.as_bytes().strip_prefix(b"http://") == Some(host.as_bytes());
    is_loopback && headers.get_all(header::ORIGIN).iter().all(is_own)
}
