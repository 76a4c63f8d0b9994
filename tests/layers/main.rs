//! Holds the source to the layers that `docs/architecture.md` describes.
//!
//! What only tests use is free of the layers: dev-dependencies, and items under `#[cfg(test)]`.

mod paths;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// Each crate's folder, with those of the crates that it may use. It may also use what those may use.
const CRATES: &[(&str, &[&str])] = &[
    ("runtime/abi", &[]),
    ("runtime/derive", &[]),
    ("runtime", &["runtime/abi", "runtime/derive"]),
    ("stdlib/builtins", &["runtime"]),
    ("stdlib/modules", &["stdlib/builtins"]),
    ("stdlib/python", &["stdlib/builtins"]),
    ("stdlib", &["stdlib/modules", "stdlib/python"]),
    ("compiler/syntax", &["runtime/abi"]),
    ("compiler/frontend", &["compiler/syntax"]),
    ("compiler", &["compiler/frontend", "runtime"]),
    ("compiler/vm", &["compiler"]),
    ("targets", &["compiler"]),
    ("", &["stdlib", "compiler/vm", "targets"]),
];

/// The folders of `runtime/src`, in the same form. A container prints and compares its items, hence the one circle.
const RUNTIME: &[(&str, &[&str])] = &[
    ("sys", &[]),
    ("core", &["sys"]),
    ("types", &["core", "protocol"]),
    ("protocol", &["core", "types"]),
    ("host", &["protocol"]),
    ("parallel", &["host"]),
    ("operations", &["parallel"]),
];

/// The folders of `compiler/src`. The parts of [`PASSES`] may use each other, but not in a circle.
const COMPILER: &[(&str, &[&str])] = &[
    ("ssa", &[]),
    ("analysis", &["ssa"]),
    ("lower", &["analysis"]),
    (PASSES, &["analysis"]),
    ("pipeline", &["lower", PASSES]),
];
const PASSES: &str = "opt";

/// The paths that may name `libc`.
const LIBC: &[&str] = &["runtime/src/sys/"];

/// The paths that may lift the workspace's ban on `unsafe`.
const UNSAFE: &[&str] = &[
    "runtime/abi/src/text/",
    "runtime/src/sys/",
    "runtime/src/core/",
    "runtime/src/operations/",
    // The two pools.
    "runtime/src/parallel/nd/threads.rs",
    "runtime/src/parallel/nd/process/",
    // The entry points and link units of executables.
    "stdlib/src/",
    // The C interface of Python, and the functions that Python calls.
    "stdlib/python/src/ffi/",
    "stdlib/python/src/extension.rs",
    "stdlib/python/src/lock_order.rs",
    "stdlib/python/src/twins.rs",
    "compiler/vm/src/frames.rs",
];

/// The text of each manifest and Rust source, by its path from the root of the workspace.
type Files = BTreeMap<String, String>;

fn workspace() -> Files {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let sources = ["Cargo.toml", "src", "compiler", "runtime", "stdlib", "targets"];
    let paths = sources.iter().flat_map(|name| WalkDir::new(root.join(name))).map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.ends_with("Cargo.toml") || path.extension() == Some("rs".as_ref()))
        .map(|path| (path.strip_prefix(root).unwrap().display().to_string(), fs::read_to_string(&path).unwrap()))
        .collect()
}

/// Whether `to` can be reached from `from` by one step or more.
fn reaches<'a, Next: IntoIterator<Item = &'a str>>(from: &'a str, to: &str, next: impl Fn(&'a str) -> Next) -> bool {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
    while let Some(node) = pending.pop() {
        pending.extend(next(node).into_iter().filter(|&node| seen.insert(node)));
    }
    seen.contains(to)
}

fn allows(table: &[(&str, &[&str])], user: &str, used: &str) -> bool {
    reaches(user, used, |node| table.iter().filter(move |row| row.0 == node).flat_map(|row| row.1.iter().copied()))
}

