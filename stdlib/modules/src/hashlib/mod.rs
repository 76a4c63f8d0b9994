//! `hashlib`: hash objects, key derivation and the digests of files.

mod algorithms;
mod scrypt;

use catnipc_builtins::buffer::Buffer;
use catnipc_runtime::core::heap;
use catnipc_runtime::core::interrupt;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::{attribute, call, foreign, text};
use catnipc_runtime::types::{bytes, set};
use catnipc_runtime::{
    Args, Builtin, Error, Name, Object, OrNone, Result, TextBuf, Trace, Value, builtins, library_module, members,
};

use self::algorithms::State;
use self::scrypt::scrypt;

/// Declares the module, with a constructor for each algorithm that has no parameters.
macro_rules! module_with {
    ($($name:ident),*) => {
        $(fn $name(data: Option<&Value>, string: Option<&Value>, is_secure: Option<bool>) -> Result<Value> {
            new(stringify!($name), data.or(string), is_secure)
        })*

        library_module! {
            hashlib,
            functions: builtins![
                $($name(; data; string, usedforsecurity) [pure],)*
                blake2b(; data; digest_size, key, salt, person, usedforsecurity) [pure],
                blake2s(; data; digest_size, key, salt, person, usedforsecurity) [pure],
                new(; name, data; usedforsecurity) [pure],
                pbkdf2_hmac(; hash_name, password, salt, iterations, dklen) [pure],
                scrypt(; password; salt, n, r, p, maxmem, dklen) [pure],
                file_digest(fileobj, digest) [changes(fileobj), io, needs(&["read", "update"])],
            ],
            values: members![
                "algorithms_guaranteed": value algorithm_names(),
                "algorithms_available": value algorithm_names(),
            ],
            methods: &[("HASH", METHODS)],
        }
    };
}

module_with!(md5, sha1, sha224, sha256, sha384, sha512, sha3_224, sha3_256, sha3_384, sha3_512, shake_128, shake_256);

#[derive(Trace)]
#[trace(skip)]
struct Hash {
    name: &'static str,
    state: SharedRefCell<Box<dyn State>>,
}

fn algorithm_names() -> Value {
    let names: Vec<Value> = algorithms::ALL.iter().map(|algorithm| algorithm.name.into()).collect();
    set::from_iterable(&names.into()).expect("strings are hashable")
}

static METHODS: &[Builtin] = builtins![
    update(hash, data) [changes(hash)],
    digest(hash; length) [pure],
    hexdigest(hash; length) [pure],
    copy(hash) [pure],
];

fn start(name: &'static str, state: Box<dyn State>, data: Option<&Value>) -> Result<Value> {
    let hash = Hash { name, state: SharedRefCell::new(state) };
    data.map(|data| update(&hash, data)).transpose()?;
    Ok(Value::object(hash))
}

fn new(name: &str, data: Option<&Value>, _is_secure: Option<bool>) -> Result<Value> {
    let algorithm = algorithms::named(name)?;
    start(algorithm.name, (algorithm.start)(), data)
}

macro_rules! blake2 {
    ($name:ident) => {
        fn $name(
            data: Option<&Value>,
            size: Option<i64>,
            key: Option<Buffer>,
            salt: Option<Buffer>,
            person: Option<Buffer>,
            _is_secure: Option<bool>,
        ) -> Result<Value> {
            start(stringify!($name), algorithms::$name(size, [key, salt, person])?, data)
        }
    };
}

blake2!(blake2b);
blake2!(blake2s);

fn update(hash: &Hash, data: &Value) -> Result<()> {
    let data = Buffer::of(data)?.ok_or_else(|| {
        Error::type_error(match foreign::plain_text(data).as_text() {
            Some(_) => "Strings must be encoded before hashing",
            None => "object supporting the buffer API required",
        })
    })?;
    hash.state.borrow_mut().update(&data);
    Ok(())
}

fn zeros(length: usize) -> Result<Vec<u8>> {
    heap::check_size(length, 1).map(|()| vec![0; length])
}

impl Hash {
    fn finish(&self, method: &str, length: Option<i64>) -> Result<Vec<u8>> {
        let state = self.state.borrow();
        let mut digest = zeros(match (state.digest_size(), length) {
            (0, Some(length)) => usize::try_from(length).map_err(|_| Error::value("negative digest length"))?,
            (0, None) => {
                return Err(Error::type_error(format!("{method}() missing required argument 'length' (pos 1)")));
            }
            (size, None) => size,
            (_, Some(_)) => return Err(Error::type_error(format!("HASH.{method}() takes no arguments (1 given)"))),
        })?;
        state.finish(&mut digest);
        Ok(digest)
    }
}

fn digest(hash: &Hash, length: Option<i64>) -> Result<Value> {
    hash.finish("digest", length).map(bytes::from_vec)
}

fn hexdigest(hash: &Hash, length: Option<i64>) -> Result<String> {
    Ok(data_encoding::HEXLOWER.encode(&hash.finish("hexdigest", length)?))
}

fn copy(hash: &Hash) -> Result<Value> {
    start(hash.name, hash.state.borrow().copy(), None)
}

fn pbkdf2_hmac(name: &str, password: Buffer, salt: Buffer, rounds: i64, OrNone(length): OrNone<i64>) -> Result<Value> {
    /// So many rounds take long enough for a user to want to interrupt them.
    const LONG_ROUNDS: u32 = 1 << 18;
    let positive = |what: &str, number: i64| match i32::try_from(number) {
        _ if number < 1 => Err(Error::value(format!("{what} must be greater than 0."))),
        Ok(number) => Ok(number.unsigned_abs()),
        Err(_) => Err(Error::overflow(format!("{what} is too great."))),
    };
    let algorithm = algorithms::named(name)?;
    let derive = algorithm.derive.ok_or_else(|| Error::value(format!("unsupported hash type {name}")).declined())?;
    let rounds = positive("iteration value", rounds)?;
    let length = length.unwrap_or_else(|| (algorithm.start)().digest_size() as i64);
    let mut key = zeros(positive("key length", length)? as usize)?;
    let (password, salt) = (password.to_vec(), salt.to_vec());
    let work = move || {
        derive(&password, &salt, rounds, &mut key);
        key
    };
    Ok(bytes::from_vec(if rounds < LONG_ROUNDS { work() } else { interrupt::compute(interrupt::check, work)? }))
}

/// `digest` is a name, or a function that makes a hash object.
fn file_digest(file: &Value, digest: &Value) -> Result<Value> {
    const CHUNK: usize = 1 << 18;
    let hash = digest
        .plain()
        .as_string()
        .map_or_else(|| call::callback(digest, &[]), |name| new(name.to_str()?, None, None))?;
    loop {
        let chunk = attribute::call_method(Name::of("read"), Args::new(&[file.clone(), CHUNK.into()]))?;
        match bytes::as_bytes(&chunk) {
            Some([]) => return Ok(hash),
            Some(_) => attribute::call_method(Name::of("update"), Args::new(&[hash.clone(), chunk]))?,
            None => {
                let shown = text::repr(file)?;
                return Err(Error::value(format!("'{shown}' is not a file-like object in binary reading mode.")));
            }
        };
    }
}

impl Object for Hash {
    fn type_name(&self) -> &str {
        if self.name.starts_with("blake2") { self.name } else { "HASH" }
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<", self.name, " _hashlib.HASH object>"]);
        Ok(())
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(Ok(match name.text() {
            "name" => self.name.into(),
            "digest_size" => self.state.borrow().digest_size().into(),
            "block_size" => self.state.borrow().block_size().into(),
            _ => return None,
        }))
    }
}
