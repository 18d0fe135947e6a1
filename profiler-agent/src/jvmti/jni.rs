//! The JNI calls that the agent makes. Each that can throw clears the exception and gives `None`.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::num::NonZero;
use std::ptr::{NonNull, null_mut};

use jvmti_bindings::sys::jni::{JNIEnv, JNINativeMethod, jobject, jvalue};

use crate::memory::{Addr, Memory};

/// The calling thread's environment, for the length of a call from the JVM.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Jni<'a>(NonNull<JNIEnv>, PhantomData<&'a ()>);

/// A reference that the JVM gave, and that is not null. As an `Option` it is laid out as a `jobject`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Object<'a>(NonNull<c_void>, PhantomData<&'a ()>);

/// A global reference that is never deleted.
#[derive(Clone, Copy)]
pub struct Global(NonZero<usize>);

/// A weak global reference.
#[derive(Debug, Clone, Copy)]
pub struct Weak(NonZero<usize>);

/// The id of a field or a method.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Member(pub(super) usize);

/// An argument of a Java method.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Object(Option<Object<'a>>),
    Long(i64),
}

macro_rules! call {
    ($jni:expr, $function:ident $(, $argument:expr)*) => {
        ((**$jni.0.as_ptr()).$function)($jni.0.as_ptr() $(, $argument)*)
    };
}

impl Object<'_> {
    /// # Safety
    /// It must be null, or a reference that is good for the lifetime.
    pub(super) unsafe fn new(raw: jobject) -> Option<Self> {
        NonNull::new(raw).map(|raw| Self(raw, PhantomData))
    }

    pub(super) fn raw(self) -> jobject {
        self.0.as_ptr()
    }
}

impl Global {
    pub fn object(self) -> Object<'static> {
        Object(NonNull::with_exposed_provenance(self.0), PhantomData)
    }
}

impl Weak {
    /// Whether its object has been collected. Any thread can ask, since this only looks at the reference's cell.
    pub fn is_cleared(self, memory: &impl Memory) -> bool {
        // The low bits of the reference are a tag, and those of the cell may be ZGC's colours.
        memory.word(Addr(self.0.get() & !7)).is_none_or(|cell| cell < 1 << 16)
    }
}

impl Member {
    /// The `Method` of a method. Up to JDK 25, the id points to a cell with its address.
    pub fn method(self, memory: &impl Memory) -> Option<Addr> {
        memory.follow(Addr(self.0), &[0])
    }

    /// The offset of an instance field, which HotSpot keeps in the id above two bits of flags.
    pub fn offset(self) -> usize {
        self.0 >> 2
    }
}

// In all that follows, the environment is this thread's, references are good for their lifetimes, and strings end in zero.
impl<'a> Jni<'a> {
    /// # Safety
    /// It must be null, or the calling thread's environment.
    pub(super) unsafe fn new(raw: *mut JNIEnv) -> Option<Self> {
        NonNull::new(raw).map(|raw| Self(raw, PhantomData))
    }

    pub fn address(self) -> Addr {
        Addr(self.0.addr().get())
    }

    fn checked<T>(self, result: Option<T>) -> Option<T> {
        // SAFETY: see above.
        unsafe {
            let has_thrown = call!(self, ExceptionCheck) != 0;
            if has_thrown {
                call!(self, ExceptionClear);
            }
            result.filter(|_| !has_thrown)
        }
    }

    /// Runs `work`, and then frees the references that it made.
    pub fn framed<T>(self, work: impl for<'b> FnOnce(Jni<'b>) -> Option<T>) -> Option<T> {
        // SAFETY: see above. The result cannot hold a reference of the frame's, by its lifetime.
        unsafe {
            self.checked((call!(self, PushLocalFrame, 4096) == 0).then_some(()))?;
            let result = work(self);
            call!(self, PopLocalFrame, null_mut());
            result
        }
    }

    /// Finds and initialises a class.
    pub fn class(self, name: &CStr) -> Option<Object<'a>> {
        // SAFETY: see above.
        self.checked(unsafe { Object::new(call!(self, FindClass, name.as_ptr())) })
    }

    /// Defines a class in the boot loader.
    pub fn define_class(self, bytes: &[u8]) -> Option<Object<'a>> {
        let (start, len) = (bytes.as_ptr().cast(), bytes.len() as i32);
        // SAFETY: see above.
        self.checked(unsafe { Object::new(call!(self, DefineClass, std::ptr::null(), null_mut(), start, len)) })
    }

    pub fn class_of(self, object: Object<'_>) -> Option<Object<'a>> {
        // SAFETY: see above.
        unsafe { Object::new(call!(self, GetObjectClass, object.raw())) }
    }

    pub fn string(self, text: &CStr) -> Option<Object<'a>> {
        // SAFETY: see above.
        self.checked(unsafe { Object::new(call!(self, NewStringUTF, text.as_ptr())) })
    }

    pub fn global(self, object: Object<'_>) -> Option<Global> {
        // SAFETY: see above.
        NonZero::new(unsafe { call!(self, NewGlobalRef, object.raw()) }.expose_provenance()).map(Global)
    }

    pub fn new_weak(self, object: Object<'_>) -> Option<Weak> {
        // SAFETY: see above.
        self.checked(NonZero::new(unsafe { call!(self, NewWeakGlobalRef, object.raw()) }.expose_provenance()).map(Weak))
    }

    /// Each reference travels with one event, whose last holder calls this.
    pub fn delete_weak(self, Weak(reference): Weak) {
        // SAFETY: see above.
        unsafe { call!(self, DeleteWeakGlobalRef, reference.get() as jobject) }
    }

    /// The class arguments below must be classes, and members must be of the object's class and of the type that is asked for.
    ///
    /// # Safety
    /// As just said.
    pub(super) unsafe fn typed(self) -> Typed<'a> {
        Typed(self)
    }
}

