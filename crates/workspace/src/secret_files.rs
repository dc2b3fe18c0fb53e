//! The files whose contents should stay out of a transcript.

use std::io::Read;
use std::path::Path;

use crate::spelling::{comparable, folded};
use crate::text::is_among;

const EXAMPLE_WORDS: &str =
    "example examples sample template tmpl tpl dist defaults schema ts js md";

const KEYCHAINS: &str = "Library/Keychains";
const CREDENTIALS: [&str; 7] = [
    ".aws/credentials",
    ".codex/auth.json",
    "share/opencode/auth.json",
    ".netrc",
    ".pgpass",
    ".git-credentials",
    ".credentials.json",
];

/// Returns whether `path` is a `.env` file, a private key, a tool's credentials or a keychain.
pub fn holds_secrets(path: &Path) -> bool {
    let name = comparable(path);
    is_env_or_key(path) || CREDENTIALS.iter().any(|it| name.ends_with(it)) || is_keychain(path)
}

/// Returns whether `path` [holds secrets](holds_secrets) or is named as if it did, like `secrets.yml`.
/// That is reason enough not to send the agent there.
pub fn may_hold_secrets(path: &Path) -> bool {
    let name = lowercase_name(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    extension == "tfvars"
        || is_among(stem.trim_start_matches('.'), "credentials secret secrets")
            && (extension.is_empty()
                || is_among(extension, "ini json properties toml txt yaml yml"))
        || holds_secrets(path)
}

/// Returns whether `path` is a `.env` file that is no example, or a private key.
pub fn is_env_or_key(path: &Path) -> bool {
    let name = lowercase_name(path);
    let mut words = name.split(['.', '-', '_']);
    let is_secret = match name.rsplit_once('.').map_or("", |(_, ending)| ending) {
        _ if is_env(path) => !words.any(|word| is_among(word, EXAMPLE_WORDS)),
        "key" | "p12" | "pfx" | "ppk" | "p8" | "jks" | "keystore" => true,
        "pem" if name.contains("key") || name.contains("priv") => !name.contains("pub"),
        "" if ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_*"]
            .iter()
            .any(|key| name.starts_with(key)) =>
        {
            true
        }
        ending
            if ending == "pem" || path.parent().is_some_and(|it| lowercase_name(it) == ".ssh") =>
        {
            starts_as_private_key(path)
        }
        _ => false,
    };
    // A virtual environment is often called `.env`.
    is_secret && !path.is_dir()
}

/// Returns whether `path` has the name of a `.env` file or of an example of one.
pub fn is_env(path: &Path) -> bool {
    let name = lowercase_name(path);
    name.starts_with(".env") || name.rsplit_once('.').is_some_and(|(_, ending)| ending == "env")
}

fn lowercase_name(path: &Path) -> String {
    folded(&path.file_name().unwrap_or_default().to_string_lossy())
}

fn starts_as_private_key(path: &Path) -> bool {
    let mut head = Vec::new();
    let file = path.is_file().then(|| std::fs::File::open(path).ok()).flatten();
    file.is_some_and(|file| file.take(16 << 10).read_to_end(&mut head).is_ok())
        && String::from_utf8_lossy(&head).contains("PRIVATE KEY-----")
}

/// Returns whether `path` is one of the keychains of macOS.
pub fn is_keychain(path: &Path) -> bool {
    // In another spelling it may be a folder of source code, unless the disk has it under the usual one too.
    let is_their_folder = |folder: &Path| {
        let usual = || Some(folder.parent()?.with_file_name(KEYCHAINS));
        folder.ends_with(KEYCHAINS)
            || comparable(folder).ends_with(comparable(KEYCHAINS.as_ref()))
                && usual().is_some_and(|it| it.is_dir())
    };
    let name = comparable(path);
    name.extension().is_some_and(|it| it == "keychain-db")
        || name.iter().any(|it| it == "keychains") && path.ancestors().any(is_their_folder)
}
