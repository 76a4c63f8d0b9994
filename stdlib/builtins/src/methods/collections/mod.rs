//! The methods of dicts, sets, ranges, slices and iterators.

pub mod dict;
pub(crate) mod range;
pub(crate) mod set;

use catnipc_abi::layout::TypeId;
use catnipc_runtime::types::dict::DictView;
use catnipc_runtime::types::slice::Slice;
use catnipc_runtime::{Builtin, Value, builtins};

use super::Table;
use super::container::item_iterator;
use crate::iterators::next;

pub(super) static ITERATOR_METHODS: &[Builtin] = builtins![
    next as "__next__"(this) [pure],
    item_iterator as "__iter__"(this) [pure],
];

#[inline]
pub(super) fn of(value: &Value) -> Option<Table> {
    match value.type_id() {
        TypeId::DICT => Some(Table::Dict),
        TypeId::SET if catnipc_runtime::types::set::is_mutable_set(value) => Some(Table::Set),
        TypeId::SET => Some(Table::FrozenSet),
        TypeId::RANGE => Some(Table::Range),
        _ => match value.downcast::<DictView>() {
            Some(view) if view.is_set_like() => Some(Table::SetView),
            Some(_) => Some(Table::ValuesView),
            None if value.downcast::<Slice>().is_some() => Some(Table::Slice),
            None => value.as_object().filter(|object| object.is_iterator()).and(Some(Table::Iterator)),
        },
    }
}
