//! Status policy, for a crawler that does its own fetching.

use std::mem::MaybeUninit;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use maycrawl::policy::{Evidence, Failure, Policy, Site};

use crate::boundary::{
    CResult, MAYCRAWL_RESULT, get_checked, maycrawl_str, require_non_null, return_handle,
    return_value, slice,
};
use crate::names::RULESETS;
use crate::rules::{build_query, maycrawl_rules};

/// What is known of one origin's robots.txt: the latest fetch, and the history that matters.
pub struct maycrawl_site(Site);

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct maycrawl_header {
    pub name: maycrawl_str,
    pub value: maycrawl_str,
}

/// How one fetch of robots.txt ended, after redirects.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct maycrawl_fetch {
    /// The final status, or 0 if there was no final response.
    pub status: u16,
    /// With status 0, a `MAYCRAWL_FAILURE`.
    pub failure: u32,
    pub headers: *const maycrawl_header,
    pub header_count: usize,
    /// Compressed as it was sent, or decoded. Only 512,000 decoded bytes count; pass more if there is more.
    pub body: maycrawl_str,
    pub time: u64,
}

/// A ruleset, and what the caller knows beside the evidence. All zeros is the `polite` ruleset.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct maycrawl_policy {
    /// A `MAYCRAWL_RULESET`.
    pub ruleset: u32,
    /// Not 0 when you are not the crawler: bot walls, 401, 403, 429 and transport errors are undecided.
    pub on_behalf: u8,
    /// Whether the rest of the site answers: above 0 yes, below 0 no, 0 unknown.
    pub site_is_up: i8,
}

/// What a policy makes of a site at one moment.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct maycrawl_ruling {
    /// Static: `rules`, `allow`, `disallow`, `outage` or `undecided`.
    pub action: maycrawl_str,
    /// Static: who says so.
    pub authority: maycrawl_str,
    /// An outage is being bridged with the last good copy.
    pub stale: bool,
    /// When to ask for a new ruling.
    pub valid_until: u64,
    /// When to fetch again.
    pub next_fetch: u64,
    /// The `If-None-Match` and `If-Modified-Since` to send then, borrowed from the site; or empty.
    pub if_none_match: maycrawl_str,
    pub if_modified_since: maycrawl_str,
}

/// Up to the year 9999, so that a time in milliseconds is refused.
fn from_unix_seconds(seconds: u64) -> CResult<SystemTime> {
    (seconds < 253_402_300_800)
        .then(|| UNIX_EPOCH + Duration::from_secs(seconds))
        .ok_or(MAYCRAWL_RESULT::OutOfRange)
}

fn to_unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl maycrawl_policy {
    fn read(self) -> CResult<Policy> {
        let site_is_up = (self.site_is_up != 0).then_some(self.site_is_up > 0);
        let policy = Policy::from(*get_checked(&RULESETS, self.ruleset)?);
        Ok(policy.with_on_behalf(self.on_behalf != 0).with_site_is_up(site_is_up))
    }
}

/// The site after a fetch. `previous` is the site before it, or null for a first fetch; it stays yours.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_site_new(
    previous: Option<&maycrawl_site>,
    fetch: Option<&maycrawl_fetch>,
    out: Option<&mut MaybeUninit<Option<Box<maycrawl_site>>>>,
) -> MAYCRAWL_RESULT {
    return_handle(out, || unsafe {
        let fetch = require_non_null(fetch)?;
        let evidence = if fetch.status == 0 {
            let failure = *get_checked(Failure::ALL, fetch.failure)?;
            Evidence::failure(failure, failure.as_str(), from_unix_seconds(fetch.time)?)
        } else {
            let headers = slice(fetch.headers, fetch.header_count)?
                .iter()
                .map(|header| Ok((header.name.text()?, header.value.bytes()?)));
            Evidence::response(
                fetch.status,
                headers.collect::<CResult<Vec<_>>>()?,
                fetch.body.bytes()?,
                from_unix_seconds(fetch.time)?,
            )
        };
        Ok(maycrawl_site(Site::after(previous.map(|site| &site.0), evidence)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn maycrawl_site_free(site: Option<Box<maycrawl_site>>) {
    drop(site);
}

/// What `policy` makes of the site at `now`.
#[unsafe(no_mangle)]
pub extern "C" fn maycrawl_site_ruling(
    site: Option<&maycrawl_site>,
    policy: maycrawl_policy,
    now: u64,
    out: Option<&mut MaybeUninit<maycrawl_ruling>>,
) -> MAYCRAWL_RESULT {
    return_value(out, || {
        let site = &require_non_null(site)?.0;
        let ruling = site.ruling(policy.read()?, from_unix_seconds(now)?);
        let validator = |header_name| {
            site.conditional_headers()
                .find(|&(name, _)| name == header_name)
                .map_or("", |(_, value)| value)
                .into()
        };
        Ok(maycrawl_ruling {
            action: ruling.cell.action.as_str().into(),
            authority: ruling.cell.authority.into(),
            stale: ruling.stale,
            valid_until: to_unix_seconds(ruling.valid_until),
            next_fetch: to_unix_seconds(site.next_fetch()),
            if_none_match: validator("If-None-Match"),
            if_modified_since: validator("If-Modified-Since"),
        })
    })
}

/// The rules that follow from that ruling: the file's, or one answer for the whole origin.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_site_rules(
    site: Option<&maycrawl_site>,
    policy: maycrawl_policy,
    now: u64,
    agents: *const maycrawl_str,
    agent_count: usize,
    engine: u32,
    out: Option<&mut MaybeUninit<Option<Box<maycrawl_rules>>>>,
) -> MAYCRAWL_RESULT {
    return_handle(out, || {
        let query =
            unsafe { build_query(agents, agent_count, engine) }?.with_policy(policy.read()?);
        Ok(maycrawl_rules(
            query.of_site(&require_non_null(site)?.0, from_unix_seconds(now)?)?.into_first(),
        ))
    })
}
