//! Everything that code can ask of the runtime: one row each, which gives its symbol, its
//! signature, its effects and the VM's way to call it. A row that disagrees with its function does
//! not compile.
#![allow(unsafe_code)]

mod abi;
mod shortcuts;
mod support;
mod tables;

pub use abi::Passed;
use abi::{Argument, Carried, Outcome};
pub use shortcuts::LONGEST_UNCHECKED_TEXT;

use catnipc_abi::growth::Growth;
use catnipc_abi::ids::{CallShapeId, CheckId, DeclarationId, FunctionId, ModuleId};
use catnipc_abi::immediate::{Decode, ImmediateKind};
use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_abi::value_type::Type;

use crate::core::{interrupt, sync, twin, user_code};
use crate::host::standard;
use crate::parallel::{broadcast, nd};
pub use crate::protocol::arith::C_FUNCTIONS;
use crate::protocol::call::{self, Tail};
use crate::protocol::{annotation, arith, attribute, compare, format, index, iter, module, pattern, text, unpack};
use crate::types::{bytes, complex, dict, exception, number, set, structs};
use crate::{Closure, List, Name, Result, Tuple, Value};

/// The most that an operation does besides giving a result or raising. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Its result depends on its operands alone.
    Pure,
    /// It makes an object that can be told from an equal one.
    Allocates,
    /// It looks at what can change.
    Reads,
    /// It changes the state of the runtime, but nothing that generated code reads by itself.
    Acts,
    /// It changes the containers, or the capture, that it is given.
    Writes,
    /// It may run Catnip code or Python, which can do anything. Any operation that converts, iterates or tests a
    /// value of unknown type does: a Python object can overload all of those.
    RunsUserCode,
}

#[derive(Debug)]
pub struct Signature {
    pub name: &'static str,
    pub symbol: &'static str,
    /// Generated code passes it first, as a word.
    pub immediate: Option<ImmediateKind>,
    pub params: &'static [Passed],
    pub result: Passed,
    /// The kinds that a boxed result may have.
    pub returns: Type,
    /// If so, it may give [`catnipc_abi::layout::word::RAISED`] instead of its result.
    pub raises: bool,
    pub effect: Effect,
}

