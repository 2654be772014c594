//! Names of passes, resources and scopes.

use std::fmt::{Arguments, Write};

/// Text that can name a pass, resource or scope: a `&str`, a `String`, or `format_args!(..)`, which allocates nothing.
pub trait Name {
    /// Appends the name to `text`.
    fn append_to(self, text: &mut String);
}

impl<T: AsRef<str> + ?Sized> Name for &T {
    #[inline]
    fn append_to(self, text: &mut String) {
        text.push_str(self.as_ref());
    }
}

impl Name for String {
    fn append_to(self, text: &mut String) {
        text.push_str(&self);
    }
}

impl Name for Arguments<'_> {
    fn append_to(self, text: &mut String) {
        text.write_fmt(self).expect("a Display implementation failed");
    }
}
