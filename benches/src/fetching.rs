//! The checker and its cache, against servers on loopback.

use std::time::{Duration, Instant, SystemTime};

use halldyll_robots::{RobotsChecker, RobotsConfig};
use maycrawl::policy::Evidence;
use maycrawl::{Checker, Rules, Url};

use crate::libraries::{AGENT, Library};
use crate::measure::{Job, job, race, show};
use crate::server::{Server, response};
use crate::{command, heap, synthetic};

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

pub fn run() {
    println!("| Fetching | Result |\n|---|---|");
    cached();
    many_origins();
    million_origins();
}

fn cached() {
    let site = synthetic::site(30, 4);
    let server = Server::always(response(200, &[("Content-Type", "text/plain")], &site.body));
    let urls: Vec<String> = site
        .urls
        .iter()
        .map(|url| url.replace("https://www.example.org", &server.url("")))
        .collect();
    let parsed: Vec<Url> = urls.iter().map(|url| url.parse().unwrap()).collect();
    let (rules, checker) =
        (Rules::compile(&site), Checker::builder(AGENT).allow_private(true).build().unwrap());
    let peer =
        RobotsChecker::new(RobotsConfig { user_agent: AGENT.into(), ..RobotsConfig::default() });
    let ours = async |rounds: usize| {
        for url in urls.iter().cycle().take(rounds * urls.len()) {
            std::hint::black_box(checker.decide(url).await.is_allowed());
        }
    };
    let theirs = async || {
        for url in &parsed {
            std::hint::black_box(peer.is_allowed(url).await.allowed);
        }
    };
    let driver = runtime();
    let [plain, cached, halldyll] = race(
        urls.len(),
        [
            job(|| rules.count_allowed(&urls)),
            job(|| driver.block_on(ours(1))),
            job(|| driver.block_on(theirs())),
        ],
    );
    assert_eq!(server.hits(), 2, "each checker fetches once");
    println!(
        "| Cached `Checker::decide` | {}, which is {} more than `Rules::decide` |",
        show(cached),
        show(cached - plain)
    );
    println!(
        "| halldyll-robots' cached check, given a parsed URL | {} ({:.1}x) |",
        show(halldyll),
        halldyll / cached
    );

    fn on_threads(threads: usize, work: &(impl Fn() + Sync)) -> Job<'_> {
        job(move || std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work)))))
    }
    let (checking, deciding) = (
        || runtime().block_on(ours(100)),
        || (0..200).for_each(|_| _ = std::hint::black_box(rules.count_allowed(&urls))),
    );
    let [one, two, plain_one, plain_two] = race(
        1,
        [
            on_threads(1, &checking),
            on_threads(2, &checking),
            on_threads(1, &deciding),
            on_threads(2, &deciding),
        ],
    );
    println!(
        "| Two threads on one origin | {:.2}x the throughput of one; \
         `Rules::decide`, which shares nothing, gets {:.2}x |",
        2.0 * one / two,
        2.0 * plain_one / plain_two
    );
}

fn many_origins() {
    let slow = |delay| {
        Server::new(move |_| {
            std::thread::sleep(delay);
            response(200, &[], "User-agent: *\nDisallow: /1")
        })
    };
    let servers: Vec<Server> = (0..2000).map(|_| slow(Duration::from_millis(50))).collect();
    let urls: Vec<String> = (0..100_000).map(|n| servers[n % 2000].url(&format!("/{n}"))).collect();
    let requests = || servers.iter().map(Server::hits).sum::<usize>();

    let start = Instant::now();
    let used = heap::measure(|| {
        Checker::builder(AGENT).allow_private(true).build().unwrap().decide_all_blocking(&urls)
    });
    let (time, first) = (start.elapsed(), requests());
    println!(
        "| 100,000 URLs over 2,000 origins that take 50 ms: `decide_all` \
         | {time:.2?}, {first} requests, {:.0} MB of heap |",
        used.peak / 1e6
    );

    let check = |urls: &[String]| {
        let (list, start) = (command::scratch("origins.txt", urls.join("\n")), Instant::now());
        let memory = command::peak_memory(&[
            "check",
            "--urls",
            &list,
            "--allow-private",
            "--timeout",
            "2",
            "--format",
            "csv",
        ]);
        (start.elapsed(), memory)
    };
    let (time, memory) = check(&urls);
    println!(
        "| The same through `maycrawl check` | {time:.2?}, {} requests, {memory} resident |",
        requests() - first
    );
    let hanging = slow(Duration::from_secs(30));
    let with_hanging: Vec<String> =
        urls.chunks(100).flat_map(|chunk| [chunk, &[hanging.url("/")]].concat()).collect();
    println!(
        "| The same with 1,000 more URLs on an origin that hangs, and `--timeout 2` | {:.2?} |",
        check(&with_hanging).0
    );
}

fn million_origins() {
    let (body, budget) = (synthetic::site(12, 5).body, 64 << 20);
    let used = heap::measure(|| {
        let checker = Checker::builder(AGENT).cache_bytes(budget).build().unwrap();
        for url in (0..1_000_000).map(|n| format!("https://site-{n}.example/")) {
            checker.supply(&url, Evidence::supplied(&body, SystemTime::now())).unwrap();
            assert!(checker.decide_cached(&url).is_some());
        }
    });
    println!(
        "| A million origins under a budget of 64 MiB | {:.1} MiB of heap at the peak |",
        used.peak / f64::from(1 << 20)
    );
}
