//! Holds each fast path that restates a rule of the language to the general one, over the values at its edges.
//!
//! The fast paths are the folder's identities, specialised and inline native code, the VM's shortcuts, those of the
//! operation table, and broadcast's loops over unboxed numbers. The general rule is reached through the library's
//! functions, such as `operator.add`, on the VM at level 0.

mod table;

use std::fs;
use std::process::Command;

use crate::table::{Row, Table};

/// The operators, with their functions in `operator`.
const ARITHMETIC: [(&str, &str); 10] = [
    ("+", "add"),
    ("-", "sub"),
    ("*", "mul"),
    ("/", "truediv"),
    ("//", "floordiv"),
    ("%", "mod"),
    ("&", "and_"),
    ("|", "or_"),
    ("^", "xor"),
    (">>", "rshift"),
];
/// The right operand of these must be one of [`COUNTS`], or a result could fill the memory.
const GROWING: [(&str, &str); 2] = [("**", "pow"), ("<<", "lshift")];
const COMPARISONS: [(&str, &str); 6] =
    [("==", "eq"), ("!=", "ne"), ("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge")];
const UNARY: [(&str, &str); 4] = [("-", "neg"), ("+", "pos"), ("~", "invert"), ("not ", "not_")];

/// The limits of 48 bits, of a float's 53, of 64, and of a square that fits 64.
const INTEGERS: &str = "0 1 -1 2 -7 63 64 3037000500 140737488355327 140737488355328 -140737488355328 -140737488355329 \
    9007199254740993 9223372036854775807 -9223372036854775808 9223372036854775808";
const COUNTS: &str = "0 1 -1 2 3 46 47 62 63 64 65";
const FLOATS: &str = "[0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 0.1, 5e-324, 1e308, 9007199254740992.0, 9223372036854775808.0, \
    -9223372036854775808.0, 1e999, -1e999, 1e999 - 1e999]";
const BOOLS: &str = "[False, True]";
const MIXED: &str = "[0, 0.0, -0.0, -1, 3, -2.5, 94906267, 140737488355327, 9007199254740992.0, 1e999, 1e999 - 1e999]";
const BIG: &str = "[0, -1, 3, 2 ** 47, -(2 ** 63), 2 ** 64 - 1, -(2 ** 70), 2 ** 1100]";
/// Nothing can be speculated of these, so they take the inline paths of dynamic code.
const UNKNOWN: &str =
    "thaw(freeze([0, -1, 3, True, -0.0, 2.5, 1e999 - 1e999, 2 ** 47 - 1, -(2 ** 47), 2 ** 53 + 1, 2 ** 70, None]))";
const TEXTS: &str = r#"["", "a", "b", "A", "7", " ", "ab", "aa", "\x00", "\x7f", "é", "É", "²", "aé"]"#;
const NOTHING: &str = "[None]";

/// Integers that are read from text, which the optimiser takes for machine words whatever their size.
fn words(numbers: &str) -> String {
    format!("\"{numbers}\".split().[(text) => {{ int(text) }}]")
}

fn table(left: &str, right: &str, rows: impl IntoIterator<Item = Row>) -> Table {
    Table { operands: [left.into(), right.into()], rows: rows.into_iter().collect() }
}

fn binary((symbol, function): (&str, &str), left: impl Into<Row>, right: impl Into<Row>) -> Row {
    let (left, right) = (left.into(), right.into());
    let general = format!("apply(operator.{function}, {}, {})", left.general, right.general);
    Row::new(format!("({} {symbol} {})", left.fast, right.fast), general)
}

fn call(function: &str, arguments: &str) -> Row {
    Row::new(format!("{function}({arguments})"), format!("apply({function}, {arguments})"))
}

fn method(name: &str, arguments: &str) -> Row {
    Row::new(format!("a.{name}({arguments})"), format!("method(\"{name}\", a, {arguments})"))
}

/// The truth of a row as a branch takes it, which may be fused with the comparison.
fn tested(row: Row) -> Row {
    Row::new(format!("if {} {{ 1 }} else {{ 0 }}", row.fast), format!("apply(int, apply(bool, {}))", row.general))
}

