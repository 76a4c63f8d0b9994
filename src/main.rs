//! The `catnipc` command.

#[cfg(not(feature = "visible-objects"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    catnipc::main()
}
