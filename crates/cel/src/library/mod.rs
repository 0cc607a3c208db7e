//! The functions and operators: for each overload its signature, its price and what it does.

mod args;
mod authz;
mod conversions;
mod list_extensions;
mod lists;
mod measures;
mod named_formats;
mod network;
mod operators;
mod optionals;
mod patterns;
pub(crate) mod printf;
pub(crate) mod sigs;
mod strings;
mod times;

use args::Args;
pub(crate) use list_extensions::sort_by_keys;
pub(crate) use named_formats::NamedFormat;

use crate::authorizer::Answers;
use crate::cost::{Meter, Price};
use crate::environment::Features;
use crate::error::{Fault, fault, no_overload};
use crate::formats::PatternCache;
use crate::syntax::Call;
use crate::types::{Generic, Sig};
use crate::value::{Outcome, Val};

type Run = for<'a> fn(&mut Args<'_, '_, 'a>) -> Outcome<'a>;
type Table = &'static [Overload];

#[derive(Debug)]
pub(crate) struct Overload {
    name: &'static str,
    pub(crate) is_method: bool,
    /// The receiver of a method comes first.
    pub(crate) parameters: &'static [Sig],
    pub(crate) result: Sig,
    pub(crate) price: Price,
    run: Run,
}

const fn function(name: &'static str, parameters: &'static [Sig], result: Sig, run: Run) -> Overload {
    Overload { name, is_method: false, parameters, result, price: Price::Unit, run }
}

const fn method(name: &'static str, parameters: &'static [Sig], result: Sig, run: Run) -> Overload {
    Overload { is_method: true, ..function(name, parameters, result, run) }
}

impl Overload {
    const fn priced(self, price: Price) -> Self {
        Self { price, ..self }
    }
}

const LIBRARIES: [&[Table]; 11] = [
    operators::TABLES,
    conversions::TABLES,
    times::TABLES,
    strings::TABLES,
    patterns::TABLES,
    optionals::TABLES,
    lists::TABLES,
    measures::TABLES,
    network::TABLES,
    named_formats::TABLES,
    authz::TABLES,
];

/// The overloads of the function or method `name`.
pub(crate) fn named(name: &str, features: Features) -> impl Iterator<Item = &'static Overload> {
    let extensions = features.list_extensions.then_some(list_extensions::TABLES);
    let tables = LIBRARIES.into_iter().chain(extensions).flatten();
    tables.flat_map(|table| table.iter()).filter(move |overload| overload.name == name)
}

/// Charges for a call, and carries out the first of its overloads that fits the values.
pub(crate) fn invoke<'a>(
    call: &Call,
    values: &[Val<'a>],
    meter: &mut Meter,
    patterns: &mut PatternCache,
    answers: &Answers,
) -> Outcome<'a> {
    let fits = |overload: &&&Overload| overload.parameters.iter().zip(values).all(|(sig, value)| accepts(sig, value));
    let Some(overload) = call.overloads.iter().find(fits) else { return Err(mismatch(call, values)) };
    meter.scan(values.iter().map(Val::byte_length).sum())?;
    let price =
        if overload.price.needs_static_overload() && call.overloads.len() > 1 { Price::Unit } else { overload.price };
    if !call.is_free {
        let cost = price.of_arguments(values, meter)?;
        meter.charge(cost)?;
    }
    let result = (overload.run)(&mut Args { values, meter, call, patterns, answers })?;
    meter.charge(price.of_result(&result))?;
    Ok(result)
}

/// A list is judged by its first item.
fn accepts(sig: &Sig, value: &Val) -> bool {
    match (sig, value) {
        (Sig::A | Sig::B, _) => true,
        (Sig::Is(leaf), _) => *leaf == crate::types::Leaf::Dyn || value.leaf() == Some(*leaf),
        (Sig::Of(Generic::List, [item @ Sig::Is(_)]), Val::List(list)) => {
            list.get(0).and_then(Result::ok).is_none_or(|first| accepts(item, &first))
        }
        (Sig::Of(generic, _), _) => value.generic() == Some(*generic),
    }
}

/// Upstream names the function only if its first argument is of a type that never has it.
fn mismatch(call: &Call, values: &[Val]) -> Fault {
    let name = &*call.function;
    let is_operator = !name.starts_with(|c: char| c.is_ascii_alphabetic());
    match (name, values) {
        ("size", _)
        | ("_+_" | "_-_" | "_*_" | "_/_" | "_<_" | "_<=_" | "_>_" | "_>=_", [Val::Null | Val::Map(_), _]) => {
            fault(format!("no such overload: {name}"))
        }
        _ if is_operator || matches!(name, "contains" | "startsWith" | "endsWith" | "matches") => no_overload(),
        _ => {
            let types: Vec<&str> = values.iter().map(Val::type_name).collect();
            fault(format!("no such overload: {name}({})", types.join(", ")))
        }
    }
}
