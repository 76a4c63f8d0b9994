//! Writes a message, by a depth-first walk with a stack of its own.

use catnipc_abi::layout::{TypeId, flag};
use foldhash::{HashMap, HashSet};

use super::{Code, drained};
use crate::core::serialize::{Fill, Rebuild, Serializer};
use crate::protocol::text;
use crate::types::namespace::Namespace;
use crate::types::structs::{self, SumType, registry};
use crate::{Error, Items, List, Object, Result, Value, View};

/// Whether the receiver has an object too, at the same address.
type IsInherited = fn(&Value) -> bool;

/// Appends `values` to a message, whose own values are then the objects that the receiver has too. Returns whether it
/// met any function of the program, or any type that is not inherited.
pub(crate) fn encode(values: &[Value], is_inherited: IsInherited, out: &mut Serializer) -> Result<bool> {
    let mut encoder = Encoder {
        out,
        is_inherited,
        frames: Vec::new(),
        met: HashMap::default(),
        held: Vec::new(),
        variants: HashSet::default(),
        kept: 0,
        containers: 0,
        has_code: false,
    };
    for value in values {
        encoder.visit(value.clone(), true)?;
        encoder.finish_frames()?;
    }
    Ok(encoder.has_code)
}

struct Encoder<'a> {
    out: &'a mut Serializer,
    is_inherited: IsInherited,
    frames: Vec<Frame>,
    /// By the word of the value.
    met: HashMap<u64, Met>,
    /// The values in `met`, so that no other takes their address.
    held: Vec<Value>,
    /// The bare variants that have been met.
    variants: HashSet<u32>,
    kept: usize,
    /// How many containers have been made empty.
    containers: usize,
    has_code: bool,
}

#[derive(Clone, Copy)]
enum Met {
    Kept(usize),
    /// An object whose parts are being written, with the value that [`Encoder::containers`] had when they began.
    Waiting(usize),
}

/// A value whose parts are being written.
struct Frame {
    value: Value,
    /// Whether something else may lead to it.
    is_shared: bool,
    next: usize,
    len: usize,
    end: End,
}

/// What the parts of a frame are for.
enum End {
    /// The items, fields or captures of a container that has been made empty.
    Fill,
    FillObject(Fill, Box<Serializer>),
    Tuple,
    Object(Rebuild, Box<Serializer>),
    /// The type, which must be there before an instance can be made.
    Instance,
    /// The enum or union of a bare variant, which the receiver has not heard of.
    Variant(u32),
}

/// Types, modules and functions are known by their identity.
fn keeps_identity(value: &Value, object: &dyn Object) -> bool {
    object.is_callable() || value.downcast::<SumType>().is_some() || value.downcast::<Namespace>().is_some()
}

#[cold]
fn refusal(value: &Value, trouble: &str) -> Error {
    Error::type_error(format!("cannot return a '{}' object {trouble}from a process worker", text::type_name(value)))
}

