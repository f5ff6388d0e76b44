//! Tokenizes a `User-Agent` header into products that may name a crawler.

use std::ops::Range;

/// Browser and platform tokens, none of which names a crawler.
const BROWSER_TOKENS: &str = "Mozilla compatible AppleWebKit KHTML like Gecko Chrome Chromium \
    CriOS Safari Firefox FxiOS Opera OPR Presto Edg Edge MSIE Trident Konqueror SamsungBrowser \
    Version Mobile Build Windows NT Win64 WOW64 x64 X11 Linux Ubuntu CrOS x86_64 i686 aarch64 \
    Android Macintosh Intel Mac OS X iPhone iPad iPod CPU U K wv rv NET CLR en en-US en-GB";

/// A product after one of these words is only mentioned; it is not the sender.
const MENTION_WORDS: [&str; 9] = ["like", "as", "not", "unlike", "with", "to", "on", "via", "aka"];

/// Upper bound on the words in a crawler name.
const MAX_WORDS_IN_A_NAME: usize = 8;

/// Adjacent words up to a version, an address or punctuation: `Acme Crawler` in
/// `Acme Crawler/1.0 (+https://acme.example)`.
pub struct Product<'a> {
    header: &'a str,
    words: Vec<Range<usize>>,
    /// Where its version ends, if it has one.
    version_end: Option<usize>,
    pub in_comment: bool,
    /// It follows `compatible;`, where crawlers put their name.
    pub is_declared: bool,
    /// The header only claims similarity to this product.
    pub is_mention: bool,
}

impl<'a> Product<'a> {
    pub fn starts_header(&self) -> bool {
        self.words[0].start == 0
    }

    pub fn has_version(&self) -> bool {
        self.version_end.is_some()
    }

    /// All of its words.
    pub fn text(&self) -> &'a str {
        self.phrase(0..self.words.len())
    }

    /// Its words, from the first that is not a browser token.
    pub fn name(&self) -> Option<&'a str> {
        let first = (0..self.words.len()).find(|&index| !self.is_browser_token(index))?;
        Some(self.phrase(first..self.words.len()))
    }

    /// Its words and its version.
    pub fn text_with_version(&self) -> Option<&'a str> {
        Some(&self.header[self.words[0].start..self.version_end?])
    }

    /// Every contiguous range of its words that has more than browser tokens.
    pub fn phrases(&self) -> Vec<&'a str> {
        let mut phrases = Vec::new();
        for start in 0..self.words.len() {
            for end in start + 1..=self.words.len().min(start + MAX_WORDS_IN_A_NAME) {
                if !(start..end).all(|index| self.is_browser_token(index)) {
                    let phrase = self.phrase(start..end);
                    phrases.push(phrase);
                    phrases.extend(strip_attached_version(phrase));
                }
            }
        }
        phrases
    }

    fn phrase(&self, words: Range<usize>) -> &'a str {
        &self.header[self.words[words.start].start..self.words[words.end - 1].end]
    }

    fn is_browser_token(&self, index: usize) -> bool {
        is_browser_token(&self.header[self.words[index].clone()])
    }
}

fn is_browser_token(word: &str) -> bool {
    let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
    is_number || BROWSER_TOKENS.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

/// `1.0`, `10_15_7`, `v2` and the like. A plain number may be part of a name.
fn is_version(word: &str) -> bool {
    let number = word.strip_prefix(['v', 'V']).unwrap_or(word);
    let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let starts_with_digit = rest.len() < number.len();
    starts_with_digit && (rest.starts_with(['.', '_']) || rest.is_empty() && number != word)
}

/// `Acme` of `Acme-1.0`, `Acme_v2` or `Acme1.0`.
pub fn strip_attached_version(word: &str) -> Option<&str> {
    let (offset, _) = word.char_indices().skip(1).find(|&(offset, _)| {
        let is_joined = word[..offset].ends_with(['-', '_']);
        let rest = &word[offset..];
        is_version(rest) && (is_joined || !rest.starts_with(['v', 'V']) && rest.contains('.'))
    })?;
    Some(word[..offset].trim_end_matches(['-', '_'])).filter(|name| !name.is_empty())
}

/// Where a URL or an email address starts in a word.
fn address_start(word: &str) -> Option<usize> {
    let lower = word.to_ascii_lowercase();
    let url = ["https:", "http:", "mailto:"].iter().find_map(|scheme| lower.find(scheme));
    let is_address = lower.starts_with("www.") || lower.contains('@') || lower.contains("://");
    url.or(is_address.then_some(0))
}

/// The products of a header, in order.
pub fn parse_products(header: &str) -> Vec<Product<'_>> {
    let mut parser = HeaderParser { header, ..HeaderParser::default() };
    let mut start = 0;
    // Some logs write a space as `+`, and many headers put one before a URL.
    let is_separator = |c: char| c <= ' ' || "+()[];,|\"".contains(c);
    for (offset, separator) in header.match_indices(is_separator) {
        let is_in_address = separator == "+" && address_start(&header[start..offset]).is_some();
        if !is_in_address {
            parser.read_word(start..offset);
            parser.read_separator(separator);
            start = offset + separator.len();
        }
    }
    parser.read_word(start..header.len());
    parser.end_product(None);
    parser.products
}

