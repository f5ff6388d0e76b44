//! Process-wide state. These tests fork and inspect globals, so they have their own process.

use std::net::TcpListener;

use maycrawl::Checker;

#[cfg(unix)]
#[test]
fn a_fork_during_other_threads_cache_hits_does_not_hang_the_child() {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    const URL: &str = "https://site.test/no";
    let checker = Checker::builder("FooBot").build().unwrap();
    checker.supply_body(URL, "User-agent: *\nDisallow: /no").unwrap();
    let check_in_child = || {
        // The write invalidates the entry in every thread's cache, so it takes each of their locks.
        checker.supply_body(URL, "User-agent: *\n\nDisallow: /no").unwrap();
        checker.decide_cached(URL).unwrap().line() == Some(3) && checker.cache().stats().hits > 0
    };

    let is_done = AtomicBool::new(false);
    let failed_status = std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while !is_done.load(SeqCst) {
                    assert_eq!(checker.decide_cached(URL).unwrap().line(), Some(2));
                }
            });
        }
        let failed_status = (0..100).map(|_| run_in_child(check_in_child)).find(|&code| code != 0);
        is_done.store(true, SeqCst);
        failed_status
    });
    assert_eq!(failed_status, None, "a wait status of {} means a hang", libc::SIGALRM);
}

/// Returns the child's wait status, which is 0 if `check` returned true within 20 seconds.
#[cfg(unix)]
fn run_in_child(check: impl Fn() -> bool) -> i32 {
    // SAFETY: the child runs only `check`, and exits without unwinding into the test harness.
    unsafe {
        let pid = libc::fork();
        assert!(pid >= 0, "fork failed");
        if pid == 0 {
            libc::alarm(20);
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(check));
            libc::_exit(i32::from(!result.unwrap_or(false)));
        }
        let mut status = 0;
        assert_eq!(libc::waitpid(pid, &mut status, 0), pid);
        status
    }
}

#[test]
fn rediss_installs_no_default_crypto_provider() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("rediss://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let mut record_type = [0];
        listener.accept().unwrap().0.peek(&mut record_type).unwrap();
        record_type
    });
    Checker::builder("FooBot").cache_url(url).build().unwrap();
    assert_eq!(server.join().unwrap(), [22], "the client starts a TLS handshake");
    assert!(rustls::crypto::CryptoProvider::get_default().is_none());
}
