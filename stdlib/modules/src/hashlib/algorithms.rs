//! The hash functions, behind one interface.

use catnipc_builtins::buffer::Buffer;
use catnipc_runtime::{Error, Result};
use digest::core_api::BlockSizeUser;
use digest::{Digest, ExtendableOutput, Update};

/// A hash of the data so far.
pub(super) trait State: Send + Sync {
    fn update(&mut self, data: &[u8]);
    fn copy(&self) -> Box<dyn State>;
    /// Zero for a function whose output has any length.
    fn digest_size(&self) -> usize;
    fn block_size(&self) -> usize;
    fn finish(&self, digest: &mut [u8]);
}

/// PBKDF2 over a function's HMAC: the password, the salt, the rounds, and the key to fill.
type Derive = fn(&[u8], &[u8], u32, &mut [u8]);

pub(super) struct Algorithm {
    pub name: &'static str,
    pub start: fn() -> Box<dyn State>,
    pub derive: Option<Derive>,
}

macro_rules! fixed {
    ($name:literal, $hash:ty) => {
        Algorithm { name: $name, start: || Box::new(Fixed(<$hash>::new())), derive: Some(pbkdf2::pbkdf2_hmac::<$hash>) }
    };
}

pub(super) static ALL: [Algorithm; 14] = [
    fixed!("md5", md5::Md5),
    fixed!("sha1", sha1::Sha1),
    fixed!("sha224", sha2::Sha224),
    fixed!("sha256", sha2::Sha256),
    fixed!("sha384", sha2::Sha384),
    fixed!("sha512", sha2::Sha512),
    fixed!("sha3_224", sha3::Sha3_224),
    fixed!("sha3_256", sha3::Sha3_256),
    fixed!("sha3_384", sha3::Sha3_384),
    fixed!("sha3_512", sha3::Sha3_512),
    Algorithm { name: "shake_128", start: || Box::new(Extendable(sha3::Shake128::default(), 168)), derive: None },
    Algorithm { name: "shake_256", start: || Box::new(Extendable(sha3::Shake256::default(), 136)), derive: None },
    Algorithm { name: "blake2b", start: || Box::new(blake2b_simd::State::new()), derive: None },
    Algorithm { name: "blake2s", start: || Box::new(blake2s_simd::State::new()), derive: None },
];

/// Names are also written as OpenSSL does: `SHA-256`, `sha3-256`.
pub(super) fn named(name: &str) -> Result<&'static Algorithm> {
    let letters = |name: &'_ str| name.to_ascii_lowercase().replace(['-', '_'], "");
    let found = ALL.iter().find(|algorithm| algorithm.name == name);
    let found = found.or_else(|| ALL.iter().find(|algorithm| letters(algorithm.name) == letters(name)));
    found.ok_or_else(|| Error::value(format!("unsupported hash type {name}")).declined())
}

#[derive(Clone)]
struct Fixed<H>(H);

impl<H: Digest + BlockSizeUser + Clone + Send + Sync + 'static> State for Fixed<H> {
    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn copy(&self) -> Box<dyn State> {
        Box::new(self.clone())
    }

    fn digest_size(&self) -> usize {
        <H as Digest>::output_size()
    }

    fn block_size(&self) -> usize {
        H::block_size()
    }

    fn finish(&self, digest: &mut [u8]) {
        digest.copy_from_slice(&self.0.clone().finalize());
    }
}

/// A hash and its block size.
#[derive(Clone)]
struct Extendable<H>(H, usize);

impl<H: Update + ExtendableOutput + Clone + Send + Sync + 'static> State for Extendable<H> {
    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn copy(&self) -> Box<dyn State> {
        Box::new(self.clone())
    }

    fn digest_size(&self) -> usize {
        0
    }

    fn block_size(&self) -> usize {
        self.1
    }

    fn finish(&self, digest: &mut [u8]) {
        self.0.clone().finalize_xof_into(digest);
    }
}

/// The two BLAKE2 crates have the same interface, and no trait for it.
macro_rules! blake2 {
    ($function:ident, $library:ident) => {
        pub(super) fn $function(size: Option<i64>, [key, salt, person]: [Option<Buffer>; 3]) -> Result<Box<dyn State>> {
            use $library::{KEYBYTES, OUTBYTES, PERSONALBYTES, SALTBYTES};
            let size = size.unwrap_or(OUTBYTES as i64);
            if !(1..=OUTBYTES as i64).contains(&size) {
                return Err(Error::value(format!("digest_size must be between 1 and {OUTBYTES} bytes")));
            }
            let mut parameters = $library::Params::new();
            parameters
                .hash_length(size as usize)
                .salt(at_most(SALTBYTES, "salt", &salt)?)
                .personal(at_most(PERSONALBYTES, "person", &person)?)
                .key(at_most(KEYBYTES, "key", &key)?);
            Ok(Box::new(parameters.to_state()))
        }

        impl State for $library::State {
            fn update(&mut self, data: &[u8]) {
                $library::State::update(self, data);
            }

            fn copy(&self) -> Box<dyn State> {
                Box::new(self.clone())
            }

            fn digest_size(&self) -> usize {
                self.finalize().as_bytes().len()
            }

            fn block_size(&self) -> usize {
                $library::BLOCKBYTES
            }

            fn finish(&self, digest: &mut [u8]) {
                digest.copy_from_slice(self.finalize().as_bytes());
            }
        }
    };
}

blake2!(blake2b, blake2b_simd);
blake2!(blake2s, blake2s_simd);

fn at_most<'a>(limit: usize, what: &str, data: &'a Option<Buffer>) -> Result<&'a [u8]> {
    match data.as_deref().unwrap_or_default() {
        data if data.len() <= limit => Ok(data),
        _ => Err(Error::value(format!("maximum {what} length is {limit} bytes"))),
    }
}
