//! What `build` writes, as the tools that read it see it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSymbol};

use crate::{Ran, Sandbox};

/// `triple` is inlined, and the loop is peeled.
const LOOP: &str = "\
triple = (n) => {
    n * 3
}
total = (count) => {
    sum = 0
    for i in range(count) {
        sum = sum + triple(i)
        if i == 5 {
            sum = sum + 100
        }
    }
    sum
}
print(total(len(argv) + 7))
";

impl Sandbox {
    #[track_caller]
    fn built(&self, arguments: &[&str]) -> Vec<u8> {
        self.catnipc(&[&["build", "-o", "out"], arguments].concat()).prints("");
        fs::read(self.path("out")).unwrap()
    }

    fn tool(&self, name: &str, arguments: &[&str]) -> Ran {
        Ran::of(Command::new(name).args(arguments).current_dir(&self.0))
    }
}

#[test]
fn an_object_for_either_target_needs_no_linker_and_has_the_same_code_with_lines() {
    let sandbox = Sandbox::with(&[("a.cat", LOOP)]);
    for (target, architecture) in [("x86_64", Architecture::X86_64), ("aarch64", Architecture::Aarch64)] {
        let arguments = ["a.cat", "--emit", "object", "--target", target, "--linker", "absent", "-g"];
        let bytes = [sandbox.built(&arguments[..7]), sandbox.built(&arguments)];
        let [plain, debug] = bytes.each_ref().map(|bytes| object::File::parse(&bytes[..]).unwrap());
        assert_eq!((plain.architecture(), plain.kind()), (architecture, ObjectKind::Relocatable));

        let (imported, defined): (Vec<_>, Vec<_>) = plain.symbols().partition(ObjectSymbol::is_undefined);
        let exported: Vec<_> = defined.iter().filter(|it| it.is_global()).map(|it| it.name().unwrap()).collect();
        assert_eq!(exported, ["main"]);
        assert!(defined.iter().any(|symbol| symbol.name().unwrap().starts_with("total.") && symbol.size() > 0));
        assert!(imported.iter().all(|symbol| symbol.name().unwrap().starts_with("catnip_")));

        let [plain_code, debug_code] = [&plain, &debug].map(|it| it.section_by_name(".text").unwrap().data().unwrap());
        assert!(plain_code == debug_code, "{target}");
        for name in [".debug_info", ".debug_line", ".debug_frame"] {
            assert!(plain.section_by_name(name).is_none());
            assert!(debug.section_by_name(name).unwrap().relocations().next().is_some(), "{target}: {name}");
        }
    }
}

#[test]
fn the_text_forms_show_each_function() {
    let sandbox = Sandbox::with(&[("a.cat", LOOP)]);
    for (kind, target, text) in [("clif", "x86_64", "brif"), ("asm", "x86_64", "%rbp"), ("asm", "aarch64", "stp")] {
        let printed = String::from_utf8(sandbox.built(&["a.cat", "--emit", kind, "--target", target])).unwrap();
        assert!(printed.contains("total.") && printed.contains(text), "{kind} for {target}");
    }
}

#[test]
fn an_object_links_by_hand_with_only_the_builtins_that_it_names() {
    let sandbox = Sandbox::with(&[("a.cat", "print('meow')")]);
    sandbox.catnipc(&["build", "a.cat", "--emit", "object"]).prints("");
    sandbox.catnipc(&["runtime"]).prints("");
    sandbox.tool("cc", &["a.o", "libcatnip.a", "-lm", "-Wl,--gc-sections", "-o", "a"]).prints("");
    sandbox.execute("a", &[]).prints("meow\n");
    let bytes = fs::read(sandbox.path("a")).unwrap();
    let program = object::File::parse(&bytes[..]).unwrap();
    let count = |text| program.symbols().filter(|symbol| symbol.name().unwrap().contains(text)).count();
    assert_eq!(count("catnip_unit_"), 1);
}

#[test]
fn a_module_adds_only_the_functions_that_are_used() {
    let program = "import('bisect')\nitems = [1, 3]\nbisect.insort(items, 2)\nprint(bisect.bisect_left(items, 2))";
    let sandbox = Sandbox::with(&[("hello.cat", "print('hi')"), ("search.cat", program)]);
    sandbox.catnipc(&["build", "search.cat", "--emit", "object"]).prints("");
    let bytes = fs::read(sandbox.path("search.o")).unwrap();
    let symbols = object::File::parse(&bytes[..]).unwrap();
    let units = symbols.symbols().filter(|symbol| symbol.name().unwrap().starts_with("catnip_unit_")).count();
    // `print`, the module, its three functions that are named, and `insert` of lists and of byte arrays.
    assert_eq!(units, 7);

    let [hello, search] = ["hello.cat", "search.cat"].map(|source| sandbox.built(&[source]).len());
    sandbox.execute("out", &[]).prints(
        "1
",
    );
    // Only the runtime that ships is optimised as a whole.
    let allowance = if cfg!(debug_assertions) { hello / 8 } else { hello / 20 };
    assert!(search <= hello + allowance, "{search} bytes, and {hello} without `bisect`");
}

