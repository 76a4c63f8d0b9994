//! The tokens that the lexer and the tagger produce.

use super::ast::{BinaryOp, CollectionKind, CompareOp, Conversion};

/// The kind of a token. Its text stays in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    /// For the lexer, any word.
    Name,
    Literal(LiteralKind),

    FStringStart,
    FStringText,
    FStringEnd,
    FieldStart,
    /// The `=` of `{v=}`.
    Echo,
    Conversion(Conversion),
    Spec,
    FieldEnd,

    LeftParen,
    RightParen,
    LeftBracket,
    RightBracket,
    LeftBrace,
    RightBrace,
    DotBracket,
    Comma,
    Semicolon,
    Colon,
    Dot,
    At,
    Equals,
    FatArrow,
    Arrow,

    Plus,
    Minus,
    Star,
    StarStar,
    /// `/`, `//` or `%`.
    Division(BinaryOp),
    Shift(BinaryOp),
    Ampersand,
    Caret,
    Pipe,
    Tilde,
    /// The tagger adds `in`, `not in`, `is` and `is not` to the six symbols.
    Compare(CompareOp),
    Coalesce,
    NdRecurse,
    NdMap,

    // The tokens below come from the tagger only.
    Newline,
    /// The `(` of a list of parameters.
    ParamsParen,
    /// The `(` of `~~(...)` or `~>(...)`.
    NdParen,
    DictBrace,
    SliceBracket,
    /// Has no text. Comes before `a, b` or `(a)` on the left of `=`.
    Unpack,
    /// Has no text. Comes before the operator that a broadcast starts with.
    Lead,
    /// The `if` of `.[if ...]`.
    Filter,

    Abs,
    And,
    Break,
    Collection(CollectionKind),
    Continue,
    Dict,
    Elif,
    Else,
    Enum,
    Except,
    Extends,
    Finally,
    For,
    If,
    Implements,
    /// The `in` of a `for` loop.
    In,
    Match,
    Not,
    Op,
    Or,
    Pragma,
    Raise,
    Return,
    Struct,
    Trait,
    Try,
    Union,
    While,
    With,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralKind {
    Int,
    Float,
    Decimal,
    Imaginary,
    Str,
    Bytes,
    True,
    False,
    None,
    EmptyTopos,
}

impl Token {
    /// The keyword that `word` is where an expression can start.
    pub fn operand_keyword(word: &str) -> Option<Self> {
        Some(match word {
            "True" => Self::Literal(LiteralKind::True),
            "False" => Self::Literal(LiteralKind::False),
            "None" => Self::Literal(LiteralKind::None),
            "if" => Self::If,
            "match" => Self::Match,
            "not" => Self::Not,
            "list" => Self::Collection(CollectionKind::List),
            "tuple" => Self::Collection(CollectionKind::Tuple),
            "set" => Self::Collection(CollectionKind::Set),
            "dict" => Self::Dict,
            _ => return None,
        })
    }

    /// The keyword that `word` is where a statement starts, besides those of an expression.
    pub fn statement_keyword(word: &str) -> Option<Self> {
        Some(match word {
            "while" => Self::While,
            "for" => Self::For,
            "return" => Self::Return,
            "break" => Self::Break,
            "continue" => Self::Continue,
            "try" => Self::Try,
            "with" => Self::With,
            "raise" => Self::Raise,
            "pragma" => Self::Pragma,
            "struct" => Self::Struct,
            "trait" => Self::Trait,
            "enum" => Self::Enum,
            "union" => Self::Union,
            _ => return None,
        })
    }

    /// The keyword that `word` is where an operand or a block has just ended.
    pub fn infix_keyword(word: &str) -> Option<Self> {
        Some(match word {
            "and" => Self::And,
            "or" => Self::Or,
            "in" => Self::Compare(CompareOp::In),
            "is" => Self::Compare(CompareOp::Is),
            "else" => Self::Else,
            "elif" => Self::Elif,
            "except" => Self::Except,
            "finally" => Self::Finally,
            _ => return None,
        })
    }

    pub fn ends_operand(self) -> bool {
        use Token::*;
        matches!(self, Name | Literal(_) | FStringEnd | RightParen | RightBracket | RightBrace)
    }

    /// Whether this is a symbol that stands between two operands, `??` apart.
    pub fn is_binary_symbol(self) -> bool {
        use Token::*;
        matches!(self, Plus | Minus | Star | StarStar | Division(_) | Shift(_) | Ampersand | Caret | Pipe | Compare(_))
    }

    pub fn opens_bracket(self) -> bool {
        use Token::*;
        matches!(self, LeftParen | ParamsParen | NdParen | LeftBracket | DotBracket | SliceBracket)
            || matches!(self, LeftBrace | DictBrace | FStringStart | FieldStart)
    }

    pub fn closes_bracket(self) -> bool {
        use Token::*;
        matches!(self, RightParen | RightBracket | RightBrace | FStringEnd | FieldEnd)
    }
}

/// A token and its bytes in the source.
#[derive(Clone, Copy, Debug)]
pub struct Lexeme {
    pub token: Token,
    pub start: u32,
    pub end: u32,
}

impl Lexeme {
    pub fn text(self, source: &str) -> &str {
        &source[self.start as usize..self.end as usize]
    }
}

/// A token as the lexer gives it.
#[derive(Clone, Copy, Debug)]
pub struct RawLexeme {
    pub lexeme: Lexeme,
    pub follows_line_break: bool,
    /// For an opening bracket, the index of the closing one; for any other token, its own.
    pub partner: u32,
}
