//! How values and objects lie in memory: the facts that generated code and the runtime share.
//!
//! A value is one NaN-boxed word, rotated so that its tag is in the low 16 bits. Every test and
//! conversion then needs only small immediates, and small integers add and compare as they are.

use serde::{Deserialize, Serialize};

/// The width of the tag. The payload of everything but a float lies above it.
pub const TAG_BITS: u32 = 16;

/// The low 16 bits of a value.
pub mod tag {
    /// A 48-bit signed integer.
    pub const INT: u16 = 0;
    /// The address of a reference-counted object.
    pub const HEAP: u16 = 1;
    pub const BOOL: u16 = 2;
    /// One of the constants of [`word`](super::word).
    pub const SPECIAL: u16 = 3;
    /// An enum variant, or a union variant without payload.
    pub const VARIANT: u16 = 4;
    /// The least tag of a float, whose word is its bits rotated left by 16, plus this.
    pub const FLOAT: u16 = 7;
}

/// Values that are one fixed word.
pub mod word {
    use super::{TAG_BITS, tag};

    const fn special(payload: i64) -> u64 {
        (payload << TAG_BITS) as u64 | tag::SPECIAL as u64
    }

    pub const FALSE: u64 = tag::BOOL as u64;
    pub const TRUE: u64 = 1 << TAG_BITS | FALSE;
    pub const NONE: u64 = special(0);
    /// An unset variable, a missing argument or the end of a loop. No program can hold it.
    pub const UNSET: u64 = special(1);
    /// `~[]`.
    pub const TOPOS: u64 = special(2);
    /// Returned instead of a result when an exception or a tail call is pending.
    pub const RAISED: u64 = special(-1);
}

/// What an object is: a field of its header. One comparison with it guards a list's storage or a struct's layout.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(transparent)]
pub struct TypeId(u16);

impl TypeId {
    /// A block on a free list.
    pub const FREE: TypeId = TypeId(0);
    pub const STR: TypeId = TypeId(1);
    /// An integer that fits 64 bits but not 48.
    pub const WIDE_INT: TypeId = TypeId(2);
    /// An integer that does not fit 64 bits.
    pub const BIG_INT: TypeId = TypeId(3);
    /// The objects up to this id can hold no other.
    pub const LAST_SCALAR: TypeId = TypeId::BIG_INT;
    pub const LIST_INT: TypeId = TypeId(4);
    pub const LIST_BOOL: TypeId = TypeId(5);
    pub const LIST_FLOAT: TypeId = TypeId(6);
    /// A list of floats and small integers. One of floats is a valid one of these.
    pub const LIST_NUMBER: TypeId = TypeId(7);
    pub const LIST_ANY: TypeId = TypeId(8);
    /// A list whose items have moved to Python. Generated code never reads one.
    pub const LIST_FORWARDED: TypeId = TypeId(9);
    /// This id and those below [`TypeId::TUPLE`] hold a Rust `Object`.
    pub const OBJECT: TypeId = TypeId(10);
    pub const DICT: TypeId = TypeId(11);
    pub const SET: TypeId = TypeId(12);
    pub const RANGE: TypeId = TypeId(13);
    pub const BYTES: TypeId = TypeId(14);
    pub const BYTE_ARRAY: TypeId = TypeId(15);
    pub const BUILTIN: TypeId = TypeId(16);
    pub const STRUCT_TYPE: TypeId = TypeId(17);
    pub const BOUND_METHOD: TypeId = TypeId(18);
    /// It owns nothing, so generated code frees one by itself.
    pub const COMPLEX: TypeId = TypeId(19);
    pub const TUPLE: TypeId = TypeId(20);
    pub const CLOSURE: TypeId = TypeId(21);
    /// An instance that holds its type in its first slot, because the type has no id of its own.
    pub const INSTANCE: TypeId = TypeId(22);
    /// The compiler numbers struct declarations from here. The first run of each takes its number.
    pub const FIRST_STRUCT: TypeId = TypeId(23);
    pub const LAST: TypeId = TypeId(u16::MAX);

