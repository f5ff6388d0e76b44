//! Reads the corpora in `MAYCRAWL_DATA`.

use crate::data;

#[derive(Clone)]
pub struct Site {
    pub body: Vec<u8>,
    /// The same, for a peer that takes only UTF-8.
    pub text: String,
    pub urls: Vec<String>,
}

impl Site {
    pub fn new(body: impl Into<Vec<u8>>, urls: Vec<String>) -> Self {
        let body = body.into();
        Self { text: String::from_utf8_lossy(&body).into_owned(), body, urls }
    }
}

/// Every site whose file is within the size limit.
pub fn load(name: &str) -> Vec<Site> {
    let rows = data::rows(&format!("corpus/{name}.jsonl.gz"));
    let sites = rows.iter().map(|row| {
        Site::new(data::body(row), data::texts(&row["urls"]).into_iter().map(Into::into).collect())
    });
    sites.filter(|site| site.body.len() <= maycrawl::policy::SIZE_LIMIT).collect()
}

pub fn url_count(sites: &[Site]) -> usize {
    sites.iter().map(|site| site.urls.len()).sum()
}
