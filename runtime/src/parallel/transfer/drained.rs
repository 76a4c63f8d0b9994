//! An iterator that cannot describe itself travels as the items that it has left.

use std::borrow::Cow;

use crate::core::serialize::{Rebuild, Serializer, rebuilt};
use crate::core::sync::cell::SharedRefCell;
use crate::{Object, Result, Trace, Value};

/// An iterator with more is taken to be endless.
const MOST_ITEMS: usize = 1 << 20;

#[derive(Trace)]
struct Drained {
    type_name: String,
    type_of: String,
    items: SharedRefCell<std::vec::IntoIter<Value>>,
}

/// Uses up `object`, if it is an iterator that ends and that has nothing but its items to offer.
pub(super) fn serialize(object: &dyn Object, to: &mut Serializer) -> Result<Option<Rebuild>> {
    if !object.is_iterator() || !object.methods().is_empty() {
        return Ok(None);
    }
    let items = to.put(&object.type_name().to_owned()).put(&object.type_of().into_owned()).contents(|this, from| {
        rebuilt::<Drained>(this).items.replace(Vec::from_iter(from.rest()).into_iter());
        Ok(())
    });
    for _ in 0..=MOST_ITEMS {
        let Some(item) = object.next_item()? else {
            return Ok(Some(|from| {
                Ok(Value::object(Drained {
                    type_name: from.take(),
                    type_of: from.take(),
                    items: SharedRefCell::default(),
                }))
            }));
        };
        items.put(&item);
    }
    Ok(None)
}

impl Object for Drained {
    fn type_name(&self) -> &str {
        &self.type_name
    }

    fn type_of(&self) -> Cow<'_, str> {
        self.type_of.as_str().into()
    }

    fn clear(&self) {
        self.items.take();
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        Ok(self.items.borrow_mut().next())
    }
}
