//! Valid and malformed documents.

use std::io::{self, BufRead, BufReader, Read};

use super::{Entry, Error, Kind, Reader};

fn read_locations(input: impl BufRead) -> Result<(Kind, Vec<String>), Error> {
    let mut reader = Reader::new(input)?;
    let mut locations = Vec::new();
    while let Some(entry) = reader.next_entry()? {
        locations.push(match entry {
            Entry::Location(text) => text.to_owned(),
            Entry::SloppyLocation(text) => format!("{text}!"),
            Entry::Blank => "-".to_owned(),
        });
    }
    Ok((reader.kind(), locations))
}

#[test]
fn documents_yield_their_kind_and_locations() {
    for (xml, kind, expected) in [
        ("<urlset/>", Kind::UrlSet, ""),
        ("<sitemapindex><sitemap><loc>/a</loc></sitemap></sitemapindex>", Kind::Index, "/a"),
        (
            "<s:urlset><s:url><s:loc> /a&amp;&#50;\n</s:loc></s:url></s:urlset>",
            Kind::UrlSet,
            "/a&2",
        ),
        ("<urlset><url><loc><![CDATA[/a&b]]></loc></url></urlset>", Kind::UrlSet, "/a&b"),
        ("<urlset><url><loc> </loc></url><url><loc>/b</loc></url></urlset>", Kind::UrlSet, "- /b"),
        ("<urlset><url><image><loc>/i</loc></image></url></urlset>", Kind::UrlSet, "-"),
        (
            "<urlset><urlset><url><loc>/a</loc><i:loc>/i</i:loc></url></urlset></urlset>",
            Kind::UrlSet,
            "/a",
        ),
        ("<URLSET><LOC>/a<b>/c</b>/d</LOC><url/></URLSET>", Kind::UrlSet, "/a/c/d -"),
        (
            "<urlset><loc>/?a&b</loc><loc>/&eacute;&x=1;</loc></urlset>",
            Kind::UrlSet,
            "/?a&b! /é&x=1;!",
        ),
        (
            "<rss><link>/</link><item><a:link href='/x'/><link>/a</link></item></rss>",
            Kind::Feed,
            "/a",
        ),
        (
            "<feed><entry><link rel='self' href='/x'/><link href='/?a&amp;b'/></entry></feed>",
            Kind::Feed,
            "/?a&b",
        ),
    ] {
        let (actual_kind, locations) = read_locations(xml.as_bytes()).unwrap();
        assert_eq!((actual_kind, locations.join(" ").as_str()), (kind, expected), "{xml}");
    }
}

#[test]
fn malformed_documents_return_specific_errors() {
    for (xml, variant) in [
        ("<?xml", "NotXml"),
        ("<!-- -->", "NoRoot"),
        ("<html>", "NotASitemap"),
        ("<urlset>\n<url></urlset>\n", "Malformed { line: 2"),
        ("<urlset/></urlset>", "Malformed"),
        (&"<urlset>".repeat(65), "TooDeep"),
        ("<urlset><url>", "Truncated"),
        (&format!("<urlset><url><loc>{}</loc></url></urlset>", "a".repeat(5 << 20)), "Truncated"),
    ] {
        let error = read_locations(xml.as_bytes()).unwrap_err();
        assert!(format!("{error:?}").starts_with(variant), "{xml:.60}: {error:?}");
    }
}

#[test]
fn read_errors_are_not_reported_as_xml_errors() {
    struct TimedOut;
    impl Read for TimedOut {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::TimedOut.into())
        }
    }
    for start in ["", "<urlset><url>"] {
        match read_locations(BufReader::new(start.as_bytes().chain(TimedOut))) {
            Err(Error::Io(error)) => assert_eq!(error.kind(), io::ErrorKind::TimedOut),
            other => panic!("{start}: {other:?}"),
        }
    }
}

#[test]
fn results_are_independent_of_read_boundaries() {
    let xml = b"<urlset>a &amp; b<url><t>\xE9 & c &amp;</t> &lt;<loc>/a&amp;b</loc></url></urlset>";
    for index in 0..xml.len() {
        let (start, end) = xml.split_at(index);
        assert_eq!(read_locations(start.chain(end)).unwrap().1, ["/a&b"], "{index}");
    }
}

#[test]
fn bodies_yield_valid_urls_and_then_errors() {
    let utf16: Vec<u8> = "\u{feff}http://a/é".encode_utf16().flat_map(u16::to_be_bytes).collect();
    let rows: [(&[u8], &str); 6] = [
        (&utf16, "http://a/é"),
        (b"\xef\xbb\xbf<urlset><loc>http://a/</loc></urlset>", "http://a/"),
        (b" \n# comment\r", "Empty"),
        (b"<http://a/>", "InvalidEntries { count: 1, first_line: 1 }"),
        (
            b"# comment\r\n\r http://a/ \n/relative\nhttp://b/",
            "http://a/ http://b/ InvalidEntries { count: 1, first_line: 4 }",
        ),
        (
            b"<urlset>\n<url/><loc>http://a/\xe9</loc><loc>http://b/</loc>",
            "http://b/ Truncated { line: 2 } InvalidEntries { count: 2, first_line: 2 }",
        ),
    ];
    for (body, expected) in rows {
        let items = match Reader::from_body(body.into()) {
            Ok(reader) => reader.into_urls().collect(),
            Err(error) => vec![Err(error)],
        };
        let items = items.into_iter().map(|item| item.unwrap_or_else(|error| format!("{error:?}")));
        assert_eq!(items.collect::<Vec<_>>().join(" "), expected, "{}", body.escape_ascii());
    }
}