impl Encoder<'_> {
    fn code(&mut self, code: Code) -> &mut Serializer {
        self.out.put(&code)
    }

    fn keep(&mut self, value: &Value, is_shared: bool) {
        if is_shared {
            self.code(Code::Keep);
            self.meet(value, Met::Kept(self.kept));
            self.kept += 1;
        }
    }

    fn meet(&mut self, value: &Value, met: Met) {
        if self.met.insert(value.word(), met).is_none() {
            self.held.push(value.clone());
        }
    }

    fn kept_as(&self, value: &Value) -> Option<usize> {
        if let Met::Kept(number) = self.met.get(&value.word())? { Some(*number) } else { None }
    }

    fn open(&mut self, value: Value, is_shared: bool, len: usize, end: End) {
        self.frames.push(Frame { value, is_shared, next: 0, len, end });
    }

    /// Goes on to the contents of a container that has just been made empty.
    fn open_container(&mut self, value: Value, is_shared: bool, len: usize, end: End) {
        self.containers += 1;
        self.keep(&value, is_shared);
        self.open(value, is_shared, len, end);
    }

    /// Writes one value. `once` says that its container is visited only once, in which case a low refcount proves that
    /// nothing else leads to the value. A cycle through a tuple or an object visits its parts a second time.
    fn visit(&mut self, value: Value, once: bool) -> Result<()> {
        let Some(header) = value.header() else {
            self.immediate(value);
            return Ok(());
        };
        let is_shared = !(value.has_one_other_holder() && (once || value.type_id() < TypeId::LIST_INT));
        if is_shared && let Some(number) = self.kept_as(&value) {
            self.code(Code::Kept).put(&number);
            return Ok(());
        }
        match value.view() {
            View::Int(n) => _ = self.code(Code::Int).put(&n),
            View::Big(n) => _ = self.code(Code::Big).put(n),
            View::Str(string) => _ = self.code(Code::Str).put_bytes(string.as_text().as_bytes()),
            View::List(list) if value.type_id() < TypeId::LIST_NUMBER => self.flat_list(list),
            View::Closure(_) if header.has_flag(flag::CONSTANT) => {
                self.has_code = true;
                self.code(Code::Inherited).put(&value);
            }
            View::Object(object) => return self.object(&value, object),
            _ => {
                self.holder(value, is_shared);
                return Ok(());
            }
        }
        self.keep(&value, is_shared);
        Ok(())
    }

    fn immediate(&mut self, value: Value) {
        if let View::Variant(id) = value.view()
            && self.variants.insert(id)
            && !(self.is_inherited)(&registry::variant(id).owner)
        {
            return self.open(value, false, 1, End::Variant(id));
        }
        self.code(Code::Word).put(&value.word());
    }

    fn flat_list(&mut self, list: &List) {
        fn append<const N: usize>(out: &mut Serializer, items: impl ExactSizeIterator<Item = [u8; N]>) {
            out.put(&(items.len() * N)).bytes.extend(items.flatten());
        }
        list.with_items(|items| match items {
            Items::Ints(ints) => append(self.code(Code::Ints), ints.iter().map(|n| n.to_ne_bytes())),
            Items::Floats(floats) => append(self.code(Code::Floats), floats.iter().map(|x| x.to_ne_bytes())),
            Items::Bools(bools) => append(self.code(Code::Bools), bools.iter().map(|&truth| [truth.into()])),
            Items::Numbers(_) | Items::Any(_) => unreachable!("the class gives the storage"),
        });
    }

    /// A list of values, a closure, a tuple or an instance.
    fn holder(&mut self, value: Value, is_shared: bool) {
        if let Some(len) = value.as_list().map(List::len) {
            self.code(Code::EmptyList);
            self.open_container(value, is_shared, len, End::Fill);
        } else if let Some((function, captures)) = value.as_closure().map(|it| (it.function(), it.capture_count())) {
            self.has_code = true;
            self.code(Code::EmptyClosure).put(&function).put(&captures);
            self.open_container(value, is_shared, captures, End::Fill);
        } else if let Some(len) = value.as_tuple().map(|tuple| tuple.len()) {
            self.open(value, is_shared, len, End::Tuple);
        } else {
            self.open(value, is_shared, 1, End::Instance);
        }
    }

    fn object(&mut self, value: &Value, object: &dyn Object) -> Result<()> {
        let is_inherited = (self.is_inherited)(value);
        let mut parts = Serializer::default();
        let rebuild = if is_inherited && keeps_identity(value, object) { None } else { object.serialize(&mut parts) };
        let rebuild = match rebuild {
            Some(rebuild) if !parts.has_dangling_address() => rebuild,
            _ if is_inherited => {
                self.code(Code::Inherited).put(value);
                self.keep(value, true);
                return Ok(());
            }
            Some(_) => return Err(refusal(value, "")),
            None => drained::serialize(object, &mut parts)?.ok_or_else(|| refusal(value, ""))?,
        };
        self.has_code |= value.type_id() == TypeId::STRUCT_TYPE || value.downcast::<SumType>().is_some();
        if let Some((fill, contents)) = parts.contents.take() {
            self.code(Code::Object).put(&0_usize).put(&rebuild).put_nested(&parts);
            self.open_container(value.clone(), true, contents.values.len(), End::FillObject(fill, contents));
        } else if parts.values.is_empty() {
            self.code(Code::Object).put(&0_usize).put(&rebuild).put_nested(&parts);
            self.keep(value, true);
        } else if matches!(self.met.get(&value.word()), Some(&Met::Waiting(since)) if since == self.containers) {
            return Err(refusal(value, "that holds itself "));
        } else {
            self.meet(value, Met::Waiting(self.containers));
            self.open(value.clone(), true, parts.values.len(), End::Object(rebuild, parts.into()));
        }
        Ok(())
    }

    fn finish_frames(&mut self) -> Result<()> {
        while let Some(frame) = self.frames.last_mut() {
            if frame.next < frame.len {
                let once = matches!(frame.end, End::Fill | End::FillObject(..))
                    || matches!(frame.end, End::Tuple) && !frame.is_shared;
                let part = frame.next_part();
                self.visit(part, once)?;
            } else if let Some(frame) = self.frames.pop() {
                self.close(frame);
            }
        }
        Ok(())
    }

    fn close(&mut self, Frame { value, is_shared, len, end, .. }: Frame) {
        match end {
            End::Fill => _ = self.code(Code::Fill).put(&len),
            End::FillObject(fill, parts) => self.code(Code::FillObject).put(&len).put(&fill).put_nested(&parts),
            End::Variant(_) => _ = self.code(Code::Discard).put(&len).put(&Code::Word).put(&value.word()),
            // One of its parts led back to it, and it was made then.
            _ if is_shared && let Some(number) = self.kept_as(&value) => {
                self.code(Code::Discard).put(&len).put(&Code::Kept).put(&number);
            }
            End::Tuple => {
                self.code(Code::Tuple).put(&len);
                self.keep(&value, is_shared);
            }
            End::Object(rebuild, parts) => {
                self.code(Code::Object).put(&len).put(&rebuild).put_nested(&parts);
                self.keep(&value, is_shared);
            }
            End::Instance => {
                let instance = value.as_instance().expect("the frame is that of an instance");
                let fields = structs::with_type(instance, |kind| kind.shape.fields.len());
                self.code(Code::EmptyInstance).put(&instance.is_frozen());
                self.open_container(value, is_shared, fields, End::Fill);
            }
        }
    }
}

impl Frame {
    fn next_part(&mut self) -> Value {
        let at = self.next;
        self.next += 1;
        match (&mut self.end, self.value.view()) {
            (End::Object(_, parts) | End::FillObject(_, parts), _) => std::mem::take(&mut parts.values[at]),
            (End::Variant(id), _) => registry::variant(*id).owner,
            (End::Instance, View::Instance(instance)) => structs::type_of(instance),
            (_, View::Instance(instance)) => instance.field(at),
            (_, View::Closure(closure)) => closure.capture(at),
            (_, View::Tuple(tuple)) => tuple[at].clone(),
            // Draining an iterator runs code, which may have shortened it.
            _ => self.value.as_list().and_then(|list| list.get(at)).unwrap_or_default(),
        }
    }
}
