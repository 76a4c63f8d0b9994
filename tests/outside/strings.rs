//! Strings of any code points: their operations against CPython's, and bytes that are not UTF-8 around a program.

use std::ffi::OsStr;
use std::fmt::Write;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::{back_ends, isolated, outcome, printed};

const SEED: u64 = 1;
const INPUTS: usize = 200;

/// Beside everyday characters: the edges of the surrogates, the halves of one pair, the escapes of the bytes of `é`,
/// and the characters that stand for surrogates within `re` and the parsers.
const ALPHABETS: &[&[u32]] = &[
    &[0x61, 0x61, 0x42, 0x31, 0x20, 0x09, 0x0a, 0x2c, 0x2e, 0x2f, 0x22, 0x27, 0x5c],
    &[0xe9, 0xdf, 0x3a3, 0x1c6, 0x20ac, 0xd55c, 0x1f408, 0x10ffff],
    &[0xd800, 0xdbff, 0xdc00, 0xdfff, 0xd83d, 0xdc08, 0xdc80, 0xdcc3, 0xdca9],
    &[0xd7ff, 0xe000, 0xe480, 0xe800, 0xfffd, 0xffff],
];

const CATNIP: &str = r#"
import("csv"); import("json"); import("os"); import("pathlib"); import("re"); import("string")
raw = (text) => { text.encode("utf-8", "surrogatepass") }
to_dict = (pairs) => { table = dict(); table.update(pairs); table }
to_set = (items) => { set(*items) }
to_tuple = (items) => { tuple(*items) }
inputs = json.load(open("inputs.json"))
check = (operation) => {
    for row in inputs {
        texts = list()
        for codes in row[0] { texts.append("".join(map(chr, codes))) }
        try { print(ascii(operation(texts[0], texts[1], texts[2], row[1], row[2]))) } except {
            e: UnicodeError => { print("UnicodeError") }
            e: ValueError => { print("ValueError") }
            e: TypeError => { print("TypeError") }
            _ => { print("another error") }
        }
    }
}
"#;

const PYTHON: &str = r#"
import csv, json, os, pathlib, re, string
raw = lambda text: text.encode("utf-8", "surrogatepass")
to_dict, to_set, to_tuple = dict, set, tuple
inputs = json.load(open("inputs.json"))
def check(operation):
    for texts, i, j in inputs:
        try:
            print(ascii(operation(*("".join(map(chr, codes)) for codes in texts), i, j)))
        except Exception as error:
            known = [kind.__name__ for kind in (UnicodeError, ValueError, TypeError) if isinstance(error, kind)]
            print([*known, "another error"][0])
"#;

/// Three strings as their code points, and two integers. The strings share a few letters, so that searches find them.
fn input(random: &mut fastrand::Rng) -> ([Vec<u32>; 3], i32, i32) {
    let kinds = random.choice([&[0, 2, 2][..], &[0, 0, 1], &[0, 1, 2, 3], &[2, 3]]).unwrap();
    let letters: Vec<u32> = kinds.repeat(2).iter().map(|&kind| *random.choice(ALPHABETS[kind]).unwrap()).collect();
    let texts =
        [0..9, 0..3, 0..3].map(|length| (0..random.u8(length)).map(|_| *random.choice(&letters).unwrap()).collect());
    (texts, random.i32(-4..5), random.i32(-4..9))
}

#[test]
fn operations_on_random_strings_agree_with_cpython() {
    let table = include_str!("strings/expressions.txt").lines();
    let expressions: Vec<_> = table.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let (mut catnip, mut python) = (CATNIP.to_owned(), PYTHON.to_owned());
    for expression in &expressions {
        writeln!(catnip, "check((a, b, c, i, j) => {{ {expression} }})").unwrap();
        writeln!(python, "check(lambda a, b, c, i, j: {expression})").unwrap();
    }
    let mut random = fastrand::Rng::with_seed(SEED);
    let inputs: Vec<_> = (0..INPUTS).map(|_| input(&mut random)).collect();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("inputs.json"), serde_json::to_vec(&inputs).unwrap()).unwrap();

    let expected =
        printed(isolated("python3").args(["-X", "utf8", "-W", "ignore", "-c", &python]).current_dir(&folder));
    let expected: Vec<_> = expected.lines().collect();
    for (expression, results) in expressions.iter().zip(expected.chunks(INPUTS)) {
        assert!(results.iter().any(|result| !result.ends_with("rror")), "{expression} always fails");
    }
    for mut command in back_ends(&["-c", &catnip]) {
        let found = printed(command.current_dir(&folder));
        let found: Vec<_> = found.lines().collect();
        assert_eq!(found.len(), expressions.len() * INPUTS);
        let first_differences = expressions.iter().enumerate().filter_map(|(row, expression)| {
            let at = (row * INPUTS..(row + 1) * INPUTS).find(|&at| found[at] != expected[at])?;
            Some(format!(
                "{expression}\nof {:x?}\ngives {}\n  not {}\n\n",
                inputs[at % INPUTS],
                found[at],
                expected[at]
            ))
        });
        let report: String = first_differences.collect();
        assert!(report.is_empty(), "{report}");
    }
}

#[test]
fn arguments_variables_and_the_paths_of_scripts_keep_their_bytes() {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join(OsStr::from_bytes(b"d\xe9p\xf4t"));
    let [script, data] = [&b"m\xe8re.cat"[..], b"caf\xe9.txt"].map(OsStr::from_bytes);
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join(data), "kept").unwrap();
    fs::write(folder.join("helper.cat"), "file = META.file").unwrap();
    fs::write(folder.join("beside.py"), "import os, sys\nseen = [*sys.argv, os.environ['NAME']]").unwrap();
    let source = r#"import("os"); import("helper"); import("beside")
        print(ascii(argv), open(argv[1]).read(), open(os.environ["NAME"]).read(), os.environb[b"NAME"])
        print(ascii([META.file.split("/")[-2:], helper.file.split("/")[-2:], os.path.basename(os.getcwd())]))
        print(beside.seen == [*argv, argv[1]])
        raise ValueError(argv[1])"#;
    fs::write(folder.join(script), source).unwrap();
    for mut command in back_ends(&[]) {
        let (status, stdout, stderr) = outcome(command.args([script, data]).env("NAME", data).current_dir(&folder));
        let expected = [
            r"['m\udce8re.cat', 'caf\udce9.txt'] kept kept b'caf\xe9.txt'",
            r"[['d\udce9p\udcf4t', 'm\udce8re.cat'], ['d\udce9p\udcf4t', 'helper.cat'], 'd\udce9p\udcf4t']",
            "True",
        ];
        assert_eq!((status, Vec::from_iter(stdout.lines())), (Some(1), expected.into()), "{stderr}");
        assert!(
            stderr.ends_with("File \"m\\udce8re.cat\", line 5, in <module>\nValueError: caf\\udce9.txt\n"),
            "{stderr}"
        );
    }
}
