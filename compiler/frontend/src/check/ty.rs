//! What is known of a value or asked of it, and when the one satisfies the other.

use std::fmt::{self, Display, Formatter};

use super::declared::Declared;

#[derive(Clone, Debug, PartialEq)]
pub enum Ty<'ast> {
    /// Fits, and accepts, everything.
    Unknown,
    Int,
    Float,
    Str,
    Bool,
    None,
    /// A list, set or dict, and the types of its items, or of its keys and values.
    Mutable(Container, Vec<Ty<'ast>>),
    /// The items by position, if the length is known.
    Tuple(Option<Vec<Ty<'ast>>>),
    Struct(&'ast str),
    /// An enum or a union, and its type arguments if any is given.
    Variants(&'ast str, Vec<Ty<'ast>>),
    /// Two members or more, all known.
    OneOf(Vec<Ty<'ast>>),
    Function(Vec<Ty<'ast>>, Box<Ty<'ast>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    List,
    Set,
    Dict,
}

/// Whether anything else may refer to a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Fresh,
    /// Items added through one name must suit the others, so a container's item types cannot widen.
    Shared,
}

impl<'ast> Ty<'ast> {
    /// The type that all of `types` have, if there is one.
    pub fn common(mut types: impl Iterator<Item = Self>) -> Self {
        types.next().filter(|first| types.all(|other| other == *first)).unwrap_or(Self::Unknown)
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        let total = |parts: &[Self]| parts.iter().map(Self::size).sum::<usize>();
        1 + match self {
            Self::Mutable(_, parts) | Self::Tuple(Some(parts)) | Self::Variants(_, parts) | Self::OneOf(parts) => {
                total(parts)
            }
            Self::Function(params, result) => total(params) + result.size(),
            _ => 0,
        }
    }

    pub fn fits(&self, wanted: &Self, sharing: Sharing, declared: &Declared<'ast>) -> bool {
        let fits = |part: &Self, wanted: &Self| part.fits(wanted, Sharing::Fresh, declared);
        match (self, wanted) {
            (Self::Unknown, _) | (_, Self::Unknown) => true,
            (Self::OneOf(members), _) => members.iter().all(|member| member.fits(wanted, sharing, declared)),
            (_, Self::OneOf(members)) => members.iter().any(|member| self.fits(member, sharing, declared)),
            (Self::Bool, Self::Int | Self::Float) | (Self::Int, Self::Float) => true,
            (Self::Struct(name), Self::Struct(ancestor)) => declared.may_extend(name, ancestor),
            (Self::Mutable(..), _) if sharing == Sharing::Shared => self.is_exactly(wanted),
            (Self::Function(params, result), Self::Function(asked, wanted_result)) => {
                pairwise(asked, params, fits) && fits(result, wanted_result)
            }
            _ => self.same_shape(wanted, fits),
        }
    }

    /// Equality, where an unknown part equals anything.
    fn is_exactly(&self, other: &Self) -> bool {
        let covers = |ours: &[Self], theirs: &[Self]| ours.iter().all(|our| theirs.iter().any(|ty| our.is_exactly(ty)));
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => true,
            (Self::OneOf(ours), Self::OneOf(theirs)) => ours.len() == theirs.len() && covers(ours, theirs),
            (Self::Function(params, result), Self::Function(other_params, other_result)) => {
                pairwise(params, other_params, Self::is_exactly) && result.is_exactly(other_result)
            }
            _ => self.same_shape(other, Self::is_exactly),
        }
    }

    /// Whether the two are the same but for their parts, and `agree` holds of those.
    fn same_shape(&self, other: &Self, agree: impl Fn(&Self, &Self) -> bool) -> bool {
        match (self, other) {
            (Self::Mutable(kind, ours), Self::Mutable(other_kind, theirs)) => {
                kind == other_kind && pairwise(ours, theirs, agree)
            }
            (Self::Tuple(Some(ours)), Self::Tuple(Some(theirs))) => pairwise(ours, theirs, agree),
            (Self::Tuple(_), Self::Tuple(_)) => true,
            (Self::Variants(name, ours), Self::Variants(other_name, theirs)) => {
                name == other_name && ours.iter().zip(theirs).all(|(our, their)| agree(our, their))
            }
            _ => self == other,
        }
    }
}

fn pairwise<T>(ours: &[T], theirs: &[T], agree: impl Fn(&T, &T) -> bool) -> bool {
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(our, their)| agree(our, their))
}

impl Display for Ty<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let joined = |parts: &[Self], separator| parts.iter().map(Self::to_string).collect::<Vec<_>>().join(separator);
        let (name, args) = match self {
            Self::Unknown => ("?", &[][..]),
            Self::Int => ("int", &[][..]),
            Self::Float => ("float", &[][..]),
            Self::Str => ("str", &[][..]),
            Self::Bool => ("bool", &[][..]),
            Self::None => ("None", &[][..]),
            Self::Mutable(Container::List, args) => ("list", &args[..]),
            Self::Mutable(Container::Set, args) => ("set", &args[..]),
            Self::Mutable(Container::Dict, args) => ("dict", &args[..]),
            Self::Tuple(None) => ("tuple", &[][..]),
            Self::Struct(name) => (*name, &[][..]),
            Self::Variants(name, args) => (*name, &args[..]),
            Self::Tuple(Some(items)) => return write!(out, "tuple[{}]", joined(items, ", ")),
            Self::OneOf(members) => return out.write_str(&joined(members, " | ")),
            Self::Function(params, result) => return write!(out, "({}) -> {result}", joined(params, ", ")),
        };
        out.write_str(name)?;
        if args.iter().all(|arg| *arg == Self::Unknown) { Ok(()) } else { write!(out, "[{}]", joined(args, ", ")) }
    }
}
