//! `DictReader` and `DictWriter`: rows as dicts, by the names of their columns.

use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::{attribute, compare, iter, text};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{Args, Builtin, Error, Keywords, Name, Object, OrNone, Result, Trace, Value, builtins};

use super::reader::{Reader, reader};
use super::writer::{Writer, writer};

pub(super) static DICT_READER: TypeObject = TypeObject::new(
    "csv.DictReader",
    constructor!(dict_reader as "DictReader"(; f, fieldnames, restkey, restval, dialect; keywords) [program_state, makes_stream, flow(Flow::Rows(Type::DICT))]),
    |value| value.downcast::<DictReader>().is_some(),
);

pub(super) static DICT_WRITER: TypeObject = TypeObject::new(
    "csv.DictWriter",
    constructor!(dict_writer as "DictWriter"(; f, fieldnames, restval, extrasaction, dialect; keywords) [program_state, needs(&["get", "keys", "write"])]),
    |value| value.downcast::<DictWriter>().is_some(),
);

/// Calls `open` with the keywords that are left for the dialect.
fn with_dialect(keywords: Keywords, own: [&str; 4], open: impl FnOnce(Keywords) -> Result<Value>) -> Result<Value> {
    let others = keywords.iter().filter(|(name, _)| !own.contains(&name.text()));
    let (names, values): (Vec<_>, Vec<_>) = others.map(|(name, value)| (name, value.clone())).unzip();
    open(Keywords { names: &names, values: &values })
}

/// The names as they were given, unless they can be read only once.
fn rereadable(names: &Value) -> Result<Value> {
    if names.as_object().is_some_and(Object::is_iterator) {
        iter::collect(names).map(Value::from)
    } else {
        Ok(names.clone())
    }
}

fn set_names(names: &SharedRefCell<Value>, attribute: Name, value: &Value) -> Option<Result<()>> {
    (attribute.text() == "fieldnames").then(|| names.replace(value.clone())).map(|_| Ok(()))
}

#[derive(Trace)]
struct DictReader {
    reader: Value,
    /// `None` until the header is read.
    names: SharedRefCell<Value>,
    rest_key: Value,
    rest_value: Value,
}

fn dict_reader(
    lines: &Value,
    OrNone(names): OrNone<&Value>,
    rest_key: Option<Value>,
    rest_value: Option<Value>,
    dialect: Option<&Value>,
    keywords: Keywords,
) -> Result<Value> {
    let own = ["f", "fieldnames", "restkey", "restval"];
    Ok(Value::object(DictReader {
        reader: with_dialect(keywords, own, |keywords| reader(lines, dialect, keywords))?,
        names: SharedRefCell::new(names.map(rereadable).transpose()?.unwrap_or_default()),
        rest_key: rest_key.unwrap_or_default(),
        rest_value: rest_value.unwrap_or_default(),
    }))
}

impl DictReader {
    fn rows(&self) -> &Reader {
        self.reader.downcast().expect("`reader` made it")
    }

    fn names(&self) -> Result<Value> {
        if self.names.borrow().is_none() {
            self.names.replace(self.rows().next_row()?.into());
        }
        Ok(self.names.borrow().clone())
    }

    fn record(&self, names: &Value, fields: Vec<Value>) -> Result<Value> {
        let (record, mut fields) = (Dict::record(fields.len()), fields.into_iter());
        iter::for_each(names, |name| record.insert(&name, fields.next().unwrap_or_else(|| self.rest_value.clone())))?;
        if fields.len() > 0 {
            record.insert(&self.rest_key, fields.collect::<Vec<_>>().into())?;
        }
        Ok(record.into())
    }
}

impl Object for DictReader {
    fn type_name(&self) -> &str {
        "DictReader"
    }

    fn clear(&self) {
        self.names.take();
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        let names = self.names()?;
        while let Some(fields) = self.rows().next_row()? {
            if !fields.is_empty() {
                return self.record(&names, fields).map(Some);
            }
        }
        Ok(None)
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(match name.text() {
            "fieldnames" => self.names(),
            "reader" => Ok(self.reader.clone()),
            "restkey" => Ok(self.rest_key.clone()),
            "restval" => Ok(self.rest_value.clone()),
            "line_num" => Ok(self.rows().line_number.get().into()),
            _ => return None,
        })
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        set_names(&self.names, name, value)
    }
}

