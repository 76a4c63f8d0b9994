//! `decimal`: the constructor of the language's decimals, and the contexts that they compute in.

use catnipc_builtins::methods::Table;
use catnipc_builtins::methods::decimal::construct::new_decimal;
use catnipc_builtins::methods::decimal::context::{CONTEXT, MAX_PRECISION, getcontext, localcontext, setcontext};
use catnipc_builtins::methods::decimal::exactly;
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::types::decimal;
use catnipc_runtime::{builtins, library_module, members};

library_module! {
    decimal,
    functions: builtins![
        getcontext() [program_state],
        setcontext(context) [program_state],
        localcontext(; ctx; settings) [program_state],
    ],
    values: members![
        "ROUND_CEILING": value "ROUND_CEILING",
        "ROUND_FLOOR": value "ROUND_FLOOR",
        "ROUND_UP": value "ROUND_UP",
        "ROUND_DOWN": value "ROUND_DOWN",
        "ROUND_HALF_UP": value "ROUND_HALF_UP",
        "ROUND_HALF_DOWN": value "ROUND_HALF_DOWN",
        "ROUND_HALF_EVEN": value "ROUND_HALF_EVEN",
        "ROUND_05UP": value "ROUND_05UP",
        "DecimalException": class decimal::DECIMAL_EXCEPTION,
        "InvalidOperation": class decimal::INVALID_OPERATION,
        "Overflow": class decimal::OVERFLOW,
        "DivisionByZero": class decimal::DIVISION_BY_ZERO,
        "Decimal": type DECIMAL,
        "Context": type CONTEXT,
        "MAX_PREC": value MAX_PRECISION,
        "MAX_EMAX": value MAX_PRECISION,
        "MIN_EMIN": value -MAX_PRECISION,
    ],
}

static DECIMAL: TypeObject =
    TypeObject::new("decimal.Decimal", constructor!(new_decimal as "Decimal"(; value) [pure]), decimal::is_decimal)
        .with_statics(builtins![exactly as "from_float"(f) [pure]])
        .with_method_table(Table::Decimal);
