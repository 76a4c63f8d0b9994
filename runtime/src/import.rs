//! The arguments of `import`. The compiler reads them when they are literals, and the builtin otherwise.

use crate::error::FILE_NOT_FOUND_ERROR;
use crate::{Error, Result};

/// No program can write this keyword. Given it, the builtin returns a namespace of what its caller is to bind,
/// with the value of the call under [`RESULT_MEMBER`].
pub const BINDINGS_KEYWORD: &str = "<bindings>";
pub const RESULT_MEMBER: &str = "<result>";

/// A well-formed spec, such as `a.b` or `..c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spec<'a> {
    pub text: &'a str,
    /// What follows the leading dots.
    pub name: &'a str,
}

impl<'a> Spec<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let name = text.trim_start_matches('.');
        if name.contains(['/', '\\']) || name.ends_with(".cat") {
            Err(Error::runtime(format!("invalid module spec '{text}': write a dotted name, not a path")))
        } else if name.split('.').any(str::is_empty) {
            Err(Error::runtime(format!("invalid module spec '{text}': a module name is missing")))
        } else {
            Ok(Self { text, name })
        }
    }

    pub fn dots(self) -> usize {
        self.text.len() - self.name.len()
    }

    pub fn is_relative(self) -> bool {
        self.dots() > 0
    }

    /// Which modules that are not files the spec may name, when no file was found for it.
    pub fn external(self, scope: Scope) -> Result<Protocol> {
        let missing = || Error::new(&FILE_NOT_FOUND_ERROR, format!("no Catnip module named '{}'", self.text));
        scope.external.filter(|_| !self.is_relative()).ok_or_else(missing)
    }
}

/// Which modules that are not files an import admits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Protocol {
    Any,
    /// `protocol="rs"`.
    Rust,
    /// `protocol="py"`.
    Python,
}

impl Protocol {
    /// Whether it admits the library module of that name.
    pub fn admits(self, name: &str) -> bool {
        self != Protocol::Rust || matches!(name, "io" | "sys" | "http")
    }
}

/// Where the argument `protocol` lets an import look.
#[derive(Clone, Copy)]
pub struct Scope {
    pub admits_files: bool,
    external: Option<Protocol>,
}

impl Scope {
    pub fn parse(protocol: Option<&str>) -> Result<Scope> {
        let (admits_files, external) = match protocol {
            None => (true, Some(Protocol::Any)),
            Some("cat") => (true, None),
            Some("rs") => (false, Some(Protocol::Rust)),
            Some("py") => (false, Some(Protocol::Python)),
            Some(other) => return Err(Error::runtime(format!("unknown protocol '{other}': use 'cat', 'rs' or 'py'"))),
        };
        Ok(Scope { admits_files, external })
    }
}

/// For each `name` or `name:alias`, the attribute that it selects and the global that receives it.
pub fn selections<'a>(names: &[&'a str], wild: bool) -> Result<Vec<(&'a str, &'a str)>> {
    if wild && !names.is_empty() {
        return Err(Error::type_error("cannot combine selective names with wild=True"));
    }
    let select = |&text: &&'a str| match text.split_once(':').unwrap_or((text, text)) {
        ("", _) => Err(Error::value(format!("empty name in import spec '{text}'"))),
        (_, "") => Err(Error::value(format!("empty alias in import spec '{text}'"))),
        selection => Ok(selection),
    };
    names.iter().map(select).collect()
}
