//! Spares objects that are made from one template, as the Pods of a workload are, the listing of their fields.

use std::mem::discriminant;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::element::Element;
use super::shared::SharedSet;
use crate::codec::json;
use crate::meta::{FieldsV1, Object};
use crate::reflect::Node;
use crate::schema::{Shape, Type};

/// A smaller set is quickly made, and a larger one or a larger object is not kept. Bytes are those of the JSON.
const SET_BYTES: std::ops::Range<usize> = 256..24 << 10;
const MAX_OBJECT_BYTES: usize = 24 << 10;

/// What one endpoint remembers of its creates.
#[derive(Default)]
pub(super) struct Templates(Mutex<State>);

#[derive(Default)]
struct State {
    current: Option<Arc<Template>>,
    /// The fields of the last object that did not fit it, and whether objects with them are too large.
    last_misfit: (FieldsV1, bool),
}

struct Template {
    object: Box<dyn Object>,
    empty: Box<dyn Object>,
    fields: SharedSet,
}

impl Templates {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The fields that creating `new` claims, if they are those of an earlier object.
    pub(super) fn fields_of(&self, new: &dyn Object, ty: Type<'_>) -> Option<SharedSet> {
        let template = self.state().current.clone()?;
        let [known, new, empty] = [&*template.object, new, &*template.empty].map(|object| Node::of(object));
        claim_alike(&known, &new, Some(&empty), ty).then(|| template.fields.clone())
    }

    /// Notes that `new` has these `fields` in which it differs from `empty`. The second such object in a row becomes
    /// the template, so unrelated objects are never copied.
    pub(super) fn learn(&self, new: &dyn Object, empty: Box<dyn Object>, fields: &mut SharedSet) {
        let text = fields.encoded().clone();
        if !SET_BYTES.contains(&text.text().len()) {
            return;
        }
        let mut state = self.state();
        match &mut state.last_misfit {
            (last, _) if *last != text => state.last_misfit = (text, false),
            (_, true) => {}
            (_, is_too_large) if json::to_vec(new).len() > MAX_OBJECT_BYTES => *is_too_large = true,
            _ => state.current = Some(Arc::new(Template { object: new.clone_object(), empty, fields: fields.clone() })),
        }
    }
}

/// True only if `a` and `b` differ from `empty` in the same fields.
pub(super) fn claim_alike<'n>(a: &Node<'n>, b: &Node<'n>, empty: Option<&Node<'n>>, ty: Type<'_>) -> bool {
    if discriminant(a) != discriminant(b) {
        return false;
    }
    match (ty.shape(a), a, b) {
        (Shape::Map(ty), Node::Map(a), Node::Map(b)) if !ty.atomic => {
            let mut compare = |name: &str, a: Option<&Node<'n>>, b: Option<&Node<'n>>| {
                let (empty, ty) = (empty.and_then(|empty| empty.get(name)), ty.member(name).unwrap_or(Type::Deduced));
                a.zip(b).filter(|(a, b)| claim_alike(a, b, empty.as_ref(), ty)).map(drop).ok_or(())
            };
            a.try_for_differences(*b, &mut compare).is_ok()
        }
        (Shape::List(ty), Node::List(a), Node::List(b)) if !ty.topology.is_atomic() => {
            let element = |item: &Node<'_>| Element::of_item(item, &ty.topology).ok();
            let items_claim_alike =
                |(a, b): (Node<'n>, Node<'n>)| element(&a) == element(&b) && claim_alike(&a, &b, None, ty.items);
            a.len() == b.len() && a.iter().zip(b.iter()).all(items_claim_alike)
        }
        _ => empty.is_none_or(|empty| (a == empty) == (b == empty)),
    }
}
