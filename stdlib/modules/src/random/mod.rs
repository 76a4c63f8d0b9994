//! `random`: pseudo-random numbers. Every function draws as CPython's does, so that a seed gives
//! the same sequence.
//!
//! A generator that meets Python moves its state to one of Python's, and draws from that afterwards. For the hidden one,
//! that happens when Python imports its own `random`.

mod distributions;
mod integers;
mod sequences;
mod twister;

use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::delegation::{self, Recipe};
use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::core::sync::cell::{Cell, SharedRefCell};
use catnipc_runtime::host::fork_hooks;
use catnipc_runtime::host::peer_events::PeerEvent;
use catnipc_runtime::protocol::foreign::{self, Generator};
use catnipc_runtime::protocol::hash;
use catnipc_runtime::types::{bytes, number};
use catnipc_runtime::{
    Builtin, Error, Object, OrNone, Result, Str, Trace, Tuple, Value, builtins, library_module, members, program_local,
};
use dashu_base::UnsignedAbs;
use dashu_int::UBig;
use sha2::{Digest, Sha512};

use self::distributions::*;
use self::integers::{getrandbits, randbytes, randint, randrange};
use self::sequences::{choice, choices, sample, shuffle};
use self::twister::{Twister, WORDS, temper};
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

/// The flows are those of the functions of the module, which have no receiver.
static METHODS: &[Builtin] = builtins![
    random(generator) [changes(generator)],
    seed(generator; a, version) [changes(generator), volatile],
    getstate(generator) [pure],
    setstate(generator; state) [changes(generator)],
    getrandbits(generator, k) [changes(generator)],
    randbytes(generator; n) [changes(generator)],
    randrange(generator; start, stop, step) [changes(generator), flow(Flow::IntLikeArguments)],
    randint(generator; a, b) [changes(generator), flow(Flow::IntLikeArguments)],
    choice(generator; seq) [changes(generator), flow(Flow::Item)],
    choices(generator; population, weights; cum_weights, k) [changes(generator), flow(Flow::Items(Type::LIST))],
    sample(generator; population, k; counts) [changes(generator), flow(Flow::Items(Type::LIST))],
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
    PeerEvent::RandomImported.listen(|| HIDDEN.with_borrow(Value::clone).downcast().map_or(Ok(()), Random::share));
    // If Python cannot be told, it has ended, and draws nothing more.
    let _ = foreign::tell("watch_random", &[]);
    generator
}

/// As in Python, each process worker seeds the hidden generator anew, or all would draw the same numbers.
fn reseed() -> Result<()> {
    let hidden = HIDDEN.with_borrow(Value::clone);
    let own = hidden.downcast().filter(|generator: &&Random| generator.require_own().is_ok());
    own.map_or(Ok(()), |generator| seed(generator, OrNone(None), None))
}

#[derive(Trace)]
struct Random {
    source: Box<SharedRefCell<Source>>,
    /// `gauss` makes its numbers in pairs.
    spare_gauss: Cell<Option<f64>>,
    /// It draws from the operating system and not from `source`.
    is_system: bool,
    /// Whether the program has chosen or seen its state. If not, any other would do as well.
    is_state_known: Cell<bool>,
    /// The generator of Python's that has its state.
    counterpart: SharedRefCell<Option<Value>>,
}

#[derive(Trace)]
#[trace(skip)]
struct Source {
    twister: Twister,
    /// Draws from the counterpart, in place of `twister`.
    python: Option<Box<dyn Generator>>,
}

fn system_words<const N: usize>() -> [u32; N] {
    let mut words = [[0; 4]; N];
    entropy::fill(words.as_flattened_mut()).expect("Linux has had getrandom since 3.17");
    words.map(u32::from_le_bytes)
}

impl Random {
    fn new(is_system: bool) -> Random {
        let source = Box::new(Source { twister: Twister::with_key(&system_words::<16>()), python: None }.into());
        let (spare_gauss, is_state_known, counterpart) = Default::default();
        Random { source, spare_gauss, is_system, is_state_known, counterpart }
    }

    #[inline]
    fn words<const N: usize>(&self) -> [u32; N] {
        if self.is_system {
            return system_words();
        }
        let (mut source, mut words) = (self.source.borrow_mut(), [0; N]);
        match source.python.as_ref().and_then(|python| python.draw(&mut words, temper)) {
            Some(()) => words,
            None => std::array::from_fn(|_| source.twister.next()),
        }
    }

