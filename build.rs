//! Compiles the C++ core. `CXXFLAGS` adds flags, such as `-Werror` or a sanitizer's.

fn main() {
    cxx_build::bridge("src/ffi.rs")
        .include("cpp")
        .files(["cpp/parser.cc", "cpp/reference.cc"])
        .std("c++17")
        .compile("maycrawl-core");
    println!("cargo::rerun-if-changed=cpp");
    println!("cargo::rerun-if-changed=src/ffi.rs");
}
