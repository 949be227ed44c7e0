//! The pointers that C passes. Only C can make one that is not null, and the header makes it promise that
//! it is valid, so their methods are safe. The header shows each as the plain pointer that it is.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use crate::status::{Fallible, Status, call, given, invalid};

/// A struct to read. `T` is `repr(C)`, and starts with `struct_size: usize`.
#[repr(transparent)]
pub struct In<T>(*const T);

/// Such a struct to fill in.
#[repr(transparent)]
pub struct Out<T>(*mut T);

/// A number or a fixed value to write, unless the pointer is null.
#[repr(transparent)]
pub struct Put<T>(*mut T);

/// Where a new handle goes.
#[repr(transparent)]
pub struct New<T>(*mut *mut T);

/// Text that ends with a zero, and lasts for the call.
#[repr(transparent)]
#[derive(Clone, Copy, Default)]
pub struct Str(*const c_char);

/// How many bytes of a `T` the caller has: fewer than ours if its header is older.
///
/// # Safety
/// `record` is null, or points to at least a `struct_size`.
unsafe fn size_of_record<T>(record: *const T, name: &str) -> Fallible<usize> {
    // SAFETY: as above.
    let size = *given(unsafe { record.cast::<usize>().as_ref() }, name)?;
    if size < size_of::<usize>() || size > size_of::<T>() || size % align_of::<usize>() != 0 {
        return Err(invalid(format!(
            "the `struct_size` of `{name}` is {size}, but this library's is {}: \
             start it as OPENACRE_STRUCT(type), with a header no newer than the library",
            size_of::<T>()
        )));
    }
    Ok(size)
}

impl<T: Default + Copy> In<T> {
    /// Fields that the caller's version lacks have their defaults.
    pub(crate) fn get(self, name: &str) -> Fallible<T> {
        let mut value = T::default();
        // SAFETY: C promises `struct_size` bytes of valid fields, and `T` has room for them.
        unsafe {
            let size = size_of_record(self.0, name)?;
            ptr::copy_nonoverlapping(self.0.cast::<u8>(), (&raw mut value).cast(), size);
        }
        Ok(value)
    }

    /// Null stands for the defaults.
    pub(crate) fn or_default(self, name: &str) -> Fallible<T> {
        if self.0.is_null() {
            Ok(T::default())
        } else {
            self.get(name)
        }
    }
}

impl<T: Copy> Out<T> {
    /// The body of a function that fills in one struct. Nothing is done unless the struct can take it.
    pub(crate) fn fill(self, make: impl FnOnce() -> Fallible<T>) -> Status {
        call(|| {
            // SAFETY: C promises a struct that starts with its size.
            let size = unsafe { size_of_record(self.0, "out") }?;
            let (value, skipped) = (make()?, size_of::<usize>());
            // SAFETY: both have at least `size` bytes. The caller's `struct_size` stays as it is.
            unsafe {
                let from = (&raw const value).cast::<u8>().add(skipped);
                ptr::copy_nonoverlapping(from, self.0.cast::<u8>().add(skipped), size - skipped);
            }
            Ok(())
        })
    }
}

impl<T> Put<T> {
    pub(crate) fn set(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: C promises room for a `T`.
            unsafe { self.0.write(value) }
        }
    }
}

impl<T> New<T> {
    /// The body of a function that makes a handle. After a failure the handle is null.
    pub(crate) fn make(self, make: impl FnOnce() -> Fallible<T>) -> Status {
        call(|| {
            given((!self.0.is_null()).then_some(()), "out")?;
            Put(self.0).set(ptr::null_mut());
            Put(self.0).set(Box::into_raw(Box::new(make()?)));
            Ok(())
        })
    }
}

impl Str {
    pub(crate) fn optional(&self, name: &str) -> Fallible<Option<&str>> {
        // SAFETY: C promises text that ends with a zero.
        let text = (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_str());
        text.transpose()
            .map_err(|cause| invalid(format!("`{name}` is not UTF-8: {cause}")))
    }

    pub(crate) fn get(&self, name: &str) -> Fallible<&str> {
        given(self.optional(name)?, name)
    }
}

/// An array from C, which may be null if it is empty.
///
/// # Safety
/// `first` is null, or points to `count` values that last for the call.
pub(crate) unsafe fn array<'a, T>(first: *const T, count: usize, name: &str) -> Fallible<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    given((!first.is_null()).then_some(()), name)?;
    if !first.is_aligned() || count > isize::MAX as usize / size_of::<T>() {
        return Err(invalid(format!(
            "`{name}` is misaligned, or its count of {count} is impossible"
        )));
    }
    // SAFETY: as above.
    Ok(unsafe { slice::from_raw_parts(first, count) })
}

/// The caller's room for a list, which it may decline with null.
pub(crate) struct Buffer<T>(*mut T, usize);

impl<T> Buffer<T> {
    /// # Safety
    /// `first` is null, or has room for `capacity` values.
    pub(crate) unsafe fn new(first: *mut T, capacity: usize) -> Self {
        Self(first, capacity)
    }

    /// Does nothing if there is no room at `index`.
    pub(crate) fn set(&mut self, index: usize, item: T) {
        if !self.0.is_null() && index < self.1 {
            // SAFETY: `index` is below the capacity.
            unsafe { self.0.add(index).write_unaligned(item) };
        }
    }

    /// Returns how many items there are, or with null 0.
    pub(crate) fn fill(
        mut self,
        items: impl IntoIterator<Item = T>,
        name: &str,
    ) -> Fallible<usize> {
        let (first, capacity, mut items, mut count) = (self.0, self.1, items.into_iter(), 0);
        while let Some(item) = items.next().filter(|_| !first.is_null()) {
            if count == capacity {
                let needed = count + 1 + items.count();
                return Err(Status::TooSmall.because(format!(
                    "`{name}` has room for {capacity}, but there are {needed}"
                )));
            }
            self.set(count, item);
            count += 1;
        }
        Ok(count)
    }
}
