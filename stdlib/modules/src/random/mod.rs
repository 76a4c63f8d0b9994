//! `random`: pseudo-random numbers. Every function draws as CPython's does, so that a seed gives
//! the same sequence.

mod distributions;
mod integers;
mod sequences;
mod twister;

use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::sync::cell::{Cell, SharedRefCell};
use catnipc_runtime::host::fork_hooks;
use catnipc_runtime::protocol::hash;
use catnipc_runtime::types::{bytes, number};
use catnipc_runtime::{
    Builtin, Error, Object, OrNone, Result, Str, Trace, Tuple, Value, builtins, library_module, members, program_local,
    serialize_fields,
};
use dashu_base::UnsignedAbs;
use dashu_int::UBig;
use sha2::{Digest, Sha512};

use self::distributions::*;
use self::integers::{getrandbits, randbytes, randint, randrange};
use self::sequences::{choice, choices, sample, shuffle};
use self::twister::{Twister, WORDS};
use crate::entropy;

library_module! {
    random,
    values: members![
        "Random": type RANDOM,
        "SystemRandom": type SYSTEM_RANDOM,
    ],
    methods: &[("Random", METHODS)],
    // Every method but the last, which is `__copy__`.
    functions: METHODS.split_at(METHODS.len() - 1).0,
    receiver: Some(hidden_generator),
}

/// The format of `getstate`.
const STATE_VERSION: i64 = 3;

static METHODS: &[Builtin] = builtins![
    random(generator) [changes(generator)],
    seed(generator; a, version) [changes(generator), volatile],
    getstate(generator) [pure],
    setstate(generator; state) [changes(generator)],
    getrandbits(generator, k) [changes(generator)],
    randbytes(generator; n) [changes(generator)],
    randrange(generator; start, stop, step) [changes(generator)],
    randint(generator; a, b) [changes(generator)],
    choice(generator; seq) [changes(generator)],
    choices(generator; population, weights; cum_weights, k) [changes(generator)],
    sample(generator; population, k; counts) [changes(generator)],
    shuffle(generator; x) [changes(generator), changes(x)],
    uniform(generator; a, b) [changes(generator)],
    triangular(generator; low, high, mode) [changes(generator)],
    gauss(generator; mu, sigma) [changes(generator)],
    normalvariate(generator; mu, sigma) [changes(generator)],
    lognormvariate(generator; mu, sigma) [changes(generator)],
    expovariate(generator; lambd) [changes(generator)],
    vonmisesvariate(generator; mu, kappa) [changes(generator)],
    gammavariate(generator; alpha, beta) [changes(generator)],
    betavariate(generator; alpha, beta) [changes(generator)],
    paretovariate(generator; alpha) [changes(generator)],
    weibullvariate(generator; alpha, beta) [changes(generator)],
    binomialvariate(generator; n, p) [changes(generator)],
    duplicate as "__copy__"(generator) [pure],
];

static RANDOM: TypeObject =
    TypeObject::new("random.Random", constructor!(seeded as "Random"(; x) [volatile]), |value| {
        value.downcast::<Random>().is_some()
    })
    .with_methods(METHODS);

static SYSTEM_RANDOM: TypeObject =
    TypeObject::new("random.SystemRandom", constructor!(unpredictable as "SystemRandom"(; x) [volatile]), |value| {
        value.downcast::<Random>().is_some_and(|generator| generator.is_system)
    })
    .with_parent(&RANDOM);

program_local! {
    /// As in Python, the module's functions are the methods of one hidden generator.
    static HIDDEN: SharedRefCell<Value> = {
        release_at_exit(|| drop(HIDDEN.take()));
        SharedRefCell::default()
    };
}

fn hidden_generator() -> Value {
    fork_hooks::start_with(reseed);
    let generator = Value::object(Random::new(false));
    HIDDEN.with_borrow_mut(|hidden| *hidden = generator.clone());
    generator
}

/// As in Python, each process worker seeds the hidden generator anew, or all would draw the same numbers.
fn reseed() -> Result<()> {
    let hidden = HIDDEN.with_borrow(Value::clone);
    hidden.downcast().map_or(Ok(()), |generator| seed(generator, OrNone(None), None))
}

#[derive(Trace)]
struct Random {
    twister: Box<SharedRefCell<Twister>>,
    /// `gauss` makes its numbers in pairs.
    spare_gauss: Cell<Option<f64>>,
    /// It draws from the operating system and not from `twister`.
    is_system: bool,
}

fn system_words<const N: usize>() -> [u32; N] {
    let mut words = [[0; 4]; N];
    entropy::fill(words.as_flattened_mut()).expect("Linux has had getrandom since 3.17");
    words.map(u32::from_le_bytes)
}

