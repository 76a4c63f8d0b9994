//! Interned names of attributes, keywords and types, so that looking one up compares integers.

use std::cell::Cell;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::text::Text;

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

    /// The names to store in the program metadata.
    pub fn added(&self) -> &[String] {
        &self.texts[KNOWN.len()..]
    }
}

/// The names of a running program: those that were compiled in, then those first met at run time, as by `getattr`.
pub struct RunningNames {
    compiled: Names,
    late: Mutex<LateNames>,
}

#[derive(Default)]
struct LateNames {
    /// What [`Name::exact`] and [`Name::text`] give.
    texts: Vec<(&'static Text, &'static str)>,
    numbers: HashMap<&'static Text, Name>,
}

thread_local! {
    static RUNNING: Cell<Option<&'static RunningNames>> = const { Cell::new(None) };
}

impl RunningNames {
    /// `added` is what [`Names::added`] returned to the compiler.
    pub fn new(added: &[String]) -> RunningNames {
        let mut compiled = Names::default();
        for text in added {
            compiled.intern(text);
        }
        RunningNames { compiled, late: Mutex::default() }
    }

    /// Makes these the names that [`Name::of`] and [`Name::text`] use on the current thread.
    pub fn install(&'static self) {
        RUNNING.set(Some(self));
    }

    #[inline(always)]
    fn current() -> &'static RunningNames {
        RUNNING.get().expect("a program is running")
    }

    fn late(&self) -> MutexGuard<'_, LateNames> {
        self.late.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Name {
    /// The name of `text` in the running program.
    pub fn of(text: &str) -> Name {
        RunningNames::current().compiled.find(text).unwrap_or_else(|| Name::late(text.into()))
    }

    /// [`Name::of`], for any string that a program gives.
    pub fn of_text(text: &Text) -> Name {
        text.to_str().map_or_else(|_| Name::late(text), Name::of)
    }

    fn late(text: &Text) -> Name {
        let names = RunningNames::current();
        let LateNames { texts, numbers } = &mut *names.late();
        numbers.get(text).copied().unwrap_or_else(|| {
            let name = Name((names.compiled.count() + texts.len()) as u32);
            let text = text.to_owned().leak();
            texts.push((text, text.to_str().unwrap_or_else(|_| text.escaped().into_owned().leak())));
            numbers.insert(text, name);
            name
        })
    }

    /// Its text in the running program, to show or to compare with an identifier. A surrogate is escaped.
    #[inline]
    pub fn text(self) -> &'static str {
        let names = RunningNames::current();
        match (self.0 as usize).checked_sub(names.compiled.count()) {
            None => names.compiled.text(self),
            Some(late) => names.late().texts[late].1,
        }
    }

    /// The text that it was made of, for where a name becomes a string again.
    pub fn exact(self) -> &'static Text {
        let names = RunningNames::current();
        match (self.0 as usize).checked_sub(names.compiled.count()) {
            None => names.compiled.text(self).into(),
            Some(late) => names.late().texts[late].0,
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}
