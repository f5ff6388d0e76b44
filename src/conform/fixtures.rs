//! Fragments for generated files. Each list mixes text that Google accepts with near misses.

pub const AGENTS: [&str; 3] = ["FooBot", "BarBot", "Foo-Bot_x"];

pub const BYTE_ORDER_MARKS: &[&[u8]] = &[
    b"\xEF\xBB\xBF",
    b"\xEF\xBB\xBF",
    b"\xEF\xBB",
    b"\xEF",
    b"\xEF\x11\xBF",
    b"\xEF\xBF",
    b"\xEF\xEF",
    b"\xEF\xBB\xBF\xEF\xBB\xBF",
];

/// `NAME` stands for an agent or for `*`.
#[rustfmt::skip]
pub const NAME_VARIANTS: &[&str] = &[
    "NAME/2.1", "NAME x", "NAME\tx", "NAME\x0bx", "NAME\x0cx", "NAME2", "NAME.x", "NAME-News",
    "NAME_", "NAME-", "NAME*", "NAMEé", "NAME;", "NAME:", "NAME, FooBot", "NAME FooBot", "NAME *",
    "*NAME", "xNAME", "2NAME", "\"NAME\"", "x (NAME)", "Foo", "Bot", "", "123",
];

pub const USER_AGENT_TYPOS: &[&str] = &[
    "Useragent",
    "User agent",
    "Useragents",
    "User agents",
    "User-agents",
    "User-agent x",
    "User_agent",
    "User  agent",
    "User\tagent",
    "User-agen",
    "X-User-agent",
];
pub const ALLOW_TYPOS: &[&str] = &["Allowed", "Allow me", "Allow2", "Alow", "Allo", "X-Allow"];
#[rustfmt::skip]
pub const DISALLOW_TYPOS: &[&str] = &[
    "Dissallow", "Dissalow", "Disalow", "Diasllow", "Disallaw", "Disallowed", "Disalowed",
    "Disallow all", "Dislow", "Disallo", "Dis-allow", "Disalllow", "X-Disallow",
];

/// Other languages trim or split at the last four too.
pub const SPACES: &[&str] =
    &[" ", " ", "\t", "\t", "  ", " \t", "\x0c", "\x0b", "\x1c", "\x1f", "\u{85}", "\u{a0}"];
pub const SPACED_COLONS: &[&str] =
    &[":", " : ", ":\t", "\t:  ", ":\x0b", ":\x0c", "\x0b:", ":\u{a0}"];
pub const OTHER_SEPARATORS: &[&str] =
    &[" ", " ", "\t", "\t", "  ", " \t", "\x0c", "\x0b", " \x0c", "=", "::", ""];

pub const COMMENTS: &[&str] = &[" # note", "#a", "#", "\t#", " #: /b", "#a#b", "#a b"];
pub const COMMENT_LINES: &[&str] = &[
    "# note",
    "#",
    "#Disallow: /",
    "#User-agent: *",
    "  ## a: b",
    "#\x0cDisallow: /",
    "#\x0bDisallow: /",
    "#\u{85}Disallow: /",
    "#\u{2028}Disallow: /",
];
pub const JUNK_LINES: &[&str] = &[
    "<p>",
    "keep out please",
    ":",
    ": a",
    "two words",
    "Disallow",
    "Allow",
    "User-agent",
    "Disallow /a /b",
    "User-agent FooBot x",
    "User agent FooBot",
    ": Disallow: /",
];
pub const OTHER_RECORDS: &[(&str, &str)] = &[
    ("Crawl-delay", "5"),
    ("Sitemap", "https://example.com/é%aa.xml"),
    ("Site-map", "/s"),
    ("Sitemap", ""),
    ("Host", "example.com"),
    ("Foo", "é%aa"),
    ("Noindex", ""),
    ("Noindex", "/"),
];

pub const PATTERN_PREFIXES: &[&str] = &["", "*", "*", "**", "//", "?", "$", "https://example.com/"];
pub const STARS: &[&str] = &["*", "*", "*", "*", "*", "**", "**", "***"];
pub const PLAIN_PIECES: &[&str] =
    &["a", "b", "/", "a/", "aa", "aba", "page", ".html", "c", "0", "17", "-", "B"];
#[rustfmt::skip]
pub const QUERY_PIECES: &[&str] = &[
    "?", "?", "?q=", "?u=http://a/", "&", "=1", ";", ";p", "+", "(", ")", "[a]", "|", ":", "@", ",",
    "!", ".", "/./", "//",
];
pub const ESCAPE_PIECES: &[&str] = &[
    "é", "é", "%C3%A9", "%c3%a9", "%2F", "%2f", "%eA", "%Ea", "%61", "~", "%7E", "%7e", "%2A",
    "%2a", "%24", "%23", "%3F", "%25", "%20", " b", "ツ", "😀", "\u{80}", "\x7f", "\"", "%", "%a",
    "%ag", "%ga", "%%2f",
];
#[rustfmt::skip]
pub const INDEX_PAGES: &[&str] = &[
    "/index.html", "/index.html", "/index.htm", "/index.html$", "/index.htmx", "/index.html?a",
    "/index.html*", "index.html", "/index.ht", "/index.php", "/Index.html", "/index.html/a",
    "/index.html/index.html",
];
