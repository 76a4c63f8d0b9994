//! `contextlib`: small context managers.

use catnipc_builtins::globals::issubclass;
use catnipc_runtime::protocol::attribute;
use catnipc_runtime::{
    Args, Builtin, Name, Object, Rest, Result, Trace, Tuple, Value, builtins, library_module, serialize_data,
    serialize_fields,
};

library_module! {
    contextlib,
    functions: builtins![
        suppress(exceptions) [pure],
        nullcontext(; enter_result) [pure],
        closing(; thing) [needs(&["close"])],
    ],
    methods: &[("ContextManager", METHODS)],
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

fn suppress(Rest(classes): Rest) -> Value {
    Value::object(Manager { entered: Value::NONE, ending: Ending::Suppress(classes.to_vec()) })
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

fn exit(this: &Manager, raised: &Value, _: Rest) -> Result<bool> {
    match &this.ending {
        Ending::Close => {
            attribute::call_method(Name::of("close"), Args::new(std::slice::from_ref(&this.entered))).map(|_| false)
        }
        Ending::Suppress(classes) if !raised.is_none() => issubclass(raised, &Tuple::from_slice(classes)),
        Ending::Suppress(_) | Ending::Nothing => Ok(false),
    }
}

static METHODS: &[Builtin] = builtins![
    enter as "__enter__"(this) [pure],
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