impl Random {
    fn new(is_system: bool) -> Random {
        let twister = Box::new(Twister::with_key(&system_words::<16>()).into());
        Random { twister, spare_gauss: Cell::new(None), is_system }
    }

    #[inline]
    fn word(&self) -> u32 {
        if self.is_system { system_words::<1>()[0] } else { self.twister.borrow_mut().next() }
    }

    fn require_state(&self) -> Result<()> {
        if self.is_system { Err(Error::not_implemented("System entropy source does not have state.")) } else { Ok(()) }
    }
}

impl Object for Random {
    fn type_name(&self) -> &str {
        if self.is_system { "SystemRandom" } else { "Random" }
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    serialize_fields!(twister, spare_gauss, is_system);
}

fn seeded(OrNone(x): OrNone<&Value>) -> Result<Value> {
    let generator = Random::new(false);
    seed(&generator, OrNone(x), None)?;
    Ok(Value::object(generator))
}

fn unpredictable(_: Option<&Value>) -> Value {
    Value::object(Random::new(true))
}

/// A float in `[0, 1)` with 53 random bits.
#[inline]
fn random(generator: &Random) -> f64 {
    let (high, low) = (u64::from(generator.word() >> 5), u64::from(generator.word() >> 6));
    (high << 26 | low) as f64 / (1u64 << 53) as f64
}

fn seed(generator: &Random, OrNone(a): OrNone<&Value>, version: Option<i64>) -> Result<()> {
    let key = match a {
        Some(a) => key_of(&seed_number(a, version.unwrap_or(2))?),
        None => system_words::<16>().to_vec(),
    };
    generator.twister.replace(Twister::with_key(&key));
    generator.spare_gauss.set(None);
    Ok(())
}

fn seed_number(seed: &Value, version: i64) -> Result<UBig> {
    if let Some(number) = number::as_ibig(seed) {
        return Ok(number.unsigned_abs());
    }
    if let Some(number) = seed.as_float() {
        return Ok((hash::of_float(number) as u64).into());
    }
    let data = bytes::data(seed);
    let text = seed.as_string().map(Str::to_str).transpose()?;
    let data = data.as_deref().or(text.map(str::as_bytes)).ok_or_else(|| {
        Error::type_error("The only supported seed types are:\nNone, int, float, str, bytes, and bytearray.")
    })?;
    if version != 2 {
        return Err(Error::not_implemented("seeding from text supports only version 2"));
    }
    Ok(UBig::from_be_bytes(&[data, &Sha512::digest(data)].concat()))
}

/// The 32-bit digits of a number, lowest first.
fn key_of(number: &UBig) -> Vec<u32> {
    let mut bytes = number.to_le_bytes().into_vec();
    bytes.resize(bytes.len().max(1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn duplicate(generator: &Random) -> Result<Value> {
    let copy = Random::new(false);
    setstate(&copy, &getstate(generator)?).map(|()| Value::object(copy))
}

fn getstate(generator: &Random) -> Result<Value> {
    generator.require_state()?;
    let twister = generator.twister.borrow();
    let words = twister.words.iter().map(|&word| word.into()).chain([twister.position.into()]).collect();
    Ok(Tuple::of([STATE_VERSION.into(), Tuple::from_vec(words), generator.spare_gauss.get().into()]))
}

fn setstate(generator: &Random, state: &Value) -> Result<()> {
    generator.require_state()?;
    let [version, vector, spare] = &catnipc_runtime::protocol::iter::collect(state)?[..] else {
        return Err(Error::value("a state has three items, as getstate() gives it"));
    };
    if version.as_int() != Some(STATE_VERSION) {
        return Err(Error::value(format!("state with version {version:?} passed to Random.setstate() of version 3")));
    }
    let vector = vector.as_tuple().ok_or_else(|| Error::type_error("state vector must be a tuple"))?;
    if vector.len() != WORDS + 1 {
        return Err(Error::value("state vector is the wrong size"));
    }
    let position = usize::try_from(number::to_i64(&vector[WORDS])?).ok().filter(|&position| position <= WORDS);
    let mut twister = Twister { words: [0; WORDS], position: position.ok_or_else(|| Error::value("invalid state"))? };
    for (word, item) in twister.words.iter_mut().zip(vector.iter()) {
        *word = number::to_i64(item)? as u32;
    }
    generator.spare_gauss.set(if spare.is_none() { None } else { Some(number::to_f64(spare)?) });
    generator.twister.replace(twister);
    Ok(())
}
