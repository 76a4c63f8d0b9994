//! The `catnipc` command.

#[cfg(not(feature = "visible-objects"))]
#[global_allocator]
static ALLOCATOR: catnipc::Allocator = catnipc::Allocator;

fn main() -> std::process::ExitCode {
    catnipc::main()
}
