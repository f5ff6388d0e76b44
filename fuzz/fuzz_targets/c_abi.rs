//! The C ABI: any input gives a code, never a caught panic, and every string that comes out is
//! readable.
#![no_main]

use std::mem::MaybeUninit;

use maycrawl_c::*;

/// What a call wrote, if it went well.
fn got<T>(call: impl FnOnce(Option<&mut MaybeUninit<T>>) -> MAYCRAWL_RESULT) -> Option<T> {
    let mut out = MaybeUninit::uninit();
    let result = call(Some(&mut out));
    assert_ne!(result, MAYCRAWL_RESULT::Internal);
    (result == MAYCRAWL_RESULT::Ok).then(|| unsafe { out.assume_init() })
}

fn read<const N: usize>(texts: [maycrawl_str; N]) {
    for text in texts {
        std::hint::black_box(unsafe { std::slice::from_raw_parts(text.data, text.len) }.to_vec());
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| unsafe {
    let Some((&[engine, ruleset, status, time], rest)) = input.split_first_chunk() else { return };
    let mut parts = rest.splitn(3, |&byte| byte == b'\n');
    let [agent, url, body] = [(); 3].map(|()| {
        parts
            .next()
            .map_or(maycrawl_str { data: std::ptr::null(), len: usize::from(time % 2) }, Into::into)
    });
    let (engine, time) = (u32::from(engine % 5), 1u64 << (time % 40));

    let robots = got(|out| maycrawl_robots_parse(body, 0, out)).flatten();
    let headers = ["Retry-After", "Cache-Control", "ETag"]
        .map(|name| maycrawl_header { name: name.into(), value: url });
    let fetch = maycrawl_fetch {
        status: u16::from(status) * 2,
        failure: engine,
        headers: headers.as_ptr(),
        header_count: 3,
        body,
        time,
    };
    let first =
        got(|out| maycrawl_site_new(None, Some(&maycrawl_fetch { status: 200, ..fetch }), out))
            .flatten();
    let site = got(|out| maycrawl_site_new(first.as_deref(), Some(&fetch), out)).flatten();
    let policy = maycrawl_policy {
        ruleset: u32::from(ruleset % 7),
        on_behalf: ruleset / 128,
        site_is_up: status as i8,
    };
    got(|out| maycrawl_site_ruling(site.as_deref(), policy, time * 2, out))
        .inspect(|ruling| read([ruling.action, ruling.authority, ruling.if_none_match]));

    for rules in [
        got(|out| maycrawl_robots_rules(robots.as_deref(), &agent, 1, engine, out)),
        got(|out| maycrawl_rules_exact(body, &agent, 1, out)),
        got(|out| maycrawl_site_rules(site.as_deref(), policy, time * 2, &agent, 1, engine, out)),
    ] {
        let rules = rules.flatten();
        for decide in [maycrawl_rules_decide, maycrawl_rules_decide_path] {
            got(|out| decide(rules.as_deref(), url, out))
                .inspect(|decision| read([decision.pattern, decision.detail]));
        }
    }

    let extensions =
        got(|out| maycrawl_robots_extensions(robots.as_deref(), agent, engine, out)).flatten();
    (0..)
        .map_while(|index| got(|out| maycrawl_extensions_get(extensions.as_deref(), index, out)))
        .for_each(|record| read([record.kind, record.raw]));
    got(|out| maycrawl_extensions_content_usage(extensions.as_deref(), url, agent, out))
        .inspect(|&value| read([value]));
    got(|out| {
        maycrawl_extensions_clean_url(extensions.as_deref(), url, [0; 40].as_mut_ptr(), 40, out)
    });
    let report = got(|out| maycrawl_lint(body, out)).flatten();
    (0..)
        .map_while(|index| got(|out| maycrawl_report_get(report.as_deref(), index, out)))
        .for_each(|found| read([found.message, found.help, found.text]));
});
