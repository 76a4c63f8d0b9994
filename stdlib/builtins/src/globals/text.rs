//! The types `str`, `bytes` and `bytearray`, and the builtins that make or read text.

use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::{foreign, format, iter, text};
use catnipc_runtime::types::bytes::{self, ByteArray};
use catnipc_runtime::types::number::{self, Integer};
use catnipc_runtime::{Builtin, CodePoint, Error, Member, Result, TextBuf, Value, builtins, members};

use crate::buffer::Buffer;
use crate::methods::{self, Table};
use crate::type_object::{TypeObject, constructor};

pub(super) static FUNCTIONS: &[Builtin] = builtins![
    repr(obj) [returns(Type::STR)],
    ascii(obj) [pure],
    format(value, format_spec) [usually(Type::STR)],
    chr(i) [intrinsic(Intrinsic::Chr)],
    ord(c) [usually(Type::INT), intrinsic(Intrinsic::Ord)],
];

pub(super) static VALUES: &[Member] = members![
    "str": type STR,
    "bytes": type BYTES,
    "bytearray": type BYTEARRAY,
];

static STR: TypeObject = TypeObject::new(
    "str",
    constructor!(new_str as "str"(; object, encoding, errors) [returns(Type::STR), intrinsic(Intrinsic::Str)]),
    |value| value.as_string().is_some(),
)
.with_statics(methods::string::STATICS)
.with_method_table(Table::Str);

static BYTES: TypeObject = TypeObject::new(
    "bytes",
    constructor!(new_bytes as "bytes"(; source, encoding, errors) [usually(Type::BYTES)]),
    |value| bytes::as_bytes(value).is_some(),
)
.with_statics(methods::bytes::STATICS)
.with_method_table(Table::Bytes);

static BYTEARRAY: TypeObject = TypeObject::new(
    "bytearray",
    constructor!(new_bytearray as "bytearray"(; source, encoding, errors) [makes_container, usually(Type::BYTE_ARRAY)]),
    |value| value.downcast::<ByteArray>().is_some(),
)
.with_statics(methods::bytes::ARRAY_STATICS)
.with_method_table(Table::ByteArray);

fn new_str(object: Option<&Value>, encoding: Option<&str>, errors: Option<&str>) -> Result<Value> {
    let Some(object) = object else { return Ok("".into()) };
    if encoding.is_none() && errors.is_none() {
        return text::to_string(object);
    }
    match (Buffer::of(object)?, text::type_name(object)) {
        (Some(data), _) => methods::bytes::decode(data, encoding, errors),
        (None, "str") => Err(Error::type_error("decoding str is not supported")),
        (None, got) => Err(Error::type_error(format!("decoding to str: need a bytes-like object, {got} found"))),
    }
}

fn new_bytes(source: Option<&Value>, encoding: Option<&str>, errors: Option<&str>) -> Result<Value> {
    contents("bytes", source, encoding, errors).map(bytes::from_vec)
}

fn new_bytearray(source: Option<&Value>, encoding: Option<&str>, errors: Option<&str>) -> Result<Value> {
    contents("bytearray", source, encoding, errors).map(ByteArray::of)
}

/// The bytes that the constructor of the type `kind` makes of its arguments.
fn contents(kind: &str, source: Option<&Value>, encoding: Option<&str>, errors: Option<&str>) -> Result<Vec<u8>> {
    let source = source.map(foreign::plain_text);
    if let (Some(source), None, None) = (source, encoding, errors)
        && let Some(made) = foreign::apply(&format!("builtins.{kind}"), &[source])
    {
        return Ok(bytes::require(&made?)?.to_vec());
    }
    let refusal = match (source, source.and_then(Value::as_string)) {
        (_, Some(string)) if encoding.is_some() => return methods::string::encoded(string, encoding, errors),
        (_, Some(_)) => "string argument without an encoding".to_owned(),
        _ if encoding.is_some() => "encoding without a string argument".to_owned(),
        _ if errors.is_some() => "errors without a string argument".to_owned(),
        (None, _) => return Ok(Vec::new()),
        (Some(count), _) if Integer::of(count).is_some() => {
            let count = usize::try_from(number::to_i64(count)?).map_err(|_| Error::value("negative count"))?;
            return heap::check_size(count, 1).map(|()| vec![0; count]);
        }
        (Some(items), _) if iter::is_iterable(items) => {
            return bytes::collect(items, if kind == "bytes" { "bytes" } else { "byte" });
        }
        (Some(other), _) => format!("cannot convert '{}' object to {kind}", text::type_name(other)),
    };
    Err(Error::type_error(refusal))
}

fn repr(value: &Value) -> Result<Value> {
    text::build(|out| text::write_repr(value, out))
}

fn ascii(value: &Value) -> Result<TextBuf> {
    text::ascii(value)
}

fn format(value: &Value, spec: Option<&Value>) -> Result<Value> {
    spec.map_or_else(|| text::to_string(value), |spec| format::format_field(value, spec))
}

fn chr(code: &Value) -> Result<CodePoint> {
    let code = if code.plain().as_big().is_some() { -1 } else { number::to_i64(code)? };
    u32::try_from(code).ok().and_then(CodePoint::new).ok_or_else(|| Error::value("chr() arg not in range(0x110000)"))
}

fn ord(character: &Value) -> Result<u32> {
    let (length, first) = if let Some(string) = character.plain().as_string() {
        (string.char_count(), string.as_text().code_points().next().map(u32::from))
    } else if let Some(data) = bytes::data(character) {
        (data.len(), data.first().copied().map(u32::from))
    } else {
        let got = text::type_name(character);
        return Err(Error::type_error(format!("ord() expected string of length 1, but {got} found")));
    };
    let refuse = || Error::type_error(format!("ord() expected a character, but string of length {length} found"));
    first.filter(|_| length == 1).ok_or_else(refuse)
}
