//! `'%s'.format([..])`: the check of a literal format at compile time, and formatting.

use keelson_apimachinery::go_format::quote;

use super::Args;
use super::conversions::as_text;
use crate::cost::Meter;
use crate::error::{Fault, fault};
use crate::syntax::{Call, Id, Kind, Tree};
use crate::types::{Generic, Leaf, Ty};
use crate::value::{Outcome, Val};

const MAX_PRECISION: usize = 1000;
/// How deep lists and maps may nest in `%s`, which recurses on top of the evaluator.
const MAX_DEPTH: u8 = 32;

enum Piece<'f> {
    Text(&'f str),
    Clause { verb: char, precision: usize },
}

/// Takes the next piece off `format`, which is not empty.
fn next_piece<'f>(format: &mut &'f str) -> Result<Piece<'f>, String> {
    let Some(clause) = format.strip_prefix('%') else {
        let text;
        (text, *format) = format.split_at(format.find('%').unwrap_or(format.len()));
        return Ok(Piece::Text(text));
    };
    let unreadable = |problem: &str| format!("could not parse formatting clause: {problem}");
    let (precision, rest) = match clause.strip_prefix('.') {
        Some(digits) => {
            let end = digits.find(|c: char| !c.is_ascii_digit());
            let (digits, rest) = digits.split_at(end.unwrap_or_default());
            let problem = if end.is_some() { "invalid precision" } else { "could not find end of precision specifier" };
            let precision = digits.parse().ok().filter(|precision| *precision <= MAX_PRECISION);
            (precision.ok_or_else(|| unreadable(&format!("error while parsing precision: {problem}")))?, rest)
        }
        None => (6, clause),
    };
    let mut characters = rest.chars();
    let verb = characters.next().ok_or("unexpected end of string")?;
    *format = characters.as_str();
    match verb {
        '%' if rest.len() == clause.len() => Ok(Piece::Text("%")),
        's' | 'd' | 'f' | 'e' | 'b' | 'x' | 'X' | 'o' => Ok(Piece::Clause { verb, precision }),
        _ => Err(unreadable(&format!("unrecognized formatting clause \"{verb}\""))),
    }
}

/// The types that a clause takes, and the message for any other.
fn operands(verb: char) -> (&'static [Leaf], &'static str) {
    use Leaf::*;
    match verb {
        'd' => (&[Int, Uint], "decimal clause can only be used on integers"),
        'f' => (&[Double, String], "fixed-point clause can only be used on doubles"),
        'e' => (&[Double, String], "scientific clause can only be used on doubles"),
        'b' => (&[Int, Uint, Bool], "only integers and bools can be formatted as binary"),
        'x' | 'X' => (&[Int, Uint, String, Bytes], "only integers, byte buffers, and strings can be formatted as hex"),
        'o' => (&[Int, Uint], "octal clause can only be used on integers"),
        _ => (
            &[Null, Bool, Int, Uint, Double, String, Bytes, Duration, Timestamp],
            "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, \
             and timestamps",
        ),
    }
}

fn unsuited(verb: char, type_name: &str) -> String {
    format!("error during formatting: {}, was given {type_name}", operands(verb).1)
}

/// Checks a call of `format` whose receiver and argument are both literals.
pub(crate) fn check(tree: &Tree, types: &[Ty], id: Id, call: &Call) -> Result<(), (Id, String)> {
    let ("format", &[receiver, list]) = (&*call.function, call.args.as_slice()) else { return Ok(()) };
    let (Kind::Literal(Val::Str(format)), Kind::List(items)) = (&tree[receiver].kind, &tree[list].kind) else {
        return Ok(());
    };
    let (mut format, mut used) = (&**format, 0);
    while !format.is_empty() {
        let Piece::Clause { verb, .. } = next_piece(&mut format).map_err(|message| (id, message))? else { continue };
        let item = items.get(used).ok_or_else(|| (id, format!("index {used} out of range")))?.value;
        let suits = match &types[item] {
            Ty::Leaf(leaf) => types[item].is_dyn() || operands(verb).0.contains(leaf),
            Ty::Of(generic, _) => verb == 's' && *generic != Generic::Optional,
            _ => false,
        };
        if !suits {
            return Err((item, unsuited(verb, types[item].name())));
        }
        used += 1;
    }
    if used < items.len() {
        return Err((
            id,
            format!("too many arguments supplied to string.format (expected {used}, got {})", items.len()),
        ));
    }
    Ok(())
}

