//! The `catnipc` command.

#[cfg(not(feature = "visible-objects"))]
#[global_allocator]
static ALLOCATOR: catnipc_runtime::core::heap::Allocator<mimalloc::MiMalloc> =
    catnipc_runtime::core::heap::Allocator(mimalloc::MiMalloc);

fn main() -> std::process::ExitCode {
    catnipc::main()
}
