//! The linter: its text is safe to show, and its fixes change no verdict and settle at once.
#![no_main]

use maycrawl::lint::Report;
use maycrawl::report::Diff;
use maycrawl::{Engine, Robots};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let before = Robots::parse(body);
    let report = Report::new(&before);
    for found in &report.diagnostics {
        assert!(found.text.get(found.highlight.clone()).is_some());
        assert!(
            ![&*found.message, &found.help, &found.text]
                .iter()
                .any(|text| text.contains(char::is_control))
        );
    }
    let fixed = report.apply_fixes(body);
    let after = Robots::parse(&fixed);
    assert_eq!(Report::new(&after).apply_fixes(&fixed), fixed);
    assert_eq!(*Diff::new(&before, &after, Engine::Google, &[]).unwrap().examples(), []);
});
