//! The arguments of `import`. The compiler reads them when they are literals, and the builtin otherwise.

use crate::ids::ModuleId;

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

    /// The Python files that a relative spec may stand for, from the folder that its dots lead to.
    pub fn python_files(self) -> [String; 2] {
        let stem = self.name.replace('.', "/");
        [format!("{stem}/__init__.py"), format!("{stem}.py")]
    }

    /// Which modules that are not Catnip files the spec may name, when no such file was found for it. With no protocol,
    /// a relative spec leads to Python only if `has_python_file`, so that a misspelt one does not need Python.
    pub fn external(self, scope: Scope, has_python_file: impl FnOnce() -> bool) -> Result<Protocol> {
        let protocol = match scope.external {
            protocol if !self.is_relative() => protocol,
            Some(Protocol::Python) => Some(Protocol::Python),
            Some(Protocol::Any) if has_python_file() => Some(Protocol::Python),
            _ => None,
        };
        protocol.ok_or_else(|| Refusal::file_not_found(format!("no Catnip module named '{}'", self.text)))
    }
}

/// The name under which the runtime loads a module that is not a Catnip file. What a relative spec means depends on
/// its importer, whose number therefore follows it.
pub fn external_name(spec: &str, importer: ModuleId) -> String {
    if spec.starts_with('.') { format!("{spec}/{}", importer.as_u32()) } else { spec.to_owned() }
}

/// The spec and the importer, if an [`external_name`] is that of a relative spec.
pub fn relative_parts(name: &str) -> Option<(&str, ModuleId)> {
    let (spec, importer) = name.split_once('/')?;
    Some((spec, ModuleId::from_u32(importer.parse().ok()?)))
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
