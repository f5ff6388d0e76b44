//! Freshness and retries, as pure functions. The tables are tested against servers in tests/client.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use maycrawl::Source;
use maycrawl::policy::{Evidence, Kind, Ruleset, Site};

fn get_start_time() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_800_000_000)
}

fn get_ttl_seconds(site: &Site) -> u64 {
    site.next_fetch().duration_since(site.latest().time).unwrap().as_secs()
}

#[test]
fn cache_headers_set_a_clamped_ttl() {
    for (status, header, value, seconds) in [
        (200, "Server", "x", 86_400),
        (404, "Server", "x", 86_400),
        (200, "Cache-Control", "public, MAX-AGE=600", 600),
        (200, "Cache-Control", "max-age=0", 60),
        (200, "Cache-Control", "max-age=99999999999999999999999", 86_400),
        (200, "Cache-Control", "no-cache, max-age=600", 60),
        (200, "Cache-Control", "no-store", 60),
        (200, "Age", "86000", 400),
        (200, "Age", "999999", 60),
        (200, "Expires", "Fri, 15 Jan 2027 08:10:00 GMT", 600),
        (200, "Expires", "0", 60),
        (503, "Cache-Control", "max-age=600", 60),
        (503, "Retry-After", "1", 60),
        (429, "Retry-After", "7200", 7200),
        (503, "Retry-After", "Fri, 15 Jan 2027 08:10:00 GMT", 600),
        (503, "Retry-After", "999999999", 86_400),
    ] {
        assert_eq!(
            get_ttl_seconds(&Site::new(Evidence::response(
                status,
                [(header, value)],
                "",
                get_start_time()
            ))),
            seconds,
            "{status} {value}"
        );
    }
}

#[test]
fn retries_back_off_and_keep_the_last_good_copy() {
    let mut site = Site::new(Evidence::supplied("User-agent: *", get_start_time()));
    let waits = [(); 8].map(|()| {
        site.record(Evidence::response(500, [("", "")], "", site.next_fetch()));
        get_ttl_seconds(&site) / 60
    });
    assert_eq!(waits, [1, 2, 4, 8, 16, 32, 60, 60]);
    assert_eq!(&*site.last_good().unwrap().body, b"User-agent: *");
    site.record(Evidence::response(404, [("", "")], "", site.next_fetch()));
    assert_eq!((site.outage_since(), site.last_good().unwrap().status), (None, Some(404)));
}

#[test]
fn only_a_conditional_304_renews_the_copy() {
    for (header, kind) in [("ETag", Kind::Body), ("Server", Kind::ProtocolError)] {
        let mut site =
            Site::new(Evidence::response(200, [(header, "x")], "Disallow: /", get_start_time()));
        site.record(Evidence::response(304, [("", "")], "", site.next_fetch()));
        assert_eq!(site.latest().kind(), kind, "{header}");
    }
}

#[test]
fn age_counts_against_max_age_and_expires_is_by_the_servers_clock() {
    let expires = ("Expires", "Sat, 01 Jan 2000 01:00:00 GMT");
    for (headers, seconds) in [
        ([("Cache-Control", "max-age=600"), ("Age", "100")], 500),
        ([("Cache-Control", "max-age=600"), expires], 600),
        ([("Date", "Sat, 01 Jan 2000 00:00:00 GMT"), expires], 3600),
    ] {
        assert_eq!(
            get_ttl_seconds(&Site::new(Evidence::response(200, headers, "", get_start_time()))),
            seconds
        );
    }
}

#[test]
fn single_old_failure_is_not_a_long_outage() {
    let site = Site::new(Evidence::response(503, [("", "")], "", get_start_time()));
    let years_later = get_start_time() + Duration::from_secs(200_000_000);
    for ruleset in [Ruleset::Google, Ruleset::Rfc9309] {
        assert_eq!(site.ruling(ruleset, years_later).answer, Some(Source::UnreachableDisallow));
    }
}

#[test]
fn from_json_reads_format_1_and_rejects_other_input() {
    let fixture = include_str!("../fixtures/redis-v1.tsv");
    let (_, json) = fixture.trim_end().rsplit_once('\t').unwrap();
    let site = Site::from_json(json).unwrap();
    assert_eq!(site.to_json().unwrap(), json);
    assert!(site.last_good().unwrap().body.ends_with(b"# caf\xe9\n"));
    for (text, cause) in [
        (r#"{"format":2}"#.to_owned(), "newer"),
        (json.replace(r#""format":1"#, r#""format":2"#), "newer"),
        (json.replace("1800000000", "9223372036854775807"), "out of range"),
        (json.replace(r#","body":"""#, ""), "not a site"),
        (json[..100].to_owned(), "not a site"),
    ] {
        let error = Site::from_json(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
