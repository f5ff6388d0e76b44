//! maycrawl and its peers behind one interface.

use std::hint::black_box;

use crate::corpus::Site;

pub const AGENT: &str = "Googlebot";

pub trait Library: Sized {
    /// For a workload that keeps what it has compiled.
    fn compile(site: &Site) -> Self;
    fn allows(&self, url: &str) -> bool;

    #[inline]
    fn count_allowed(&self, urls: &[String]) -> usize {
        urls.iter().filter(|url| self.allows(black_box(url))).count()
    }

    /// For a workload that times the parsing too.
    #[inline]
    fn parse_and_count(site: &Site, urls: &[String]) -> usize {
        Self::compile(site).count_allowed(urls)
    }
}

/// Calls a generic function for maycrawl, both modes of fast-robots, texting_robots and robotxt.
macro_rules! each_library {
    ($function:ident($($argument:expr),+)) => {
        [
            $function::<maycrawl::Rules>($($argument),+),
            $function::<$crate::libraries::FastPlain>($($argument),+),
            $function::<$crate::libraries::FastMatcher>($($argument),+),
            $function::<$crate::libraries::Texting>($($argument),+),
            $function::<robotxt::Robots>($($argument),+),
        ]
    };
}
pub(crate) use each_library;

impl Library for maycrawl::Rules {
    #[inline]
    fn compile(site: &Site) -> Self {
        maycrawl::Robots::parse(&site.body).rules(AGENT).unwrap()
    }

    #[inline]
    fn allows(&self, url: &str) -> bool {
        self.allows(url)
    }
}

/// fast-robots takes paths, and this is the cheapest way to one.
#[inline]
fn path_of(url: &str) -> &str {
    let host = "https://".len().min(url.len());
    memchr::memchr(b'/', &url.as_bytes()[host..]).map_or("/", |slash| &url[host + slash..])
}

/// It borrows its text, so what is kept is leaked.
pub type FastPlain = fast_robots::RobotsTxt<'static>;

impl Library for FastPlain {
    fn compile(site: &Site) -> Self {
        Self::parse(site.text.clone().leak())
    }

    #[inline]
    fn allows(&self, url: &str) -> bool {
        self.is_allowed(AGENT, path_of(url))
    }

    fn parse_and_count(site: &Site, urls: &[String]) -> usize {
        let robots = fast_robots::RobotsTxt::parse(&site.text);
        urls.iter().filter(|url| robots.is_allowed(AGENT, path_of(black_box(url)))).count()
    }
}

pub type FastMatcher = fast_robots::RobotsMatcher<'static>;

impl Library for FastMatcher {
    fn compile(site: &Site) -> Self {
        Box::leak(Box::new(FastPlain::compile(site))).matcher()
    }

    #[inline]
    fn allows(&self, url: &str) -> bool {
        self.is_allowed(AGENT, path_of(url))
    }

    fn parse_and_count(site: &Site, urls: &[String]) -> usize {
        let robots = fast_robots::RobotsTxt::parse(&site.text);
        let matcher = robots.matcher();
        urls.iter().filter(|url| matcher.is_allowed(AGENT, path_of(black_box(url)))).count()
    }
}

/// It rejects some files; those cost it nothing further.
pub type Texting = Option<texting_robots::Robot>;

impl Library for Texting {
    fn compile(site: &Site) -> Self {
        texting_robots::Robot::new(AGENT, &site.body).ok()
    }

    fn allows(&self, url: &str) -> bool {
        self.as_ref().is_none_or(|robot| robot.allowed(url))
    }
}

impl Library for robotxt::Robots {
    fn compile(site: &Site) -> Self {
        Self::parse(&site.body, AGENT)
    }

    fn allows(&self, url: &str) -> bool {
        maycrawl::Url::parse(url).is_ok_and(|url| self.is_url_allowed(&url))
    }
}
