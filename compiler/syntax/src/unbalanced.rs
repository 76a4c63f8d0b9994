//! Finds where a quote or a brace went missing. The lexer notices only much later, when the pairs run out.

use super::lexer::quote_len;
use super::token::{LiteralKind, RawLexeme, Token};
use crate::source::{SourceFile, Span};

/// The quote of the first string that seems to have run past the end of its line, up to the start of another.
pub fn runaway_string(source: &SourceFile, tokens: &[RawLexeme]) -> Option<Span> {
    let mut strings = tokens.iter().filter_map(|raw| match raw.lexeme.token {
        Token::Literal(LiteralKind::Str) => Some((raw.lexeme.start, raw.lexeme.end)),
        Token::FStringStart => Some((raw.lexeme.start + 1, tokens[raw.partner as usize].lexeme.end)),
        _ => None,
    });
    let (quote, _) = strings.find(|&(start, end)| {
        let (text, rest) = (&source.text[start as usize..end as usize], &source.text[end as usize..]);
        let is_one_quote = quote_len(text.as_bytes()) == 1;
        is_one_quote && text.contains('\n') && rest.starts_with(|next| !" \t\n)]},;:.[".contains(next))
    })?;
    Some(Span::new(source.id, quote, quote + 1))
}

/// The lines of the first `{` after `from` whose `}` starts a line that is less indented than its own, and of that `}`.
pub fn misaligned_braces(source: &SourceFile, tokens: &[RawLexeme], from: u32) -> Option<(u32, u32)> {
    let line = |raw: &RawLexeme| source.position(raw.lexeme.start).line;
    let indentation = |line| source.line(line).len() - source.line(line).trim_start().len();
    let openers = tokens.iter().filter(|raw| raw.lexeme.token == Token::LeftBrace && raw.lexeme.start > from);
    let pairs = openers.map(|opener| (opener, &tokens[opener.partner as usize]));
    pairs
        .filter(|(_, closer)| closer.lexeme.token == Token::RightBrace && closer.follows_line_break)
        .map(|(opener, closer)| (line(opener), line(closer)))
        .filter(|&(opened, closed)| indentation(closed) < indentation(opened))
        .min_by_key(|&(_, closed)| closed)
}
