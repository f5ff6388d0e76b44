//! Files, rules and decisions.

use std::mem::MaybeUninit;

use maycrawl::{Decision, Engine, Query, Robots, RuleKind, Rules, Verdict};

use crate::boundary::{
    CResult, MAYCRAWL_RESULT, catch_panic, get_checked, maycrawl_str, require_non_null,
    return_handle, return_value, slice, texts,
};

/// A parsed file.
pub struct maycrawl_robots(pub(crate) Robots);

/// The rules of one file for one agent under one engine.
pub struct maycrawl_rules(pub(crate) Rules);

/// Whether a URL may be fetched. Compare it: it is not a boolean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum MAYCRAWL_VERDICT {
    Undecided = 0,
    Allowed = 1,
    Disallowed = 2,
}

/// The answer for one URL.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct maycrawl_decision {
    pub verdict: MAYCRAWL_VERDICT,
    /// A `MAYCRAWL_SOURCE`.
    pub source: u32,
    /// The deciding rule's line, from 1; 0 for none.
    pub line: u32,
    /// Whether that line is an `Allow`.
    pub rule_is_allow: bool,
    /// That line's pattern as written, borrowed from the rules.
    pub pattern: maycrawl_str,
    /// More on the source, in static words; often empty.
    pub detail: maycrawl_str,
}

impl From<Decision<'_>> for maycrawl_decision {
    #[inline]
    fn from(decision: Decision<'_>) -> Self {
        let rule = decision.rule();
        Self {
            verdict: match decision.verdict() {
                Verdict::Allowed => MAYCRAWL_VERDICT::Allowed,
                Verdict::Disallowed => MAYCRAWL_VERDICT::Disallowed,
                Verdict::Undecided => MAYCRAWL_VERDICT::Undecided,
            },
            source: decision.source() as u32,
            line: rule.map_or(0, |rule| rule.line),
            rule_is_allow: rule.is_some_and(|rule| rule.kind == RuleKind::Allow),
            pattern: rule.map_or(&[][..], |rule| rule.raw).into(),
            detail: decision.detail().unwrap_or_default().into(),
        }
    }
}

pub(crate) unsafe fn build_query(
    agents: *const maycrawl_str,
    agent_count: usize,
    engine: u32,
) -> CResult<Query> {
    let query = Query::chain(unsafe { texts(agents, agent_count) }?);
    Ok(query.with_engine(*get_checked(Engine::ALL, engine)?))
}

/// Parses any bytes. `size_limit` is how many count: 0 for the default of 512,000, or up to 64 MiB.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_robots_parse(
    body: maycrawl_str,
    size_limit: usize,
    out: Option<&mut MaybeUninit<Option<Box<maycrawl_robots>>>>,
) -> MAYCRAWL_RESULT {
    return_handle(out, || {
        Ok(maycrawl_robots(Robots::parse_with_limit(unsafe { body.bytes() }?, size_limit)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn maycrawl_robots_free(robots: Option<Box<maycrawl_robots>>) {
    drop(robots);
}

/// The rules that a `MAYCRAWL_ENGINE` applies to one agent (a name or a whole `User-Agent` header),
/// or to a chain of them, most specific first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_robots_rules(
    robots: Option<&maycrawl_robots>,
    agents: *const maycrawl_str,
    agent_count: usize,
    engine: u32,
    out: Option<&mut MaybeUninit<Option<Box<maycrawl_rules>>>>,
) -> MAYCRAWL_RESULT {
    return_handle(out, || {
        let robots = &require_non_null(robots)?.0;
        let query = unsafe { build_query(agents, agent_count, engine) }?;
        Ok(maycrawl_rules(query.of_robots(robots)?.into_first()))
    })
}

/// Google's matcher on untouched input: the agents are merged, and neither the body nor the URLs
/// are prepared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_rules_exact(
    body: maycrawl_str,
    agents: *const maycrawl_str,
    agent_count: usize,
    out: Option<&mut MaybeUninit<Option<Box<maycrawl_rules>>>>,
) -> MAYCRAWL_RESULT {
    return_handle(out, || unsafe {
        let agents = slice(agents, agent_count)?
            .iter()
            .map(|agent| agent.bytes())
            .collect::<Result<Vec<_>, _>>()?;
        Ok(maycrawl_rules(maycrawl::google::rules(body.bytes()?, &agents)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn maycrawl_rules_free(rules: Option<Box<maycrawl_rules>>) {
    drop(rules);
}

/// Decides a URL, or a path with one leading slash. A bad URL is no error: it is undecided.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_rules_decide(
    rules: Option<&maycrawl_rules>,
    url: maycrawl_str,
    out: Option<&mut MaybeUninit<maycrawl_decision>>,
) -> MAYCRAWL_RESULT {
    return_value(out, || Ok(require_non_null(rules)?.0.decide(unsafe { url.bytes() }?).into()))
}

/// Decides any path with its query, `//x` too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_rules_decide_path(
    rules: Option<&maycrawl_rules>,
    path: maycrawl_str,
    out: Option<&mut MaybeUninit<maycrawl_decision>>,
) -> MAYCRAWL_RESULT {
    return_value(out, || {
        Ok(require_non_null(rules)?.0.decide_path(unsafe { path.bytes() }?).into())
    })
}

/// Decides `count` URLs into `count` decisions. A null URL spoils only its own row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_rules_decide_all(
    rules: Option<&maycrawl_rules>,
    urls: *const maycrawl_str,
    count: usize,
    out: *mut maycrawl_decision,
) -> MAYCRAWL_RESULT {
    catch_panic(|| unsafe {
        let (rules, urls) = (&require_non_null(rules)?.0, slice(urls, count)?);
        if out.is_null() && count > 0 {
            return Err(MAYCRAWL_RESULT::NullPointer);
        }
        for (row, url) in urls.iter().enumerate() {
            out.add(row).write(
                url.bytes()
                    .map_or(maycrawl::Source::InvalidUrl.into(), |url| rules.decide(url))
                    .into(),
            );
        }
        Ok(())
    })
}

/// The seconds to keep between requests (the longest `Crawl-delay` or `Request-rate`), or -1 for none.
#[unsafe(no_mangle)]
pub extern "C" fn maycrawl_rules_delay(
    rules: Option<&maycrawl_rules>,
    out: Option<&mut MaybeUninit<f64>>,
) -> MAYCRAWL_RESULT {
    return_value(out, || {
        Ok(require_non_null(rules)?.0.delay().map_or(-1.0, |delay| delay.as_secs_f64()))
    })
}
