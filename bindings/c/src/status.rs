//! Errors as codes with messages, and the wall that stops panics.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What a call came to. After anything but OK, `openacre_last_error` says why.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok = 0,
    /// A null pointer, a wrong `struct_size`, text that is not UTF-8, or a value out of range.
    InvalidArgument = 1,
    /// There is no such item, or no navmesh near a point.
    NotFound = 2,
    /// A file, a world or stored bytes cannot be read or written.
    Data = 3,
    /// A buffer is too small.
    TooSmall = 4,
    /// The work could not be done with this input.
    Failed = 5,
    /// A bug in Openacre. The handles that the call was given can only be freed.
    Panic = 6,
}

#[derive(Debug)]
pub(crate) struct Failure(Status, String);

pub(crate) type Fallible<T = ()> = Result<T, Failure>;

impl Status {
    pub(crate) fn because(self, cause: impl Display) -> Failure {
        Failure(self, cause.to_string())
    }
}

pub(crate) fn invalid(cause: impl Display) -> Failure {
    Status::InvalidArgument.because(cause)
}

pub(crate) fn bad_data(cause: impl Display) -> Failure {
    Status::Data.because(cause)
}

pub(crate) fn failed(cause: impl Display) -> Failure {
    Status::Failed.because(cause)
}

/// A pointer that may not be null.
pub(crate) fn given<T>(pointer: Option<T>, name: &str) -> Fallible<T> {
    pointer.ok_or_else(|| invalid(format!("`{name}` is null")))
}

/// The item with this index, of those called `name`.
pub(crate) fn nth<T>(
    mut items: impl ExactSizeIterator<Item = T>,
    index: usize,
    name: &str,
) -> Fallible<T> {
    let count = items.len();
    items.nth(index).ok_or_else(|| missing(index, count, name))
}

pub(crate) fn missing(index: usize, count: usize, name: &str) -> Failure {
    Status::NotFound.because(format!(
        "there is no {name} {index}, as there are only {count}"
    ))
}

/// What the value of a C enum stands for, given the meanings in order.
pub(crate) fn choice<T, const N: usize>(meanings: [T; N], value: u32, name: &str) -> Fallible<T> {
    let meaning = meanings.into_iter().nth(value as usize);
    meaning.ok_or_else(|| invalid(format!("`{name}` is {value}, but must be below {N}")))
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
pub(crate) fn call(body: impl FnOnce() -> Fallible) -> Status {
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text
            .or(panic.downcast_ref::<&str>().copied())
            .unwrap_or("no message");
        Err(Status::Panic.because(format!("a bug in Openacre: {text}")))
    });
    let Err(Failure(status, message)) = result else {
        return Status::Ok;
    };
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    // It is gone if the thread is ending, as in a C++ destructor.
    _ = LAST_ERROR.try_with(|last| last.replace(message));
    status
}

/// The body of a function that frees a handle.
pub(crate) fn free<T>(handle: Option<Box<T>>) {
    call(|| {
        drop(handle);
        Ok(())
    });
}

/// Why this thread's last failed call failed. It is never null, and lasts until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_last_error() -> *const c_char {
    LAST_ERROR
        .try_with(|last| last.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn openacre_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_code_and_a_message() {
        assert_eq!(call(|| panic!("slot {}\0", 7)), Status::Panic);
        LAST_ERROR.with_borrow(|last| assert_eq!(last.as_c_str(), c"a bug in Openacre: slot 7\\0"));
    }
}
