//! Runs a translated pattern: on finite automata, in linear time, unless it needs backtracking.

use catnipc_runtime::core::interrupt;
use catnipc_runtime::{Error, Result};
use fancy_regex::{RegexInput, RegexOptionsBuilder, RuntimeError};
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, meta};
use smallvec::SmallVec;

use super::ERROR;
use super::classes::Class;
use super::syntax::Node;
use super::translate::{TextKind, translate};

/// The most memory that the automaton of a pattern may take.
const SIZE_LIMIT: usize = 100 << 20;
/// How often a search may backtrack before it starts again on a helper thread, so that it can be interrupted.
const PROMPT_BACKTRACKS: usize = 10_000_000;

/// Where a group starts or ends, in bytes. Group `n` has the slots `2n` and `2n + 1`.
pub(super) type Slot = Option<NonMaxUsize>;
pub(super) type Slots = SmallVec<[Slot; 12]>;

/// Which matches count.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Search,
    /// Only matches at the starting position.
    Prefix,
    NonEmptyPrefix,
    Whole,
}

pub(super) enum Engine {
    Automata(meta::Regex),
    Backtracking(fancy_regex::Regex),
}

fn unsupported(reason: impl std::fmt::Display) -> Error {
    Error::new(&ERROR, format!("this pattern is not supported: {reason}")).declined()
}

impl Engine {
    pub fn new(root: &Node, kind: TextKind, characters: Class, mode: Mode) -> Result<Engine> {
        let mut translation = translate(root, kind, characters, mode == Mode::NonEmptyPrefix);
        translation.pattern.push_str(match mode {
            Mode::Whole => r"\z",
            Mode::NonEmptyPrefix => r"(?!\G)",
            Mode::Search | Mode::Prefix => "",
        });
        if translation.backtracks {
            return backtracking(translation.pattern, PROMPT_BACKTRACKS).map(Engine::Backtracking);
        }
        let regex = meta::Builder::new()
            .configure(meta::Config::new().nfa_size_limit(Some(SIZE_LIMIT)))
            .syntax(syntax::Config::new().nest_limit(u32::MAX))
            .build(&translation.pattern)
            .map_err(|error| unsupported(std::error::Error::source(&error).unwrap_or(&error)))?;
        Ok(Engine::Automata(regex))
    }

    /// Fills `slots` with the first match from `start` on, and tells whether there is one.
    #[inline]
    pub fn find(&self, text: &str, start: usize, mode: Mode, slots: &mut [Slot]) -> Result<bool> {
        match self {
            Engine::Automata(regex) => {
                let anchored = if mode == Mode::Search { Anchored::No } else { Anchored::Yes };
                let input = Input::new(text).range(start..).anchored(anchored);
                slots.fill(None);
                Ok(regex.search_slots(&input, slots).is_some())
            }
            Engine::Backtracking(regex) => match backtrack(regex, text, start, mode, slots) {
                Err(fancy_regex::Error::RuntimeError(RuntimeError::BacktrackLimitExceeded)) => {
                    let (regex, text) = (backtracking(regex.as_str().into(), usize::MAX)?, text.to_owned());
                    let mut own = slots.to_vec();
                    let search = move || (backtrack(&regex, &text, start, mode, &mut own).map_err(too_costly), own);
                    let (outcome, found) = interrupt::compute(interrupt::poll, search)?;
                    slots.copy_from_slice(&found);
                    outcome
                }
                outcome => outcome.map_err(too_costly),
            },
        }
    }
}

fn backtracking(pattern: String, limit: usize) -> Result<fancy_regex::Regex> {
    let mut options = RegexOptionsBuilder::new();
    options.backtrack_limit(limit).delegate_size_limit(SIZE_LIMIT).seek(true).build(pattern).map_err(unsupported)
}

fn too_costly(error: fancy_regex::Error) -> Error {
    Error::memory(format!("regular expression too costly: {error}"))
}

fn backtrack(
    regex: &fancy_regex::Regex,
    text: &str,
    start: usize,
    mode: Mode,
    slots: &mut [Slot],
) -> fancy_regex::Result<bool> {
    let input = RegexInput::new(text).from_pos(start).anchored(mode != Mode::Search);
    let Some(groups) = regex.captures_input(input)? else { return Ok(false) };
    for (group, ends) in slots.chunks_mut(2).enumerate() {
        ends[0] = groups.get(group).and_then(|span| NonMaxUsize::new(span.start()));
        ends[1] = groups.get(group).and_then(|span| NonMaxUsize::new(span.end()));
    }
    Ok(true)
}