pub(super) fn format<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let (mut format, items) = (args.text(0)?, args.list(1)?);
    let (mut out, mut used) = (String::new(), 0);
    while !format.is_empty() {
        match next_piece(&mut format).map_err(fault)? {
            Piece::Text(text) => out.push_str(text),
            Piece::Clause { verb, precision } => {
                let item = items.get(used).ok_or_else(|| fault(format!("index {used} out of range")))??;
                let text = clause(verb, precision, &item, args.meter)?;
                args.meter.allocate(text.len())?;
                out.push_str(&text);
                used += 1;
            }
        }
    }
    args.new_text(&out)
}

fn clause(verb: char, precision: usize, value: &Val, meter: &mut Meter) -> Result<String, Fault> {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let whole = |is_negative: bool, magnitude: u64| {
        let sign = if is_negative { "-" } else { "" };
        match verb {
            'b' => format!("{sign}{magnitude:b}"),
            'o' => format!("{sign}{magnitude:o}"),
            _ => format!("{sign}{magnitude:x}"),
        }
    };
    let text = match (verb, value) {
        ('s', Val::List(_) | Val::Map(_)) => literal(value, MAX_DEPTH, meter)?,
        ('s', Val::Optional(_) | Val::Native(_)) => return Err(fault(unsuited(verb, value.type_name()))),
        ('s', _) | ('d', Val::Int(_) | Val::Uint(_)) => as_text(value)?,
        ('f' | 'e', Val::Double(number)) => fractional(verb, precision, *number),
        ('f' | 'e', Val::Str(text)) if matches!(&**text, "NaN" | "Infinity" | "-Infinity") => {
            fractional(verb, precision, text.parse().unwrap_or(f64::NAN))
        }
        ('b', Val::Bool(flag)) => whole(false, (*flag).into()),
        ('b' | 'o' | 'x' | 'X', Val::Int(number)) => whole(*number < 0, number.unsigned_abs()),
        ('b' | 'o' | 'x' | 'X', Val::Uint(number)) => whole(false, *number),
        ('x' | 'X', Val::Str(text)) => hex(text.as_bytes()),
        ('x' | 'X', Val::Bytes(bytes)) => hex(bytes),
        _ => return Err(fault(unsuited(verb, value.type_name()))),
    };
    Ok(if verb == 'X' { text.to_ascii_uppercase() } else { text })
}

/// Upstream prints these for the locale `en_US`: `1,234.50` and `1.234500×10⁰³`.
fn fractional(verb: char, precision: usize, number: f64) -> String {
    let sign = if number < 0.0 { "-" } else { "" };
    if !number.is_finite() {
        return if number.is_nan() { "NaN".into() } else { format!("{sign}∞") };
    }
    if verb == 'e' {
        let plain = format!("{number:.6e}");
        let (digits, exponent) = plain.split_once('e').unwrap_or_default();
        let (minus, exponent) = exponent.strip_prefix('-').map_or(("", exponent), |exponent| ("⁻", exponent));
        let raised = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
        let exponent: String = format!("{exponent:0>2}").chars().filter_map(raised).collect();
        return format!("{digits}×10{minus}{exponent}");
    }
    let mut digits = format!("{:.precision$}", number.abs());
    let mut group = digits.find('.').unwrap_or(digits.len());
    while group > 3 {
        group -= 3;
        digits.insert(group, ',');
    }
    format!("{sign}{digits}")
}

/// A value as it shows inside a list or map.
fn literal(value: &Val, depth: u8, meter: &mut Meter) -> Result<String, Fault> {
    let depth = depth.checked_sub(1).ok_or_else(|| fault("error during formatting: the value is nested too deeply"))?;
    let mut parts = Vec::new();
    let text = match value {
        Val::List(list) => {
            for item in list.iter() {
                parts.push(literal(&item?, depth, meter)?);
            }
            format!("[{}]", parts.join(", "))
        }
        Val::Map(map) => {
            for (key, value) in map.entries(meter)? {
                parts.push(format!("{}:{}", literal(&key, depth, meter)?, literal(&value?, depth, meter)?));
            }
            parts.sort();
            format!("{{{}}}", parts.join(", "))
        }
        _ => scalar_literal(value)?,
    };
    meter.allocate(size_of::<String>() + text.len())?;
    Ok(text)
}

fn scalar_literal(value: &Val) -> Result<String, Fault> {
    let text = as_text(value)?;
    Ok(match value {
        Val::Double(number) if number.is_finite() => format!("{number:.6}"),
        Val::Str(_) | Val::Double(_) => quote(&text),
        Val::Bytes(_) => format!("b{}", quote(&text)),
        Val::Time(_) => format!("timestamp({})", quote(&text)),
        Val::Duration(_) => format!("duration({})", quote(&text)),
        Val::Optional(_) | Val::Native(_) => {
            return Err(fault(format!("error during formatting: no formatting function for {}", value.type_name())));
        }
        _ => text,
    })
}
