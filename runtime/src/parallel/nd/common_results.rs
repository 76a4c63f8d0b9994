//! The memo table that the recursions of one parallel broadcast share: all of its threads, or all the items of one of
//! its processes.
//!
//! Only immutable data goes in, and by copy, so a thread can add to the table without the exclusive lock.

use std::hash::BuildHasher;
use std::sync::Mutex;

use catnipc_abi::layout::TypeId;
use dashu_int::IBig;
use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::core::sync::lock;
use crate::protocol::memo::Key;
use crate::{TextBuf, Tuple, Value, View};

/// The table has this many shards, so that threads rarely wait for the same mutex.
const PARTS: usize = 32;
/// The most values in one result. Copying more would soon cost more than computing them again.
const MOST_VALUES: usize = 64;

enum Plain {
    Word(u64),
    Integer(IBig),
    Text(TextBuf),
    Tuple(Box<[Plain]>),
}

impl Plain {
    fn of(value: &Value, room: &mut usize) -> Option<Plain> {
        *room = room.checked_sub(1)?;
        Some(match value.view() {
            _ if value.type_id() == TypeId::FREE => Plain::Word(value.word()),
            View::Int(n) => Plain::Integer(n.into()),
            View::Big(n) => Plain::Integer(n.clone()),
            View::Str(text) => Plain::Text(text.as_text().into()),
            View::Tuple(items) => Plain::Tuple(items.iter().map(|item| Plain::of(item, room)).collect::<Option<_>>()?),
            _ => return None,
        })
    }

    fn to_value(&self) -> Value {
        match self {
            Plain::Word(word) => Value::immediate(*word).unwrap_or_default(),
            Plain::Integer(n) => n.clone().into(),
            Plain::Text(text) => Value::from(&**text),
            Plain::Tuple(items) => Tuple::from_vec(items.iter().map(Plain::to_value).collect()),
        }
    }
}

type Part = Mutex<HashMap<Box<[u64]>, Plain>>;

#[derive(Default)]
pub(super) struct CommonResults([Part; PARTS]);

impl CommonResults {
    fn part(&self, words: &[u64]) -> &Part {
        &self.0[FixedState::default().hash_one(words) as usize % PARTS]
    }

    pub fn get(&self, key: &Key) -> Option<Value> {
        let words = key.contents()?;
        lock(self.part(words)).get(words).map(Plain::to_value)
    }

    pub fn offer(&self, key: &Key, result: &Value) {
        if let Some((words, plain)) = key.contents().zip(Plain::of(result, &mut { MOST_VALUES })) {
            lock(self.part(words)).insert(words.into(), plain);
        }
    }
}
