//! What the declarations that have run so far have left for the whole program to find.

use catnipc_abi::ids::{DeclarationId, ModuleId};
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::Declaration;
use foldhash::HashMap;

use crate::core::exit::release_at_exit;
use crate::core::program::program;
use crate::core::sync::cell::SharedRefCell;
use crate::core::watch;
use crate::{Name, Value, program_local};

/// The latest run of a trait's declaration.
#[derive(Clone)]
pub(super) struct Trait {
    pub declaration: DeclarationId,
    /// One for each method of the declaration; unset for an abstract one.
    pub functions: Vec<Value>,
}

/// A variant without payload.
#[derive(Clone, Default)]
pub(crate) struct Variant {
    pub type_name: Name,
    pub name: Name,
    /// The latest enum or union that has it.
    pub owner: Value,
}

#[derive(Default)]
struct Registry {
    /// From [`TypeId::FIRST_STRUCT`] on; `None` until the class is taken.
    type_ids: Vec<Value>,
    variants: Vec<Variant>,
    /// By declaration, the first run of each enum and union. Only a program that meets Python keeps these.
    sum_types: Vec<Value>,
    traits: HashMap<Name, Trait>,
    /// The declaration that each name of each module's annotations means.
    named: HashMap<(ModuleId, Name), DeclarationId>,
}

program_local! {
    static REGISTRY: SharedRefCell<Registry> = {
        release_at_exit(|| drop(REGISTRY.take()));
        SharedRefCell::default()
    };
}

#[inline(always)]
fn read<T>(find: impl FnOnce(&Registry) -> Option<T>) -> Option<T> {
    REGISTRY.with_borrow(find)
}

fn write<T>(change: impl FnOnce(&mut Registry) -> T) -> T {
    REGISTRY.with_borrow_mut(change)
}

fn store<T: Default>(table: &mut Vec<T>, at: usize, entry: T) -> T {
    table.resize_with(table.len().max(at + 1), T::default);
    std::mem::replace(&mut table[at], entry)
}

#[inline(always)]
fn struct_index(type_id: TypeId) -> usize {
    type_id.distance_from(TypeId::FIRST_STRUCT).into()
}

/// The type whose instances have a class; `None` while its declaration has not run.
#[inline]
pub fn type_of_id(type_id: TypeId) -> Value {
    read(|registry| registry.type_ids.get(struct_index(type_id)).cloned()).unwrap_or_default()
}

pub(super) fn take_type_id(type_id: TypeId, struct_type: Value) {
    write(|registry| store(&mut registry.type_ids, struct_index(type_id), struct_type));
}

pub(crate) fn variant(id: u32) -> Variant {
    read(|registry| registry.variants.get(id as usize).cloned()).expect("a variant exists once it is declared")
}

pub(super) fn add_variant(id: u32, variant: Variant) {
    write(|registry| store(&mut registry.variants, id as usize, variant));
}

pub(super) fn sum_type(id: DeclarationId) -> Value {
    read(|registry| registry.sum_types.get(id.as_u32() as usize).cloned()).unwrap_or_default()
}

pub(super) fn add_sum_type(declaration: &Declaration, owner: &Value) {
    let id = program().metadata.meets_python().then(|| id_of(declaration)).flatten();
    if let Some(id) = id.filter(|&id| sum_type(id).is_none()) {
        write(|registry| store(&mut registry.sum_types, id.as_u32() as usize, owner.clone()));
    }
}

fn id_of(declaration: &Declaration) -> Option<DeclarationId> {
    let at = program().metadata.declarations.iter().position(|each| std::ptr::eq(each, declaration))?;
    Some(DeclarationId::from_u32(at as u32))
}

pub(super) fn find_trait(name: Name) -> Option<Trait> {
    read(|registry| registry.traits.get(&name).cloned())
}

pub(super) fn add_trait(name: Name, run: Trait) {
    write(|registry| registry.traits.insert(name, run));
}

/// The declaration of `name` that has run last in `module`.
#[inline]
pub(crate) fn named(module: ModuleId, name: Name) -> Option<DeclarationId> {
    read(|registry| registry.named.get(&(module, name)).copied())
}

pub(super) fn add_name(module: ModuleId, name: Name, declaration: DeclarationId) {
    if write(|registry| registry.named.insert((module, name), declaration)) != Some(declaration) {
        // An annotation with that name now means something else.
        watch::forget_all();
    }
}

/// Lets annotations find a declaration that has run only in a process worker.
pub(super) fn adopt_name(declaration: &Declaration) {
    if let (Some(id), None) = (id_of(declaration), named(declaration.module, declaration.name)) {
        add_name(declaration.module, declaration.name, id);
    }
}

pub(crate) fn has_variant(id: u32) -> bool {
    read(|registry| registry.variants.get(id as usize).map(|variant| !variant.owner.is_none())).unwrap_or(false)
}
