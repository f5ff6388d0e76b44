//! A crawler with its own HTTP stack gets the same decisions as a `Checker`, with no feature on.

use std::time::{Duration, SystemTime};

use maycrawl::policy::{Evidence, Site};
use maycrawl::{Query, QueryError};

fn main() -> Result<(), QueryError> {
    // Hand over what your client got from /robots.txt, after redirects.
    let mut now = SystemTime::now();
    let mut site = Site::new(Evidence::response(
        200,
        [("ETag", "\"v1\"")],
        "User-agent: *\nDisallow: /cart\n",
        now,
    ));
    show("first fetch", &site, now)?;

    // At `next_fetch`, ask again with the validators. Record whatever comes, failures too.
    now = site.next_fetch();
    println!("send {:?}", site.conditional_headers().collect::<Vec<_>>());
    site.record(Evidence::response(503, [("Retry-After", "600")], "", now));
    show("outage", &site, now)?;

    now += Duration::from_secs(13 * 3600);
    site.record(Evidence::response(503, [("Retry-After", "600")], "", now));
    show("13 hours later", &site, now)
}

fn show(moment: &str, site: &Site, now: SystemTime) -> Result<(), QueryError> {
    // Keep these rules until the site's `next_fetch`.
    let rules = Query::new("FooBot").of_site(site, now)?.into_first();
    println!("{moment}: /boots is {}", rules.decide("/boots"));
    Ok(())
}
