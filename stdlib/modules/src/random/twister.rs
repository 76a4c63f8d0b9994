//! The Mersenne Twister, MT19937. It is written out because `getstate` shows its words, which the
//! crates that implement it keep private.

use catnipc_runtime::Trace;

pub(super) const WORDS: usize = 624;
const SHIFT: usize = 397;

#[derive(Trace)]
#[trace(skip)]
pub(super) struct Twister {
    pub words: [u32; WORDS],
    /// The next word to give out. At `WORDS`, they are all used.
    pub position: usize,
}

catnipc_runtime::serialize_data! { struct Twister { words, position } }

impl Twister {
    /// The reference implementation's `init_by_array`. `key` is not empty.
    pub fn with_key(key: &[u32]) -> Twister {
        let spread = |word: u32, factor: u32| (word ^ (word >> 30)).wrapping_mul(factor);
        let mut words = [19_650_218; WORDS];
        for at in 1..WORDS {
            words[at] = spread(words[at - 1], 1_812_433_253).wrapping_add(at as u32);
        }
        let mut at = 1;
        let mut mix = |factor: u32, addend: &dyn Fn(usize) -> u32| {
            words[at] = (words[at] ^ spread(words[at - 1], factor)).wrapping_add(addend(at));
            at += 1;
            if at == WORDS {
                (words[0], at) = (words[WORDS - 1], 1);
            }
        };
        for (index, word) in key.iter().enumerate().cycle().take(WORDS.max(key.len())) {
            mix(1_664_525, &|_| word.wrapping_add(index as u32));
        }
        for _ in 1..WORDS {
            mix(1_566_083_941, &|at| (at as u32).wrapping_neg());
        }
        words[0] = 1 << 31;
        Twister { words, position: WORDS }
    }

    #[inline]
    pub fn next(&mut self) -> u32 {
        if self.position >= WORDS {
            self.twist();
        }
        self.position += 1;
        temper(self.words[self.position - 1])
    }

    #[cold]
    fn twist(&mut self) {
        let words = &mut self.words;
        for at in 0..WORDS {
            let joined = (words[at] & 0x8000_0000) | (words[(at + 1) % WORDS] & 0x7fff_ffff);
            words[at] = words[(at + SHIFT) % WORDS] ^ (joined >> 1) ^ ((joined & 1) * 0x9908_b0df);
        }
        self.position = 0;
    }
}

/// The output for a word of the state.
#[inline]
pub(super) fn temper(mut word: u32) -> u32 {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c_5680;
    word ^= (word << 15) & 0xefc6_0000;
    word ^ (word >> 18)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_published_sequence() {
        let mut twister = Twister::with_key(&[0x123, 0x234, 0x345, 0x456]);
        let outputs: Vec<u32> = (0..1000).map(|_| twister.next()).collect();
        assert_eq!((outputs[0], outputs[1], outputs[999]), (1_067_595_299, 955_945_823, 3_460_025_646));
    }
}
