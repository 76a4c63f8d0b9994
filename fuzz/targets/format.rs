//! Any text, as the spec of `format` or as the template of `str.format` or `%`, gives a string or an exception.
#![no_main]

use catnipc_runtime::core::program;
use catnipc_runtime::protocol::format;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::{bytes, complex, decimal};
use catnipc_runtime::{CodePoint, Text, TextBuf, Tuple, Value};

fn values() -> Vec<Value> {
    let numbers = [0, -1_234_567, 0x10_ffff, i64::MIN].map(Value::from).into_iter();
    let floats = [-0.0, 1234.5678, 1e300, 5e-324, f64::NAN, f64::INFINITY].map(Value::from);
    let decimals = ["0.00", "12345.675"].map(decimal::from_literal);
    let list = vec![Value::from("é"), Value::NONE].into();
    let others = [Value::TRUE, Value::NONE, "aé🐈".into(), bytes::from_slice(b"\xff"), complex::imaginary(-2.5), list];
    numbers.chain(floats).chain(decimals).chain(others).collect()
}

/// Such a width is honoured, which only takes time. A longer one has to be refused.
fn has_vast_width(text: &str) -> bool {
    text.split(|letter: char| !letter.is_numeric())
        .any(|digits| (5..14).contains(&digits.trim_start_matches('0').len()))
}

libfuzzer_sys::fuzz_target!(init: program::install_empty(&catnipc_stdlib::LIBRARY), |text: &str| {
    if has_vast_width(text) {
        return;
    }
    // `&str` holds no surrogate, so one character stands for it.
    let text = &*Text::new(text).replace('§', CodePoint::from(0xdc80));
    for value in values() {
        let _ = format::write_field(&value, text, &mut TextBuf::new());
        let positional = [value.clone(), Value::from(7_i64), value.clone()];
        let _ = format::fill_template(text, Some(&positional), &|_| Ok(value.clone()));
        let mapping = Dict::from_pairs([("a".into(), value.clone())].into_iter()).unwrap().into();
        for arguments in [Tuple::from_vec(vec![Value::from(-7_i64), value.clone()]), mapping, value] {
            let _ = format::percent(text, &arguments);
            let _ = format::percent_bytes(text.as_bytes(), &arguments);
        }
    }
});
