//! `io.TextIOWrapper`: putting a text layer over a binary file, and changing its settings.

use catnipc_runtime::host::standard::tell_peer;
use catnipc_runtime::protocol::compare;
use catnipc_runtime::{Error, FromValue, OrNone, Place, Result, Value};

use super::mode::Mode;
use super::shared::Shared;
use super::source::{Source, ask};
use super::stream::{BUFFER_BYTES, Stream};
use super::text::{Newline, Settings, TextLayer};
use super::{File, Layer, TEXT_METHODS, standard, unsupported};
use crate::type_object::{TypeObject, constructor};

pub static TEXT_IO_WRAPPER: TypeObject = TypeObject::new(
    "_io.TextIOWrapper",
    constructor!(
        wrap as "TextIOWrapper"(; buffer, encoding, errors, newline, line_buffering, write_through)
        [changes(buffer), io, finalized, needs(&["read", "read1", "write", "flush", "close", "seek", "tell", "truncate", "readable", "writable", "seekable", "isatty", "fileno"])]
    ),
    |value| value.downcast::<File>().is_some_and(|file| file.text().is_some()),
)
.with_methods(TEXT_METHODS);

fn wrap(
    buffer: &Value,
    OrNone(encoding): OrNone<&str>,
    OrNone(errors): OrNone<&str>,
    OrNone(newline): OrNone<&str>,
    line_buffering: Option<bool>,
    write_through: Option<bool>,
) -> Result<Value> {
    let layer = Layer::of_text(Settings {
        is_line_buffered: line_buffering.unwrap_or(false),
        writes_through: write_through.unwrap_or(false),
        ..Settings::new(encoding, errors, Newline::parse(newline)?)
    })?;
    let mut file = match buffer.downcast::<File>().filter(|file| file.text().is_none()) {
        Some(binary) => {
            let mut stream = binary.stream()?;
            if matches!(binary.layer, Layer::Raw) {
                stream.chunk = BUFFER_BYTES;
            }
            File::new(binary.shared.clone(), binary.mode, layer).named(binary.name.clone())
        }
        None => {
            let is_able = |question| compare::truth(&ask(buffer, question, &[])?);
            let mode = Mode::able(is_able("readable")?, is_able("writable")?);
            File::new(Shared::new(Stream::new(Source::Object(buffer.clone()), BUFFER_BYTES, 0)), mode, layer)
        }
    };
    (*file.below.get_mut(), file.is_wrapper) = (Some(buffer.clone()), true);
    Ok(Value::object(file))
}

pub(super) fn reconfigure(
    file: &File,
    OrNone(encoding): OrNone<&str>,
    OrNone(errors): OrNone<&str>,
    newline: Option<&Value>,
    OrNone(line_buffering): OrNone<i64>,
    OrNone(write_through): OrNone<i64>,
) -> Result<()> {
    let cell = file.text().ok_or_else(|| Error::type_error("reconfigure() needs a text file"))?;
    let place = Place { function: "reconfigure", parameter: "newline" };
    let parse = |given: &Value| match given.is_none() {
        true => Ok(Newline::Translated),
        false => {
            Newline::parse(Some(<&str>::from_value(given, place).map_err(|_| place.mismatch("str or None", given))?))
        }
    };
    let newline = newline.map(parse).transpose()?;
    let mut stream = file.stream_for("flush of")?;
    let (old, is_reading) = (cell.borrow().settings.clone(), cell.borrow().is_reading.get());
    let changes_text = encoding.is_some() || errors.is_some() || newline.is_some();
    if changes_text && is_reading {
        return Err(unsupported("It is not possible to set the encoding or newline of stream after the first read"));
    }
    stream.flush()?;
    // A new encoding has the default error handler.
    let errors = errors.or(encoding.is_none().then_some(&*old.errors));
    let settings = Settings {
        is_line_buffered: line_buffering.map_or(old.is_line_buffered, |flag| flag != 0),
        writes_through: write_through.map_or(old.writes_through, |flag| flag != 0),
        ..Settings::new(encoding.or(Some(&old.encoding)), errors, newline.unwrap_or(old.newline))
    };
    if changes_text {
        cell.replace(TextLayer::new(settings)?);
    } else {
        cell.borrow_mut().settings = settings;
    }
    drop(stream);
    standard::note_change(file).map_or(Ok(()), tell_peer)
}
