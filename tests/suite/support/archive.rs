//! The release archive, made of the binaries under test.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Sandbox, checkout, run};

impl Sandbox {
    /// Builds it in `~/Downloads`.
    pub(crate) fn build_archive(&self) -> PathBuf {
        let share = tempfile::tempdir().unwrap();
        runecho_package::write_share(share.path()).unwrap();
        let mut build = self.command(checkout("tests/package/build"));
        build.args(["--debug", "--out", "../Downloads", "--from"]).arg(Self::bin_dir());
        run(build.arg("--share").arg(share.path()), "").ok().trim_end().into()
    }

    /// Unpacks it in `~/unpacked`, and returns the one folder that it holds.
    pub(crate) fn unpack(&self, archive: &Path) -> PathBuf {
        let folder = self.home.join("unpacked");
        fs::create_dir(&folder).unwrap();
        run(self.command("tar").arg("-xzf").arg(archive).current_dir(&folder), "").ok();
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        folder.join(archive.file_name().unwrap().to_str().unwrap().trim_end_matches(".tar.gz"))
    }

    /// Puts a `cargo` and a `rustc` that fail ahead of any real ones, and `~/.local/bin` on PATH.
    pub(crate) fn hide_rust(&mut self) {
        let folder = self.home.join("no-rust");
        fs::create_dir(&folder).unwrap();
        for tool in ["cargo", "rustc"] {
            std::os::unix::fs::symlink("/usr/bin/false", folder.join(tool)).unwrap();
        }
        let home = self.home.display();
        self.set_env(
            "PATH",
            format!("{home}/no-rust:{home}/.local/bin:/usr/local/bin:/usr/bin:/bin"),
        );
    }
}
