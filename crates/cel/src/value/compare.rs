//! Equality and order. Equality keeps its own stack, since values may nest deeper than is safe to recurse.

use std::cmp::Ordering;

use keelson_apimachinery::reflect::Node;

use super::list::{identity, places};
use super::{List, Map, Outcome, Val};
use crate::cost::Meter;
use crate::error::{Fault, fault, no_overload};
use crate::types::{ListKind, Type};

/// The pairs that are still to be compared.
type Pending<'a> = Vec<(Val<'a>, Val<'a>)>;

impl<'a> Val<'a> {
    fn whole(&self) -> Option<i128> {
        match *self {
            Self::Int(number) => Some(number.into()),
            Self::Uint(number) => Some(number.into()),
            _ => None,
        }
    }

    /// The order of two scalars, if they have one. Numbers of all types are on one line.
    pub(crate) fn order(&self, other: &Val) -> Option<Ordering> {
        match (self, other) {
            (Self::Bool(a), Val::Bool(b)) => Some(a.cmp(b)),
            (Self::Str(a), Val::Str(b)) => Some(str::cmp(a, b)),
            (Self::Bytes(a), Val::Bytes(b)) => Some(a.cmp(b)),
            (Self::Duration(a), Val::Duration(b)) => Some(a.cmp(b)),
            (Self::Time(a), Val::Time(b)) => Some(a.nanos().cmp(&b.nanos())),
            (Self::Double(a), Val::Double(b)) => a.partial_cmp(b),
            (Self::Double(a), _) => a.partial_cmp(&(other.whole()? as f64)),
            (_, Val::Double(b)) => (self.whole()? as f64).partial_cmp(b),
            _ => Some(self.whole()?.cmp(&other.whole()?)),
        }
    }

    /// Like [`Val::order`], and says why there is none.
    pub(crate) fn compare(&self, other: &Val) -> Result<Ordering, Fault> {
        let is_nan = |value: &Val| matches!(value, Val::Double(number) if number.is_nan());
        let why = || if is_nan(self) || is_nan(other) { fault("NaN values cannot be ordered") } else { no_overload() };
        self.order(other).ok_or_else(why)
    }

    pub(crate) fn equals(&self, other: &Self, meter: &mut Meter) -> Result<bool, Fault> {
        let mut pending = Vec::new();
        let mut is_equal = equal_outside(self, other, &mut pending, meter)?;
        while is_equal && let Some((a, b)) = pending.pop() {
            is_equal = equal_outside(&a, &b, &mut pending, meter)?;
        }
        Ok(is_equal)
    }
}

/// Whether two values are equal, provided that the pairs which this adds to `pending` are.
fn equal_outside<'a>(a: &Val<'a>, b: &Val<'a>, pending: &mut Pending<'a>, meter: &mut Meter) -> Result<bool, Fault> {
    meter.step(1)?;
    meter.scan(a.byte_length().min(b.byte_length()))?;
    Ok(match (a, b) {
        (Val::Null, Val::Null) | (Val::Optional(None), Val::Optional(None)) => true,
        (Val::Optional(Some(a)), Val::Optional(Some(b))) => {
            pending.push((Val::clone(a), Val::clone(b)));
            true
        }
        (Val::List(a), Val::List(b)) => a.len() == b.len() && pair_items(a, b, pending, meter)?,
        (Val::Map(a), Val::Map(b)) => a.len() == b.len() && pair_entries(a, b, pending, meter)?,
        (Val::Type(a), Val::Type(b)) => a == b,
        (Val::Native(a), Val::Native(b)) => a == b,
        _ => a.order(b) == Some(Ordering::Equal),
    })
}

/// The list type of `a` decides whether the order of the items counts.
fn pair_items<'a>(a: &List<'a>, b: &List<'a>, pending: &mut Pending<'a>, meter: &mut Meter) -> Result<bool, Fault> {
    let (kind, ours, theirs) = (a.kind(), a.to_vec(meter)?, b.to_vec(meter)?);
    if matches!(kind, ListKind::Atomic) {
        pending.extend(ours.into_iter().zip(theirs));
        return Ok(true);
    }
    let places = places(&ours, kind, meter)?;
    for item in theirs {
        let Some(place) = places.get(&identity(&item, kind, meter)?) else { return Ok(false) };
        pending.push((ours[*place].clone(), item));
    }
    Ok(true)
}

fn pair_entries<'a>(a: &Map<'a>, b: &Map<'a>, pending: &mut Pending<'a>, meter: &mut Meter) -> Result<bool, Fault> {
    if let (Map::Data(ours, our_type), Map::Data(theirs, their_type)) = (a, b) {
        // Members that an expression cannot name count too.
        for (key, our) in ours.iter() {
            let Some(their) = theirs.get(key) else { return Ok(false) };
            let pair = (member(our, key, *our_type)?, member(their, key, *their_type)?);
            meter.step(1)?;
            meter.scan(key.len() + pair.0.copied_length() + pair.1.copied_length())?;
            pending.push(pair);
        }
        return Ok(true);
    }
    for (key, our) in a.entries(meter)? {
        meter.scan(key.byte_length())?;
        let Some(their) = b.get(&key) else { return Ok(false) };
        pending.push((our?, their?));
    }
    Ok(true)
}

fn member<'a>(node: Node<'a>, key: &str, owner: Option<&'a Type>) -> Outcome<'a> {
    let ty = owner.and_then(|owner| owner.property(key).or(owner.element()));
    if matches!(node, Node::Null) { Ok(Val::Null) } else { Val::of(node, ty) }
}
