//! What instructions do. Passes learn an operation's effects here, and keep no list of their own.

use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use catnipc_runtime::operations::{Effect, Operation, Passed};

use super::{FunctionId, GlobalId, Repr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A row of the runtime's table, with the kind of immediate that the row declares.
    Runtime(Operation, Immediate),
    /// Calls a closure of the function. The arguments are the closure, then one for each parameter.
    CallKnown(FunctionId),
    /// The global's value, which may be unset.
    LoadGlobal(GlobalId),
    /// The value of a global that is set, and is never stored to again.
    FixedGlobal(GlobalId),
    StoreGlobal(GlobalId),
    /// Returns its argument, which an earlier test has shown to be set.
    Present,
    /// Boxes an unboxed value.
    Box,
    /// The negation of an unboxed bool.
    Not,
    /// Adds one to an unboxed integer, the number of a loop's iteration.
    NextIteration,
    /// Allocates an instance of a struct from its fields, with no check and no `init`.
    NewInstance(TypeId),
    /// Whether a value is an object with this type id.
    HasTypeId(TypeId),
    /// Whether a value is a closure of the function.
    IsClosureOf(FunctionId),
    /// A low-level operation, which only the passes of native code emit. The VM never meets one.
    Machine(Machine),
}

/// How a list stores its items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Ints,
    Bools,
    Floats,
    /// Floats and small integers, which load and store as boxed values. A list of floats can be read as one of these.
    Numbers,
    Boxed,
}

impl Storage {
    pub fn of(items: Repr) -> Storage {
        match items {
            Repr::Boxed => Storage::Boxed,
            Repr::Int => Storage::Ints,
            Repr::Float => Storage::Floats,
            Repr::Bool => Storage::Bools,
        }
    }

    /// The representation of an item that is loaded or stored.
    pub fn repr(self) -> Repr {
        match self {
            Storage::Ints => Repr::Int,
            Storage::Bools => Repr::Bool,
            Storage::Floats => Repr::Float,
            Storage::Numbers | Storage::Boxed => Repr::Boxed,
        }
    }

    pub fn region(self) -> Region {
        Region::ListItems(if self == Storage::Numbers { Storage::Floats } else { self })
    }

    pub fn type_id(self) -> TypeId {
        match self {
            Storage::Ints => TypeId::LIST_INT,
            Storage::Bools => TypeId::LIST_BOOL,
            Storage::Floats => TypeId::LIST_FLOAT,
            Storage::Numbers => TypeId::LIST_NUMBER,
            Storage::Boxed => TypeId::LIST_ANY,
        }
    }
}

/// What [`Machine::Require`] establishes about a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// The value is an object with this type id, which for a list tells its storage.
    TypeId(TypeId),
    /// The value is an instance whose type id is `first` plus the position of a bit of `mask`.
    TypeIdAmong { first: TypeId, mask: u32 },
    /// The value is a list, of any storage, in a program that never meets Python.
    List,
    /// The value is a list that stores its items itself. That holds until user code runs, which may hand it to Python.
    UnforwardedList,
    /// The value is a list that has this storage, or is empty.
    ListOf(Storage),
    /// The value is a list whose items all have this type id.
    ListOfTypeId(TypeId),
    /// The value, which is known to be an instance, has not been frozen by hashing.
    Unfrozen,
    /// The value is an integer, of any size.
    Integer,
    /// The value is a list that stores numbers, or floats too unless it `takes_ints`. A failed guard gives a list the
    /// storage for numbers before it deoptimises, so that it fails only once.
    Numbers { takes_ints: bool },
    /// The value is a float or an integer of at most 48 bits.
    SmallNumber,
    /// The value is no object whose type id is in this inclusive range.
    Outside(TypeId, TypeId),
    /// The value is `None`, `~[]` or a variant, each of which equals only itself.
    Unique,
    /// The thread may change the value with no write barrier. That stays true for as long as a function runs.
    Writable,
    /// The thread holds the program lock exclusively, so it may change anything. The operand is ignored.
    AllWritable,
}

