//! From specialised SSA to an object file, through Cranelift.

mod arithmetic;
mod body;
mod calls;
mod debug;
mod deopt;
mod dynamic;
mod emitter;
mod far_values;
mod free;
mod hash_tables;
mod heap;
mod jump_threading;
mod known_objects;
mod lists;
mod machine;
mod rotation;
mod stubs;
mod symbols;
mod tables;
mod text;
mod unsigned;
mod vector_loops;
mod watches;

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use catnipc_compiler::ssa::Program;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, ir};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{Module, ModuleReloc};
use cranelift_object::{ObjectBuilder, ObjectModule};
use rayon::prelude::*;

use self::debug::{Description, Origins, Places};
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
    /// Run Cranelift's verifier.
    pub verify: bool,
    /// A processor that Cranelift knows, or `native`. By default, the code runs on any.
    pub cpu: Option<String>,
    pub emit: Emit,
    /// Asks for debugging information, in which relative paths start from this folder.
    pub debug: Option<PathBuf>,
    pub progress: Arc<Progress>,
}

/// How far code generation is, for another thread to read.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicUsize,
    total: AtomicUsize,
}

impl Progress {
    /// The routines that have been compiled, and all of them.
    pub fn counts(&self) -> (usize, usize) {
        (self.done.load(Ordering::Relaxed), self.total.load(Ordering::Relaxed))
    }
}

fn isa(target: &Target, options: &CodegenOptions, optimises: bool, verifies: bool) -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    let settings = [
        ("opt_level", if optimises { "speed" } else { "none" }),
        ("enable_verifier", if verifies { "true" } else { "false" }),
        ("is_pic", "true"),
        ("enable_pinned_reg", "true"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("log2_min_function_alignment", "5"),
        ("unwind_info", if options.debug.is_some() { "true" } else { "false" }),
        // Tail calls on x86-64 need it.
        ("preserve_frame_pointers", "true"),
    ];
    settings.into_iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;
    let mut builder = isa::lookup(target.triple()).map_err(|error| error.to_string())?;
    match options.cpu.as_deref() {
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
    description: Description,
}

fn compile(
    routine: Routine,
    symbols: &Symbols,
    isa: &dyn TargetIsa,
    options: &CodegenOptions,
) -> Result<Compiled, String> {
    let emit = options.emit;
    let mut places = options.debug.is_some().then(Places::default);
    let id = symbols.id(routine);
    let mut func =
        ir::Function::with_name_signature(ir::UserFuncName::user(0, id.as_u32()), symbols.signature(routine));
    let mut builder_context = FunctionBuilderContext::new();
    let mut emitter = Emitter::new(FunctionBuilder::new(&mut func, &mut builder_context), symbols);
    match routine {
        Routine::Body(function) => body::translate(&mut emitter, function, false, places.as_mut()),
        Routine::Baseline(function) => body::translate(&mut emitter, function, true, places.as_mut()),
        stub => stubs::write(&mut emitter, stub),
    }
    emitter.finish(isa);
    if isa.flags().opt_level() != settings::OptLevel::None {
        jump_threading::run(&mut func);
    }
    let origins = places.map(|places| Origins::take(&mut func, &places));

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
    let describe = |origins: Origins| Description {
        rows: origins.rows(&context),
        frame: code.create_unwind_info(isa).ok().flatten(),
    };
    options.progress.done.fetch_add(1, Ordering::Relaxed);
    Ok(Compiled {
        description: origins.map(describe).unwrap_or_default(),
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

/// Compiles a program that has been through [`catnipc_compiler::pipeline::Compilation::specialize`].
pub fn emit(program: &Program, target: &Target, options: &CodegenOptions) -> Result<Vec<u8>, String> {
    let (optimising, plain) =
        (isa(target, options, true, options.verify)?, isa(target, options, false, options.verify)?);
    let builder = ObjectBuilder::new(optimising.clone(), "catnip", cranelift_module::default_libcall_names());
    let mut module = ObjectModule::new(builder.map_err(|error| error.to_string())?);
    let symbols = Symbols::declare(&mut module, program).map_err(|error| error.to_string())?;

    let compile = |&routine: &Routine| {
        let isa = match routine {
            // A baseline version is only calls into the runtime, on which Cranelift's optimiser would gain nothing.
            Routine::Baseline(_) => &plain,
            Routine::Body(function) if body::is_huge(&program.functions[function]) => &plain,
            _ => &optimising,
        };
        compile(routine, &symbols, &**isa, options)
    };
    options.progress.total.store(symbols.defined.len(), Ordering::Relaxed);
    let compiled: Vec<Compiled> = symbols.defined.par_iter().map(compile).collect::<Result<_, _>>()?;
    if options.emit != Emit::Object {
        return Ok(compiled.into_iter().flat_map(|each| each.text.into_bytes()).collect());
    }
    for (&routine, code) in symbols.defined.iter().zip(&compiled) {
        let defined = module.define_function_bytes(symbols.id(routine), code.alignment, &code.bytes, &code.relocations);
        defined.map_err(|error| error.to_string())?;
    }
    tables::define(&mut module, &symbols).map_err(|error| error.to_string())?;
    let mut product = module.finish();
    if let Some(folder) = &options.debug {
        debug::add(&mut product, &symbols, &compiled, &*optimising, folder)?;
    }
    product.emit().map_err(|error| error.to_string())
}
