//! `contextlib`: small context managers.

use catnipc_builtins::file::standard;
use catnipc_builtins::globals::issubclass;
use catnipc_runtime::core::context::check_stack;
use catnipc_runtime::core::delegation;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::host::standard::Standard;
use catnipc_runtime::protocol::attribute;
use catnipc_runtime::types::exception;
use catnipc_runtime::types::structs::StructType;
use catnipc_runtime::{
    Args, Builtin, Error, Name, Object, Rest, Result, Trace, Value, builtins, library_module, serialize_data,
    serialize_fields,
};

library_module! {
    contextlib,
    functions: builtins![
        suppress(exceptions) [pure],
        nullcontext(; enter_result) [pure],
        closing(; thing) [needs(&["close"])],
        redirect_stdout(; new_target) [replaces_stream(new_target)],
        redirect_stderr(; new_target) [replaces_stream(new_target)],
    ],
    methods: &[("ContextManager", METHODS), ("redirect_stdout", REDIRECT_METHODS)],
}

/// What a manager does when its block ends.
#[derive(Trace)]
enum Ending {
    Nothing,
    Close,
    Suppress(Vec<Value>),
}

serialize_data! { enum Ending { Nothing, Close, Suppress(classes) } }

#[derive(Trace)]
struct Manager {
    entered: Value,
    ending: Ending,
}

/// Only Python's own manager can tell its classes apart, since many share a name.
fn suppress(Rest(given): Rest) -> Result<Value> {
    let mut classes = Vec::new();
    flatten(given, &mut classes)?;
    classes.iter().try_for_each(delegation::decline_foreign)?;
    Ok(Value::object(Manager { entered: Value::NONE, ending: Ending::Suppress(classes) }))
}

fn flatten(given: &[Value], classes: &mut Vec<Value>) -> Result<()> {
    check_stack()?;
    for class in given {
        match class.as_tuple() {
            Some(nested) => flatten(nested, classes)?,
            None => classes.push(class.clone()),
        }
    }
    Ok(())
}

/// Whether a handler that names `class` would catch the exception for which `__exit__` has got `raised` and `object`.
fn catches(class: &Value, raised: &Value, object: Option<&Value>) -> Result<bool> {
    let of_struct = || class.downcast::<StructType>().map(|kind| kind.name.text());
    let name = exception::as_class(class).map(|class| class.name).or_else(of_struct);
    match name.zip(object.and_then(exception::cause_of)) {
        Some((name, cause)) => Ok(cause.is_caught_by(name)),
        None => issubclass(raised, class),
    }
}

fn nullcontext(entered: Option<Value>) -> Value {
    Value::object(Manager { entered: entered.unwrap_or_default(), ending: Ending::Nothing })
}

fn closing(entered: Value) -> Value {
    Value::object(Manager { entered, ending: Ending::Close })
}

fn enter(this: &Manager) -> Value {
    this.entered.clone()
}

fn exit(this: &Manager, raised: &Value, Rest(rest): Rest) -> Result<bool> {
    match &this.ending {
        Ending::Close => {
            attribute::call_method(Name::of("close"), Args::new(std::slice::from_ref(&this.entered))).map(|_| false)
        }
        Ending::Suppress(classes) if !raised.is_none() => {
            classes.iter().try_fold(false, |found, class| Ok(found || catches(class, raised, rest.first())?))
        }
        Ending::Suppress(_) | Ending::Nothing => Ok(false),
    }
}

static METHODS: &[Builtin] = builtins![
    enter as "__enter__"(this) [flow(Flow::Entered)],
    exit as "__exit__"(this, class, rest) [any_user_code],
];

impl Object for Manager {
    fn type_name(&self) -> &str {
        match self.ending {
            Ending::Nothing => "nullcontext",
            Ending::Close => "closing",
            Ending::Suppress(_) => "suppress",
        }
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    serialize_fields!(entered, ending);
}

#[derive(Trace)]
struct Redirect {
    #[trace(skip)]
    stream: Standard,
    target: Value,
    /// What the stream was before each block that has not ended. The same manager may be entered within itself.
    saved: SharedRefCell<Vec<Value>>,
}

fn redirect_stdout(target: Value) -> Value {
    Value::object(Redirect { stream: Standard::Output, target, saved: SharedRefCell::default() })
}

fn redirect_stderr(target: Value) -> Value {
    Value::object(Redirect { stream: Standard::Error, target, saved: SharedRefCell::default() })
}

fn redirect(this: &Redirect) -> Result<Value> {
    this.saved.write_barrier();
    let before = standard::current(this.stream)?;
    this.saved.borrow_mut().push(before);
    standard::assign(this.stream, &this.target).map(|()| this.target.clone())
}

fn restore(this: &Redirect, _: Rest) -> Result<()> {
    let before = this.saved.borrow_mut().pop();
    standard::assign(this.stream, &before.ok_or_else(|| Error::index("pop from empty list"))?)
}

static REDIRECT_METHODS: &[Builtin] = builtins![
    redirect as "__enter__"(this) [changes(this), program_state, flow(Flow::Entered)],
    restore as "__exit__"(this, rest) [changes(this), program_state],
];

impl Object for Redirect {
    fn type_name(&self) -> &str {
        if self.stream == Standard::Output { "redirect_stdout" } else { "redirect_stderr" }
    }

    fn clear(&self) {
        drop(self.saved.take());
    }

    fn methods(&self) -> &'static [Builtin] {
        REDIRECT_METHODS
    }
}
