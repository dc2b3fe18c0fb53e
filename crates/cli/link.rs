//! Chooses how the release binaries are linked, so that they are small and a hook starts quickly.
//!
//! All of this is for a build by this machine's own C compiler, for its own recent glibc. Anywhere
//! else, the defaults hold.

#![allow(clippy::print_stdout, reason = "Cargo reads a build script's output")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The static libraries that stand in for the C library, the maths library and the unwinder.
const STATIC_LIBRARIES: [&str; 4] = ["libc.a", "libm.a", "libgcc_eh.a", "libgcc.a"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=crates/cli/link.rs");
    let setting = |name| env::var(name).unwrap_or_default();
    let is_native_release = setting("PROFILE") == "release" && setting("TARGET") == setting("HOST");
    // Another linker, such as zig, may aim at an older glibc although the target has the same name.
    let has_other_linker = !setting("RUSTC_LINKER").is_empty()
        || setting("CARGO_ENCODED_RUSTFLAGS").contains("linker=");
    if !is_native_release
        || has_other_linker
        || setting("CARGO_CFG_TARGET_ENV") != "gnu"
        || glibc_version() < Some((2, 36))
        || output_of("ld.bfd", "--version").is_none()
    {
        return Ok(());
    }
    // Packed relocations save a megabyte in each binary. No older glibc can load them.
    println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    // GNU ld drops the exception tables of unused functions, which lld keeps. That is another megabyte.
    println!("cargo::rustc-link-arg-bins=-fuse-ld=bfd");
    if setting("CARGO_CFG_TARGET_ARCH") == "x86_64" && can_link_statically() {
        link_the_hooks_binary_statically(&PathBuf::from(setting("OUT_DIR")))?;
    }
    Ok(())
}

/// Links `ai-governor` without shared libraries, since loading them is a fifth of a guard's time.
///
/// Cargo's `crt-static` would do so for all ten binaries, and `ai-provenance` needs the system's
/// resolver. So the linker is given scripts that it finds before the shared libraries.
fn link_the_hooks_binary_statically(folder: &Path) -> io::Result<()> {
    let libraries = STATIC_LIBRARIES.map(|name| format!("-l:{name}")).join(" ");
    for shared in ["libc.so", "libm.so", "libgcc_s.so"] {
        fs::write(folder.join(shared), format!("GROUP({libraries})\n"))?;
    }
    println!("cargo::rustc-link-arg-bin=ai-governor=-L{}", folder.display());
    println!("cargo::rustc-link-arg-bin=ai-governor=-static-pie");
    Ok(())
}

/// Returns whether the C compiler has the static libraries, and the start-up file that goes with them.
fn can_link_statically() -> bool {
    STATIC_LIBRARIES.into_iter().chain(["rcrt1.o"]).all(|name| {
        let found = output_of("cc", &format!("-print-file-name={name}"));
        found.is_some_and(|path| Path::new(&path).is_absolute())
    })
}

/// Returns the major and minor version of this machine's glibc.
fn glibc_version() -> Option<(u32, u32)> {
    let text = output_of("getconf", "GNU_LIBC_VERSION")?;
    let mut numbers = text.strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn output_of(program: &str, argument: &str) -> Option<String> {
    let output = Command::new(program).arg(argument).output().ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}
