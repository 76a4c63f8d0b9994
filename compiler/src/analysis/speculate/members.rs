//! Follows values into and out of fields and captures.

use catnipc_abi::layout::TypeId;
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;

use super::speculated::Object;
use super::{Place, Speculated, Speculator};
use crate::analysis::facts::Owner;

impl Speculator<'_> {
    pub(super) fn field(&mut self, object: &Speculated, name: Name) -> Speculated {
        let type_ids = Vec::from_iter(object.fields(name, self.facts).map(|(type_id, _)| type_id));
        // A value of unknown type that has a field of the program's is probably one of the program's structs.
        let is_foreign = object.is_open() && (type_ids.is_empty() || self.program.tables.metadata.meets_python());
        let start = if is_foreign { Speculated::unknown() } else { self.read(Place::AnyField(name)) };
        type_ids.into_iter().fold(start, |all, type_id| all.or(&self.read(Place::Field(type_id, name))))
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
        for module in object.objects.iter().filter_map(Object::as_module) {
            found.absorb(&self.library_member(module, name));
        }
        let is_part =
            object.kinds.may_be(Type::COMPLEX) && matches!(self.program.tables.names.text(name), "real" | "imag");
        let explained = Type::INSTANCE | Type::VARIANT | Type::NONE;
        if is_part && object.kinds.is(Type::COMPLEX | Type::FLOAT) {
            found.absorb(&Speculated::of(Type::FLOAT));
        } else if object.kinds - explained != Type::NOTHING
            && object.owners_of(name, facts).is_empty()
            && !object.is_module()
        {
            found.absorb(&Speculated::unknown());
        }
        found
    }

    pub(super) fn library_member(&self, module: Name, name: Name) -> Speculated {
        match self.program.tables.library_member(module, name) {
            Some(entry) if entry.descriptor.is_some() => Speculated::object(Object::Member(module, name)),
            _ => Speculated::unknown(),
        }
    }

    pub(super) fn capture(&mut self, closure: &Speculated, index: u16) -> Speculated {
        let start = if closure.hides_objects() && closure.functions().next().is_none() {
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