fn comparisons() -> impl Iterator<Item = Row> {
    COMPARISONS.into_iter().flat_map(|op| {
        let row = binary(op, "a", "b");
        [tested(row.clone()), row]
    })
}

fn run(source: &str, flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("table.cat"), source).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_catnipc"));
    command.args(flags).arg("table.cat").current_dir(&folder).env_remove("CATNIP_OPTIMIZE");
    let output = command.envs(["CATNIP_LEAK_CHECK", "CATNIPC_VERIFY", "CATNIP_QUIET"].map(|name| (name, "1"))).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{flags:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The lines on which the fast script differs from the general one. Level 3 has every pass of the lower levels.
fn differences(tables: &[Table]) -> Vec<String> {
    let expected = run(&table::script(tables, |row| &row.general), &["run", "--interpret", "-O0"]);
    let raised = expected.lines().filter(|line| line.contains(table::RAISES)).count();
    assert!(raised * 2 < expected.lines().count(), "most rows only raise");
    let fast = table::script(tables, |row| &row.fast);
    let mut differences = Vec::new();
    for back_end in ["--interpret", "--no-cache"] {
        let found = run(&fast, &["run", back_end, "-O3"]);
        assert_eq!(found.lines().count(), expected.lines().count(), "{back_end}");
        let pairs = found.lines().zip(expected.lines()).filter(|(found, expected)| found != expected);
        differences.extend(pairs.map(|(found, expected)| format!("{back_end}: {found}\n   in general: {expected}")));
    }
    differences
}

#[track_caller]
fn assert_agree(tables: &[Table]) {
    let differences = differences(tables);
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(20)].join("\n")
    );
}

#[test]
fn operators_on_variables() {
    let (integers, counts) = (&*words(INTEGERS), &*words(COUNTS));
    let pairs = [
        [integers, integers],
        [integers, FLOATS],
        [FLOATS, integers],
        [FLOATS, FLOATS],
        [BOOLS, BOOLS],
        [integers, BOOLS],
        [BOOLS, FLOATS],
        [MIXED, MIXED],
        [MIXED, integers],
        [BIG, BIG],
        [BIG, FLOATS],
        [UNKNOWN, UNKNOWN],
    ];
    let rows = || ARITHMETIC.into_iter().map(|op| binary(op, "a", "b")).chain(comparisons());
    let mut tables = Vec::from(pairs.map(|[left, right]| table(left, right, rows())));
    for left in [integers, FLOATS, BOOLS, MIXED, "[2 ** 64 - 1, -(2 ** 70)]", UNKNOWN] {
        tables.push(table(left, counts, GROWING.map(|op| binary(op, "a", "b"))));
    }
    tables.extend([FLOATS, integers].map(|left| table(left, FLOATS, [binary(GROWING[0], "a", "b")])));
    tables.push(table(counts, NOTHING, GROWING.map(|op| binary(op, "2", "a"))));
    assert_agree(&tables);
}

/// A constant operand selects identities, shifts in place of divisions, and products in place of powers.
#[test]
fn operators_with_a_constant() {
    let mut rows = Vec::new();
    for op in ARITHMETIC.into_iter().chain(GROWING) {
        rows.extend(["0", "1", "(-1)", "2", "3", "4", "64", "0.0", "1.0", "0.5", "True"].map(|it| binary(op, "a", it)));
    }
    for op in ARITHMETIC {
        rows.extend(["0", "1", "(-1)", "0.0"].map(|constant| binary(op, constant, "a")));
        rows.extend(["a", "9007199254740993", "4611686018427387904"].map(|other| binary(op, "a", other)));
    }
    for op in COMPARISONS {
        rows.extend(["a", "0", "9007199254740993", "9007199254740992.0"].map(|other| binary(op, "a", other)));
        let row = binary(op, "a", "1");
        rows.push(Row::new(format!("not {}", row.fast), format!("apply(operator.not_, {})", row.general)));
    }
    assert_agree(&[&words(INTEGERS), FLOATS, MIXED, BOOLS].map(|left| table(left, NOTHING, rows.clone())));
}