impl Fact {
    /// What a guard on a list's storage proves besides.
    pub const OF_ANY_LIST: [Fact; 2] = [Fact::List, Fact::UnforwardedList];

    pub fn is_of_list(self) -> bool {
        match self {
            Fact::TypeId(type_id) => type_id.is_list(),
            Fact::List | Fact::UnforwardedList | Fact::ListOf(_) | Fact::ListOfTypeId(_) | Fact::Numbers { .. } => true,
            _ => false,
        }
    }
}

/// A word within an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// `fixed` if nothing in the program stores to a field of that name.
    Field {
        index: u16,
        name: Name,
        fixed: bool,
    },
    Capture {
        index: u16,
        fixed: bool,
    },
    /// Loads as an unboxed integer, as do the other lengths.
    ListLength,
    /// The address of a list's items.
    ListData,
    TupleLength,
    StrLength,
    StrBytes,
    /// The number of keys.
    TableLength(Table),
    /// The number of positions, with the gaps.
    TableEnd(Table),
    /// The address of the key at the first position. The key of a gap is unset.
    TableKeys(Table),
    /// The address of the value at the first position of a dict.
    DictValues,
    /// The address of the keys that a dict shares, which are none unless it is a record.
    RecordKeys,
    /// The bytes from one position of a dict to the next.
    DictStride,
}

/// A hash table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Table {
    Dict,
    Set,
}

impl Table {
    pub fn of(kind: Type) -> Option<Table> {
        match kind {
            Type::DICT => Some(Table::Dict),
            Type::SET => Some(Table::Set),
            _ => None,
        }
    }

    pub fn type_id(self) -> TypeId {
        if self == Table::Dict { TypeId::DICT } else { TypeId::SET }
    }
}

/// Arithmetic on unboxed integers. On overflow it deoptimises if it has a side exit, and otherwise wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    /// The divisor is neither 0 nor -1, here and in the next three.
    FloorDiv,
    Mod,
    /// `//` when the dividend is not negative and the divisor is positive.
    Quotient,
    /// `%` in the same case.
    Remainder,
    And,
    Or,
    Xor,
    /// Both shifts need a distance from 0 to 63.
    Shl,
    Shr,
    /// `>>`, `//` and `%` on a left operand of 64 bits with no sign. A divisor is positive.
    UnsignedShr,
    UnsignedDiv,
    UnsignedMod,
    Min,
    Max,
    /// `(a * b + c) % d`, with no overflow on the way; `d` is positive.
    MulAddMod,
}

impl IntOp {
    pub fn can_overflow(self) -> bool {
        matches!(self, IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Shl)
    }

    /// The operation that a Catnip operator is on integers.
    pub fn of(op: BinaryOp) -> Option<IntOp> {
        Some(match op {
            BinaryOp::Add => IntOp::Add,
            BinaryOp::Sub => IntOp::Sub,
            BinaryOp::Mul => IntOp::Mul,
            BinaryOp::FloorDiv => IntOp::FloorDiv,
            BinaryOp::Mod => IntOp::Mod,
            BinaryOp::BitAnd => IntOp::And,
            BinaryOp::BitOr => IntOp::Or,
            BinaryOp::BitXor => IntOp::Xor,
            BinaryOp::Shl => IntOp::Shl,
            BinaryOp::Shr => IntOp::Shr,
            BinaryOp::Div | BinaryOp::Pow => return None,
        })
    }
}

