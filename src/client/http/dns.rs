//! DNS lookups, and the pinning of their results that prevents DNS rebinding.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::error::{FetchError, is_resource_exhaustion};
use crate::client::process_local::ProcessLocal;
use crate::client::runtime;
use crate::policy::Failure;

/// A system lookup cannot be cancelled, so it can outlive its fetch, and holds a thread and a
/// socket meanwhile. This stays below the usual limit of 1,024 open files.
pub const MAX_CONCURRENT_LOOKUPS: usize = 768;

type LookupResult = io::Result<Vec<IpAddr>>;

#[derive(Clone)]
pub enum Resolver {
    /// Runs on the blocking thread pool, and cannot be cancelled.
    Blocking(fn(&str) -> LookupResult),
    Async(Arc<dyn Fn(String) -> BoxFuture<'static, LookupResult> + Send + Sync>),
}

/// Semaphore permit for one DNS lookup.
pub type LookupPermit = SemaphorePermit<'static>;

pub async fn acquire_lookup_permit() -> LookupPermit {
    static PERMITS: ProcessLocal<Semaphore> = ProcessLocal::new();
    let permits = PERMITS.get_or_init(|| Semaphore::new(MAX_CONCURRENT_LOOKUPS));
    permits.acquire().await.expect("the semaphore is never closed")
}

impl Resolver {
    pub const SYSTEM: Self = Self::Blocking(resolve_with_system);

    /// Returns at least one address. `permit` is held until the lookup ends.
    pub async fn resolve(
        &self,
        host: &str,
        permit: Option<LookupPermit>,
    ) -> Result<Vec<IpAddr>, FetchError> {
        let owned_host = host.to_owned();
        let result = match self {
            Self::Async(resolve) => resolve(owned_host).await,
            &Self::Blocking(resolve) => {
                runtime::spawn_blocking(move || {
                    let _permit = permit;
                    resolve(&owned_host)
                })
                .await
            }
        };
        match result {
            Ok(addresses) if addresses.is_empty() => {
                Err(FetchError::new(Failure::Dns, format!("{host} has no address")))
            }
            Ok(addresses) => Ok(addresses),
            Err(error) => {
                let is_local = is_resource_exhaustion(&error);
                let failure = if is_local { Failure::Local } else { Failure::Dns };
                Err(FetchError::new(failure, format!("cannot resolve {host}: {error}")))
            }
        }
    }
}

fn resolve_with_system(host: &str) -> LookupResult {
    match (host, 0).to_socket_addrs() {
        Ok(addresses) => Ok(addresses.map(|address| address.ip()).collect()),
        // When file descriptors are exhausted, `getaddrinfo` reports that the name does not exist.
        Err(lookup_error) => Err(match std::net::UdpSocket::bind("127.0.0.1:0") {
            Err(socket_error) if is_resource_exhaustion(&socket_error) => socket_error,
            _ => lookup_error,
        }),
    }
}

tokio::task_local! {
    static PINNED_HOST: (String, Vec<IpAddr>);
}

/// Runs `request` with [`PinnedResolver`] resolving `host` to `addresses`.
pub async fn with_pinned_addresses<F: Future>(
    host: &str,
    addresses: Vec<IpAddr>,
    request: F,
) -> F::Output {
    PINNED_HOST.scope((host.to_owned(), addresses), request).await
}

/// reqwest's resolver. It returns the addresses that passed the SSRF filter, with no second lookup.
pub struct PinnedResolver {
    pub resolver: Resolver,
    /// The only host that is resolved without the filter.
    pub proxy_host: Option<String>,
}

impl Resolve for PinnedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let host = name.as_str().to_owned();
        let pinned = PINNED_HOST.try_with(Clone::clone).ok();
        let pinned = pinned.filter(|(name, addresses)| *name == host && !addresses.is_empty());
        let is_proxy = self.proxy_host.as_ref() == Some(&host);
        let resolver = self.resolver.clone();
        Box::pin(async move {
            let addresses = match pinned {
                Some((_, addresses)) => addresses,
                None if is_proxy => resolver.resolve(&host, None).await?,
                None => Err(FetchError::local(format!("{host} did not pass the SSRF filter")))?,
            };
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