#[derive(Default)]
struct HeaderParser<'a> {
    header: &'a str,
    products: Vec<Product<'a>>,
    /// The words of the product that is being read.
    words: Vec<Range<usize>>,
    comment_depth: usize,
    follows_compatible: bool,
    follows_mention_word: bool,
}

impl HeaderParser<'_> {
    fn read_separator(&mut self, separator: &str) {
        if separator == "+" || separator.trim().is_empty() {
            return;
        }
        self.end_product(None);
        self.follows_mention_word = false;
        match separator {
            "(" => self.comment_depth += 1,
            ")" => {
                self.comment_depth = self.comment_depth.saturating_sub(1);
                self.follows_compatible = false;
            }
            _ => {}
        }
    }

    fn read_word(&mut self, span: Range<usize>) {
        let whole = &self.header[span.clone()];
        let address = address_start(whole);
        let word = &whole[..address.unwrap_or(whole.len())];
        let (name, after_name) = word.split_at(word.find(['/', ':', '=']).unwrap_or(word.len()));
        let name_span = self.trim_punctuation(span.start..span.start + name.len());
        let name = &self.header[name_span.clone()];
        let word_end = span.start + word.len();

        if name.is_empty() {
            if !whole.is_empty() {
                self.end_product(None);
            }
        } else if is_version(name) && span.start > 0 {
            self.end_product(Some(word_end));
        } else if name.eq_ignore_ascii_case("compatible") {
            self.read_compatible();
        } else if span.start > 0 && MENTION_WORDS.iter().any(|word| word.eq_ignore_ascii_case(name))
        {
            self.end_product(None);
            self.follows_mention_word = true;
        } else if after_name.is_empty() && address.is_none() {
            self.words.push(name_span);
            // `like Gecko` is a browser token, so the next product is not a mention.
            if self.words.len() == 1 && name == "Gecko" {
                self.end_product(None);
            }
        } else {
            if is_browser_token(name) {
                self.end_product(None);
            }
            self.words.push(name_span);
            self.end_product(after_name.starts_with('/').then_some(word_end));
            // After a host name comes a path, not a version.
            if !name.contains('.') {
                self.read_names_in_version(word_end - after_name.len()..word_end);
            }
        }
    }

    /// `(Googlebot compatible)` mentions a crawler, and `(compatible; Googlebot)` declares it.
    fn read_compatible(&mut self) {
        self.follows_mention_word |= self.comment_depth > 0 && !self.words.is_empty();
        self.end_product(None);
        self.follows_compatible = true;
    }

    /// Crawlers that are built on another name it in their version: `Acme/Nutch-1.19`.
    fn read_names_in_version(&mut self, version: Range<usize>) {
        let mut start = version.start;
        for piece in self.header[version].split(['/', ':', '=']) {
            if piece.starts_with(char::is_alphabetic) && !is_version(piece) {
                self.words.push(start..start + piece.len());
                self.follows_mention_word = true;
                self.end_product(None);
            }
            start += piece.len() + 1;
        }
    }

    fn trim_punctuation(&self, span: Range<usize>) -> Range<usize> {
        let is_punctuation = |c: char| matches!(c, '-' | '.' | '\'' | '<' | '>' | '~');
        let text = &self.header[span.clone()];
        let text = text.trim_start_matches(is_punctuation);
        let start = span.end - text.len();
        // A name may end with a hyphen.
        start..start + text.trim_end_matches(|c| c != '-' && is_punctuation(c)).len()
    }

    fn end_product(&mut self, version_end: Option<usize>) {
        if self.words.is_empty() {
            return;
        }
        self.products.push(Product {
            header: self.header,
            words: std::mem::take(&mut self.words),
            version_end,
            in_comment: self.comment_depth > 0,
            is_declared: std::mem::take(&mut self.follows_compatible),
            is_mention: std::mem::take(&mut self.follows_mention_word),
        });
    }
}
