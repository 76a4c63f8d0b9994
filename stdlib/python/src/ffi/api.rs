//! The table of Python's functions, found by name when the program runs.

use std::ffi::{c_char, c_int, c_void};
use std::path::Path;
use std::ptr::NonNull;
use std::sync::OnceLock;

use catnipc_runtime::Text;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use super::stack;

/// The start of every object.
#[repr(C)]
pub struct Header {
    pub refcount: isize,
    pub kind: Object,
}

pub type Object = *mut Header;

macro_rules! api {
    (data $($datum:ident),*; $(fn $function:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $datum: Object,)*
            $(pub $function: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Api {
            fn of(library: &Library) -> Result<Api, libloading::Error> {
                // SAFETY: each type is the one that Python's C interface has given to that symbol since 3.10.
                unsafe {
                    Ok(Api {
                        $($datum: *library.get(concat!(stringify!($datum), "\0").as_bytes())?,)*
                        $($function: *library.get(concat!(stringify!($function), "\0").as_bytes())?,)*
                    })
                }
            }
        }
    };
}

api! {
    data _Py_NoneStruct, _Py_TrueStruct, _Py_FalseStruct, PyBool_Type, PyLong_Type, PyFloat_Type, PyUnicode_Type,
        PyBytes_Type, PyList_Type, PyTuple_Type, PyDict_Type, PySet_Type, PyFunction_Type, PyMethod_Type, PyCFunction_Type, PyExc_ImportError;
    fn Py_IncRef(Object);
    fn Py_DecRef(Object);
    fn Py_FinalizeEx() -> c_int;
    fn Py_IsInitialized() -> c_int;
    fn Py_InitializeEx(c_int);
    fn Py_CompileString(*const c_char, *const c_char, c_int) -> Object;
    fn PyImport_ImportModule(*const c_char) -> Object;
    fn PyEval_SaveThread() -> NonNull<c_void>;
    fn PyEval_RestoreThread(NonNull<c_void>);
    fn PyGILState_GetThisThreadState() -> *mut c_void;
    fn PyGILState_Ensure() -> c_int;
    fn PyOS_BeforeFork();
    fn PyOS_AfterFork_Parent();
    fn PyOS_AfterFork_Child();
    fn PyErr_Fetch(&mut Object, &mut Object, &mut Object);
    fn PyErr_NormalizeException(&mut Object, &mut Object, &mut Object);
    fn PyErr_SetObject(Object, Object);
    fn PyException_SetTraceback(Object, Object) -> c_int;
    fn PyLong_FromLongLong(i64) -> Object;
    fn PyLong_AsLongLongAndOverflow(Object, &mut c_int) -> i64;
    fn PyFloat_FromDouble(f64) -> Object;
    fn PyFloat_AsDouble(Object) -> f64;
    fn PyUnicode_FromStringAndSize(*const u8, usize) -> Object;
    fn PyUnicode_DecodeUTF8(*const u8, usize, *const c_char) -> Object;
    fn PyUnicode_AsEncodedString(Object, *const c_char, *const c_char) -> Object;
    fn PyUnicode_AsUTF8AndSize(Object, &mut usize) -> *const u8;
    fn PyBytes_FromStringAndSize(*const u8, usize) -> Object;
    fn PyBytes_AsStringAndSize(Object, &mut *const u8, &mut usize) -> c_int;
    fn PyList_New(isize) -> Object;
    fn PyList_Append(Object, Object) -> c_int;
    fn PyList_Size(Object) -> isize;
    fn PyList_GetItem(Object, isize) -> Object;
    fn PyList_SetItem(Object, isize, Object) -> c_int;
    fn PySequence_GetSlice(Object, isize, isize) -> Object;
    fn PySequence_SetSlice(Object, isize, isize, Object) -> c_int;
    fn PySequence_Contains(Object, Object) -> c_int;
    fn PySequence_Tuple(Object) -> Object;
    fn PySet_New(Object) -> Object;
    fn PyFrozenSet_New(Object) -> Object;
    fn PyByteArray_FromStringAndSize(*const u8, usize) -> Object;
    fn PySlice_New(Object, Object, Object) -> Object;
    fn PyDict_GetItemWithError(Object, Object) -> Object;
    fn PyErr_Occurred() -> Object;
    fn PyObject_Size(Object) -> isize;
    fn PyObject_GetBuffer(Object, *mut c_void, c_int) -> c_int;
    fn PyBuffer_Release(*mut c_void);
    fn PyWeakref_NewRef(Object, Object) -> Object;
    fn PyUnicode_InternInPlace(&mut Object);
    fn PyType_GetSlot(Object, c_int) -> *mut c_void;
    fn PyObject_GC_IsTracked(Object) -> c_int;
    fn PyObject_GC_IsFinalized(Object) -> c_int;
    fn PyObject_CallFinalizer(Object);
    fn PyGC_Collect() -> isize;
    fn PyTuple_New(isize) -> Object;
    fn PyTuple_SetItem(Object, isize, Object) -> c_int;
    fn PyTuple_Size(Object) -> isize;
    fn PyTuple_GetItem(Object, isize) -> Object;
    fn PyDict_New() -> Object;
    fn PyDict_Size(Object) -> isize;
    fn PyDict_Next(Object, &mut isize, &mut Object, &mut Object) -> c_int;
    fn PyObject_GetItem(Object, Object) -> Object;
    fn PyObject_SetItem(Object, Object, Object) -> c_int;
    fn PyObject_GetAttr(Object, Object) -> Object;
    fn PyObject_VectorcallDict(Object, *const Object, usize, Object) -> Object;
    fn PyObject_VectorcallMethod(Object, *const Object, usize, Object) -> Object;
    fn PyType_GetFlags(Object) -> u64;
    fn PyType_IsSubtype(Object, Object) -> c_int;
    fn PyCapsule_New(*mut c_void, *const c_char, unsafe extern "C" fn(Object)) -> Object;
    fn PyCapsule_GetPointer(Object, *const c_char) -> *mut c_void;
    fn PyCFunction_NewEx(*const c_void, Object, Object) -> Object;
    fn PyCFunction_GetFunction(Object) -> *const c_void;
    fn PyCFunction_GetSelf(Object) -> Object;
    fn PyModule_Create2(*mut c_void, c_int) -> Object;
    fn PyModule_GetState(Object) -> *mut usize;
    fn PyModuleDef_Init(*mut c_void) -> Object;
}

// SAFETY: the table never changes, and what it points to is touched only under the GIL.
unsafe impl Send for Api {}
// SAFETY: the table never changes, so threads may share it.
unsafe impl Sync for Api {}

static API: OnceLock<Api> = OnceLock::new();

#[inline(always)]
pub fn api() -> &'static Api {
    API.get().expect("nothing asks for Python before it is loaded")
}

