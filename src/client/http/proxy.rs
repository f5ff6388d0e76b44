//! Proxy selection, and detection of a proxy's own error responses.

use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

use super::error::FetchError;
use crate::client::Error;

const EXAMPLE_URLS: &str = "`http://proxy.example:3128` or `socks5://proxy.example:1080`";

/// Whether requests go through a proxy.
#[derive(Clone, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum Proxy {
    /// Connect directly.
    #[default]
    None,
    /// Use `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`, read when the client is built.
    Environment,
    /// Send all requests through this proxy: `http://`, `https://`, `socks5://` or `socks5h://`.
    Url(String),
}

/// Omits the URL, which may contain a password.
impl std::fmt::Debug for Proxy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::None => "None",
            Self::Environment => "Environment",
            Self::Url(_) => "Url(..)",
        })
    }
}

/// A parsed [`Proxy`] setting.
pub struct ProxyConfig {
    /// For `http` and for `https`. An invalid environment variable fails each fetch, so that no
    /// request bypasses the proxy.
    by_scheme: [Option<Result<ProxyServer, FetchError>>; 2],
    /// Intercepts every URL that `NO_PROXY` does not match.
    no_proxy_matcher: Option<Matcher>,
}

impl ProxyConfig {
    pub fn new(setting: &Proxy) -> Result<Self, Error> {
        match setting {
            Proxy::None => Ok(Self { by_scheme: [None, None], no_proxy_matcher: None }),
            Proxy::Url(url) => {
                let server = ProxyServer::parse(url).ok_or_else(|| {
                    Error::setting("proxy", format!("must be a URL such as {EXAMPLE_URLS}"))
                })?;
                let by_scheme = [Some(Ok(server.clone())), Some(Ok(server))];
                Ok(Self { by_scheme, no_proxy_matcher: None })
            }
            Proxy::Environment => {
                let (_, no_proxy) = read_variable("no_proxy").unwrap_or_default();
                let matcher = Matcher::builder().all("http://any").no(no_proxy).build_lossy();
                let by_scheme = ["http_proxy", "https_proxy"].map(read_proxy_variable);
                Ok(Self { by_scheme, no_proxy_matcher: Some(matcher) })
            }
        }
    }

    pub fn has_proxy(&self) -> bool {
        self.by_scheme.iter().any(Option::is_some)
    }

    pub fn select_proxy(&self, url: &Url) -> Result<Option<&ProxyServer>, FetchError> {
        let Some(server) = &self.by_scheme[usize::from(url.scheme() == "https")] else {
            return Ok(None);
        };
        if let Some(matcher) = &self.no_proxy_matcher
            && let Ok(uri) = url.origin().ascii_serialization().parse()
            && matcher.intercept(&uri).is_none()
        {
            return Ok(None);
        }
        server.as_ref().map(Some).map_err(FetchError::clone)
    }
}

/// Returns the name and value of a non-empty variable. The upper-case name takes precedence.
fn read_variable(name: &str) -> Option<(String, String)> {
    [name.to_ascii_uppercase(), name.to_owned()].into_iter().find_map(|name| {
        // A CGI program gets the request's `Proxy` header in this variable (httpoxy).
        if name == "HTTP_PROXY" && std::env::var_os("REQUEST_METHOD").is_some() {
            return None;
        }
        let value = std::env::var_os(&name)?.to_string_lossy().trim().to_owned();
        (!value.is_empty()).then_some((name, value))
    })
}

fn read_proxy_variable(name: &str) -> Option<Result<ProxyServer, FetchError>> {
    let (name, value) = read_variable(name).or_else(|| read_variable("all_proxy"))?;
    // The value may contain a password, so the message omits it.
    let message = format!("{name} must be a proxy URL such as {EXAMPLE_URLS}");
    Some(ProxyServer::parse(&value).ok_or_else(|| FetchError::local(message)))
}

#[derive(Clone)]
pub struct ProxyServer {
    pub url: Url,
}

impl ProxyServer {
    fn parse(text: &str) -> Option<Self> {
        let text = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
        let url = Url::parse(&text).ok()?;
        let schemes = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];
        let is_valid = schemes.contains(&url.scheme()) && url.has_host() && url.path().len() <= 1;
        is_valid.then_some(Self { url })
    }

    /// Whether the proxy receives the host name, as opposed to an address that we resolved.
    pub fn resolves_names(&self) -> bool {
        !matches!(self.url.scheme(), "socks4" | "socks5")
    }
}

/// Fails if `response` is the proxy's own refusal, and so says nothing about the site.
pub fn reject_proxy_error(response: &reqwest::Response) -> Result<(), FetchError> {
    let (status, headers) = (response.status(), response.headers());
    // RFC 9209, and Squid's older header.
    let proxy_status = headers.get("proxy-status").and_then(|value| value.to_str().ok());
    let is_proxy_error = headers.contains_key("x-squid-error")
        || proxy_status.is_some_and(|value| value.contains("error="));
    if status == 407 || is_proxy_error && status.is_client_error() {
        return Err(FetchError::local(format!("the proxy refused the request: HTTP {status}")));
    }
    Ok(())
}
