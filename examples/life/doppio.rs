//! As much of doppio.h as it takes to run a model on arrays of `f32`, with no crate. The header's
//! functions are inline, so a binding calls the table that each handle begins with.

use std::ffi::{c_void, CStr, CString};
use std::marker::PhantomData;
use std::os::raw::c_char;
use std::ptr;

#[repr(C)]
pub struct Model {
    functions: *const Functions,
}

#[repr(C)]
struct Message([c_char; 1024]);

/// DLPack's `DLTensor`.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    type_code: u8,
    type_bits: u8,
    type_lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// The start of `doppio_functions`, which every library of version 1 has.
#[repr(C)]
struct Functions {
    abi_version: u32,
    struct_size: u32,
    describe: [*const c_void; 5],
    create_instance:
        unsafe extern "C" fn(*const Model, *const c_void, *mut *mut c_void, *mut Message) -> i32,
    destroy_instance: unsafe extern "C" fn(*mut c_void),
    run: unsafe extern "C" fn(
        *mut c_void,
        *const c_char,
        *const Tensor,
        usize,
        *const Tensor,
        usize,
        *mut Message,
    ) -> i32,
}

/// A dense array that a call reads (`T` is `&[f32]`) or writes (`&mut [f32]`).
#[repr(transparent)]
pub struct Array<T>(Tensor, PhantomData<T>);

fn describe<T>(data: *mut f32, length: usize, shape: &[i64]) -> Array<T> {
    let count = shape.iter().try_fold(1i64, |n, &size| n.checked_mul(size));
    assert_eq!(count, Some(length as i64), "the shape does not fit");
    let tensor = Tensor {
        data: data.cast(),
        device_type: 1, // DOPPIO_DEVICE_CPU
        device_id: 0,
        ndim: shape.len() as i32,
        type_code: 2, // DOPPIO_FLOAT
        type_bits: 32,
        type_lanes: 1,
        shape: shape.as_ptr(),
        strides: ptr::null(),
        byte_offset: 0,
    };
    Array(tensor, PhantomData)
}

pub fn input<'a>(data: &'a [f32], shape: &'a [i64]) -> Array<&'a [f32]> {
    describe(data.as_ptr() as *mut f32, data.len(), shape)
}

pub fn result<'a>(data: &'a mut [f32], shape: &'a [i64]) -> Array<&'a mut [f32]> {
    describe(data.as_mut_ptr(), data.len(), shape)
}

fn check(call: impl FnOnce(*mut Message) -> i32) -> Result<(), String> {
    let mut message = Message([0; 1024]);
    if call(&mut message) == 0 {
        return Ok(());
    }
    let text = unsafe { CStr::from_ptr(message.0.as_ptr()) };
    Err(text.to_string_lossy().into_owned())
}

pub struct Instance {
    handle: *mut c_void,
    functions: &'static Functions,
}

impl Instance {
    pub fn new(model: &'static Model) -> Result<Self, String> {
        let functions = unsafe { &*model.functions };
        if functions.abi_version != 1 {
            return Err("the library has another version of doppio's C interface".into());
        }
        let mut handle = ptr::null_mut();
        check(|error| unsafe {
            (functions.create_instance)(model, ptr::null(), &mut handle, error)
        })?;
        Ok(Instance { handle, functions })
    }

    pub fn run(
        &mut self,
        entry: &str,
        inputs: &[Array<&[f32]>],
        results: &mut [Array<&mut [f32]>],
    ) -> Result<(), String> {
        let entry = CString::new(entry).map_err(|error| error.to_string())?;
        check(|error| unsafe {
            (self.functions.run)(
                self.handle,
                entry.as_ptr(),
                inputs.as_ptr().cast(),
                inputs.len(),
                results.as_ptr().cast(),
                results.len(),
                error,
            )
        })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        unsafe { (self.functions.destroy_instance)(self.handle) }
    }
}
