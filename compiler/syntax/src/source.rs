//! Source files, and positions within them.

use std::ops::{Index, Range};

use serde::{Deserialize, Serialize};

/// Names one file of a [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileId(pub u32);

/// A range of bytes in [`SourceFile::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, start: u32, end: u32) -> Self {
        Self { file, start, end }
    }

    /// From the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Self { end: last.end, ..self }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A place as editors count it: from 1, and columns in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// Bytes between two entries of `SourceFile::chars_before_chunk`.
const CHUNK: usize = 64;

/// The text of one file, indexed so that finding a position never scans a whole line.
#[derive(Clone, Debug)]
pub struct SourceFile {
    pub id: FileId,
    /// The name shown in messages.
    pub path: String,
    /// Has no byte order mark, and every line ends with LF.
    pub text: String,
    line_starts: Vec<u32>,
    chars_before_chunk: Vec<u32>,
}

impl SourceFile {
    /// Drops a leading byte order mark and turns CRLF and CR into LF, so that a program does not
    /// depend on the editor that saved it.
    pub fn new(id: FileId, path: impl Into<String>, text: &str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
        let mut chars_before_chunk = vec![0];
        let mut total = 0;
        for chunk in text.as_bytes().chunks(CHUNK) {
            total += count_chars(chunk);
            chars_before_chunk.push(total);
        }
        Self { id, path: path.into(), text, line_starts, chars_before_chunk }
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let column = self.chars_before(offset) - self.chars_before(self.line_starts[line - 1]) + 1;
        Position { line: line as u32, column }
    }

    /// The bytes of a line, counted from 1, without its line break.
    pub fn line_range(&self, line: u32) -> Range<usize> {
        let start = self.line_starts[line as usize - 1] as usize;
        start..self.line_starts.get(line as usize).map_or(self.text.len(), |&next| next as usize - 1)
    }

    /// The text of a line, counted from 1, without its line break.
    pub fn line(&self, line: u32) -> &str {
        &self.text[self.line_range(line)]
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    /// Where `word` first stands alone within `span`, or else the whole span.
    pub fn find_word(&self, span: Span, word: &str) -> Span {
        let text = self.slice(span);
        let is_letter = |letter: char| letter == '_' || letter.is_alphanumeric();
        let is_alone =
            |&at: &usize| !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter);
        let start = text.match_indices(word).map(|(at, _)| at).find(is_alone).map(|at| span.start + at as u32);
        start.map_or(span, |start| Span::new(span.file, start, start + word.len() as u32))
    }

    fn chars_before(&self, offset: u32) -> u32 {
        let offset = (offset as usize).min(self.text.len());
        let chunk = offset / CHUNK;
        self.chars_before_chunk[chunk] + count_chars(&self.text.as_bytes()[chunk * CHUNK..offset])
    }
}

/// Counts the bytes that start a UTF-8 character.
fn count_chars(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() as u32
}

/// All the files of a program.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
}

impl Sources {
    pub fn add(&mut self, path: impl Into<String>, text: &str) -> FileId {
        let id = FileId(self.files.len() as u32);
        self.files.push(SourceFile::new(id, path, text));
        id
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &SourceFile> {
        self.files.iter()
    }

    /// Where `span` starts.
    pub fn position(&self, span: Span) -> Position {
        self[span.file].position(span.start)
    }
}

impl Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_endings_and_byte_order_mark_are_normalised() {
        assert_eq!(SourceFile::new(FileId(0), "a.cat", "\u{feff}a\r\nb\rc\n").text, "a\nb\nc\n");
    }

    #[test]
    fn columns_count_characters() {
        let file = SourceFile::new(FileId(0), "a.cat", &format!("a\n{}x", "€".repeat(100)));
        assert_eq!(file.position(0), Position { line: 1, column: 1 });
        assert_eq!(file.position(302), Position { line: 2, column: 101 });
        assert_eq!(file.position(303), Position { line: 2, column: 102 });
    }
}
