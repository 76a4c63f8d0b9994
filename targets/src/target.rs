//! The systems that catnipc compiles for: one description each. The root `build.rs` reads this file too.

use std::fmt;

use target_lexicon::{Environment, OperatingSystem, Triple};

#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    /// The target triple, as Rust writes it.
    pub name: &'static str,
    /// The prefix of the GNU tools that build for the target on another system.
    pub tool_prefix: &'static str,
    /// The Debian package that holds those tools.
    pub cross_package: &'static str,
    /// The flag of the C compiler that links everything statically.
    pub static_flag: &'static str,
    /// The command that runs its executables on another system.
    pub emulator: &'static [&'static str],
}

pub static X86_64_LINUX: Target = Target {
    name: "x86_64-unknown-linux-gnu",
    tool_prefix: "x86_64-linux-gnu-",
    cross_package: "gcc-x86-64-linux-gnu",
    static_flag: "-static-pie",
    emulator: &["qemu-x86_64", "-L", "/usr/x86_64-linux-gnu"],
};

pub static AARCH64_LINUX: Target = Target {
    name: "aarch64-unknown-linux-gnu",
    tool_prefix: "aarch64-linux-gnu-",
    cross_package: "gcc-aarch64-linux-gnu",
    static_flag: "-static",
    emulator: &["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
};

impl Target {
    pub const ALL: [&Target; 2] = [&X86_64_LINUX, &AARCH64_LINUX];

    /// The system that this code runs on.
    pub fn host() -> Result<&'static Target, String> {
        Target::matching(&Triple::host())
            .ok_or_else(|| format!("catnipc cannot compile for this system; {}", Target::choices()))
    }

    /// Takes any spelling of a triple, or an architecture alone.
    pub fn named(name: &str) -> Result<&'static Target, String> {
        let target = name.parse().ok().and_then(|triple| Target::matching(&triple));
        target.ok_or_else(|| format!("unsupported target `{name}`; {}", Target::choices()))
    }

    pub fn triple(&self) -> Triple {
        self.name.parse().expect("each target is named by a valid triple")
    }

    pub fn is_host(&self) -> bool {
        Target::host() == Ok(self)
    }

    /// The name, on this system, of a GNU tool that builds for the target.
    pub fn tool(&self, tool: &str) -> String {
        format!("{}{tool}", if self.is_host() { "" } else { self.tool_prefix })
    }

    pub fn c_compiler(&self) -> String {
        self.tool(if self.is_host() { "cc" } else { "gcc" })
    }

    /// The parts that `wanted` leaves unknown match anything.
    fn matching(wanted: &Triple) -> Option<&'static Target> {
        Target::ALL.into_iter().find(|target| {
            let own = target.triple();
            own.architecture == wanted.architecture
                && [own.operating_system, OperatingSystem::Unknown].contains(&wanted.operating_system)
                && [own.environment, Environment::Unknown].contains(&wanted.environment)
        })
    }

    fn choices() -> String {
        format!("the targets are {}", Target::ALL.map(|target| target.name).join(" and "))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_has_several_spellings() {
        for name in ["aarch64-unknown-linux-gnu", "aarch64-linux-gnu", "aarch64", "arm64"] {
            assert_eq!(Target::named(name), Ok(&AARCH64_LINUX), "{name}");
        }
        assert_eq!(Target::named("x86_64-pc-linux-gnu"), Ok(&X86_64_LINUX));
    }

    #[test]
    fn other_systems_are_refused() {
        for name in ["x86_64-unknown-linux-musl", "aarch64-apple-darwin", "riscv64gc-unknown-linux-gnu", "", "cat"] {
            assert!(Target::named(name).is_err(), "{name}");
        }
    }
}
