//! The arguments of `import`. The compiler reads them when they are literals, and the builtin otherwise.

/// The exception that a bad import raises when it runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The name of a builtin exception class.
    pub class: &'static str,
    pub message: String,
}

impl Refusal {
    pub fn file_not_found(message: String) -> Refusal {
        Refusal { class: "FileNotFoundError", message }
    }

    pub fn module_not_found(spec: &str) -> Refusal {
        Refusal { class: "ModuleNotFoundError", message: format!("No module named '{spec}'") }
    }

    fn malformed(message: String) -> Refusal {
        Refusal { class: "RuntimeError", message }
    }
}

type Result<T> = std::result::Result<T, Refusal>;

/// The name of the builtin, which a program can also use as a value.
pub const BUILTIN: &str = "import";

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
            Err(Refusal::malformed(format!("invalid module spec '{text}': write a dotted name, not a path")))
        } else if name.split('.').any(str::is_empty) {
            Err(Refusal::malformed(format!("invalid module spec '{text}': a module name is missing")))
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
        let missing = || Refusal::file_not_found(format!("no Catnip module named '{}'", self.text));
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
    /// Whether it admits a library module, given whether the language defines that module as one in Rust.
    pub fn admits(self, is_rust: bool) -> bool {
        self != Protocol::Rust || is_rust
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
            Some(other) => {
                return Err(Refusal::malformed(format!("unknown protocol '{other}': use 'cat', 'rs' or 'py'")));
            }
        };
        Ok(Scope { admits_files, external })
    }
}

/// For each `name` or `name:alias`, the attribute that it selects and the global that receives it.
pub fn selections<'a>(names: &[&'a str], wild: bool) -> Result<Vec<(&'a str, &'a str)>> {
    if wild && !names.is_empty() {
        return Err(Refusal {
            class: "TypeError",
            message: "cannot combine selective names with wild=True".to_owned(),
        });
    }
    let select = |&text: &&'a str| match text.split_once(':').unwrap_or((text, text)) {
        ("", _) => Err(Refusal { class: "ValueError", message: format!("empty name in import spec '{text}'") }),
        (_, "") => Err(Refusal { class: "ValueError", message: format!("empty alias in import spec '{text}'") }),
        selection => Ok(selection),
    };
    names.iter().map(select).collect()
}
