//! Recognizes the heading of a URL column.

const URL_KEYWORDS: [&str; 12] = [
    "url", "urls", "uri", "page", "pages", "link", "links", "loc", "path", "paths", "href",
    "seiten",
];
/// Headings of the column that identifies each row: Screaming Frog's in each of its languages, and
/// Search Console's.
const PRIMARY_URL_HEADINGS: [&str; 10] = [
    "address",
    "adresse",
    "dirección",
    "indirizzo",
    "endereço",
    "adres",
    "адрес",
    "アドレス",
    "地址",
    "top pages",
];
const NEGATIONS: [&str; 4] = ["not", "no", "bad", "invalid"];

/// Matches up to three words that end in a URL keyword, such as `Target URL`, but not `not a url`.
pub fn is_url_heading(cell: &[u8]) -> bool {
    const MAX_BYTES: usize = 100;
    if cell.len() > MAX_BYTES {
        return false;
    }
    let text = String::from_utf8_lossy(cell).to_lowercase();
    let words: Vec<&str> =
        text.split([' ', '_', '-', '"', ':']).filter(|word| !word.is_empty()).collect();
    let is_keyword = |word| URL_KEYWORDS.contains(word) || PRIMARY_URL_HEADINGS.contains(word);
    words.len() <= 3
        && !text.contains(['/', '.'])
        && words.last().is_some_and(is_keyword)
        && !words.iter().any(|word| NEGATIONS.contains(word))
}

pub fn is_primary_url_heading(heading: &str) -> bool {
    PRIMARY_URL_HEADINGS.contains(&heading.to_lowercase().as_str())
}