/// The calls for which the caller has vouched for Java's types.
#[derive(Clone, Copy)]
pub(super) struct Typed<'a>(Jni<'a>);

macro_rules! members {
    ($($name:ident = $function:ident,)*) => {$(
        pub fn $name(self, class: Object<'_>, name: &CStr, signature: &CStr) -> Option<Member> {
            // SAFETY: see `typed`.
            let id = unsafe { call!(self.0, $function, class.raw(), name.as_ptr(), signature.as_ptr()) };
            self.0.checked(Some(Member(id.expose_provenance())))
        }
    )*};
}

macro_rules! invocations {
    ($($name:ident = $function:ident -> $result:ty, $wrap:expr;)*) => {$(
        pub fn $name(self, target: Object<'_>, method: Member, arguments: &[Argument<'_>]) -> Option<$result> {
            let value = |argument: &Argument<'_>| match *argument {
                Argument::Object(object) => jvalue { l: object.map_or(null_mut(), Object::raw) },
                Argument::Long(number) => jvalue { j: number },
            };
            let arguments: Vec<jvalue> = arguments.iter().map(value).collect();
            // SAFETY: see `typed`.
            self.0.checked(unsafe { $wrap(call!(self.0, $function, target.raw(), method.0 as _, arguments.as_ptr())) })
        }
    )*};
}

impl<'a> Typed<'a> {
    members! {
        field = GetFieldID,
        static_field = GetStaticFieldID,
        method = GetMethodID,
        static_method = GetStaticMethodID,
    }

    invocations! {
        call_long = CallLongMethodA -> i64, Some;
        call_static = CallStaticVoidMethodA -> (), Some;
        call_static_object = CallStaticObjectMethodA -> Object<'a>, Object::new;
    }

    pub fn is_instance(self, object: Object<'_>, class: Object<'_>) -> bool {
        // SAFETY: see `typed`.
        unsafe { call!(self.0, IsInstanceOf, object.raw(), class.raw()) != 0 }
    }

    pub fn long(self, object: Object<'_>, field: Member) -> i64 {
        // SAFETY: see `typed`.
        unsafe { call!(self.0, GetLongField, object.raw(), field.0 as _) }
    }

    pub fn object(self, object: Object<'_>, field: Member) -> Option<Object<'a>> {
        // SAFETY: see `typed`.
        unsafe { Object::new(call!(self.0, GetObjectField, object.raw(), field.0 as _)) }
    }

    pub fn static_object(self, class: Object<'_>, field: Member) -> Option<Object<'a>> {
        // SAFETY: see `typed`.
        unsafe { Object::new(call!(self.0, GetStaticObjectField, class.raw(), field.0 as _)) }
    }

    pub fn set_static_boolean(self, class: Object<'_>, field: Member, value: bool) {
        // SAFETY: see `typed`.
        unsafe { call!(self.0, SetStaticBooleanField, class.raw(), field.0 as _, value.into()) }
    }

    /// At most this many characters of a string, in modified UTF-8.
    pub fn text(self, string: Object<'_>, most: usize) -> Vec<u8> {
        // SAFETY: see `typed`. A character takes at most three bytes, and a zero follows the last.
        unsafe {
            let len = (call!(self.0, GetStringLength, string.raw()) as usize).min(most);
            let mut bytes = vec![0u8; 3 * len + 1];
            call!(self.0, GetStringUTFRegion, string.raw(), 0, len as i32, bytes.as_mut_ptr().cast());
            bytes.truncate(bytes.iter().position(|byte| *byte == 0).unwrap_or_default());
            bytes
        }
    }

    /// Binds a native method.
    pub fn register(self, class: Object<'_>, name: &CStr, signature: &CStr, function: *mut c_void) -> Option<()> {
        let method = JNINativeMethod { name: name.as_ptr(), signature: signature.as_ptr(), fnPtr: function };
        // SAFETY: see `typed`.
        self.0
            .checked((unsafe { call!(self.0, RegisterNatives, class.raw(), &raw const method, 1) } == 0).then_some(()))
    }

    pub fn throw(self, class: Object<'_>, message: &CStr) {
        // SAFETY: see `typed`.
        unsafe { call!(self.0, ThrowNew, class.raw(), message.as_ptr()) };
    }
}
