//! The headline workloads, with the peers in the same run.

use std::hint::black_box;

use fastrand::Rng;
use maycrawl::google::Matcher;
use maycrawl::{Engine, Query, Robots, Rules};

use crate::corpus::{self, Site, url_count};
use crate::libraries::{AGENT, Library, Texting, each_library};
use crate::measure::{Job, job, race, show};
use crate::synthetic::{self, Shape};

const FRONTIER_SITES: usize = 50_000;
const FRONTIER_URLS: usize = 200_000;
const TWELVE_AGENTS: [&str; 12] = [
    AGENT,
    "GPTBot",
    "CCBot",
    "ClaudeBot",
    "anthropic-ai",
    "Google-Extended",
    "Applebot-Extended",
    "Bytespider",
    "Amazonbot",
    "meta-externalagent",
    "PerplexityBot",
    "bingbot",
];

pub fn crawl<L: Library>(sites: &[Site]) -> Job<'_> {
    job(|| sites.iter().map(|site| L::parse_and_count(site, &site.urls)).sum::<usize>())
}

pub fn one_shot<L: Library>(sites: &[Site]) -> Job<'_> {
    job(|| sites.iter().map(|site| L::parse_and_count(site, &site.urls[..1])).sum::<usize>())
}

pub fn compiled<L: Library + 'static>(sites: &[Site]) -> Job<'_> {
    let compiled: Vec<L> = sites.iter().map(L::compile).collect();
    job(move || {
        compiled
            .iter()
            .zip(sites)
            .map(|(rules, site)| rules.count_allowed(&site.urls))
            .sum::<usize>()
    })
}

/// Each site is compiled on its own, though the corpus's files come round many times.
fn frontier<'a, L: Library + 'static>(sites: &[Site], urls: &'a [(usize, String)]) -> Job<'a> {
    let compiled: Vec<L> = sites.iter().cycle().take(FRONTIER_SITES).map(L::compile).collect();
    job(move || urls.iter().filter(|(site, url)| compiled[*site].allows(url)).count())
}

fn frontier_urls(sites: &[Site]) -> Vec<(usize, String)> {
    let mut rng = Rng::with_seed(1);
    let url = |_| {
        let site = rng.usize(..FRONTIER_SITES);
        (site, rng.choice(&sites[site % sites.len()].urls).unwrap().clone())
    };
    (0..FRONTIER_URLS).map(url).collect()
}

fn memory<L: Library>(sites: &[Site]) -> f64 {
    let mut kept = Vec::with_capacity(sites.len());
    let used = crate::heap::measure(|| {
        for site in sites {
            let rules = L::compile(site);
            black_box(rules.count_allowed(&site.urls));
            kept.push(rules);
        }
    });
    used.kept / sites.len() as f64
}

fn row(name: &str, [ours, plain, matcher, texting, robotxt]: [f64; 5], target: &str) {
    let fast = plain.min(matcher);
    let ratio = fast.min(texting).min(robotxt) / ours;
    let times = [ours, fast, texting, robotxt].map(show).join(" | ");
    println!("| {name} | {times} | {ratio:.1}x | {target} |");
}

/// `only` picks the workloads whose names start with it.
pub fn run(only: &str) {
    let (sites, files) = (corpus::load("crawl"), corpus::load("files"));
    let is_selected = |name: &str| name.starts_with(only);
    println!(
        "| Workload | maycrawl | fast-robots | texting_robots | robotxt | Ratio | Target |\n\
         |---|--:|--:|--:|--:|--:|--:|"
    );
    if is_selected("crawl") {
        row("crawl", race(url_count(&sites), each_library!(crawl(&sites))), "10x");
    }
    if is_selected("one-shot") {
        one_shot_rows(&files);
    }
    if is_selected("large") {
        large_rows(&files);
    }
    if is_selected("hostile") {
        hostile_rows();
    }
    if is_selected("frontier") {
        let urls = frontier_urls(&sites);
        row("frontier", race(urls.len(), each_library!(frontier(&sites, &urls))), "4x");
    }
    if is_selected("memory") {
        let [ours, texting, robotxt] =
            [memory::<Rules>, memory::<Texting>, memory::<robotxt::Robots>].map(|of| of(&sites));
        let ratio = texting.min(robotxt) / ours;
        println!(
            "| memory | {ours:.0} B | | {texting:.0} B | {robotxt:.0} B | {ratio:.1}x | 1.9x |"
        );
    }
    if is_selected("variants") {
        variant_rows(&sites);
    }
}

fn one_shot_rows(files: &[Site]) {
    let allows = |site: &&Site| {
        Matcher::default().one_agent_allowed_by_robots(&site.body, AGENT, &site.urls[0])
    };
    let [ours, a, b, c, d] = each_library!(one_shot(files));
    let [ours, drop_in, a, b, c, d] =
        race(files.len(), [ours, job(|| files.iter().filter(allows).count()), a, b, c, d]);
    row("one-shot", [ours, a, b, c, d], "3x");
    row("one-shot, the drop-in's call", [drop_in, a, b, c, d], "4x");
}

fn large_rows(files: &[Site]) {
    let large: Vec<Site> = files.iter().filter(|site| site.urls.len() > 100).cloned().collect();
    row("large", race(url_count(&large), each_library!(compiled(&large))), "4x");
    for shape in Shape::ALL {
        let sites = [100, 500, 5000].map(|rules| synthetic::shaped(shape, rules));
        row(
            &format!("large, {}", shape.name()),
            race(url_count(&sites), each_library!(compiled(&sites))),
            "4x",
        );
    }
}

fn hostile_rows() {
    let site = [synthetic::many_stars()];
    row("hostile", race(1, each_library!(one_shot(&site))), "20x");
    for (name, length, count) in [("short URLs", 40, 20), ("a 64 KB URL", 64_000, 1)] {
        let site = [synthetic::single_bytes(length, count)];
        row(
            &format!("hostile, `/*a*b*c` and {name}"),
            race(count, each_library!(compiled(&site))),
            "",
        );
    }
}

/// The crawl workload with more asked of it.
fn variant_rows(sites: &[Site]) {
    let polite = job(|| {
        let rules =
            |site: &Site| Robots::parse(&site.body).rules_for(AGENT, Engine::Polite).unwrap();
        sites.iter().map(|site| rules(site).count_allowed(&site.urls)).sum::<usize>()
    });
    let query = Query::side_by_side(TWELVE_AGENTS);
    let twelve = job(|| {
        let count = |site: &Site| {
            let answers = query.of_body(&site.body).unwrap();
            let allowed =
                |url| answers.decide(black_box(url)).filter(|one| one.is_allowed()).count();
            site.urls.iter().map(allowed).sum::<usize>()
        };
        sites.iter().map(count).sum::<usize>()
    });
    let [one, twelve, polite] = race(url_count(sites), [crawl::<Rules>(sites), twelve, polite]);
    println!(
        "\n| crawl, for | Time | Of `Googlebot`'s under `google` | Target |\n|---|--:|--:|--:|"
    );
    println!("| twelve agents in one pass | {} | {:.2}x | 2x |", show(twelve), twelve / one);
    println!("| `polite` | {} | {:.2}x | 1.2x |", show(polite), polite / one);
}
