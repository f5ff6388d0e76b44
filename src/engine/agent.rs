//! Parses an agent argument into the names that a file may use for it.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::header::{Product, parse_products, strip_attached_version};
use super::{CRAWLERS, Chain, Crawler, Name};
use crate::syntax::is_name_byte;

/// HTTP libraries whose product token precedes the crawler's own name.
const HTTP_LIBRARIES: &str = "Python python-requests Python-urllib python-httpx aiohttp Scrapy \
    curl Wget Java okhttp Apache-HttpClient Go-http-client axios node-fetch libwww-perl";

/// Why an agent names no crawler.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AgentError {
    /// There is no name at all.
    #[error(
        "the agent is empty; pass the crawler's name, such as `FooBot`, \
         or `*` for the rules that bind everyone"
    )]
    Empty,
    /// A browser's header, a list of names, or a header with several crawlers in it.
    #[error(
        "cannot tell which crawler {0:?} names; pass one name, such as `FooBot`, \
         or `*` for the rules that bind everyone"
    )]
    Unclear(String),
}

/// One crawler, as its caller described it.
#[derive(Default)]
pub struct Agent<'a> {
    /// Its own names, most specific first. Their groups apply instead of `*`.
    pub names: Chain<'a>,
    /// Whether the caller gave a chain of names, and not one.
    pub is_chain: bool,
    /// Other names in its header. Their groups can only restrict it.
    pub mentions: Vec<&'a str>,
    /// Its products with their versions, which only a strict grammar distinguishes from names.
    pub versioned_mentions: Vec<&'a str>,
}