impl FloatOp {
    pub fn of(op: BinaryOp) -> Option<FloatOp> {
        Some(match op {
            BinaryOp::Add => FloatOp::Add,
            BinaryOp::Sub => FloatOp::Sub,
            BinaryOp::Mul => FloatOp::Mul,
            BinaryOp::Div => FloatOp::Div,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    /// The same float, for which the register allocator chooses a place anew.
    Copy,
}

/// The most bytes that [`Machine::TextIs`] compares.
pub const LONGEST_INLINE_TEXT: usize = 32;

/// An operation of a few machine instructions. One that has a side exit is a guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Machine {
    Int(IntOp),
    /// Arithmetic on boxed values that are proved to be integers. It promotes on overflow.
    ExactInt(BinaryOp),
    /// `ExactInt` that consumes its left operand, so that a big integer can change in place.
    ExactIntInPlace(BinaryOp),
    Float(FloatOp),
    /// One of the six comparisons, on two unboxed integers or two unboxed floats.
    Compare(CompareOp),

    /// One of the six comparisons on boxed values, of which only the truth is needed.
    Test(CompareOp),
    IntToFloat,
    /// Truncates a float, and deoptimises if the result does not fit.
    FloatToInt,
    BoolToInt,
    /// Unboxes a value. With a side exit, it deoptimises if the value has another type.
    Unbox(Repr),
    /// The bits of an integer from 0 to the greatest of 64 bits. It deoptimises on anything else.
    UnboxUnsigned,
    /// Converts a boxed float or small integer to an unboxed float, and deoptimises on anything else.
    NumberToFloat,
    /// Whether a boxed value is an integer of at most 48 bits.
    IsSmallInt,
    /// Arithmetic on two unboxed floats, with a bool that tells whether both stand for integers. If they do, it
    /// deoptimises unless the result is a small integer too.
    Mixed(FloatOp),
    /// Boxes an unboxed float: as an integer if the second argument is true, and otherwise as a float.
    BoxMixed,
    /// Whether two unboxed bools are both true.
    Both,
    Either,
    /// Returns the second argument if the first is true, and otherwise the third. They are unboxed floats or bools.
    Select(Repr),
    /// Boxes an integer that is known to fit 48 bits.
    BoxSmall,
    /// Deoptimises unless an unboxed bool has this value.
    Guard(bool),
    /// Deoptimises unless the fact holds of its argument. No pass may move code that relies on the fact above it.
    Require(Fact),
    /// Takes an index and a length, and returns the index with a negative one counted from the end. It deoptimises if
    /// that is out of bounds.
    CheckIndex,
    /// Deoptimises unless an index that is not negative is below a length.
    CheckBelow,
    Load(Slot),
    Store(Slot),
    /// Stores to a slot whose old value is known to need no release.
    Overwrite(Slot),
    /// Takes a list, the address of its items and an index within bounds.
    LoadItem(Storage),
    /// Takes the operands of `LoadItem`, then the new item.
    StoreItem(Storage),
    /// Takes a tuple and an index within bounds.
    LoadTupleItem,
    /// Takes bytes or a byte array, their address and an index within them.
    LoadByte,
    /// Takes the operands of `LoadByte`, then the new byte.
    StoreByte,
    /// Whether the [class](catnipc_abi::layout::class) of a value has its bit in a mask.
    HasClass,
    /// [`Operation::Locate`] on a dict and a constant key, which has this number in the metadata. It also takes the
    /// [`Slot::RecordKeys`] and the [`Slot::DictValues`].
    LocateConstant(u8),
    /// Takes a dict or a set, and the address of one of its keys or values.
    LoadEntry,
    /// `LoadEntry` for a key of a dict. It also takes the address of the key's value, which spares a search for the key.
    LoadKey,
    /// Takes a dict, what `Locate` gave, and the result for a key that is absent.
    LoadEntryOr,
    /// Takes a dict, the address of one of its values, and the new value.
    StoreEntry,
    /// Takes a dict, what `Locate` gave, the new value, and the key, which it adds if that is absent.
    PutEntry,
    /// [`Operation::SkipGaps`]. It takes the table and the position, then its keys, its stride and its end.
    SkipGaps(Table),
    /// Whether the bytes of a string between two offsets are those of the short constant of that number.
    TextIs(u32),
    /// The number of bytes of a string, or -1 for any other value.
    TextSize,
    /// Whether two strings are equal.
    SameText,
    /// The string of one character, from its code point.
    Character,
    /// The same, but -1 gives the empty string.
    CharacterOrEmpty,
    /// The code point at an index within a string.
    LoadCode,
    /// Appends to a list, inline if it has this storage and room.
    Append(Storage),
    /// Removes the last item of a list, and returns it. The second argument is that item's index.
    Pop(Storage),
    /// Returns its argument, which a test has shown to have this type id. Speculation then tells the two values apart.
    Narrow(TypeId),
    /// As `Narrow`, on a list whose first item is a list with this storage. The others are expected to have it too.
    ExpectRows(TypeId),
    /// Whether a value is no object, or has a lower type id.
    HasTypeIdBelow(TypeId),
    /// The low 64 bits of an integer of any size.
    LowBits,
    /// Raises `RecursionError` if the stack is nearly full, and serves any interrupt. It may run user code, so it comes
    /// first in its function, where nothing is assumed yet.
    CheckStack,
    /// Deoptimises if an interrupt is pending. The baseline version then serves it.
    CheckInterrupt,
    /// Marks a path that is not expected to run. Guarded code deoptimises there, and omits the rest of the path.
    Unexpected,
    NewTuple,
    NewClosure(FunctionId),
    /// A list of its operands, which fit the room in its own block.
    NewList(Storage),
    /// Takes an object, then the fields of an instance to store in its slot. That takes the block of the old value, if
    /// it has this type id and no other reference.
    StoreNew(Slot, TypeId),
    /// The same, for the bits of an integer with no sign.
    StoreUnsigned(Slot),
    /// Runs some iterations of the [`VectorLoop`](super::VectorLoop) of that number. It takes the loop's counter, then
    /// its inputs, and returns the counter from which the loop itself goes on.
    VectorLoop(u32),
    /// Calls the optimised version of a function, by its [`super::Convention`]. If the result should be unboxed and has
    /// another type, it deoptimises after the call.
    CallDirect(FunctionId),

    /// In optimised code: marks the place that corresponds to the `ResumePoint` of that number. It generates no code.
    /// The verifier checks that nothing acts between it and a guard that resumes there.
    DeoptPoint(u32),
    /// In a baseline version: the place where the side exits of that number arrive. The arguments are the frame state.
    ResumePoint(u32),
    /// In a baseline version: on-stack replacement. It goes back to the optimised code at the OSR entry of that number,
    /// if its arguments, the live values, fit the representations of that entry.
    TryOsr(u32),
    /// The number of the OSR entry that the baseline version asks for, or zero for an ordinary call.
    TakeResume,
    /// One value of the frame state that the baseline version passes to an OSR entry.
    TakeFrameState {
        entry: u32,
        slot: u16,
        repr: Repr,
    },

    Retain,
    Release,
}

/// A part of memory that generated code reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Nothing,
    /// The storage kind, the length and the address of the items of every list.
    ListShapes,
    /// The items of the lists with this storage, where that for floats includes the one for numbers.
    ListItems(Storage),
    Bytes,
    /// `ListShapes`, `Bytes` and all `ListItems`.
    Lists,
    /// The keys of every dict and set, and where they are.
    TableKeys,
    DictValues,
    /// Both `TableKeys` and `DictValues`.
    Tables,
    Field(Name),
    Capture(u16),
    Global(GlobalId),
    /// Whether instances are frozen.
    Frozenness,
    /// Whether lists forward to Python.
    Forwarding,
    Everything,
}

impl Region {
    pub fn overlaps(self, other: Region) -> bool {
        use Region::{Bytes, DictValues, Everything, ListItems, ListShapes, Lists, Nothing, TableKeys, Tables};
        match (self, other) {
            (Nothing, _) | (_, Nothing) => false,
            (Everything, _) | (_, Everything) => true,
            (Lists, ListShapes | ListItems(_) | Bytes) | (ListShapes | ListItems(_) | Bytes, Lists) => true,
            (Tables, TableKeys | DictValues) | (TableKeys | DictValues, Tables) => true,
            _ => self == other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    pub raises: bool,
    /// Each execution returns a new object, which can be told from that of another.
    pub allocates: bool,
    /// The instruction changes something, whether or not that is in `writes`.
    pub acts: bool,
    pub reads: Region,
    pub writes: Region,
}

impl Effects {
    pub const PURE: Effects =
        Effects { raises: false, allocates: false, acts: false, reads: Region::Nothing, writes: Region::Nothing };
    const ANYTHING: Effects =
        Effects { raises: true, allocates: true, acts: true, reads: Region::Everything, writes: Region::Everything };
    const ALLOCATES: Effects = Effects { allocates: true, ..Effects::PURE };
    const ACTS: Effects = Effects { acts: true, ..Effects::PURE };

    fn reading(reads: Region) -> Effects {
        Effects { reads, ..Effects::PURE }
    }

    fn writing(writes: Region) -> Effects {
        Effects { writes, ..Effects::ACTS }
    }

    /// Whether the instruction must run even if its result is unused.
    pub fn is_observable(self) -> bool {
        self.raises || self.acts
    }

    pub fn runs_user_code(self) -> bool {
        self.writes == Region::Everything
    }
}

impl Slot {
    pub fn region(self) -> Region {
        match self {
            Slot::Field { name, fixed: false, .. } => Region::Field(name),
            Slot::Capture { index, fixed: false } => Region::Capture(index),
            Slot::ListLength | Slot::ListData => Region::ListShapes,
            Slot::TableLength(_) | Slot::TableEnd(_) | Slot::TableKeys(_) => Region::TableKeys,
            Slot::DictValues | Slot::RecordKeys | Slot::DictStride => Region::TableKeys,
            _ => Region::Nothing,
        }
    }
}

impl Op {
    pub fn is_deopt_point(self) -> bool {
        matches!(self, Op::Machine(Machine::DeoptPoint(_)))
    }

    /// Whether it gives the item of a loop's iteration, or unset at the end.
    pub fn is_loop_item(self) -> bool {
        matches!(self, Op::Runtime(Operation::LoopItem | Operation::WalkItem, _))
    }

    pub fn runtime(operation: Operation) -> Op {
        Op::Runtime(operation, Immediate::None)
    }

    pub fn effects(self) -> Effects {
        match self {
            Op::Runtime(Operation::GetCapture, Immediate::Number(capture)) => {
                Effects::reading(Region::Capture(capture as u16))
            }
            Op::Runtime(Operation::SetCapture, Immediate::Number(capture)) => {
                Effects::writing(Region::Capture(capture as u16))
            }
            Op::Runtime(Operation::ListItem, _) => Effects::reading(Region::Lists),
            Op::Runtime(Operation::Locate | Operation::LocateParts | Operation::LocateSlice, _) => {
                Effects::reading(Region::TableKeys)
            }
            // Only user code resizes a byte array, or asks whether it has changed.
            Op::Runtime(Operation::ArrayLength | Operation::ArrayAddress | Operation::ArrayAddressToChange, _) => {
                Effects::reading(Region::ListShapes)
            }
            Op::Runtime(operation, _) => {
                let signature = operation.signature();
                let effects = match signature.effect {
                    Effect::Pure => Effects::PURE,
                    Effect::Allocates => Effects::ALLOCATES,
                    Effect::Reads => {
                        Effects { allocates: signature.result == Passed::Owned, ..Effects::reading(Region::Everything) }
                    }
                    Effect::Acts => Effects { reads: Region::Everything, ..Effects::ACTS },
                    Effect::Writes => Effects { reads: Region::Everything, ..Effects::writing(Region::Lists) },
                    Effect::RunsUserCode => Effects::ANYTHING,
                };
                Effects { raises: signature.raises, ..effects }
            }
            Op::CallKnown(_) => Effects::ANYTHING,
            Op::LoadGlobal(global) => Effects::reading(Region::Global(global)),
            Op::StoreGlobal(global) => Effects::writing(Region::Global(global)),
            Op::NewInstance(_) => Effects::ALLOCATES,
            Op::HasTypeId(type_id) if type_id.is_list() => Effects::reading(Region::ListShapes),
            Op::FixedGlobal(_)
            | Op::Present
            | Op::Box
            | Op::Not
            | Op::NextIteration
            | Op::HasTypeId(_)
            | Op::IsClosureOf(_) => Effects::PURE,
            Op::Machine(machine) => machine.effects(),
        }
    }

    /// Returns the representation of the result, or `None` if there is none. `direct_result` tells it for the callee of
    /// a [`Machine::CallDirect`].
    pub fn result(self, direct_result: impl FnOnce(FunctionId) -> Repr) -> Option<Repr> {
        use Machine as M;
        Some(match self {
            Op::Runtime(operation, _) => return repr_of(operation.signature().result),
            Op::StoreGlobal(_) => return None,
            Op::Not | Op::HasTypeId(_) | Op::IsClosureOf(_) => Repr::Bool,
            Op::NextIteration => Repr::Int,
            Op::CallKnown(_) | Op::LoadGlobal(_) | Op::FixedGlobal(_) | Op::Present | Op::Box | Op::NewInstance(_) => {
                Repr::Boxed
            }
            Op::Machine(machine) => match machine {
                M::Int(_) | M::FloatToInt | M::BoolToInt | M::CheckIndex | M::LoadCode | M::TakeResume | M::LowBits => {
                    Repr::Int
                }
                M::Load(Slot::Field { .. } | Slot::Capture { .. }) => Repr::Boxed,
                M::Load(_) | M::TextSize | M::UnboxUnsigned | M::LoadByte | M::LocateConstant(_) | M::SkipGaps(_) => {
                    Repr::Int
                }
                M::Float(_) | M::IntToFloat | M::NumberToFloat | M::Mixed(_) => Repr::Float,
                M::IsSmallInt | M::Both | M::Either | M::TextIs(_) | M::HasTypeIdBelow(_) | M::HasClass => Repr::Bool,
                M::BoxMixed | M::LoadEntry | M::LoadKey | M::LoadEntryOr | M::Narrow(_) | M::ExpectRows(_) => {
                    Repr::Boxed
                }
                M::Select(repr) => repr,
                M::Compare(_) | M::Test(_) | M::SameText => Repr::Bool,
                M::Unbox(repr) | M::TakeFrameState { repr, .. } => repr,
                M::LoadItem(storage) | M::Pop(storage) => storage.repr(),
                M::CallDirect(callee) => direct_result(callee),
                M::ExactInt(_)
                | M::ExactIntInPlace(_)
                | M::BoxSmall
                | M::LoadTupleItem
                | M::Character
                | M::CharacterOrEmpty => Repr::Boxed,
                M::NewTuple | M::NewClosure(_) | M::NewList(_) => Repr::Boxed,
                M::VectorLoop(_) => Repr::Int,
                M::Guard(_)
                | M::CheckBelow
                | M::Require(_)
                | M::Store(_)
                | M::Overwrite(_)
                | M::StoreNew(..)
                | M::StoreUnsigned(_)
                | M::StoreItem(_)
                | M::StoreByte
                | M::Append(_)
                | M::StoreEntry
                | M::PutEntry
                | M::CheckStack
                | M::CheckInterrupt
                | M::Unexpected => return None,
                M::DeoptPoint(_) | M::ResumePoint(_) | M::TryOsr(_) | M::Retain | M::Release => return None,
            },
        })
    }
}

/// Returns the representation of an argument or a result of a runtime operation.
pub fn repr_of(passed: Passed) -> Option<Repr> {
    match passed {
        Passed::Borrowed | Passed::Owned | Passed::Rest => Some(Repr::Boxed),
        Passed::Int => Some(Repr::Int),
        Passed::Float => Some(Repr::Float),
        Passed::Bool => Some(Repr::Bool),
        Passed::Nothing => None,
    }
}

impl From<Machine> for Op {
    fn from(machine: Machine) -> Op {
        Op::Machine(machine)
    }
}

impl Machine {
    fn effects(self) -> Effects {
        use Machine as M;
        match self {
            M::ExactInt(BinaryOp::Add | BinaryOp::Sub | BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor) => {
                Effects::PURE
            }
            M::ExactInt(_) | M::ExactIntInPlace(_) => Effects { raises: true, ..Effects::PURE },
            M::Test(_) | M::CallDirect(_) => Effects::ANYTHING,
            M::Require(Fact::TypeId(type_id)) if type_id.is_list() => Effects::reading(Region::ListShapes),
            M::Require(Fact::ListOf(_) | Fact::Numbers { .. }) => Effects::reading(Region::ListShapes),
            M::Require(Fact::ListOfTypeId(_)) => Effects::reading(Region::Lists),
            M::Require(Fact::UnforwardedList) => Effects::reading(Region::Forwarding),
            M::Require(Fact::Unfrozen) => Effects::reading(Region::Frozenness),
            M::Load(slot) => Effects::reading(slot.region()),
            M::Store(slot) | M::Overwrite(slot) | M::StoreNew(slot, _) | M::StoreUnsigned(slot) => {
                Effects::writing(slot.region())
            }
            M::LoadItem(storage) => Effects::reading(storage.region()),
            M::StoreItem(storage) => Effects::writing(storage.region()),
            M::LoadByte => Effects::reading(Region::Bytes),
            M::StoreByte => Effects::writing(Region::Bytes),
            M::Append(_) | M::Pop(_) | M::VectorLoop(_) => Effects::writing(Region::Lists),
            M::LocateConstant(_) | M::SkipGaps(_) | M::LoadKey => Effects::reading(Region::TableKeys),
            M::LoadEntry | M::LoadEntryOr => Effects::reading(Region::DictValues),
            M::StoreEntry => Effects::writing(Region::DictValues),
            M::PutEntry => Effects { raises: true, ..Effects::writing(Region::Tables) },
            M::TextSize
            | M::UnboxUnsigned
            | M::Either
            | M::HasClass
            | M::TextIs(_)
            | M::Narrow(_)
            | M::ExpectRows(_)
            | M::HasTypeIdBelow(_) => Effects::PURE,
            M::CheckStack => Effects { raises: true, ..Effects::PURE },
            M::Unexpected => Effects::ACTS,
            M::DeoptPoint(_) | M::CheckInterrupt => Effects::PURE,
            M::NewTuple | M::NewClosure(_) | M::NewList(_) => Effects::ALLOCATES,
            M::IsSmallInt | M::Mixed(_) | M::BoxMixed | M::Both | M::Select(_) => Effects::PURE,
            M::ResumePoint(_) | M::TryOsr(_) | M::TakeResume | M::TakeFrameState { .. } | M::Retain | M::Release => {
                Effects::ACTS
            }
            M::Int(_) | M::Float(_) | M::Compare(_) | M::CheckBelow | M::IntToFloat | M::FloatToInt | M::BoolToInt => {
                Effects::PURE
            }
            M::Unbox(_) | M::NumberToFloat | M::BoxSmall | M::Guard(_) | M::Require(_) | M::CheckIndex => Effects::PURE,
            M::LoadTupleItem | M::Character | M::CharacterOrEmpty | M::LoadCode | M::SameText | M::LowBits => {
                Effects::PURE
            }
        }
    }
}
