//! Groups URLs by origin, so that each robots.txt is fetched and compiled once.

use indexmap::IndexMap;

use crate::matcher::{AsUrl, UrlError, origin};

/// One group of type `G` for each origin, in the order of each origin's first URL.
///
/// ```
/// let mut groups = maycrawl::OriginGroups::<Vec<usize>>::default();
/// let urls = ["https://a.example/1", "https://b.example/", "HTTPS://A.example:443/2"];
/// for (index, url) in urls.iter().enumerate() {
///     groups.get_or_insert_default(url)?.push(index);
/// }
/// let groups: Vec<(String, Vec<usize>)> = groups.into_iter().collect();
/// assert_eq!(groups[0], ("https://a.example".to_owned(), vec![0, 2]));
/// assert_eq!(groups[1], ("https://b.example".to_owned(), vec![1]));
/// # Ok::<(), maycrawl::UrlError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct OriginGroups<G>(IndexMap<String, G>);

impl<G: Default> OriginGroups<G> {
    /// Returns the group for the origin of `url`, and creates it if the origin is new.
    ///
    /// # Errors
    ///
    /// If `url` has no `http` or `https` origin.
    pub fn get_or_insert_default(&mut self, url: impl AsUrl) -> Result<&mut G, UrlError> {
        let origin = origin(&url)?;
        // Only a new origin allocates.
        let index = match self.0.get_index_of(&*origin) {
            Some(index) => index,
            None => self.0.insert_full(origin.into_owned(), G::default()).0,
        };
        Ok(&mut self.0[index])
    }
}

impl<G> IntoIterator for OriginGroups<G> {
    type Item = (String, G);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        Vec::from_iter(self.0).into_iter()
    }
}
