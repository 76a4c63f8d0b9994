//! The words of one of Python's generators, read in place: a call for each would take ten times as long as a draw.
//!
//! The stable ABI does not cover that layout, so it is used only for an object whose memory is seen to follow it.

use std::ffi::c_int;

use super::api::Header;
use super::{Gil, Py};

const WORDS: usize = 624;

/// An instance of `_random.Random`.
#[repr(C)]
struct Layout {
    header: Header,
    position: c_int,
    words: [u32; WORDS],
}

/// An object that starts with a [`Layout`].
pub struct Twister(Py);

impl Gil<'_> {
    /// `state` has the words and then the position, as the `getstate` of `class` has just given them for `object`.
    pub fn twister(self, object: &Py, class: &Py, state: &[u32]) -> Option<Twister> {
        let size = self.as_int(&self.attribute(class, "__basicsize__").ok()?)?;
        if !self.is_instance(object, class) || size < size_of::<Layout>() as i64 {
            return None;
        }
        // SAFETY: the object is live and at least that large, any bits are valid for the fields, and the GIL is held.
        let Layout { position, words, .. } = unsafe { &*object.raw().cast::<Layout>() };
        (state.split_last() == Some((&(*position as u32), &words[..]))).then(|| Twister(self.share(object)))
    }
}

impl Twister {
    /// The next word, not yet tempered. `None` once all are used, when Python must make new ones.
    #[inline]
    pub fn take_word(&self, _: Gil) -> Option<u32> {
        let layout = self.0.raw().cast::<Layout>();
        // SAFETY: `Gil::twister` has checked the layout, and Python touches these two fields only under the GIL.
        let (position, words) = unsafe { (&mut (*layout).position, &(*layout).words) };
        let word = *words.get(usize::try_from(*position).ok()?)?;
        *position += 1;
        Some(word)
    }
}
