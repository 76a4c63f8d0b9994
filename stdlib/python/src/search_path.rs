//! Where `.py` files are looked for. The main file stands for Python's script. A built program stands for its main
//! file, wherever it has been moved, so what lies beside it comes before what lay beside the sources.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use catnipc_abi::ids::ModuleId;
use catnipc_abi::import::{Refusal, Spec};
use catnipc_runtime::core::program::program;
use catnipc_runtime::{Result, Text, Value};

use super::{apply, interpreter};

/// The folder of the module for Python, if the program is one.
static MODULE_FOLDER: OnceLock<PathBuf> = OnceLock::new();

pub struct SearchPath {
    /// These come before the standard library, as the script's folder and `PYTHONPATH` do.
    pub first: Vec<PathBuf>,
    /// The folders of the imported files, which come after the standard library and before the installed packages.
    pub imported: Vec<PathBuf>,
    /// The current folder, for a program that has no main file. It comes last, so that it hides nothing.
    pub last: Vec<PathBuf>,
}

impl SearchPath {
    pub fn of_program() -> SearchPath {
        let listed = env::var_os("CATNIP_PATH").unwrap_or_default();
        let listed = env::split_paths(&listed).filter_map(|folder| std::path::absolute(folder).ok());
        let imported = (1..program().metadata.modules.len() as u32).map(ModuleId::from_u32).flat_map(folders_of);
        SearchPath {
            first: built_folder().into_iter().chain(source_folder(ModuleId::MAIN)).chain(listed).collect(),
            imported: imported.filter(|folder| folder.is_dir()).collect(),
            last: env::current_dir().into_iter().filter(|_| source_folder(ModuleId::MAIN).is_none()).collect(),
        }
    }

    pub fn all(&self) -> Vec<PathBuf> {
        [&self.first[..], &self.imported, &self.last].concat()
    }
}

/// Records where Python has found the program, and returns the folders to add after the host's own.
pub fn of_module(file: Option<&Path>) -> Vec<PathBuf> {
    if let Some(folder) = file.and_then(|file| Some(file.canonicalize().ok()?.parent()?.to_owned())) {
        MODULE_FOLDER.get_or_init(|| folder);
    }
    let modules = (0..program().metadata.modules.len() as u32).map(ModuleId::from_u32);
    // Only a program that imports from Python has recorded its sources.
    let has_source = |&module: &ModuleId| source_folder(module).is_some();
    modules.filter(has_source).flat_map(folders_of).filter(|folder| folder.is_dir()).collect()
}

/// The folder that a file had when it was compiled.
fn source_folder(module: ModuleId) -> Option<PathBuf> {
    Path::new(&program().metadata.modules[module].absolute_path.to_os().ok()?).parent().map(Path::to_owned)
}

/// The folder of what `catnipc build` has written.
fn built_folder() -> Option<PathBuf> {
    let metadata = &program().metadata;
    if metadata.python_module.is_some() {
        return MODULE_FOLDER.get().cloned();
    }
    Some(env::current_exe().ok().filter(|_| metadata.is_built)?.parent()?.to_owned())
}

/// Where a file's folder would be if the sources had moved with the built program, then where it was.
fn folders_of(module: ModuleId) -> Vec<PathBuf> {
    let Some(source) = source_folder(module) else {
        return built_folder().into_iter().chain(env::current_dir()).collect();
    };
    let moved = || {
        let (main, built) = (source_folder(ModuleId::MAIN)?, built_folder()?);
        let mut pairs = main.ancestors().zip(built.ancestors());
        pairs.find_map(|(was, is)| Some(is.join(source.strip_prefix(was).ok()?).components().collect()))
    };
    moved().into_iter().chain([source]).collect()
}

/// Imports the Python file that a relative spec stands for in `importer`.
pub fn import_relative(spec: &str, importer: ModuleId) -> Result<Value> {
    let (spec, folders) = (Spec::parse(spec)?, folders_of(importer));
    let roots: Vec<_> = folders.iter().filter_map(|folder| folder.ancestors().nth(spec.dots() - 1)).collect();
    for root in &roots {
        if let Some(file) = spec.python_files().into_iter().map(|file| root.join(file)).find(|file| file.is_file()) {
            interpreter::start(spec.text)?;
            return apply("import_file", &[root, &*file].map(|path| Value::from(&*Text::from_os(path))));
        }
    }
    let mut places: Vec<_> = roots.iter().map(|root| format!(" in {}", root.display())).collect();
    places.dedup();
    Err(Refusal::file_not_found(format!("no Python module named '{}'{}", spec.text, places.join(" or"))).into())
}
