//! `check` against a local file.

use std::io::{BufRead, BufReader, Write};

use wait_timeout::ChildExt;

use crate::{command, file, run};

const CHECK: &str = "check --robots examples/robots.txt";

#[test]
fn rows_keep_input_order_and_an_invalid_url_affects_only_its_own() {
    let output = run(
        &format!("{CHECK} --agent FooBot/1 --agent GPTBot --format jsonl /cart --urls -"),
        "example.com/a\nnot a url\n",
    );
    let expected = [
        "/cart FooBot/1 disallowed 3",
        "/cart GPTBot disallowed 12",
        "example.com/a FooBot/1 allowed null",
        "example.com/a GPTBot disallowed 12",
        "not a url FooBot/1 undecided null",
        "not a url GPTBot undecided null",
    ];
    assert_eq!(
        output
            .assert(3, "1 allowed, 3 disallowed, 2 undecided (2 invalid_url)")
            .fields("url agent verdict line"),
        expected
    );
    assert!(output.fields("detail")[4].contains("write it as"));
}

#[test]
fn a_long_list_keeps_its_order() {
    let urls: Vec<String> = (0..60_000)
        .map(|n| format!("https://example.com/{}{n}", if n % 3 == 0 { "cart" } else { "a" }))
        .collect();
    let output = run(&format!("{CHECK} --format csv --urls -"), urls.join("\r\n"));
    assert!(
        output
            .assert(1, "40000 allowed, 20000 disallowed")
            .out
            .starts_with("url,agent,verdict,source,line,rule,")
    );
    assert!(output.out.lines().skip(1).map(|row| row.split(',').next().unwrap()).eq(&urls));
}

#[test]
fn the_exit_status_and_the_message_name_the_cause() {
    for (arguments, status, message) in [
        (format!("{CHECK} /a"), 0, ""),
        (format!("{CHECK} /cart"), 1, ""),
        (format!("{CHECK} cart.html"), 3, ""),
        (format!("{CHECK} /a/../cart --exact"), 0, ""),
        (format!("{CHECK} /a --engine bing --agent Googlebot"), 3, ""),
        (format!("{CHECK} https://a.example/ https://b.example/"), 0, "several origins"),
        (format!("{CHECK} --urls -"), 2, "no URLs"),
        (format!("{CHECK} /a --agent ''"), 2, "the agent is empty; pass"),
        (format!("{CHECK} /a --exact --engine yandex"), 2, "--exact is Google's"),
        (format!("{CHECK} examples/urls.txt"), 2, "--urls examples/urls.txt"),
        (CHECK.to_owned(), 2, "required"),
        ("check /a --robots nowhere.txt".to_owned(), 2, "cannot read nowhere.txt"),
        (
            "check /a --robots example.com/robots.txt".to_owned(),
            2,
            "write https://example.com/robots.txt",
        ),
        ("check --robots - --urls -".to_owned(), 2, "only once"),
    ] {
        let output = run(&arguments, "");
        assert!(output.assert(status, message).status != 2 || output.out.is_empty());
    }
}

#[test]
fn rows_name_the_matched_token_and_a_misspelled_agent_gets_a_warning() {
    let file = "User-agent: Acme\nDisallow: /";
    let check = "check --robots - /a --agent 'Acme Crawler/1.0'";
    assert_eq!(run(&format!("{check} --format jsonl"), file).fields("group line"), ["Acme 2"]);
    assert!(run(check, file).out.contains("as Acme, line 2"));
    run("check --robots - /a --agent Googelbot/2.1", file).assert(0, "did you mean `Googlebot`?");
}

#[test]
fn a_surprising_file_gets_a_warning() {
    let oversized = format!("User-agent: *\n{}", "#\n".repeat(300_000));
    for (body, code) in [
        (b"\xFF\xFEU\0".as_slice(), "utf16-body"),
        (b"<html>", "html-body"),
        (b"<urlset></urlset>", "no-user-agent"),
        (oversized.as_bytes(), "file-too-large"),
        (b"User-agent: *\nDisallow: a", "pattern-no-slash"),
    ] {
        run("check --robots - /a", body).assert(0, code);
    }
    assert_eq!(
        run("check --robots - /a --policy conservative --format jsonl", &oversized)
            .fields("source"),
        ["fetch_unknown"]
    );
}

#[test]
fn control_characters_and_formulas_are_escaped_in_every_format() {
    let (_guard, robots) =
        file("User-agent: *\nDisallow: /*\x1b[2J\u{9b}\nUser-agent: =cmd\x07\nDisallow: /\n");
    let urls = "=HYPERLINK(\"x\")\n@a\n/a\x1b[2J\u{9b}\u{202e}\n";
    for format in ["text", "csv", "jsonl"] {
        for arguments in [
            format!("check --exact --robots {robots} --agent=-x --urls -"),
            format!("lint {robots}"),
            format!("explain {robots}"),
            format!("agents {robots}"),
            format!("diff {robots} examples/robots.txt --urls -"),
        ] {
            let output = run(&format!("{arguments} --format {format}"), urls);
            assert!(
                output.status != 2
                    && !(output.out.clone() + &output.err)
                        .contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'),
                "{output:?}"
            );
            let mut rows =
                csv::ReaderBuilder::new().has_headers(false).from_reader(output.out.as_bytes());
            assert!(
                format != "csv"
                    || rows.records().all(|row| row
                        .unwrap()
                        .iter()
                        .all(|cell| !cell.starts_with(['=', '+', '-', '@']))),
                "{output:?}"
            );
        }
    }
    assert_eq!(
        run(&format!("{CHECK} --urls - --format jsonl"), urls).fields("url"),
        urls.lines().collect::<Vec<_>>()
    );
}

#[test]
fn text_output_has_one_column_per_engine() {
    let output = run("check --robots - --engine all /a", "User-agent: *\nDisallow: /\nDisallow:");
    let words: Vec<&str> = output
        .assert(1, "")
        .out
        .split_whitespace()
        .filter(|word| !word.contains(['(', ')']))
        .collect();
    assert_eq!(
        words,
        [
            "google",
            "rfc9309",
            "yandex",
            "bing",
            "polite",
            "url",
            "disallowed",
            "disallowed",
            "allowed",
            "disallowed",
            "disallowed",
            "/a"
        ]
    );
}

#[test]
fn a_closed_pipe_ends_a_stream_silently_with_the_current_status() {
    let mut child = command(&format!("{CHECK} --urls -")).spawn().unwrap();
    let (mut stdin, mut row) = (child.stdin.take().unwrap(), String::new());
    writeln!(stdin, "https://example.com/cart").unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut row).unwrap();
    assert!(row.starts_with("disallowed"));
    writeln!(stdin, "https://example.com/cart").unwrap();
    drop(stdin);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(1), &b""[..]));
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_does_not_wait_for_idle_input() {
    let request = r#"{"robots": "", "agents": ["a"], "urls": ["/a"]}"#;
    for (arguments, line, status) in [
        ("check --robots examples/robots.txt --urls -", "/cart", 1),
        ("check --urls -", "http://127.0.0.1:1/a", 3),
        ("oracle", request, 0),
    ] {
        let mut child = command(arguments).spawn().unwrap();
        let mut idle_input = child.stdin.take().unwrap();
        writeln!(idle_input, "{line}").unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let exit_status = child.wait_timeout(std::time::Duration::from_secs(30)).unwrap();
        assert_eq!(exit_status.and_then(|status| status.code()), Some(status), "{arguments}");
    }
}
