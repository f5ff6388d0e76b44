//! Google's parse callbacks.

use std::ffi::c_void;

use maycrawl::Key;

use crate::boundary::{MAYCRAWL_RESULT, catch_panic, maycrawl_str, require_non_null};

/// The directive that Google reads in a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum MAYCRAWL_KEY {
    None = 0,
    UserAgent = 1,
    Allow = 2,
    Disallow = 3,
    Sitemap = 4,
    Unknown = 5,
}

/// All that the parser reports of one line. Its strings live only during the callback.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct maycrawl_line {
    pub number: u32,
    pub key: MAYCRAWL_KEY,
    /// The key as written.
    pub key_text: maycrawl_str,
    /// Escaped, unless it is a user-agent or a sitemap.
    pub value: maycrawl_str,
    pub is_empty: bool,
    pub has_comment: bool,
    pub is_comment: bool,
    pub has_directive: bool,
    pub is_acceptable_typo: bool,
    pub is_line_too_long: bool,
    pub is_missing_colon_separator: bool,
}

/// Calls `on_line` for each line, in order. It must return: no exception and no `longjmp`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_parse_lines(
    body: maycrawl_str,
    on_line: Option<unsafe extern "C" fn(context: *mut c_void, line: *const maycrawl_line)>,
    context: *mut c_void,
) -> MAYCRAWL_RESULT {
    catch_panic(|| {
        let on_line = require_non_null(on_line)?;
        maycrawl::google::parse_events(unsafe { body.bytes() }?, |event| {
            let (directive, flags) = (event.directive, event.metadata);
            let line = maycrawl_line {
                number: event.line,
                key: match directive.map_or(Key::None, |directive| directive.key) {
                    Key::None => MAYCRAWL_KEY::None,
                    Key::UserAgent => MAYCRAWL_KEY::UserAgent,
                    Key::Allow => MAYCRAWL_KEY::Allow,
                    Key::Disallow => MAYCRAWL_KEY::Disallow,
                    Key::Sitemap => MAYCRAWL_KEY::Sitemap,
                    Key::Unknown => MAYCRAWL_KEY::Unknown,
                },
                key_text: directive.map_or(&[][..], |directive| directive.key_text).into(),
                value: directive.map_or(&[][..], |directive| directive.value).into(),
                is_empty: flags.is_empty,
                has_comment: flags.has_comment,
                is_comment: flags.is_comment,
                has_directive: flags.has_directive,
                is_acceptable_typo: flags.is_acceptable_typo,
                is_line_too_long: flags.is_line_too_long,
                is_missing_colon_separator: flags.is_missing_colon_separator,
            };
            unsafe { on_line(context, &line) };
        });
        Ok(())
    })
}
