//! A folder's identity, which outlasts its name.

use std::path::Path;

use runecho_exec::platform::{MetadataExt, OsStrExt};

use crate::digest;

/// Returns a name for the folder at `path` that no other folder has, if one is there.
///
/// It comes from the folder's inode and time of birth. So it survives a rename, while a copy and a
/// new folder at an old path each get their own. It is stored in no file, so none can be shipped.
pub(crate) fn folder_id(path: &Path) -> Option<String> {
    let folder = path.symlink_metadata().ok().filter(std::fs::Metadata::is_dir)?;
    let origin = match folder.created() {
        Ok(birth) => jiff::Timestamp::try_from(birth).ok()?.as_nanosecond().to_le_bytes().to_vec(),
        // Inodes are used again, so on a file system with no times of birth the path has to count.
        Err(_) => path.as_os_str().as_bytes().to_vec(),
    };
    Some(format!(
        "{:016x}",
        digest::fingerprint([&folder.ino().to_le_bytes()[..], &origin].concat())
    ))
}
