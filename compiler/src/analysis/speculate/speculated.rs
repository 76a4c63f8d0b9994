//! The speculated type of a value.

use catnipc_abi::ids::DeclarationId;
use catnipc_abi::layout::{TAG_BITS, TypeId};
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use smallvec::SmallVec;

use crate::analysis::facts::{Facts, Owner};
use crate::ssa::{Fact, FunctionId, Repr, Slot, Storage, Tables};

/// An abstract object: it stands for all the values that one part of the program makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Object {
    Owned(Owner),
    Closure(FunctionId),
    /// The containers or iterators of a kind that one place makes.
    Container(Type, u32),
    /// A method that has been read from its receiver.
    Bound(FunctionId),
    /// The type of a declaration.
    Type(DeclarationId),
    /// A constant that is a function of the library.
    Library(u32),
    /// A module of the library.
    Module(Name),
    /// What can be called in such a module.
    Member(Name, Name),
}

impl Object {
    pub(super) fn as_module(&self) -> Option<Name> {
        if let Object::Module(name) = *self { Some(name) } else { None }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Speculated {
    /// The possible kinds. If they include [`Type::OTHER`], the value may be anything.
    pub(crate) kinds: Type,
    /// About how many bits its integers have.
    pub(crate) bits: u8,
    /// The share of `bits` that comes from constants and moduli, and not from products.
    pub(super) sure_bits: u8,
    /// The abstract objects that the value may be, in ascending order.
    pub(crate) objects: SmallVec<[Object; 2]>,
    /// Whether there were too many to list. The kinds still hold.
    pub(super) is_partial: bool,
}

pub(crate) struct CommonField {
    pub(crate) type_ids: Vec<TypeId>,
    pub(crate) test: Fact,
    pub(crate) slot: Slot,
}

/// The size supposed of lengths, counters and input. Only products are meant to outgrow a word.
pub(super) const USUAL_BITS: u8 = 12;
/// The size of what a mask of 64 bits leaves, which is expected not to be negative.
pub(super) const UNSIGNED_BITS: u8 = 64;
pub(super) const BIG_BITS: u8 = 65;
const STORED_BITS: u8 = 20;
const MOST_OBJECTS: usize = 96;

impl Speculated {
    pub(crate) fn of(kinds: Type) -> Speculated {
        Speculated {
            kinds,
            bits: if kinds.may_be(Type::INT) { USUAL_BITS } else { 0 },
            sure_bits: 0,
            objects: SmallVec::new(),
            is_partial: false,
        }
    }

    pub(crate) fn unknown() -> Speculated {
        Speculated::of(Type::ANY)
    }

    pub(super) fn int(bits: u8) -> Speculated {
        Speculated { bits: bits.min(BIG_BITS), ..Speculated::of(Type::INT) }
    }

    pub(super) fn object(object: Object) -> Speculated {
        let kinds = match object {
            Object::Owned(Owner::TypeId(_)) => Type::INSTANCE,
            Object::Owned(Owner::Variant(_)) => Type::VARIANT,
            Object::Container(kind, _) => kind,
            Object::Closure(_) => Type::CLOSURE,
            // No operation has a case for this kind, and it is not `OTHER`, which would lose them.
            Object::Bound(_) | Object::Type(_) | Object::Library(_) | Object::Module(_) | Object::Member(..) => {
                Type::ITERATOR
            }
        };
        Speculated { objects: [object].into_iter().collect(), ..Speculated::of(kinds) }
    }

    /// Widens the type to include `other`, and returns whether it changed.
    pub(super) fn absorb(&mut self, other: &Speculated) -> bool {
        let before = (self.kinds, self.bits, self.sure_bits, self.objects.len(), self.is_partial);
        self.sure_bits = self.sure_bits.max(other.sure_bits);
        (self.kinds, self.bits) = (self.kinds | other.kinds, self.bits.max(other.bits));
        self.is_partial |= other.is_partial;
        for object in &other.objects {
            match self.objects.binary_search(object) {
                Ok(_) => {}
                Err(_) if self.objects.len() == MOST_OBJECTS => self.is_partial = true,
                Err(at) => self.objects.insert(at, *object),
            }
        }
        before != (self.kinds, self.bits, self.sure_bits, self.objects.len(), self.is_partial)
    }

    pub(super) fn or(mut self, other: &Speculated) -> Speculated {
        self.absorb(other);
        self
    }

    /// The type that the value has once it is stored in an object. The size of its integers is capped: a product that
    /// is reloaded and multiplied again, as on the stack of an interpreter, seldom keeps growing.
    pub(super) fn stored(&self) -> Speculated {
        Speculated {
            bits: if self.is_big() { self.bits } else { self.bits.min(self.sure_bits.max(STORED_BITS)) },
            ..self.clone()
        }
    }

    pub(super) fn without(&self, kinds: Type) -> Speculated {
        Speculated { kinds: self.kinds - kinds, ..self.clone() }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.kinds.may_be(Type::OTHER)
    }

    /// Whether the value may be an object that is not among `objects`.
    pub(crate) fn hides_objects(&self) -> bool {
        self.is_open() || self.is_partial
    }

    /// Whether the value is nothing but a module of the library.
    pub(super) fn is_module(&self) -> bool {
        self.kinds - Type::UNSET == Type::ITERATOR && self.objects.iter().all(|object| object.as_module().is_some())
    }

    /// The same type, with only its containers of these kinds.
    pub(super) fn only(&self, kinds: Type) -> Speculated {
        let objects = self.containers(kinds).map(|(kind, number)| Object::Container(kind, number)).collect();
        Speculated { kinds: self.kinds & (kinds | Type::OTHER), objects, ..*self }
    }

    /// Whether the value's integers are expected not to fit 64 bits with a sign.
    pub(crate) fn is_big(&self) -> bool {
        self.bits >= UNSIGNED_BITS
    }

    /// Whether they are expected to fit 64 bits only without one.
    pub(crate) fn is_unsigned(&self) -> bool {
        self.bits == UNSIGNED_BITS
    }

    /// The kinds on which a call of the method `name` would not just raise.
    pub(crate) fn receiver_kinds(&self, name: Name, tables: &Tables) -> Type {
        let with_method =
            tables.catalogue.method_tables.iter().filter(|it| it.method(tables.names.text(name)).is_some());
        let listed = with_method.fold(Type::NOTHING, |kinds, table| kinds | table.receiver);
        let declared = if self.owners().next().is_some() || self.is_partial {
            Type::INSTANCE | Type::VARIANT
        } else {
            Type::NOTHING
        };
        self.kinds & (listed | declared | Type::OTHER | Type::ITERATOR | Type::MAPPING)
    }

    /// The structs and variants that the value may be, among which are all that have the member `name`.
    pub(crate) fn owners_of(&self, name: Name, facts: &Facts) -> Vec<Owner> {
        let may_be_owned = self.kinds.may_be(Type::INSTANCE | Type::VARIANT | Type::OTHER);
        if self.hides_objects() && may_be_owned { facts.owners_of(name).to_vec() } else { self.owners().collect() }
    }

    /// The best representation for the value, if the speculation holds.
    pub(crate) fn repr(&self) -> Repr {
        match self.kinds {
            Type::INT if !self.is_big() => Repr::Int,
            Type::FLOAT => Repr::Float,
            Type::BOOL => Repr::Bool,
            _ => Repr::Boxed,
        }
    }

    /// The storage of a list of such items, or `None` if they are of mixed kinds, which any storage may hold.
    pub(super) fn storage(&self) -> Option<Storage> {
        match self.repr() {
            Repr::Boxed if self.kinds == Type::INT | Type::FLOAT && u32::from(self.bits) < 64 - TAG_BITS => {
                Some(Storage::Numbers)
            }
            Repr::Boxed if self.kinds.may_be(Type::NUMBER) => None,
            repr => Some(Storage::of(repr)),
        }
    }

    pub(crate) fn owners(&self) -> impl Iterator<Item = Owner> {
        self.objects.iter().filter_map(|&object| if let Object::Owned(owner) = object { Some(owner) } else { None })
    }

    pub(crate) fn type_ids(&self) -> impl Iterator<Item = TypeId> {
        self.owners().filter_map(|owner| if let Owner::TypeId(type_id) = owner { Some(type_id) } else { None })
    }

    /// Returns the type id, if the value can be an instance of only one struct.
    pub(crate) fn only_type_id(&self) -> Option<TypeId> {
        let mut type_ids = self.type_ids();
        type_ids.next().filter(|_| type_ids.next().is_none() && !self.hides_objects())
    }

    /// Each struct that the value may be and that has the field `name`, with where it has it.
    pub(crate) fn fields(&self, name: Name, facts: &Facts) -> impl Iterator<Item = (TypeId, Slot)> {
        self.owners_of(name, facts).into_iter().filter_map(move |owner| match owner {
            Owner::TypeId(type_id) => Some((type_id, facts.field(type_id, name)?)),
            Owner::Variant(_) => None,
        })
    }

    /// Describes the field `name`, if all the structs that the value may be and that have such a field have it at one
    /// offset.
    pub(crate) fn common_field(&self, name: Name, facts: &Facts) -> Option<CommonField> {
        let (type_ids, slots): (Vec<TypeId>, Vec<Slot>) = self.fields(name, facts).unzip();
        let first = *type_ids.first().filter(|_| !self.is_open() && slots.iter().all(|&slot| slot == slots[0]))?;
        let mask = type_ids
            .iter()
            .map(|type_id| 1_u32.checked_shl(type_id.distance_from(first).into()))
            .sum::<Option<u32>>()?;
        let test = if mask == 1 { Fact::TypeId(first) } else { Fact::TypeIdAmong { first, mask } };
        Some(CommonField { type_ids, test, slot: slots[0] })
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = FunctionId> {
        self.objects
            .iter()
            .filter_map(|&object| if let Object::Closure(function) = object { Some(function) } else { None })
    }

    /// The kind and the number of each container among `kinds`.
    pub(super) fn containers(&self, kinds: Type) -> impl Iterator<Item = (Type, u32)> {
        self.objects.iter().filter_map(move |&object| match object {
            Object::Container(kind, number) if kinds.may_be(kind) => Some((kind, number)),
            _ => None,
        })
    }
}