    fn swap_spare_gauss(&self, spare: Option<f64>) -> Option<f64> {
        match &self.source.borrow_mut().python {
            Some(python) => python.swap_spare_gauss(spare),
            None => self.spare_gauss.replace(spare),
        }
    }

    fn require_state(&self) -> Result<()> {
        if self.is_system {
            return Err(Error::not_implemented("System entropy source does not have state."));
        }
        self.require_own()
    }

    /// Declines what only the counterpart can do, once that has the state.
    fn require_own(&self) -> Result<()> {
        match *self.counterpart.borrow() {
            Some(_) => Err(Error::not_implemented("Python has the state of this generator").declined()),
            None => Ok(()),
        }
    }

    /// Moves the state to Python, unless it is there.
    fn share(&self) -> Result<()> {
        if self.require_own().is_err() {
            return Ok(());
        }
        let is_hidden = HIDDEN.with_borrow(|hidden| hidden.downcast().is_some_and(|it| std::ptr::eq(self, it)));
        let state = self.is_state_known.get().then(|| getstate(self)).transpose()?;
        let counterpart = foreign::ask("python_generator", &[is_hidden.into(), state.into()])?;
        let python = foreign::of(&counterpart).map(|it| it.as_generator()).transpose()?;
        self.source.borrow_mut().python = python;
        self.counterpart.replace(Some(counterpart));
        Ok(())
    }
}

impl Object for Random {
    fn type_name(&self) -> &str {
        if self.is_system { "SystemRandom" } else { "Random" }
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        if self.is_system {
            return Some(Ok(Recipe::new("random.SystemRandom", [])));
        }
        Some(self.share().map(|()| Recipe::existing(self.counterpart.borrow().clone().into())))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        if let Some(counterpart) = &*self.counterpart.borrow() {
            to.put(counterpart);
            return Some(|from| Ok(from.take()));
        }
        to.put(&self.is_system).put(&self.source.borrow().twister).put(&self.spare_gauss);
        Some(|from| {
            let generator = Random { is_state_known: true.into(), ..Random::new(from.take()) };
            generator.source.borrow_mut().twister = from.take();
            generator.spare_gauss.set(from.take());
            Ok(Value::object(generator))
        })
    }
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
    let [high, low] = generator.words().map(u64::from);
    (high >> 5 << 26 | low >> 6) as f64 / (1u64 << 53) as f64
}

fn seed(generator: &Random, OrNone(a): OrNone<&Value>, version: Option<i64>) -> Result<()> {
    generator.require_own()?;
    let key = match a {
        Some(a) => key_of(&seed_number(a, version.unwrap_or(2))?),
        None => system_words::<16>().to_vec(),
    };
    generator.source.borrow_mut().twister = Twister::with_key(&key);
    generator.is_state_known.set(true);
    generator.spare_gauss.set(None);
    Ok(())
}

fn seed_number(seed: &Value, version: i64) -> Result<UBig> {
    delegation::decline_foreign(seed)?;
    if let Some(number) = number::as_ibig(seed) {
        return Ok(number.unsigned_abs());
    }
    if let Some(number) = seed.plain().as_float() {
        return Ok((hash::of_float(number) as u64).into());
    }
    let data = bytes::data(seed);
    let text = seed.plain().as_string().map(Str::to_str).transpose()?;
    let data = data.as_deref().or(text.map(str::as_bytes)).ok_or_else(|| {
        Error::type_error("The only supported seed types are:\nNone, int, float, str, bytes, and bytearray.")
    })?;
    if version != 2 {
        return Err(Error::not_implemented("seeding from text supports only version 2").declined());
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
    let counterpart = generator.counterpart.borrow().clone();
    if let Some(counterpart) = counterpart {
        return foreign::ask("copy.copy", &[counterpart]);
    }
    let copy = Random::new(false);
    setstate(&copy, &getstate(generator)?).map(|()| Value::object(copy))
}

fn getstate(generator: &Random) -> Result<Value> {
    generator.require_state()?;
    generator.is_state_known.set_unless_shared(true);
    let twister = &generator.source.borrow().twister;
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
    generator.source.borrow_mut().twister = twister;
    generator.is_state_known.set(true);
    Ok(())
}
