//! Validates the pragmas of a file and turns them into its settings.
//!
//! A pragma holds for its whole file wherever it stands, and for one directive the last one wins.

use crate::diagnostic::Diagnostic;
use crate::settings::{Inline, NdMode, Settings};
use crate::source::Span;
use crate::suggest::did_you_mean;
use crate::syntax::ast::{Pragma, Setting, SettingValue};

const DIRECTIVES: [&str; 12] = [
    "tco",
    "optimize",
    "jit",
    "cache",
    "debug",
    "warning",
    "pure",
    "inline",
    "nd_mode",
    "nd_workers",
    "nd_batch_size",
    "nd_memoize",
];

/// The settings that the pragmas of one file ask for. Each bad pragma is reported.
pub fn settings(mut pragmas: Vec<&Pragma>, diagnostics: &mut Vec<Diagnostic>) -> Settings {
    pragmas.sort_by_key(|pragma| pragma.args[0].span);
    let mut settings = Settings::default();
    diagnostics.extend(pragmas.into_iter().filter_map(|pragma| apply(pragma, &mut settings).err()));
    settings
}

fn apply(pragma: &Pragma, settings: &mut Settings) -> Result<(), Diagnostic> {
    let directive = directive(&pragma.args[0])?;
    let Some(setting) = pragma.args.get(1) else {
        return Err(error(format!("pragma '{directive}' requires a value"), pragma.args[0].span));
    };
    let value = Value { directive, setting };
    let option = |name: &str| {
        let (_, setting) = pragma.options.iter().rfind(|(option, _)| option.text == name)?;
        Some(Value { directive, setting })
    };
    match directive {
        "tco" => settings.tco = value.boolean()?,
        "optimize" => settings.optimize = value.level()?,
        "jit" if value.text() == Some("all") => settings.jit = true,
        "jit" => settings.jit = value.boolean().map_err(|_| value.requires("True, False or \"all\""))?,
        "cache" => settings.cache = value.boolean()?,
        "debug" => settings.debug = value.boolean()?,
        "warning" => match option("name") {
            Some(name) => settings.warnings.set(Some(name.name()?), value.boolean()?),
            None => settings.warnings.reset(value.boolean()?),
        },
        "pure" => {
            let enable = option("enable").map_or(Ok(true), Value::boolean)?;
            if let Some(function) = value.text() {
                settings.pure.set(Some(function), enable);
            }
        }
        "inline" => {
            let hint = match value.text() {
                Some("always") => Inline::Always,
                Some("never") => Inline::Never,
                _ => Inline::Auto,
            };
            settings.inline.set(option("function").map(Value::name).transpose()?, hint);
        }
        "nd_mode" => settings.nd_mode = value.nd_mode()?,
        "nd_workers" => settings.nd_workers = value.count()?,
        "nd_batch_size" => settings.nd_batch_size = value.count()?,
        "nd_memoize" => settings.nd_memoize = value.boolean()?,
        _ => unreachable!("`{directive}` is in DIRECTIVES"),
    }
    Ok(())
}

fn directive(setting: &Setting) -> Result<&str, Diagnostic> {
    let refuse = |message: String| Diagnostic::error("CatnipSemanticError", message, setting.span);
    let all = || format!("the directives are {}", DIRECTIVES.join(", "));
    match &setting.value {
        SettingValue::Str(name) if DIRECTIVES.contains(&name.as_str()) => Ok(name),
        SettingValue::Str(name) => Err(refuse(format!("Unknown pragma directive: '{name}'"))
            .with_hint(did_you_mean(name, DIRECTIVES).unwrap_or_else(all))),
        _ => Err(refuse("a pragma directive must be a string".into()).with_hint(all())),
    }
}

fn error(message: String, span: Span) -> Diagnostic {
    Diagnostic::error("CatnipPragmaError", message, span)
}

/// The value, or an option, of a known directive.
#[derive(Clone, Copy)]
struct Value<'a> {
    directive: &'a str,
    setting: &'a Setting,
}

impl<'a> Value<'a> {
    fn requires(self, what: &str) -> Diagnostic {
        error(format!("pragma '{}' requires {what}", self.directive), self.setting.span)
    }

    fn text(self) -> Option<&'a str> {
        match &self.setting.value {
            SettingValue::Str(text) => Some(text),
            _ => None,
        }
    }

    fn name(self) -> Result<&'a str, Diagnostic> {
        self.text().ok_or_else(|| self.requires("a name in quotes"))
    }

    fn boolean(self) -> Result<bool, Diagnostic> {
        match self.setting.value {
            SettingValue::Bool(value) => Ok(value),
            _ => Err(self.requires("True or False")),
        }
    }

    /// A count too large to mean anything is as good as the largest.
    fn count(self) -> Result<u32, Diagnostic> {
        match &self.setting.value {
            SettingValue::Int(value) => Ok(u32::try_from(value).unwrap_or(u32::MAX)),
            _ => Err(self.requires("an integer, or 0 for automatic")),
        }
    }

    fn level(self) -> Result<u8, Diagnostic> {
        let level = self.count().ok().and_then(|level| u8::try_from(level).ok());
        level.filter(|&level| level <= Settings::MAX_LEVEL).ok_or_else(|| self.requires("an integer from 0 to 3"))
    }

    fn nd_mode(self) -> Result<NdMode, Diagnostic> {
        self.text().and_then(NdMode::named).ok_or_else(|| Diagnostic {
            hint: self.text().and_then(|text| did_you_mean(text, NdMode::ALL.map(NdMode::name))),
            ..self.requires("ND.sequential, ND.thread or ND.process")
        })
    }
}
