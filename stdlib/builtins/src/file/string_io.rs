//! `io.StringIO`: a text file in memory, whose positions count characters.

use std::borrow::Cow;

use catnipc_runtime::core::error::OS_ERROR;
use catnipc_runtime::core::heap;
use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::core::sync::cell::{RefMut, SharedRefCell};
use catnipc_runtime::protocol::text::{repr, type_name};
use catnipc_runtime::protocol::{foreign, iter};
use catnipc_runtime::{
    Builtin, Error, Name, Object, OrNone, Rest, Result, Text, TextBuf, Trace, Value, builtins, concat_text,
};
use memchr::{memchr2, memmem};

use super::assigned::Assigned;
use super::text::{Endings, Newline, with_line_feeds};
use super::{address, limit, lines_within, unsupported};
use crate::iterators::next;
use crate::type_object::{TypeObject, constructor};

pub static STRING_IO: TypeObject =
    TypeObject::new("_io.StringIO", constructor!(string_io as "StringIO"(; initial_value, newline) [pure]), |value| {
        value.downcast::<StringIo>().is_some()
    })
    .with_methods(METHODS);

pub(crate) static METHODS: &[Builtin] = builtins![
    getvalue(file) [pure],
    read(file, size) [changes(file), keeps_nothing],
    readline(file, size) [changes(file), keeps_nothing],
    readlines(file, hint) [changes(file), keeps_nothing],
    write(file, text) [changes(file), keeps_nothing],
    writelines(file, lines) [changes(file)],
    seek(file, position, whence) [changes(file)],
    tell(file) [pure],
    truncate(file, size) [changes(file)],
    flush(file) [pure],
    close(file) [changes(file)],
    detach(file) [pure],
    is_able as "readable"(file) [pure],
    is_able as "writable"(file) [pure],
    is_able as "seekable"(file) [pure],
    fileno(file) [pure],
    isatty(file) [pure],
    enter as "__enter__"(file) [flow(Flow::Entered)],
    exit as "__exit__"(file, details) [changes(file)],
    enter as "__iter__"(file) [pure],
    next as "__next__"(file) [changes(file), keeps_nothing],
    copy as "__copy__"(file) [pure],
];

#[derive(Clone, Default)]
struct Contents {
    /// The bytes of a [`Text`].
    data: Vec<u8>,
    /// How many characters they are.
    length: usize,
    /// It may be past the end.
    position: usize,
    /// The offset in `data` of the position, or of the end if the position is past that.
    offset: usize,
    endings: Endings,
}

fn as_text(data: &[u8]) -> &Text {
    Text::from_bytes(data).expect("the contents are cut only between characters")
}

impl Contents {
    /// The offset of a position. It is found from the current one or from an end, whichever is nearest.
    fn offset_of(&self, position: usize) -> usize {
        let (position, current) = (position.min(self.length), self.position.min(self.length));
        if self.length == self.data.len() {
            return position;
        }
        let known = [(current, self.offset), (0, 0), (self.length, self.data.len())];
        let (from, offset) = known.into_iter().min_by_key(|(from, _)| from.abs_diff(position)).unwrap_or_default();
        let starts_character = |&at: &usize| self.data[at] & 0xc0 != 0x80;
        let found = match position.checked_sub(from) {
            Some(steps) => (offset..self.data.len()).filter(starts_character).nth(steps),
            None => (0..offset).rev().filter(starts_character).nth(from - position - 1),
        };
        found.unwrap_or(self.data.len())
    }

    fn move_to(&mut self, position: usize) {
        (self.offset, self.position) = (self.offset_of(position), position);
    }

    /// The offset after the next `limit` characters.
    fn end_within(&self, limit: Option<usize>) -> usize {
        limit.map_or(self.data.len(), |limit| self.offset_of(self.position.saturating_add(limit)))
    }

    /// Reads up to the offset `end`.
    fn take(&mut self, end: usize) -> Value {
        let text = Value::from(as_text(&self.data[self.offset..end]));
        (self.offset, self.position) = (end, self.position + super::length(&text));
        text
    }

