//! Commands that fetch, against servers on loopback.

use crate::redis_server::Redis;
use crate::server::{Server, dead_url, redirect, response};
use crate::{command, file, finish, run};

const RULES: &str = "User-agent: *\nDisallow: /no\n";

#[test]
fn a_failed_fetch_is_undecided_unless_a_policy_says_otherwise() {
    let servers =
        [200, 404, 403, 429, 503].map(|status| Server::always(response(status, &[], RULES)));
    let urls = servers.iter().map(|server| server.url("/no\n")).collect::<String>() + &dead_url();
    let output = run(
        "check --urls - --allow-private --agent Googlebot --agent GPTBot --format jsonl",
        &urls,
    );
    let rows: Vec<_> = output
        .assert(3, "6 undecided")
        .fields("source status action")
        .into_iter()
        .step_by(2)
        .collect();
    assert_eq!(
        rows,
        [
            "rule_disallow 200 rules",
            "unavailable_allow 404 allow",
            "fetch_unknown 403 undecided",
            "fetch_unknown 429 undecided",
            "unreachable_disallow 503 outage",
            "fetch_unknown null undecided"
        ]
    );
    assert_eq!(output.fields("robots_url")[0], servers[0].url("/robots.txt"));
    assert!(servers.iter().all(|server| server.hits() == 1
        && server.requests()[0].header("user-agent").unwrap().starts_with("maycrawl/")));
    let output = run("check --urls - --allow-private --policy google --format jsonl", &urls);
    assert_eq!(
        output.assert(1, "").fields("verdict").join(" "),
        "disallowed allowed allowed disallowed disallowed disallowed"
    );
}

#[test]
fn only_command_line_origins_may_be_private() {
    let inner = Server::serving(RULES);
    let outer = Server::always(redirect(&inner.url("/robots.txt")));
    let output = run(
        &format!("check {0} {0} {1} --urls - --format jsonl", inner.url("/no"), outer.url("/no")),
        inner.url("/no"),
    );
    assert_eq!(
        (output.fields("source").join(" ").as_str(), inner.hits()),
        ("rule_disallow rule_disallow refused refused", 1)
    );
    assert!(output.fields("detail")[3].contains("--allow-private"));
}

#[test]
fn a_fetched_file_governs_only_its_origin() {
    let server = Server::serving(RULES);
    let output = run(
        &format!(
            "check --robots {} --user-agent Mine/1 --urls - --format jsonl",
            server.url("/page")
        ),
        format!("{}\n/no\nhttps://example.com/no", server.url("/no")),
    );
    assert_eq!(
        output.assert(3, "").fields("source"),
        ["rule_disallow", "rule_disallow", "other_origin"]
    );
    assert_eq!(
        (server.requests()[0].target.as_str(), server.requests()[0].header("user-agent")),
        ("/robots.txt", Some("Mine/1"))
    );
    run(&format!("explain {} https://example.com/no", server.url("/")), "")
        .assert(2, "does not govern");
    for robots in [String::new(), format!("--robots {}", server.url("/"))] {
        run(&format!("check --exact {robots} {}", server.url("/a/../no")), "").assert(0, "");
    }
}

#[test]
fn an_html_body_gets_a_warning() {
    run(&format!("check {}", Server::serving("<html>").url("/a")), "")
        .assert(0, "/robots.txt: the file is an HTML page");
}

#[test]
fn the_cache_file_serves_the_next_run() {
    let (server, (_guard, cache)) = (Server::serving(RULES), file(""));
    for provenance in ["fetched", "cached"] {
        assert_eq!(
            run(&format!("check {} --cache {cache} --format jsonl", server.url("/no")), "")
                .fields("provenance line"),
            [format!("{provenance} 2")]
        );
    }
    assert_eq!(server.hits(), 1);
    run(
        &format!(
            "check {} --cache {}",
            server.url("/no"),
            file("notes").1.replace(".tmp", "missing/.tmp")
        ),
        "",
    )
    .assert(2, "cannot use the cache file");
}

#[test]
fn the_proxy_variables_are_honoured() {
    let (proxy, site) = (Server::serving(RULES), Server::serving(""));
    let check = || command(&format!("check {}", site.url("/no")));
    finish(check().env("http_proxy", proxy.url("")), "").assert(1, "");
    finish(check().env("http_proxy", proxy.url("")).env("no_proxy", "127.0.0.1"), "").assert(0, "");
    finish(check().env("ALL_PROXY", "htp://u:secret@proxy"), "").assert(3, "");
    assert_eq!((proxy.hits(), site.hits()), (1, 1));
}

