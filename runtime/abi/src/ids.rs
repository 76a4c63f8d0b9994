//! Typed indices into the tables of the [program metadata](crate::metadata::Metadata).

use std::fmt;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use crate::metadata::{CallShape, Check, Declaration, FunctionInfo, ModuleInfo, SourceLocation};

/// Declares each id from a row of `Id "prefix of its text" => entry of the table that it indexes;`.
macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident $prefix:literal => $entry:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[repr(transparent)]
        pub struct $id(u32);

        impl $id {
            #[inline(always)]
            pub const fn from_u32(number: u32) -> $id {
                $id(number)
            }

            #[inline(always)]
            pub const fn as_u32(self) -> u32 {
                self.0
            }
        }

        impl fmt::Display for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl fmt::Debug for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        #[cfg(feature = "entity")]
        impl cranelift_entity::EntityRef for $id {
            #[inline]
            fn new(index: usize) -> $id {
                $id(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        ids!(@index $id, $entry, [$entry], Vec<$entry>);
    )*};
    (@index $id:ident, $entry:ty, $($table:ty),*) => {$(
        impl Index<$id> for $table {
            type Output = $entry;

            #[inline(always)]
            fn index(&self, id: $id) -> &$entry {
                &self[id.0 as usize]
            }
        }

        impl IndexMut<$id> for $table {
            #[inline(always)]
            fn index_mut(&mut self, id: $id) -> &mut $entry {
                &mut self[id.0 as usize]
            }
        }
    )*};
}

ids! {
    /// A source file of the program.
    ModuleId "m" => ModuleInfo;
    /// A function, or the top level of a file.
    FunctionId "f" => FunctionInfo;
    /// A `struct`, `trait`, `enum` or `union` statement.
    DeclarationId "d" => Declaration;
    /// A source location that a traceback can show.
    LocationId "location" => SourceLocation;
    /// The method name and the keywords of a call.
    CallShapeId "shape" => CallShape;
    /// An annotation that is tested at run time.
    CheckId "check" => Check;
}

impl ModuleId {
    pub const MAIN: ModuleId = ModuleId(0);
}

impl CallShapeId {
    /// The shape of a function call with no keyword.
    pub const POSITIONAL: CallShapeId = CallShapeId(0);
}