macro_rules! operations {
    (@returns) => { Type::ANY };
    (@returns $($kind:ident)+) => { Type::NOTHING$(.or(Type::$kind))+ };
    (@some) => { None };
    (@some $kind:expr) => { Some($kind) };
    ($(
        $(#[$doc:meta])*
        $name:ident $([$immediate:ident: $immediate_type:ty])? ($($param:ident: $type:ty),*) -> $result:ty
            $([$($kind:ident)|+])? = $function:expr, $effect:ident;
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Operation {
            $($(#[$doc])* $name,)*
        }

        static SIGNATURES: &[Signature] = &[$(Signature {
            name: stringify!($name),
            symbol: concat!("catnip_", stringify!($name)),
            immediate: operations!(@some $(<$immediate_type>::KIND)?),
            params: &[$(<$type as Carried>::PASSED),*],
            result: <$result as Outcome>::PASSED,
            returns: operations!(@returns $($($kind)+)?),
            raises: <$result as Outcome>::RAISES,
            effect: Effect::$effect,
        }),*];

        impl Operation {
            pub const ALL: &[Operation] = &[$(Operation::$name),*];

            /// The operation as a function of its encoded immediate and of borrowed operands, where
            /// everything is a value.
            #[allow(unused_variables, unused_mut)]
            pub fn function(self) -> fn(u32, &[Value]) -> Result<Value> {
                match self {$(
                    Operation::$name => |immediate, mut operands| {
                        support::check_safe_call(Operation::$name);
                        let result: $result = Operation::$name.run_checked(|| {
                            ($function)($(<$immediate_type>::decode(immediate),)? $(<$type as Argument>::take(&mut operands)),*)
                        });
                        result.into_value()
                    },
                )*}
            }
        }

        $(const _: () = {
            #[unsafe(export_name = concat!("catnip_", stringify!($name)))]
            #[allow(unused_unsafe)]
            unsafe extern "C" fn exported($($immediate: u32,)? $($param: <$type as Carried>::Raw),*) -> <$result as Outcome>::Raw {
                let result: $result = Operation::$name.run_checked(|| ($function)(
                    $(<$immediate_type>::decode($immediate),)?
                    // SAFETY: code generation passes each argument as this row's signature says.
                    $(unsafe { <$type as Argument>::decode(&$param) }),*
                ));
                result.encode()
            }
        };)*
    };
}

impl Operation {
    #[inline]
    pub fn signature(self) -> &'static Signature {
        &SIGNATURES[self as usize]
    }

    /// Whether it hands the items of its target to the workers of an ND mode.
    pub fn is_nd_broadcast(self) -> bool {
        (Operation::NdRecurseEach..=Operation::NdMapInProcesses).contains(&self)
    }

    /// Runs the operation's function. Builds with debug assertions hold it to its row.
    #[inline(always)]
    fn run_checked<T: Outcome>(self, function: impl FnOnce() -> T) -> T {
        if !cfg!(debug_assertions) {
            return function();
        }
        let Signature { name, effect, returns, .. } = *self.signature();
        let result = user_code::forbid_if(effect < Effect::RunsUserCode, name, function);
        if let Some(kind) = result.boxed().map(Value::kind) {
            assert!(kind.is(returns), "`{name}` declares that it returns {returns}, and has returned {kind}");
        }
        result
    }
}

operations! {
    Binary[op: BinaryOp](left: &Value, right: &Value) -> Result<Value> = arith::binary, RunsUserCode;
    /// As `Binary`, when the left operand is not needed again, so that its storage may be reused.
    BinaryInPlace[op: BinaryOp](left: Value, right: &Value) -> Result<Value> = arith::binary_in_place, RunsUserCode;
    /// As `Binary`, for a left operand that is still held, by a place that is about to be overwritten or for a handler.
    Grow[growth: Growth](operands: &[Value]) -> Result<Value> = |growth, all| arith::grow(growth, <[Value]>::iter(all)), RunsUserCode;
    Unary[op: UnaryOp](operand: &Value) -> Result<Value> = arith::unary, RunsUserCode;
    Compare[op: CompareOp](left: &Value, right: &Value) -> Result<Value> = compare::compare, RunsUserCode;
    /// `is`.
    Same(left: &Value, right: &Value) -> bool = Value::is, Pure;
    /// `is`, in a program that meets Python.
    SameOrCopied(left: &Value, right: &Value) -> bool = twin::is_same, Pure;
    /// The truth of a value in a program where nothing can overload that.
    Truth(value: &Value) -> bool = compare::plain_truth, Reads;
    /// The truth of any value.
    TryTruth(value: &Value) -> Result<bool> = compare::truth, RunsUserCode;
    TypeOf(value: &Value) -> Value [STR] = text::type_of, Pure;

    GetItem(container: &Value, key: &Value) -> Result<Value> = index::get_item, RunsUserCode;
    SetItem(container: &Value, key: &Value, item: &Value) -> Result<()> = index::set_item, RunsUserCode;
    GetSlice(container: &Value, start: &Value, stop: &Value, step: &Value) -> Result<Value> = index::get_slice, RunsUserCode;
    MakeSlice(start: &Value, stop: &Value, step: &Value) -> Value = index::make_slice, Allocates;
    GetAttr[name: Name](object: &Value) -> Result<Value> = attribute::get, RunsUserCode;
    SetAttr[name: Name](object: &Value, value: &Value) -> Result<()> = attribute::set, RunsUserCode;

    /// The immediate is a call shape.
    Call[shape: CallShapeId](callee: &Value, arguments: &[Value]) -> Result<Value> = call::call_shaped, RunsUserCode;
    /// As `Call`; the function must return what this gives, at once.
    TailCall[shape: CallShapeId](callee: &Value, arguments: &[Value]) -> Result<Tail> = call::tail_call, RunsUserCode;
    /// The receiver is the first argument, and the shape names the method.
    CallMethod[shape: CallShapeId](arguments: &[Value]) -> Result<Value> = attribute::call_method_shaped, RunsUserCode;
    /// `super.name` in a method of a declaration, as a bound method.
    SuperMethod[name: Name](instance: &Value, declaration: i64) -> Result<Value> = structs::super_method, Reads;
    /// As `SuperMethod`, but not bound.
    SuperFunction[name: Name](instance: &Value, declaration: i64) -> Result<Value> = structs::super_function, Pure;
    MakeClosure[function: FunctionId](captures: &[Value]) -> Value [CLOSURE] = Closure::new, Allocates;
    GetCapture[capture: u32](closure: &Value) -> Value [ANY | UNSET] = support::get_capture, Reads;
    SetCapture[capture: u32](closure: &Value, value: Value) -> () = support::set_capture, Writes;
    /// Room for the locals of a call that has too many to keep as values. They start unset.
    MakeFrame[slots: u32]() -> Value [LIST] = support::make_frame, Allocates;
    GetSlot[slot: u32](frame: &Value) -> Value [ANY | UNSET] = |slot, frame| support::list_item(frame, i64::from(slot)), Reads;
    SetSlot[slot: u32](frame: &Value, value: Value) -> () = support::set_slot, Writes;
    /// Tests a parameter or a callback's result against a check of the program metadata, and converts it.
    CheckValue[check: CheckId](value: &Value) -> Result<Value> = annotation::check_parameter, RunsUserCode;

    MakeList(items: &[Value]) -> Value [LIST] = List::from_slice, Allocates;
    CopyList(list: &Value) -> Value [LIST] = support::copy_list, Reads;
    MakeTuple(items: &[Value]) -> Value [TUPLE] = Tuple::from_slice, Allocates;
    ListPush(list: &Value, item: Value) -> () = support::list_push, Writes;
    /// `*items` in a collection literal.
    ListExtend(list: &Value, items: &Value) -> Result<()> = iter::extend_list, RunsUserCode;
    CollectTuple(items: &Value) -> Result<Value> [TUPLE] = iter::to_tuple, RunsUserCode;
    CollectSet(items: &Value) -> Result<Value> [SET] = set::from_iterable, RunsUserCode;
    MakeDict() -> Value [DICT] = dict::new, Allocates;
    /// A dict with the keys of a [`Constant::Record`](catnipc_abi::metadata::Constant::Record), and these values.
    MakeRecord(template: &Value, values: &[Value]) -> Value [DICT] = dict::direct::make_record, Allocates;
    /// `**source` in a collection literal, or the first argument of `dict(...)`: a dict or an iterable of pairs.
    DictUpdate(dict: &Value, source: &Value) -> Result<()> = dict::update, RunsUserCode;
    /// A dict from the keywords of a call shape to those of `values` that are set.
    VariablesDict[shape: CallShapeId](values: &[Value]) -> Value [DICT] = dict::of_variables, Allocates;
    /// `!r`, `!s` or `!a` in an f-string; the immediate is that letter.
    Convert[letter: u32](value: &Value) -> Result<Value> [STR] = format::convert, RunsUserCode;
    Format(value: &Value, spec: &Value) -> Result<Value> [STR] = format::format_field, RunsUserCode;
    /// The `str` of each part, end to end.
    Interpolate(parts: &[Value]) -> Result<Value> [STR] = format::interpolate, RunsUserCode;

    /// What a `for` loop takes its items from: a list, tuple, string or bytes itself, else an iterator.
    LoopSource(iterable: &Value) -> Result<Value> = iter::program_loop_source, RunsUserCode;
    /// The item for the loop's `iteration`, or unset at the end.
    LoopItem(source: &Value, iteration: i64) -> Result<Value> [ANY | UNSET] = iter::loop_item, RunsUserCode;
    /// An argument of `range`, as an integer.
    RangeBound(bound: &Value) -> Result<Value> [INT] = number::to_integer, RunsUserCode;
    /// As `RangeBound`, and not zero.
    RangeStep(step: &Value) -> Result<Value> [INT] = iter::range_step, RunsUserCode;
    /// A tuple of exactly `count` items.
    Unpack[count: u32](value: &Value) -> Result<Value> [TUPLE] = unpack::exactly, RunsUserCode;
    /// A tuple of `count` items, of which the one at `star` is a new list of what the others leave.
    UnpackStarred[count: u32](value: &Value, star: i64) -> Result<Value> [TUPLE] = unpack::starred, RunsUserCode;
    TupleItem[index: u32](tuple: &Value) -> Value = support::tuple_item, Pure;

    /// As `Unpack`, but unset if the subject does not fit.
    MatchItems[count: u32](subject: &Value) -> Result<Value> [TUPLE | UNSET] = unpack::match_exactly, RunsUserCode;
    /// As `UnpackStarred`, but unset if the subject does not fit.
    MatchStarred[count: u32](subject: &Value, star: i64) -> Result<Value> [TUPLE | UNSET] = unpack::match_starred, RunsUserCode;
    /// The test of a pattern `Type{...}`, where `name` is how it spells the type.
    MatchStruct[name: Name](subject: &Value, struct_type: &Value) -> Result<bool> = pattern::is_struct, Pure;
    /// The test of a pattern `Union.Variant{...}`; `union` is unset if there is no such variable.
    MatchPayload[variant: Name](subject: &Value, union: &Value) -> bool = pattern::is_payload_variant, Reads;
    /// The test of a pattern `Type.variant`.
    MatchVariant[variant: Name](subject: &Value, owner: &Value) -> Result<bool> = pattern::is_variant, RunsUserCode;
    /// A field of an instance, or unset if it has none of that name.
    MatchField[name: Name](subject: &Value) -> Value [ANY | UNSET] = pattern::field, Reads;

    /// Runs a declaration of the program metadata on its values, and returns the type.
    Declare[declaration: DeclarationId](values: &[Value]) -> Result<Value> = structs::declare, Acts;
    /// The type whose instances have a class. Its declaration has run.
    TypeOfId[type_id: TypeId]() -> Value = structs::type_of_id, Reads;
    /// Tests and converts a value for a field of the instances of a class.
    CheckField[type_id: TypeId](field: i64, value: &Value) -> Result<Value> = structs::check_field_of_type, RunsUserCode;
    /// What a callback gets for an argument: a deep copy of a struct, else the value itself.
    PrivateCopy(value: &Value) -> Value = structs::private_copy, Reads;

    Raise(value: &Value) -> Result<()> = exception::raise, RunsUserCode;
    /// Raises again what `Catch` gave; given unset, it raises that there is no such exception.
    Reraise(caught: &Value) -> Result<()> = exception::reraise, Acts;
    RaiseUnknownName[name: Name]() -> Result<()> = support::raise_unknown_name, Acts;
    /// Raises the builtin class of that name.
    RaiseClass[class: Name](message: &Value) -> Result<()> = support::raise_class, Acts;
    RaiseNoMatch() -> Result<()> = pattern::raise_no_match, Acts;
    /// Takes the pending exception, as a value that only the next five operations understand.
    Catch() -> Value = exception::catch, Acts;
    /// Whether `_` catches it, which it does unless it is an exit or a `KeyboardInterrupt`.
    CaughtByAny(caught: &Value) -> bool = exception::is_caught_by_any, Pure;
    CaughtBy[class: Name](caught: &Value) -> bool = exception::is_caught_by, Pure;
    CaughtMessage(caught: &Value) -> Value [STR] = exception::message, Pure;
    /// Calls `__exit__` for an exception, and tells whether that suppresses it.
    ExitContext(manager: &Value, caught: &Value) -> Result<bool> = exception::exit_context, RunsUserCode;

    MapBinary[op: BinaryOp](target: &Value, operand: &Value) -> Result<Value> = broadcast::map_binary, RunsUserCode;
    MapCompare[op: CompareOp](target: &Value, operand: &Value) -> Result<Value> = broadcast::map_compare, RunsUserCode;
    /// `.[and e]` if the immediate is 1, `.[or e]` if it is 0.
    MapLogical[is_and: u32](target: &Value, operand: &Value) -> Result<Value> = broadcast::map_logical, RunsUserCode;
    MapUnary[op: UnaryOp](target: &Value) -> Result<Value> = broadcast::map_unary, RunsUserCode;
    /// `.[e]`: a function to map, or a mask.
    MapWith(target: &Value, operand: &Value) -> Result<Value> = broadcast::map_with, RunsUserCode;
    FilterBinary[op: BinaryOp](target: &Value, operand: &Value) -> Result<Value> = broadcast::filter_binary, RunsUserCode;
    FilterCompare[op: CompareOp](target: &Value, operand: &Value) -> Result<Value> = broadcast::filter_compare, RunsUserCode;
    FilterLogical[is_and: u32](target: &Value, operand: &Value) -> Result<Value> = broadcast::filter_logical, RunsUserCode;
    FilterUnary[op: UnaryOp](target: &Value) -> Result<Value> = broadcast::filter_unary, RunsUserCode;
    FilterWith(target: &Value, test: &Value) -> Result<Value> = broadcast::filter_with, RunsUserCode;
    /// Whether a broadcast surely takes a value as it is. Of an object, only running its code could tell.
    IsLeaf(value: &Value) -> bool = |value| Value::as_object(value).is_none() && broadcast::is_leaf(value), Pure;
    /// Whether a broadcast on `target` gives a list, for which there is room.
    BroadcastsToList(target: &Value) -> bool = support::broadcasts_to_list, RunsUserCode;
    /// An empty list with room for as many items as a list has.
    MakeListFor(model: &Value) -> Value [LIST] = support::make_list_for, Allocates;
    /// `~~(seed, f)`. The immediate of each ND operation is the module whose settings apply.
    NdRecurse[module: ModuleId](seed: &Value, function: &Value) -> Result<Value> = nd::recurse, RunsUserCode;
    /// `~~(f)`.
    NdFunction[module: ModuleId](function: &Value) -> Result<Value> = nd::function, Allocates;
    /// `t.[~~ f]`.
    NdRecurseEach[module: ModuleId](target: &Value, function: &Value) -> Result<Value> = nd::recurse_each(nd::in_order), RunsUserCode;
    /// `~>(t, f)` and `t.[~> f]`.
    NdMap[module: ModuleId](target: &Value, function: &Value) -> Result<Value> = nd::map(nd::in_order), RunsUserCode;
    /// The last two again, in each parallel mode.
    NdRecurseInThreads[module: ModuleId](target: &Value, function: &Value) -> Result<Value> = nd::recurse_each(nd::in_threads), RunsUserCode;
    NdMapInThreads[module: ModuleId](target: &Value, function: &Value) -> Result<Value> = nd::map(nd::in_threads), RunsUserCode;
    NdRecurseInProcesses[module: ModuleId](target: &Value, function: &Value) -> Result<Value> = nd::recurse_each(nd::in_processes), RunsUserCode;
    NdMapInProcesses[module: ModuleId](target: &Value, function: &Value) -> Result<Value> = nd::map(nd::in_processes), RunsUserCode;

    /// The namespace of a file of the program, which runs the first time.
    ImportFile[module: ModuleId]() -> Result<Value> = module::import_file, RunsUserCode;
    /// The namespace of the library module of that name.
    ImportLibrary[name: Name]() -> Result<Value> = module::import_library, RunsUserCode;
    /// A name selected by an import.
    ImportName[name: Name](namespace: &Value) -> Result<Value> = module::import_name, RunsUserCode;
    /// What a wild import binds to a name; unset if nothing.
    WildName[name: Name](namespace: &Value) -> Value [ANY | UNSET] = module::wild_name, RunsUserCode;
    /// The namespace of a module that has run, from its `META` and a dict of the globals that it bound.
    Export[module: ModuleId](meta: &Value, globals: &Value) -> Result<Value> = module::export, RunsUserCode;
    /// The value, as one more reference to it; or unset for a value that can have no finaliser and hold none.
    Hold(value: &Value) -> Value [ANY | UNSET] = support::hold, Pure;
    /// As `Hold`, but unset if `value` is `left`, and `left op right` could be `left` itself, grown.
    HoldUnlessJoined[op: BinaryOp](value: &Value, left: &Value, right: &Value) -> Value [ANY | UNSET] = support::hold_unless_joined, Reads;
    /// Does nothing, but is a use, up to which the values stay alive.
    Keep(values: &[Value]) -> () = |_| (), Acts;
    /// Runs the finalisers that are waiting, as any poll does. It ends a statement that may have dropped a value.
    Finalize() -> Result<()> = interrupt::poll, RunsUserCode;
    /// A callee for a tail call from `function`, which keeps the `holds` alive; or unset if all of those are.
    /// `is_named` is whether the callee is that function itself, or is read from a global.
    Holding[function: FunctionId](callee: &Value, is_named: &Value, holds: &[Value]) -> Value [OTHER | UNSET] = call::holding, Allocates;
    /// Prints the value of a script's last statement.
    PrintResult(value: &Value) -> Result<()> = standard::print_result, RunsUserCode;
    /// Raises `RecursionError` if the stack is full, and otherwise serves the thread's interrupt requests.
    Poll() -> Result<()> = interrupt::poll_with_stack, RunsUserCode;

    /// Lets Python's threads run, in a loop that only one of them could end.
    GiveWay() -> () = sync::give_way, RunsUserCode;

    // Only a program that uses threads has these: see `crate::core::sync`.
    /// Upgrades the program lock if a value is shared, ahead of a read of what the thread may then change.
    WriteBarrier(value: &Value) -> () = Value::write_barrier, RunsUserCode;
    /// Takes the program lock exclusively, which makes everything writable.
    UpgradeLock() -> () = sync::exclusive, RunsUserCode;
    PinLock() -> () = sync::pin_lock, Acts;
    UnpinLock() -> () = sync::unpin_lock, Acts;

    // Only machine code needs the rest.
    /// Tells of an item or a value that generated code stores in a watched list or dict.
    NoteStore(container: &Value, item: &Value) -> () = support::note_store, Acts;
    AllHaveTypeId(list: &Value, type_id: i64) -> bool = annotation::all_have_type_id, Reads;
    /// Defers a change to the refcount of a shared object.
    AdjustSharedRefcount(value: &Value, change: i64) -> () = support::adjust_shared_refcount, Acts;
    Trampoline() -> Result<Value> = call::trampoline, RunsUserCode;
    /// As `TailCall`, on a closure and exactly its parameters.
    TrampolineCall(closure: &Value, parameters: &[Value]) -> Result<Tail> = call::trampoline_call, Acts;
    /// The truth of `Compare`.
    Test[op: CompareOp](left: &Value, right: &Value) -> Result<bool> = compare::test, RunsUserCode;
    /// Makes owned values of up to 64 words of a frame state, from the one at `start`:
    /// a bit of `unboxed` marks an integer to box, and one of `borrowed` a value to retain.
    PrepareFrameState(start: i64, unboxed: i64, borrowed: i64) -> () = support::prepare_frame_state, Acts;
    /// `PrivateCopy` for a parameter of a function, if that could tell the difference.
    CopyFor[function: FunctionId](value: &Value, param: i64) -> Value = support::copy_for, Reads;
    /// An empty list with the storage of that type id, and room for as many items as a list has.
    MakeListOf[storage: TypeId](model: &Value) -> Value [LIST] = support::make_list_of, Allocates;
    MakeSet() -> Value [SET] = || Value::from(set::Set::new(false)), Allocates;
    /// `text[::-1]`, for a string of up to [`LONGEST_UNCHECKED_TEXT`] characters.
    ReverseText(text: &Value) -> Value [STR] = shortcuts::reverse_text, Allocates;
    /// Whether one string is the reverse of the other.
    IsReverse(left: &Value, right: &Value) -> bool = shortcuts::is_reverse, Pure;
    /// The length of a dict or a set that a loop walks; zero for an iterator.
    WalkSize(source: &Value) -> i64 = tables::size, Reads;
    /// The position of the loop's next entry, from `position` on.
    SkipGaps(source: &Value, position: i64) -> i64 = tables::skip_gaps, Reads;
    /// As `LoopItem`. Of a dict it gives the key, the value or both, by the number of that [`dict::Part`].
    WalkItem[part: u32](source: &Value, position: i64, iteration: i64, size: i64) -> Result<Value> [ANY | UNSET] = tables::item, RunsUserCode;
    /// Where a dict has the value of a key, or else [`dict::direct::ABSENT`] or [`dict::direct::UNSURE`]. For a set
    /// that has the key, it is any positive number.
    Locate(table: &Value, key: &Value) -> i64 = tables::locate, Reads;
    /// The same, for a key that is the tuple of `parts`.
    LocateParts(table: &Value, parts: &[Value]) -> i64 = tables::locate_parts, Reads;
    /// The same, for the key that `SliceText` would give.
    LocateSlice(table: &Value, text: &Value, start: i64, end: i64) -> i64 = tables::locate_slice, Reads;
    InsertAbsent(dict: &Value, key: &Value, value: Value) -> Result<()> = dict::direct::insert_absent, Writes;
    /// The item at an index within a list that has any storage of its own.
    ListItem(list: &Value, index: i64) -> Value = support::list_item, Reads;
    SetListItem(list: &Value, index: i64, item: &Value) -> () = support::set_list_item, Writes;
    /// Removes the last item of such a list, which is not empty.
    PopListItem(list: &Value) -> Value = support::pop_list_item, Writes;
    /// Gives a list of numbers the storage for integers and floats, if it can. Any other value stays as it is.
    MixList(list: &Value) -> () = support::mix_list, Writes;
    /// `ListPush`, and then `MixList`.
    PushNumber(list: &Value, item: Value) -> () = support::push_number, Writes;
    /// `CallMethod` for a method whose table and place there are known, and which takes no keywords.
    CallListedMethod[place: u32](arguments: &[Value]) -> Result<Value> = attribute::call_listed_method, RunsUserCode;
    /// The same, for a method of a string that runs no user code on these arguments.
    CallTextMethod[place: u32](arguments: &[Value]) -> Result<Value> = attribute::call_listed_method, Allocates;
    /// Where the character at an index starts; for an index past the last, where the string ends.
    ByteOffset(text: &Value, index: i64) -> i64 = shortcuts::byte_offset, Pure;
    /// The part of a string between two of its `ByteOffset`s, of up to [`LONGEST_UNCHECKED_TEXT`] characters.
    SliceText(text: &Value, start: i64, end: i64) -> Value [STR] = shortcuts::slice_text, Allocates;
    /// `in` on two strings, with one bit for its answer on each ASCII character.
    ContainsText(part: &Value, low: i64, high: i64, whole: &Value) -> bool = shortcuts::contains_text, Pure;
    /// Whether `typeof` gives that string. The masks have a bit for each [class](catnipc_abi::layout::class) of value.
    HasTypeName(value: &Value, name: &Value, surely: i64, perhaps: i64) -> bool = shortcuts::has_type_name, Pure;
    /// The table of one recursion of `~~` that the compiler has written as calls.
    MakeMemo() -> Value [OTHER] = nd::memo::new, Allocates;
    /// The result that it has for an argument. If it has none, this gives unset, and the step at `depth` must run.
    Recall(memo: &Value, argument: &Value, depth: &Value) -> Value [ANY | UNSET] = nd::memo::recall, Acts;
    Remember(memo: &Value, depth: &Value, result: &Value) -> () = nd::memo::remember, Acts;
    /// `Format` on a float or a word-sized integer, with a [packed](format::packed) spec.
    FormatNumber(number: &Value, spec: i64) -> Value [STR] = format::packed::format_number, Allocates;
    /// `Interpolate` on numbers and strings, each followed by its packed spec.
    InterpolatePacked(parts: &[Value]) -> Result<Value> [STR] = format::packed::interpolate, Allocates;
    BytesLength(bytes: &Value) -> i64 = |bytes| support::known_bytes(bytes).len() as i64, Pure;
    BytesAddress(bytes: &Value) -> i64 = |bytes| support::known_bytes(bytes).as_ptr().expose_provenance() as i64, Pure;
    MakeComplex(real: f64, imag: f64) -> Value [OTHER] = complex::from_parts, Allocates;
    IsComplex(value: &Value) -> bool = |value| Value::downcast::<complex::Complex>(value).is_some(), Pure;
    /// The real part of a complex number, or with 1 its imaginary part.
    ComplexPart(number: &Value, part: i64) -> f64 = support::complex_part, Pure;
    Hypot(x: f64, y: f64) -> f64 = f64::hypot, Pure;
    /// The same, on a path that is seldom taken.
    RareHypot(x: f64, y: f64) -> f64 = f64::hypot, Pure;
    /// `.get(...)` with one or two arguments, on a receiver that is expected to be a dict.
    DictGet(arguments: &[Value]) -> Result<Value> = shortcuts::get, RunsUserCode;
    /// `.add(item)`, on a receiver that is expected to be a set.
    SetAdd(arguments: &[Value]) -> Result<Value> = shortcuts::add, RunsUserCode;
    /// `.pop()`, on a receiver that is expected to be a list.
    Pop(receiver: &Value) -> Result<Value> = shortcuts::pop, RunsUserCode;
    /// `.append(item)` and `.popleft()`, on a receiver that is expected to be a deque.
    Enqueue(receiver: &Value, item: &Value) -> Result<Value> = shortcuts::enqueue, RunsUserCode;
    Dequeue(receiver: &Value) -> Result<Value> = shortcuts::dequeue, RunsUserCode;
    /// See [`Object::backing_dict`](crate::Object::backing_dict). It gives `None` for any other value.
    BackingDict(mapping: &Value) -> Value = shortcuts::backing_dict, Pure;
    /// Whether a value is a list of boxed items, of which the first is a list with that storage.
    StartsWithRow[storage: TypeId](list: &Value) -> bool = shortcuts::starts_with_row, Reads;
    /// The length of a list, a tuple or a string, or -1 for any other value.
    SequenceLength(value: &Value) -> i64 = shortcuts::sequence_length, Reads;
    /// `item in range(start, stop)`, on bounds that are integers.
    InRange(item: &Value, start: &Value, stop: &Value) -> Result<bool> = shortcuts::in_range, RunsUserCode;
    /// `int` of a string. It takes that type first.
    ParseInt(callee: &Value, text: &Value) -> Result<Value> [INT] = shortcuts::parse_int, Allocates;
    /// See [`arith::reduce::Reduction`]. It gives unset where only the general slice and call will do.
    ReduceSlice[reduction: u32](list: &Value, start: &Value, stop: &Value) -> Value [ANY | UNSET] = arith::reduce::of_slice, Reads;
    /// A function of the library, on arguments for which it runs no user code.
    CallPure(callee: &Value, arguments: &[Value]) -> Result<Value> = shortcuts::call_pure, Allocates;
    /// `lower` or `upper`, which changes the 26 ASCII letters from `first` on.
    ChangeCase[method: Name](text: &Value, first: i64) -> Result<Value> [STR] = shortcuts::change_case, Allocates;
    /// -1, 0 or 1, by the order of two tuples of integers and strings; or 2, if only the general comparison can tell.
    OrderTuples(left: &Value, right: &Value) -> i64 = shortcuts::order_tuples, Pure;
    /// The length of a byte array, or -1 for any other value. The program does not meet Python, and has one thread.
    ArrayLength(array: &Value) -> i64 = bytes::direct::length, Reads;
    ArrayAddress(array: &Value) -> i64 = bytes::direct::address, Reads;
    /// The same, for stores that follow before any user code.
    ArrayAddressToChange(array: &Value) -> i64 = bytes::direct::address_to_change, Reads;
    /// A method of a string that gives a bool, with one bit for its answer on each ASCII character.
    TestText[method: Name](text: &Value, low: i64, high: i64) -> bool = shortcuts::test_text, Pure;
    /// `TestText`, `ContainsText` and `Concatenate`, with the operand of `CharacterOf` in place of a string.
    TestCode[method: Name](code: i64, low: i64, high: i64) -> bool = |method, code, low, high| shortcuts::test_text(method, &support::character_of(code), low, high), Pure;
    ContainsCode(code: i64, low: i64, high: i64, whole: &Value) -> bool = |code, low, high, whole| shortcuts::contains_text(&support::character_of(code), low, high, whole), Pure;
    AppendCode(left: Value, code: i64) -> Result<Value> [STR] = shortcuts::append_code, Allocates;
    /// One of [`C_FUNCTIONS`].
    FloatFunction[which: u32](x: f64) -> f64 = |which, x| C_FUNCTIONS[which as usize].1(x), Pure;
    /// `Test` for `in`.
    Contains(item: &Value, container: &Value) -> Result<bool> = shortcuts::contains, RunsUserCode;
    /// `+` on two strings.
    Concatenate(left: Value, right: &Value) -> Result<Value> [STR] = shortcuts::concatenate, Allocates;
    /// -1, 0 or 1, by the order of two strings.
    OrderTexts(left: &Value, right: &Value) -> i64 = shortcuts::order_texts, Pure;
    /// Several stages of a broadcast. The plan is a list of their [codes](broadcast::Stage::code).
    MapChain(plan: &Value, operands: &[Value]) -> Result<Value> = broadcast::map_chain, RunsUserCode;
    /// The code point at an index within a string.
    CodeAt(text: &Value, index: i64) -> i64 = support::code_at, Pure;
    /// The string of a code point; for -1, the empty string.
    CharacterOf(code: i64) -> Value [STR] = support::character_of, Pure;
    SameText(left: &Value, right: &Value) -> bool = support::same_text, Pure;
    LowBits(integer: &Value) -> i64 = support::low_bits, Pure;
    /// `(a * b + c) % modulus`, where the modulus is positive.
    MulAddMod(a: i64, b: i64, c: i64, modulus: i64) -> i64 = support::mul_add_mod, Pure;
    /// As `Call` and `CallMethod`, but a closure is left in the context for generated code to invoke, and gives unset.
    StageCall[shape: CallShapeId](callee: &Value, arguments: &[Value]) -> Result<Value> [ANY | UNSET] = call::stage_shaped, RunsUserCode;
    StageMethodCall[shape: CallShapeId](arguments: &[Value]) -> Result<Value> [ANY | UNSET] = attribute::stage_method_shaped, RunsUserCode;
    /// Adds a source location to the traceback of the pending exception.
    PassThrough(location: i64) -> () = support::pass_through, Acts;
    /// Has a list that forwards to Python take its items back, if it can.
    Reclaim(value: &Value) -> () = twin::reclaim, Acts;
    /// Serves the one request for which a loop need not deoptimise.
    ReleaseHost() -> () = interrupt::release_host_if_asked, Acts;
    /// Fills the free list of blocks of that many words.
    Refill(words: i64) -> () = support::refill, Acts;
    Destroy(dead: &Value) -> () = support::destroy, Acts;
    BoxInt(n: i64) -> Value [INT] = Value::from, Pure;
    /// The integer that the 64 bits stand for without a sign.
    BoxUnsigned(bits: i64) -> Value [INT] = |bits| Value::from(bits as u64), Pure;
    /// `**` on floats, whenever its result is finite.
    FloatPow(base: f64, exponent: f64) -> f64 = arith::float_pow, Pure;
    /// `//` on floats; the divisor is not zero.
    FloatFloorDiv(left: f64, right: f64) -> f64 = arith::float_floor_div, Pure;
    /// `%` on floats; the divisor is not zero.
    FloatMod(left: f64, right: f64) -> f64 = arith::float_mod, Pure;
}