/// The table of the Python that has loaded this program.
pub fn of_host() -> Result<&'static Api, libloading::Error> {
    if let Some(api) = API.get() {
        return Ok(api);
    }
    let library = Library::this();
    let mut api = Api::of(&library)?;
    stack::watch(&library, &mut api);
    // SAFETY: Python is importing the module, with the GIL.
    unsafe { stack::share(&library, &api) }?;
    Ok(API.get_or_init(|| api))
}

/// Loads `library`, and starts the Python in it as `executable` would, but for its signal handlers.
/// It is called until it succeeds, and not after. The GIL is left free.
pub fn load(library: &Path, executable: &Text) -> Result<(), libloading::Error> {
    // SAFETY: the user's Python named this library as its own. Its extension modules need its symbols to be global.
    let library = unsafe { Library::open(Some(library), RTLD_NOW | RTLD_GLOBAL) }?;
    let mut api = Api::of(&library)?;
    let name: &[u32] = executable.code_points().map(u32::from).chain([0]).collect::<Vec<_>>().leak();
    // SAFETY: the types are those of the stable ABI, Python has not started, and the name is never freed.
    unsafe {
        // The name is how Python finds its prefix and its virtual environment.
        library.get::<unsafe extern "C" fn(*const u32)>(b"Py_SetProgramName\0")?(name.as_ptr());
        // Catnip's paths and files are UTF-8 in any locale.
        library.get::<*mut c_int>(b"Py_UTF8Mode\0").into_iter().for_each(|mode| mode.write(1));
        stack::start_python(&library, &mut api);
        stack::share(&library, &api)?;
        (api.PyEval_SaveThread)();
    }
    library.into_raw();
    API.get_or_init(|| api);
    Ok(())
}
