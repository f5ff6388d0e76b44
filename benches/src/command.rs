//! The command, as whole processes whose output is discarded.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use crate::measure::{job, race, show};
use crate::{built, corpus, data, synthetic};

const URLS: usize = 2_000_000;

/// Writes an input file, and gives its path.
pub fn scratch(name: &str, content: impl AsRef<[u8]>) -> String {
    let path = format!("{}/target/{name}", env!("CARGO_MANIFEST_DIR"));
    std::fs::write(&path, content).unwrap();
    path
}

fn command(words: &[&str]) -> Command {
    let mut command = Command::new(built("maycrawl"));
    command.args(words).env("no_proxy", "*").stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn finish(mut child: Child) {
    assert!(matches!(child.wait().unwrap().code(), Some(0 | 1 | 3)));
}

pub fn time(words: &[&str]) -> f64 {
    race(1, [job(|| finish(command(words).spawn().unwrap()))])[0]
}

/// The last high-water mark that Linux showed before the process ended.
pub fn peak_memory(words: &[&str]) -> String {
    let child = command(words).spawn().unwrap();
    let read = || {
        std::thread::sleep(std::time::Duration::from_millis(2));
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
        status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()
    };
    let peak = std::iter::from_fn(read).last();
    finish(child);
    peak.map_or("unknown".to_owned(), |kilobytes| format!("{:.0} MB", kilobytes * 1024.0 / 1e6))
}

fn rate(name: &str, urls: usize, nanoseconds: f64) {
    println!("| {name} | {:.1} million URLs/s |", urls as f64 * 1e3 / nanoseconds);
}

pub fn run() {
    println!("| Command | Result |\n|---|--:|");
    let [small, large] = synthetic::small_and_large();
    let files = [("small", &small), ("large", &large)]
        .map(|(size, site)| (size, scratch(size, &site.body), site));
    let robots = &files[0].1;
    println!(
        "| `check`, one URL | {} |",
        show(time(&["check", "--robots", robots, &small.urls[0]]))
    );
    println!("| `google` | {} |", show(time(&["google", robots, "Googlebot", &small.urls[0]])));

    for (size, robots, site) in &files {
        let list = scratch("list", (site.urls.join("\n") + "\n").repeat(URLS / site.urls.len()));
        for format in ["csv", "jsonl", "text"] {
            rate(
                &format!("`check --format {format}`, {size} file"),
                URLS,
                time(&["check", "--robots", robots, "--urls", &list, "--format", format]),
            );
        }
        let edited =
            scratch("edited", String::from_utf8_lossy(&site.body).replacen("Disallow", "Allow", 5));
        let times = [
            &["lint", robots][..],
            &["explain", robots, &site.urls[0]],
            &["diff", robots, &edited],
            &["agents", robots],
        ]
        .map(|words| show(time(words)));
        println!("| `lint`, `explain`, `diff`, `agents`, {size} file | {} |", times.join(", "));
    }
    lists(robots, &small.urls);
    oracle();
}

fn lists(robots: &str, urls: &[String]) {
    let count = URLS / 4;
    let rows = |row: fn(&String) -> String| {
        urls.iter().map(row).collect::<String>().repeat(count / urls.len())
    };
    let export = format!(
        "Address,Content Type,Status\n{}",
        rows(|url| format!("\"{url}\",\"text/html\",200\n"))
    );
    let utf16: Vec<u8> = format!("\u{feff}{}", export.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let sitemap = format!(
        "<urlset>{}</urlset>",
        rows(|url| format!("<url><loc>{url}</loc><lastmod>2027-01-01</lastmod></url>\n"))
    );
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(sitemap.as_bytes()).unwrap();
    for (name, content) in [
        ("CSV export", export.into_bytes()),
        ("UTF-16 TSV", utf16),
        ("sitemap", sitemap.into_bytes()),
        ("gzipped sitemap", zipped.finish().unwrap()),
    ] {
        rate(
            &format!("`check` of a {name}"),
            count,
            time(&[
                "check",
                "--robots",
                robots,
                "--urls",
                &scratch("list", content),
                "--format",
                "csv",
            ]),
        );
    }
    let memory = [1_000_000, 10_000_000].map(|count| {
        peak_memory(&[
            "check",
            "--robots",
            robots,
            "--urls",
            &scratch("list", (urls.join("\n") + "\n").repeat(count / urls.len())),
        ])
    });
    println!("| Resident memory for one and for ten million URLs | {} |", memory.join(", "));
    scratch("list", "");
}

fn oracle() {
    let mut requests = Vec::new();
    flate2::read::MultiGzDecoder::new(
        std::fs::File::open(data::path("corpus/crawl.jsonl.gz")).unwrap(),
    )
    .read_to_end(&mut requests)
    .unwrap();
    let through_pipes = job(|| {
        let mut child =
            command(&["oracle"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut stdin, mut stdout, requests) =
            (child.stdin.take().unwrap(), child.stdout.take().unwrap(), &requests);
        std::thread::scope(|scope| {
            scope.spawn(move || (0..5).try_for_each(|_| stdin.write_all(requests)).unwrap());
            std::io::copy(&mut stdout, &mut std::io::sink()).unwrap();
        });
        finish(child);
    });
    rate(
        "`oracle` on the crawl corpus, through pipes",
        5 * corpus::url_count(&corpus::load("crawl")),
        race(1, [through_pipes])[0],
    );
}
