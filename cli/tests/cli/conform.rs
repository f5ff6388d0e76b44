//! `conform`, with real processes as its subjects.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::{MAYCRAWL, command, file, run};

#[test]
fn correct_subject_passes_with_both_protocols() {
    run(&format!("conform --unruly --cases 500 -- {MAYCRAWL} oracle"), "")
        .assert(0, "0 differences from google in 500 cases");
    let files = "--files examples/adapters/rust/src";
    run(&format!("conform --engine rfc9309 --cases 100 {files} -- {MAYCRAWL} oracle"), "")
        .assert(0, "in 140 cases");
    run(&format!("conform --cases 30 -- {MAYCRAWL} google {{robots}} {{agent}} {{url}}"), "")
        .assert(0, "in 30 cases");
    run("conform -- true {robots}", "").assert(2, "needs all of");
    run("conform -- ./no-such-program", "").assert(2, "cannot run");
}

#[test]
fn differences_are_minimal_and_can_be_saved_and_replayed() {
    let (_temp_file, saved) = file("");
    let allows_all = r#"-- sh -c 'while read line; do echo "{\"allowed\": [true]}"; done'"#;
    let output = run(&format!("conform --cases 20 --format jsonl --save {saved} {allows_all}"), "");
    assert_eq!(
        output.assert(1, "").fields("cause required_by_rfc robots url")[0],
        "prefixes true User-agent: *\nDisallow: /\n https://example.com/"
    );
    run(&format!("conform --replay {saved} {allows_all}"), "").assert(1, "");
    run(&format!("conform --replay {saved} -- {MAYCRAWL} oracle"), "").assert(0, "0 differences");
}

#[test]
fn broken_subject_is_reported_and_killed() {
    let (pids, quoted_path) = file("");
    let hang = format!("sleep 60 & echo $! >> {}; wait", quoted_path.trim_matches('\''));
    for (script, cause, got) in [
        ("read line; echo boom >&2; exit 9'", "crash", "boom"),
        ("yes'", "rubbish", "rubbish (y)"),
        (&format!("{hang}'"), "hang", "in time"),
        (&format!("{hang}' {{robots}} {{agent}} {{url}}"), "hang", "in time"),
    ] {
        let timeout = if cause == "hang" { 0.05 } else { 10.0 };
        let rows =
            run(&format!("conform --timeout {timeout} --format jsonl -- sh -c '{script}"), "")
                .assert(1, "stopped early")
                .fields("cause got");
        assert!(rows.len() == 1 && rows[0].starts_with(cause) && rows[0].contains(got), "{rows:?}");
    }
    let pids = std::fs::read_to_string(pids).unwrap();
    assert!(!pids.is_empty());
    for pid in pids.lines() {
        assert!(!is_running(pid), "{pid} lives");
    }
}

#[test]
fn startup_timeout_applies_again_after_a_crash() {
    let (_temp_file, starts) = file("");
    let starts = starts.trim_matches('\'');
    let script =
        format!("sleep 1; [ -s {starts} ] && exec {MAYCRAWL} oracle; echo once > {starts}");
    let output =
        run(&format!("conform --cases 9 --timeout 0.9 --format jsonl -- sh -c '{script}'"), "");
    assert_eq!(output.assert(1, "in 9 cases").fields("cause count"), ["crash 1"]);
}

#[test]
fn unfinished_requested_cases_are_undecided() {
    let output = run(&format!("conform --time-limit 0.2 --cases 9999999 -- {MAYCRAWL} oracle"), "");
    output.assert(3, "stopped at the time limit");
}

#[test]
fn subject_too_slow_for_the_default_cases_is_undecided() {
    let script = format!("sleep 0.5; exec {MAYCRAWL} oracle");
    run(&format!("conform --time-limit 0.2 -- sh -c '{script}'"), "")
        .assert(3, "stopped at the time limit");
}

#[test]
fn requests_and_replies_escape_unicode_line_separators() {
    let request = r#"{"id":"TEXT","robots":"TEXT","agents":["FooBot"],"urls":["/"]}"#
        .replace("TEXT", "#\u{2028}\u{2029}");
    let escaped = r##""#\u2028\u2029""##;
    let (request_file, request_path) = file(&request);
    let (log_file, log_path) = file("");
    let script = format!("head -n 1 > {0}; {MAYCRAWL} oracle < {0}", log_path.trim_matches('\''));
    run(&format!("conform --replay {request_path} -- sh -c '{script}'"), "")
        .assert(0, "0 differences");
    let sent = std::fs::read_to_string(log_file).unwrap();
    assert!(sent.is_ascii() && sent.contains(escaped), "{sent}");

    let stdin = std::fs::File::open(request_file).unwrap();
    let reply = String::from_utf8(command("oracle").stdin(stdin).output().unwrap().stdout).unwrap();
    assert_eq!(reply, format!("{{\"id\":{escaped},\"allowed\":[true],\"lines\":[0]}}\n"));
}

#[test]
fn ctrl_c_kills_the_process_group() {
    for placeholders in ["", "{robots} {agent} {url}"] {
        let (pid_file, quoted_path) = file("");
        let hang = format!("sleep 60 & echo $! > {}; wait", quoted_path.trim_matches('\''));
        let words = format!("conform --timeout 30 -- sh -c '{hang}' {placeholders}");
        let mut conform = command(&words).spawn().unwrap();
        let written = || std::fs::read_to_string(&pid_file).unwrap();
        assert!(wait_until(|| written().ends_with('\n')), "{words}: the subject did not start");

        Command::new("sh").arg("-c").arg(format!("kill -INT {}", conform.id())).status().unwrap();
        assert_eq!(conform.wait().unwrap().code(), Some(130), "{words}");
        assert!(wait_until(|| !is_running(written().trim())), "{words}: the subject's child lives");
    }
}

fn is_running(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    !matches!(state.trim_ascii(), [] | [b'Z', ..])
}

/// Polls `condition`; returns false after ten seconds.
fn wait_until(condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(10) {
        if condition() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    false
}