#[test]
fn a_static_executable_loads_nothing() {
    let sandbox = Sandbox::with(&[("a.cat", "print(2 ** 0.5 * len(argv))")]);
    let bytes = sandbox.built(&["a.cat", "--static"]);
    let program = object::File::parse(&bytes[..]).unwrap();
    assert!(program.section_by_name(".interp").is_none() && program.imports().unwrap().is_empty());
    sandbox.execute("out", &[]).prints("1.4142135623730951\n");
}

#[test]
fn gdb_stops_at_lines_and_names_the_functions() {
    let sandbox = Sandbox::with(&[("é é.cat", "import('sums')"), ("sums.cat", LOOP)]);
    sandbox.built(&["é é.cat", "-g"]);
    let commands = ["tbreak sums.cat:2", "run", "backtrace", "break sums.cat:9", "continue", "continue"];
    let commands = commands.iter().flat_map(|command| ["-ex", command]);
    let said = sandbox.tool("gdb", &["-nx", "-batch", "out"].into_iter().chain(commands).collect::<Vec<_>>()).stdout;
    let frames = said.lines().filter(|line| line.starts_with('#') && line.contains(".cat:"));
    let frames: Vec<_> = frames.filter_map(|line| line.split_once(" () at ")).collect();
    let expected =
        [("triple", "sums.cat:2"), ("total", "sums.cat:7"), ("<module>", "sums.cat:14"), ("<module>", ".cat:1")];
    let agrees =
        |(frame, wanted): (&(&str, &str), (&str, &str))| frame.0.ends_with(wanted.0) && frame.1.ends_with(wanted.1);
    assert!(frames.len() == expected.len() && frames.iter().zip(expected).all(agrees), "{said}");
    assert!(said.contains("sum = sum + 100\n184\n"), "{said}");
}

#[test]
fn the_bytes_depend_on_neither_the_folder_nor_the_threads() {
    let [first, second] = [(); 2].map(|()| Sandbox::with(&[("a.cat", "import('sums')"), ("sums.cat", LOOP)]));
    Ran::of(second.command(&["build", "a.cat"]).env("RAYON_NUM_THREADS", "1")).prints("");
    assert!(first.built(&["a.cat"]) == fs::read(second.path("a")).unwrap());
    assert!(first.built(&["a.cat", "-g"]) == first.built(&["a.cat", "-g"]));
}

#[test]
fn a_failed_build_leaves_the_old_output_and_nothing_else() {
    let sandbox = Sandbox::with(&[("a.cat", "1"), ("a", "old")]);
    sandbox.catnipc(&["build", "a.cat", "--linker", "false"]).fails(1, "--linker");
    assert_eq!(fs::read_to_string(sandbox.path("a")).unwrap(), "old");
    assert_eq!(fs::read_dir(&sandbox.0).unwrap().count(), 2);
}

#[test]
fn timings_list_the_phases_and_only_a_terminal_sees_progress() {
    let sandbox = Sandbox::with(&[("a.cat", "1"), ("slow", "#!/bin/sh\nsleep 1; exec cc \"$@\"")]);
    fs::set_permissions(sandbox.path("slow"), Permissions::from_mode(0o755)).unwrap();
    let ran = sandbox.catnipc(&["build", "a.cat", "--linker", "./slow", "--timings"]);
    let phases: Vec<_> = ran.stderr.lines().filter_map(|line| line.split("  ").next()).collect();
    assert_eq!(
        phases,
        ["parse and check", "lower and optimise", "specialise", "generate code", "link", "write", "total"]
    );

    let mut terminal = Command::new("script");
    terminal.args(["-qec", "\"$CATNIPC\" build a.cat --linker ./slow", "/dev/null"]).current_dir(&sandbox.0);
    let shown = Ran::of(terminal.env("CATNIPC", env!("CARGO_BIN_EXE_catnipc")).env("TERM", "xterm")).stdout;
    assert!(shown.contains("compiling: link") && shown.ends_with("\r\x1b[K"), "{shown:?}");
}

#[test]
fn a_function_too_long_to_optimise_still_runs() {
    let steps: String = (0..4000).map(|n| format!("x = (x * 31 + {n}) % 1000003 + len([x]) - 1\n")).collect();
    let source = format!("x = len(argv)\n{steps}for i in range(1000) {{ x = x + i }}\nprint(x)");
    let expected = (0..4000).fold(1, |x, n| (x * 31 + n) % 1_000_003) + (0..1000).sum::<u64>();
    let sandbox = Sandbox::with(&[("a.cat", &source)]);
    Ran::of(sandbox.command(&["a.cat"]).env("CATNIP_LEAK_CHECK", "1")).prints(&format!("{expected}\n"));
}

#[test]
fn each_command_has_a_manual_page() {
    let sandbox = Sandbox::with(&[]);
    assert!(sandbox.catnipc(&["man"]).stdout.contains(".TH catnipc 1"));
    sandbox.catnipc(&["man", "-o", "man/man1"]).prints("");
    assert!(fs::read_to_string(sandbox.path("man/man1/catnipc-build.1")).unwrap().contains("timings"));
}
