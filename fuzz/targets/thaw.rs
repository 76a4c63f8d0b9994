//! Any bytes thaw to a value that can be printed and frozen again, or raise `RuntimeError`.
#![no_main]

use catnipc_abi::ids::ModuleId;
use catnipc_runtime::core::error::RUNTIME_ERROR;
use catnipc_runtime::core::program;
use catnipc_runtime::protocol::{call, text};
use catnipc_runtime::types::bytes;
use catnipc_runtime::{Args, Result, Value};
use catnipc_stdlib::LIBRARY;

fn builtin(name: &str, argument: Value) -> Result<Value> {
    call::call(&(LIBRARY.global)(name, ModuleId::MAIN).unwrap(), Args::new(&[argument]))
}

libfuzzer_sys::fuzz_target!(init: program::install_empty(&LIBRARY), |data: &[u8]| {
    match builtin("thaw", bytes::from_slice(data)) {
        Err(error) => assert!(error.is(&RUNTIME_ERROR), "{error}"),
        Ok(value) => {
            let _ = text::repr(&value);
            let frozen = builtin("freeze", value).unwrap();
            let again = builtin("freeze", builtin("thaw", frozen.clone()).unwrap()).unwrap();
            assert_eq!(bytes::as_bytes(&frozen), bytes::as_bytes(&again));
        }
    }
});
