//! `prefetch` keeps to the cache's budget. This test has its process to itself.

#[path = "support/heap.rs"]
mod heap;
#[path = "support/server.rs"]
mod server;

use std::net::Ipv4Addr;

use maycrawl::Checker;
use maycrawl::client::block_on;

#[test]
fn prefetching_forty_megabytes_holds_few_of_them() {
    let server = server::Server::serving(&"#".repeat(100_000));
    let urls: Vec<String> =
        (0..400).map(|n| format!("http://s{n}.test:{}/", server.port)).collect();
    let checker = Checker::builder("FooBot")
        .resolver(|_| async { Ok(vec![Ipv4Addr::LOCALHOST.into()]) })
        .allow_private(true)
        .concurrency(4)
        .cache_bytes(2 << 20)
        .build()
        .unwrap();
    let used = heap::measure(|| block_on(checker.prefetch(&urls)));
    assert_eq!(server.hits(), 400);
    assert!(used.peak < 10e6, "{}", used.peak);
    assert!(used.kept < 5e6, "{}", used.kept);
}
