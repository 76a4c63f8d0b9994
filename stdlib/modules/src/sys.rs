//! `sys`: the program's arguments, environment and standard streams, and its exit.

use std::{env, thread};

use catnipc_builtins::arguments::ARGV;
use catnipc_builtins::file::standard::{assign, current, original};
use catnipc_builtins::filesystem::environment;
use catnipc_runtime::core::error::{Cause, Detail};
use catnipc_runtime::core::library::Variable;
use catnipc_runtime::host::standard::Standard;
use catnipc_runtime::protocol::text;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::number;
use catnipc_runtime::{Error, OrNone, Result, Text, TextBuf, Value, builtins, library_module, members};
use dashu_int::IBig;

macro_rules! stream {
    ($which:ident) => {
        Variable { get: || current(Standard::$which), set: Some(|file| assign(Standard::$which, file)) }
    };
}

library_module! {
    sys,
    functions: builtins![
        exit(; code) [program_state],
        get_int_max_str_digits() [program_state],
        set_int_max_str_digits(; maxdigits) [program_state],
    ],
    values: members![
        "PROTOCOL": value "rust",
        "argv": variable ARGV,
        "environ": value environment::with_variables(Dict::clone),
        "executable": value Value::from(Text::from_os(&env::current_exe().unwrap_or_default())),
        "version": value catnipc_builtins::LANGUAGE_VERSION,
        "platform": value env::consts::OS,
        "cpu_count": value thread::available_parallelism().map_or(1, usize::from),
        "stdin": variable stream!(Input),
        "stdout": variable stream!(Output),
        "stderr": variable stream!(Error),
        "__stdin__": variable Variable { get: || original(Standard::Input), set: None },
        "__stdout__": variable Variable { get: || original(Standard::Output), set: None },
        "__stderr__": variable Variable { get: || original(Standard::Error), set: None },
    ],
    is_rust: true,
}

/// A code that is not an integer is a message, shown once the program has ended.
fn exit(OrNone(code): OrNone<&Value>) -> Result<()> {
    let (status, message, code) = match code.map(|code| (code, number::as_ibig(code))) {
        None => (0, TextBuf::new(), Detail::None),
        Some((_, Some(number))) => {
            let status = u8::try_from(&number & IBig::from(u8::MAX)).unwrap_or_default();
            (status, TextBuf::new(), Detail::Int(i64::try_from(number).unwrap_or(status.into())))
        }
        Some((message, None)) => text::str(message).map(|message| (1, message.clone(), Detail::Text(message)))?,
    };
    Err(Error::with_cause(Cause::Exit(status), message).with_details([("code", code)]))
}

fn get_int_max_str_digits() -> usize {
    number::digit_limit::get()
}

fn set_int_max_str_digits(maxdigits: i64) -> Result<()> {
    number::digit_limit::set(maxdigits)
}
