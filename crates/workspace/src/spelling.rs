//! The many spellings that one path has on macOS.
//!
//! Its file systems ignore case and how an accent is composed, and it reaches some folders by two names.
//! A rule that objects to a path compares these forms on every system, since a Linux machine may have such
//! a disk too. A rule that spares a path does not, since elsewhere another spelling is another file.

use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// The volume that holds all that can be written. Each of its folders is also found below `/`.
const DATA_VOLUME: &str = "/system/volumes/data";
/// The folders in `/private` to which a link in `/` leads.
const LINKED_FOLDERS: [&str; 3] = ["etc", "tmp", "var"];

/// Returns `text` in lower case, with each accent and its letter as one character.
pub fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // By way of upper case, `ß` becomes `ss` and a ligature its letters.
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

/// Returns the form that all spellings of `path` share. It is for comparing, and may name no file.
pub fn comparable(path: &Path) -> PathBuf {
    let mut path = PathBuf::from(folded(&path.to_string_lossy()));
    if let Ok(rest) = path.strip_prefix(DATA_VOLUME) {
        path = Path::new("/").join(rest);
    }
    without_private(&path)
}

/// Returns `/tmp/a` for `/private/tmp/a`, and likewise for `/etc` and `/var`. Any other path is itself.
pub fn without_private(path: &Path) -> PathBuf {
    match path.strip_prefix("/private") {
        Ok(rest) if LINKED_FOLDERS.iter().any(|name| rest.starts_with(name)) => {
            Path::new("/").join(rest)
        }
        _ => path.to_owned(),
    }
}

/// Returns the part of `path` below `folder`, as it was written, however either of them spells that folder.
pub fn below<'a>(folder: &Path, path: &'a Path) -> Option<&'a Path> {
    if let Ok(inside) = path.strip_prefix(folder) {
        return Some(inside);
    }
    let folder = comparable(folder);
    if !comparable(path).starts_with(&folder) {
        return None;
    }
    path.strip_prefix(path.ancestors().find(|it| comparable(it) == folder)?).ok()
}

/// Returns an absolute `path` with the real name of as much of it as exists. That resolves links, and on
/// macOS it gives each name the spelling that the disk has.
pub fn as_on_disk(path: &Path) -> PathBuf {
    if path.is_absolute() {
        for start in path.ancestors() {
            if let (Ok(real), Ok(rest)) = (start.canonicalize(), path.strip_prefix(start)) {
                return real.iter().chain(rest).collect();
            }
        }
    }
    path.to_owned()
}

#[cfg(test)]
mod tests {
    use runecho_exec::platform::named::symlink;

    use super::*;

    #[test]
    fn spellings_of_one_file_compare_as_equal() {
        for (path, same, other) in [
            ("/Users/Me/SRC", "/users/me/src", "/users/me/src2"),
            ("/a/Cafe\u{301}", "/a/CAF\u{c9}", "/a/cafe"),
            ("/a/Stra\u{df}e", "/a/STRASSE", "/a/strase"),
            ("/private/tmp/a", "/tmp/a", "/private/tmpa"),
            ("/Private/Var/db", "/var/db", "/a/private/var/db"),
            ("/private/notes", "/private/Notes", "/notes"),
            ("/System/Volumes/Data/private/etc", "/etc", "/System/etc"),
        ] {
            let [path, same, other] = [path, same, other].map(|it| comparable(it.as_ref()));
            assert_eq!(path, same);
            assert_ne!(path, other);
        }
    }

    #[test]
    fn the_part_below_a_folder_keeps_its_spelling() {
        let folder = Path::new("/private/tmp/Shop");
        assert_eq!(below(folder, "/tmp/SHOP/Src/a".as_ref()), Some("Src/a".as_ref()));
        assert_eq!(below(folder, "/tmp/shop2/a".as_ref()), None);
    }

    #[test]
    fn what_does_not_exist_yet_follows_the_real_name() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        fs_err::create_dir(top.join("real")).unwrap();
        symlink("real", top.join("link")).unwrap();
        assert_eq!(as_on_disk(&top.join("link/new/a")), top.join("real/new/a"));
        assert_eq!(as_on_disk("src/a".as_ref()), Path::new("src/a"));
    }
}
