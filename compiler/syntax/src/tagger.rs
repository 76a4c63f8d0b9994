//! Decides what its context makes of each token: which words are keywords, which line breaks end a
//! statement, and what each bracket opens. One pass, with a frame for each open bracket.

use super::ast::CompareOp;
use super::lookahead::Lookahead;
use super::token::{Lexeme, RawLexeme, Token};
use crate::source::SourceFile;

/// The tokens for the parser. Mistakes pass through, for it to report.
pub fn tag(source: &SourceFile, raw: &[RawLexeme]) -> Vec<Lexeme> {
    let mut tagger = Tagger {
        ahead: Lookahead { text: &source.text, raw },
        at: 0,
        frame: Frame::new(Bracket::Block),
        outer: Vec::new(),
        tokens: Vec::with_capacity(raw.len() + raw.len() / 4),
    };
    while tagger.at < raw.len() {
        tagger.step();
    }
    tagger.tokens
}

/// What a pair of brackets holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bracket {
    /// Statements. The file is one too.
    Block,
    Expressions,
    /// Parameters, or the fields of a variant.
    Params,
    /// The body of a struct or trait.
    Members,
    /// The body of a union.
    Variants,
    Arms,
    Patterns,
    Types,
    /// Words that are never keywords: handlers, an enum's variants, the slots of a binder...
    Names,
}

/// What is being read within a bracket.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Expression,
    Pattern,
    Type,
    /// The name that a parameter, field, method or variant declares.
    Declaration,
    /// The variables of a `for` loop or of an unpacking.
    Binder,
    /// From `struct`, `trait`, `enum` or `union` to its body.
    Heading,
    Names,
}

struct Frame {
    bracket: Bracket,
    context: Context,
    /// The context that `=>` returns to, after a result type or a guard.
    after_arrow: Context,
    /// For each header that waits for its `{`, what the body will hold.
    headers: Vec<Bracket>,
    /// The index of the token after the latest list of parameters.
    after_params: Option<usize>,
}

impl Frame {
    fn new(bracket: Bracket) -> Self {
        let context = match bracket {
            Bracket::Block | Bracket::Expressions => Context::Expression,
            Bracket::Params | Bracket::Members | Bracket::Variants => Context::Declaration,
            Bracket::Arms | Bracket::Patterns => Context::Pattern,
            Bracket::Types => Context::Type,
            Bracket::Names => Context::Names,
        };
        Self { bracket, context, after_arrow: context, headers: Vec::new(), after_params: None }
    }

    fn declares(&self) -> bool {
        matches!(self.bracket, Bracket::Params | Bracket::Members | Bracket::Variants)
    }

    /// Whether a statement is being read, outside any header.
    fn in_statement(&self) -> bool {
        self.bracket == Bracket::Block && self.context == Context::Expression && self.headers.is_empty()
    }
}

struct Tagger<'a> {
    ahead: Lookahead<'a>,
    /// The index of the untagged token being read.
    at: usize,
    frame: Frame,
    outer: Vec<Frame>,
    tokens: Vec<Lexeme>,
}

