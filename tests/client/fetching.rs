//! One fetch: headers, redirects, TLS, the deadline and the size limit.

use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use maycrawl::Source;
use maycrawl::client::{Builder, Cache};
use maycrawl::policy::{Failure, Kind, Ruleset};

use crate::responses::gzip;
use crate::server::{Server, dead_url, redirect, response};
use crate::{RULES, unfiltered_builder};

fn failure(url: &str, timeout: Duration) -> Option<Failure> {
    let checked = unfiltered_builder().timeout(timeout).build().unwrap().decide_blocking(url);
    checked.evidence().unwrap().failure
}

#[test]
fn the_request_has_the_callers_header_and_no_credentials() {
    let target =
        Server::always(response(200, &[("Content-Type", "application/octet-stream")], RULES));
    let server = Server::always(response(
        301,
        &[("Location", &target.url("/r").replace("//", "//u:p@")), ("Set-Cookie", "a=b")],
        "",
    ));
    let checked = unfiltered_builder()
        .agent("Googlebot")
        .build()
        .unwrap()
        .decide_blocking(server.url("/no?a#b").replace("//", "//u:p@"));
    assert_eq!(
        (checked.line(), checked.evidence().unwrap().final_url.clone()),
        (Some(2), target.url("/r"))
    );
    assert_eq!(server.requests()[0].target, "/robots.txt");
    for request in [server.requests(), target.requests()].concat() {
        assert_eq!(
            ["user-agent", "authorization", "cookie", "referer"].map(|name| request.header(name)),
            [Some("FooBot/2.1"), None, None, None]
        );
    }
}

#[test]
fn five_redirects_are_followed_and_no_more() {
    for (count, kind) in [(5, Kind::Body), (6, Kind::TooManyRedirects)] {
        let server = Server::new(move |request| match request.target[1..].parse().unwrap_or(0) {
            hop if hop < count => response(
                [301, 302, 303, 307, 308][hop % 5],
                &[("Location", &(hop + 1).to_string())],
                "",
            ),
            _ => response(200, &[], RULES),
        });
        let checked = unfiltered_builder().build().unwrap().decide_blocking(server.url("/"));
        assert_eq!(
            (
                checked.evidence().unwrap().kind(),
                checked.evidence().unwrap().hops.len(),
                server.hits()
            ),
            (kind, count, 6)
        );
    }
}

#[test]
fn a_redirects_target_keeps_its_own_file_and_each_port_has_one() {
    let b = Server::new(|request| {
        response(200, &[], if request.target == "/a/robots.txt" { RULES } else { "" })
    });
    let (a, checker) =
        (Server::always(redirect(&b.url("/a/robots.txt"))), unfiltered_builder().build().unwrap());
    assert_eq!(
        [&a, &b].map(|server| checker.decide_blocking(server.url("/no")).is_allowed()),
        [false, true]
    );
}

#[test]
fn a_cut_inside_a_character_and_an_endless_delay_do_no_harm() {
    let body = format!("{RULES}Crawl-delay: inf\n#{}", "é".repeat(300_000));
    let checked =
        unfiltered_builder().build().unwrap().decide_blocking(Server::serving(&body).url("/no"));
    assert_eq!((checked.line(), checked.delay()), (Some(2), Duration::ZERO));
    assert!(checked.evidence().unwrap().truncated);
}

#[test]
fn an_endless_body_ends_at_the_size_limit() {
    let server = Server::streaming(|_, stream| {
        write!(stream, "HTTP/1.1 200 OK\r\n\r\n{RULES}")?;
        (0..100_000).try_for_each(|_| stream.write_all(&[b'\n'; 8192]))
    });
    let checked = unfiltered_builder()
        .size_limit(600_000)
        .build()
        .unwrap()
        .decide_blocking(server.url("/no"));
    assert_eq!((checked.line(), checked.evidence().unwrap().body.len()), (Some(2), 600_000));
}

