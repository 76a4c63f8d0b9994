//! Finds the name that a misspelt one was probably meant to be.

/// Comparing two names takes the product of their lengths, and no one types a longer one.
const LONGEST_NAME: usize = 100;

/// The closest of `known`, if one is close enough to be a slip of the keyboard.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (folded, slips) = (name.to_ascii_lowercase(), (name.len() / 3).max(usize::from(name.len() > 1)));
    let is_comparable = |known: &&str| *known != name && known.len().abs_diff(name.len()) <= slips;
    let candidates = known.into_iter().filter(is_comparable).filter(|_| name.len() <= LONGEST_NAME);
    let distances = candidates.map(|known| (strsim::osa_distance(&folded, &known.to_ascii_lowercase()), known));
    distances.min().filter(|&(distance, _)| distance <= slips).map(|(_, closest)| closest)
}

/// A hint that names the [`nearest`].
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(name, known).map(|closest| format!("did you mean `{closest}`?"))
}

/// The names that other languages give to methods, with ours.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("add", "append"),
    ("append", "add"),
    ("indexOf", "index"),
    ("iteritems", "items"),
    ("push", "append"),
    ("toLowerCase", "lower"),
    ("toUpperCase", "upper"),
    ("trim", "strip"),
];

/// The hint for a value that lacks the attribute `name`, and has those of `known`.
pub fn for_attribute(name: &str, known: &[&str]) -> Option<String> {
    let renamed = OTHER_NAMES.iter().find(|(theirs, ours)| *theirs == name && known.contains(ours));
    match name {
        "len" | "length" | "size" if known.contains(&"__len__") => Some("write `len(value)`".to_owned()),
        "contains" | "includes" | "has" | "has_key" if known.contains(&"__len__") => {
            Some("write `item in value`".to_owned())
        }
        "join" if known.contains(&"append") => Some("write `separator.join(items)`".to_owned()),
        _ if let Some((_, ours)) = renamed => Some(format!("did you mean `{ours}`?")),
        _ => did_you_mean(name, known.iter().copied()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_likely_slip_gets_a_suggestion() {
        let known = ["abs", "print", "total", "x", "META"];
        let found = ["prnit", "Total", "totl", "pass", "y", "math", "abs"].map(|name| nearest(name, known));
        assert_eq!(found, [Some("print"), Some("total"), Some("total"), None, None, None, None]);
    }
}
