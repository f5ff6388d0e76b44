//! `logs` and `audit`, as whole processes.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::command::{peak_memory, scratch, time};
use crate::server::{Server, response};
use crate::synthetic;

const LOG_LINES: usize = 1_000_000;
const SITES: usize = 2000;
const URLS_PER_SITE: usize = 500;

pub fn run() {
    println!("| Job | Result | Target |\n|---|---|---|");
    logs();
    audit();
}

/// Half of the requests come from 20 crawlers, and the others from 2,000 kinds of browser.
fn logs() {
    let [site, _] = synthetic::small_and_large();
    let robots =
        scratch("robots", [&site.body[..], b"\nUser-agent: bingbot\nCrawl-delay: 1\n"].concat());
    let line = |n: usize| {
        let url = &site.urls[n % site.urls.len()];
        let path = &url[url.match_indices('/').nth(2).unwrap().0..];
        let header = match (n % 2, maycrawl::CRAWLERS[n / 2 % 20].token) {
            (0, name) => {
                format!("Mozilla/5.0 (compatible; {name}/2.1; +https://example.com/bot.html)")
            }
            _ => format!(
                "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) \
                 Chrome/130.0.{}.0 Safari/537.36",
                n * n / 7 % 2000
            ),
        };
        let time = format!("{:02}:{:02}:{:02}", n / 72_000, n / 1200 % 60, n / 20 % 60);
        let address = n % 250;
        format!(
            "192.0.2.{address} - - [02/Jan/2027:{time} +0000] \"GET {path} HTTP/1.1\" 200 5120 \"-\" \"{header}\"\n"
        )
    };
    let log = scratch("log", (0..LOG_LINES).map(line).collect::<String>());
    let words = ["logs", &log, "--robots", &robots];
    let ours = time(&words);
    let rate = LOG_LINES as f64 * 1e3 / ours;
    println!(
        "| `logs`, a million lines | {rate:.1} million lines/s, {} | 3 million |",
        peak_memory(&words)
    );

    let start = Instant::now();
    let mut goaccess = Command::new("goaccess");
    goaccess
        .args([&log, "--log-format=COMBINED", "-o", "json"])
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    if goaccess.status().is_ok_and(|status| status.success()) {
        let theirs = start.elapsed();
        let ratio = theirs.as_nanos() as f64 / ours;
        println!("| GoAccess on the same file | {theirs:.1?} ({ratio:.0}x) | 10x |");
    }
    scratch("log", "");
}

fn audit() {
    let site = |_| {
        Server::new(|request| {
            let origin = format!("http://{}", request.header("host").unwrap());
            if request.target == "/robots.txt" {
                return response(
                    200,
                    &[],
                    format!("User-agent: *\nDisallow: /*7$\nSitemap: {origin}/s"),
                );
            }
            let entry = |n| format!("<url><loc>{origin}/products/item-{n}</loc></url>\n");
            let entries: String = (0..URLS_PER_SITE).map(entry).collect();
            response(200, &[], format!("<urlset>{entries}</urlset>"))
        })
    };
    let servers: Vec<Server> = (0..SITES).map(site).collect();
    let homes: Vec<String> = servers.iter().map(|server| server.url("/")).collect();
    let (list, start) = (scratch("list", homes.join("\n")), Instant::now());
    let memory = peak_memory(&["audit", "--urls", &list, "--allow-private", "--format", "jsonl"]);
    let time = start.elapsed();
    assert_eq!(servers.iter().map(Server::hits).sum::<usize>(), 2 * SITES);
    println!(
        "| `audit`, 2,000 sites and a million sitemap URLs | {time:.1?}, {memory} | 10 s, 300 MB |"
    );
}
