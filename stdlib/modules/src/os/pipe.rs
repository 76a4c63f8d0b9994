//! `popen`: a text file from or to a shell command.

use std::os::fd::OwnedFd;
use std::process::{Child, Stdio};

use catnipc_builtins::file;
use catnipc_builtins::filesystem::PathText;
use catnipc_runtime::core::heap;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::{attribute, iter};
use catnipc_runtime::{Args, Builtin, Error, Name, Object, Rest, Result, Text, Trace, Value, builtins};

use super::process::{exit_code, shell, wait_for};

#[derive(Trace)]
struct Pipe {
    file: Value,
    #[trace(skip)]
    child: SharedRefCell<Child>,
}

pub(super) fn popen(command: &Text, mode: Option<&str>) -> Result<Value> {
    let (mut command, mode) = (shell(&PathText::string(command))?, mode.unwrap_or("r"));
    let mut child = match mode {
        "r" => heap::with_descriptors(|| command.stdout(Stdio::piped()).spawn())?,
        "w" => heap::with_descriptors(|| command.stdin(Stdio::piped()).spawn())?,
        other => return Err(Error::value(format!("invalid mode '{other}'"))),
    };
    let end = child.stdout.take().map(OwnedFd::from).or(child.stdin.take().map(OwnedFd::from));
    let file = file::over_pipe(end.expect("one end was asked for"), mode)?;
    Ok(Value::object(Pipe { file, child: child.into() }))
}

/// Gives `None` for success, and else the exit code times 256.
fn close(pipe: &Pipe) -> Result<Option<i64>> {
    attribute::call_method(Name::of("close"), Args::new(std::slice::from_ref(&pipe.file)))?;
    let mut child = pipe.child.try_borrow_mut().map_err(|_| Error::runtime("the pipe is already being closed"))?;
    let code = exit_code(wait_for(&mut child)?);
    Ok(code.filter(|&code| code != 0).map(|code| i64::from(code) << 8))
}

fn enter(pipe: Value) -> Value {
    pipe
}

fn exit(pipe: &Pipe, _details: Rest) -> Result<()> {
    close(pipe).map(drop)
}

pub(super) static METHODS: &[Builtin] = builtins![
    close(pipe) [changes(pipe), io],
    enter as "__enter__"(pipe) [flow(Flow::Entered)],
    exit as "__exit__"(pipe, details) [changes(pipe), io],
];

impl Object for Pipe {
    fn type_name(&self) -> &str {
        "_wrap_close"
    }

    fn iterate(&self, _: &Value) -> Option<Result<Value>> {
        Some(iter::iterator(&self.file))
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(attribute::get(name, &self.file))
    }
}
