//! The storage format of sites. It embeds the serde form of [`Evidence`], which may therefore only
//! gain optional fields. A test pins the exact JSON.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::{Evidence, Site};

const FORMAT: u64 = 1;
/// The year 10,000. Arithmetic on a later time could overflow.
const MAX_TIME: Duration = Duration::from_secs(253_402_300_800);

/// Why a text is not a stored site.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// It is in a later format.
    #[error("a newer maycrawl wrote this site (format {0}; this one reads {FORMAT})")]
    Newer(u64),
    /// It is damaged, or something else.
    #[error("this is not a site as maycrawl stores it: {0}")]
    Damaged(String),
}

fn invalid_format(problem: impl ToString) -> FormatError {
    FormatError::Damaged(problem.to_string())
}

#[derive(Deserialize)]
struct Versioned {
    format: u64,
}

#[derive(Serialize, Deserialize)]
struct StoredSite {
    format: u64,
    next_fetch: SystemTime,
    outage_since: Option<SystemTime>,
    failures: u32,
    latest: StoredFetch,
    good: Option<StoredFetch>,
}

/// `evidence` has an empty body, which serde omits. The body is in one of the other two fields.
#[derive(Serialize, Deserialize)]
struct StoredFetch {
    #[serde(flatten)]
    evidence: Evidence,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body_base64: Option<String>,
}

impl Site {
    /// The whole site as one line of JSON, which every later release reads.
    ///
    /// ```
    /// use maycrawl::policy::{Evidence, Site};
    ///
    /// let site = Site::new(Evidence::supplied("User-agent: *", std::time::SystemTime::now()));
    /// assert_eq!(Site::from_json(&site.to_json()?)?, site);
    /// # Ok::<(), maycrawl::policy::FormatError>(())
    /// ```
    ///
    /// # Errors
    /// If a time in it lies before 1970.
    pub fn to_json(&self) -> Result<String, FormatError> {
        let stored = StoredSite {
            format: FORMAT,
            next_fetch: self.next_fetch,
            outage_since: self.outage_since,
            failures: self.failures,
            latest: StoredFetch::of(&self.latest),
            good: self.earlier_good.as_deref().map(StoredFetch::of),
        };
        serde_json::to_string(&stored).map_err(invalid_format)
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &str) -> Result<Self, FormatError> {
        let stored = serde_json::from_str::<StoredSite>(json);
        // A later format may not even have these fields.
        let format = match &stored {
            Ok(stored) => stored.format,
            Err(_) => serde_json::from_str::<Versioned>(json).map_err(invalid_format)?.format,
        };
        if format > FORMAT {
            return Err(FormatError::Newer(format));
        }
        let stored = stored.map_err(invalid_format)?;
        Ok(Self {
            latest: stored.latest.into_evidence()?,
            earlier_good: stored.good.map(StoredFetch::into_evidence).transpose()?,
            outage_since: stored.outage_since.map(checked_time).transpose()?,
            failures: stored.failures,
            next_fetch: checked_time(stored.next_fetch)?,
        })
    }

    /// Marks all evidence as loaded from a cache.
    #[cfg(any(feature = "sqlite", feature = "redis"))]
    pub(crate) fn into_cached(mut self) -> Self {
        for evidence in [&mut self.latest].into_iter().chain(&mut self.earlier_good) {
            Arc::make_mut(evidence).provenance = super::Provenance::Cached;
        }
        self
    }
}

fn checked_time(time: SystemTime) -> Result<SystemTime, FormatError> {
    let is_valid = time < UNIX_EPOCH + MAX_TIME;
    is_valid.then_some(time).ok_or_else(|| invalid_format("a time is out of range"))
}

impl StoredFetch {
    fn of(evidence: &Evidence) -> Self {
        let body = str::from_utf8(&evidence.body).ok().map(str::to_owned);
        let body_base64 = body.is_none().then(|| BASE64_STANDARD.encode(&evidence.body));
        Self { evidence: evidence.without_body(), body, body_base64 }
    }

    fn into_evidence(self) -> Result<Arc<Evidence>, FormatError> {
        let body = match (self.body, self.body_base64) {
            (Some(text), _) => text.into_bytes(),
            (_, Some(base64)) => BASE64_STANDARD.decode(base64).map_err(invalid_format)?,
            _ => return Err(invalid_format("missing field `body`")),
        };
        self.evidence.with_stored_body(body)
    }
}

impl Evidence {
    pub(crate) fn without_body(&self) -> Self {
        Self { body: Arc::default(), ..self.clone() }
    }

    /// Completes evidence that was stored apart from its body.
    pub(crate) fn with_stored_body(self, body: Vec<u8>) -> Result<Arc<Self>, FormatError> {
        Ok(Self { time: checked_time(self.time)?, body: body.into(), ..self }.into())
    }
}
