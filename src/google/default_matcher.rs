//! The matcher as the `robotstxt` crate declares it.

use std::marker::PhantomData;

use super::Matcher;

/// [`Matcher`] with the `robotstxt` crate's exact signatures, so that whatever coerces or is
/// inferred to suit that crate does so here. It derefs to a `Matcher`, which also takes bytes.
///
/// ```
/// use maycrawl::google::DefaultMatcher;
///
/// let body = String::from_utf8_lossy(b"user-agent: FooBot\ndisallow: /");
/// let mut matcher = DefaultMatcher::default();
/// assert!(!matcher.allowed_by_robots(&body, "FooBot,BarBot".split(',').collect(), "/a"));
/// assert_eq!(matcher.matching_line(), 2);
/// ```
#[derive(Clone, Debug, Default)]
pub struct DefaultMatcher<'a> {
    matcher: Matcher,
    /// That crate's matcher borrows its arguments. This one keeps none.
    lifetime: PhantomData<&'a str>,
}

impl DefaultMatcher<'_> {
    /// See [`Matcher::allowed_by_robots`].
    pub fn allowed_by_robots(
        &mut self,
        robots_body: &str,
        user_agents: Vec<&str>,
        url: &str,
    ) -> bool {
        self.matcher.allowed_by_robots(robots_body, user_agents, url)
    }

    /// See [`Matcher::one_agent_allowed_by_robots`].
    pub fn one_agent_allowed_by_robots(
        &mut self,
        robots_body: &str,
        user_agent: &str,
        url: &str,
    ) -> bool {
        self.matcher.one_agent_allowed_by_robots(robots_body, user_agent, url)
    }

    /// See [`Matcher::is_valid_user_agent_to_obey`].
    pub fn is_valid_user_agent_to_obey(user_agent: &str) -> bool {
        Matcher::is_valid_user_agent_to_obey(user_agent)
    }
}

impl std::ops::Deref for DefaultMatcher<'_> {
    type Target = Matcher;

    fn deref(&self) -> &Matcher {
        &self.matcher
    }
}
