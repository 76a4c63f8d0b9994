//! Validates the pragmas of a file and turns them into its settings.
//!
//! A pragma holds for its whole file wherever it stands, and for one directive the last one wins.

use catnipc_abi::suggest::did_you_mean;
use catnipc_syntax::ast::{Pragma, Setting, SettingValue};
use catnipc_syntax::diagnostic::CODES;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::Span;

use crate::settings::{Inline, NdMode, Settings};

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
    for pragma in pragmas {
        diagnostics.extend(apply(pragma, &mut settings).map_or_else(|error| vec![error], |()| misspellings(pragma)));
    }
    settings
}

/// The language ignores an unknown option, warning or inlining hint, so one that is nearly right gets a warning.
fn misspellings(pragma: &Pragma) -> Vec<Diagnostic> {
    let mut words: Vec<(&str, Span, &[&str])> = Vec::new();
    for (option, setting) in &pragma.options {
        words.push((&option.text, option.span, &["enable", "function", "name"]));
        words.extend(text(setting).filter(|_| option.text == "name").map(|code| (code, setting.span, &CODES[..])));
    }
    if let [directive, value, ..] = &pragma.args[..]
        && let (Some("inline"), Some(hint)) = (text(directive), text(value))
    {
        words.push((hint, value.span, &["always", "auto", "never"]));
    }
    let unknown = words.into_iter().filter(|(word, _, known)| !known.contains(word));
    let warnings = unknown.filter_map(|(word, span, known)| {
        let hint = did_you_mean(word, known.iter().copied())?;
        Some(Diagnostic::warning("unknown-setting", format!("`{word}` means nothing to this pragma"), span, hint))
    });
    warnings.collect()
}

fn text(setting: &Setting) -> Option<&str> {
    match &setting.value {
        SettingValue::Str(text) => Some(text),
        _ => None,
    }
}

fn apply(pragma: &Pragma, settings: &mut Settings) -> Result<(), Diagnostic> {
    let directive = directive(&pragma.args[0])?;
    let Some(setting) = pragma.args.get(1) else {
        return Err(error(format!("pragma '{directive}' requires a value"), pragma.args[0].span, directive));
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
    let refuse = |message: String, hint| Diagnostic::error("CatnipSemanticError", message, setting.span, hint);
    let all = || format!("the directives are {}", DIRECTIVES.join(", "));
    match &setting.value {
        SettingValue::Str(name) if DIRECTIVES.contains(&name.as_str()) => Ok(name),
        SettingValue::Str(name) => Err(refuse(
            format!("Unknown pragma directive: '{name}'"),
            did_you_mean(name, DIRECTIVES).unwrap_or_else(all),
        )),
        _ => Err(refuse("a pragma directive must be a string".into(), all())),
    }
}

fn error(message: String, span: Span, directive: &str) -> Diagnostic {
    let example = match directive {
        "optimize" => "3",
        "warning" => r#"False, name="unused""#,
        "pure" => r#""area""#,
        "inline" => r#""never", function="area""#,
        "nd_mode" => "ND.thread",
        "nd_workers" | "nd_batch_size" => "4",
        _ => "True",
    };
    Diagnostic::error("CatnipPragmaError", message, span, format!("for example: `pragma(\"{directive}\", {example})`"))
}

/// The value, or an option, of a known directive.
#[derive(Clone, Copy)]
struct Value<'a> {
    directive: &'a str,
    setting: &'a Setting,
}

impl<'a> Value<'a> {
    fn requires(self, what: &str) -> Diagnostic {
        error(format!("pragma '{}' requires {what}", self.directive), self.setting.span, self.directive)
    }

    fn text(self) -> Option<&'a str> {
        text(self.setting)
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
        self.text().and_then(NdMode::named).ok_or_else(|| {
            let error = self.requires("ND.sequential, ND.thread or ND.process");
            let nearest = self.text().and_then(|text| did_you_mean(text, NdMode::ALL.map(NdMode::name)));
            Diagnostic { hint: nearest.unwrap_or(error.hint), ..error }
        })
    }
}