#[test]
fn index_expansion_continues_after_a_failed_sitemap() {
    let server = Server::new(|request| match request.target.as_str() {
        "/robots.txt" => response(200, &[], RULES),
        "/gone.xml" => response(500, &[], ""),
        name => response(
            200,
            &[],
            format!(
                "<urlset><url><loc>http://{}{name}</loc></url></urlset>",
                request.header("host").unwrap()
            ),
        ),
    });
    let entries = ["/a.xml", "/gone.xml", "/no.xml"]
        .map(|path| format!("<sitemap><loc>{}</loc></sitemap>", server.url(path)));
    let index = format!("<sitemapindex>{}</sitemapindex>", entries.concat());
    run("check --urls -", &index).assert(2, "--allow-private");
    run("check --urls - --robots examples/robots.txt", &index).assert(2, "is a sitemap index");
    assert_eq!(server.hits(), 0);
    assert_eq!(
        run("check --urls - --allow-private --format jsonl", &index)
            .assert(2, "gone.xml: HTTP 500")
            .fields("verdict"),
        ["allowed", "disallowed"]
    );
}

#[test]
fn the_other_commands_fetch_once_for_each_origin() {
    let [healthy, missing, broken] = [200, 404, 503]
        .map(|status| Server::always(response(status, &[], "User-agent: *\nDisallow: /\n")));
    let output = run(
        &format!(
            "lint {} {} {} {} --format jsonl",
            healthy.url("/a"),
            healthy.url("/b"),
            missing.url("/"),
            broken.url("/")
        ),
        "",
    );
    assert_eq!(
        (output.assert(1, "not-validated").fields("code").join(" ").as_str(), healthy.hits()),
        ("site-blocked file-missing fetch-failed", 1)
    );
    run(&format!("diff {} {}", missing.url("/"), healthy.url("/")), "")
        .assert(1, "everything is allowed");
    run(&format!("agents {}", broken.url("/")), "").assert(0, "(HTTP 503) gives no rules");
    for command in ["agents", "explain"] {
        run(&format!("{command} {}", dead_url()), "").assert(3, "nothing is decided");
    }
}

#[test]
fn exact_reads_a_large_file_whole_from_disk_and_from_the_network() {
    let body = format!("User-agent: *\n{}Disallow: /no\n", "#\n".repeat(300_000));
    let server = Server::serving(&body);
    let (_guard, path) = file(&body);
    for robots in [format!("--robots {path}"), format!("--robots {}", server.url("/")), "".into()] {
        let check = format!("check {robots} {} --format jsonl", server.url("/no"));
        assert_eq!(run(&format!("{check} --exact"), "").fields("line"), ["300002"], "{robots}");
        assert_eq!(run(&check, "").fields("source"), ["default_allow"], "{robots}");
    }
}

#[test]
#[ignore = "needs MAYCRAWL_DATA"]
fn real_responses_get_their_verdicts() {
    use base64::prelude::{BASE64_STANDARD, Engine as _};
    let directory = std::env::var("MAYCRAWL_DATA").expect("set MAYCRAWL_DATA");
    let cases = std::fs::read_to_string(format!("{directory}/cases/responses.jsonl")).unwrap();
    assert!(!cases.is_empty());
    for line in cases.lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let reply = BASE64_STANDARD.decode(case["response_base64"].as_str().unwrap()).unwrap();
        let output = run(&format!("check {} --format jsonl", Server::always(reply).url("/x")), "");
        let verdict = output.fields("verdict").remove(0).into();
        assert!(
            case["verdicts"].as_array().unwrap().contains(&verdict),
            "{}: {output:?}",
            case["id"]
        );
    }
}

#[test]
#[ignore = "needs redis-server"]
fn runs_share_redis_and_never_show_its_password() {
    let mut redis = Redis::with(&["--port", "PORT", "--requirepass", "hunter2"]);
    let server = Server::serving(RULES);
    let url = redis.url().replace("//", "//:hunter2@");
    let check = |cache: &str| {
        let arguments = format!("check {} --format jsonl", server.url("/no"));
        let output = finish(command(&arguments).env("MAYCRAWL_CACHE", cache), "");
        assert!(!format!("{output:?}").contains("hunter"), "{output:?}");
        output
    };
    assert_eq!(check(&url).assert(1, "").fields("provenance"), ["fetched"]);
    assert_eq!(check(&url).assert(1, "").fields("provenance"), ["cached"]);
    check(&url.replace("hunter2", "hunter3")).assert(2, "password");
    let help = finish(command("check --help").env("MAYCRAWL_CACHE", &url), "");
    assert!(!help.out.contains("hunter"));

    redis.kill();
    assert_eq!(check(&url).assert(1, "memory cache only").fields("provenance"), ["fetched"]);
}

#[test]
fn diff_revalidates_cached_files_and_an_empty_variable_disables_the_cache() {
    let (body, _) = file(RULES);
    let path = body.to_path_buf();
    let server = Server::new(move |_| response(200, &[], std::fs::read(&path).unwrap()));
    let (directory, (_guard, old)) = (tempfile::tempdir().unwrap(), file(RULES));
    let arguments = format!("diff {old} {}", server.url(""));
    let diff =
        |cache: &std::path::Path| finish(command(&arguments).env("MAYCRAWL_CACHE", cache), "");
    diff("".as_ref()).assert(0, "no change");
    diff(&directory.path().join("cache")).assert(0, "no change");
    std::fs::write(&body, "").unwrap();
    diff(&directory.path().join("cache")).assert(1, "1 changed verdict");
}
