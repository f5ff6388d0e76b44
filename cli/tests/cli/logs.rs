//! `run_logs`.

use crate::{file, run};

fn format_line(second: u32, path: &str, header: &str) -> String {
    format!(
        "::1 - - [02/Jan/2027:10:00:{second:02} +0000] \"GET {path} HTTP/1.1\" 200 1 \"-\" \"{header}\"\n"
    )
}

fn run_logs(robots: &str, options: &str, log: &str) -> crate::Run {
    let (_guard, robots) = file(robots);
    run(&format!("logs - --robots {robots} --format jsonl {options}"), log)
}

#[test]
fn browsers_and_robots_txt_requests_are_not_violations() {
    let chrome = "Mozilla/5.0 (Linux; Android 9; CUBOT X19) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0";
    let browsers = [
        &*format!("{chrome} Mobile Safari/537.36"),
        &format!("{chrome} YaBrowser/24.1 Safari/537.36"),
        &format!("{chrome} Mobile Safari/537.36 Instagram 312.0"),
        "Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Trident/4.0; SLCC2)",
        "-",
    ];
    let mut log: String = browsers.iter().map(|header| format_line(0, "/a", header)).collect();
    log += &format_line(
        0,
        "/robots.txt",
        &format!("{chrome} Safari/537.36 (compatible; googlebot/2.1)"),
    );
    let output = run_logs("User-agent: *\nDisallow: /", "", &log);
    output.assert(0, "5 of them from browsers").assert(0, "anyone can forge");
    assert_eq!(
        output.fields("agent requests disallowed fetched_robots_txt"),
        ["Googlebot 1 0 true"]
    );
}

#[test]
fn delay_violations_account_for_timestamp_precision() {
    let log: String = [0, 1, 3, 5, 5].map(|second| format_line(second, "/a", "FooBot/1")).concat();
    let robots = "User-agent: FooBot\nCrawl-delay: 2\nUser-agent: BarBot\nAllow: /";
    let output = run_logs(robots, "", &(log.clone() + &log.replace("Foo", "Bar")));
    assert_eq!(
        output.assert(1, "").fields("agent delay too_soon"),
        ["FooBot 2 2", "BarBot null null"]
    );
}

#[test]
fn counts_span_chunks_and_unreadable_lines_are_undecided() {
    let log = format_line(0, "//a", "FooBot/1").repeat(20_000) + "oops\n";
    let output = run_logs("User-agent: *\nCrawl-delay: 1\nDisallow: //", "", &log);
    assert_eq!(
        output
            .assert(1, "the first on line 20001")
            .fields("disallowed too_soon top_rules examples"),
        ["20000 19999 line 3: Disallow: // (20000) //a"]
    );
    run_logs("", "", &log).assert(3, "1 more unreadable");
    run_logs("", "", "oops").assert(2, "no request could be read");
}

#[test]
fn the_host_option_filters_requests() {
    let log = format!(
        "a.example:80 {}b.example:80 {}",
        format_line(0, "/a", "FooBot"),
        format_line(0, "/b", "FooBot")
    );
    let robots = "User-agent: *\nDisallow: /b";
    run_logs(robots, "", &log).assert(1, "several hosts");
    run_logs(robots, "--host A.example", &log).assert(0, "1 more to other hosts");
    run_logs(robots, "--host c.example", &log).assert(2, "a host other than");
}

#[test]
fn text_columns_are_aligned_by_display_width() {
    let log = format_line(0, "/a", "日本語Bot/1") + &format_line(0, "/a", "FooBot/1");
    let output = run("logs - --robots examples/robots.txt", log);
    for expected in ["agent      requests", "日本語Bot  1", "FooBot     1"] {
        assert!(output.out.lines().any(|line| line.starts_with(expected)), "{output:?}");
    }
}