    /// A gap between the end and the position is filled with null characters.
    fn write(&mut self, text: &Text) -> Result<()> {
        let (count, gap) = (text.code_points().count(), self.position.saturating_sub(self.length));
        heap::reserve(&mut self.data, gap.saturating_add(text.len()))?;
        if self.position >= self.length {
            self.data.resize(self.data.len() + gap, 0);
            self.data.extend_from_slice(text.as_bytes());
            self.offset = self.data.len();
        } else {
            self.data.splice(self.offset..self.end_within(Some(count)), text.as_bytes().iter().copied());
            self.offset += text.len();
        }
        self.position += count;
        self.length = self.length.max(self.position);
        Ok(())
    }
}

#[derive(Trace)]
struct StringIo {
    /// It is `None` once closed.
    #[trace(skip)]
    contents: SharedRefCell<Option<Contents>>,
    #[trace(skip)]
    newline: Newline,
    assigned: Assigned,
}

fn closed() -> Error {
    Error::value("I/O operation on closed file")
}

impl StringIo {
    fn new(contents: Contents, newline: Newline) -> StringIo {
        StringIo { contents: Some(contents).into(), newline, assigned: Assigned::default() }
    }

    #[inline]
    fn change(&self) -> Result<RefMut<'_, Contents>> {
        RefMut::filter_map(self.contents.borrow_mut(), Option::as_mut).map_err(|_| closed())
    }

    fn look<T>(&self, look: impl FnOnce(&Contents) -> T) -> Result<T> {
        self.contents.borrow().as_ref().map(look).ok_or_else(closed)
    }

    /// What Python's base class checks, in its own words.
    fn check_open(&self) -> Result<()> {
        self.look(|_| ()).map_err(|_| Error::value("I/O operation on closed file."))
    }

    /// The length of the first line of `data`, if it ends there.
    fn line_length(&self, data: &[u8]) -> Option<usize> {
        match self.newline {
            Newline::Any => memchr2(b'\n', b'\r', data).map(|at| at + 1 + usize::from(data[at..].starts_with(b"\r\n"))),
            Newline::Translated | Newline::Only("\n") => memchr::memchr(b'\n', data).map(|at| at + 1),
            Newline::Only(ending) => memmem::find(data, ending.as_bytes()).map(|at| at + ending.len()),
        }
    }
}

fn string_io(OrNone(initial): OrNone<&Value>, newline: Option<&Value>) -> Result<Value> {
    let text_of = |name: &str, value: &Value| match foreign::plain_text(value).as_text() {
        Some(text) => Ok(text.to_owned()),
        None => Err(Error::type_error(format!("{name} must be str or None, not {}", type_name(value)))),
    };
    let newline = match newline {
        None => Newline::Only("\n"),
        Some(given) if given.is_none() => Newline::Translated,
        Some(given) => match Newline::parse(Some(&text_of("newline", given)?.escaped())) {
            Ok(newline) => newline,
            Err(_) => return Err(Error::value(concat_text!("illegal newline value: ", repr(given)?))),
        },
    };
    let file = StringIo::new(Contents::default(), newline);
    if let Some(initial) = initial {
        write(&file, initial).or_else(|error| text_of("initial_value", initial).and(Err(error)))?;
        file.change()?.move_to(0);
    }
    Ok(Value::object(file))
}

fn getvalue(file: &StringIo) -> Result<Value> {
    file.look(|contents| as_text(&contents.data).into())
}

fn read(file: &StringIo, OrNone(size): OrNone<i64>) -> Result<Value> {
    let mut contents = file.change()?;
    let end = contents.end_within(limit(size));
    Ok(contents.take(end))
}

fn readline(file: &StringIo, OrNone(size): OrNone<i64>) -> Result<Value> {
    let mut contents = file.change()?;
    let (start, end) = (contents.offset, contents.end_within(limit(size)));
    let end = file.line_length(&contents.data[start..end]).map_or(end, |length| start + length);
    Ok(contents.take(end))
}

fn readlines(file: &StringIo, OrNone(hint): OrNone<i64>) -> Result<Vec<Value>> {
    file.check_open()?;
    lines_within(file, limit(hint).filter(|&hint| hint > 0))
}

fn write(file: &StringIo, text: &Value) -> Result<usize> {
    let refuse = || Error::type_error(format!("string argument expected, got '{}'", type_name(text)));
    let string = foreign::plain_text(text).as_string().ok_or_else(refuse)?;
    let (text, mut contents) = (string.as_text(), file.change()?);
    if file.newline.is_universal() {
        contents.endings = contents.endings.and(text.as_bytes());
    }
    let stored: Cow<Text> =
        if file.newline == Newline::Translated { with_line_feeds(text) } else { file.newline.written(text) };
    if !stored.is_empty() {
        contents.write(&stored)?;
    }
    Ok(string.char_count())
}

