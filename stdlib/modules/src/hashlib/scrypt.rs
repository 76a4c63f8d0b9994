//! The key derivation of RFC 7914, within the limits that OpenSSL gives it.

use std::array;

use catnipc_builtins::buffer::Buffer;
use catnipc_runtime::core::heap;
use catnipc_runtime::types::bytes;
use catnipc_runtime::{Error, Result, Value};
use pbkdf2::pbkdf2_hmac;
use sha2::Sha256;

use super::zeros;

/// The state of Salsa20.
type Block = [u32; 16];

const BLOCK_SIZE: usize = size_of::<Block>();
const DEFAULT_MEMORY: usize = 32 << 20;
const LARGEST: i64 = i32::MAX as i64;

pub(super) fn scrypt(
    password: Buffer,
    salt: Option<Buffer>,
    n: Option<i64>,
    r: Option<i64>,
    p: Option<i64>,
    most_memory: Option<i64>,
    length: Option<i64>,
) -> Result<Value> {
    let unsigned = |name: &str, number: Option<i64>| {
        let refuse = || Error::type_error(format!("{name} is required and must be an unsigned int"));
        number.and_then(|number| usize::try_from(number).ok()).ok_or_else(refuse)
    };
    let salt = salt.ok_or_else(|| Error::type_error("salt is required"))?;
    let n = unsigned("n", n)?;
    if n < 2 || !n.is_power_of_two() {
        return Err(Error::value("n must be a power of 2."));
    }
    let (r, p) = (unsigned("r", r)?, unsigned("p", p)?);
    let most_memory = match most_memory.unwrap_or(0) {
        0 => DEFAULT_MEMORY,
        size @ 1..=LARGEST => size as usize,
        _ => return Err(Error::value(format!("maxmem must be positive and smaller than {LARGEST}"))),
    };
    let length @ 1..=LARGEST = length.unwrap_or(64) else {
        return Err(Error::value(format!("dklen must be greater than 0 and smaller than {LARGEST}")));
    };
    if r == 0 || p == 0 {
        return Err(Error::value("Invalid parameter combination for n, r, p, maxmem."));
    }
    let lane_size = r.saturating_mul(2 * BLOCK_SIZE);
    let memory = lane_size.saturating_mul(n.saturating_add(p).saturating_add(2));
    if memory > most_memory || n.ilog2() as usize >= 16 * r {
        return Err(Error::value("[digital envelope routines] memory limit exceeded"));
    }
    heap::check_size(memory, 1)?;

    let (mut lanes, mut key) = (zeros(lane_size * p)?, zeros(length as usize)?);
    pbkdf2_hmac::<Sha256>(&password, &salt, 1, &mut lanes);
    lanes.chunks_exact_mut(lane_size).for_each(|lane| mix_lane(lane, n));
    pbkdf2_hmac::<Sha256>(&password, &lanes, 1, &mut key);
    Ok(bytes::from_vec(key))
}

/// `scryptROMix`.
fn mix_lane(lane: &mut [u8], n: usize) {
    let words = lane.as_chunks_mut::<4>().0;
    let read = |block: &[[u8; 4]]| array::from_fn(|at| u32::from_le_bytes(block[at]));
    let mut blocks: Vec<Block> = words.chunks_exact(16).map(read).collect();
    let count = blocks.len();
    let (mut table, mut mixed) = (Vec::with_capacity(n * count), blocks.clone());
    for step in 0..n {
        table.extend_from_slice(&blocks);
        mix_blocks(&table[step * count..], &mut blocks);
    }
    for _ in 0..n {
        let row = blocks[count - 1][0] as usize % n;
        for (at, block) in mixed.iter_mut().enumerate() {
            *block = xor(&blocks[at], &table[row * count + at]);
        }
        mix_blocks(&mixed, &mut blocks);
    }
    words.iter_mut().zip(blocks.as_flattened()).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
}

/// `scryptBlockMix`.
fn mix_blocks(input: &[Block], output: &mut [Block]) {
    let mut state = input[input.len() - 1];
    for (at, block) in input.iter().enumerate() {
        state = salsa(xor(&state, block));
        output[at / 2 + at % 2 * input.len() / 2] = state;
    }
}

fn xor(left: &Block, right: &Block) -> Block {
    array::from_fn(|at| left[at] ^ right[at])
}

/// The core of Salsa20/8.
fn salsa(input: Block) -> Block {
    const COLUMNS: [[usize; 4]; 4] = [[0, 4, 8, 12], [5, 9, 13, 1], [10, 14, 2, 6], [15, 3, 7, 11]];
    const ROWS: [[usize; 4]; 4] = [[0, 1, 2, 3], [5, 6, 7, 4], [10, 11, 8, 9], [15, 12, 13, 14]];
    let mut x = input;
    let mut round = |quarters: [[usize; 4]; 4]| {
        for [a, b, c, d] in quarters {
            x[b] ^= x[a].wrapping_add(x[d]).rotate_left(7);
            x[c] ^= x[b].wrapping_add(x[a]).rotate_left(9);
            x[d] ^= x[c].wrapping_add(x[b]).rotate_left(13);
            x[a] ^= x[d].wrapping_add(x[c]).rotate_left(18);
        }
    };
    for _ in 0..4 {
        round(COLUMNS);
        round(ROWS);
    }
    array::from_fn(|at| x[at].wrapping_add(input[at]))
}
