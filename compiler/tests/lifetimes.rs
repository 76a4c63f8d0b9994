//! Which programs pay for finalisers. What a held variable does is in `tests/golden/lifetimes/`.

mod common;

use catnipc_compiler::ssa::Op;
use catnipc_runtime::operations::Operation;

/// Returns the names of the functions that hold a value or finalise after a statement, apart from the top level.
fn functions_that_pay(text: &str) -> Vec<String> {
    let program = common::lower(text, 2).program;
    let pays = |op| matches!(op, Op::Runtime(Operation::Hold | Operation::Keep | Operation::Finalize, _));
    let paying = program.functions.iter().skip(1).filter(|(_, func)| func.insts().any(|inst| pays(inst.op)));
    paying.map(|(id, _)| program.function_name(id).to_string()).collect()
}

#[test]
fn what_is_read_from_a_file_is_ordinary_data() {
    for reading in [
        "for line in file { rows.append(line.split()) }",
        "rows = file.read().splitlines()",
        "rows = file.readlines()",
        "rows = [*enumerate(map(str, file))]",
        "rows = json.load(file)",
        "for row in csv.reader(file) { rows.append(row) }",
        "rows = [*csv.DictReader(file)]",
    ] {
        let text = format!(
            r#"import("csv"); import("json")
            load = () => {{ rows = []; with file = open("data") {{ {reading} }}; rows }}
            work = (rows) => {{ for row in rows {{ first = row[0]; print(first) }} }}
            work(load())"#
        );
        assert_eq!(functions_that_pay(&text), ["load"], "{reading}");
    }
}

#[test]
fn data_that_never_meets_python_costs_nothing() {
    let text = r#"import("tempfile")
        scratch = () => { folder = tempfile.TemporaryDirectory(); print(folder.name) }
        work = (n) => { pairs = [[n, n]]; for pair in pairs { print(pair[0]) } }
        scratch(); work(1)"#;
    assert_eq!(functions_that_pay(text), ["scratch"]);
}
