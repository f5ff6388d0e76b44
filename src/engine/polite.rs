//! For crawlers other than Googlebot: disallows what either Google or RFC 9309 disallows.

use super::{Profile, google, rfc9309};

pub static PROFILE: Profile = Profile {
    main_crawler: "*",
    revision: "2027-01",
    basis: "the stricter of google and rfc9309",
    also_obeys: Some(&rfc9309::PROFILE),
    always_allows_robots_txt: true,
    reads_utf16: true,
    ..google::PROFILE
};
