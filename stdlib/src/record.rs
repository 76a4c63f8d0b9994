//! [`Record`]: the library's tuples with named fields, such as `struct_time` and `stat_result`.

use catnipc_runtime::operator::{BinaryOp, CompareOp};
use catnipc_runtime::{Name, Object, Result, Tuple, Value, arith, attribute, compare, hash, index, iter, text};

pub(crate) struct Layout {
    /// As the printed form shows it.
    pub name: &'static str,
    /// The names of the items.
    pub fields: &'static [&'static str],
    /// Attributes that are not items. One that is named like a field hides it.
    pub extras: &'static [&'static str],
}

/// It holds only numbers and strings, so it is never part of a cycle.
pub(crate) struct Record {
    pub layout: &'static Layout,
    tuple: Value,
    pub extras: Vec<Value>,
}

impl Layout {
    pub fn make(&'static self, items: Vec<Value>, extras: Vec<Value>) -> Value {
        Value::object(Record { layout: self, tuple: Tuple::from_vec(items), extras })
    }

    pub fn describes(&'static self, value: &Value) -> bool {
        value.downcast::<Record>().is_some_and(|record| std::ptr::eq(record.layout, self))
    }
}

/// The tuple of a record's items, or else the value itself.
pub(crate) fn plain(value: &Value) -> &Value {
    value.downcast::<Record>().map_or(value, |record| &record.tuple)
}

fn as_tuple(value: &Value) -> Option<&Value> {
    Some(plain(value)).filter(|value| value.as_tuple().is_some())
}

impl Record {
    fn items(&self) -> &[Value] {
        self.tuple.as_tuple().map_or(&[], |tuple| tuple)
    }
}

impl Object for Record {
    fn type_name(&self) -> &str {
        self.layout.name.rsplit('.').next().unwrap_or_default()
    }

    fn write_repr(&self, _: &Value, out: &mut String) -> Result<()> {
        out.push_str(self.layout.name);
        for (at, (field, item)) in self.layout.fields.iter().zip(self.items()).enumerate() {
            out.extend([if at == 0 { "(" } else { ", " }, field, "="]);
            text::write_repr(item, out)?;
        }
        out.push(')');
        Ok(())
    }

    fn length(&self) -> Option<Result<usize>> {
        Some(Ok(self.items().len()))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(hash::hash(&self.tuple))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(compare::equals(&self.tuple, as_tuple(other)?))
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        Some(compare::test(op, &self.tuple, as_tuple(other)?))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        arith::try_binary(op, plain(left), plain(right))
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(index::get_item(&self.tuple, key))
    }

    fn iterate(&self, _: &Value) -> Option<Result<Value>> {
        Some(iter::iterator(&self.tuple))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        let wanted = name.text();
        if matches!(wanted, "count" | "index") {
            return Some(attribute::get(name, &self.tuple));
        }
        let mut all = self.layout.extras.iter().zip(&self.extras).chain(self.layout.fields.iter().zip(self.items()));
        all.find(|(field, _)| **field == wanted).map(|(_, value)| Ok(value.clone()))
    }

    fn attribute_names(&self) -> Vec<String> {
        self.layout.fields.iter().chain(self.layout.extras).map(|&name| name.to_owned()).collect()
    }
}
