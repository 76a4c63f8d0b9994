//! Which fields and methods a struct has, given its parents and traits.
//!
//! The rule needs no values and no running program, so the compiler resolves names by it too.

use std::sync::Arc;

use crate::ids::{CheckId, DeclarationId};

use crate::Name;
use crate::metadata::{Declaration, FieldInfo, Payload};

/// The members of one struct type.
///
/// Each call of [`Shape::of`] stands for one run of a declaration, and clones stand for the same
/// run: two parents share an ancestor only if their shapes were built on the same one.
#[derive(Clone, Debug)]
pub struct Shape {
    pub fields: Vec<Field>,
    /// The method resolution order, from the struct itself.
    layers: Vec<Arc<Layer>>,
    methods: Vec<Method>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    pub name: Name,
    pub check: Option<CheckId>,
    pub has_default: bool,
    pub declaration: DeclarationId,
    /// Its place among the fields of that declaration.
    pub index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Method {
    pub name: Name,
    /// The struct, trait or union that has its text.
    pub declaration: DeclarationId,
    /// Its place among the methods of that declaration.
    pub index: usize,
    pub is_static: bool,
    pub is_abstract: bool,
    /// The place in the resolution order of the struct that declares it, or takes it from a trait.
    pub depth: usize,
}

/// What one struct adds to its ancestors: its own methods, and those that its traits give it.
#[derive(Debug)]
struct Layer {
    declaration: DeclarationId,
    methods: Vec<Method>,
}

/// Why a declaration cannot run.
#[derive(Clone, Debug, PartialEq)]
pub enum Mistake {
    UnknownTrait(Name),
    CyclicTrait(Name),
    InheritedField(Name),
    NoResolutionOrder,
    TraitConflict { method: Name, traits: [Name; 2] },
    Unimplemented(Vec<Name>),
}

impl Shape {
    /// The shape of the struct `declarations[id]`. `parents` are the structs among what it extends,
    /// and `find_trait` gives the declaration that a trait's name stands for.
    pub fn of(
        declarations: &[Declaration],
        id: DeclarationId,
        parents: &[&Shape],
        find_trait: impl Fn(Name) -> Option<DeclarationId>,
    ) -> Result<Shape, Mistake> {
        let declaration = &declarations[id];
        let fields = merge_fields(id, &declaration.fields, parents)?;
        let mut layers = linearise(parents).ok_or(Mistake::NoResolutionOrder)?;
        let mut methods = Vec::new();
        for (depth, layer) in (1..).zip(&layers) {
            layer.methods.iter().for_each(|&method| offer(&mut methods, Method { depth, ..method }));
        }

        let mut own = declared_methods(declarations, id);
        let declares_abstract = own.iter().any(|method| method.is_abstract);
        let is_settled = |name| own.iter().chain(&methods).any(|method| method.name == name && !method.is_abstract);
        let from_traits = trait_methods(declarations, &declaration.traits, find_trait, is_settled)?;
        from_traits.into_iter().for_each(|method| offer(&mut own, method));
        methods.retain(|inherited| !own.iter().any(|method| method.hides(inherited)));
        methods.extend(&own);

        layers.insert(0, Arc::new(Layer { declaration: id, methods: own }));
        let shape = Shape { fields, layers, methods };
        if shape.is_abstract() && !declares_abstract {
            return Err(Mistake::Unimplemented(shape.abstract_methods().collect()));
        }
        Ok(shape)
    }

    /// The shape of a variant of the union or enum `declarations[id]`. A bare one has only methods.
    pub fn of_variant(declarations: &[Declaration], id: DeclarationId, variant: usize) -> Shape {
        let fields = match &declarations[id].variants[variant].payload {
            Payload::Fields { fields, .. } => declared_fields(id, fields).collect(),
            Payload::Bare(_) => Vec::new(),
        };
        let methods = declared_methods(declarations, id);
        Shape { fields, layers: vec![Arc::new(Layer { declaration: id, methods: methods.clone() })], methods }
    }

