//! Builds the static library that Catnip programs are linked against, and embeds it in `catnipc`.
//!
//! The host's is always built. That of another target is built when its C compiler and a Rust standard
//! library for it are installed, as `just setup-aarch64` does.

#[allow(dead_code)]
#[path = "targets/src/target.rs"]
mod target;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use target::Target;

/// Names an archive to embed for the host, in which case nothing is built.
const PREBUILT_VARIABLE: &str = "CATNIPC_PREBUILT_RUNTIME";
/// When it is set, a debug build embeds the host's archive as a release does.
const SHIPPED_VARIABLE: &str = "CATNIPC_SHIPPED_RUNTIME";
/// Where `just setup-aarch64` puts the source of Rust's standard library, when rustup cannot help.
const STD_SOURCE: &str = ".tools/rust-src/lib/rustlib/src/rust/library";
/// mimalloc's profiler and statistics would add to the size and the start-up time of every program.
const ALLOCATOR_OPTIONS: &str = "MI_PROFILE=0 MI_STATS=0 MI_SKIP_COLLECT_ON_EXIT=1";

fn main() {
    let out_dir = PathBuf::from(variable("OUT_DIR"));
    let sysroot = sysroot();
    println!("cargo::rustc-env=CATNIPC_SYSROOT={}", sysroot.display());
    println!("cargo::rerun-if-env-changed={PREBUILT_VARIABLE}");
    println!("cargo::rerun-if-env-changed={SHIPPED_VARIABLE}");

    let own_name = variable("TARGET");
    let archives = match env::var_os(PREBUILT_VARIABLE) {
        Some(path) => {
            let path = std::fs::canonicalize(path).unwrap_or_else(|error| panic!("{PREBUILT_VARIABLE}: {error}"));
            vec![(own_name.as_str(), path)]
        }
        None => build_all(&own_name, &sysroot, &out_dir),
    };
    let rows: String = archives.iter().map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),")).collect();
    std::fs::write(out_dir.join("runtimes.rs"), format!("&[{rows}]")).expect("OUT_DIR is writable");
}

fn build_all(own_name: &str, sysroot: &Path, out_dir: &Path) -> Vec<(&'static str, PathBuf)> {
    let rustlib = sysroot.join("lib/rustlib");
    let std_source = std::fs::canonicalize(STD_SOURCE).ok();
    // Cargo would run this script at every build if it were told to watch a missing file.
    let inputs = ["runtime", "stdlib", "Cargo.toml", "Cargo.lock"].map(PathBuf::from);
    for input in inputs.iter().chain([&rustlib.join("components")]).filter(|input| input.exists()) {
        println!("cargo::rerun-if-changed={}", input.display());
    }

    let mut archives = Vec::new();
    for target in Target::ALL {
        let has_std = rustlib.join(target.name).join("lib").is_dir();
        let std_source = std_source.as_deref().filter(|_| !has_std);
        if target.name == own_name {
            let archive =
                build(target, None, out_dir).unwrap_or_else(|| panic!("cannot build the runtime for {target}"));
            archives.push((target.name, archive));
        } else if !cfg!(feature = "visible-objects")
            && (has_std || std_source.is_some())
            && succeeds(Command::new(target.c_compiler()).arg("--version"))
        {
            match build(target, std_source, out_dir) {
                Some(archive) => archives.push((target.name, archive)),
                None => println!("cargo::warning=the runtime for {target} did not build; `cargo build -vv` shows why"),
            }
        }
    }
    archives
}

/// With `std_source`, the standard library is compiled too.
fn build(target: &Target, std_source: Option<&Path>, out_dir: &Path) -> Option<PathBuf> {
    let is_shipped = target.name == variable("TARGET") && env::var_os(SHIPPED_VARIABLE).is_some();
    let profile = if is_shipped || variable("PROFILE") == "release" { "runtime" } else { "runtime-dev" };
    // A folder of its own, since the cargo that runs this script holds the lock on the usual one.
    let folder = out_dir.join(if std_source.is_some() { "runtime-and-std" } else { "runtime" });
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["rustc", "--locked", "--package", "catnipc-stdlib", "--lib", "--crate-type", "staticlib"]);
    cargo.args(["--features", "executable", "--profile", profile, "--target", target.name]);
    cargo.arg("--target-dir").arg(&folder).env("CARGO_BUILD_BUILD_DIR", &folder);
    // Lints, and flags that tune catnipc for this machine, are not for users' programs.
    for name in ["RUSTC_WORKSPACE_WRAPPER", "RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"] {
        cargo.env_remove(name);
    }
    cargo.env("MIMALLOC_DEFINES", ALLOCATOR_OPTIONS);
    if cfg!(feature = "visible-objects") {
        cargo.args(["--features", "visible-objects"]);
    }
    if let Some(source) = std_source {
        cargo.arg("-Zbuild-std=std,panic_abort");
        cargo.env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", source);
    }
    cargo.status().ok().filter(|status| status.success())?;
    Some(shrink(target, folder.join(target.name).join(profile).join("libcatnipc_stdlib.a")))
}

/// Drops the debugging information and the bitcode, which are most of an archive, if `objcopy` is there.
fn shrink(target: &Target, archive: PathBuf) -> PathBuf {
    let small = archive.with_file_name("libcatnip.a");
    let mut objcopy = Command::new(target.tool("objcopy"));
    objcopy.args(["--enable-deterministic-archives", "--strip-debug", "-R", ".llvmbc", "-R", ".llvmcmd"]);
    if succeeds(objcopy.args([&archive, &small])) { small } else { archive }
}

fn sysroot() -> PathBuf {
    let printed = Command::new(variable("RUSTC")).args(["--print", "sysroot"]).output().expect("rustc runs");
    String::from_utf8_lossy(&printed.stdout).trim().into()
}

fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}
