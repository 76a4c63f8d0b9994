//! Tables of remembered results, whose keys are arguments taken by content and type.
//!
//! A key is a snapshot: making one runs no user code and freezes nothing, and changing an argument
//! afterwards does not change it.

use catnipc_abi::layout::{TAG_BITS, TypeId, tag};
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::core::sync::cell::SharedRefCell;
use crate::protocol::{iter, text};
use crate::types::dict;
use crate::types::structs::with_type;
use crate::{Args, Trace, Value, View};

/// Deeper values, and so those that contain themselves, make no key.
const MAX_DEPTH: usize = 200;

type Words = SmallVec<[u64; 2]>;

#[derive(Default, Trace)]
pub struct Key {
    /// A value that is not on the heap is its own word; any other starts with a [`Kind`].
    #[trace(skip)]
    words: Words,
    /// The objects that are named by their address, which must not be reused meanwhile.
    held: Vec<Value>,
    #[trace(skip)]
    refuses_mutable: bool,
}

enum Kind {
    Identity,
    Str,
    Integer,
    Printed,
    List,
    Tuple,
    Dict,
    Set,
    FrozenSet,
    Instance,
    Keyword,
}

impl Key {
    pub fn of_arguments(args: Args) -> Option<Key> {
        let mut key = Key::default();
        args.positional.iter().try_for_each(|argument| key.add(argument, 0))?;
        let mut keywords: Vec<_> = args.keywords.iter().collect();
        keywords.sort_by_key(|&(name, _)| name);
        for (name, value) in keywords {
            key.start(Kind::Keyword, name.0 as usize);
            key.add(value, 0)?;
        }
        Some(key)
    }

    /// The key of a value that holds no list, dict or set.
    pub(crate) fn of_hashable(value: &Value) -> Option<Key> {
        let mut key = Key { refuses_mutable: true, ..Key::default() };
        key.add(value, 0).map(|()| key)
    }

    /// The key as plain data, unless it names an object by its address.
    pub(crate) fn contents(&self) -> Option<&[u64]> {
        self.held.is_empty().then_some(&self.words)
    }

    fn start(&mut self, kind: Kind, size: usize) {
        self.words.push(((size as u64) << u8::BITS | kind as u64) << TAG_BITS | u64::from(tag::HEAP));
    }

    fn add_bytes(&mut self, kind: Kind, bytes: &[u8]) {
        self.start(kind, bytes.len());
        let pack = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << u8::BITS | u64::from(byte));
        self.words.extend(bytes.chunks(size_of::<u64>()).map(pack));
    }

    fn add_items(&mut self, kind: Kind, items: &[Value], depth: usize) -> Option<()> {
        if depth == MAX_DEPTH || self.refuses_mutable && matches!(kind, Kind::List | Kind::Dict | Kind::Set) {
            return None;
        }
        self.start(kind, items.len());
        items.iter().try_for_each(|item| self.add(item, depth + 1))
    }

    fn add(&mut self, value: &Value, depth: usize) -> Option<()> {
        match value.view() {
            _ if value.type_id() == TypeId::FREE => self.words.push(value.word()),
            View::Int(n) => self.add_bytes(Kind::Integer, &n.to_le_bytes()),
            View::Big(n) => self.add_bytes(Kind::Integer, &n.to_le_bytes()),
            View::Str(text) => self.add_bytes(Kind::Str, text.as_text().as_bytes()),
            View::List(list) => self.add_items(Kind::List, &list.to_vec(), depth)?,
            View::Tuple(items) => self.add_items(Kind::Tuple, items, depth)?,
            View::Instance(instance) => {
                let (name, count) = with_type(instance, |kind| (kind.name, kind.shape.fields.len()));
                let parts: Vec<_> = (0..count).map(|at| instance.field(at)).chain([name.0.into()]).collect();
                self.add_items(Kind::Instance, &parts, depth)?;
            }
            _ => self.add_object(value, depth)?,
        }
        Some(())
    }

    fn add_object(&mut self, value: &Value, depth: usize) -> Option<()> {
        match (value.type_id(), text::type_name(value)) {
            (TypeId::DICT, _) => {
                let parts: Vec<_> = dict::pairs(value)?.into_iter().flat_map(<[Value; 2]>::from).collect();
                self.add_items(Kind::Dict, &parts, depth)?;
            }
            (TypeId::SET, "set") => self.add_items(Kind::Set, &iter::collect(value).ok()?, depth)?,
            (TypeId::SET, _) => self.add_items(Kind::FrozenSet, &iter::collect(value).ok()?, depth)?,
            (_, "bytearray") if self.refuses_mutable => return None,
            _ if crate::protocol::foreign::float_like(value).is_some() => self.add(value.plain(), depth)?,
            // Their printed form tells their type and all of their content.
            (_, "bytes" | "bytearray" | "range" | "complex" | "decimal.Decimal") => {
                self.add_bytes(Kind::Printed, text::repr(value).ok()?.as_bytes());
            }
            _ => {
                self.start(Kind::Identity, 0);
                self.words.push(value.word());
                self.held.push(value.clone());
            }
        }
        Some(())
    }
}

#[derive(Trace)]
struct Entry {
    result: Value,
    held: Vec<Value>,
}

#[derive(Default, Trace)]
pub struct Table(SharedRefCell<HashMap<Words, Entry>>);

impl Table {
    pub fn get(&self, key: &Key) -> Option<Value> {
        self.0.borrow().get(&key.words).map(|entry| entry.result.clone())
    }

    pub fn insert(&self, Key { words, held, .. }: Key, result: Value) {
        let replaced = self.0.borrow_mut().insert(words, Entry { result, held });
        drop(replaced);
    }

    pub fn entry_count(&self) -> usize {
        self.0.borrow().len()
    }

    /// Empties the table, and returns how many entries it had.
    pub fn clear(&self) -> usize {
        self.0.take().len()
    }
}
