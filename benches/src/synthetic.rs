//! Seeded sites that have nothing to do with the corpora, which the index was tuned on.

use fastrand::Rng;

use crate::corpus::Site;

fn word(rng: &mut Rng) -> String {
    (0..rng.usize(3..=6)).map(|_| rng.lowercase()).collect()
}

/// One rule in eight has a wildcard, and one URL in four is near a rule.
pub fn site(rules: usize, seed: u64) -> Site {
    let mut rng = Rng::with_seed(seed);
    let sections: Vec<String> = (0..20).map(|_| word(&mut rng)).collect();
    let patterns: Vec<String> = (0..rules)
        .map(|_| match (rng.u8(..16), &sections[rng.usize(..20)], word(&mut rng)) {
            (0, _, name) => format!("/*?{name}="),
            (1, _, name) => format!("/*/{name}/*.pdf$"),
            (_, section, name) => format!("/{section}/{name}{}", rng.u16(..100)),
        })
        .collect();
    around(&patterns, &sections, 2000, &mut rng)
}

fn around(patterns: &[String], sections: &[String], urls: usize, rng: &mut Rng) -> Site {
    let line =
        |pattern| format!("{}: {pattern}\n", if rng.u8(..8) == 0 { "Allow" } else { "Disallow" });
    let lines: String = patterns.iter().map(line).collect();
    let paths = (0..urls).map(|_| match rng.u8(..4) {
        0 => patterns[rng.usize(..patterns.len())].replace('*', "en").replace('$', ""),
        _ => {
            let section = &sections[rng.usize(..sections.len())];
            format!("/{section}/{}-{}-{}?id={}", word(rng), word(rng), word(rng), rng.u16(..))
        }
    });
    Site::new(format!("User-agent: *\n{lines}"), paths.map(url).collect())
}

fn url(path: String) -> String {
    format!("https://www.example.org{path}")
}

/// What the rules of real large files look like.
#[derive(Clone, Copy)]
pub enum Shape {
    /// Single pages, as a newspaper takes them down.
    Pages,
    /// Under one long prefix, as a wiki has them.
    OnePrefix,
    /// `/*/tree/`, as a code host has them.
    Segments,
    /// `/*?sort=`, as a shop has them.
    Parameters,
    Mixed,
}

impl Shape {
    pub const ALL: [Self; 5] =
        [Self::Pages, Self::OnePrefix, Self::Segments, Self::Parameters, Self::Mixed];

    pub fn name(self) -> &'static str {
        ["pages", "one prefix", "`/*/tree/`", "`/*?sort=`", "mixed"][self as usize]
    }
}

pub fn shaped(shape: Shape, rules: usize) -> Site {
    let mut rng = Rng::with_seed(rules as u64);
    let mut sections: Vec<String> = (0..20).map(|_| word(&mut rng)).collect();
    if let Shape::OnePrefix = shape {
        sections = vec!["wiki/Project:Requests_for_comment".to_owned(), "wiki".to_owned()];
    }
    let pattern = |_| {
        let (name, section) = (word(&mut rng), &sections[rng.usize(..sections.len())]);
        match if let Shape::Mixed = shape { Shape::ALL[rng.usize(..4)] } else { shape } {
            Shape::Pages => {
                format!("/{section}/{}/{name}-{}.html", rng.u16(2000..2027), word(&mut rng))
            }
            Shape::OnePrefix => format!("/{}/{name}", sections[0]),
            Shape::Segments => format!("/*/{name}/"),
            _ => format!("/*{}{name}=", ["?", "&", "?*"][rng.usize(..3)]),
        }
    };
    let patterns: Vec<String> = (0..rules).map(pattern).collect();
    around(&patterns, &sections, 500, &mut rng)
}

/// 8,000 rules that a backtracking matcher never gets through, and one path of 2,000 `a`.
pub fn many_stars() -> Site {
    let rules: String =
        (0..8000).map(|n| format!("Disallow: /{}*b{n}\n", "*a".repeat(20))).collect();
    Site::new(format!("User-agent: *\n{rules}"), vec![url(format!("/{}", "a".repeat(2000)))])
}

/// 20,000 rules with no two literal bytes side by side, and random paths of this length. Nothing in
/// a rule or a path tells at a glance whether it matches.
pub fn single_bytes(length: usize, urls: usize) -> Site {
    let mut rng = Rng::with_seed(1);
    let mut rule = |_| {
        format!(
            "Disallow: /*{}*{}*{}\n",
            rng.alphanumeric(),
            rng.alphanumeric(),
            rng.alphanumeric()
        )
    };
    let rules: String = (0..20_000).map(&mut rule).collect();
    let mut path = |_| format!("/{}", (0..length).map(|_| rng.lowercase()).collect::<String>());
    Site::new(format!("User-agent: *\n{rules}"), (0..urls).map(&mut path).map(url).collect())
}

/// A dozen rules, and 20,000 in just under 500 KB.
pub fn small_and_large() -> [Site; 2] {
    [site(12, 1), site(20_000, 2)]
}
