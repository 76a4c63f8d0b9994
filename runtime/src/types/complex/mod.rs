//! Complex numbers.

mod text;

use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::{BinaryOp, UnaryOp};

use crate::core::object::{PAYLOAD, Sealed};
use crate::protocol::format::Spec;
use crate::protocol::{arith, compare, hash};
use crate::types::number::Real;
use crate::{Builtin, Error, Name, Object, Result, Text, TextBuf, Trace, Value, builtins, serialize_fields};

#[derive(Clone, Copy, PartialEq, Trace)]
#[trace(skip)]
#[repr(C)]
pub struct Complex {
    pub real: f64,
    pub imag: f64,
}

/// The offset of the real part within the object. The imaginary part follows.
pub const PARTS: i32 = PAYLOAD;

/// Whole exponents up to this are applied by multiplication, which leaves no rounding residue.
const LARGEST_REPEATED_PRODUCT: f64 = 100.0;

pub fn imaginary(imag: f64) -> Value {
    from_parts(0.0, imag)
}

pub fn from_parts(real: f64, imag: f64) -> Value {
    Complex { real, imag }.into()
}

/// `base ** exponent`, where the result is not a real number.
pub(crate) fn power_of_negative(base: f64, exponent: f64) -> Result<Value> {
    Complex::from(base).power(exponent.into()).map(Value::from)
}

impl From<f64> for Complex {
    fn from(real: f64) -> Complex {
        Complex { real, imag: 0.0 }
    }
}

crate::typed_results! { OTHER: Complex; }

impl From<Complex> for Value {
    fn from(z: Complex) -> Value {
        Value::object(z)
    }
}

impl Complex {
    const ONE: Complex = Complex { real: 1.0, imag: 0.0 };

    /// A complex number as it is, or a real one widened.
    fn widened(value: &Value) -> Option<Result<Complex>> {
        value.downcast().copied().map(Ok).or_else(|| Some(Real::of(value)?.to_f64().map(Complex::from)))
    }

    fn is_zero(self) -> bool {
        self == 0.0.into()
    }

    fn times(self, other: Complex) -> Complex {
        Complex {
            real: self.real * other.real - self.imag * other.imag,
            imag: self.real * other.imag + self.imag * other.real,
        }
    }

    /// Smith's division, which scales by the divisor's larger part to avoid overflow.
    fn over(self, divisor: Complex) -> Option<Complex> {
        let (Complex { real: a, imag: b }, Complex { real: c, imag: d }) = (self, divisor);
        if divisor.is_zero() {
            None
        } else if c.abs() >= d.abs() {
            let ratio = d / c;
            let scale = c + d * ratio;
            Some(Complex { real: (a + b * ratio) / scale, imag: (b - a * ratio) / scale })
        } else {
            let ratio = c / d;
            let scale = c * ratio + d;
            Some(Complex { real: (a * ratio + b) / scale, imag: (b * ratio - a) / scale })
        }
    }

    fn power(self, exponent: Complex) -> Result<Complex> {
        let is_whole = exponent.imag == 0.0 && exponent.real.fract() == 0.0;
        let result = if is_whole && exponent.real.abs() <= LARGEST_REPEATED_PRODUCT {
            let product = self.repeated_product(exponent.real.abs() as u32);
            if exponent.real > 0.0 { Some(product) } else { Complex::ONE.over(product) }
        } else if self.is_zero() {
            (exponent.imag == 0.0 && exponent.real >= 0.0).then_some(0.0.into())
        } else {
            Some(self.polar_power(exponent))
        };
        match result {
            None => Err(Error::zero_division("0.0 to a negative or complex power")),
            Some(z) if z.real.is_infinite() || z.imag.is_infinite() => Err(Error::overflow("complex exponentiation")),
            Some(z) => Ok(z),
        }
    }

    fn repeated_product(self, mut count: u32) -> Complex {
        let (mut product, mut square) = (Complex::ONE, self);
        while count != 0 {
            if count & 1 == 1 {
                product = product.times(square);
            }
            square = square.times(square);
            count >>= 1;
        }
        product
    }

    fn polar_power(self, exponent: Complex) -> Complex {
        let (radius, angle) = (self.real.hypot(self.imag), self.imag.atan2(self.real));
        let (mut length, mut phase) = (radius.powf(exponent.real), angle * exponent.real);
        if exponent.imag != 0.0 {
            length *= (-angle * exponent.imag).exp();
            phase += exponent.imag * radius.ln();
        }
        Complex { real: length * phase.cos(), imag: length * phase.sin() }
    }

    fn magnitude(self) -> Result<f64> {
        let length = self.real.hypot(self.imag);
        if length.is_infinite() && self.real.is_finite() && self.imag.is_finite() {
            return Err(Error::overflow("absolute value too large"));
        }
        Ok(length)
    }
}

fn conjugate(z: &Complex) -> Complex {
    Complex { real: z.real, imag: -z.imag }
}

pub static METHODS: &[Builtin] = builtins![conjugate(z)[pure]];

impl Object for Complex {
    fn header_type_id(_: Sealed) -> TypeId {
        TypeId::COMPLEX
    }

    fn type_name(&self) -> &str {
        "complex"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        self.write(&Spec::default(), out)
    }

    fn write_formatted(&self, spec: &Text, out: &mut TextBuf) -> Option<Result<()>> {
        Some(Spec::parse(spec, self.type_name()).and_then(|spec| self.write(&spec, out)))
    }

    fn truth(&self) -> bool {
        !self.is_zero()
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Ok(hash::of_complex(self.real, self.imag)))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(match other.downcast::<Complex>() {
            Some(other) => Ok(self == other),
            None if self.imag == 0.0 => compare::equals(&self.real.into(), other),
            None => return None,
        })
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        let apply: fn(Complex, Complex) -> Result<Complex> = match op {
            BinaryOp::Add => |a, b| Ok(Complex { real: a.real + b.real, imag: a.imag + b.imag }),
            BinaryOp::Sub => |a, b| Ok(Complex { real: a.real - b.real, imag: a.imag - b.imag }),
            BinaryOp::Mul => |a, b| Ok(a.times(b)),
            BinaryOp::Div => |a, b| a.over(b).ok_or_else(arith::division_by_zero),
            BinaryOp::Pow => Complex::power,
            _ => return None,
        };
        let (a, b) = (Complex::widened(left)?, Complex::widened(right)?);
        Some(a.and_then(|a| apply(a, b?)).map(Value::from))
    }

    fn unary(&self, op: UnaryOp) -> Option<Result<Value>> {
        match op {
            UnaryOp::Neg => Some(Ok(from_parts(-self.real, -self.imag))),
            UnaryOp::Pos => Some(Ok((*self).into())),
            UnaryOp::Abs => Some(self.magnitude().map(Value::from)),
            UnaryOp::Invert | UnaryOp::Not => None,
        }
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        match name.text() {
            "real" => Some(Ok(self.real.into())),
            "imag" => Some(Ok(self.imag.into())),
            _ => None,
        }
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        vec!["imag".into(), "real".into()]
    }

    serialize_fields!(real, imag);
}
