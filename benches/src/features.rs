//! Each feature through Rust and through C, on a small and a large synthetic site.

use maycrawl::google::{self, Matcher};
use maycrawl::lint::Report;
use maycrawl::{Engine, Robots, Rules, report};

use crate::c_abi::{self, CRules};
use crate::corpus::{self, Site, url_count};
use crate::libraries::{AGENT, FastMatcher, FastPlain, Library};
use crate::measure::{job, race, show};
use crate::synthetic;
use crate::workloads::{compiled, crawl, one_shot};

/// Rust, then C, then the peers, as far as there are any.
fn row(name: &str, times: &[f64]) {
    let peer = times.iter().skip(2).copied().reduce(f64::min);
    let peer = peer.map(|peer| format!("{} ({:.1}x)", show(peer), peer / times[0]));
    println!(
        "| {name} | {} | {} | {} |",
        show(times[0]),
        times.get(1).copied().map(show).unwrap_or_default(),
        peer.unwrap_or_default()
    );
}

pub fn run() {
    println!("| Feature | Rust | C | Faster peer |\n|---|--:|--:|--:|");
    for (size, site) in ["small", "large"].into_iter().zip(synthetic::small_and_large()) {
        deciding(size, &site);
        reporting(size, &site);
    }

    let sites = corpus::load("crawl");
    let with = |engine: Engine| {
        let sites = &sites;
        job(move || {
            sites
                .iter()
                .map(|site| {
                    Robots::parse(&site.body)
                        .rules_for(engine.main_crawler(), engine)
                        .unwrap()
                        .count_allowed(&site.urls)
                })
                .sum::<usize>()
        })
    };
    let [google, in_c, others @ ..] = race(
        url_count(&sites),
        [
            crawl::<Rules>(&sites),
            crawl::<CRules>(&sites),
            with(Engine::Rfc9309),
            with(Engine::Yandex),
            with(Engine::Bing),
        ],
    );
    println!(
        "| crawl corpus, `google`, per URL | {} | {} ({:.2}x Rust) | |",
        show(google),
        show(in_c),
        in_c / google
    );
    for (engine, time) in Engine::ALL[1..].iter().zip(others) {
        println!(
            "| crawl corpus, `{engine}`, per URL | {} ({:.2}x `google`) | | |",
            show(time),
            time / google
        );
    }

    let [large, huge] = [20_000, 200_000].map(|rules| synthetic::site(rules, 3).body);
    let [once, tenfold] = race(
        1,
        [&large, &huge].map(|body| {
            job(move || Matcher::default().one_agent_allowed_by_robots(body, AGENT, "/a"))
        }),
    );
    println!(
        "| exact one-shot, 5 MB against 500 KB | {} ({:.1}x) | | |",
        show(tenfold),
        tenfold / once
    );
}

fn deciding(size: &str, site: &Site) {
    // The peers need milliseconds for each URL of the large file, so all get fewer there.
    let site = Site {
        urls: site.urls[..if size == "large" { 200 } else { 2000 }].to_vec(),
        ..site.clone()
    };
    let (body, urls, one) = (&site.body, &site.urls, std::slice::from_ref(&site));
    let many = vec![site.clone(); if size == "large" { 1 } else { 200 }];
    let parsing = [
        one_shot::<Rules>(&many),
        one_shot::<CRules>(&many),
        one_shot::<FastPlain>(&many),
        one_shot::<robotxt::Robots>(&many),
    ];
    row(&format!("parse and first URL, {size}"), &race(many.len(), parsing));
    let deciding = [
        compiled::<Rules>(one),
        compiled::<CRules>(one),
        compiled::<FastPlain>(one),
        compiled::<FastMatcher>(one),
    ];
    row(&format!("decide, {size}"), &race(urls.len(), deciding));
    let (rust, c) = (Rules::compile(&site), CRules::compile(&site));
    row(
        &format!("batch, per URL, {size}"),
        &race(urls.len(), [job(|| rust.decide_all(urls).len()), job(|| c.decide_all(urls))]),
    );
    let (rust, c) = (google::rules(body, &[AGENT]), CRules::exact(body));
    row(
        &format!("exact decide, {size}"),
        &race(urls.len(), [job(|| rust.count_allowed(urls)), job(|| c.count_allowed(urls))]),
    );
    // Yandex decides nothing for a file of over 2,048 rules.
    for &engine in
        Engine::ALL[1..].iter().filter(|&&engine| engine != Engine::Yandex || size == "small")
    {
        let (rust, c) = (
            Robots::parse(body).rules_for(engine.main_crawler(), engine).unwrap(),
            CRules::new(body, engine, engine.main_crawler()),
        );
        row(
            &format!("`{engine}` decide, {size}"),
            &race(urls.len(), [job(|| rust.count_allowed(urls)), job(|| c.count_allowed(urls))]),
        );
    }
}

fn reporting(size: &str, site: &Site) {
    let parse = || Robots::parse(&site.body);
    let edited = String::from_utf8_lossy(&site.body).replacen("Disallow", "Allow", 5);
    row(
        &format!("lint, {size}"),
        &race(1, [job(|| Report::new(&parse())), job(|| c_abi::lint(&site.body))]),
    );
    let explain = || {
        let robots = parse();
        (
            report::explain_lines(&robots).len(),
            report::explain_url(&robots, AGENT, Engine::Google, &site.urls[0]).unwrap().reason(),
        )
    };
    row(&format!("explain, {size}"), &race(1, [job(explain)]));
    row(
        &format!("diff, {size}"),
        &race(
            1,
            [job(|| {
                report::Diff::new(&parse(), &Robots::parse(&edited), Engine::Google, &[])
                    .unwrap()
                    .examples()
                    .len()
            })],
        ),
    );
    row(
        &format!("agents, {size}"),
        &race(1, [job(|| report::agents::<&str>(&parse(), Engine::Google, &[]))]),
    );
}
