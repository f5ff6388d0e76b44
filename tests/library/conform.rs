//! Injects one fault at a time in a correct subject, and expects `conform` to name it.

use maycrawl::conform::{Case, Cause, Finding, Generator, Reply, Standard, Survey};
use maycrawl::{Key, Line, Robots, google};

/// A small implementation of Google's behaviour over the library's lines, with one fault.
fn subject(case: &Case, fault: Option<Cause>) -> bool {
    let has = |cause| fault == Some(cause);
    let fold = |text: &str| if has(Cause::LetterCase) { text.to_lowercase() } else { text.into() };
    let robots = parse(&case.robots, fault);
    let path = fold(&google::get_path_params_query(&case.url));

    // The rank of each rule that matches, and whether it allows.
    let mut matching = Vec::new();
    for line in rules_of(&robots, &case.agents[0].to_lowercase(), fault) {
        let usual_key = line.directive().unwrap();
        if has(Cause::Typos) && !line.key_text().eq_ignore_ascii_case(usual_key.as_bytes()) {
            continue;
        }
        let allows = line.key() == Key::Allow;
        // The library normalizes the pattern. For an index page it adds a rule for the directory.
        let normalized = google::rules([b"user-agent: *\nallow: ", line.value()].concat(), &["a"]);
        let rules_to_take = if allows && !has(Cause::IndexPages) { 2 } else { 1 };
        for rule in normalized.iter().take(rules_to_take) {
            let ends_at_directory = rule.pattern.ends_with(b"/$");
            let text =
                if has(Cause::Escapes) && !ends_at_directory { rule.raw } else { rule.pattern };
            let mut pattern = fold(&String::from_utf8_lossy(text));
            if pattern.is_empty() && has(Cause::EmptyRules) {
                pattern = "/".into();
            }
            // The added rule stays correct, or a fault in `$` would show as one in index pages.
            let is_added = ends_at_directory && !rule.raw.ends_with(b"$");
            let matching_fault = if is_added { None } else { fault };
            if matches(pattern.as_bytes(), path.as_bytes(), matching_fault) {
                matching.push((pattern.len(), allows));
            }
        }
    }
    let winner = if has(Cause::Precedence) {
        matching.into_iter().find(|&(rank, _)| rank > 0)
    } else {
        matching.into_iter().max()
    };
    winner.is_none_or(|(rank, allows)| allows || rank == 0)
}

fn parse(body: &[u8], fault: Option<Cause>) -> Robots {
    let has = |cause| fault == Some(cause);
    let mut body = body.to_vec();
    if has(Cause::ByteOrderMark) && body.starts_with(b"\xEF") {
        body.insert(0, b'?');
    }
    for byte in &mut body {
        match *byte {
            b'\r' if has(Cause::LineEnds) => *byte = b' ',
            b'#' if has(Cause::Comments) => *byte = b'!',
            _ => {}
        }
    }
    Robots::parse(body)
}

/// The rules of the groups that name the lower-case `agent`, else those of `*`.
fn rules_of<'a>(robots: &'a Robots, agent: &str, fault: Option<Cause>) -> Vec<Line<'a>> {
    let names_the_agent = |name: &str| {
        if fault == Some(Cause::AgentNames) {
            return name.starts_with(agent);
        }
        let ends_a_name = |c: char| !c.is_ascii_alphabetic() && c != '_' && c != '-';
        name.split(ends_a_name).next() == Some(agent)
    };
    let is_global = |name: &str| name.split([' ', '\t', '\x0b', '\x0c']).next() == Some("*");

    let mut named = Vec::new();
    let mut global = Vec::new();
    let mut any_named = false;
    for group in robots.groups() {
        let names: Vec<String> = group
            .agents()
            .map(|line| String::from_utf8_lossy(line.value()).to_lowercase())
            .collect();
        if names.iter().any(|name| names_the_agent(name)) {
            if fault == Some(Cause::Groups) {
                named.clear();
            }
            any_named = true;
            named.extend(group.rules());
        } else if names.iter().any(|name| is_global(name)) {
            global.extend(group.rules());
        }
    }
    if any_named { named } else { global }
}