    /// The declaration whose run this shape stands for.
    pub fn declaration(&self) -> DeclarationId {
        self.layers[0].declaration
    }

    /// Rebuilds a shape from what its accessors returned. `ancestors` are the rest of the resolution order.
    pub fn from_members<'a>(
        declaration: DeclarationId,
        fields: Vec<Field>,
        [own_methods, methods]: [Vec<Method>; 2],
        ancestors: impl Iterator<Item = &'a Shape>,
    ) -> Shape {
        let own = Arc::new(Layer { declaration, methods: own_methods });
        Shape { fields, layers: [own].into_iter().chain(ancestors.map(|it| it.layers[0].clone())).collect(), methods }
    }

    #[inline]
    pub fn field_index(&self, name: Name) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    /// The method that `instance.name` means if there is no such field. It may be static, and is
    /// abstract only in a shape that cannot have instances.
    pub fn method(&self, name: Name) -> Option<Method> {
        self.methods.iter().filter(|method| method.name == name).min_by_key(|method| method.is_static).copied()
    }

    /// The method that `Type.name` means.
    pub fn static_method(&self, name: Name) -> Option<Method> {
        self.methods.iter().find(|method| method.name == name && method.is_static && !method.is_abstract).copied()
    }

    pub fn methods(&self) -> &[Method] {
        &self.methods
    }

    /// The declarations of the struct and its ancestors, in method resolution order.
    pub fn mro(&self) -> impl ExactSizeIterator<Item = DeclarationId> + '_ {
        self.layers.iter().map(|layer| layer.declaration)
    }

    /// The method that `super.name` means, for an instance of this shape, in a method of `declaration`.
    pub fn super_method(&self, declaration: DeclarationId, name: Name) -> Option<Method> {
        // A declaration that extends a run of itself goes on above all its runs, so `super` ends.
        let from = self.layers.iter().rposition(|layer| layer.declaration == declaration)?;
        self.layers.iter().enumerate().skip(from + 1).find_map(|(depth, layer)| {
            let found = layer.methods.iter().find(|it| it.name == name && !it.is_static && !it.is_abstract);
            found.map(|&method| Method { depth, ..method })
        })
    }

    pub fn is_abstract(&self) -> bool {
        self.abstract_methods().next().is_some()
    }

    pub fn abstract_methods(&self) -> impl Iterator<Item = Name> + '_ {
        self.methods.iter().filter(|method| method.is_abstract).map(|method| method.name)
    }

    /// The place of `ancestor` in the resolution order.
    pub fn depth_of(&self, ancestor: &Shape) -> Option<usize> {
        self.layers.iter().position(|layer| Arc::ptr_eq(layer, &ancestor.layers[0]))
    }

    /// The methods at depth zero.
    pub fn own_methods(&self) -> &[Method] {
        &self.layers[0].methods
    }
}

impl Method {
    /// A static method and an instance method of one name stand side by side, unless one is abstract.
    fn hides(&self, other: &Method) -> bool {
        self.name == other.name && (self.is_static == other.is_static || self.is_abstract || other.is_abstract)
    }
}

/// Adds a method of lower priority than `methods`. If concrete, it still replaces an abstract one.
fn offer(methods: &mut Vec<Method>, method: Method) {
    match methods.iter_mut().find(|known| known.hides(&method)) {
        Some(known) if known.is_abstract && !method.is_abstract => *known = method,
        Some(_) => {}
        None => methods.push(method),
    }
}

fn declared_fields(declaration: DeclarationId, fields: &[FieldInfo]) -> impl Iterator<Item = Field> + '_ {
    let field = move |(index, info): (usize, &FieldInfo)| Field {
        name: info.name,
        check: info.check,
        has_default: info.has_default,
        declaration,
        index,
    };
    fields.iter().enumerate().map(field)
}

/// Of two methods with one name, the later wins.
fn declared_methods(declarations: &[Declaration], declaration: DeclarationId) -> Vec<Method> {
    let mut methods = Vec::new();
    for (index, info) in declarations[declaration].methods.iter().enumerate().rev() {
        let (name, is_static, is_abstract) = (info.name, info.is_static, info.is_abstract);
        offer(&mut methods, Method { name, declaration, index, is_static, is_abstract, depth: 0 });
    }
    methods.reverse();
    methods
}