fn crate_faults(files: &Files) -> Vec<String> {
    let manifests = files.iter().filter_map(|(path, text)| {
        Some((path.strip_suffix("Cargo.toml")?.trim_end_matches('/'), text.parse::<toml::Table>().unwrap()))
    });
    let manifests: Vec<_> = manifests.collect();
    let folder_of = |name: &str| manifests.iter().find(|(_, it)| it["package"]["name"].as_str() == Some(name));
    let mut faults = Vec::new();
    for (folder, manifest) in &manifests {
        if !CRATES.iter().any(|row| row.0 == *folder) {
            faults.push(format!("the crate in {folder}/ is not in the table"));
        }
        if manifest.get("lints").and_then(|lints| lints.get("workspace")?.as_bool()) != Some(true) {
            faults.push(format!("the crate in {folder}/ does not take the workspace's lints"));
        }
        let per_target = manifest.get("target").and_then(toml::Value::as_table).into_iter().flat_map(|it| it.values());
        for section in per_target.filter_map(toml::Value::as_table).chain([manifest]) {
            let tables = ["dependencies", "build-dependencies"].map(|key| section.get(key)?.as_table());
            for (key, dependency) in tables.into_iter().flatten().flatten() {
                let name = dependency.get("package").and_then(toml::Value::as_str).unwrap_or(key);
                if let Some((used, _)) = folder_of(name)
                    && !allows(CRATES, folder, used)
                {
                    faults.push(format!("the crate in {folder}/ may not use {used}/"));
                }
            }
        }
    }
    faults
}

/// `source` is a crate's `src/` folder, and `table` has its layers.
fn folder_faults(files: &Files, source: &str, table: &[(&str, &[&str])]) -> Vec<String> {
    let files = files.iter().filter_map(|(path, text)| Some((path.strip_prefix(source)?, text.as_str())));
    let library = paths::Crate::read(files);
    let mut faults = BTreeSet::new();
    let mut between_passes = BTreeMap::new();
    for mention in library.mentions() {
        let (file, path) = (format!("{source}{}", mention.file), mention.target.join("::"));
        // The root only declares and re-exports.
        let Some(user) = mention.module.first() else { continue };
        let used = mention.target.first().map_or("lib.rs", String::as_str);
        if !table.iter().any(|row| row.0 == user) {
            faults.insert(format!("{source}{user} is not in the table"));
        } else if user != used && !allows(table, user, used) {
            faults.insert(format!("{file}: {user} may not use {path}"));
        } else if user == PASSES && used == PASSES {
            let part =
                |path: &[String]| path.get(..2).filter(|it| library.is_module(it)).unwrap_or(&path[..1]).join("/");
            between_passes.insert((part(mention.module), part(&mention.target)), (file, path));
        }
    }
    for ((user, used), (file, path)) in &between_passes {
        let next = |node| between_passes.keys().filter(move |edge| edge.0 == node).map(|edge| edge.1.as_str());
        if user != used && reaches(used, user, next) {
            faults.insert(format!("{file}: {user} uses {path}, which closes a circle"));
        }
    }
    faults.into_iter().collect()
}

