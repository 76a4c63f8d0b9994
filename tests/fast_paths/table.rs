//! Writes a table of expressions as two scripts, one that invites the fast paths and one that cannot take them.

use std::fmt::Write;

/// A function with more rows would be too large for the code generator to optimise.
const ROWS_PER_FUNCTION: usize = 40;

/// What stands before an exception in the output.
pub const RAISES: &str = "raises";

/// What both scripts start with. `apply` and `method` call a function that is only known at run time.
const PRELUDE: &str = r#"import("itertools")
import("math")
import("operator")
call = (function, arguments) => { match arguments {
    (x,) => { function(x) }
    (x, y) => { function(x, y) }
    (x, y, z) => { function(x, y, z) }
    _ => { function() }
} }
apply = (function, *arguments) => { call(function, arguments) }
method = (name, receiver, *arguments) => { call(getattr(receiver, name), arguments) }
"#;

/// An expression of the variables `a` and `b`.
#[derive(Clone)]
pub struct Row {
    /// As a program would write it.
    pub fast: String,
    /// The same, with each operation done by a library function that is called through `apply` or `method`.
    pub general: String,
}

impl Row {
    pub fn new(fast: impl Into<String>, general: impl Into<String>) -> Row {
        Row { fast: fast.into(), general: general.into() }
    }
}

impl From<&str> for Row {
    fn from(operand: &str) -> Row {
        Row::new(operand, operand)
    }
}

/// Rows to evaluate for each `a` and each `b` of two Catnip lists.
pub struct Table {
    pub operands: [String; 2],
    pub rows: Vec<Row>,
}

/// A script that prints one line for each row and each pair of operands, with the result or the exception.
/// Each table has functions of its own, so that the types of its operands are speculated apart from the others.
pub fn script(tables: &[Table], expression: impl Fn(&Row) -> &str) -> String {
    let mut source = PRELUDE.to_owned();
    let chunks = tables.iter().flat_map(|it| it.rows.chunks(ROWS_PER_FUNCTION).map(|rows| (&it.operands, rows)));
    for (id, ([left, right], rows)) in chunks.enumerate() {
        writeln!(source, "pragma(\"inline\", \"never\")\nrows_{id} = (row, a, b) => {{ match row {{").unwrap();
        for (index, row) in rows.iter().enumerate() {
            writeln!(source, "    {index} => {{ {} }}", expression(row)).unwrap();
        }
        let labels = rows.iter().map(|row| row.fast.replace('"', "'")).collect::<Vec<_>>().join(";;");
        writeln!(
            source,
            r#"    _ => {{ None }}
}} }}
run_{id} = () => {{
    labels = "{labels}".split(";;")
    for row in range(len(labels)) {{ for a in {left} {{ for b in {right} {{
        result = None
        try {{ result = rows_{id}(row, a, b) }} except {{ error: Exception => {{ result = f"{RAISES} {{typeof(error)}}: {{error}}" }} }}
        print(labels[row], "for", [a, b], "gives", [result])
    }} }} }}
}}
run_{id}()"#
        )
        .unwrap();
    }
    source
}
