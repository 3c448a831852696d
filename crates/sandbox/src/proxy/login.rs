//! The password of a proxy that other programs could reach too.

use hyper::HeaderMap;
use hyper::header::{HeaderValue, PROXY_AUTHORIZATION};
use subtle::ConstantTimeEq;

#[derive(Clone)]
pub(crate) struct Login(HeaderValue);

impl Login {
    /// The one in a proxy's URL.
    #[cfg(any(not(target_os = "linux"), test))]
    pub fn of(url: &str) -> std::io::Result<Self> {
        let matcher = hyper_util::client::proxy::matcher::Matcher::builder()
            .all(url)
            .build();
        let proxy = matcher.intercept(&hyper::Uri::from_static("http://any.invalid"));
        let header = proxy.and_then(|proxy| proxy.basic_auth().cloned());
        Ok(Self(header.ok_or(std::io::ErrorKind::InvalidInput)?))
    }

    pub(super) fn is_in(&self, headers: &HeaderMap) -> bool {
        let given = headers.get(PROXY_AUTHORIZATION);
        given.is_some_and(|given| given.as_bytes().ct_eq(self.0.as_bytes()).into())
    }
}
