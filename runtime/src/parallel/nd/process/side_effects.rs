//! Running items in the caller, where no one could tell that from running them in a worker.
//!
//! That holds if nothing that the items can reach is able to change anything that exists already, and if the results
//! are copied as a worker's are. The compiler says what the code of each function does ([`Footprint`]); the rest is a
//! walk over the values, which gives up on whatever it does not know.

use std::time::{Duration, Instant};

use catnipc_abi::ids::FunctionId;
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::Footprint;
use foldhash::HashSet;

use crate::core::program::program;
use crate::core::serialize::Serializer;
use crate::host::standard;
use crate::parallel::nd::{Job, Recursion, pace};
use crate::parallel::transfer;
use crate::types::complex::Complex;
use crate::types::namespace::Namespace;
use crate::types::structs::{self, SumType, registry};
use crate::types::{decimal, exception};
use crate::{Builtin, Instance, Object, Result, Value, View};

/// Looking at more values would cost as much as a fork.
const MOST_VALUES: usize = 10_000;

/// Runs the items, if they are side-effect free, until `limit` has passed. Returns the results so far.
pub(super) fn run(job: Job, items: &[Value], limit: Duration) -> Result<Vec<Value>> {
    let mut walk = Walk::default();
    if standard::is_diverted()? || walk.from(job.function, items).is_none() {
        return Ok(Vec::new());
    }
    let (start, mut results) = (Instant::now(), Vec::with_capacity(items.len()));
    let ran = items.iter().take_while(|_| start.elapsed() < limit).try_for_each(|item| {
        results.push(job.run(item)?);
        Ok(())
    });
    pace::record(job, results.len(), start.elapsed());
    let results = ran.and_then(|()| copied(results));
    // Hashing an instance freezes it.
    walk.unfrozen.iter().filter_map(Value::as_instance).for_each(Instance::thaw);
    results
}

fn is_scalar(value: &Value) -> bool {
    value.type_id() < TypeId::LIST_INT
}

fn is_type_or_module(value: &Value) -> bool {
    value.type_id() == TypeId::STRUCT_TYPE
        || value.downcast::<SumType>().is_some()
        || value.downcast::<Namespace>().is_some()
}

fn copied(results: Vec<Value>) -> Result<Vec<Value>> {
    if results.iter().all(is_scalar) {
        return Ok(results);
    }
    let mut message = Serializer::default();
    transfer::encode(&results, is_type_or_module, &mut message)?;
    transfer::decode(&mut message.read())
}

/// Each step gives `None` once the items may not run in the caller.
#[derive(Default)]
struct Walk {
    pending: Vec<Value>,
    pending_functions: Vec<FunctionId>,
    /// The words of the values that have been met. They are held, so that no other takes their address.
    met: HashSet<u64>,
    held: Vec<Value>,
    met_functions: HashSet<FunctionId>,
    values: usize,
    unfrozen: Vec<Value>,
    has_containers: bool,
    writes_containers: bool,
    has_captures: bool,
    writes_captures: bool,
}

impl Walk {
    fn from(&mut self, function: &Value, items: &[Value]) -> Option<()> {
        items.iter().chain([function]).for_each(|value| self.meet(value));
        while !(self.has_containers && self.writes_containers || self.has_captures && self.writes_captures) {
            if let Some(function) = self.pending_functions.pop() {
                self.function(program().metadata.footprint.get(function.as_u32() as usize)?.as_ref()?)?;
            } else if let Some(value) = self.pending.pop() {
                self.value(&value)?;
                self.held.push(value);
            } else {
                return Some(());
            }
        }
        None
    }

    fn meet(&mut self, value: &Value) {
        if (!is_scalar(value) || matches!(value.view(), View::Variant(_))) && self.met.insert(value.word()) {
            self.pending.push(value.clone());
        }
    }

    fn meet_function(&mut self, function: FunctionId) {
        if self.met_functions.insert(function) {
            self.pending_functions.push(function);
        }
    }

    fn spend(&mut self, values: usize) -> Option<()> {
        self.values += values;
        (self.values <= MOST_VALUES).then_some(())
    }

    fn function(&mut self, footprint: &Footprint) -> Option<()> {
        self.spend(1)?;
        self.writes_containers |= footprint.writes_containers;
        self.writes_captures |= footprint.writes_captures;
        footprint.functions.iter().for_each(|&function| self.meet_function(function));
        footprint.type_ids.iter().for_each(|&type_id| self.meet(&structs::type_of_id(type_id)));
        footprint.variants.iter().for_each(|&variant| self.meet(&Value::variant(variant)));
        footprint.constants.iter().for_each(|&at| {
            self.meet(&crate::protocol::constant::to_value(&program().metadata.constants[at as usize]))
        });
        // The code may hold as a constant what an unset global would have held.
        footprint.globals.iter().try_for_each(|&global| {
            Some((program().global)(global)).filter(|value| !value.is_unset()).map(|value| self.meet(&value))
        })
    }

    fn value(&mut self, value: &Value) -> Option<()> {
        self.spend(1)?;
        match value.view() {
            // Python can see what happens to it, and may have its contents.
            View::List(_) | View::Instance(_) | View::Object(_) if value.has_twin() => return None,
            View::Variant(id) if registry::has_variant(id) => self.meet(&registry::variant(id).owner),
            View::List(list) => {
                self.has_containers = true;
                if value.type_id() == TypeId::LIST_ANY {
                    self.spend(list.len())?;
                    list.iter().for_each(|item| self.meet(&item));
                }
            }
            View::Tuple(items) => {
                self.spend(items.len())?;
                items.iter().for_each(|item| self.meet(item));
            }
            View::Closure(closure) => {
                self.has_captures |= closure.capture_count() > 0;
                self.meet_function(closure.function());
                (0..closure.capture_count()).for_each(|at| self.meet(&closure.capture(at)));
            }
            View::Instance(instance) => {
                self.has_containers = true;
                self.unfrozen.extend((!instance.is_frozen()).then(|| value.clone()));
                self.meet(&structs::type_of(instance));
                (0..instance.capacity()).for_each(|at| self.meet(&instance.field(at)));
            }
            View::Object(object) => return self.object(value, object),
            _ => {}
        }
        Some(())
    }

    fn object(&mut self, value: &Value, object: &dyn Object) -> Option<()> {
        // What a variable of a module holds is not among the namespace's parts.
        if value.downcast::<Namespace>().is_some_and(Namespace::has_variables) {
            return None;
        }
        if matches!(value.type_id(), TypeId::DICT | TypeId::SET) || value.downcast::<Namespace>().is_some() {
            self.has_containers = true;
            self.spend(object.length().and_then(Result::ok).unwrap_or(0))?;
        } else if !is_type_or_module(value) && value.downcast::<Recursion>().is_none() {
            let is_data = matches!(value.type_id(), TypeId::RANGE | TypeId::BYTES)
                || decimal::is_decimal(value)
                || value.downcast::<Complex>().is_some();
            return (is_data || exception::as_class(value).is_some() || is_side_effect_free(value)).then_some(());
        }
        // Each of these traces all that it holds.
        object.trace(&mut |part| self.meet(part));
        Some(())
    }
}

/// Whether it is a function or a type of the library whose descriptor says so.
fn is_side_effect_free(value: &Value) -> bool {
    let builtin = value.downcast::<&'static Builtin>().copied().or_else(|| (program().library.constructor)(value));
    builtin.is_some_and(|builtin| builtin.is_side_effect_free)
}
