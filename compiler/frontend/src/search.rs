//! Finds the file that an import spec stands for.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) use catnipc_abi::import::Spec;
use catnipc_abi::suggest::nearest;
use serde::Deserialize;

/// All that the compiler knows of the disk.
pub trait FileSystem {
    /// If `path` is a file, its absolute path, which is the same however the file is reached.
    fn locate(&self, path: &Path) -> Option<PathBuf>;

    fn read(&self, path: &Path) -> io::Result<String>;

    /// The entries of a folder. Only suggestions depend on them.
    fn list(&self, _folder: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// The source file of a module.
pub(crate) struct Found {
    pub path: PathBuf,
    /// The names to which a package narrows its exports.
    pub include: Option<Vec<String>>,
}

pub(crate) enum SearchError {
    /// A package names an entry file that does not exist.
    MissingEntry(PathBuf),
    BadManifest {
        path: PathBuf,
        reason: String,
    },
}

pub(crate) struct Search<'a> {
    pub files: &'a dyn FileSystem,
    pub current_dir: &'a Path,
    pub search_path: &'a [PathBuf],
}

impl Search<'_> {
    /// Where a file in `folder` looks for `spec`.
    fn roots(&self, spec: Spec, folder: &Path) -> Vec<PathBuf> {
        if spec.is_relative() {
            folder.ancestors().nth(spec.dots() - 1).map(Path::to_owned).into_iter().collect()
        } else {
            let listed = self.search_path.iter().map(|root| self.current_dir.join(root));
            [folder.to_owned(), self.current_dir.to_owned()].into_iter().chain(listed).collect()
        }
    }

    /// The name of a module, other than `importer`, whose last segment is nearly that of `spec`.
    pub fn similar(&self, spec: Spec, folder: &Path, importer: Option<&Path>) -> Option<String> {
        let (parents, last) = spec.name.split_at(spec.name.rfind('.').map_or(0, |dot| dot + 1));
        let folders = self.roots(spec, folder).into_iter().map(|root| root.join(parents.replace('.', "/")));
        let entries: Vec<_> = folders.flat_map(|folder| self.files.list(&folder)).collect();
        let is_module = |path: &&PathBuf| match path.extension() {
            Some(extension) => extension == "cat" && Some(path.as_path()) != importer,
            None => self.files.list(path).contains(&path.join("lib.toml")),
        };
        fn stem(path: &Path) -> Option<&str> {
            path.file_stem()?.to_str()
        }
        let close = entries.iter().filter(|path| nearest(last, stem(path)).is_some());
        nearest(last, close.filter(is_module).filter_map(|path| stem(path))).map(|name| format!("{parents}{name}"))
    }

    /// Looks for `spec` on behalf of a file in `folder`.
    pub fn find(&self, spec: Spec, folder: &Path) -> Result<Option<Found>, SearchError> {
        for mut stem in self.roots(spec, folder) {
            stem.extend(spec.name.split('.'));
            if let Some(manifest) = self.files.locate(&stem.join("lib.toml")) {
                return self.package(&stem, manifest).map(Some);
            }
            if let Some(path) = self.files.locate(&stem.with_extension("cat")) {
                return Ok(Some(Found { path, include: None }));
            }
        }
        Ok(None)
    }

    pub fn has_python_file(&self, spec: Spec, folder: &Path) -> bool {
        let is_in =
            |root: &PathBuf| spec.python_files().iter().any(|file| self.files.locate(&root.join(file)).is_some());
        self.roots(spec, folder).iter().any(is_in)
    }

    fn package(&self, folder: &Path, path: PathBuf) -> Result<Found, SearchError> {
        let text = self.files.read(&path).map_err(|error| error.to_string());
        let manifest = text.and_then(|text| toml::from_str(&text).map_err(|error| error.message().to_owned()));
        let Manifest { lib } = manifest.map_err(|reason| SearchError::BadManifest { path, reason })?;
        let entry = folder.join(lib.entry.as_deref().unwrap_or("main.cat"));
        let path = self.files.locate(&entry).ok_or(SearchError::MissingEntry(entry))?;
        Ok(Found { path, include: lib.exports.include })
    }
}

/// The keys of `lib.toml` that have an effect.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    lib: Lib,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Lib {
    entry: Option<String>,
    exports: Exports,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Exports {
    include: Option<Vec<String>>,
}
