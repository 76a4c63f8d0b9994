//! Follows values into and out of fields and captures.

use catnipc_abi::layout::TypeId;
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;

use super::speculated::Object;
use super::{Place, Speculated, Speculator};
use crate::analysis::facts::Owner;

impl Speculator<'_> {
    pub(super) fn field(&mut self, object: &Speculated, name: Name) -> Speculated {
        let start = if object.is_open() { Speculated::unknown() } else { self.read(Place::AnyField(name)) };
        object.type_ids().fold(start, |all, type_id| all.or(&self.read(Place::Field(type_id, name))))
    }

    pub(super) fn set_field(&mut self, type_id: TypeId, name: Name, value: &Speculated) {
        let program = self.program;
        let Some(field) =
            self.facts.shape(Owner::TypeId(type_id)).and_then(|shape| shape.fields.get(shape.field_index(name)?))
        else {
            return;
        };
        let value = field.check.map_or_else(
            || value.clone(),
            |check| self.checked(value, &program.tables.metadata.checks[check].annotation),
        );
        self.write(Place::Field(type_id, name), &value);
    }

    pub(super) fn attribute(&mut self, object: &Speculated, name: Name) -> Speculated {
        let facts = self.facts;
        let mut found = self.field(object, name);
        for (function, _) in object.owners().filter_map(|owner| facts.method(owner, name)) {
            self.write(Place::Param(function, 1), object);
            found.absorb(&Speculated::object(Object::Bound(function)));
        }
        if object.kinds - Type::INSTANCE - Type::VARIANT - Type::NONE != Type::NOTHING
            && object.owners().next().is_none()
        {
            found.absorb(&Speculated::unknown());
        }
        found
    }

    pub(super) fn capture(&mut self, closure: &Speculated, index: u16) -> Speculated {
        let start = if closure.is_open() && closure.functions().next().is_none() {
            Speculated::of(Type::ANY | Type::UNSET)
        } else {
            Speculated::default()
        };
        closure.functions().fold(start, |all, function| all.or(&self.read(Place::Capture(function, index))))
    }

    pub(super) fn set_capture(&mut self, closure: &Speculated, index: u16, value: &Speculated) -> Speculated {
        closure.functions().for_each(|function| self.write(Place::Capture(function, index), value));
        Speculated::default()
    }
}
