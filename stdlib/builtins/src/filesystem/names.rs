//! POSIX paths as text. Nothing here looks at the disk.

use catnipc_runtime::{Text, TextBuf};

/// The names in a path, without empty ones and `.`.
pub fn parts(path: &Text) -> impl DoubleEndedIterator<Item = &Text> + Clone {
    path.split('/').filter(|part| !matches!(part.as_bytes(), b"" | b"."))
}

/// The root and the rest. POSIX gives exactly two leading slashes a meaning of their own.
pub fn split_root(path: &Text) -> (&Text, &Text) {
    let slashes = path.len() - path.trim_start_matches('/').len();
    path.split_at(if slashes > 2 { 1 } else { slashes })
}

/// Adds `part` to a path, which it replaces if it is absolute.
pub fn push(path: &mut TextBuf, part: &Text) {
    if part.starts_with('/') {
        path.clear();
    } else if !path.is_empty() && !path.ends_with('/') {
        path.push('/');
    }
    path.push_text(part);
}

pub fn joined(path: &Text, part: &Text) -> TextBuf {
    let mut path = path.to_owned();
    push(&mut path, part);
    path
}

/// The folder and the last name.
pub fn split(path: &Text) -> (&Text, &Text) {
    let (head, tail) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    (Some(head.trim_end_matches('/')).filter(|head| !head.is_empty()).unwrap_or(head), tail)
}

/// A path from its pieces. An empty one is `.`.
pub fn assemble<'a>(root: &Text, parts: impl IntoIterator<Item = &'a Text>) -> TextBuf {
    let mut path = root.to_owned();
    parts.into_iter().for_each(|part| push(&mut path, part));
    if path.is_empty() { ".".into() } else { path }
}

/// The shortest spelling, taking `a/..` to be nothing.
pub fn normalise(path: &Text) -> TextBuf {
    let (root, mut kept) = (split_root(path).0, Vec::new());
    for part in parts(path) {
        if part != ".." || (root.is_empty() && kept.last().is_none_or(|last| *last == "..")) {
            kept.push(part);
        } else {
            kept.pop();
        }
    }
    assemble(root, kept)
}

/// How many names two paths begin with alike.
pub fn shared_parts(one: &Text, other: &Text) -> usize {
    parts(one).zip(parts(other)).take_while(|(one, other)| one == other).count()
}

/// The way from `start` to `path`, which have the same root.
pub fn relative(path: &Text, start: &Text) -> TextBuf {
    let shared = shared_parts(path, start);
    assemble("".into(), parts(start).skip(shared).map(|_| "..".into()).chain(parts(path).skip(shared)))
}
