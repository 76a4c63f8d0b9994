//! Follows values into and out of fields and cells.

use catnipc_runtime::Name;

use super::speculated::Object;
use super::{Guess, Place, Predictor};
use crate::analysis::facts::Owner;
use crate::analysis::types::Type;

impl Predictor<'_> {
    pub(super) fn field(&mut self, object: &Guess, name: Name) -> Guess {
        let start = if object.is_open() { Guess::unknown() } else { self.read(Place::AnyField(name)) };
        object.classes().fold(start, |all, class| all.or(&self.read(Place::Field(class, name))))
    }

    pub(super) fn set_field(&mut self, class: u16, name: Name, value: &Guess) {
        let program = self.program;
        let Some(field) =
            program.facts.shape(Owner::Class(class)).and_then(|shape| shape.fields.get(shape.field_index(name)?))
        else {
            return;
        };
        let value = field.check.map_or_else(
            || value.clone(),
            |check| self.checked(value, &program.tables.image.checks[check as usize].annotation),
        );
        self.write(Place::Field(class, name), &value);
    }

    pub(super) fn attribute(&mut self, object: &Guess, name: Name) -> Guess {
        let facts = &self.program.facts;
        let mut found = self.field(object, name);
        for (function, _) in object.owners().filter_map(|owner| facts.method(owner, name)) {
            self.write(Place::Param(function, 1), object);
            found.absorb(&Guess::object(Object::Bound(function)));
        }
        if object.kinds - Type::INSTANCE - Type::VARIANT - Type::NONE != Type::NOTHING
            && object.owners().next().is_none()
        {
            found.absorb(&Guess::unknown());
        }
        found
    }

    pub(super) fn cell(&mut self, closure: &Guess, index: u16) -> Guess {
        let start = if closure.is_open() && closure.functions().next().is_none() {
            Guess::of(Type::ANY | Type::UNSET)
        } else {
            Guess::default()
        };
        closure.functions().fold(start, |all, function| all.or(&self.read(Place::Cell(function, index))))
    }

    pub(super) fn set_cell(&mut self, closure: &Guess, index: u16, value: &Guess) -> Guess {
        closure.functions().for_each(|function| self.write(Place::Cell(function, index), value));
        Guess::default()
    }
}