#[test]
fn operators_on_constants() {
    let constants = ["0", "(-1)", "True", "(-0.0)", "1e999", "(-9223372036854775807 - 1)"];
    let pairs = || constants.into_iter().flat_map(|left| constants.map(|right| (left, right)));
    let operators = ARITHMETIC.into_iter().chain(GROWING).chain(COMPARISONS);
    let rows = operators.flat_map(|op| pairs().map(move |(left, right)| binary(op, left, right)));
    assert_agree(&[table(NOTHING, NOTHING, rows)]);
}

/// A product that outgrows a word only to be reduced again is never built.
#[test]
fn reduced_products() {
    let [add, _, multiply, _, _, modulo, and, _, xor, _] = ARITHMETIC;
    let product = || binary(multiply, "a", "b");
    let wide = [
        product(),
        binary(add, product(), "a"),
        binary(multiply, binary(xor, "a", "b"), "6364136223846793005"),
        binary(GROWING[1], "a", "63"),
    ];
    let mut rows = Vec::new();
    for wide in wide {
        rows.extend(["1000000007", "9223372036854775807", "(-13)", "b"].map(|by| binary(modulo, wide.clone(), by)));
        rows.extend(["0xFFFFFFFF", "0xFFFFFFFFFFFFFFFF", "(-2)"].map(|mask| binary(and, wide.clone(), mask)));
    }
    let (words, literals) =
        (words(INTEGERS), format!("[{}]", INTEGERS.split(' ').take(14).collect::<Vec<_>>().join(", ")));
    assert_agree(&[words, literals].map(|operands| table(&operands, &operands, rows.clone())));
}

#[test]
fn builtins_on_numbers() {
    let math = "floor ceil sqrt sin cos tan asin acos atan tanh exp log log2 log10 fabs";
    let mut rows: Vec<_> = math.split(' ').map(|name| call(&format!("math.{name}"), "a")).collect();
    rows.extend(["abs", "int", "float", "bool", "round"].map(|name| call(name, "a")));
    rows.extend(UNARY.map(|(symbol, name)| Row::new(format!("{symbol}a"), format!("apply(operator.{name}, a)"))));
    rows.push(tested("a".into()));
    let integers = &*words(INTEGERS);
    let mut tables =
        Vec::from([integers, FLOATS, BOOLS, MIXED, BIG, UNKNOWN].map(|left| table(left, NOTHING, rows.clone())));
    let rows = [call("min", "a, b"), call("max", "a, b"), call("max", "a, 0, b"), call("divmod", "a, b")];
    for [left, right] in
        [[integers; 2], [FLOATS; 2], [integers, FLOATS], [FLOATS, integers], [MIXED; 2], [BOOLS, integers]]
    {
        tables.push(table(left, right, rows.clone()));
    }
    assert_agree(&tables);
}

#[test]
fn range_loops() {
    let looped = |arguments: String| {
        let fast =
            format!("seen = []; for i in range({arguments}) {{ seen.append(i); if len(seen) == 4 {{ break }} }}; seen");
        Row::new(fast, format!("[*apply(itertools.islice, apply(range, {arguments}), 4)]"))
    };
    let steps = ["1", "2", "-1", "-3", "0", "9223372036854775807", "-9223372036854775807 - 1"];
    let others = ["a", "a, b", "0, a, b", "a, 9223372036854775807, b", "a, -9223372036854775807 - 1, b"];
    let rows = steps.map(|step| format!("a, b, {step}")).into_iter().chain(others.map(String::from)).map(looped);
    let rows: Vec<_> = rows.collect();
    let integers = words(
        "0 1 -1 5 140737488355326 140737488355330 9223372036854775805 9223372036854775807 \
        9223372036854775809 -9223372036854775806 -9223372036854775808 -9223372036854775810",
    );
    assert_agree(&[&integers, BOOLS, "[2, 2.0, None]"].map(|operands| table(operands, operands, rows.clone())));
}

/// Lists of each storage, with one number each, so that no item's exception hides the result of another.
fn short_lists(items: &str) -> String {
    format!("[*map((item) => {{ [item] }}, {items})]")
}