fn merge_fields(id: DeclarationId, own: &[FieldInfo], parents: &[&Shape]) -> Result<Vec<Field>, Mistake> {
    let mut fields: Vec<Field> = Vec::new();
    for field in parents.iter().flat_map(|parent| &parent.fields) {
        if fields.iter().all(|known| known.name != field.name) {
            fields.push(*field);
        }
    }
    if let Some(repeated) = own.iter().find(|field| fields.iter().any(|known| known.name == field.name)) {
        return Err(Mistake::InheritedField(repeated.name));
    }
    fields.extend(declared_fields(id, own));
    Ok(fields)
}

/// The C3 order of the ancestors of a struct, if there is one.
fn linearise(parents: &[&Shape]) -> Option<Vec<Arc<Layer>>> {
    if let [only] = parents {
        return Some(only.layers.clone());
    }
    let direct: Vec<_> = parents.iter().map(|parent| parent.layers[0].clone()).collect();
    let mut lines: Vec<&[Arc<Layer>]> = parents.iter().map(|parent| &parent.layers[..]).chain([&direct[..]]).collect();
    let mut order = Vec::new();
    loop {
        lines.retain(|line| !line.is_empty());
        if lines.is_empty() {
            return Some(order);
        }
        let must_wait = |head| lines.iter().flat_map(|line| &line[1..]).any(|later| Arc::ptr_eq(later, head));
        let next = lines.iter().map(|line| &line[0]).find(|head| !must_wait(head))?.clone();
        lines.iter_mut().filter(|line| Arc::ptr_eq(&line[0], &next)).for_each(|line| *line = &line[1..]);
        order.push(next);
    }
}

/// A trait that a struct implements, directly or not.
struct Reached {
    id: DeclarationId,
    ancestors: Vec<DeclarationId>,
}

/// The traits named and their ancestors, once each, every trait after those that it extends.
fn reach_traits(
    declarations: &[Declaration],
    names: &[Name],
    find_trait: impl Fn(Name) -> Option<DeclarationId>,
) -> Result<Vec<Reached>, Mistake> {
    let mut reached: Vec<Reached> = Vec::new();
    // The traits being visited, each with the names that it has yet to visit.
    let mut path = vec![(Reached { id: DeclarationId::from_u32(u32::MAX), ancestors: Vec::new() }, names)];
    while let Some((mut current, remaining)) = path.pop() {
        let Some((&name, rest)) = remaining.split_first() else {
            reached.extend((!path.is_empty()).then_some(current));
            continue;
        };
        let id = find_trait(name).ok_or(Mistake::UnknownTrait(name))?;
        if let Some(parent) = reached.iter().find(|known| known.id == id) {
            current.ancestors.extend(parent.ancestors.iter().chain([&id]));
            current.ancestors.sort_unstable();
            current.ancestors.dedup();
            path.push((current, rest));
            continue;
        }
        path.push((current, remaining));
        if path.iter().any(|(open, _)| open.id == id) {
            return Err(Mistake::CyclicTrait(name));
        }
        path.push((Reached { id, ancestors: Vec::new() }, &declarations[id].parents));
    }
    Ok(reached)
}

