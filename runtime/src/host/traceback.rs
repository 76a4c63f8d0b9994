//! The report of an uncaught exception: the calls that it passed through, innermost last.

use catnipc_abi::ids::{FunctionId, LocationId, ModuleId};
use catnipc_abi::metadata::Metadata;

use crate::Error;
use crate::core::error::{MODULE_NOT_FOUND_ERROR, NAME_ERROR};
use crate::core::program::program;

/// The longest cycle of calls that is recognised as a recursion.
const LONGEST_CYCLE: usize = 8;
/// A cycle is folded when it comes more times than this.
const SHOWN_REPEATS: usize = 3;
/// How many lines are kept at each end of a traceback that folding leaves long.
const END_LINES: usize = 20;

#[derive(Clone, Copy, PartialEq)]
struct Frame {
    module: ModuleId,
    function: FunctionId,
    line: u32,
}

#[derive(Debug, PartialEq)]
enum Line<F> {
    Frame(F),
    Repeated { lines: usize, times: usize },
}

pub fn render(error: &Error) -> String {
    let metadata = &program().metadata;
    let frames = frames(error, metadata);
    let lines = fold(&frames);
    let show = |lines: &[Line<Frame>]| lines.iter().map(|line| describe(line, metadata)).collect::<String>();
    let calls = match lines.len().checked_sub(2 * END_LINES) {
        None | Some(0 | 1) => show(&lines),
        Some(left_out) => {
            let (first, last) = (show(&lines[..END_LINES]), show(&lines[END_LINES + left_out..]));
            format!("{first}  [{left_out} more lines]\n{last}")
        }
    };
    let heading = if lines.is_empty() { "" } else { "Traceback (most recent call last):\n" };
    let (inner_calls, advice) = error.origin().map_or(("", ""), |origin| (&origin.frames, &origin.advice));
    let suggestion = error.suggestion().or_else(|| foreseen(error, frames.last()?, metadata));
    format!(
        "{advice}{heading}{calls}{inner_calls}{}{}\n",
        summary(error),
        suggestion.map_or(String::new(), |hint| format!("; {hint}"))
    )
}

/// The hint that the compiler left for this error.
fn foreseen(error: &Error, innermost: &Frame, metadata: &Metadata) -> Option<String> {
    let hint =
        metadata.hints.iter().find(|hint| hint.function == innermost.function && *error.message() == *hint.message);
    hint.filter(|_| error.is(&NAME_ERROR) || error.is(&MODULE_NOT_FOUND_ERROR)).map(|hint| hint.text.clone())
}

/// Outermost first, with the calls that were inlined.
fn frames(error: &Error, metadata: &Metadata) -> Vec<Frame> {
    let location = |id: LocationId| &metadata.locations[id];
    let with_callers = |&id: &LocationId| std::iter::successors(Some(location(id)), |inner| inner.caller.map(location));
    let locations = error.locations().iter().flat_map(with_callers);
    let mut frames: Vec<_> = locations
        .map(|location| Frame { module: location.module, function: location.function, line: location.line })
        .collect();
    frames.reverse();
    frames
}

/// Shows each recursion once, with the number of its repetitions.
fn fold<F: Copy + PartialEq>(mut frames: &[F]) -> Vec<Line<F>> {
    let mut lines = Vec::new();
    while !frames.is_empty() {
        let repeats = |length| frames.chunks_exact(length).take_while(|&chunk| chunk == &frames[..length]).count();
        let mut cycles = (1..=LONGEST_CYCLE).map(|length| (length, repeats(length)));
        let (length, count) = cycles.find(|&(_, count)| count > SHOWN_REPEATS).unwrap_or((1, 1));
        lines.extend(frames[..length].iter().copied().map(Line::Frame));
        if count > 1 {
            lines.push(Line::Repeated { lines: length, times: count - 1 });
        }
        frames = &frames[length * count..];
    }
    lines
}

fn describe(line: &Line<Frame>, metadata: &Metadata) -> String {
    match *line {
        Line::Frame(Frame { module, function, line }) => {
            let (file, function) = (&metadata.modules[module].shown_path, &metadata.functions[function].name);
            format!("  File \"{file}\", line {line}, in {function}\n")
        }
        Line::Repeated { lines: 1, times } => format!("  [Previous line repeated {times} more times]\n"),
        Line::Repeated { lines, times } => format!("  [Previous {lines} lines repeated {times} more times]\n"),
    }
}

/// Handlers see only the name of an unknown variable, which is too terse for a report.
fn summary(error: &Error) -> String {
    let message = error.message().escaped();
    let is_name = !message.is_empty() && message.chars().all(|letter| letter == '_' || letter.is_alphanumeric());
    if error.class_name() == NAME_ERROR.name && is_name {
        format!("NameError: Name '{message}' is not defined")
    } else {
        error.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::Line::{Frame, Repeated};
    use super::*;

    #[test]
    fn short_repetitions_are_shown_in_full() {
        assert_eq!(fold(&[1, 2, 2, 2]), [Frame(1), Frame(2), Frame(2), Frame(2)]);
    }

    #[test]
    fn direct_and_mutual_recursions_are_folded() {
        let frames = [vec![0], vec![1; 1000], [2, 3].repeat(50), vec![2]].concat();
        let (direct, mutual) = (Repeated { lines: 1, times: 999 }, Repeated { lines: 2, times: 49 });
        assert_eq!(fold(&frames), [Frame(0), Frame(1), direct, Frame(2), Frame(3), mutual, Frame(2)]);
    }

    #[test]
    fn only_a_bare_name_is_reworded() {
        assert_eq!(summary(&Error::name("totl")), "NameError: Name 'totl' is not defined");
        assert_eq!(summary(&Error::name("no such user")), "NameError: no such user");
    }
}