impl<'a> Agent<'a> {
    /// Parses one name or header, or a fallback chain of them.
    #[inline]
    pub fn new(agents: &[&'a str]) -> Result<Self, AgentError> {
        let mut agent = Self { is_chain: agents.len() > 1, ..Self::default() };
        for input in agents {
            if is_bare_name(input) {
                agent.names.push(Name::lenient(input));
            } else if let Some(known) = Self::of_known_name(input).filter(|_| !agent.is_chain) {
                return Ok(known);
            } else {
                agent.add_header(input.trim())?;
            }
        }
        if agent.names.is_empty() { Err(AgentError::Empty) } else { Ok(agent) }
    }

    /// Parsing a name such as `MJ12bot` as a header takes microseconds, and reports do so for every
    /// file. So each known name is parsed once.
    fn of_known_name(input: &str) -> Option<Self> {
        static PARSED: LazyLock<HashMap<&str, Agent<'static>>> = LazyLock::new(|| {
            let tokens =
                CRAWLERS.iter().map(|crawler| crawler.token).filter(|token| !is_bare_name(token));
            let parse = |token| {
                let mut agent = Agent::default();
                agent.add_header(token).ok().map(|()| (token, agent))
            };
            tokens.filter_map(parse).collect()
        });
        let known = Crawler::find(input).and_then(|_| PARSED.get(input))?;
        Some(Self {
            names: Chain::from_slice(&known.names),
            is_chain: false,
            mentions: known.mentions.clone(),
            versioned_mentions: known.versioned_mentions.clone(),
        })
    }

    /// For headers with no unambiguous name: `*` applies, and any name in them can restrict it.
    pub fn nameless(headers: &[&'a str]) -> Self {
        let mut agent = Self::default();
        agent.names.push(Name::GLOBAL);
        for header in headers {
            agent.add_mentions(&parse_products(header));
        }
        agent
    }

    fn add_header(&mut self, header: &'a str) -> Result<(), AgentError> {
        let products = parse_products(header);
        let name = find_own_name(header, &products)?;
        self.names.push(Name::lenient(name));
        // `Acme Crawler` is also `Acme`, but `Googlebot Helper` is not Googlebot.
        let shorter = name.rmatch_indices([' ', '+']).map(|(offset, _)| name[..offset].trim_end());
        for short in strip_attached_version(name).into_iter().chain(shorter) {
            if Crawler::find(short).is_none() {
                self.names.push(Name::whole(short));
            }
        }
        self.mentions.extend(name.split_once('.').map(|(before_dot, _)| before_dot));
        self.add_mentions(&products);
        Ok(())
    }

    fn add_mentions(&mut self, products: &[Product<'a>]) {
        for product in products.iter().filter(|product| product.name().is_some()) {
            self.mentions.extend(product.phrases());
            self.versioned_mentions.extend(product.text_with_version());
        }
        self.mentions.retain(|name| name.contains(char::is_alphanumeric));
        self.mentions.sort_unstable();
        self.mentions.dedup();
    }
}

/// Whether `agent` is a single-word crawler name, not a product with a version or a header.
pub fn is_one_name(agent: &str) -> bool {
    crawler_name(agent) == Ok(agent) && !agent.contains(' ')
}

#[inline]
fn is_bare_name(agent: &str) -> bool {
    !agent.is_empty() && agent.bytes().all(is_name_byte) || agent == "*"
}

/// The crawler's own name in a name, a product or a whole `User-Agent` header.
///
/// ```
/// use maycrawl::crawler_name;
///
/// assert_eq!(crawler_name("FooBot/2.1"), Ok("FooBot"));
/// assert_eq!(crawler_name("Acme/1.0 (like Googlebot)"), Ok("Acme"));
/// assert_eq!(crawler_name("Mozilla/5.0 (compatible; FooBot/2.1)"), Ok("FooBot"));
/// assert!(crawler_name("Mozilla/5.0 (X11; rv:128.0) Gecko/20100101 Firefox/128.0").is_err());
/// ```
#[inline]
pub fn crawler_name(agent: &str) -> Result<&str, AgentError> {
    if is_bare_name(agent) {
        return Ok(agent);
    }
    let header = agent.trim();
    find_own_name(header, &parse_products(header))
}

fn find_own_name<'a>(header: &'a str, products: &[Product<'a>]) -> Result<&'a str, AgentError> {
    if header.is_empty() {
        return Err(AgentError::Empty);
    }
    let name = match products {
        [first, later @ ..] if first.starts_header() => {
            find_name_after(header, first.text(), later)
        }
        _ => find_later_name(products, false),
    };
    let is_invalid = |c: char| c.is_control() || matches!(c, '#' | char::REPLACEMENT_CHARACTER);
    name.filter(|name| !name.contains(is_invalid))
        .ok_or_else(|| AgentError::Unclear(header.to_owned()))
}

/// The name in a header that opens with the product `first`.
fn find_name_after<'a>(header: &'a str, first: &'a str, later: &[Product<'a>]) -> Option<&'a str> {
    let is_among = |names: &str| names.split(' ').any(|name| name.eq_ignore_ascii_case(first));
    if header[first.len()..].starts_with([',', ':', '"']) {
        // A list of names, or a whole `User-agent:` line.
        None
    } else if is_among("Mozilla Opera") && header != first {
        find_later_name(later, true)
    } else if is_among(HTTP_LIBRARIES) {
        find_later_name(later, false).or(Some(first))
    } else if looks_like_crawler(first) {
        Some(first)
    } else {
        // A known crawler's name after an unknown first product is only a compatibility claim.
        let unknown = find_later_name(later, false).filter(|name| Crawler::find(name).is_none());
        unknown.or(Some(first))
    }
}

/// The one crawler that a header names after a browser's or a library's product.
fn find_later_name<'a>(products: &[Product<'a>], is_browser: bool) -> Option<&'a str> {
    let find_unique = |predicate: &dyn Fn(&Product<'a>, &str) -> bool| {
        let mut names = products
            .iter()
            .filter(|product| !product.is_mention)
            .filter_map(|product| product.name().filter(|name| predicate(product, name)));
        let first = names.next()?;
        names.all(|other| other.eq_ignore_ascii_case(first)).then_some(first)
    };
    let is_known = |name: &str| Crawler::find(name).is_some();

    let declared = products.iter().filter(|product| product.is_declared && !product.is_mention);
    if let Some(declared) = declared.filter_map(Product::name).next() {
        // If another product follows a known crawler's header, that product is the crawler.
        let added = || find_unique(&|product, name| product.has_version() && !is_known(name));
        return if is_known(declared) { added().or(Some(declared)) } else { Some(declared) };
    }
    // A phone's model may end in "bot" too, so an unknown name needs a version.
    let crawler = find_unique(&|product, name| {
        is_known(name) || product.has_version() && looks_like_crawler(name)
    });
    // Comments also hold the names of devices, but those have no version.
    let added =
        || find_unique(&|product, _| is_browser && (product.has_version() || !product.in_comment));
    crawler.or_else(added)
}

fn looks_like_crawler(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    ["bot", "spider", "crawl"].iter().any(|word| lower.contains(word))
        || Crawler::find(name).is_some()
}
