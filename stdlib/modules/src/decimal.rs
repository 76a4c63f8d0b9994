//! `decimal`: the constructor of the language's decimals, and the contexts that they compute in.

use catnipc_builtins::methods::decimal::construct::new_decimal;
use catnipc_builtins::methods::decimal::context::{CONTEXT, MAX_PRECISION, getcontext, localcontext, setcontext};
use catnipc_builtins::methods::decimal::{METHODS as DECIMAL_METHODS, exactly};
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::types::decimal::{self, Rounding};
use catnipc_runtime::{builtins, library_module};

library_module! {
    decimal,
    functions: builtins![getcontext(), setcontext(context), localcontext(; ctx; settings)],
    values: || {
        let roundings = Rounding::NAMES.map(|(name, _)| (name, name.into()));
        let signals = decimal::SIGNAL_CLASSES.map(|class| (class.name, catnipc_runtime::types::exception::class_value(class)));
        let others = [
            ("Decimal", DECIMAL.value()),
            ("Context", CONTEXT.value()),
            ("MAX_PREC", MAX_PRECISION.into()),
            ("MAX_EMAX", MAX_PRECISION.into()),
            ("MIN_EMIN", (-MAX_PRECISION).into()),
        ];
        roundings.into_iter().chain(signals).chain(others).collect()
    },
}

static DECIMAL: TypeObject =
    TypeObject::new("decimal.Decimal", constructor!(new_decimal as "Decimal"(; value)), decimal::is_decimal)
        .with_statics(builtins![exactly as "from_float"(f)])
        .with_methods(DECIMAL_METHODS);