fn matches(pattern: &[u8], path: &[u8], fault: Option<Cause>) -> bool {
    match pattern {
        [] => true,
        [b'$'] if fault != Some(Cause::EndAnchor) => path.is_empty(),
        [b'*', rest @ ..] if fault != Some(Cause::Wildcards) => {
            (0..=path.len()).any(|at| matches(rest, &path[at..], fault))
        }
        [byte, rest @ ..] => path.first() == Some(byte) && matches(rest, &path[1..], fault),
    }
}

fn survey(fault: Option<Cause>) -> Survey {
    let mut survey = Survey::new(Standard::Google);
    // The command's default seed, and its minimum case count.
    for case in Generator::new(1).take(5000) {
        survey.test(&mut |case| Reply::Verdict(subject(case, fault)), case, || true);
    }
    survey
}

#[test]
fn a_correct_subject_has_no_finding() {
    assert_eq!(survey(None).findings(), []);
}

#[test]
fn injected_faults_are_classified_by_cause() {
    use Cause::*;
    let rfc_causes = [
        LineEnds, Comments, AgentNames, Groups, LetterCase, Escapes, EmptyRules, Precedence,
        EndAnchor, Wildcards,
    ];
    for fault in rfc_causes.into_iter().chain([ByteOrderMark, Typos, IndexPages]) {
        let survey = survey(Some(fault));
        let findings = survey.findings();
        let summary: Vec<String> = findings.iter().map(describe).collect();
        let top = findings.first().unwrap_or_else(|| panic!("{fault} was missed"));
        assert_eq!(top.cause, fault, "{summary:#?}");

        let matching_findings = || findings.iter().filter(|finding| finding.cause == fault);
        let total: usize = findings.iter().map(|finding| finding.count).sum();
        let matching_count: usize = matching_findings().map(|finding| finding.count).sum();
        assert!(matching_count * 10 >= total * 9, "{fault}: {summary:#?}");

        let (smallest, _) = &top.examples[0];
        assert!(smallest.robots.len() < 64, "{fault}: {summary:#?}");
        let required_by_rfc = matching_findings().any(|finding| finding.required_by_rfc);
        assert_eq!(required_by_rfc, rfc_causes.contains(&fault), "{fault}: {summary:#?}");
    }
}

/// Each of these rewrites the file, and shows only in a near tie or where two traits meet.
#[test]
fn rare_faults_are_found_within_minimum_case_count() {
    use Cause::*;
    for (written, read_as, causes) in [
        ("**", "*", [Precedence, Wildcards]),
        ("a*\n", "a\n", [Precedence, Wildcards]),
        ("*$\n", "\n", [Precedence, EndAnchor]),
        ("\x0b\n", "x\n", [WhiteSpace; 2]),
        ("/index.htm\n", "/index.ht*\n", [IndexPages; 2]),
        ("#\x0c", "\n", [Comments; 2]),
    ] {
        let mut subject = |case: &Case| {
            let text = str::from_utf8(&case.robots).map(|text| text.replace(written, read_as));
            let robots = text.map_or(case.robots.clone(), String::into_bytes);
            Reply::Verdict(Standard::Google.allows(&Case { robots, ..case.clone() }))
        };
        let mut survey = Survey::new(Standard::Google);
        Generator::new(1).take(5000).for_each(|case| survey.test(&mut subject, case, || true));
        let findings = survey.findings();
        let summary: Vec<String> = findings.iter().map(describe).collect();
        let is_right = |finding: &Finding| causes.contains(&finding.cause);
        assert!(findings.first().is_some_and(is_right), "{written:?}: {summary:#?}");
        assert!(written != "**" || findings.iter().all(is_right), "{summary:#?}");
    }
}

fn describe(finding: &Finding) -> String {
    let Finding { cause, count, examples, .. } = finding;
    let (smallest, _) = &examples[0];
    format!("{cause}, {count} times: {} under {}", smallest.url, smallest.robots.escape_ascii())
}
