//! The form that an object has after a trip through its built-in type: no empty optional fields, canonical quantities,
//! and in JSON the type's order of fields. kubectl's generators, `set` and `rollout` print and send this form.

use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::Object;
use serde_json::Value;

use crate::builtin;
use crate::error::Result;
use crate::print::Printer;
use crate::session::Session;

/// `None` unless a built-in type holds all of the object, so that no field is ever lost.
pub(crate) fn decode(object: &Value) -> Result<Option<Box<dyn Object>>> {
    let Some(mut typed) = builtin::empty(object) else { return Ok(None) };
    let unknown_fields = json::read_value(object, &mut *typed)?;
    Ok(unknown_fields.is_empty().then_some(typed))
}

pub(crate) fn normalize(object: Value) -> Result<Value> {
    Ok(decode(&object)?.map_or(object, |typed| json::to_value(&*typed)))
}

pub(crate) fn print(session: &Session, printer: &Printer, mut object: Value, outcome: &str) -> Result {
    printer.trim(&mut object);
    match decode(&object)? {
        Some(typed) => printer.print_typed(session, &*typed, outcome),
        None => printer.print(session, &object, outcome),
    }
}