#[test]
fn broadcasts() {
    let mapped = |items: &str, function: &str, operand: &str| {
        format!("[*apply(map, operator.{function}, {items}, itertools.repeat({operand}))]")
    };
    let each = |(symbol, function): (&str, &str)| {
        let general = mapped("a", function, "b");
        [Row::new(format!("a.[{symbol} b]"), &general), Row::new(format!("a.[{symbol} [b]]"), general)]
    };
    let mut rows: Vec<_> = ARITHMETIC.into_iter().chain(COMPARISONS).flat_map(each).collect();
    for (first, second) in ARITHMETIC[..4].iter().zip(ARITHMETIC[..4].iter().rev()) {
        let general = mapped(&mapped("a", first.1, "b"), second.1, "0.1");
        rows.push(Row::new(format!("a.[{} b].[{} 0.1]", first.0, second.0), general));
    }
    let (integers, counts) = (&*words(INTEGERS), &*words(COUNTS));
    let mut tables = Vec::new();
    for lists in [integers, FLOATS].map(short_lists) {
        tables.extend([integers, FLOATS].map(|right| table(&lists, right, rows.clone())));
        tables.push(table(&lists, counts, GROWING.into_iter().flat_map(each)));
        let unary = [("-", "neg"), ("~", "invert"), ("abs", "abs")];
        let row = |(symbol, name)| Row::new(format!("a.[{symbol}]"), format!("[*apply(map, operator.{name}, a)]"));
        tables.push(table(&lists, NOTHING, unary.map(row)));
    }
    // More items than a fused chain takes at a time, and more stages than one chain holds.
    let stages = ARITHMETIC[..4].iter().cycle().take(9);
    let long_chain = stages.fold(Row::from("a"), |so_far, &(symbol, function)| {
        Row::new(format!("{}.[{symbol} b]", so_far.fast), mapped(&so_far.general, function, "b"))
    });
    tables.push(table("[range(1100).[(n) => { n * 0.1 }]]", "[0.3, 7, 0.0]", [long_chain]));
    assert_agree(&tables);
}