impl Tagger<'_> {
    /// The start of the file counts as the start of a line.
    fn previous(&self) -> Token {
        self.tokens.last().map_or(Token::Newline, |lexeme| lexeme.token)
    }

    fn after_decorator(&self) -> bool {
        matches!(self.tokens[..], [.., Lexeme { token: Token::At, .. }, _])
    }

    fn at_statement_start(&self) -> bool {
        self.frame.in_statement() && matches!(self.previous(), Token::Newline | Token::Semicolon | Token::LeftBrace)
    }

    /// Adds a token that has no text.
    fn mark(&mut self, token: Token, offset: u32) {
        self.tokens.push(Lexeme { token, start: offset, end: offset });
    }

    fn step(&mut self) {
        let RawLexeme { lexeme, follows_line_break, .. } = self.ahead.raw[self.at];
        if follows_line_break && self.line_break_ends_statement() {
            self.mark(Token::Newline, self.ahead.raw[self.at - 1].lexeme.end);
        }
        if self.at_unpacking() {
            self.mark(Token::Unpack, lexeme.start);
            self.frame.context = Context::Binder;
        } else if matches!(self.previous(), Token::DotBracket | Token::Filter)
            && self.ahead.is_broadcast_operator(self.at)
        {
            self.mark(Token::Lead, lexeme.start);
        }
        let token = match lexeme.token {
            Token::Name => self.word(),
            token if token.opens_bracket() => self.open(token),
            token => token,
        };
        self.update_frame(token);
        self.tokens.push(Lexeme { token, start: lexeme.start, end: self.ahead.raw[self.at].lexeme.end });
        self.at += 1;
    }

    fn line_break_ends_statement(&self) -> bool {
        let previous = self.previous();
        let may_end = previous.ends_operand()
            || matches!(previous, Token::Return | Token::Raise | Token::Break | Token::Continue);
        may_end && self.frame.in_statement() && !self.after_decorator() && !self.ahead.continues_statement(self.at)
    }

    fn at_unpacking(&self) -> bool {
        let word = self.ahead.word(self.at);
        let at_target = if self.at_statement_start() {
            Token::statement_keyword(word).is_none()
        } else {
            self.frame.in_statement() && (self.previous() == Token::Equals || self.after_decorator())
        };
        at_target && Token::operand_keyword(word).is_none() && self.ahead.starts_unpacking(self.at)
    }

    fn word(&mut self) -> Token {
        let word = self.ahead.word(self.at);
        let previous = self.previous();
        if matches!(previous, Token::Dot | Token::At) {
            return Token::Name;
        }
        if previous.ends_operand() {
            if self.frame.context == Context::Expression
                && !self.after_decorator()
                && let Some(keyword) = self.infix_keyword(word)
            {
                return keyword;
            }
            // Members need no separator: a word after a complete type or default starts the next.
            if matches!(self.frame.bracket, Bracket::Members | Bracket::Variants) {
                self.frame.context = Context::Declaration;
            }
        }
        let keyword = match (self.frame.context, word) {
            (Context::Expression, _) => self.expression_keyword(word),
            (Context::Pattern, "if") if previous.ends_operand() => Some(Token::If),
            (Context::Pattern, "True" | "False" | "None") if previous != Token::Star => Token::operand_keyword(word),
            (Context::Binder, "in") if previous != Token::For && !self.frame.headers.is_empty() => Some(Token::In),
            (Context::Heading, "extends") if previous.ends_operand() => Some(Token::Extends),
            (Context::Heading, "implements") if previous.ends_operand() => Some(Token::Implements),
            (Context::Declaration, _) if previous == Token::Op => self.infix_keyword(word),
            (Context::Declaration, "op") if self.frame.bracket == Bracket::Members => Some(Token::Op),
            // Until its `)`, the first parameter of a lambda could be an expression.
            (Context::Declaration, _) if previous == Token::ParamsParen && self.in_lambda_params() => {
                Token::operand_keyword(word)
            }
            _ => None,
        };
        keyword.unwrap_or(Token::Name)
    }

    fn in_lambda_params(&self) -> bool {
        self.outer.last().is_some_and(|frame| frame.context == Context::Expression)
    }

    /// Takes both words of `not in` and `is not`.
    fn infix_keyword(&mut self, word: &str) -> Option<Token> {
        let op = match (word, self.ahead.word(self.at + 1)) {
            ("not", "in") => CompareOp::NotIn,
            ("is", "not") => CompareOp::IsNot,
            _ => return Token::infix_keyword(word),
        };
        self.at += 1;
        Some(Token::Compare(op))
    }

    fn expression_keyword(&self, word: &str) -> Option<Token> {
        match (self.previous(), word) {
            (Token::With, _) => None,
            (Token::Lead, "abs") => Some(Token::Abs),
            (Token::Lead, "and" | "or") => Token::infix_keyword(word),
            (Token::DotBracket, "if") if self.ahead.starts_filter(self.at - 1) => Some(Token::Filter),
            _ if self.at_statement_start() => Token::statement_keyword(word).or(Token::operand_keyword(word)),
            _ => Token::operand_keyword(word),
        }
    }

    fn open(&mut self, token: Token) -> Token {
        let (token, bracket) = match (token, self.frame.context) {
            (Token::LeftBrace, _) => self.open_brace(),
            (_, Context::Type) => (token, Bracket::Types),
            (_, Context::Binder | Context::Heading | Context::Names) => (token, Bracket::Names),
            (Token::LeftParen, _) => self.open_paren(),
            (Token::DotBracket, _) if self.ahead.holds(self.at, Token::Colon) => {
                (Token::SliceBracket, Bracket::Expressions)
            }
            _ => (token, Bracket::Expressions),
        };
        if token == Token::ParamsParen {
            self.frame.after_params = Some(self.ahead.raw[self.at].partner as usize + 1);
        }
        self.outer.push(std::mem::replace(&mut self.frame, Frame::new(bracket)));
        token
    }

    fn open_paren(&self) -> (Token, Bracket) {
        let previous = self.previous();
        match (self.frame.context, self.frame.bracket) {
            (Context::Pattern, _) => (Token::LeftParen, Bracket::Patterns),
            (Context::Declaration, Bracket::Members) => (Token::ParamsParen, Bracket::Params),
            (Context::Declaration, _) if !self.ahead.starts_lambda(self.at) => (Token::LeftParen, Bracket::Params),
            // In a guard, `=>` is the arm's own.
            (_, bracket) if bracket != Bracket::Arms && self.ahead.starts_lambda(self.at) => {
                (Token::ParamsParen, Bracket::Params)
            }
            _ if matches!(previous, Token::NdMap | Token::NdRecurse) && !self.after_broadcast_operator() => {
                (Token::NdParen, Bracket::Expressions)
            }
            _ => (Token::LeftParen, Bracket::Expressions),
        }
    }

    fn after_broadcast_operator(&self) -> bool {
        matches!(self.tokens[..], [.., Lexeme { token: Token::Lead, .. }, _])
    }

    fn open_brace(&mut self) -> (Token, Bracket) {
        let previous = self.previous();
        let bracket = match previous {
            Token::FatArrow | Token::Else | Token::Try | Token::Finally => Bracket::Block,
            Token::Except => Bracket::Names,
            _ if self.frame.context == Context::Pattern => Bracket::Names,
            // The bindings of `with` may end with a comma.
            _ if (previous.ends_operand() || previous == Token::Comma)
                && let Some(body) = self.frame.headers.pop() =>
            {
                self.frame.context = Context::Expression;
                body
            }
            _ if self.ahead.starts_dict(self.at) => return (Token::DictBrace, Bracket::Expressions),
            _ => Bracket::Block,
        };
        (Token::LeftBrace, bracket)
    }

    fn update_frame(&mut self, token: Token) {
        let frame = &mut self.frame;
        let mut header = |body, context| {
            frame.headers.push(body);
            context
        };
        let context = match token {
            Token::If if frame.context == Context::Pattern => Context::Expression,
            Token::If | Token::Elif | Token::While | Token::With => header(Bracket::Block, Context::Expression),
            Token::Match => header(Bracket::Arms, Context::Expression),
            Token::For => header(Bracket::Block, Context::Binder),
            Token::Struct | Token::Trait => header(Bracket::Members, Context::Heading),
            Token::Enum => header(Bracket::Names, Context::Heading),
            Token::Union => header(Bracket::Variants, Context::Heading),
            Token::In => Context::Expression,
            Token::Equals if frame.declares() || frame.context == Context::Binder => Context::Expression,
            Token::Comma | Token::Semicolon | Token::At if frame.declares() => Context::Declaration,
            Token::Colon if frame.after_params == Some(self.at) => {
                frame.after_arrow = frame.context;
                Context::Type
            }
            Token::Colon if frame.context == Context::Declaration => Context::Type,
            Token::FatArrow if frame.context == Context::Type || frame.bracket == Bracket::Arms => frame.after_arrow,
            _ if token.closes_bracket() => {
                *frame = self.outer.pop().expect("the lexer balances brackets");
                return;
            }
            _ => return,
        };
        frame.context = context;
    }
}
