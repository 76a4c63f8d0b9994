//! Compiles the text of a case.

use std::io;
use std::path::{Path, PathBuf};

use catnipc_compiler::pipeline::{Compilation, Options};
use catnipc_frontend::{FileSystem, Request, hir};
use catnipc_syntax::source::Sources;

pub const OPTIONS: Options = Options { quiet: true, verify: true };

struct NoFiles;

impl FileSystem for NoFiles {
    fn locate(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn read(&self, _: &Path) -> io::Result<String> {
        Err(io::ErrorKind::NotFound.into())
    }
}

pub fn resolve(text: &str, level: u8) -> (hir::Program, Sources) {
    let analysis = catnipc_frontend::analyze(Request {
        name: "main.cat",
        text,
        path: None,
        current_dir: Path::new("/"),
        search_path: &[],
        preludes: &[],
        overrides: format!("level:{level}").parse().unwrap(),
        files: &NoFiles,
        catalogue: catnipc_stdlib::catalogue(),
    });
    let errors: String = analysis.diagnostics.iter().map(|it| it.render(&analysis.sources, false)).collect();
    (analysis.program.expect(&errors), analysis.sources)
}

pub fn lower(text: &str, level: u8) -> Compilation {
    let (hir, sources) = resolve(text, level);
    Compilation::lower(hir, &sources, &OPTIONS)
}
