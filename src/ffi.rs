//! The cxx bridge: the only interface to C++.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use cxx::{ExternType, kind::Trivial, type_id};

/// The directive that Google reads in a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Key {
    /// The line has no key and value.
    None,
    /// `User-agent`, or a variant that Google accepts.
    UserAgent,
    /// `Allow`, or a key with that prefix.
    Allow,
    /// `Disallow`, or a variant that Google accepts.
    Disallow,
    /// `Sitemap`, or a variant that Google accepts.
    Sitemap,
    /// Any other key.
    Unknown,
}

/// Mirrors `Record` in cpp/parser.h.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Record {
    pub start: u64,
    pub key_length: u16,
    pub value_offset: u16,
    pub value_length: u16,
    pub key: Key,
    pub flags: u8,
}

impl Record {
    /// The line has only whitespace and comments.
    pub const EMPTY: u8 = 1;
    pub const HAS_COMMENT: u8 = 2;
    pub const TYPO: u8 = 4;
    pub const TOO_LONG: u8 = 8;
    pub const MISSING_COLON: u8 = 16;

    #[inline]
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}

/// Mirrors `AgentLine` in cpp/parser.h.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AgentLine {
    pub record: Record,
    /// Where the next line starts.
    pub next_line: usize,
    pub number: u32,
}

/// Mirrors `Cursor` in cpp/parser.h.
#[derive(Default)]
#[repr(C)]
pub struct Cursor {
    position: usize,
    lines_before: usize,
}

/// Mirrors `Answer` in cpp/reference.h.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Answer {
    pub allowed: bool,
    pub named: bool,
    pub line: u32,
}

// SAFETY: the layouts are equal, and the parser writes only declared values of `Key`.
unsafe impl ExternType for Record {
    type Id = type_id!("maycrawl::Record");
    type Kind = Trivial;
}

// SAFETY: as for `Record`.
unsafe impl ExternType for AgentLine {
    type Id = type_id!("maycrawl::AgentLine");
    type Kind = Trivial;
}

// SAFETY: the layouts are equal.
unsafe impl ExternType for Cursor {
    type Id = type_id!("maycrawl::Cursor");
    type Kind = Trivial;
}

// SAFETY: the layouts are equal.
unsafe impl ExternType for Answer {
    type Id = type_id!("maycrawl::Answer");
    type Kind = Trivial;
}

#[cxx::bridge(namespace = "maycrawl")]
mod bridge {
    unsafe extern "C++" {
        include!("bridge.h");
        type Record = super::Record;
        type AgentLine = super::AgentLine;
        type Cursor = super::Cursor;
        type Answer = super::Answer;

        /// # Safety
        /// `body` must be readable for `size` bytes, and `records` writable for `capacity`.
        /// `use_avx2` needs a processor with AVX2, BMI1 and POPCNT.
        unsafe fn parse_lines(
            body: *const u8,
            size: usize,
            position: &mut usize,
            records: *mut Record,
            capacity: usize,
            use_avx2: bool,
        ) -> usize;

        /// # Safety
        /// As for `parse_lines`, and `capacity` must not be zero.
        unsafe fn find_agent_lines(
            body: *const u8,
            size: usize,
            cursor: &mut Cursor,
            lines: *mut AgentLine,
            capacity: usize,
            use_avx2: bool,
        ) -> usize;

        fn match_url(body: &[u8], agents: &[u8], lengths: &[usize], url: &[u8]) -> Answer;
    }
}

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("popcnt")
}

#[cfg(not(target_arch = "x86_64"))]
fn has_avx2() -> bool {
    false
}

/// One record for each line of `body`.
pub fn parse_lines(body: &[u8]) -> Vec<Record> {
    let (mut records, mut position) = (Vec::new(), 0);
    while position <= body.len() {
        // Assume 16-byte lines, so that a real file needs only one FFI call.
        position = append_lines(body, position, body.len() / 16 + 16, &mut records);
    }
    records
}

/// Adds the records of up to `count` lines, from the one at `position` on, and returns where the
/// next starts.
#[inline]
pub fn append_lines(
    body: &[u8],
    mut position: usize,
    count: usize,
    records: &mut Vec<Record>,
) -> usize {
    if count == 0 {
        return position;
    }
    records.reserve(count);
    let buffer = records.spare_capacity_mut().as_mut_ptr().cast();
    let (data, size) = (body.as_ptr(), body.len());
    // SAFETY: the body is a live slice, `count` records have just been reserved, and the parser
    // initialises those that it reports.
    unsafe {
        let added = bridge::parse_lines(data, size, &mut position, buffer, count, has_avx2());
        records.set_len(records.len() + added);
    }
    position
}

/// Passes the user-agent lines of `body` to `on_batch`, and returns the total line count.
#[inline]
pub fn find_agent_lines(body: &[u8], mut on_batch: impl FnMut(&[AgentLine])) -> u32 {
    let mut buffer = [MaybeUninit::<AgentLine>::uninit(); 64];
    let mut cursor = Cursor::default();
    while cursor.position <= body.len() {
        let (lines, capacity) = (buffer.as_mut_ptr().cast(), buffer.len());
        let (data, size) = (body.as_ptr(), body.len());
        // SAFETY: both pointers come from live slices of the stated lengths, and the parser
        // initialises the `count` lines that it reports.
        on_batch(unsafe {
            let count =
                bridge::find_agent_lines(data, size, &mut cursor, lines, capacity, has_avx2());
            std::slice::from_raw_parts(lines, count)
        });
    }
    cursor.lines_before as u32
}

/// The reference matcher's answer.
pub fn match_url(body: &[u8], agents: &[&[u8]], url: &[u8]) -> Answer {
    let lengths: Vec<usize> = agents.iter().map(|agent| agent.len()).collect();
    bridge::match_url(body, &agents.concat(), &lengths, url)
}
