//! Chooses the linker flags that make the release binaries smaller, where the system supports them.

use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=crates/cli/bin/build.rs");
    let setting = |name| std::env::var(name).unwrap_or_default();
    if setting("PROFILE") != "release" || setting("TARGET") != setting("HOST") {
        return;
    }
    if setting("CARGO_CFG_TARGET_ENV") == "gnu" && glibc_version() >= Some((2, 36)) {
        // Packed relocations save a megabyte in each binary. No older glibc can load them.
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
        // GNU ld drops the exception tables of unused functions, which lld keeps. That is another megabyte.
        if Command::new("ld.bfd").arg("--version").output().is_ok() {
            println!("cargo::rustc-link-arg-bins=-fuse-ld=bfd");
        }
    }
}

/// Returns the major and minor version of this machine's glibc.
fn glibc_version() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let mut numbers = text.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
