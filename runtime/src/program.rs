//! The program that this thread is running: its image, its names and the way into its code.

use std::cell::Cell;
use std::sync::Mutex;

use dashu_int::IBig;
use foldhash::HashMap;

use crate::image::{Constant, Image};
use crate::module::LibraryModule;
use crate::threads::lock;
use crate::{Builtin, Closure, Items, Name, Names, Result, Value, bytes, complex, decimal};

/// Runs a closure on exactly its parameters, of which the missing ones are unset. It consumes the
/// closure and the values, and gives [`crate::layout::word::RAISED`] or the word of the result.
pub type Invoke = unsafe extern "C" fn(context: *const crate::context::Context, closure: u64, args: *const u64) -> u64;

/// What the runtime needs from the standard library, which depends on it.
pub struct Library {
    /// The builtin of a name, as the module with the given number sees it.
    pub global: fn(&str, u32) -> Option<Value>,
    /// The methods of a value that is not a struct instance.
    pub methods: fn(&Value) -> &'static [Builtin],
    /// An attribute that is not a method, such as `real`, of a number.
    pub attribute: fn(&Value, Name) -> Option<Result<Value>>,
}

pub struct Program {
    pub image: Image,
    pub library: &'static Library,
    /// The library modules that were linked in.
    pub modules: Vec<&'static LibraryModule>,
    /// `sys.argv`.
    pub arguments: Vec<String>,
    pub invoke: Invoke,
    /// The value of a global, which may be unset.
    pub global: fn(u32) -> Value,
    /// The address of each function's machine code; none on the VM.
    pub entries: &'static [usize],
}

/// The tables of a compiled program, as its `main` hands them to the runtime.
#[repr(C)]
pub struct Executable {
    pub image: *const u8,
    pub image_len: usize,
    pub constants: *mut Value,
    pub globals: *mut Value,
    pub entries: *const usize,
    pub modules: *const &'static LibraryModule,
    pub module_count: usize,
    /// The builtins and the tables of methods that were linked in. Only the library knows their type.
    pub parts: *const *const (),
    pub part_count: usize,
    pub invoke: Invoke,
}

/// A [`Program`] that has been started.
pub struct Running {
    program: Program,
    names: Names,
    /// The names that were first met at run time, as by `getattr`, in order and by text.
    late_names: Mutex<(Vec<&'static str>, HashMap<&'static str, Name>)>,
}

thread_local! {
    static RUNNING: Cell<Option<&'static Running>> = const { Cell::new(None) };
}

#[inline(always)]
pub fn program() -> &'static Running {
    try_program().expect("a program is running")
}

#[inline(always)]
pub(crate) fn try_program() -> Option<&'static Running> {
    RUNNING.get()
}

impl Program {
    /// Makes this the program of the current thread, for as long as the thread lasts.
    pub fn install(self) {
        let mut names = Names::default();
        self.image.names.iter().for_each(|text| _ = names.intern(text));
        RUNNING.set(Some(Box::leak(Box::new(Running { program: self, names, late_names: Mutex::default() }))));
    }
}

impl std::ops::Deref for Running {
    type Target = Program;

    #[inline(always)]
    fn deref(&self) -> &Program {
        &self.program
    }
}

impl Running {
    /// Makes this the program of another thread too.
    pub(crate) fn adopt(&'static self) {
        RUNNING.set(Some(self));
    }
    #[inline]
    pub(crate) fn entry(&self, function: u32) -> usize {
        self.entries.get(function as usize).copied().unwrap_or(0)
    }

    pub(crate) fn name_of(&self, text: &str) -> Name {
        self.names.find(text).unwrap_or_else(|| {
            let (texts, numbers) = &mut *lock(&self.late_names);
            numbers.get(text).copied().unwrap_or_else(|| {
                let name = Name((self.names.count() + texts.len()) as u32);
                let text = &*String::from(text).leak();
                texts.push(text);
                numbers.insert(text, name);
                name
            })
        })
    }

    #[inline]
    pub(crate) fn text_of(&'static self, name: Name) -> &'static str {
        match (name.0 as usize).checked_sub(self.names.count()) {
            None => self.names.text(name),
            Some(late) => lock(&self.late_names).0[late],
        }
    }
}

impl Constant {
    /// Makes the value. Only a function or a builtin needs a running program.
    pub fn to_value(&self) -> Value {
        match self {
            Constant::Int(bytes) => IBig::from_le_bytes(bytes).into(),
            Constant::Str(text) => text.as_str().into(),
            Constant::Bytes(data) => bytes::from_slice(data),
            Constant::Decimal(digits) => decimal::from_literal(digits),
            Constant::Imaginary(bits) => complex::imaginary(f64::from_bits(*bits)),
            Constant::Function(function) => Closure::constant(*function),
            Constant::Builtin { name, module } => (program().library.global)(name.text(), *module).unwrap_or_default(),
            &Constant::Member { module, name } => crate::module::import_library(module)
                .and_then(|namespace| crate::module::import_name(name, &namespace))
                .expect("the compiler found the member, and linked its module"),
            Constant::Ints(items) => Items::Ints(items.clone()).into(),
        }
    }
}

/// Installs a program with no code, for the unit tests of what needs names or a library.
pub fn install_empty(library: &'static Library) {
    extern "C" fn no_code(_: *const crate::context::Context, _: u64, _: *const u64) -> u64 {
        unreachable!("an empty program has no closure")
    }
    Program {
        image: Image::default(),
        library,
        modules: vec![],
        arguments: vec![],
        invoke: no_code,
        global: |_| Value::UNSET,
        entries: &[],
    }
    .install();
}
