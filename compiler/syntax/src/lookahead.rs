//! The questions that the tagger asks about tokens further on.
//!
//! Each one skips nested brackets in one step and is asked once per bracket or statement, so that
//! tagging takes linear time.

use super::token::{RawLexeme, Token};

#[derive(Clone, Copy)]
pub struct Lookahead<'a> {
    pub text: &'a str,
    pub raw: &'a [RawLexeme],
}

impl<'a> Lookahead<'a> {
    pub fn token(self, at: usize) -> Option<Token> {
        self.raw.get(at).map(|raw| raw.lexeme.token)
    }

    pub fn is(self, at: usize, token: Token) -> bool {
        self.token(at) == Some(token)
    }

    /// The word at `at`, or `""` if something else is there.
    pub fn word(self, at: usize) -> &'a str {
        if self.is(at, Token::Name) { self.raw[at].lexeme.text(self.text) } else { "" }
    }

    /// The index after the token at `at`, or after its closing bracket.
    fn skip(self, at: usize) -> usize {
        self.raw[at].partner as usize + 1
    }

    /// The `=>` that makes a list of parameters of the `(` at `open`.
    fn lambda_arrow(self, open: usize) -> Option<usize> {
        let mut at = self.skip(open);
        if self.is(at, Token::Colon) {
            at = self.skip_type(at + 1)?;
        }
        self.is(at, Token::FatArrow).then_some(at)
    }

    fn skip_type(self, mut at: usize) -> Option<usize> {
        loop {
            match self.token(at)? {
                Token::LeftParen if self.is(self.skip(at), Token::Arrow) => at = self.skip(at) + 1,
                Token::Name => {
                    at = if self.is(at + 1, Token::LeftBracket) { self.skip(at + 1) } else { at + 1 };
                    if !self.is(at, Token::Pipe) {
                        return Some(at);
                    }
                    at += 1;
                }
                _ => return None,
            }
        }
    }

    pub fn starts_lambda(self, at: usize) -> bool {
        self.is(at, Token::LeftParen) && self.lambda_arrow(at).is_some()
    }

    /// The tokens directly within the bracket at `open`, without the result types of lambdas.
    fn children(self, open: usize) -> impl Iterator<Item = usize> {
        let close = self.raw[open].partner as usize;
        let next = move |&at: &usize| {
            let arrow = if self.is(at, Token::LeftParen) { self.lambda_arrow(at) } else { None };
            Some(arrow.unwrap_or_else(|| self.skip(at))).filter(|&next| next < close)
        };
        std::iter::successors(Some(open + 1).filter(|&first| first < close), next)
    }

    /// Whether `token` stands directly within the bracket at `open`.
    pub fn holds(self, open: usize, token: Token) -> bool {
        self.children(open).any(|at| self.is(at, token))
    }

    pub fn starts_dict(self, open: usize) -> bool {
        self.is(open + 1, Token::StarStar) || self.holds(open, Token::Colon)
    }

    /// Whether the `if` just after the `.[` at `open` has no block of its own.
    pub fn starts_filter(self, open: usize) -> bool {
        let is_keyword = |word| matches!(word, "if" | "elif" | "match" | "not") || Token::infix_keyword(word).is_some();
        let mut headers = 0;
        let mut bodies = 0;
        for at in self.children(open) {
            if matches!(self.word(at), "if" | "elif" | "match") && !self.is(at - 1, Token::Dot) {
                headers += 1;
            } else if self.is(at, Token::LeftBrace) {
                let follows_operand = self.raw[at - 1].lexeme.token.ends_operand()
                    && (!is_keyword(self.word(at - 1)) || self.is(at - 2, Token::Dot));
                bodies += usize::from(follows_operand);
            }
        }
        headers > bodies
    }

    /// Whether the token at `at` is the operator of the broadcast that it starts.
    pub fn is_broadcast_operator(self, at: usize) -> bool {
        let alone = self.is(at + 1, Token::RightBracket);
        match self.raw[at].lexeme.token {
            Token::Name => matches!(self.word(at), "and" | "or" | "abs") || (alone && self.word(at) == "not"),
            Token::Tilde => alone,
            // `~~(seed, f)` is a complete expression.
            Token::NdRecurse => {
                !self.is(at + 1, Token::LeftParen) || self.starts_lambda(at + 1) || !self.holds(at + 1, Token::Comma)
            }
            token => token.is_binary_symbol(),
        }
    }

    /// Whether `a, b =` or `(a) =` starts at `at`.
    pub fn starts_unpacking(self, mut at: usize) -> bool {
        let mut unpacks = false;
        loop {
            at += usize::from(self.is(at, Token::Star));
            match self.token(at) {
                Some(Token::Name) => {}
                Some(Token::LeftParen) => unpacks = true,
                token => return unpacks && token == Some(Token::Equals),
            }
            at = self.skip(at);
            if !self.is(at, Token::Comma) {
                return unpacks && self.is(at, Token::Equals);
            }
            unpacks = true;
            at += 1;
        }
    }

    /// Whether the token at `at` carries on the statement of the line before it.
    pub fn continues_statement(self, at: usize) -> bool {
        matches!(self.token(at), Some(Token::Dot | Token::DotBracket | Token::FatArrow))
            || matches!(self.word(at), "else" | "elif" | "except" | "finally")
    }
}
