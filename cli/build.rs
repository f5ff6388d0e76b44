//! Links the C++ runtime statically if the compiler provides a static library. The core uses little
//! of it, yet loading it dynamically takes a third of the time of a single `check`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if !std::env::var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu")) {
        return;
    }
    let output = cc::Build::new()
        .cpp(true)
        .get_compiler()
        .to_command()
        .arg("-print-file-name=libstdc++.a")
        .output();
    let archive = std::path::PathBuf::from(
        String::from_utf8_lossy(&output.map(|output| output.stdout).unwrap_or_default()).trim(),
    );
    if let Some(directory) = archive.parent().filter(|_| archive.is_absolute()) {
        println!("cargo::rustc-link-search=native={}", directory.display());
        println!("cargo::rustc-link-lib=static:-bundle=stdc++");
    }
}
