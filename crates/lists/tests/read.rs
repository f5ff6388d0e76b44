//! Format detection on realistic URL lists.

use std::io::Write;

use maycrawl_lists::{Error, FormatWarning, Options, RowWarning};

/// Returns the list's URLs, joined by spaces and with the origin removed.
fn read_urls(content: impl AsRef<[u8]>, column: Option<&str>) -> Result<String, Error> {
    let options = Options { column: column.map(String::from), ..Options::default() };
    let mut urls = Vec::new();
    for batch in maycrawl_lists::read(content.as_ref(), &options)?.batches {
        for url in batch?.iter() {
            urls.push(String::from_utf8_lossy(url).replace("https://e.com", ""));
        }
    }
    Ok(urls.join(" "))
}

/// Replaces `~` with the test origin.
fn expand_origin(text: &str) -> String {
    text.replace('~', "https://e.com")
}

#[test]
fn every_layout_yields_its_urls_in_every_encoding() {
    for (content, expected) in [
        ("~/a\n\n  ~/b \r\n# note\r~/c", "/a /b /c"),
        ("~/a,b\n~/c;d=1\n~/e", "/a,b /c;d=1 /e"),
        ("~/@1,2\n~/@3,4\n", "/@1,2 /@3,4"),
        ("~/a?u=x,~/b\n", "/a?u=x,/b"),
        ("My export\n\nURL\n\"~/a,b\"\n\"\"\n~/c", "/a,b /c"),
        ("Top pages\n~/a,b\n~/c,d", "/a,b /c,d"),
        ("not a url\n~/a", "not a url /a"),
        (
            "Address,Content Type,Status Code\n\
             ~/a,\"text/html; charset=utf-8\",200\n\
             \"~/b,c\",text/html,404\n",
            "/a /b,c",
        ),
        ("\"Internal - All\"\n\"Address\",\"Canonical Link Element 1\"\n\"~/a\",\"~/b\"\n", "/a"),
        (
            "sep=;\nExport of ~/;;\n;;\nTOP PAGES;Clicks;CTR\n~/a;1;1,5%\n;;\n~/b,c;2;2,5%\n",
            "/a /b,c",
        ),
        (
            "Rank\tDomain\tTarget URL\tAnchor\n\
             1\tf.com\t~/a\t\"two\nlines, ~/x\"\n\
             2\tg.com\tbroken\tb\n",
            "/a broken",
        ),
        ("Title,Page\nHome,e.com/a\nTitle,Page\nCart,/cart\n", "e.com/a /cart"),
        ("1,~/a\n2,~/b\n", "/a /b"),
        ("~/a,Home page\n~/b,Our shop\n", "/a /b"),
        ("~/a,,\n~/b,,\n", "/a /b"),
        ("~/a\t200\n~/b\t404", "/a /b"),
        ("Address,Status\n", ""),
        ("1\t~/a\n~/b\n2\t~/c\n", "/a /b /c"),
        ("1,~/a\n~/b\n2,~/c\n", "/a /b /c"),
        ("\"~/a\",\"200\"\n\"~/b\",\"404\"", "/a /b"),
        ("Dirección;Enlace canónico\n~/a;~/b", "/a"),
        ("~/\n~/a\t200\n~/b\t200\n", "/ /a /b"),
        ("~/\n\nKeyword;URL\nboots;~/a\n", "/ /a"),
        ("Pages, January\n~/a,b?sort=1\n~/c\n", "/a,b?sort=1 /c"),
        ("URL, Clicks\n~/a,1\n~/b,2\n", "/a /b"),
        ("1,~/a\nRank,URL\n2,~/b", "/a /b"),
        (&format!("Text,URL\n{},~/a\nb,~/b", "x".repeat(200_000)), "/a /b"),
        ("~/a.pdf # manual\n~/b#c", "/a.pdf /b#c"),
        ("# urls, staging\n~/b\n~/x,y\n~/c", "/b /x,y /c"),
        ("# on Monday, by Bob\n~/a,b\n~/x,y", "/a,b /x,y"),
        ("#,Page\n1,~/a\n", "/a"),
        ("/a\t200\n/b\t200\n~/c\t200", "/a /b /c"),
        ("a/x\na/landing-page\n~/c", "a/x a/landing-page /c"),
        ("Address,Clicks\n~/a,1\nTotal,1\n", "/a"),
        (
            "<?xml version='1.0'?>\n<s:urlset xmlns:s='x'>\
             <s:url><s:loc> ~/a?b=1&amp;c=&#50; </s:loc>\
             <i:image><i:loc>~/i</i:loc></i:image></s:url>\
             <url><loc><![CDATA[~/b]]></loc></url></s:urlset>",
            "/a?b=1&c=2 /b",
        ),
    ] {
        let text = expand_origin(content);
        let utf16: Vec<u8> =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        for encoded in [
            text.clone().into_bytes(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
            utf16,
            encoder.finish().unwrap(),
        ] {
            assert_eq!(read_urls(encoded, None).ok().as_deref(), Some(expected), "{content:?}");
        }
    }
}

#[test]
fn columns_are_selected_by_name_or_number() {
    let backlinks = expand_origin("Referring page URL,DR,Target URL\n~/a,5,~/b\n");
    for (content, column, expected) in [
        (&backlinks, "target url", "/b"),
        (&backlinks, "1", "/a"),
        (&expand_origin("~/a,200\n~/b,404"), "1", "/a /b"),
        (&expand_origin("Mine\n~/a"), "mine", "/a"),
    ] {
        assert_eq!(read_urls(content, Some(column)).ok().as_deref(), Some(expected), "{column}");
    }
}

#[test]
fn errors_name_their_cause() {
    for (content, column, message) in [
        (
            "Source,Target\n~/a,~/b\n",
            None,
            r#"several columns contain URLs: "Source", "Target"; select one"#,
        ),
        ("Source,Target\n~/a,~/b\n", Some("x"), r#"the columns are "Source", "Target""#),
        ("~/a\n", Some("x"), "plain list"),
        ("Query,Clicks\nboots,1\nhats,2\n", None, "no column contains"),
        ("URL,Title\n\"~/a,x\n~/b,y\n", None, "unclosed quote on line 2"),
        ("URL,Title\n~/a,\"x\n~/b,y\n", None, "unclosed quote on line 2"),
        ("URL,Title\n~/a,\"12 inch\n~/b,y\n~/c,\"z\"\n~/d,x", None, "unclosed quote on line 2"),
        ("PK\x03\x04", None, "save the sheet as CSV"),
        ("h\0t\0t\0p\0", None, "UTF-16"),
        ("<!doctype html><html>", None, "not a sitemap"),
        ("<urlset><url><loc>~/a</loc></url>", None, "XML is truncated"),
        ("URL,Title\r~/a,x\r\r~/b,\"y\r~/c,z\r", None, "unclosed quote on line 4"),
        ("Title,URL\r\na,~/a\r\n\"b,~/b\r\n~/c", None, "unclosed quote on line 3"),
    ] {
        let error = read_urls(expand_origin(content), column).unwrap_err().to_string();
        assert!(error.contains(message), "{content:?}: {error}");
    }
}

#[test]
fn heuristic_column_choices_produce_format_warnings() {
    let several = FormatWarning::SeveralUrlColumns {
        columns: vec!["Address".into(), "Canonical".into()],
        selected: "Address".into(),
    };
    for (content, expected) in [
        ("~/a\n~/b", None),
        (
            "Domain,Clicks\ne.com,1",
            Some(FormatWarning::GuessedColumn { selected: "Domain".into() }),
        ),
        ("Address,Canonical\n~/a,~/b", Some(several)),
    ] {
        let text = expand_origin(content);
        let list = maycrawl_lists::read(text.as_bytes(), &Options::default()).unwrap();
        assert_eq!(list.warnings.first(), expected.as_ref(), "{content:?}");
    }
}

#[test]
fn ambiguous_rows_produce_row_warnings() {
    for (content, expected) in [
        ("/a\n/b.pdf (old)\n", RowWarning::SpaceInUrl { url: "/b.pdf (old)".into() }),
        ("~/\n~/a,1\n~/b,2", RowWarning::MightBeTable { delimiter: ',' }),
        ("~/\nURL,Clicks\n~/b,c,3", RowWarning::TooManyCells { line: 3 }),
        ("~/a,1\n~/b,2", RowWarning::MightBeTable { delimiter: ',' }),
        (
            "<urlset>\r<url><loc>~/?a&b</loc></url></urlset>",
            RowWarning::InvalidXmlEntity { line: 2 },
        ),
        ("Title,URL\nb,~/a\n~/b\nc,~/c", RowWarning::UrlInOtherColumn { line: 3 }),
        ("URL,Clicks\n~/a,1\n~/b,c,3\n~/d,4", RowWarning::TooManyCells { line: 3 }),
    ] {
        let text = expand_origin(content);
        let mut list = maycrawl_lists::read(text.as_bytes(), &Options::default()).unwrap();
        let warning = list.batches.find_map(|batch| batch.unwrap().warnings.pop());
        assert_eq!(warning, Some(expected), "{content:?}");
    }
}

#[test]
fn the_urls_before_an_error_are_not_lost() {
    for content in ["<urlset><url><loc>~/a</loc></url>", "URL,Title\n~/a,x\n\"~/b,y\n~/c,z\n"] {
        let text = expand_origin(content);
        let items: Vec<_> =
            maycrawl_lists::read(text.as_bytes(), &Options::default()).unwrap().batches.collect();
        let [Ok(batch), Err(_)] = &items[..] else { panic!("{content:?}: {items:?}") };
        assert_eq!(batch.iter().len(), 1, "{content:?}");
    }
}
