//! The methods of dicts, sets, ranges, slices and iterators.

mod dict;
pub(crate) mod range;
pub(crate) mod set;

use catnipc_runtime::dict::DictView;
use catnipc_runtime::layout::class;
use catnipc_runtime::slice::Slice;
use catnipc_runtime::{Builtin, Value, builtins};

use super::container::item_iterator;
use crate::iterators::next;

static ITERATOR_METHODS: &[Builtin] = builtins![next as "__next__"(this), item_iterator as "__iter__"(this)];

#[inline]
pub(super) fn of(value: &Value) -> Option<&'static [Builtin]> {
    match value.class() {
        class::DICT => Some(dict::METHODS),
        class::SET if catnipc_runtime::set::is_mutable_set(value) => Some(set::METHODS),
        class::SET => Some(set::FROZEN_METHODS),
        class::RANGE => Some(range::METHODS),
        _ => match value.downcast::<DictView>() {
            Some(view) if view.is_set_like() => Some(dict::SET_VIEW_METHODS),
            Some(_) => Some(dict::VALUES_METHODS),
            None if value.downcast::<Slice>().is_some() => Some(range::SLICE_METHODS),
            None => value
                .as_object()
                .filter(|object| object.is_iterator() && object.methods().is_empty())
                .and(Some(ITERATOR_METHODS)),
        },
    }
}
