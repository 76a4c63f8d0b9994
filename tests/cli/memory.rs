//! Programs that meet the limits of memory, of the stack and of file descriptors.

use std::process::Command;

use super::{Ran, Sandbox};

/// What a program prints to show that it has stayed under 300 MB.
const PEAK: &str = r#"
for line in open("/proc/self/status") {
    if line.startswith("VmHWM") { print(if int(line.split()[1]) < 300000 { "small" } else { line }) }
}"#;

#[derive(Clone, Copy)]
enum Limit {
    None,
    /// In megabytes, beyond the executable itself, which is very large in a debug build.
    AddressSpace(u64),
    /// In megabytes.
    Data(u64),
    Descriptors(u64),
}

/// Runs `source` on both back ends under each of `limits`.
#[track_caller]
fn check(source: &str, limits: &[Limit], expected: &str) {
    let sandbox = Sandbox::with(&[("app.cat", source)]);
    sandbox.catnipc(&["build", "-q", "app.cat"]).prints("");
    let catnipc = env!("CARGO_BIN_EXE_catnipc");
    for limit in limits {
        for program in [&["./app"][..], &[catnipc, "run", "--interpret", "-q", "app.cat"]] {
            let limit = match *limit {
                Limit::None => "-v unlimited".into(),
                Limit::AddressSpace(megabytes) => {
                    format!("-v {}", (megabytes << 10) + (sandbox.path(program[0]).metadata().unwrap().len() >> 10))
                }
                Limit::Data(megabytes) => format!("-d {}", megabytes << 10),
                Limit::Descriptors(count) => format!("-n {count}"),
            };
            let mut shell = Command::new("sh");
            shell.args(["-c", &format!("ulimit {limit} && exec \"$@\""), "sh"]).args(program);
            let ran = Ran::of(shell.current_dir(&sandbox.0));
            assert!(ran.status == Some(0) && ran.stdout == expected, "ulimit {limit}, {}: {ran:#?}", program[0]);
        }
    }
}

#[test]
fn endless_recursion_stays_small() {
    let definitions = [
        "f = (n) => { 1 + f(n + 1) }",
        "f = (n) => { row = [n, n]; f(n + 1) + len(row) }",
        "g = (n) => { 1 + f(n) }\nf = (n) => { if hash(str(n)) % 3 == 0 { 2 + g(n + 1) } else { 3 + f(n + 1) } }",
        "left = 0\nf = (n) => { try { 1 + f(n + 1) } finally { left = left + 1 } }",
        "f = (n) => { sorted([n + 1], key=f) }",
        "pragma('nd_mode', ND.thread)\npragma('nd_workers', 4)\n\
         g = (n) => { sorted([n + 1], key=g) }\nf = (n) => { range(4).[~> g] }",
    ];
    for definition in definitions {
        let source = format!("{definition}\ntry {{ f(0) }} except {{ RecursionError => {{ print('deep') }} }}{PEAK}");
        check(&source, &[Limit::None], "deep\nsmall\n");
    }
}

#[test]
fn a_large_program_keeps_its_million_calls() {
    let source = "held = 'x' * 250000000\nf = (n) => { if n == 0 { 0 } else { row = [n]; f(n - 1) + len(row) } }\n\
                  print(f(1000000), len(held))";
    check(source, &[Limit::None], "1000000 250000000\n");
}

#[test]
fn stacks_leave_a_limited_address_space_to_the_heap() {
    let source = "pragma('nd_mode', ND.thread)\npragma('nd_workers', 64)\n\
                  f = (n) => { 1 + f(n + 1) }\n\
                  deep = (n) => { try { f(0) } except { RecursionError => { 1 } } }\n\
                  rows = range(100).[~> (n) => { range(1000).[(i) => { str(i) + 'x' * 990 }] }]\n\
                  print(len(rows), deep(0), range(2).[~> deep])";
    check(source, &[Limit::AddressSpace(300), Limit::AddressSpace(1100), Limit::Data(300)], "100 1 [1, 1]\n");
}

#[test]
fn memory_that_runs_out_raises_again_and_again() {
    let source = r#"
import("collections")
import("itertools")
piece = "x" * 100000
fill = (step) => {
    held = []
    while True { held.append(step(len(held))) }
}
grow = (container, add) => { for i in itertools.count() { add(container, i) } }
ways = [
    () => { fill((n) => { str(n) * 20 }) },
    () => { fill((n) => { [n, tuple(n, n)] }) },
    () => { fill((n) => { 1 << 80000 + n % 2 }) },
    () => { fill((n) => { piece * 60 }) },
    () => { grow([], (all, i) => { all.extend([i] * 1000); all.append(i) }) },
    () => { grow(dict(), (all, i) => { all[i] = i }) },
    () => { grow(set(), (all, i) => { all.add(i) }) },
    () => { grow(collections.deque(), (all, i) => { all.extend([i] * 1000) }) },
    () => { grow(bytearray(), (all, i) => { all.extend(b"x" * 100000) }) },
    () => { text = ""; while True { text = text + piece } },
    () => { text = piece; while True { text = text + text } },
    () => { [*itertools.count()] },
    () => { "".join(itertools.repeat(piece, 100000)) },
    () => { open("/dev/zero", "rb").read() },
    () => { open("/dev/zero").readline() },
]
caught = 0
cleaned = 0
for way in ways {
    try { try { way() } finally { cleaned = cleaned + 1 } } except { MemoryError => { caught = caught + 1 } }
}
print(caught, cleaned, len(b"y" * 8000000))"#;
    check(source, &[Limit::AddressSpace(60), Limit::Data(40)], "15 15 8000000\n");
}

