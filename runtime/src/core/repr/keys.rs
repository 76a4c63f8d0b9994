//! [`Keys`]: the strings that a family of dicts has as its keys. Such a dict, a *record*, holds only its values.
//!
//! Keys never change, and last as long as the program. A record that gains a key moves to a *successor* of its keys.
#![allow(unsafe_code)]

use std::mem::offset_of;
use std::sync::OnceLock;

use catnipc_abi::metadata::Metadata;

use crate::core::exit::release_at_exit;
use crate::core::program::try_program;
use crate::core::sync;
use crate::core::sync::cell::SharedRefCell;
use crate::{Value, program_local};

/// A record is searched by a scan, so it must be short.
const MOST_KEYS: usize = 48;
/// These limits keep data whose keys are all different, such as a map by id, from filling memory with unused keys.
const MOST_SUCCESSORS: usize = 8;
const MOST_FIRST_KEYS: usize = 256;
const MOST_STRINGS: usize = 4096;

#[repr(C)]
pub struct Keys {
    /// For each of the program's [`Metadata::constant_keys`], one more than its position here, or zero.
    positions: [u8; Metadata::MOST_CONSTANT_KEYS],
    /// The address of `words`, for generated code.
    address: usize,
    /// The strings, which [`Registry::strings`] keeps alive.
    words: &'static [u64],
    hashes: &'static [u32],
    /// A table with open addressing, by the hash of the added key.
    successors: &'static [OnceLock<&'static Keys>],
}

/// What a dict that is no record points to.
pub static NO_KEYS: Keys =
    Keys { positions: [0; Metadata::MOST_CONSTANT_KEYS], address: 0, words: &[], hashes: &[], successors: &[] };

struct Registry {
    empty: &'static Keys,
    strings: SharedRefCell<Vec<Value>>,
}

program_local! {
    static REGISTRY: Registry = {
        release_at_exit(|| drop(REGISTRY.strings.take()));
        Registry { empty: NO_KEYS.extended(&[], MOST_FIRST_KEYS), strings: SharedRefCell::default() }
    };
}

impl Keys {
    pub const POSITIONS: i32 = offset_of!(Keys, positions) as i32;
    pub const ADDRESS: i32 = offset_of!(Keys, address) as i32;

    /// Those of an empty record.
    pub(crate) fn empty() -> &'static Keys {
        REGISTRY.empty
    }

    /// New keys, from distinct strings and their hashes.
    pub(crate) fn of(keys: &[(Value, u32)]) -> &'static Keys {
        REGISTRY.strings.borrow_mut().extend(keys.iter().map(|(key, _)| key.clone()));
        NO_KEYS.extended(keys, MOST_SUCCESSORS)
    }

    fn extended(&self, added: &[(Value, u32)], successors: usize) -> &'static Keys {
        let words = self.words.iter().copied().chain(added.iter().map(|(key, _)| key.word()));
        let words: &[u64] = Vec::from_iter(words).leak();
        let hashes = Vec::from_iter(self.hashes.iter().copied().chain(added.iter().map(|&(_, hash)| hash))).leak();
        let mut positions = self.positions;
        let constants = try_program().map_or(&[][..], |program| &program.metadata.constant_keys);
        for (at, (key, _)) in added.iter().enumerate() {
            if let Some(number) = constants.iter().position(|text| key.as_text() == Some(text.as_str().into())) {
                positions[number] = (self.words.len() + at + 1) as u8;
            }
        }
        let successors = Vec::from_iter((0..successors).map(|_| OnceLock::new())).leak();
        Box::leak(Box::new(Keys { positions, address: words.as_ptr().expose_provenance(), words, hashes, successors }))
    }

    #[inline(always)]
    pub(crate) fn strings(&self) -> &[Value] {
        // SAFETY: a value is its word. The registry keeps the strings until the program has ended.
        unsafe { std::slice::from_raw_parts(self.words.as_ptr().cast(), self.words.len()) }
    }

    #[inline(always)]
    pub(crate) fn hashes(&self) -> &[u32] {
        self.hashes
    }

    /// These keys and then `key`, which is not among them. `None` if such a dict cannot be a record.
    #[inline]
    pub(crate) fn successor(&self, key: &Value, hash: u32) -> Option<&'static Keys> {
        let text = key.as_text()?;
        for step in 0..MOST_SUCCESSORS {
            let slot = self.successors.get((hash as usize + step) % self.successors.len().max(1))?;
            match slot.get() {
                None => return self.add_successor(slot, key, hash),
                Some(next) if next.hashes.last() == Some(&hash) && next.strings().last()?.as_text() == Some(text) => {
                    return Some(next);
                }
                Some(_) => {}
            }
        }
        None
    }

    #[cold]
    fn add_successor(&self, slot: &OnceLock<&'static Keys>, key: &Value, hash: u32) -> Option<&'static Keys> {
        // Under the shared lock, the string may be local to the thread.
        if sync::has_shared_lock() || self.words.len() >= MOST_KEYS || REGISTRY.strings.borrow().len() >= MOST_STRINGS {
            return None;
        }
        REGISTRY.strings.borrow_mut().push(key.clone());
        Some(slot.get_or_init(|| self.extended(&[(key.clone(), hash)], MOST_SUCCESSORS)))
    }
}
