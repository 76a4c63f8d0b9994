//! Source text to a validated syntax tree.
//!
//! The `lexer` cuts the text into tokens and pairs the brackets. The `tagger` decides what the
//! context makes of each token, which leaves a language that `grammar.lalrpop` parses with one token
//! of lookahead. `build` and `declare` make the nodes, and `validate` checks the finished tree.

pub mod ast;
mod build;
mod declare;
pub mod diagnostic;
mod explain;
mod lexer;
mod literal;
mod lookahead;
pub mod parts;
mod print;
pub mod source;
mod tagger;
mod token;
mod unbalanced;
mod validate;
pub mod visit;

use lalrpop_util::{ParseError, lalrpop_mod};

use crate::diagnostic::Diagnostic;
use crate::source::{SourceFile, Span};

lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/grammar.rs"
);

/// How long a source file may be, in bytes.
pub const MAX_SOURCE_BYTES: usize = 32 << 20;

/// How deep brackets, blocks, functions and prefix operators may nest.
pub const MAX_NESTING: usize = 1_000;

/// How many operators or suffixes may apply one after the other, as in `a + b + c` or `a.b.c`.
pub const MAX_CHAIN: usize = 10_000;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Parses a file, or reports its first mistake.
pub fn parse(source: &SourceFile) -> Result<ast::File> {
    let tokens = tagger::tag(source, &lexer::lex(source)?);
    let stream = tokens.iter().map(|lexeme| Ok((lexeme.start, lexeme.token, lexeme.end)));
    let parsed = grammar::FileParser::new().parse(&build::Builder { source }, stream).map_err(|error| match error {
        ParseError::User { error } => error,
        ParseError::UnrecognizedToken { token: (start, token, _), expected } => {
            let at = tokens.iter().position(|lexeme| lexeme.start == start && lexeme.token == token);
            explain::unexpected(source, &tokens, at.unwrap_or(tokens.len()), &expected)
        }
        ParseError::UnrecognizedEof { expected, .. } => explain::unexpected(source, &tokens, tokens.len(), &expected),
        ParseError::ExtraToken { .. } | ParseError::InvalidToken { .. } => {
            unreachable!("the lexer is ours, and the grammar has no error recovery")
        }
    });
    let file = parsed.map_err(|error| explain::run_on_line(source, &tokens, error.span).unwrap_or(error))?;
    validate::validate(&file)?;
    Ok(file)
}

fn refuse<T>(message: impl Into<String>, span: Span, hint: impl Into<String>) -> Result<T> {
    Err(Diagnostic::syntax_error(message, span, hint))
}

fn nested_too_deeply<T>(limit: usize, what: &str, span: Span) -> Result<T> {
    let message = format!("code is nested too deeply: the limit is {limit} {what}");
    refuse(message, span, "give the inner parts names of their own")
}