#[derive(Trace)]
struct DictWriter {
    writer: Value,
    names: SharedRefCell<Value>,
    rest_value: Value,
    refuses_extras: bool,
}

pub(super) static WRITER_METHODS: &[Builtin] = builtins![
    writeheader(writer) [changes(writer), io],
    writerow(writer; rowdict) [changes(writer), io],
    writerows(writer; rowdicts) [changes(writer), io],
];

fn dict_writer(
    file: &Value,
    names: &Value,
    rest_value: Option<Value>,
    on_extras: Option<&str>,
    dialect: Option<&Value>,
    keywords: Keywords,
) -> Result<Value> {
    let refuses_extras = match &*on_extras.unwrap_or("raise").to_lowercase() {
        "raise" => true,
        "ignore" => false,
        other => return Err(Error::value(format!("extrasaction ({other}) must be 'raise' or 'ignore'"))),
    };
    let own = ["f", "fieldnames", "restval", "extrasaction"];
    Ok(Value::object(DictWriter {
        writer: with_dialect(keywords, own, |keywords| writer(file, dialect, keywords))?,
        names: SharedRefCell::new(rereadable(names)?),
        rest_value: rest_value.unwrap_or_else(|| "".into()),
        refuses_extras,
    }))
}

impl DictWriter {
    fn rows(&self) -> &Writer {
        self.writer.downcast().expect("`writer` made it")
    }

    fn names(&self) -> Value {
        self.names.borrow().clone()
    }

    fn refuse_extras(&self, record: &Value, names: &[Value]) -> Result<()> {
        let (mut extras, mut in_order) = (Vec::new(), names.iter());
        let keys = match record.downcast::<Dict>() {
            Some(_) => record.clone(),
            None => attribute::call_method(Name::of("keys"), Args::new(std::slice::from_ref(record)))?,
        };
        iter::for_each(&keys, |key| {
            // Keys mostly come in the order of the columns, which spares the search.
            let is_next = in_order.next().map_or(Ok(false), |name| compare::same_or_equal(name, &key))?;
            if !is_next && !compare::contains(&self.names(), &key)? {
                extras.push(text::repr(&key)?);
            }
            Ok(())
        })?;
        if extras.is_empty() {
            return Ok(());
        }
        Err(Error::value(format!("dict contains fields not in fieldnames: {}", extras.join(", "))))
    }
}

fn writeheader(writer: &DictWriter) -> Result<Value> {
    writer.rows().write_row(&iter::collect(&writer.names())?)
}

fn writerow(writer: &DictWriter, record: &Value) -> Result<Value> {
    let mut fields = iter::collect(&writer.names())?;
    if writer.refuses_extras {
        writer.refuse_extras(record, &fields)?;
    }
    for field in &mut fields {
        let absent = writer.rest_value.clone();
        *field = match record.downcast::<Dict>() {
            Some(dict) => dict.get(field)?.unwrap_or(absent),
            None => attribute::call_method(Name::of("get"), Args::new(&[record.clone(), field.clone(), absent]))?,
        };
    }
    writer.rows().write_row(&fields)
}

fn writerows(writer: &DictWriter, records: &Value) -> Result<()> {
    iter::for_each(records, |record| writerow(writer, &record).map(drop))
}

impl Object for DictWriter {
    fn type_name(&self) -> &str {
        "DictWriter"
    }

    fn clear(&self) {
        self.names.take();
    }

    fn methods(&self) -> &'static [Builtin] {
        WRITER_METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(Ok(match name.text() {
            "fieldnames" => self.names(),
            "writer" => self.writer.clone(),
            "restval" => self.rest_value.clone(),
            "extrasaction" => (if self.refuses_extras { "raise" } else { "ignore" }).into(),
            _ => return None,
        }))
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        set_names(&self.names, name, value)
    }
}