    #[inline(always)]
    pub const fn from_u16(number: u16) -> TypeId {
        TypeId(number)
    }

    #[inline(always)]
    pub const fn as_u16(self) -> u16 {
        self.0
    }

    /// The id that comes `refcount` places after this one.
    pub const fn plus(self, refcount: u16) -> TypeId {
        TypeId(self.0 + refcount)
    }

    /// How many places this id comes after `first`.
    #[inline(always)]
    pub const fn distance_from(self, first: TypeId) -> u16 {
        self.0 - first.0
    }

    /// Whether it is the id of a list that stores its items itself.
    #[inline(always)]
    pub const fn is_list(self) -> bool {
        self.0 >= TypeId::LIST_INT.0 && self.0 <= TypeId::LIST_ANY.0
    }

    /// Whether objects with this id hold a Rust `Object`.
    #[inline(always)]
    pub const fn is_rust_object(self) -> bool {
        self.0 >= TypeId::OBJECT.0 && self.0 < TypeId::TUPLE.0
    }
}

impl std::fmt::Debug for TypeId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// One number below 64 for each sort of value, so that a mask can hold an answer for each.
pub mod class {
    use super::{TypeId, tag};
    use crate::value_type::Type;

    /// The class of an object is its type id plus this. That of any other value is its tag, up to [`tag::FLOAT`].
    pub const FIRST_OBJECT: u16 = tag::FLOAT + 1;
    /// The objects with higher type ids share this one.
    pub const LAST: u16 = 63;

    pub fn of_object(type_id: TypeId) -> u16 {
        type_id.0.saturating_add(FIRST_OBJECT).min(LAST)
    }

    /// A bit for the class of each type id from `first` to `last`.
    pub fn mask(first: TypeId, last: TypeId) -> u64 {
        (of_object(first)..=of_object(last)).fold(0, |mask, class| mask | 1 << class)
    }

    /// A bit for each class of the numbers and strings among `kinds`.
    pub fn of_scalars(kinds: Type) -> u64 {
        let masks = [
            (Type::BOOL, 1 << tag::BOOL),
            (Type::INT, 1 << tag::INT | mask(TypeId::WIDE_INT, TypeId::BIG_INT)),
            (Type::FLOAT, 1 << tag::FLOAT),
            (Type::STR, mask(TypeId::STR, TypeId::STR)),
        ];
        masks.into_iter().filter(|&(kind, _)| kinds.may_be(kind)).map(|(_, mask)| mask).sum()
    }
}

/// Bits of an object's flags.
pub mod flag {
    /// An instance that has been hashed.
    pub const FROZEN: u8 = 1;
    /// A string with an entry in the table of character positions.
    pub const INDEXED: u8 = 2;
    /// A long container that has passed the check of an annotation. It is no instance, so this reuses that bit.
    pub const CHECKED: u8 = FROZEN;
    /// A container whose stores the runtime must be told of, since it remembers a check. It is no string either.
    pub const WATCHED: u8 = INDEXED;
    /// Set only while the cycle collector runs.
    pub const REACHABLE: u8 = 4;
    /// A value that has a twin in Python. The bridge is asked before such a value is freed.
    pub const TWINNED: u8 = 8;
    /// A value whose twin refers back to it, with no count. The collector takes it for a root.
    pub const PROXIED: u8 = 16;
    /// A string that was copied from Python. Strings have no proxies, so this reuses that bit.
    pub const COPIED: u8 = 16;
    /// The fork depth of the process that made an `Object`, saturating at what these bits can hold.
    pub const GENERATION: u8 = 0b1110_0000;
    /// A closure that is a constant of the program. Closures have no generation, so this reuses one of its bits.
    pub const CONSTANT: u8 = 0b0010_0000;
    /// A string that holds a surrogate, and so is not UTF-8. Strings have no generation either.
    pub const SURROGATES: u8 = 0b0100_0000;
    /// A big integer that is negative, or has more than 64 bits. Any other has its bits where a wide one has, and owns
    /// no memory.
    pub const LONG: u8 = SURROGATES;
}

