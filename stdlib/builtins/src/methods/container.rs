//! The double-underscore methods of containers, which are their operators by another name.

use catnipc_runtime::protocol::{compare, index, iter};
use catnipc_runtime::{Result, Value};

pub fn get_item(container: &Value, key: &Value) -> Result<Value> {
    index::get_item(container, key)
}

pub fn set_item(container: &Value, key: &Value, item: &Value) -> Result<()> {
    index::set_item(container, key, item)
}

pub fn has_item(container: &Value, item: &Value) -> Result<bool> {
    compare::contains(container, item)
}

pub fn item_count(container: &Value) -> Result<usize> {
    index::length(container)
}

pub fn item_iterator(container: &Value) -> Result<Value> {
    iter::iterator(container)
}

/// A table of methods as `builtins!` makes it, after which come those that every container has,
/// and those of one that is `indexed` or `assignable`. Each row ends with a comma.
#[macro_export]
macro_rules! container_methods {
    (assignable: $($rows:tt)*) => {
        $crate::container_methods![indexed: $($rows)* set_item as "__setitem__"(this, key, item) [changes(this)],]
    };
    (indexed: $($rows:tt)*) => {
        $crate::container_methods![$($rows)* get_item as "__getitem__"(this, key) [pure],]
    };
    ($($rows:tt)*) => {{
        use $crate::methods::container::*;
        catnipc_runtime::builtins![
            $($rows)*
            has_item as "__contains__"(this, item) [pure],
            item_count as "__len__"(this) [shallow],
            item_iterator as "__iter__"(this) [pure],
        ]
    }};
}
