//! `base64`: bases 16, 32, 64 and 85, with Python's leniency and messages.

use std::sync::LazyLock;

use catnipc_builtins::buffer::Buffer;
use catnipc_runtime::core::error::{ExceptionClass, VALUE_ERROR};
use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::{foreign, text};
use catnipc_runtime::types::bytes;
use catnipc_runtime::{Error, FromValue, OrNone, Place, Result, Value, builtins, library_module};
use data_encoding::{BASE32, BASE32HEX, BASE64, BASE64_NOPAD, BASE64URL, Encoding, HEXUPPER};

library_module! {
    base64,
    functions: builtins![
        b64encode(; s, altchars) [pure],
        b64decode(; s, altchars, validate) [pure],
        standard_b64encode(; s) [pure],
        standard_b64decode(; s) [pure],
        urlsafe_b64encode(; s) [pure],
        urlsafe_b64decode(; s) [pure],
        encodebytes(; s) [pure],
        decodebytes(; s) [pure],
        b32encode(; s) [pure],
        b32decode(; s, casefold, map01) [pure],
        b32hexencode(; s) [pure],
        b32hexdecode(; s, casefold) [pure],
        b16encode(; s) [pure],
        b16decode(; s, casefold) [pure],
        b85encode(; b, pad) [pure],
        b85decode(; b) [pure],
    ],
}

/// Python's `binascii.Error`.
static ERROR: ExceptionClass = ExceptionClass { name: "Error", parent: Some(&VALUE_ERROR) };

const BASE85: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// What a decoder takes: bytes, or a string of ASCII.
struct Encoded(Vec<u8>);

impl Encoded {
    /// It also makes sure of the room for what is decoded, which is shorter.
    fn of(data: &[u8]) -> Result<Encoded> {
        heap::check_size(data.len(), 2).map(|()| Encoded(data.to_vec()))
    }
}

impl FromValue<'_> for Encoded {
    fn from_value(value: &Value, _: Place) -> Result<Encoded> {
        match (foreign::plain_text(value).as_text(), Buffer::of(value)?) {
            (Some(text), _) if text.is_ascii() => Encoded::of(text.as_bytes()),
            (Some(_), _) => Err(Error::value("string argument should contain only ASCII characters")),
            (_, Some(data)) => Encoded::of(&data),
            _ => Err(Error::type_error(format!(
                "argument should be a bytes-like object or ASCII string, not '{}'",
                text::type_name(value)
            ))),
        }
    }
}

fn encode(encoding: &Encoding, data: &[u8]) -> Result<Value> {
    digits_of(encoding, data).map(bytes::from_vec)
}

fn digits_of(encoding: &Encoding, data: &[u8]) -> Result<Vec<u8>> {
    heap::check_size(encoding.encode_len(data.len()), 1).map(|()| encoding.encode(data).into_bytes())
}

/// `encoding` without padding, and indifferent to the spare bits of the last digit, as Python is.
fn lenient(encoding: &Encoding) -> Encoding {
    let mut specification = encoding.specification();
    (specification.padding, specification.check_trailing_bits) = (None, false);
    specification.encoding().expect("only checks were removed")
}

fn translate(data: &mut [u8], from: &[u8], to: &[u8]) -> Result<()> {
    if from.len() != to.len() {
        return Err(Error::value(format!("expected {} alternative characters", from.len().max(to.len()).min(2))));
    }
    for byte in data {
        *byte = from.iter().rposition(|old| old == byte).map_or(*byte, |at| to[at]);
    }
    Ok(())
}

fn b64encode(data: Buffer, OrNone(alternatives): OrNone<Buffer>) -> Result<Value> {
    let mut encoded = digits_of(&BASE64, &data)?;
    if let Some(alternatives) = alternatives {
        translate(&mut encoded, b"+/", &alternatives)?;
    }
    Ok(bytes::from_vec(encoded))
}

fn b64decode(
    Encoded(mut data): Encoded,
    OrNone(alternatives): OrNone<Encoded>,
    validate: Option<bool>,
) -> Result<Value> {
    static DIGITS: LazyLock<Encoding> = LazyLock::new(|| lenient(&BASE64_NOPAD));
    if let Some(Encoded(alternatives)) = alternatives {
        translate(&mut data, &alternatives, b"+/")?;
    }
    let digits = base64_digits(&data, validate == Some(true))?;
    drop(data);
    let decoded = DIGITS.decode(&digits);
    decoded.map(bytes::from_vec).map_err(|error| Error::new(&ERROR, error.to_string()))
}

/// The digits of `data`, if they are padded. Anything else is skipped, unless `is_strict` refuses it.
fn base64_digits(data: &[u8], is_strict: bool) -> Result<Vec<u8>> {
    let refuse = |message: &str| if is_strict { Err(Error::new(&ERROR, message)) } else { Ok(()) };
    let (mut digits, mut pads) = (Vec::with_capacity(data.len()), 0);
    for (at, &byte) in data.iter().enumerate() {
        let partial = digits.len() % 4;
        if byte == b'=' {
            pads += 1;
            match partial {
                1 if is_strict => break,
                2.. if partial + pads <= 4 => {}
                _ => refuse(if at == 0 { "Leading padding not allowed" } else { "Excess padding not allowed" })?,
            }
        } else if byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/') {
            match std::mem::take(&mut pads) {
                0 => {}
                pads if partial + pads == 4 => refuse("Excess data after padding")?,
                _ => refuse("Discontinuous padding not allowed")?,
            }
            digits.push(byte);
        } else {
            refuse("Only base64 data is allowed")?;
        }
    }
    match digits.len() {
        count if count % 4 == 1 => Err(Error::new(
            &ERROR,
            format!(
                "Invalid base64-encoded string: number of data characters ({count}) cannot be 1 more than a multiple of 4"
            ),
        )),
        count if count % 4 == 0 || count % 4 + pads >= 4 => Ok(digits),
        _ => Err(Error::new(&ERROR, "Incorrect padding")),
    }
}

