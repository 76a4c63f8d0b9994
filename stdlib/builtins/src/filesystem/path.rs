//! [`PathText`]: a path as an argument, and on its way to the system.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::ops::Deref;

use catnipc_runtime::core::error::ATTRIBUTE_ERROR;
use catnipc_runtime::protocol::{attribute, call, foreign, text};
use catnipc_runtime::types::bytes;
use catnipc_runtime::{Args, Error, FromValue, Name, Place, Result, Text, Trace, Value, concat_text};

/// An argument that is a string, bytes or a path object. Bytes are held as `os.fsdecode` gives them, so that one set of
/// functions serves both types.
#[derive(Clone, Trace)]
#[trace(skip)]
pub struct PathText<'a> {
    pub text: Cow<'a, Text>,
    /// Whether it was bytes, as what is made from it must be too.
    pub is_bytes: bool,
}

impl<'a> PathText<'a> {
    pub fn string(text: impl Into<Cow<'a, Text>>) -> PathText<'a> {
        PathText { text: text.into(), is_bytes: false }
    }

    /// `None` unless `value` is a string or bytes.
    pub fn of_plain(value: &'a Value) -> Option<PathText<'a>> {
        let value = foreign::plain_text(value);
        let of_bytes = || Some(PathText { text: Text::from_os_bytes(bytes::as_bytes(value)?), is_bytes: true });
        value.as_text().map(PathText::string).or_else(of_bytes)
    }

    /// `os.fspath`.
    pub fn of(value: &'a Value) -> Result<PathText<'a>> {
        if let Some(path) = PathText::of_plain(value) {
            return Ok(path);
        }
        let kind = text::type_name(value);
        let method =
            attribute::get(Name::of("__fspath__"), value).map_err(|error| match error.is(&ATTRIBUTE_ERROR) {
                true => Error::type_error(format!("expected str, bytes or os.PathLike object, not {kind}")),
                false => error,
            })?;
        let path = call::call(&method, Args::new(&[]))?;
        PathText::of_plain(&path).map(PathText::into_owned).ok_or_else(|| {
            let got = text::type_name(&path);
            Error::type_error(format!("expected {kind}.__fspath__() to return str or bytes, not {got}"))
        })
    }

    pub fn into_owned(self) -> PathText<'static> {
        PathText { text: self.text.into_owned().into(), is_bytes: self.is_bytes }
    }

    /// Another path of the same type.
    pub fn with<'b>(&self, text: impl Into<Cow<'b, Text>>) -> PathText<'b> {
        PathText { text: text.into(), is_bytes: self.is_bytes }
    }

    /// `text` as a value of this path's type. It is made of what paths of that type hold, and of names of the system.
    pub fn like(&self, text: &Text) -> Value {
        if !self.is_bytes {
            return text.into();
        }
        bytes::from_slice(text.to_os().expect("it was decoded from bytes").as_encoded_bytes())
    }

    pub fn to_value(&self) -> Value {
        self.like(self)
    }

    /// Refuses `other` unless it has the same type.
    pub fn check_same_type(&self, other: &PathText) -> Result<()> {
        if self.is_bytes != other.is_bytes {
            return Err(Error::type_error("Can't mix strings and bytes in path components"));
        }
        Ok(())
    }

    /// The path for a system call.
    pub fn to_system(&self) -> Result<Cow<'_, OsStr>> {
        let name = self.text.to_os()?;
        if self.contains('\0') { Err(Error::value("embedded null byte")) } else { Ok(name) }
    }

    /// What a system call gives for the path, or `None` if it fails or if no file can have that name.
    pub fn ask<T, E>(&self, call: impl FnOnce(&OsStr) -> std::result::Result<T, E>) -> Option<T> {
        call(&self.text.to_os().ok()?).ok()
    }
}

impl<'a> FromValue<'a> for PathText<'a> {
    fn from_value(value: &'a Value, _: Place) -> Result<PathText<'a>> {
        PathText::of(value)
    }
}

impl Deref for PathText<'_> {
    type Target = Text;

    fn deref(&self) -> &Text {
        &self.text
    }
}

/// Turns the outcome of a system call into Python's exception, which names the files.
pub trait Concerning<T>: Sized {
    fn concerning(self, path: &PathText) -> Result<T>;

    fn concerning_both(self, from: &PathText, to: &PathText) -> Result<T> {
        self.concerning(from).map_err(|error| {
            Error::with_cause(error.cause().clone(), concat_text![error.message(), format!(" -> {:?}", to.to_value())])
        })
    }
}

impl<T, E: Into<io::Error>> Concerning<T> for std::result::Result<T, E> {
    fn concerning(self, path: &PathText) -> Result<T> {
        self.map_err(|error| Error::os(&error.into(), Some(&path.to_value())))
    }
}
