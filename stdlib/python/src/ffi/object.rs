//! [`Py`], an owned reference, and what can be done with one under the GIL.

use std::borrow::Cow;
use std::ffi::{CStr, c_int};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::slice;

use super::api::{Header, Object, api};
use super::gil::{Gil, is_held};
use catnipc_runtime::{Text, TextBuf};
use smallvec::SmallVec;

/// The error handler with which Python reads and writes the bytes of a [`Text`].
const KEEP_SURROGATES: &CStr = c"surrogatepass";

/// An owned reference to a Python object.
#[repr(transparent)]
pub struct Py(NonNull<Header>);

// SAFETY: the object and its refcount are touched only under the GIL.
unsafe impl Send for Py {}
// SAFETY: a `&Py` gives access to the object only together with a `Gil`.
unsafe impl Sync for Py {}

/// An exception that Python raised.
pub struct Raised(pub Py);

pub(super) type Result<T> = std::result::Result<T, Raised>;

/// The types that convert at once. Their subclasses are `Other`.
#[derive(Clone, Copy, PartialEq)]
pub enum Exact {
    None,
    Bool(bool),
    Int,
    Float,
    Str,
    Bytes,
    List,
    Tuple,
    Dict,
    Other,
}

const LIST_SUBCLASS: u64 = 1 << 25;
const TUPLE_SUBCLASS: u64 = 1 << 26;
const DICT_SUBCLASS: u64 = 1 << 29;

impl Py {
    #[inline(always)]
    pub(super) fn raw(&self) -> Object {
        self.0.as_ptr()
    }

    pub(super) fn into_raw(self) -> Object {
        ManuallyDrop::new(self).raw()
    }

    /// Python's `id`.
    #[inline(always)]
    pub fn address(&self) -> usize {
        self.0.addr().get()
    }
}

impl Drop for Py {
    #[inline]
    fn drop(&mut self) {
        if is_held() {
            // SAFETY: the GIL is held, and the reference is ours.
            unsafe { (api().Py_DecRef)(self.raw()) }
        } else {
            Py(self.0).release_later();
        }
    }
}

