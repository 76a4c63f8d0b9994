//! Interned names of attributes, keywords and types, so that looking one up compares integers.

use std::fmt;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::program::program;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Name(pub u32);

macro_rules! known_names {
    ($($constant:ident = $text:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Known { $($constant),* }

        impl Name {
            $(pub const $constant: Name = Name(Known::$constant as u32);)*
        }

        const KNOWN: &[&str] = &[$($text),*];
    };
}

// The names that the runtime or the compiler looks for. They have the same number in every program.
known_names! {
    INIT = "init",
    ENTER = "__enter__",
    EXIT = "__exit__",
    OP_HASH = "op_hash",
    APPEND = "append",
    POP = "pop",
    GET = "get",
    ADD = "add",
    EXPORTS = "exports",
}

/// The names of one program.
pub struct Names {
    texts: Vec<String>,
    numbers: HashMap<String, Name>,
}

impl Default for Names {
    fn default() -> Names {
        let mut names = Names { texts: Vec::new(), numbers: HashMap::default() };
        KNOWN.iter().for_each(|text| _ = names.intern(text));
        names
    }
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        self.find(text).unwrap_or_else(|| {
            let name = Name(self.texts.len() as u32);
            self.texts.push(text.to_owned());
            self.numbers.insert(text.to_owned(), name);
            name
        })
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.numbers.get(text).copied()
    }

    pub fn text(&self, name: Name) -> &str {
        &self.texts[name.0 as usize]
    }

    pub fn count(&self) -> usize {
        self.texts.len()
    }

    /// The names to store in an image.
    pub fn added(&self) -> &[String] {
        &self.texts[KNOWN.len()..]
    }
}

impl Name {
    /// The name of `text` in the running program.
    pub fn of(text: &str) -> Name {
        program().name_of(text)
    }

    /// Its text in the running program.
    #[inline]
    pub fn text(self) -> &'static str {
        program().text_of(self)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}
