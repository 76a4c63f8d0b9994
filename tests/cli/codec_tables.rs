//! A program has the tables of the encodings that it can ask for, and no others.

use std::fs;

use catnipc_stdlib::catalogue;
use object::{Object, ObjectSymbol};

use crate::Sandbox;

/// One name for each of some link units of tables.
const SAMPLES: [&str; 4] = ["cp1252", "cp932", "gbk", "namereplace"];
const ENCODINGS: &[&str] = SAMPLES.split_at(3).0;

/// Those of [`SAMPLES`] whose tables the object file of `program` refers to.
fn linked(program: &str) -> Vec<&'static str> {
    let sandbox = Sandbox::with(&[("a.cat", program)]);
    sandbox.catnipc(&["build", "a.cat", "--emit", "object"]).prints("");
    let bytes = fs::read(sandbox.path("a.o")).unwrap();
    let file = object::File::parse(&bytes[..]).unwrap();
    let symbol = |name| format!("catnip_unit_{:04}", (catalogue().codec_unit)(name).unwrap());
    SAMPLES.into_iter().filter(|name| file.symbols().any(|it| it.name() == Ok(&symbol(name)))).collect()
}

#[test]
fn a_program_that_asks_for_no_table_has_none() {
    for program in [
        "print('hi', 'cp932')",
        "open(argv[1], argv[2]).read()",
        "open(argv[1], encoding='utf-8', errors='replace', newline=argv[2])",
        "print(argv[0].encode('utf-16').decode(), str(argv), bytes(len(argv)), open(argv[1], encoding=None))",
        "print(isinstance(argv, tuple(str, bytes)), list(map(str, argv)), argv.[str], str.lower, bytes.fromhex('00'))",
        "print('{}'.format(argv), hasattr(argv, argv[0]))",
        "import('pathlib', 'Path')\nPath(argv[1]).write_text(argv[2])",
    ] {
        assert_eq!(linked(program), [""; 0], "{program}");
    }
}

#[test]
fn a_literal_links_its_own_table() {
    for (program, expected) in [
        ("open(argv[1], 'r', -1, 'MS-Kanji')", "cp932"),
        ("argv[0].encode('gbk')", "gbk"),
        ("str(bytes(1), encoding='koi8-r')", "cp1252"),
        ("argv[0].encode('ascii', 'namereplace')", "namereplace"),
        ("import('pathlib')\npathlib.Path('a').read_text('windows-1252')", "cp1252"),
        ("f = (x = open('a', encoding='gbk')) => { x }\nf()", "gbk"),
    ] {
        assert_eq!(linked(program), [expected], "{program}");
    }
}

#[test]
fn a_computed_name_links_all_of_its_kind() {
    for program in ["open('a', encoding=argv[1])", "'a'.encode(argv[1])", "bytes('a', f'cp{argv[1]}')"] {
        assert_eq!(linked(program), ENCODINGS, "{program}");
    }
    assert_eq!(linked("open('a', 'w', errors=argv[1])"), ["namereplace"]);
}

#[test]
fn a_function_that_escapes_links_everything() {
    for program in [
        "convert = str\nconvert(bytes(1), argv[1])",
        "list(map(bytes, argv, argv))",
        "list(map('a'.encode, argv))",
        "argv.['a'.encode]",
        "[open][0]('a', encoding=argv[1])",
        "import('functools')\nfunctools.partial(open, encoding=argv[1])('a')",
        "import('io', 'open:start')\nstart('a', encoding=argv[1])",
        "getattr('a', argv[1])(argv[2])",
        "import('operator')\noperator.methodcaller(argv[1], argv[2])('a')",
    ] {
        assert_eq!(linked(program), SAMPLES, "{program}");
    }
}

#[test]
fn the_linker_drops_the_tables_that_are_not_linked() {
    let sandbox = Sandbox::with(&[]);
    let size = |encoding: &str| {
        sandbox.write("a.cat", format!("print('日'.encode({encoding}))"));
        sandbox.catnipc(&["build", "a.cat", "-o", "out"]).prints("");
        fs::metadata(sandbox.path("out")).unwrap().len()
    };
    let [none, one, all] = ["'utf-8'", "'cp932'", "argv[1]"].map(size);
    sandbox.execute("out", &["big5"]).prints("b'\\xa4\\xe9'\n");
    // The table of cp932 takes about 20 KB, and those of all the encodings over 300 KB.
    assert!(none + 10_000 < one && one + 250_000 < all, "{none}, {one} and {all} bytes");
}
