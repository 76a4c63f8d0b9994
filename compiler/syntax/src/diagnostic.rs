//! Errors, warnings and hints as data, and their rendering for a terminal.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::source::{Position, Sources, Span};

/// What `pragma("warning", False, name=...)` can switch off.
pub const CODES: [&str; 24] = [
    "I103",
    "boolean-or",
    "dropped-argument",
    "empty-block",
    "f-string",
    "ignored-decorator",
    "increment",
    "leading-operator",
    "missing-attribute",
    "missing-member",
    "missing-module",
    "missing-return",
    "mutable-default",
    "python-import",
    "python-method",
    "raised-class",
    "self-import",
    "undefined",
    "unknown-exception",
    "unknown-setting",
    "unknown-type",
    "unreachable",
    "unused",
    "wrapped-iterable",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    /// Stops the build.
    Error,
    Warning,
    Hint,
}

/// What is wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// The language's name for the problem: `SyntaxError`, `E300`, `CatnipPragmaError`...
    pub code: &'static str,
    pub message: String,
    pub span: Span,
    pub hint: String,
}

/// In bytes.
const LONGEST_UNDERLINE: usize = 100;
/// How many bytes of its line are kept on each side of an underline.
const MARGIN: usize = 500;

impl Diagnostic {
    pub fn error(code: &'static str, message: impl Into<String>, span: Span, hint: impl Into<String>) -> Self {
        Self { severity: Severity::Error, code, message: message.into(), span, hint: hint.into() }
    }

    pub fn warning(code: &'static str, message: impl Into<String>, span: Span, hint: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message, span, hint) }
    }

    pub fn syntax_error(message: impl Into<String>, span: Span, hint: impl Into<String>) -> Self {
        Self::error("SyntaxError", message, span, hint)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The code and message, the place, the source line and the hint. Ends with a line break.
    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        let file = &sources[self.span.file];
        let Position { line, column } = file.position(self.span.start);
        let bytes = file.line_range(line);
        let start = (self.span.start as usize).min(bytes.end);
        let end = file.text.floor_char_boundary((self.span.end as usize).clamp(start, start + LONGEST_UNDERLINE));
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Hint => Level::INFO.with_name("hint"),
        };
        // The renderer cuts a line down to what surrounds the underline, but only after measuring all of it.
        let shown = file.text.floor_char_boundary(start.saturating_sub(MARGIN).max(bytes.start))
            ..file.text.floor_char_boundary((end + MARGIN).min(bytes.end));
        let underline = AnnotationKind::Primary.span(start - shown.start..end.min(shown.end) - shown.start);
        let snippet = Snippet::source(&file.text[shown.clone()]).line_start(line as usize).annotation(underline);
        let title = level.primary_title(format!("{}: {}", self.code, self.message));
        let group = title.element(snippet.path(&file.path)).element(Level::HELP.message(&self.hint));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        // It counts columns from the start of what it was given.
        let place = |column| format!("{}:{line}:{column}", file.path);
        let counted = column - file.position(shown.start as u32).column + 1;
        renderer.render(&[group]).replacen(&place(counted), &place(column), 1) + "\n"
    }
}
