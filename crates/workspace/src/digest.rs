//! SHA-256, in the two shapes that files use.

use sha2::{Digest, Sha256};

/// The hash of `bytes`, as 64 lowercase hex digits.
pub fn hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The first 64 bits of the hash of `bytes`, for recognising text without keeping it.
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> u64 {
    Sha256::digest(bytes).iter().take(8).fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The first `digits` of a hash, or all of it if it is shorter.
pub fn abbreviate(hash: &str, digits: usize) -> &str {
    &hash[..hash.floor_char_boundary(digits)]
}
