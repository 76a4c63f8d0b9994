//! Makes the random generator, the decimal context, the local zone and `sys.argv` one state for both sides. The first two
//! stay the library's until Python imports its module, and are Python's from then on. `watching.py` and `state.py` are the
//! other half.

use std::sync::atomic::{AtomicU32, Ordering};

use catnipc_builtins::arguments;
use catnipc_runtime::core::sync;
use catnipc_runtime::core::sync::cell::PerThread;
use catnipc_runtime::host::peer_events::PeerEvent;
use catnipc_runtime::protocol::foreign::Generator;
use catnipc_runtime::types::decimal::{Context, Rounding, current};
use catnipc_runtime::{Error, Result};

use super::ffi::{self, Gil, Py, Raised, Twister};
use super::glue::{ask, glue};
use super::to_python::to_python;
use crate::lock_order;

/// Counts the decimal contexts that have been offered to other threads: the program's, and one for each broadcast.
static OFFERS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static OFFERS_SEEN: PerThread<u32> = const { PerThread::new(0) };
}

pub fn share(gil: Gil) -> Result<()> {
    current::share_with(current::Peer { fetch: fetch_context, hand_down });
    ask(gil, "share_state", [&gil.hook(decimal_imported, &glue().module_name)?])?;
    if PeerEvent::RandomImported.is_awaited() {
        ask(gil, "watch_random", [])?;
    }
    if let Some(arguments) = arguments::give_to_python() {
        ask(gil, "set_arguments", [&to_python(gil, &arguments)?])?;
    }
    Ok(())
}

pub fn random_imported() -> Result<()> {
    PeerEvent::RandomImported.report()
}

pub fn zone_changed() -> Result<()> {
    PeerEvent::ZoneChanged.report()
}

/// It takes no program lock, whose holder may be waiting for this very import in order to convert a decimal.
fn decimal_imported(gil: Gil, _: &[i64]) -> bool {
    let give = |(precision, rounding, flags): (i64, Rounding, current::Conditions)| {
        let is_here = gil.bool(current::is_program_thread());
        let settings = [gil.int(precision)?, gil.str(rounding.name())?, gil.int(flags.into())?];
        ask(gil, "take_program_context", [&is_here, &settings[0], &settings[1], &settings[2]]).map(drop)
    };
    let share = || {
        let settings = current::published();
        give(settings)?;
        OFFERS.fetch_add(1, Ordering::Relaxed);
        current::give_to_python();
        // The program may have changed its context meanwhile, on another thread.
        Some(current::published()).filter(|&latest| latest != settings).map_or(Ok(()), give)?;
        take_offer(gil)
    };
    share().is_ok()
}

/// Gives this thread the decimal context that it should have, before Python's code runs on it.
#[inline]
pub fn hand_over(gil: Gil) -> Result<()> {
    let offers = OFFERS.load(Ordering::Relaxed);
    if offers != 0 && offers != OFFERS_SEEN.get() {
        take_offer(gil)?;
    }
    Ok(())
}

#[cold]
fn take_offer(gil: Gil) -> std::result::Result<(), Raised> {
    let is_first = OFFERS_SEEN.replace(OFFERS.load(Ordering::Relaxed)) == 0;
    let is_worker = sync::is_in_section();
    if is_worker || is_first && current::is_program_thread() {
        ask(gil, "adopt_context", [&gil.bool(is_worker)])?;
    }
    Ok(())
}

fn with_gil<T>(work: impl FnOnce(Gil) -> Result<T>) -> Result<T> {
    ffi::with_gil(|gil| hand_over(gil).and_then(|()| work(gil))).unwrap_or_else(|| Err(lock_order::ended()))
}

fn hand_down() -> Result<()> {
    with_gil(|gil| {
        ask(gil, "offer_context", [])?;
        OFFERS.fetch_add(1, Ordering::Relaxed);
        Ok(())
    })
}

fn fetch_context() -> Result<(Context, bool)> {
    with_gil(|gil| {
        let answer = gil.items(&ask(gil, "context_settings", [])?);
        let [precision, max_exponent, quiet, is_complete] = [1, 2, 3, 4].map(|at| gil.as_int(&answer[at]).unwrap_or(0));
        let rounding = Rounding::named(gil.as_str(&answer[0])?).ok_or_else(|| Error::value("unknown rounding"))?;
        Ok((Context { precision, rounding, max_exponent, quiet: quiet as current::Conditions }, is_complete != 0))
    })
}

/// One of Python's `random.Random`. It is drawn from under the GIL, so no number is given twice.
struct PythonGenerator {
    generator: Py,
    getrandbits: Py,
    /// `None` if this Python lays the object out in an unknown way.
    twister: Option<Twister>,
}

pub fn generator(gil: Gil, generator: Py) -> Result<Box<dyn Generator>> {
    let [class, words] = &gil.items(&ask(gil, "twister_of", [&generator])?)[..] else {
        return Err(Error::type_error("a generator was expected"));
    };
    let words: Vec<_> = gil.items(words).iter().map(|word| gil.as_int(word).unwrap_or(0) as u32).collect();
    let twister = gil.twister(&generator, class, &words);
    Ok(Box::new(PythonGenerator { getrandbits: gil.attribute(&generator, "getrandbits")?, generator, twister }))
}

impl PythonGenerator {
    #[cold]
    fn ask_for_word(&self, gil: Gil) -> Option<u32> {
        let word = gil.call(&self.getrandbits, [&gil.int(u32::BITS.into()).ok()?], None).ok()?;
        gil.as_int(&word).map(|word| word as u32)
    }
}

impl Generator for PythonGenerator {
    fn draw(&self, words: &mut [u32], temper: fn(u32) -> u32) -> Option<()> {
        ffi::with_lasting_gil(|gil| {
            for word in words {
                let ready = self.twister.as_ref().and_then(|twister| twister.take_word(gil));
                *word = ready.map(temper).or_else(|| self.ask_for_word(gil))?;
            }
            Some(())
        })?
    }

    fn swap_spare_gauss(&self, spare: Option<f64>) -> Option<f64> {
        ffi::with_lasting_gil(|gil| {
            let spare = spare.map_or_else(|| Ok(gil.none()), |spare| gil.float(spare)).ok()?;
            gil.as_float(&ask(gil, "swap_spare_gauss", [&self.generator, &spare]).ok()?)
        })?
    }
}