impl Gil<'_> {
    /// Takes the exception that the last call left.
    #[cold]
    pub(super) fn raised(self) -> Raised {
        let [mut class, mut exception, mut traceback] = [ptr::null_mut(); 3];
        // SAFETY: the three references are ours, and each is null or live.
        unsafe {
            (self.api.PyErr_Fetch)(&mut class, &mut exception, &mut traceback);
            (self.api.PyErr_NormalizeException)(&mut class, &mut exception, &mut traceback);
            if !traceback.is_null() {
                (self.api.PyException_SetTraceback)(exception, traceback);
            }
            [class, traceback].into_iter().for_each(|object| (self.api.Py_DecRef)(object));
        }
        Raised(Py(NonNull::new(exception).expect("a call of Python that fails leaves an exception")))
    }

    /// # Safety
    /// `object` is a new reference, or null with an exception set.
    #[inline]
    pub(super) unsafe fn own(self, object: Object) -> Result<Py> {
        NonNull::new(object).map(Py).ok_or_else(|| self.raised())
    }

    /// # Safety
    /// `object` is live.
    #[inline]
    pub(super) unsafe fn retain(self, object: Object) -> Py {
        // SAFETY: the caller vouches for it.
        unsafe {
            (self.api.Py_IncRef)(object);
            Py(NonNull::new_unchecked(object))
        }
    }

    pub fn import_error(self, message: &str) -> Raised {
        // SAFETY: the symbol is that of a variable which holds the class, for as long as Python lasts.
        let class = unsafe { self.retain(self.api.PyExc_ImportError.cast::<Object>().read()) };
        self.str(message).and_then(|message| self.call(&class, [&message], None)).map_or_else(|failure| failure, Raised)
    }

    #[inline]
    pub(super) fn status(self, status: c_int) -> Result<()> {
        if status < 0 { Err(self.raised()) } else { Ok(()) }
    }

    #[inline]
    pub fn share(self, object: &Py) -> Py {
        // SAFETY: a `Py` is live.
        unsafe { self.retain(object.raw()) }
    }

    /// The object's refcount.
    #[inline]
    pub fn references(self, object: &Py) -> u32 {
        // SAFETY: the stable ABI fixes the header. Later versions keep flags in the refcount's upper half.
        unsafe { (*object.raw()).refcount as u32 }
    }

    #[inline]
    pub(super) fn raw_type(self, object: &Py) -> Object {
        // SAFETY: the stable ABI fixes the header.
        unsafe { (*object.raw()).kind }
    }

    pub fn type_of(self, object: &Py) -> Py {
        // SAFETY: an object keeps its type alive.
        unsafe { self.retain(self.raw_type(object)) }
    }

    /// Whether the type of `object` derives from `class`. It runs no Python code.
    pub fn is_instance(self, object: &Py, class: &Py) -> bool {
        // SAFETY: the first is a type, and of the second only the address is read.
        unsafe { (self.api.PyType_IsSubtype)(self.raw_type(object), class.raw()) != 0 }
    }

    #[inline]
    pub fn exact(self, object: &Py) -> Exact {
        let (api, kind) = (self.api, self.raw_type(object));
        match kind {
            _ if kind == api.PyLong_Type => Exact::Int,
            _ if kind == api.PyUnicode_Type => Exact::Str,
            _ if kind == api.PyFloat_Type => Exact::Float,
            _ if kind == api.PyBool_Type => Exact::Bool(object.raw() == api._Py_TrueStruct),
            _ if object.raw() == api._Py_NoneStruct => Exact::None,
            _ if kind == api.PyDict_Type => Exact::Dict,
            _ if kind == api.PyList_Type => Exact::List,
            _ if kind == api.PyTuple_Type => Exact::Tuple,
            _ if kind == api.PyBytes_Type => Exact::Bytes,
            _ => Exact::Other,
        }
    }

    /// Whether it is a function or a bound method, written in Python or in C.
    #[inline]
    pub fn is_routine(self, object: &Py) -> bool {
        [self.api.PyCFunction_Type, self.api.PyMethod_Type, self.api.PyFunction_Type].contains(&self.raw_type(object))
    }

    pub fn none(self) -> Py {
        // SAFETY: it lasts as long as Python.
        unsafe { self.retain(self.api._Py_NoneStruct) }
    }

    pub fn bool(self, truth: bool) -> Py {
        // SAFETY: both last as long as Python.
        unsafe { self.retain(if truth { self.api._Py_TrueStruct } else { self.api._Py_FalseStruct }) }
    }

    #[inline]
    pub fn int(self, n: i64) -> Result<Py> {
        // SAFETY: it returns a new reference.
        unsafe { self.own((self.api.PyLong_FromLongLong)(n)) }
    }

    #[inline]
    pub fn float(self, x: f64) -> Result<Py> {
        // SAFETY: it returns a new reference.
        unsafe { self.own((self.api.PyFloat_FromDouble)(x)) }
    }

    #[inline]
    pub fn str(self, text: &str) -> Result<Py> {
        // SAFETY: it copies that many bytes, and returns a new reference.
        unsafe { self.own((self.api.PyUnicode_FromStringAndSize)(text.as_ptr(), text.len())) }
    }

    #[inline]
    pub fn text(self, text: &Text) -> Result<Py> {
        // SAFETY: it copies that many bytes, and returns a new reference.
        unsafe {
            self.own((self.api.PyUnicode_DecodeUTF8)(text.as_bytes().as_ptr(), text.len(), KEEP_SURROGATES.as_ptr()))
        }
    }

    pub fn bytes(self, data: &[u8]) -> Result<Py> {
        // SAFETY: it copies that many bytes, and returns a new reference.
        unsafe { self.own((self.api.PyBytes_FromStringAndSize)(data.as_ptr(), data.len())) }
    }

    pub fn dict(self) -> Result<Py> {
        // SAFETY: it returns a new reference.
        unsafe { self.own((self.api.PyDict_New)()) }
    }

    pub fn tuple<'a>(self, items: impl IntoIterator<Item = &'a Py, IntoIter: ExactSizeIterator>) -> Result<Py> {
        let items = items.into_iter();
        // SAFETY: nothing sees the new tuple before each slot has taken over a reference.
        unsafe {
            let tuple = self.own((self.api.PyTuple_New)(items.len() as isize))?;
            for (at, item) in (0..).zip(items) {
                (self.api.PyTuple_SetItem)(tuple.raw(), at, self.share(item).into_raw());
            }
            Ok(tuple)
        }
    }

    /// An `int` that fits 64 bits.
    #[inline]
    pub fn as_int(self, object: &Py) -> Option<i64> {
        let mut overflow = 0;
        // SAFETY: on an `int`, it cannot fail.
        let read = || unsafe { (self.api.PyLong_AsLongLongAndOverflow)(object.raw(), &mut overflow) };
        (self.raw_type(object) == self.api.PyLong_Type).then(read).filter(|_| overflow == 0)
    }

    #[inline]
    pub fn as_float(self, object: &Py) -> Option<f64> {
        // SAFETY: on a `float`, it cannot fail.
        (self.raw_type(object) == self.api.PyFloat_Type).then(|| unsafe { (self.api.PyFloat_AsDouble)(object.raw()) })
    }

    /// The value of an object whose type derives from `float`.
    #[inline]
    pub fn float_within(self, object: &Py) -> Option<f64> {
        // SAFETY: the first two are types, and on any kind of `float` the last call only reads a field.
        unsafe {
            let is_float = (self.api.PyType_IsSubtype)(self.raw_type(object), self.api.PyFloat_Type) != 0;
            is_float.then(|| (self.api.PyFloat_AsDouble)(object.raw()))
        }
    }

    /// It fails on a lone surrogate.
    #[inline]
    pub fn as_str(self, object: &Py) -> Result<&str> {
        let mut length = 0;
        // SAFETY: a string keeps its UTF-8 form, unchanged, for as long as it lives.
        unsafe {
            let start = (self.api.PyUnicode_AsUTF8AndSize)(object.raw(), &mut length);
            if start.is_null() {
                return Err(self.raised());
            }
            Ok(str::from_utf8_unchecked(slice::from_raw_parts(start, length)))
        }
    }

    #[inline]
    pub fn as_text(self, object: &Py) -> Result<Cow<'_, Text>> {
        self.as_str(object).map(|text| Text::new(text).into()).or_else(|_| self.with_surrogates(object).map(Cow::Owned))
    }

    #[cold]
    fn with_surrogates(self, object: &Py) -> Result<TextBuf> {
        // SAFETY: it borrows its arguments, and returns a new reference.
        let encoded = unsafe {
            self.own((self.api.PyUnicode_AsEncodedString)(object.raw(), c"utf-8".as_ptr(), KEEP_SURROGATES.as_ptr()))
        }?;
        Ok(Text::from_bytes(self.as_bytes(&encoded)?).expect("the handler writes generalised UTF-8").to_owned())
    }

    pub fn as_bytes(self, object: &Py) -> Result<&[u8]> {
        let (mut start, mut length) = (ptr::null(), 0);
        // SAFETY: the contents of a `bytes` never change or move.
        unsafe {
            self.status((self.api.PyBytes_AsStringAndSize)(object.raw(), &mut start, &mut length))?;
            Ok(slice::from_raw_parts(start, length))
        }
    }

    /// The items of a list or a tuple, or each key of a dict and then its value. Anything else has none.
    pub fn items(self, object: &Py) -> Vec<Py> {
        // SAFETY: the item is live, and retaining it runs no Python code.
        unsafe { self.fold_items(object, Vec::with_capacity, |items, item| items.push(self.retain(item))) }
    }

    /// Whether an object is a number, a string, or a short list or tuple of those, so that freeing it runs no code.
    #[inline]
    pub(super) fn is_plain_data(self, object: &Py) -> bool {
        const MOST_ITEMS: usize = 16;
        let is_scalar = |it: &Py| !matches!(self.exact(it), Exact::List | Exact::Tuple | Exact::Dict | Exact::Other);
        // SAFETY: the item is live, and is only looked at.
        let is_scalar_item = |item| is_scalar(&ManuallyDrop::new(Py(unsafe { NonNull::new_unchecked(item) })));
        match self.exact(object) {
            Exact::List | Exact::Tuple if self.len(object).is_ok_and(|len| len <= MOST_ITEMS) => {
                // SAFETY: neither closure runs Python code.
                unsafe { self.fold_items(object, |_| true, |all, item| *all &= is_scalar_item(item)) }
            }
            _ => is_scalar(object),
        }
    }

    /// Whether [`Gil::items`] would give these very objects.
    pub fn has_items(self, object: &Py, expected: &[Py]) -> bool {
        let mut rest = expected.iter().map(Py::raw);
        // SAFETY: only addresses are compared.
        unsafe {
            self.fold_items(object, |count| count == expected.len(), |same, item| *same &= rest.next() == Some(item))
        }
    }

    /// `start` gets the number of items, and `step` is lent each one.
    ///
    /// # Safety
    /// Neither runs Python code, which could change the container.
    #[inline]
    unsafe fn fold_items<T>(
        self,
        object: &Py,
        start: impl FnOnce(usize) -> T,
        mut step: impl FnMut(&mut T, Object),
    ) -> T {
        let (api, raw) = (self.api, object.raw());
        // SAFETY: each function gets its own type, and the container stays as it is.
        unsafe {
            let flags = (api.PyType_GetFlags)(self.raw_type(object));
            if flags & DICT_SUBCLASS != 0 {
                let mut result = start(2 * (api.PyDict_Size)(raw) as usize);
                let (mut position, mut key, mut value) = (0, ptr::null_mut(), ptr::null_mut());
                while (api.PyDict_Next)(raw, &mut position, &mut key, &mut value) != 0 {
                    step(&mut result, key);
                    step(&mut result, value);
                }
                return result;
            }
            let (count, item) = match flags & (LIST_SUBCLASS | TUPLE_SUBCLASS) {
                LIST_SUBCLASS => ((api.PyList_Size)(raw), api.PyList_GetItem),
                TUPLE_SUBCLASS => ((api.PyTuple_Size)(raw), api.PyTuple_GetItem),
                _ => return start(0),
            };
            let mut result = start(count as usize);
            (0..count).for_each(|at| step(&mut result, item(raw, at)));
            result
        }
    }

    #[inline]
    pub fn get_item(self, container: &Py, key: &Py) -> Result<Py> {
        // SAFETY: both are live, and it returns a new reference.
        unsafe { self.own((self.api.PyObject_GetItem)(container.raw(), key.raw())) }
    }

    #[inline]
    pub fn set_item(self, container: &Py, key: &Py, item: &Py) -> Result<()> {
        // SAFETY: all are live.
        self.status(unsafe { (self.api.PyObject_SetItem)(container.raw(), key.raw(), item.raw()) })
    }

    pub fn attribute(self, object: &Py, name: &str) -> Result<Py> {
        self.get_attribute(object, &self.str(name)?)
    }

    #[inline]
    pub fn get_attribute(self, object: &Py, name: &Py) -> Result<Py> {
        // SAFETY: both are live, and it returns a new reference.
        unsafe { self.own((self.api.PyObject_GetAttr)(object.raw(), name.raw())) }
    }

    /// The one string of that text that Python uses for names.
    pub fn interned(self, text: &Text) -> Result<Py> {
        let mut string = self.text(text)?.into_raw();
        // SAFETY: it takes over the reference to a string, and leaves one in its place.
        unsafe {
            (self.api.PyUnicode_InternInPlace)(&mut string);
            self.own(string)
        }
    }

    pub fn weak_reference(self, object: &Py) -> Result<Py> {
        // SAFETY: it takes null for no callback, and returns a new reference.
        unsafe { self.own((self.api.PyWeakref_NewRef)(object.raw(), ptr::null_mut())) }
    }

    /// The object of a weak reference, if it is still there.
    pub fn upgrade(self, weak: &Py) -> Option<Py> {
        self.call(weak, [], None).ok().filter(|object| self.exact(object) != Exact::None)
    }

    /// Calls the method `name` of the first of `arguments` with the others.
    #[inline]
    pub fn call_method(self, name: &Py, arguments: &[Py]) -> Result<Py> {
        assert!(!arguments.is_empty() && self.exact(name) == Exact::Str);
        let (start, count) = (arguments.as_ptr().cast(), arguments.len());
        // SAFETY: a `Py` is a pointer. It borrows that many, and returns a new reference.
        unsafe { self.own((self.api.PyObject_VectorcallMethod)(name.raw(), start, count, ptr::null_mut())) }
    }

    /// `function(*positional, **keywords)`.
    #[inline]
    pub fn call<'a>(
        self,
        function: &Py,
        positional: impl IntoIterator<Item = &'a Py, IntoIter: ExactSizeIterator>,
        keywords: Option<&Py>,
    ) -> Result<Py> {
        let positional: SmallVec<[Object; 8]> = positional.into_iter().map(Py::raw).collect();
        // SAFETY: the caller lends those objects.
        unsafe { self.call_raw(function, positional.as_ptr(), positional.len(), keywords) }
    }

    #[inline]
    pub fn call_slice(self, function: &Py, positional: &[Py], keywords: Option<&Py>) -> Result<Py> {
        // SAFETY: a `Py` is a pointer to a live object.
        unsafe { self.call_raw(function, positional.as_ptr().cast(), positional.len(), keywords) }
    }

    /// # Safety
    /// `start` leads to `count` live objects.
    #[inline]
    unsafe fn call_raw(self, function: &Py, start: *const Object, count: usize, keywords: Option<&Py>) -> Result<Py> {
        assert!(keywords.is_none_or(|keywords| self.exact(keywords) == Exact::Dict));
        let keywords = keywords.map_or(ptr::null_mut(), Py::raw);
        // SAFETY: it borrows the objects, and a dict or null, and returns a new reference.
        unsafe { self.own((self.api.PyObject_VectorcallDict)(function.raw(), start, count, keywords)) }
    }

    pub fn import(self, module: &CStr) -> Result<Py> {
        // SAFETY: it returns a new reference.
        unsafe { self.own((self.api.PyImport_ImportModule)(module.as_ptr())) }
    }

    /// The code object of the statements of `source`.
    pub fn compile(self, source: &str, file_name: &str) -> Result<Py> {
        const FILE_INPUT: c_int = 257;
        let [source, file_name] = [source, file_name].map(|text| std::ffi::CString::new(text).unwrap_or_default());
        // SAFETY: it borrows both texts, and returns a new reference.
        unsafe { self.own((self.api.Py_CompileString)(source.as_ptr(), file_name.as_ptr(), FILE_INPUT)) }
    }
}
