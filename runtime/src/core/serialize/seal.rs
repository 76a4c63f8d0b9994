//! Messages that pass through the program's hands, as part of a pickle. They hold addresses, so each has a keyed hash
//! that only this process and its forks can make.

use std::hash::{BuildHasher, RandomState};
use std::sync::OnceLock;

use super::Serializer;

static KEY: OnceLock<RandomState> = OnceLock::new();

/// Chooses the key. Only the forks that are made after this share it.
pub fn choose_key() {
    KEY.get_or_init(RandomState::new);
}

fn signature(data: &[u8], context: &[u8]) -> [u8; 8] {
    KEY.get_or_init(RandomState::new).hash_one((data, context)).to_le_bytes()
}

impl Serializer {
    /// All but the values. Only the same `context` opens it.
    pub(crate) fn seal(&self, context: &[u8]) -> Vec<u8> {
        let mut data = Vec::new();
        self.send(&mut data).expect("a vector takes any bytes");
        data.extend(signature(&data, context));
        data
    }

    /// `None` if `sealed` is damaged, or comes from another run.
    pub(crate) fn unseal(sealed: &[u8], context: &[u8]) -> Option<Serializer> {
        let (mut data, _) = sealed.split_last_chunk().filter(|(data, given)| signature(data, context) == **given)?;
        // SAFETY: the signature shows that `seal` wrote it, in a fork of this process.
        unsafe { Serializer::receive(&mut data) }.ok()
    }
}
