//! Works out constant parts once, at compile time. They cost nothing when the expression runs.

use std::sync::Arc;

use crate::cost::{Budget, Meter, Price};
use crate::error::{Fault, fault};
use crate::formats::{Pattern, PatternCache};
use crate::library;
use crate::syntax::{Call, Id, Kind, Tree};
use crate::types::Leaf;
use crate::value::{List, MapBuilder, Val};

const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

pub(crate) fn fold(tree: &mut Tree) -> Result<(), Fault> {
    let mut budget = Budget::new(u64::MAX);
    let mut meter = Meter::new(&mut budget);
    for id in 0..tree.nodes.len() {
        meter.refund();
        if let Some(folded) = folded(tree, id, &mut meter)? {
            tree[id].kind = folded;
        }
    }
    tree.nodes.shrink_to_fit();
    Ok(())
}

fn folded(tree: &Tree, id: Id, meter: &mut Meter) -> Result<Option<Kind>, Fault> {
    let kind = &tree[id].kind;
    let constants: Option<Vec<Val>> = kind.operands().iter().map(|id| tree[*id].kind.constant().cloned()).collect();
    let value = match (kind, constants) {
        (Kind::List(elements), Some(values)) if elements.iter().all(|element| !element.optional) => List::of(values)?,
        (Kind::Map(entries), Some(values)) if entries.iter().all(|(_, element)| !element.optional) => {
            let mut map = MapBuilder::default();
            for [key, value] in values.as_chunks().0 {
                map.insert(key.clone(), value.clone(), meter)?;
            }
            map.finish()?
        }
        (Kind::Call(call), Some(args)) if CONVERSIONS.contains(&&*call.function) => {
            library::invoke(call, &args, meter, &mut PatternCache::default(), &[])?
        }
        (Kind::Call(call), _) => return prepared(tree, call),
        _ => return Ok(None),
    };
    Ok(Some(Kind::Constant(value)))
}

/// Makes use of a constant second argument.
fn prepared(tree: &Tree, call: &Call) -> Result<Option<Kind>, Fault> {
    let is_in_list = matches!(call.overloads.as_slice(), [only] if only.price == Price::InList);
    let call = match (&*call.function, call.args.get(1).and_then(|second| tree[*second].kind.constant())) {
        ("matches" | "find" | "findAll", Some(Val::Str(text))) => {
            let pattern = Pattern::new(text).map_err(|error| fault(error.to_string()))?;
            Call { pattern: Some(Arc::new(pattern)), ..call.clone() }
        }
        (_, Some(Val::List(list))) if is_in_list && list.len() == 0 => {
            return Ok(Some(Kind::Constant(Val::Bool(false))));
        }
        (_, Some(Val::List(list))) if is_in_list => {
            let is_scalar = |item: Val| item.leaf().is_some_and(|leaf| leaf.is_primitive() && leaf != Leaf::Bytes);
            Call { is_free: list.iter().all(|item| item.is_ok_and(is_scalar)), ..call.clone() }
        }
        _ => return Ok(None),
    };
    Ok(Some(Kind::Call(Box::new(call))))
}