#[test]
fn filters_and_folds() {
    let kept = |test: &str| format!("[*apply(filter, (x) => {{ {test} }}, a)]");
    let mut rows = Vec::new();
    for op in COMPARISONS.into_iter().chain([ARITHMETIC[1]]) {
        let Row { fast, general } = binary(op, "x", "b");
        let forms = [
            format!("a.[if {} b]", op.0),
            format!("a.[if (x) => {{ {fast} }}]"),
            format!("[*filter((x) => {{ {fast} }}, a)]"),
        ];
        rows.extend(forms.map(|form| Row::new(form, kept(&general))));
    }
    rows.push(Row::new("a.[a.[< b]]", kept("apply(operator.lt, x, b)")));
    rows.push(Row::new("[*map((x) => { x * b }, a)]", "[*apply(map, operator.mul, a, itertools.repeat(b))]"));
    rows.push(Row::new("fold(a, b, (sum, x) => { sum + x })", "apply(fold, a, b, operator.add)"));
    let integers = words("0 -1 9007199254740993 9223372036854775807");
    let lists = [words("0 1 -7 9007199254740992"), words(INTEGERS), FLOATS.into(), MIXED.into()];
    let mut tables: Vec<_> = lists.iter().map(|list| table(&format!("[{list}, []]"), MIXED, rows.clone())).collect();
    tables.push(table(&format!("[{FLOATS}]"), &integers, rows));
    let truths =
        r#"[[0, 1, -0.0, 1e999 - 1e999, 2 ** 70, "", "a", None, [], [0], tuple(), dict(), set(), range(0), 0j, b""]]"#;
    let forms = ["a.[if (x) => { x }]", "[*filter((x) => { x }, a)]"];
    let rows = forms.map(|form| Row::new(form, "[*apply(filter, None, a)]"));
    tables.push(table(truths, NOTHING, rows.clone()));
    // The truth of one of Python's objects can raise.
    let class = "type('Odd', (), {'__bool__': lambda s: 1 // 0, '__repr__': lambda s: 'odd'})";
    let odd = format!(r#"[[1, import("builtins").eval("{class}()", {{"__name__": "table"}})]]"#);
    tables.push(table(&odd, NOTHING, rows));
    assert_agree(&tables);
}

fn membership() -> [Row; 3] {
    let row = Row::new("(b in a)", "apply(operator.contains, a, b)");
    [Row::new("b not in a", format!("not {}", row.general)), tested(row.clone()), row]
}

#[test]
fn strings() {
    let pairs = comparisons().chain(membership()).chain([binary(ARITHMETIC[0], "a", "b")]);
    let classes =
        "isalpha isalnum isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper";
    let singles = classes.split(' ').map(|name| method(name, "")).chain([call("ord", "a"), call("len", "a")]);
    let characters = format!("[*range(130).[(code) => {{ chr(code) }}], *{TEXTS}]");
    assert_agree(&[table(TEXTS, TEXTS, pairs), table(&characters, NOTHING, singles.chain([tested("a".into())]))]);
}

#[test]
fn containers() {
    let item = Row::new("a[b]", "apply(operator.getitem, a, b)");
    let store = Row::new("a[b] = a[0]; None", "apply(operator.setitem, a, b, apply(operator.getitem, a, 0))");
    let positions = words("0 1 2 3 -1 -3 -4 4294967296 -9223372036854775808 18446744073709551616");
    let keys = r#"[0, 1, 1.0, True, -0.0, 2.5, "a", None, 2 ** 70, tuple(1, 2), [1]]"#;
    let mut tables = Vec::new();
    for lists in ["[[4, 5, 6], [1]]", "[[0.5, 1.0, -0.0]]", "[[True, False, True]]", r#"[["a", None, 1]]"#] {
        let rows = [item.clone(), store.clone(), call("len", "a"), tested("a".into())];
        tables.extend([&positions, BOOLS].map(|right| table(lists, right, rows.clone())));
        tables.push(table(lists, keys, membership().into_iter().chain([method("pop", ""), method("append", "1")])));
    }
    tables.extend(
        [r#"["abc", "aéc", ""]"#, "[tuple(1, 0.5, None), tuple()]"].map(|it| table(it, &positions, [item.clone()])),
    );
    let count = "apply(operator.setitem, a, b, apply(operator.add, method(\"get\", a, b, 0), 1))";
    let rows = [item, method("get", "b"), method("get", "b, 7"), Row::new("a[b] = a.get(b, 0) + 1; None", count)];
    let dicts = r#"[dict(), {0: 1, 1: 9223372036854775807, "a": 0.5, 2 ** 70: None}]"#;
    tables.push(table(dicts, keys, rows.into_iter().chain(membership())));
    tables.push(table(
        "[set(), set(1, 2.5), frozenset([0])]",
        keys,
        membership().into_iter().chain([method("add", "b")]),
    ));
    assert_agree(&tables);
}

/// Without this, a change to speculation could leave the tables comparing the general rule with itself.
#[test]
fn the_operands_reach_specialised_code() {
    let dispatched = |operands: &str| {
        let rows = ARITHMETIC[..6].iter().map(|&op| binary(op, "a", "b")).chain(comparisons());
        let source = table::script(&[table(operands, operands, rows)], |row| &row.fast);
        let report: serde_json::Value = serde_json::from_str(&run(&source, &["explain", "--format=json"])).unwrap();
        let lines: Vec<_> = source.lines().collect();
        let is_row =
            |record: &&serde_json::Value| lines[record["line"].as_u64().unwrap() as usize - 1].contains(" => { (a ");
        report.as_array().unwrap().iter().filter(is_row).count()
    };
    assert_eq!([&words(INTEGERS), FLOATS].map(dispatched), [0, 0]);
    assert_ne!(dispatched(UNKNOWN), 0);
}

#[test]
fn a_wrong_rule_is_found() {
    let rows = [binary(("+", "sub"), "a", "b")];
    assert_eq!(differences(&[table("[1]", "[0, 1]", rows)]).len(), 2, "once on each back end");
}
