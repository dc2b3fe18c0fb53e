//! Files' contents, as the loose blobs of a bare git repository whose ids are SHA-256.
//!
//! They are read and written here, since starting git would take longer than the rest of a step.

use std::fmt;
use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use runecho_workspace::state::StateFile;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

use super::StepStore;

pub(super) const FOLDER: &str = "objects";
/// What even the smallest file takes up on a disk.
pub(super) const BLOCK_BYTES: u64 = 4096;

/// The files that make the store a repository which git itself can read.
const REPOSITORY_FILES: [(&str, &str); 4] = [
    ("objects/info/packs", ""),
    ("refs/.keep", ""),
    (
        "config",
        "[core]\n\trepositoryformatversion = 1\n\tbare = true\n[extensions]\n\tobjectformat = sha256\n",
    ),
    ("HEAD", "ref: refs/heads/none\n"),
];

/// The id of a blob.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ObjectId([u8; 32]);

impl ObjectId {
    pub(super) fn of(contents: &[u8]) -> Self {
        Self(Sha256::new().chain_update(header(contents)).chain_update(contents).finalize().into())
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text, &mut bytes).ok()?;
        Some(Self(bytes))
    }
}

impl StepStore<'_> {
    pub(super) fn create_repository(&self) -> Result<()> {
        if self.file("HEAD").exists() {
            return Ok(());
        }
        REPOSITORY_FILES
            .iter()
            .try_for_each(|(name, text)| self.file(name).replace_bytes(text.as_bytes()))
    }

    /// Stores `contents` under their `id`, and returns how much room on the disk that has newly taken.
    pub(super) fn write_object(&self, id: ObjectId, contents: &[u8]) -> Result<u64> {
        let file = self.object_file(id);
        // A power cut can leave an empty file.
        if file.path().metadata().is_ok_and(|found| found.len() > 0) {
            return Ok(0);
        }
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(header(contents).as_bytes())?;
        encoder.write_all(contents)?;
        let compressed = encoder.finish()?;
        file.replace_bytes(&compressed)?;
        Ok((compressed.len() as u64).next_multiple_of(BLOCK_BYTES))
    }

    pub(super) fn read_object(&self, id: ObjectId) -> Result<Vec<u8>> {
        let read = || {
            let mut object = Vec::new();
            ZlibDecoder::new(fs_err::File::open(self.object_file(id).path())?)
                .read_to_end(&mut object)?;
            let header_end =
                object.iter().position(|byte| *byte == 0).context("it has no header")?;
            let contents = object.split_off(header_end + 1);
            ensure!(ObjectId::of(&contents) == id, "it is damaged");
            Ok(contents)
        };
        read().context("its saved copy cannot be read")
    }

    pub(super) fn object_file(&self, id: ObjectId) -> StateFile {
        let name = id.to_string();
        self.file(&format!("{FOLDER}/{}/{}", &name[..2], &name[2..]))
    }
}

fn header(contents: &[u8]) -> String {
    format!("blob {}\0", contents.len())
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl Serialize for ObjectId {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { to.collect_str(self) } else { to.serialize_bytes(&self.0) }
    }
}

impl<'de> Deserialize<'de> for ObjectId {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let id = if from.is_human_readable() {
            Self::parse(&String::deserialize(from)?)
        } else {
            <&[u8]>::deserialize(from)?.try_into().ok().map(Self)
        };
        id.ok_or_else(|| de::Error::custom("expected the id of an object"))
    }
}