/// Byte offsets within objects.
pub mod offset {
    pub const REFCOUNT: i32 = 0;
    pub const TYPE_ID: i32 = 4;
    /// The size of the object's block; zero for one that is too large for a free list.
    pub const WORDS: i32 = 6;
    pub const FLAGS: i32 = 7;
    /// The link of a block on a free list.
    pub const NEXT_FREE: i32 = 8;
    pub const WIDE_INT: i32 = 8;
    pub const STR_BYTES: i32 = 8;
    pub const STR_CHARS: i32 = 12;
    pub const STR_TEXT: i32 = 20;
    pub const LIST_LEN: i32 = 8;
    pub const LIST_DATA: i32 = 16;
    pub const LIST_CAPACITY: i32 = 24;
    /// A list whose block goes on past its fields has its items there, until they outgrow that.
    pub const LIST_ROOM: i32 = 32;
    /// A tuple's length is stored as a value, so that all of its slots are values.
    pub const TUPLE_LEN: i32 = 8;
    pub const TUPLE_ITEMS: i32 = 16;
    pub const CLOSURE_ENTRY: i32 = 8;
    pub const CLOSURE_FUNCTION: i32 = 16;
    pub const CLOSURE_ARITY: i32 = 20;
    pub const CLOSURE_CAPTURES: i32 = 24;
    pub const FIELDS: i32 = 8;
}

/// The largest object, in words, that comes from a free list.
pub const MAX_BLOCK_WORDS: usize = 32;

/// The words of a list, without any room for items.
pub const LIST_WORDS: usize = offset::LIST_ROOM as usize / size_of::<u64>();

/// The room that a new list of `count` items gets in its own block, if they fit one.
pub const fn list_room(count: usize) -> Option<usize> {
    const LEAST: usize = 4;
    if count > MAX_BLOCK_WORDS - LIST_WORDS { None } else { Some(if count < LEAST { LEAST } else { count }) }
}

/// The least size of a block, in words: a free one holds a header and a link.
pub const MIN_BLOCK_WORDS: usize = 2;

/// The refcount bias of an object that is local to one thread.
pub const THREAD_LOCAL: u32 = 1 << 31;

/// An object whose refcount is at least this is never freed, so threads with the shared lock do not update the
/// refcount.
pub const IMMORTAL: u32 = 1 << 30;

/// Whether each object is an allocation of its own, as a large one is, so that a memory checker can follow it.
pub const VISIBLE_OBJECTS: bool = cfg!(feature = "visible-objects");

/// The first word of a new object of `words` words, which has a refcount of one.
pub const fn header(type_id: TypeId, words: usize) -> u64 {
    let words = if VISIBLE_OBJECTS { 0 } else { words };
    1 | (type_id.0 as u64) << 32 | (words as u64) << 48
}

/// The word of `n`, if it fits 48 bits.
pub const fn small_int(n: i64) -> Option<u64> {
    let word = n << TAG_BITS;
    if word >> TAG_BITS == n { Some(word as u64) } else { None }
}

/// The word of `x`. A NaN keeps only its sign: with a payload, it or its negation could read as another tag.
pub const fn float(x: f64) -> u64 {
    let plain = if x.is_nan() { f64::NAN.copysign(x) } else { x };
    plain.to_bits().rotate_left(TAG_BITS) + tag::FLOAT as u64
}

/// The word of the variant numbered `id`.
pub const fn variant(id: u32) -> u64 {
    (id as u64) << TAG_BITS | tag::VARIANT as u64
}

/// The words that follow the bits of a big integer that is not [`flag::LONG`].
pub const UNSIGNED_TAIL: [u64; 2] = [0, 1];