fn confinement_faults(files: &Files) -> Vec<String> {
    let mut faults = Vec::new();
    for (path, text) in files.iter().filter(|(path, _)| path.ends_with(".rs")) {
        let is_in = |places: &[&str]| places.iter().any(|place| path.starts_with(place));
        let words = paths::identifiers(text);
        if !is_in(LIBC) && words.iter().any(|word| word == "libc") {
            faults.push(format!("{path} may not use libc"));
        }
        let lifts_ban = |pair: &[String]| pair[1] == "unsafe_code" && pair[0] != "forbid" && pair[0] != "deny";
        if !is_in(UNSAFE) && words.windows(2).any(lifts_ban) {
            faults.push(format!("{path} may not allow unsafe code"));
        }
    }
    faults
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn crates_use_only_those_below() {
    assert_none(&crate_faults(&workspace()));
}

#[test]
fn runtime_folders_use_only_those_below() {
    assert_none(&folder_faults(&workspace(), "runtime/src/", RUNTIME));
}

#[test]
fn compiler_folders_use_only_those_below() {
    assert_none(&folder_faults(&workspace(), "compiler/src/", COMPILER));
}

#[test]
fn libc_and_unsafe_stay_in_their_places() {
    assert_none(&confinement_faults(&workspace()));
}

/// The checks themselves, on made-up files.
mod self_test {
    use super::*;

    fn files(texts: &[(&str, &str)]) -> Files {
        texts.iter().map(|&(path, text)| (path.to_owned(), text.to_owned())).collect()
    }

    #[test]
    fn a_crate_that_uses_a_later_one_fails() {
        let manifest = |name: &str, rest: &str| format!("lints.workspace = true\npackage.name = '{name}'\n{rest}");
        let faults = |section: &str| {
            let (compiler, modules) = (manifest("compiler", section), manifest("modules", ""));
            let abi = manifest("abi", "");
            let manifests = [("compiler", &compiler), ("stdlib/modules", &modules), ("runtime/abi", &abi)];
            crate_faults(&manifests.map(|(folder, text)| (format!("{folder}/Cargo.toml"), text.clone())).into())
        };
        for section in [
            "[dependencies]\nmodules.workspace = true",
            "[build-dependencies]\nother = { package = 'modules' }",
            "[target.'cfg(unix)'.dependencies]\nmodules = '1'",
        ] {
            assert_eq!(faults(section), ["the crate in compiler/ may not use stdlib/modules/"], "{section}");
        }
        assert_none(&faults("[dependencies]\nabi = '1'\n[dev-dependencies]\nmodules = '1'"));
        assert_eq!(crate_faults(&files(&[("extra/Cargo.toml", "package.name = 'extra'")])).len(), 2);
    }

    fn faults_of_core(text: &str) -> Vec<String> {
        let files = files(&[
            ("lib.rs", "pub mod core; pub mod sys; pub mod types; pub use self::types::dict::Dict as Map;"),
            ("core/mod.rs", "mod value; #[cfg(test)] mod tests;"),
            ("core/tests.rs", "use crate::types::dict::Dict;"),
            ("core/value.rs", text),
            ("types/dict.rs", "use crate::core::value::Value; #[macro_export] macro_rules! dict { () => {} }"),
        ]);
        folder_faults(&files, "", RUNTIME)
    }

    #[test]
    fn a_later_folder_is_found_however_it_is_spelled() {
        for text in [
            "use crate::types::dict::Dict;",
            "use crate::{sys::stack, types::{dict::{self, Dict}}};",
            "use super::super::types::*;",
            "use crate::Map;",
            "fn f() { g(crate::types::dict::Dict::new()) }",
            "fn f() -> Option<crate::Map> { None }",
            "mod inner { use super::super::super::types::dict; }",
            "use crate as root; fn f() { root::types::dict::new() }",
            "macro_rules! m { () => { $crate::types::dict::new() } }",
            "fn f() { crate::dict!() }",
            "#[cfg(test)] use std::fmt; use crate::Map;",
        ] {
            let faults = faults_of_core(text);
            let is_expected = |fault: &String| fault.starts_with("core/value.rs: core may not use types");
            assert!(!faults.is_empty() && faults.iter().all(is_expected), "{text}: {faults:?}");
        }
    }

    #[test]
    fn earlier_folders_comments_and_tests_pass() {
        for text in [
            "use crate::sys::stack; use super::Other; pub(crate) fn f(&self) { self.types::<u8>() }",
            "/// See [`crate::types::dict`].\nconst TEXT: &str = \"crate::types\"; // crate::types",
            "#[cfg(test)] mod tests { use crate::types::dict::Dict; }",
        ] {
            assert_none(&faults_of_core(text));
        }
    }

    #[test]
    fn a_circle_of_passes_or_an_unknown_folder_fails() {
        let faults = |late: &str| {
            let files = files(&[
                ("opt/mod.rs", "mod calls; mod late; mod scalar; pub struct Context;"),
                ("opt/calls/inline.rs", "use crate::opt::scalar::fold; use crate::opt::Context;"),
                ("opt/scalar/fold.rs", "use crate::opt; fn f() { opt::late::fuse::run() }"),
                ("opt/late/fuse.rs", late),
            ]);
            folder_faults(&files, "", COMPILER)
        };
        assert_none(&faults("use crate::ssa::Function;"));
        assert_eq!(faults("use super::super::calls::inline;").len(), 3);
        assert_eq!(faults("use crate::lower::Builder;"), ["opt/late/fuse.rs: opt may not use lower::Builder"]);
        let extra = files(&[("extra.rs", "use crate::ssa::Function;")]);
        assert_eq!(folder_faults(&extra, "", COMPILER), ["extra is not in the table"]);
    }

    #[test]
    fn libc_and_unsafe_elsewhere_fail() {
        let text = "#![allow(dead_code, unsafe_code)]\nfn f() { unsafe { libc::abort() } }";
        assert_eq!(confinement_faults(&files(&[("runtime/src/types/dict.rs", text)])).len(), 2);
        assert_none(&confinement_faults(&files(&[
            ("runtime/src/sys/fork.rs", text),
            ("src/lib.rs", "#![forbid(unsafe_code)] // libc"),
        ])));
    }
}
