//! Every encoding against CPython's: each code, each code point, each alias and each error handler.

use std::fs;

use crate::{back_ends, isolated, printed};

#[test]
fn the_codecs_are_those_of_python() {
    let folder = tempfile::tempdir().unwrap();
    let cases = folder.path().join("cases.json");
    fs::write(&cases, printed(isolated("python3").args(["-B", "tests/outside/codecs/cases.py"]))).unwrap();
    // Both back ends run the same code. The last is native, which also shows that computed names find their tables.
    let mut program = back_ends(&["tests/outside/codecs/check.cat", cases.to_str().unwrap()]).last().unwrap();
    assert_eq!(printed(&mut program), "66 encodings agree\n");
}
