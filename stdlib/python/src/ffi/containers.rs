//! Python's lists, dicts, sets and byte arrays.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::{ptr, slice};

use super::gil::{Gil, with_gil};
use super::object::{Py, Result};

/// `Py_buffer`.
#[repr(C)]
struct BufferView {
    start: *const u8,
    owner: *mut c_void,
    len: usize,
    rest: [usize; 7],
}

/// The bytes of an object, which can be neither moved nor freed while this lasts.
pub struct Buffer(Box<BufferView>);

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: Python has exported that many bytes, until the view is released.
        if self.0.len == 0 { &[] } else { unsafe { slice::from_raw_parts(self.0.start, self.0.len) } }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: `PyObject_GetBuffer` has filled the view.
        with_gil(|gil| unsafe { (gil.api.PyBuffer_Release)(ptr::from_mut(&mut *self.0).cast()) });
    }
}

fn bounds(range: Range<usize>) -> [isize; 2] {
    [range.start, range.end].map(|bound| isize::try_from(bound).unwrap_or(isize::MAX))
}

impl Gil<'_> {
    pub fn list(self, items: impl ExactSizeIterator<Item = Py>) -> Result<Py> {
        // SAFETY: it returns a new reference, and checks each index as it takes over the item's reference.
        unsafe {
            let list = self.own((self.api.PyList_New)(items.len() as isize))?;
            for (at, item) in (0..).zip(items) {
                self.status((self.api.PyList_SetItem)(list.raw(), at, item.into_raw()))?;
            }
            Ok(list)
        }
    }

    /// Whether its type is `set` itself.
    #[inline]
    pub fn is_plain_set(self, object: &Py) -> bool {
        self.raw_type(object) == self.api.PySet_Type
    }

    /// A set or a frozen set of the items of an iterable.
    pub fn set(self, items: &Py, is_frozen: bool) -> Result<Py> {
        let make = if is_frozen { self.api.PyFrozenSet_New } else { self.api.PySet_New };
        // SAFETY: it borrows its argument, and returns a new reference.
        unsafe { self.own(make(items.raw())) }
    }

    pub fn byte_array(self, data: &[u8]) -> Result<Py> {
        // SAFETY: it copies that many bytes, and returns a new reference.
        unsafe { self.own((self.api.PyByteArray_FromStringAndSize)(data.as_ptr(), data.len())) }
    }

    pub fn slice(self, [start, stop, step]: &[Py; 3]) -> Result<Py> {
        // SAFETY: it borrows its arguments, and returns a new reference.
        unsafe { self.own((self.api.PySlice_New)(start.raw(), stop.raw(), step.raw())) }
    }

    pub fn to_tuple(self, iterable: &Py) -> Result<Py> {
        // SAFETY: it borrows its argument, and returns a new reference.
        unsafe { self.own((self.api.PySequence_Tuple)(iterable.raw())) }
    }

    #[inline]
    pub fn len(self, container: &Py) -> Result<usize> {
        // SAFETY: it borrows its argument.
        usize::try_from(unsafe { (self.api.PyObject_Size)(container.raw()) }).map_err(|_| self.raised())
    }

    #[inline]
    pub fn contains(self, container: &Py, item: &Py) -> Result<bool> {
        // SAFETY: it borrows its arguments.
        let answer = unsafe { (self.api.PySequence_Contains)(container.raw(), item.raw()) };
        self.status(answer).map(|()| answer != 0)
    }

    /// `None` if the index is out of range.
    #[inline]
    pub fn list_item(self, list: &Py, index: usize) -> Result<Option<Py>> {
        // SAFETY: the first call checks the type. The index is within the list, which lends the item.
        unsafe {
            let len = usize::try_from((self.api.PyList_Size)(list.raw())).map_err(|_| self.raised())?;
            Ok((index < len).then(|| self.retain((self.api.PyList_GetItem)(list.raw(), index as isize))))
        }
    }

    /// The value under a key, whatever the `__missing__` of a subclass would give.
    #[inline]
    pub fn dict_item(self, dict: &Py, key: &Py) -> Result<Option<Py>> {
        // SAFETY: it checks the type, and lends the value.
        unsafe {
            match (self.api.PyDict_GetItemWithError)(dict.raw(), key.raw()) {
                value if !value.is_null() => Ok(Some(self.retain(value))),
                _ if (self.api.PyErr_Occurred)().is_null() => Ok(None),
                _ => Err(self.raised()),
            }
        }
    }

    #[inline]
    pub fn append(self, list: &Py, item: &Py) -> Result<()> {
        // SAFETY: both are live, and it checks the type.
        self.status(unsafe { (self.api.PyList_Append)(list.raw(), item.raw()) })
    }

    pub fn get_slice(self, sequence: &Py, range: Range<usize>) -> Result<Py> {
        let [start, end] = bounds(range);
        // SAFETY: it borrows its argument, and returns a new reference.
        unsafe { self.own((self.api.PySequence_GetSlice)(sequence.raw(), start, end)) }
    }

    pub fn set_slice(self, sequence: &Py, range: Range<usize>, items: &Py) -> Result<()> {
        let [start, end] = bounds(range);
        // SAFETY: it borrows its arguments.
        self.status(unsafe { (self.api.PySequence_SetSlice)(sequence.raw(), start, end, items.raw()) })
    }

    pub fn buffer(self, object: &Py) -> Result<Buffer> {
        const SIMPLE: c_int = 0;
        let mut view = Box::new(BufferView { start: ptr::null(), owner: ptr::null_mut(), len: 0, rest: [0; 7] });
        // SAFETY: the view is as large as a `Py_buffer`, and does not move until it is released.
        self.status(unsafe { (self.api.PyObject_GetBuffer)(object.raw(), ptr::from_mut(&mut *view).cast(), SIMPLE) })?;
        Ok(Buffer(view))
    }
}