#[test]
fn one_large_text_that_does_not_fit_raises() {
    let source = r#"
import("base64"); import("json"); import("re")
size = 6000000
ways = [
    [chr(1), (text) => { repr(text) }],
    [chr(1), (text) => { "%r" % text }],
    [chr(1), (text) => { json.dumps({text: text}) }],
    [chr(233), (text) => { ascii(text) }],
    [chr(233), (text) => { text.upper() }],
    [chr(233), (text) => { text.encode("ascii", "backslashreplace") }],
    ["a", (text) => { text.encode("utf-32") }],
    ["a", (text) => { text.translate({97: "bbbb"}) }],
    ["a", (text) => { base64.b64decode(text) }],
    ["a", (text) => { freeze([text, text]) }],
    [".", (text) => { re.escape(text) }],
    [bytearray(1), (data) => { repr(data) }],
    [bytes([255]), (data) => { data.decode("ascii", "backslashreplace") }],
    [bytes(1), (data) => { base64.b64encode(data) }],
    [bytes(1), (data) => { base64.encodebytes(data) }],
]
fill = (unit, make) => {
    given = unit * size
    held = []
    while True { held.append(make(given)) }
}
caught = 0
cleaned = 0
for (unit, make) in ways {
    try { try { fill(unit, make) } finally { cleaned = cleaned + 1 } } except { MemoryError => { caught = caught + 1 } }
}
print(caught, cleaned)"#;
    check(source, &[Limit::Data(40)], "15 15\n");
}

#[test]
fn a_list_that_cannot_double_keeps_its_items() {
    let source = "rows = []\nfor attempt in range(3) {\n\
                  try { while True { rows.append(len(rows)) } } except { MemoryError => { print('full') } }\n}\n\
                  print(rows[-1] == len(rows) - 1)";
    check(source, &[Limit::Data(20)], "full\nfull\nfull\nTrue\n");
}

#[test]
fn cycles_are_collected_before_memory_is_declared_out() {
    let source = "held = range(100000).[(n) => { [str(n)] }]\n\
                  for i in range(3000) { job = ['x' * 100000]; job.append(job) }\nprint(len(held))";
    check(source, &[Limit::Data(40)], "100000\n");
}

#[test]
fn every_kind_of_growth_counts_toward_a_collection() {
    let source = r#"
import("io")
struct Job { data; owner }
makers = [
    (i) => { b"x" * (1000000 + i) },
    (i) => { bytearray(b"x") * (1000000 + i) },
    (i) => { 1 << 8000000 + i },
    (i) => { io.BytesIO(b"x" * (1000000 + i)) },
]
for make in makers { for i in range(400) { job = Job(make(i), None); job.owner = job } }"#;
    check(&format!("{source}{PEAK}"), &[Limit::None], "small\n");
}

#[test]
fn descriptors_that_only_cycles_hold_are_freed_when_needed() {
    let source = r#"
import("os")
import("pathlib")
takers = [
    () => { open("app.cat").read() },
    () => { os.listdir(".") },
    () => { pathlib.Path("app.cat").read_bytes() },
    () => { os.popen("echo").read() },
]
exhaust = () => {
    held = []
    held.append(held)
    try { while True { held.append(open("app.cat")) } } except { OSError => { len(held) > 10 } }
}
for take in takers { print(exhaust(), len(take()) > 0) }
open("log", "w").close()
for i in range(500) { job = [open("log", "a")]; job[0].write("x"); job.append(job) }
exhaust()
print(len(open("log").read()) >= 499)"#;
    check(source, &[Limit::Descriptors(64)], &format!("{}True\n", "True True\n".repeat(4)));
}

#[test]
fn the_environment_sets_the_limit_on_digits() {
    let sandbox = Sandbox::with(&[("app.cat", "print(import('sys').get_int_max_str_digits(), len(str(10 ** 5000)))")]);
    for run in super::BACK_ENDS {
        Ran::of(sandbox.command(run).arg("app.cat").env("PYTHONINTMAXSTRDIGITS", "6000")).prints("6000 5001\n");
    }
}
