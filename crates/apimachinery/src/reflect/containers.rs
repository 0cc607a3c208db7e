//! Reflection for pointers, lists and maps.

use std::any::Any;
use std::collections::BTreeMap;

use serde_json::Value;

use super::{Described, List, Map, Pointer, Reflect, Type, View, ViewMut};

impl<T: Described> Described for Box<T> {
    const TYPE: Type = T::TYPE;

    fn is_identical(&self, other: &Self) -> bool {
        T::is_identical(self, other)
    }
}

impl<T: Reflect> Reflect for Box<T> {
    fn view(&self) -> View<'_> {
        T::view(self)
    }

    fn view_mut(&mut self) -> ViewMut<'_> {
        T::view_mut(self)
    }
}

impl<T: Described> Described for Option<T> {
    const TYPE: Type = Type::Pointer(&T::TYPE);

    #[inline]
    fn is_blank(&self) -> bool {
        self.is_none()
    }

    fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Some(a), Some(b)) => a.is_identical(b),
            (a, b) => a.is_none() && b.is_none(),
        }
    }
}

impl<T: Reflect + Default> Reflect for Option<T> {
    fn view(&self) -> View<'_> {
        match self {
            Some(value) => View::Pointer(value),
            None => View::Null,
        }
    }

    fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut::Pointer(self)
    }
}

impl<T: Reflect + Default> Pointer for Option<T> {
    fn fill(&mut self) -> &mut dyn Reflect {
        self.get_or_insert_default()
    }

    fn clear(&mut self) {
        *self = None;
    }
}

impl<T: Described> Described for Vec<T> {
    const TYPE: Type = Type::List(&T::TYPE);

    #[inline]
    fn is_blank(&self) -> bool {
        self.is_empty()
    }

    fn is_identical(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(a, b)| a.is_identical(b))
    }
}

impl<T: Reflect + Default> Reflect for Vec<T> {
    fn view(&self) -> View<'_> {
        View::List(self)
    }

    fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut::List(self)
    }
}

impl<T: Reflect + Default> List for Vec<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn element(&self, index: usize) -> Option<&dyn Reflect> {
        Some(self.get(index)?)
    }

    fn element_mut(&mut self, index: usize) -> Option<&mut dyn Reflect> {
        Some(self.get_mut(index)?)
    }

    fn append_zero(&mut self) -> &mut dyn Reflect {
        // Most lists have one element, and the first growth of a Vec would make room for four.
        if self.is_empty() {
            self.reserve_exact(1);
        }
        self.push_mut(T::default())
    }

    fn remove_all(&mut self) {
        self.clear();
    }
}

macro_rules! map {
    ([$($generics:tt)*] $map:ty, $element:ty) => {
        impl<$($generics)*> Described for $map {
            const TYPE: Type = Type::Map(&<$element>::TYPE);

            #[inline]
            fn is_blank(&self) -> bool {
                self.is_empty()
            }

            fn is_identical(&self, other: &Self) -> bool {
                self.len() == other.len() && self.iter().zip(other).all(|(a, b)| a.0 == b.0 && a.1.is_identical(b.1))
            }
        }

        impl<$($generics)*> Reflect for $map {
            fn view(&self) -> View<'_> {
                View::Map(self)
            }

            fn view_mut(&mut self) -> ViewMut<'_> {
                ViewMut::Map(self)
            }
        }

        impl<$($generics)*> Map for $map {
            fn count(&self) -> usize {
                self.len()
            }

            fn value(&self, key: &str) -> Option<&dyn Reflect> {
                Some(self.get(key)?)
            }

            fn entries(&self) -> Box<dyn Iterator<Item = (&str, &dyn Reflect)> + '_> {
                Box::new(self.iter().map(|(key, value)| (key.as_str(), value as &dyn Reflect)))
            }

            fn insert_zero(&mut self, key: String) -> &mut dyn Reflect {
                self.entry(key).and_modify(|value| *value = <$element>::default()).or_insert_with(<$element>::default)
            }

            fn remove_all(&mut self) {
                self.clear();
            }

            fn is_copy_of(&self, other: &dyn Any) -> bool {
                other.downcast_ref().is_some_and(|other| self.is_identical(other))
            }
        }
    };
}

map!([T: Reflect + Described + Default] BTreeMap<String, T>, T);
map!([] serde_json::Map<String, Value>, Value);
