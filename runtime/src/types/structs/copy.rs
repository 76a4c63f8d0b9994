//! The private copy of a struct that a callback receives.

use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::Reads;
use foldhash::HashMap;
use smallvec::SmallVec;

use super::{StructType, with_type};
use crate::protocol::call::Arguments;
use crate::{Instance, Result, Value};

/// It also ends the search in a cycle.
const MOST_VISITS: u32 = 256;

/// A copy of an instance and of the instances that its fields reach; any other value itself.
#[inline]
pub fn private_copy(value: &Value) -> Value {
    match value.as_instance() {
        Some(instance) => deep_copy(value, instance),
        None => value.clone(),
    }
}

/// A [`private_copy`] for a callback that `reads` its argument so, unless it could not tell that from the value itself.
#[inline]
pub fn copy_for(value: &Value, reads: Option<&Reads>) -> Value {
    if needs_copy(value, reads) { private_copy(value) } else { value.clone() }
}

#[inline]
pub fn needs_copy(value: &Value, reads: Option<&Reads>) -> bool {
    let may_expose =
        |instance, reads: &Reads| !reads.exposed.is_empty() && may_expose(instance, reads, &mut { MOST_VISITS });
    value.as_instance().is_some_and(|instance| reads.is_none_or(|reads| may_expose(instance, reads)))
}

/// [`needs_copy`] for many values, most of which have one type.
pub(crate) struct CopyTest<'a> {
    reads: Option<&'a Reads>,
    /// The type that was met last, and the places of those of its fields that the callback reads.
    read_fields: (TypeId, SmallVec<[usize; 4]>),
}

impl<'a> CopyTest<'a> {
    pub(crate) fn new(reads: Option<&'a Reads>) -> CopyTest<'a> {
        CopyTest { reads, read_fields: (TypeId::FREE, SmallVec::new()) }
    }

    #[inline]
    pub(crate) fn needs_copy(&mut self, value: &Value) -> bool {
        let Some(instance) = value.as_instance() else { return false };
        let Some(reads) = self.reads.filter(|_| value.type_id() >= TypeId::FIRST_STRUCT) else {
            return needs_copy(value, self.reads);
        };
        if self.read_fields.0 != value.type_id() {
            let is_read = |name| reads.loaded.contains(&name) || reads.exposed.contains(&name);
            let places = |kind: &StructType| {
                (0..kind.shape.fields.len()).filter(|&at| is_read(kind.shape.fields[at].name)).collect()
            };
            self.read_fields = (value.type_id(), with_type(instance, places));
        }
        self.read_fields.1.iter().any(|&at| instance.field(at).as_instance().is_some()) && needs_copy(value, self.reads)
    }
}

/// Whether the loaded fields lead to a struct in an exposed one, or to more structs than are worth a visit.
fn may_expose(instance: &Instance, reads: &Reads, visits: &mut u32) -> bool {
    (0..instance.capacity()).any(|at| {
        let field = instance.field(at);
        let Some(inner) = field.as_instance() else { return false };
        let name = with_type(instance, |kind| kind.shape.fields[at].name);
        reads.exposed.contains(&name)
            || reads.loaded.contains(&name) && {
                *visits -= 1;
                *visits == 0 || may_expose(inner, reads, visits)
            }
    })
}

pub fn shallow_copy(instance: &Instance) -> Value {
    let fields: Arguments = (0..instance.capacity()).map(|at| instance.field(at)).collect();
    let copy = Instance::new(instance.typed(), &fields);
    if let Some(copy) = copy.as_instance().filter(|_| instance.is_frozen()) {
        copy.freeze();
    }
    copy
}

/// A copy of an instance, each of whose fields is what `copy_field` returns for the new instance and the old value.
///
/// Other crates cannot store into an existing instance, since generated code borrows a field that no statement assigns.
pub fn copy_with(instance: &Instance, mut copy_field: impl FnMut(&Value, &Value) -> Result<Value>) -> Result<Value> {
    let copy = shallow_copy(instance);
    let fields = copy.as_instance().expect("it has just been made");
    for at in 0..fields.capacity() {
        fields.store(at, copy_field(&copy, &fields.field(at))?);
    }
    Ok(copy)
}

/// Uses a work list instead of recursion, so that a long chain needs no stack.
fn deep_copy(value: &Value, instance: &Instance) -> Value {
    let root = shallow_copy(instance);
    if (0..instance.capacity()).all(|at| instance.field(at).as_instance().is_none()) {
        return root;
    }
    let mut copies = HashMap::from_iter([(value.word(), root.clone())]);
    let mut unfinished = Arguments::from_iter([root.clone()]);
    while let Some(next) = unfinished.pop() {
        let holder = next.as_instance().expect("only instances are copied");
        for at in 0..holder.capacity() {
            let field = holder.field(at);
            let Some(original) = field.as_instance() else { continue };
            let copy = copies.entry(field.word()).or_insert_with(|| {
                let copy = shallow_copy(original);
                unfinished.push(copy.clone());
                copy
            });
            holder.store(at, copy.clone());
        }
    }
    root
}
