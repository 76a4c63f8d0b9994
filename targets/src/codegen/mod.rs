//! From specialised SSA to an object file, through Cranelift.

mod arithmetic;
mod body;
mod calls;
mod dynamic;
mod emitter;
mod exits;
mod heap;
mod machine;
mod stubs;
mod symbols;
mod tables;

use std::fmt::Write;

use catnipc_compiler::ssa::Program;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, ir};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{Module, ModuleReloc};
use cranelift_object::{ObjectBuilder, ObjectModule};
use rayon::prelude::*;

use self::emitter::Emitter;
use self::symbols::{Routine, Symbols};
use crate::target::Target;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    #[default]
    Object,
    /// Cranelift's IR, as text.
    Clif,
    Asm,
}

#[derive(Clone, Debug, Default)]
pub struct CodegenOptions {
    /// A processor that Cranelift knows, or `native`. By default, the code runs on any.
    pub cpu: Option<String>,
    pub emit: Emit,
}

fn isa(target: &Target, cpu: Option<&str>, optimises: bool, verifies: bool) -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    let settings = [
        ("opt_level", if optimises { "speed" } else { "none" }),
        ("enable_verifier", if verifies { "true" } else { "false" }),
        ("is_pic", "true"),
        ("enable_pinned_reg", "true"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("log2_min_function_alignment", "5"),
        ("unwind_info", "false"),
        // Tail calls on x86-64 need it.
        ("preserve_frame_pointers", "true"),
    ];
    settings.into_iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;
    let mut builder = isa::lookup(target.triple()).map_err(|error| error.to_string())?;
    match cpu {
        Some("native") if target.is_host() => cranelift_native::infer_native_flags(&mut builder)?,
        Some("native") => return Err(format!("`--cpu native` means this machine, which is not {target}")),
        Some(name) => builder.enable(name).map_err(|_| format!("unknown processor `{name}` for {target}"))?,
        None => {}
    }
    builder.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
}

/// The machine code of one routine, or the text that was asked for.
struct Compiled {
    bytes: Vec<u8>,
    alignment: u64,
    relocations: Vec<ModuleReloc>,
    text: String,
}

fn compile(routine: Routine, symbols: &Symbols, isa: &dyn TargetIsa, emit: Emit) -> Result<Compiled, String> {
    let id = symbols.id(routine);
    let mut func =
        ir::Function::with_name_signature(ir::UserFuncName::user(0, id.as_u32()), symbols.signature(routine));
    let mut builder_context = FunctionBuilderContext::new();
    let mut emitter = Emitter::new(FunctionBuilder::new(&mut func, &mut builder_context), symbols);
    match routine {
        Routine::Body(function) => body::translate(&mut emitter, function, false),
        Routine::Twin(function) => body::translate(&mut emitter, function, true),
        stub => stubs::write(&mut emitter, stub),
    }
    emitter.finish(isa);

    let mut context = Context::for_function(func);
    context.set_disasm(emit == Emit::Asm);
    let name = symbols.name(routine);
    let mut text = if emit == Emit::Clif { format!("; {name}\n{}\n", context.func.display()) } else { String::new() };
    context
        .compile(isa, &mut ControlPlane::default())
        .map_err(|error| format!("cannot compile `{name}`: {:?}", error.inner))?;
    let code = context.compiled_code().expect("it has just been compiled");
    if let Some(assembly) = &code.vcode {
        let _ = writeln!(text, "{name}:\n{assembly}");
    }
    Ok(Compiled {
        bytes: code.code_buffer().to_vec(),
        alignment: u64::from(code.buffer.alignment).max(32),
        relocations: code
            .buffer
            .relocs()
            .iter()
            .map(|each| ModuleReloc::from_mach_reloc(each, &context.func, id))
            .collect(),
        text,
    })
}

/// Compiles a program that has been through [`catnipc_compiler::pipeline::specialize`].
pub fn emit(program: &Program, target: &Target, options: &CodegenOptions) -> Result<Vec<u8>, String> {
    let cpu = options.cpu.as_deref();
    let (optimising, plain) = (isa(target, cpu, true, program.verifies)?, isa(target, cpu, false, program.verifies)?);
    let builder = ObjectBuilder::new(optimising.clone(), "catnip", cranelift_module::default_libcall_names());
    let mut module = ObjectModule::new(builder.map_err(|error| error.to_string())?);
    let symbols = Symbols::declare(&mut module, program).map_err(|error| error.to_string())?;

    let compile = |&routine: &Routine| {
        // A twin is only calls into the runtime, on which Cranelift's optimiser would gain nothing.
        let isa = if matches!(routine, Routine::Twin(_)) { &plain } else { &optimising };
        compile(routine, &symbols, &**isa, options.emit)
    };
    let compiled: Vec<Compiled> = symbols.defined.par_iter().map(compile).collect::<Result<_, _>>()?;
    if options.emit != Emit::Object {
        return Ok(compiled.into_iter().flat_map(|each| each.text.into_bytes()).collect());
    }
    for (&routine, code) in symbols.defined.iter().zip(&compiled) {
        let defined = module.define_function_bytes(symbols.id(routine), code.alignment, &code.bytes, &code.relocations);
        defined.map_err(|error| error.to_string())?;
    }
    tables::define(&mut module, &symbols).map_err(|error| error.to_string())?;
    module.finish().emit().map_err(|error| error.to_string())
}