#[test]
fn each_transport_error_is_named() {
    let short = |headers: &[(&str, &str)], body: &[u8]| {
        let whole = response(200, headers, body);
        Server::always(whole[..whole.len() - 9].to_vec())
    };
    let zipped = [("Content-Encoding", "gzip")];
    for (url, expected) in [
        ("http://nowhere.invalid/".to_owned(), Failure::Dns),
        (dead_url(), Failure::Connect),
        (short(&[], RULES.as_bytes()).url("/"), Failure::Read),
        (short(&zipped, &gzip(RULES.as_bytes())).url("/"), Failure::Read),
        (
            Server::always(
                b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n".to_vec(),
            )
            .url("/"),
            Failure::Read,
        ),
        (Server::always(b"hello\r\n\r\n".to_vec()).url("/"), Failure::Read),
        (Server::always(response(200, &zipped, RULES)).url("/"), Failure::Decode),
        (
            Server::always(response(200, &[("Content-Encoding", "zstd")], "x")).url("/"),
            Failure::Decode,
        ),
    ] {
        assert_eq!(failure(&url, Duration::from_secs(600)), Some(expected), "{url}");
    }
}

/// Each step is well within the deadline and all together are past it, however slow the machine.
#[test]
fn one_deadline_covers_every_hop_and_the_body() {
    let step = Duration::from_millis(100);
    let slow_hops = Server::new(move |request| {
        sleep(step);
        redirect(&format!("{}x", request.target))
    });
    let dripping = Server::streaming(move |_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        (0..100).try_for_each(|_| stream.write_all(b"#").map(|()| sleep(step)))
    });
    for server in [slow_hops, dripping] {
        assert_eq!(failure(&server.url("/"), 3 * step), Some(Failure::Timeout));
    }
}

#[test]
fn tls_is_verified_and_a_downgrade_is_recorded() {
    let rcgen::CertifiedKey { cert, signing_key } =
        rcgen::generate_simple_self_signed(["secure.test".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(signing_key.serialize_der());
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = Arc::new(
        rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![cert.der().clone()], key.into())
            .unwrap(),
    );
    let secure = |reply: Vec<u8>| {
        let config = config.clone();
        let server = Server::wrapped(
            move |stream| {
                Box::new(rustls::StreamOwned::new(
                    rustls::ServerConnection::new(config.clone()).unwrap(),
                    stream,
                ))
            },
            move |_, stream| stream.write_all(&reply),
        );
        format!("https://secure.test:{}/no", server.port)
    };
    let trusting = || unfiltered_builder().root_certificate(cert.der().to_vec());

    let url = secure(response(200, &[], RULES));
    let shared_cache = Cache::new(1 << 20);
    let get_failure = |builder: Builder| {
        let checker = builder.cache(shared_cache.clone()).build().unwrap();
        let failure = checker.decide_blocking(&url).evidence().unwrap().failure;
        (failure, checker.fetcher().stats().fetches)
    };
    // A cached TLS failure is retried only by a checker that trusts an additional certificate.
    let other = rcgen::generate_simple_self_signed(["other.test".to_owned()]).unwrap().cert;
    let trusting_other = || unfiltered_builder().root_certificate(other.der().to_vec());
    assert_eq!(get_failure(unfiltered_builder()), (Some(Failure::Tls), 1));
    assert_eq!(get_failure(trusting_other()), (Some(Failure::Tls), 1));
    assert_eq!(get_failure(trusting_other()), (Some(Failure::Tls), 0));
    assert_eq!(get_failure(trusting()), (None, 1));
    assert_eq!(trusting().build().unwrap().decide_blocking(&url).line(), Some(2));
    assert_eq!(
        unfiltered_builder().build().unwrap().decide_blocking(&url).evidence().unwrap().failure,
        Some(Failure::Tls)
    );
    assert_eq!(
        trusting()
            .build()
            .unwrap()
            .decide_blocking(url.replace("secure", "other"))
            .evidence()
            .unwrap()
            .failure,
        Some(Failure::Tls)
    );

    let url = secure(redirect(&Server::serving(RULES).url("/robots.txt")));
    let followed = trusting().build().unwrap().decide_blocking(&url);
    assert_eq!((followed.line(), followed.evidence().unwrap().downgraded), (Some(2), true));
    assert_eq!(
        trusting().allow_downgrade(false).build().unwrap().decide_blocking(&url).source(),
        Source::Refused
    );
    assert_eq!(
        trusting().policy(Ruleset::Conservative).build().unwrap().decide_blocking(&url).source(),
        Source::FetchUnknown
    );
}