/// What the traits `names` give to a struct that has no concrete method of the name yet.
fn trait_methods(
    declarations: &[Declaration],
    names: &[Name],
    find_trait: impl Fn(Name) -> Option<DeclarationId>,
    is_settled: impl Fn(Name) -> bool,
) -> Result<Vec<Method>, Mistake> {
    let traits = reach_traits(declarations, names, find_trait)?;
    let mut methods: Vec<Method> = Vec::new();
    let mut concrete: Vec<(Method, &Reached)> = Vec::new();
    for owner in traits.iter().rev() {
        for method in declared_methods(declarations, owner.id).into_iter().filter(|method| !is_settled(method.name)) {
            offer(&mut methods, method);
            if method.is_abstract {
                continue;
            }
            match concrete.iter().find(|(known, _)| known.hides(&method)) {
                Some((_, winner)) if winner.ancestors.contains(&owner.id) => {}
                Some((_, winner)) => {
                    let traits = [owner.id, winner.id].map(|id| declarations[id].name);
                    return Err(Mistake::TraitConflict { method: method.name, traits });
                }
                None => concrete.push((method, owner)),
            }
        }
    }
    Ok(methods)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ids::ModuleId;
    use crate::metadata::{DeclarationKind, MethodInfo};

    const RUN: Name = Name(100);

    /// What it extends, what it implements, and whether its method `RUN`, if it has one, is abstract.
    type Row<'a> = (&'a [u32], &'a [u32], Option<bool>);

    /// Declaration `n` is named `Name(n)`.
    fn declarations(rows: &[Row]) -> Vec<Declaration> {
        let names = |ids: &[u32]| ids.iter().copied().map(Name).collect();
        let declare = |(id, &(parents, traits, run)): (u32, &Row)| Declaration {
            kind: DeclarationKind::Struct,
            name: Name(id),
            module: ModuleId::MAIN,
            type_id: None,
            parents: names(parents),
            traits: names(traits),
            type_params: vec![],
            fields: vec![],
            methods: Vec::from_iter(run.map(|is_abstract| MethodInfo { name: RUN, is_static: false, is_abstract })),
            variants: vec![],
        };
        (0..).zip(rows).map(declare).collect()
    }

    fn shape(declarations: &[Declaration], id: u32, parents: &[&Shape]) -> Result<Shape, Mistake> {
        Shape::of(declarations, DeclarationId::from_u32(id), parents, |name| Some(DeclarationId::from_u32(name.0)))
    }

    #[test]
    fn a_diamond_resolves_in_c3_order() {
        let all = declarations(&[(&[], &[], Some(false)), (&[], &[], None), (&[], &[], Some(false)), (&[], &[], None)]);
        let top = shape(&all, 0, &[]).unwrap();
        let (left, right) = (shape(&all, 1, &[&top]).unwrap(), shape(&all, 2, &[&top]).unwrap());
        let bottom = shape(&all, 3, &[&left, &right]).unwrap();
        assert_eq!(Vec::from_iter(bottom.mro().map(DeclarationId::as_u32)), [3, 1, 2, 0]);
        assert_eq!(bottom.method(RUN).map(|method| (method.declaration.as_u32(), method.depth)), Some((2, 2)));
        assert_eq!(
            bottom.super_method(DeclarationId::from_u32(2), RUN).map(|method| method.declaration.as_u32()),
            Some(0)
        );
        assert_eq!(bottom.super_method(DeclarationId::from_u32(0), RUN), None);
        assert_eq!(shape(&all, 3, &[&top, &left]).unwrap_err(), Mistake::NoResolutionOrder);
    }

    #[test]
    fn a_trait_overrides_its_ancestors_and_conflicts_with_others() {
        let resolve = |listed| {
            let concrete = Some(false);
            let all = declarations(&[
                (&[], &[], concrete),
                (&[0], &[], concrete),
                (&[0], &[], concrete),
                (&[1, 2], &[], concrete),
                (&[], &[], Some(true)),
                (&[5], &[], None),
                (&[], listed, None),
            ]);
            shape(&all, 6, &[]).map(|shape| shape.method(RUN).unwrap().declaration.as_u32())
        };
        assert_eq!(resolve(&[0, 1]), Ok(1));
        assert_eq!(resolve(&[1, 0, 4]), Ok(1));
        assert_eq!(resolve(&[1, 3, 2]), Ok(3));
        assert_eq!(resolve(&[1, 2]), Err(Mistake::TraitConflict { method: RUN, traits: [Name(1), Name(2)] }));
        assert_eq!(resolve(&[4]), Err(Mistake::Unimplemented(vec![RUN])));
        assert_eq!(resolve(&[5]), Err(Mistake::CyclicTrait(Name(5))));
    }
}
