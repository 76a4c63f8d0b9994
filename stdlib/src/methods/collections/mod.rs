//! The methods of dicts, sets, ranges and slices.

mod dict;
pub(crate) mod range;
pub(crate) mod set;

use catnipc_runtime::dict::DictView;
use catnipc_runtime::layout::class;
use catnipc_runtime::slice::Slice;
use catnipc_runtime::{Builtin, Value};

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
            None => value.downcast::<Slice>().map(|_| range::SLICE_METHODS),
        },
    }
}
