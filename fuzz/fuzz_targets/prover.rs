//! The prover against the matcher: a witness has the verdicts that were asked for, and no URL
//! refutes a proof. The first byte picks the engines, and a NUL parts the two files.
#![no_main]

use maycrawl::prover::{Answer, Prover};
use maycrawl::{Engine, Robots, Verdict};

fn agent_of(engine: Engine) -> &'static str {
    match engine {
        Engine::Bing => "bingbot",
        Engine::Yandex => "YandexBot",
        _ => "a",
    }
}

/// URLs that lie near the rules of `text`: each value with its `*` filled in, alone and with each
/// other value after it.
fn probes(text: &str) -> Vec<String> {
    let values = text.split(['\n', '\0']).filter_map(|line| Some(line.split_once(':')?.1.trim()));
    let values: Vec<&str> = values.take(8).chain([""]).collect();
    let mut urls = Vec::new();
    for first in &values {
        for second in &values {
            for filler in ["", "x", second] {
                let path = format!("{first}{second}").replace('*', filler).replace('$', "");
                urls.push(format!("https://example.com/{}", path.trim_start_matches('/')));
            }
        }
    }
    urls
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, input)) = input.split_first() else { return };
    let mut files = input.splitn(2, |&byte| byte == 0);
    let [one, other] = [choice & 15, choice >> 4].map(|engine| {
        let engine = Engine::ALL[usize::from(engine) % Engine::ALL.len()];
        let body = [b"user-agent: *\n", files.next().unwrap_or_default()].concat();
        Robots::parse(body).rules_for(agent_of(engine), engine).unwrap()
    });
    let is_parted = |url: &str| {
        (one.decide(url).verdict(), other.decide(url).verdict())
            == (Verdict::Allowed, Verdict::Disallowed)
    };
    let expected = [(&one, Verdict::Allowed), (&other, Verdict::Disallowed)];
    match Prover::new().find("/*", &expected).unwrap() {
        Answer::Witness(path) => {
            assert!(is_parted(&format!("https://example.com{path}")), "{path}")
        }
        Answer::None => {
            for url in probes(&String::from_utf8_lossy(input)) {
                // A `*` never stands for this path.
                assert!(!is_parted(&url) || url.contains("robots"), "{url}");
            }
        }
        _ => {}
    }
});
