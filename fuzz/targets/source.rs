//! Any text is refused with a message, or gets through every pass, with the verifier on, to bytecode.
#![no_main]

use std::io;
use std::path::{Path, PathBuf};

use catnipc_compiler::pipeline;
use catnipc_frontend::{FileSystem, Request, lint};
use catnipc_runtime::host::run::on_large_stack;

/// The input is both `main.cat` and `other.cat`, so that it has something to import.
struct TwoCopies<'a>(&'a str);

impl FileSystem for TwoCopies<'_> {
    fn locate(&self, path: &Path) -> Option<PathBuf> {
        ["/main.cat", "/other.cat"].into_iter().map(PathBuf::from).find(|file| file == path)
    }

    fn read(&self, _: &Path) -> io::Result<String> {
        Ok(self.0.to_owned())
    }
}

fn compile(text: &str) {
    let mut analysis = catnipc_frontend::analyze(Request {
        name: "main.cat",
        text,
        path: Some(Path::new("main.cat")),
        current_dir: Path::new("/"),
        search_path: &[],
        preludes: &[],
        // Level 3 runs every pass; the lower ones leave them more to trip on.
        overrides: ["0", "2", "3", "3"][text.len() % 4].parse().unwrap(),
        files: &TwoCopies(text),
        catalogue: catnipc_stdlib::catalogue(),
    });
    lint::run(&mut analysis);
    for diagnostic in &analysis.diagnostics {
        diagnostic.render(&analysis.sources, false);
    }
    if let Some(resolved) = analysis.program {
        let options = pipeline::Options { quiet: false, verify: true };
        let mut compilation = pipeline::Compilation::lower(resolved, &analysis.sources, &options);
        catnipc_vm::disassemble(&compilation.program);
        compilation.specialize();
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| on_large_stack(|| compile(text)));
