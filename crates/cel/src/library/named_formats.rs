//! `format.dns1123Label().validate(text)` and its like.

use keelson_apimachinery::names;

use super::sigs::*;
use super::{Args, Overload, Table, function, method};
use crate::cost::Price;
use crate::error::no_overload;
use crate::formats::{self, Url};
use crate::types::{Generic, Leaf, Sig};
use crate::value::{Native, Outcome, Val};

const FORMAT: Sig = Sig::Is(Leaf::Format);

pub(crate) struct NamedFormat {
    /// The function that gives it.
    function: &'static str,
    /// The length of the regular expression by which upstream prices it.
    pub(crate) pattern_size: u64,
    faults: fn(&str) -> Vec<String>,
}

impl PartialEq for NamedFormat {
    fn eq(&self, other: &Self) -> bool {
        self.function == other.function
    }
}

const fn format(function: &'static str, pattern_size: u64, faults: fn(&str) -> Vec<String>) -> NamedFormat {
    NamedFormat { function, pattern_size, faults }
}

static FORMATS: [NamedFormat; 13] = [
    format("format.dns1123Label", 30, names::dns1123_label),
    format("format.dns1123Subdomain", 60, names::dns1123_subdomain),
    format("format.dns1035Label", 30, names::dns1035_label),
    format("format.qualifiedName", 60, names::qualified_name),
    format("format.dns1123LabelPrefix", 30, names::dns1123_label_prefix),
    format("format.dns1123SubdomainPrefix", 60, names::dns1123_subdomain_prefix),
    format("format.dns1035LabelPrefix", 30, names::dns1035_label_prefix),
    format("format.labelValue", 40, names::label_value),
    format("format.uri", 1103, |text| Url::parse_absolute(text).err().iter().map(ToString::to_string).collect()),
    format("format.uuid", 70, |text| unless_valid("uuid", text, "does not match the UUID format")),
    format("format.byte", 84, |text| unless_valid("byte", text, "invalid base64")),
    format("format.date", 71, |text| unless_valid("date", text, "invalid date")),
    format("format.datetime", 71, |text| unless_valid("date-time", text, "invalid datetime")),
];

const CONSTRUCTORS: [Overload; FORMATS.len()] = {
    let mut table = [const { function("", &[], FORMAT, construct) }; FORMATS.len()];
    let mut index = 0;
    while index < table.len() {
        table[index].name = FORMATS[index].function;
        index += 1;
    }
    table
};

pub(super) const TABLES: &[Table] = &[
    &CONSTRUCTORS,
    &[
        function("format.named", &[STRING], Sig::Of(Generic::Optional, &[FORMAT]), |args| {
            Val::optional(given_by(&format!("format.{}", args.text(0)?)))
        }),
        method("validate", &[FORMAT, STRING], Sig::Of(Generic::Optional, &[STRINGS]), validate).priced(Price::Validate),
    ],
];

fn unless_valid(format: &str, text: &str, message: &str) -> Vec<String> {
    if formats::is_valid(format, text) == Some(true) { Vec::new() } else { vec![message.to_owned()] }
}

fn given_by<'a>(function: &str) -> Option<Val<'a>> {
    FORMATS.iter().find(|format| format.function == function).map(|format| Native::Format(format).into())
}

fn construct<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    given_by(&args.call.function).ok_or_else(no_overload)
}

fn validate<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let Some(Native::Format(format)) = args.native(0) else { return Err(no_overload()) };
    let faults = (format.faults)(args.text(1)?);
    Val::optional((!faults.is_empty()).then(|| args.new_texts(faults.iter().map(String::as_str))).transpose()?)
}
