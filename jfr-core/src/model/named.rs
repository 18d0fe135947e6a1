//! Enums that stand for names, so that a name is compared as text only once.

macro_rules! named {
    ($(#[$doc:meta])* $visibility:vis enum $ty:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        $visibility enum $ty {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl $ty {
            const NAMES: &[&str] = &[$($name),*];

            /// As recordings spell it.
            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }

            pub(crate) fn of(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

pub(crate) use named;
