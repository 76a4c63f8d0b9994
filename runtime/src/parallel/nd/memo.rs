//! The remembered results of a recursion of `~~` that the compiler has written as plain calls.

use catnipc_abi::layout::TypeId;
use foldhash::HashMap;

use crate::core::sync::cell::SharedRefCell;
use crate::protocol::memo::{Key, Table};
use crate::{Object, Trace, Value};

/// The argument of a step that is running, as it was when the step began. One that makes no key has neither.
#[derive(Trace)]
struct Pending {
    #[trace(skip)]
    word: Option<u64>,
    key: Option<Key>,
}

#[derive(Default, Trace)]
struct Memo {
    /// By the word of an argument that is not on the heap.
    of_words: SharedRefCell<HashMap<u64, Value>>,
    of_others: Table,
    /// By depth. An exception leaves some behind, which the next step drops.
    pending: SharedRefCell<Vec<Pending>>,
}

impl Object for Memo {
    fn type_name(&self) -> &str {
        "memo"
    }
}

pub(crate) fn new() -> Value {
    /// Even a short recursion would otherwise grow its tables several times.
    const FIRST_ROOM: usize = 28;
    let of_words = HashMap::with_capacity_and_hasher(FIRST_ROOM, Default::default()).into();
    Value::object(Memo { of_words, of_others: Table::default(), pending: Vec::with_capacity(FIRST_ROOM).into() })
}

fn parts<'a>(memo: &'a Value, depth: &Value) -> (&'a Memo, usize) {
    memo.downcast().zip(depth.as_small_int().map(|depth| depth as usize)).expect("code passes a memo and a depth")
}

pub(crate) fn recall(memo: &Value, argument: &Value, depth: &Value) -> Value {
    let (memo, depth) = parts(memo, depth);
    let word = (argument.type_id() == TypeId::FREE).then(|| argument.word());
    let (known, key) = match word {
        Some(word) => (memo.of_words.borrow().get(&word).cloned(), None),
        None => Key::of_hashable(argument).map_or((None, None), |key| (memo.of_others.get(&key), Some(key))),
    };
    known.unwrap_or_else(|| {
        let mut steps = memo.pending.borrow_mut();
        steps.truncate(depth);
        steps.push(Pending { word, key });
        Value::UNSET
    })
}

pub(crate) fn remember(memo: &Value, depth: &Value, result: &Value) {
    let (memo, depth) = parts(memo, depth);
    let pending = memo.pending.borrow_mut().drain(depth..).next();
    match pending.expect("the step has begun") {
        Pending { word: Some(word), .. } => drop(memo.of_words.borrow_mut().insert(word, result.clone())),
        Pending { key: Some(key), .. } => memo.of_others.insert(key, result.clone()),
        Pending { .. } => {}
    }
}
