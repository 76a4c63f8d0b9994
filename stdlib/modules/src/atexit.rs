//! `atexit`: functions that run when the program ends, the last one first.

use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::library::Yielded;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::host::{console, run, traceback};
use catnipc_runtime::protocol::{call, compare, text};
use catnipc_runtime::{Args, Error, Keywords, Name, Rest, Result, Value, builtins, library_module, program_local};

library_module! {
    atexit,
    functions: builtins![
        register(function, arguments; ; keywords) [program_state],
        unregister(function) [program_state],
        run_all as "_run_exitfuncs"() [program_state],
        clear as "_clear"() [program_state],
        count as "_ncallbacks"() [program_state],
    ],
    yields_to_python: Yielded::Module,
}

#[derive(Clone)]
struct Callback {
    function: Value,
    /// The last ones are the values of `keywords`.
    arguments: Vec<Value>,
    keywords: Vec<Name>,
}

program_local! {
    static CALLBACKS: SharedRefCell<Vec<Callback>> = {
        run::at_exit(run_all);
        release_at_exit(clear);
        SharedRefCell::default()
    };
}

/// Returns the function, so that it serves as a decorator.
fn register(function: Value, Rest(positional): Rest, keywords: Keywords) -> Result<Value> {
    if !call::is_callable(&function) {
        return Err(Error::type_error("the first argument must be callable"));
    }
    let (arguments, keywords) = ([positional, keywords.values].concat(), keywords.names.to_vec());
    CALLBACKS.borrow_mut().push(Callback { function: function.clone(), arguments, keywords });
    Ok(function)
}

fn unregister(function: &Value) -> Result<()> {
    CALLBACKS.write_barrier();
    // Comparing may run code that registers more.
    let known = CALLBACKS.borrow().clone();
    for callback in known {
        if compare::same_or_equal(&callback.function, function)? {
            CALLBACKS.borrow_mut().retain(|other| !other.function.is(&callback.function));
        }
    }
    Ok(())
}

/// As in Python, an error is reported and changes no exit status, and a function that is registered now never runs.
fn run_all() {
    CALLBACKS.write_barrier();
    let known = CALLBACKS.borrow().clone();
    for Callback { function, arguments, keywords } in known.into_iter().rev() {
        let is_registered = CALLBACKS.borrow().iter().any(|callback| callback.function.is(&function));
        if is_registered && let Err(error) = call::call(&function, Args::with_keywords(&arguments, &keywords)) {
            let shown = text::repr(&function).unwrap_or_default();
            let report = format!("Exception ignored in atexit callback {shown}:\n{}", traceback::render(&error));
            // With standard error closed, there is nowhere left to report the failure.
            let _ = console::write_error(report.as_bytes());
        }
    }
    clear();
}

fn clear() {
    drop(CALLBACKS.take());
}

fn count() -> usize {
    CALLBACKS.borrow().len()
}
