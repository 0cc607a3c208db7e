//! The macros that generated code consists of. This is no public interface.

/// Declares configurations. A field is `method, editor: form(Type) "name" ownership;`, where the form is `value`,
/// `from`, `list` or `map`, and the editor and the ownership (`atomic` or `granular`) may be left out.
#[doc(hidden)]
#[macro_export]
macro_rules! configurations {
    ($(
        $(#[$doc:meta])*
        $name:ident $(($api_version:literal, $kind:literal))? $($whole:ident)? {
            $($method:ident $(, $editor:ident)?: $form:ident($ty:ty) $($path:literal)/+ $($ownership:ident)?;)*
        }
    )*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq)]
        #[must_use]
        pub struct $name($crate::Fields);

        impl $name {
            $($crate::configuration_field!($form $method $($editor)?, $ty, $($path)+);)*
        }

        $crate::configuration_start!($name $($api_version $kind)?);

        impl $crate::support::Field for $name {
            const SHAPE: $crate::support::Shape = $crate::support::Shape::Struct(|| {
                const MEMBERS: &[(&[&str], $crate::support::Shape)] = &[$((
                    &[$($path),+],
                    $crate::support::Shape::$form(&<$ty as $crate::support::Field>::SHAPE)$(.$ownership())?,
                )),*];
                MEMBERS
            })$(.$whole())?;

            #[inline]
            fn into_json(self) -> $crate::support::Value {
                $crate::support::Value::Object(self.0)
            }
        }

        impl $crate::Configuration for $name {
            #[inline]
            fn from_fields(fields: $crate::Fields) -> Self {
                Self(fields)
            }

            #[inline]
            fn fields(&self) -> &$crate::Fields {
                &self.0
            }

            #[inline]
            fn fields_mut(&mut self) -> &mut $crate::Fields {
                &mut self.0
            }
        }

        impl From<$name> for $crate::support::Value {
            #[inline]
            fn from(configuration: $name) -> Self {
                Self::Object(configuration.0)
            }
        }

        impl $crate::support::serde::Serialize for $name {
            fn serialize<S: $crate::support::serde::Serializer>(&self, to: S) -> ::std::result::Result<S::Ok, S::Error> {
                $crate::support::serde::Serialize::serialize(&self.0, to)
            }
        }
    )*};
}

/// The ways to begin a configuration.
#[doc(hidden)]
#[macro_export]
macro_rules! configuration_start {
    ($name:ident) => {
        impl Default for $name {
            #[inline]
            fn default() -> Self {
                Self($crate::Fields::new())
            }
        }
    };
    ($name:ident $api_version:literal $kind:literal) => {
        impl $crate::Kind for $name {
            const API_VERSION: &'static str = $api_version;
            const KIND: &'static str = $kind;
        }

        /// It has its `apiVersion` and its `kind`.
        impl Default for $name {
            #[inline]
            fn default() -> Self {
                Self($crate::support::KindInfo::of::<Self>().blank())
            }
        }

        impl $name {
            /// One that has only its `apiVersion`, its `kind` and this name.
            pub fn new(name: impl Into<String>) -> Self {
                let mut named = Self::default();
                $crate::support::set(&mut named.0, &["metadata", "name"], name.into().into());
                named
            }

            /// What `manager` has applied to this live object and still owns, with the object's name and namespace.
            pub fn extract(
                live: &impl $crate::support::serde::Serialize,
                manager: &str,
            ) -> ::std::result::Result<Self, $crate::Error> {
                Self::extract_subresource(live, manager, "")
            }

            /// Like `extract`, for what was applied to a subresource such as `status`.
            pub fn extract_subresource(
                live: &impl $crate::support::serde::Serialize,
                manager: &str,
                subresource: &str,
            ) -> ::std::result::Result<Self, $crate::Error> {
                $crate::support::KindInfo::of::<Self>().extract(live, manager, subresource).map(Self)
            }
        }
    };
}

/// The methods for one field.
#[doc(hidden)]
#[macro_export]
macro_rules! configuration_field {
    (value $method:ident, $ty:ty, $($path:literal)+) => {
        /// Sets the field.
        #[inline]
        pub fn $method(mut self, value: $ty) -> Self {
            $crate::support::set(&mut self.0, &[$($path),+], $crate::support::Field::into_json(value));
            self
        }
    };
    (from $method:ident, $ty:ty, $($path:literal)+) => {
        /// Sets the field.
        pub fn $method(mut self, value: impl Into<$ty>) -> Self {
            $crate::support::set(&mut self.0, &[$($path),+], <$ty as $crate::support::Field>::into_json(value.into()));
            self
        }
    };
    (list $method:ident, $ty:ty, $($path:literal)+) => {
        /// Appends to the list.
        pub fn $method(mut self, items: impl IntoIterator<Item = impl Into<$ty>>) -> Self {
            $crate::support::append(&mut self.0, &[$($path),+], $crate::support::items::<$ty>(items));
            self
        }
    };
    (map $method:ident, $ty:ty, $($path:literal)+) => {
        /// Adds to the map, in place of any entries with the same keys.
        pub fn $method(mut self, entries: impl IntoIterator<Item = (impl Into<String>, impl Into<$ty>)>) -> Self {
            $crate::support::insert(&mut self.0, &[$($path),+], $crate::support::entries::<$ty>(entries));
            self
        }
    };
    (value $method:ident $editor:ident, $ty:ty, $($path:literal)+) => {
        $crate::configuration_field!(value $method, $ty, $($path)+);

        /// Changes the field, which starts out empty if it was not set.
        pub fn $editor(mut self, change: impl FnOnce($ty) -> $ty) -> Self {
            $crate::support::edit(&mut self.0, &[$($path),+], change);
            self
        }
    };
    (list $method:ident $editor:ident, $ty:ty, $($path:literal)+) => {
        $crate::configuration_field!(list $method, $ty, $($path)+);

        /// Changes each item of the list.
        pub fn $editor(mut self, change: impl FnMut($ty) -> $ty) -> Self {
            $crate::support::edit_each(&mut self.0, &[$($path),+], change);
            self
        }
    };
}
