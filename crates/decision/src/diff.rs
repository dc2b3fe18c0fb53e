//! Reads a unified diff, as git or `diff -u` writes it.

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct FileDiff<'a> {
    /// The path before the change. A new file has none.
    pub(crate) old_path: Option<String>,
    /// The path after the change. A deleted file has none.
    pub(crate) new_path: Option<String>,
    pub(crate) added: Vec<&'a str>,
}

impl FileDiff<'_> {
    /// The newer comes first.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.new_path.iter().chain(&self.old_path).map(String::as_str)
    }
}

pub(crate) fn parse(diff: &str) -> Vec<FileDiff<'_>> {
    let lines: Vec<_> = diff.lines().collect();
    let (mut files, mut file, mut is_in_hunk) = (Vec::new(), FileDiff::default(), false);
    for (at, line) in lines.iter().enumerate() {
        // Inside a hunk, `--- x` may also be the removal of `-- x`.
        let opens_file = || {
            matches!(lines[at..], [old, new, hunk, ..]
                if old.starts_with("--- ") && new.starts_with("+++ ") && hunk.starts_with("@@"))
        };
        if line.starts_with("diff ") || is_in_hunk && opens_file() {
            files.push(std::mem::take(&mut file));
            is_in_hunk = false;
        }
        if is_in_hunk {
            file.added.extend(line.strip_prefix('+'));
        } else if let Some(name) = line.strip_prefix("--- ") {
            file.old_path = path(name);
        } else if let Some(name) = line.strip_prefix("+++ ") {
            file.new_path = path(name);
        } else if let Some(name) = line.strip_prefix("rename from ") {
            file.old_path = Some(unquote(name));
        } else if let Some(name) = line.strip_prefix("rename to ") {
            file.new_path = Some(unquote(name));
        } else if let Some(names) = line.strip_prefix("diff --git ") {
            // All that a binary file has. The two names are equally long unless it was renamed.
            file.new_path = names.get(names.len() / 2 + 1..).and_then(path);
        } else {
            is_in_hunk = line.starts_with("@@");
        }
    }
    files.push(file);
    files.retain(|file| file.paths().next().is_some());
    files
}

/// The path in a header, without its time and git's `a/` or `b/`, or their mnemonic stand-ins.
fn path(header: &str) -> Option<String> {
    let name = unquote(header.split('\t').next().unwrap_or(header));
    let bare =
        ["a/", "b/", "c/", "i/", "w/", "./"].iter().find_map(|prefix| name.strip_prefix(prefix));
    (name != "/dev/null").then(|| bare.unwrap_or(&name).to_owned())
}

/// Git writes an unusual name as a C string.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else {
        return name.to_owned();
    };
    let (mut rest, mut bytes) = (quoted.as_bytes(), Vec::new());
    loop {
        let (byte, length) = match *rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
