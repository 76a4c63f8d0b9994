//! The bytecode VM. It runs SSA as it is before specialisation, on the same runtime as native code.
//!
//! SSA is translated to instructions on registers, in one pass. A register owns its value, and the
//! last use of a value releases it, so a dead register never holds an object: a result is written
//! without looking at what it replaces, and a return has nothing to clear.

mod bytecode;
mod calls;
mod dispatch;
mod display;
mod frames;
mod layout;
mod moves;
mod registers;
mod shortcuts;
mod translate;

use catnipc_runtime::image::Image;
use catnipc_runtime::module::LibraryModule;
use catnipc_runtime::program::Program;
use catnipc_runtime::{Name, attribute, run};
use catnipc_stdlib::type_object::TypeObject;

use self::frames::Loaded;
use crate::ssa;

/// Runs a program and gives its exit status. The caller is within [`run::on_large_stack`].
pub fn run(program: &ssa::Program, arguments: Vec<String>) -> u8 {
    install(program.tables.finished_image(), arguments);
    Loaded::install(translate::program(program));
    run::run_main(Loaded::release)
}

/// Making a library module's members needs a running program and leaves state behind, so it is done in an empty
/// program on a thread of its own.
fn in_empty_program<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let installed = || {
        install(Image::default(), Vec::new());
        work()
    };
    std::thread::scope(|scope| scope.spawn(installed).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The names of a library module's members.
pub(crate) fn library_members(module: &'static LibraryModule) -> Vec<&'static str> {
    in_empty_program(|| {
        let values = (module.values)().into_iter().map(|(name, _)| name);
        module.functions.iter().map(|function| function.name).chain(values).collect()
    })
}

/// The members of the type `kind` of a library module, if it is a type and `member` is not among them.
pub(crate) fn members_of_type_lacking(module: &'static LibraryModule, kind: &str, member: &str) -> Option<Vec<String>> {
    in_empty_program(|| {
        let (_, value) = (module.values)().into_iter().find(|&(name, _)| name == kind)?;
        TypeObject::from_value(&value)?;
        attribute::get(Name::of(member), &value).is_err().then(|| attribute::names(&value))
    })
}

fn install(image: Image, arguments: Vec<String>) {
    Program {
        image,
        library: &catnipc_stdlib::LIBRARY,
        modules: [catnipc_stdlib::modules::ALL, &[&catnipc_stdlib::python::MODULE]].concat(),
        arguments,
        invoke: frames::invoke,
        global: frames::global,
        entries: &[],
    }
    .install();
}

/// The text form of a program's bytecode.
pub fn disassemble(program: &ssa::Program) -> String {
    display::Listing { program, bytecode: &translate::program(program) }.to_string()
}
