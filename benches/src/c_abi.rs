//! The C library, loaded as a C program loads it, so that nothing is inlined across the ABI.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::LazyLock;

use maycrawl_c::{MAYCRAWL_VERDICT, maycrawl_decision, maycrawl_str as Text};

use crate::corpus::Site;
use crate::libraries::{AGENT, Library};

type Handle = *mut c_void;

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)+) => {
        struct Functions {
            $($name: unsafe extern "C" fn($($argument),*),)+
        }

        static C: LazyLock<Functions> = LazyLock::new(|| unsafe {
            let path = crate::built(&libloading::library_filename("maycrawl_c").to_string_lossy());
            let library = Box::leak(Box::new(libloading::Library::new(path).unwrap()));
            Functions { $($name: *library.get(concat!("maycrawl_", stringify!($name))).unwrap(),)+ }
        });
    };
}

functions! {
    robots_parse(Text, usize, *mut Handle);
    robots_rules(Handle, *const Text, usize, u32, *mut Handle);
    robots_free(Handle);
    rules_exact(Text, *const Text, usize, *mut Handle);
    rules_decide(Handle, Text, *mut maycrawl_decision);
    rules_decide_all(Handle, *const Text, usize, *mut maycrawl_decision);
    rules_free(Handle);
    lint(Text, *mut Handle);
    report_free(Handle);
}

pub struct CRules(Handle);

impl CRules {
    pub fn new(body: &[u8], engine: maycrawl::Engine, agent: &str) -> Self {
        let (mut robots, mut rules) = (null_mut(), null_mut());
        unsafe {
            (C.robots_parse)(body.into(), 0, &mut robots);
            (C.robots_rules)(robots, &agent.into(), 1, engine as u32, &mut rules);
            (C.robots_free)(robots);
        }
        assert!(!rules.is_null());
        Self(rules)
    }

    pub fn exact(body: &[u8]) -> Self {
        let mut rules = null_mut();
        unsafe { (C.rules_exact)(body.into(), &AGENT.into(), 1, &mut rules) };
        assert!(!rules.is_null());
        Self(rules)
    }

    pub fn decide_all(&self, urls: &[String]) -> Vec<maycrawl_decision> {
        let (urls, mut decisions) =
            (urls.iter().map(Text::from).collect::<Vec<_>>(), Vec::with_capacity(urls.len()));
        unsafe {
            (C.rules_decide_all)(self.0, urls.as_ptr(), urls.len(), decisions.as_mut_ptr());
            decisions.set_len(urls.len());
        }
        decisions
    }
}

impl Library for CRules {
    fn compile(site: &Site) -> Self {
        Self::new(&site.body, maycrawl::Engine::Google, AGENT)
    }

    fn allows(&self, url: &str) -> bool {
        let mut decision = MaybeUninit::uninit();
        unsafe {
            (C.rules_decide)(self.0, url.into(), decision.as_mut_ptr());
            decision.assume_init_ref().verdict == MAYCRAWL_VERDICT::Allowed
        }
    }
}

impl Drop for CRules {
    fn drop(&mut self) {
        unsafe { (C.rules_free)(self.0) }
    }
}

pub fn lint(body: &[u8]) {
    let mut report = null_mut();
    unsafe {
        (C.lint)(body.into(), &mut report);
        (C.report_free)(report);
    }
}