fn standard_b64encode(data: Buffer) -> Result<Value> {
    encode(&BASE64, &data)
}

fn standard_b64decode(data: Encoded) -> Result<Value> {
    b64decode(data, OrNone(None), None)
}

fn urlsafe_b64encode(data: Buffer) -> Result<Value> {
    encode(&BASE64URL, &data)
}

fn urlsafe_b64decode(data: Encoded) -> Result<Value> {
    b64decode(data, OrNone(Some(Encoded(b"-_".into()))), None)
}

fn encodebytes(data: Buffer) -> Result<Value> {
    const BYTES_PER_LINE: usize = 57;
    let mut encoded = Vec::new();
    heap::reserve_exact(&mut encoded, BASE64.encode_len(data.len()) + data.len().div_ceil(BYTES_PER_LINE))?;
    encoded.extend(data.chunks(BYTES_PER_LINE).flat_map(|line| (BASE64.encode(line) + "\n").into_bytes()));
    Ok(bytes::from_vec(encoded))
}

fn decodebytes(data: Buffer) -> Result<Value> {
    standard_b64decode(Encoded::of(&data)?)
}

fn b32encode(data: Buffer) -> Result<Value> {
    encode(&BASE32, &data)
}

fn b32hexencode(data: Buffer) -> Result<Value> {
    encode(&BASE32HEX, &data)
}

fn b32decode(Encoded(mut data): Encoded, casefold: Option<bool>, OrNone(one): OrNone<Encoded>) -> Result<Value> {
    static DIGITS: LazyLock<Encoding> = LazyLock::new(|| lenient(&BASE32));
    if let Some(Encoded(one)) = one {
        translate(&mut data, b"01", &[b"O", &one[..]].concat())?;
    }
    decode_base32(&DIGITS, data, casefold)
}

fn b32hexdecode(Encoded(data): Encoded, casefold: Option<bool>) -> Result<Value> {
    static DIGITS: LazyLock<Encoding> = LazyLock::new(|| lenient(&BASE32HEX));
    decode_base32(&DIGITS, data, casefold)
}

fn decode_base32(encoding: &Encoding, mut data: Vec<u8>, casefold: Option<bool>) -> Result<Value> {
    let bad_padding = || Error::new(&ERROR, "Incorrect padding");
    if !data.len().is_multiple_of(8) {
        return Err(bad_padding());
    }
    if casefold == Some(true) {
        data.make_ascii_uppercase();
    }
    let pads = data.iter().rev().take_while(|&&byte| byte == b'=').count();
    let digits = &data[..data.len() - pads];
    if digits.iter().any(|&byte| encoding.interpret_byte(byte).is_symbol().is_none()) {
        return Err(Error::new(&ERROR, "Non-base32 digit found"));
    }
    encoding.decode(digits).ok().filter(|_| pads < 8).map(bytes::from_vec).ok_or_else(bad_padding)
}

fn b16encode(data: Buffer) -> Result<Value> {
    encode(&HEXUPPER, &data)
}

fn b16decode(Encoded(mut data): Encoded, casefold: Option<bool>) -> Result<Value> {
    if casefold == Some(true) {
        data.make_ascii_uppercase();
    }
    HEXUPPER.decode(&data).map(bytes::from_vec).map_err(|_| {
        let has_only_digits = data.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'F'));
        Error::new(&ERROR, if has_only_digits { "Odd-length string" } else { "Non-base16 digit found" })
    })
}

fn b85encode(data: Buffer, pad: Option<bool>) -> Result<Value> {
    let mut encoded = Vec::new();
    heap::reserve_exact(&mut encoded, 5 * data.len().div_ceil(4))?;
    for group in data.chunks(4) {
        let word = u32::from_be_bytes(std::array::from_fn(|at| group.get(at).copied().unwrap_or(0)));
        let digits = (0..5).rev().map(|place| BASE85[(word / 85_u32.pow(place) % 85) as usize]);
        encoded.extend(digits.take(if pad == Some(true) { 5 } else { group.len() + 1 }));
    }
    Ok(bytes::from_vec(encoded))
}

fn b85decode(Encoded(data): Encoded) -> Result<Value> {
    let mut decoded = Vec::with_capacity(4 * data.len().div_ceil(5));
    for start in (0..data.len()).step_by(5) {
        let mut word = 0;
        for at in start..start + 5 {
            let digit = data.get(at).map_or(Some(84), |byte| memchr::memchr(*byte, BASE85));
            word = word * 85 + digit.ok_or_else(|| Error::value(format!("bad base85 character at position {at}")))?;
        }
        let overflow = |_| Error::value(format!("base85 overflow in hunk starting at byte {start}"));
        decoded.extend(u32::try_from(word).map_err(overflow)?.to_be_bytes().iter().take(data.len() - start - 1));
    }
    Ok(bytes::from_vec(decoded))
}