fn writelines(file: &StringIo, lines: &Value) -> Result<()> {
    file.check_open()?;
    iter::for_each(lines, |line| write(file, &line).map(drop))
}

fn seek(file: &StringIo, position: i64, whence: Option<i64>) -> Result<usize> {
    let mut contents = file.change()?;
    let position = match (whence.unwrap_or(0), position) {
        (0, 0..) => position as usize,
        (0, _) => return Err(Error::value(format!("Negative seek position {position}"))),
        (1, 0) => contents.position,
        (2, 0) => contents.length,
        (1 | 2, _) => return Err(Error::new(&OS_ERROR, "Can't do nonzero cur-relative seeks")),
        (other, _) => return Err(Error::value(format!("Invalid whence ({other}, should be 0, 1 or 2)"))),
    };
    contents.move_to(position);
    Ok(position)
}

fn tell(file: &StringIo) -> Result<usize> {
    file.look(|contents| contents.position)
}

/// The position stays where it is.
fn truncate(file: &StringIo, OrNone(size): OrNone<i64>) -> Result<usize> {
    let contents = &mut *file.change()?;
    let size = match size {
        Some(size @ ..0) => return Err(Error::value(format!("Negative size value {size}"))),
        _ => limit(size).unwrap_or(contents.position),
    };
    let end = contents.offset_of(size);
    contents.data.truncate(end);
    (contents.length, contents.offset) = (contents.length.min(size), contents.offset.min(end));
    Ok(size)
}

fn flush(_: &StringIo) {}

fn close(file: &StringIo) {
    file.contents.take();
}

fn detach(_: &StringIo) -> Result<()> {
    Err(unsupported("detach"))
}

fn fileno(_: &StringIo) -> Result<()> {
    Err(unsupported("fileno"))
}

fn is_able(file: &StringIo) -> Result<bool> {
    file.look(|_| true)
}

fn isatty(file: &StringIo) -> Result<bool> {
    file.check_open().map(|()| false)
}

fn enter(file: Value) -> Result<Value> {
    file.downcast().map_or(Ok(()), StringIo::check_open)?;
    Ok(file)
}

fn exit(file: &StringIo, _details: Rest) {
    close(file);
}

fn copy(file: &StringIo) -> Result<Value> {
    let copy = StringIo::new(file.look(Contents::clone)?, file.newline);
    copy.assigned.copy_from(&file.assigned);
    Ok(Value::object(copy))
}

const ATTRIBUTES: [&str; 5] = ["closed", "encoding", "errors", "line_buffering", "newlines"];

impl Object for StringIo {
    fn type_name(&self) -> &str {
        "StringIO"
    }

    fn clear(&self) {
        self.assigned.clear();
    }

    fn write_repr(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<_io.StringIO", &address(this), ">"]);
        Ok(())
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        Ok(Some(readline(self, OrNone(None))?).filter(|line| super::length(line) > 0))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(match name.text() {
            "closed" => Ok(self.contents.borrow().is_none().into()),
            "encoding" | "errors" => Ok(Value::NONE),
            "line_buffering" => self.look(|_| false.into()),
            "newlines" => self.look(|contents| contents.endings.to_value()),
            _ => Ok(self.assigned.get(name)?),
        })
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        let is_own = ATTRIBUTES.contains(&name.text()) || METHODS.iter().any(|method| method.name == name.text());
        (!is_own).then(|| self.assigned.set(name, value.clone())).map(Ok)
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        ATTRIBUTES.into_iter().map(TextBuf::from).chain(self.assigned.names()).collect()
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        let put = |Contents { data, length, position, offset, endings }: &Contents| {
            to.put_bytes(data).put(&[*length, *position, *offset]).put(&endings.0).put(&self.newline.argument());
        };
        self.look(put).ok()?;
        Some(|from| {
            let (data, [length, position, offset]) = (from.take_bytes().to_vec(), from.take());
            let contents = Contents { data, length, position, offset, endings: Endings(from.take()) };
            Ok(Value::object(StringIo::new(contents, Newline::parse(from.take())?)))
        })
    }
}
