//! The two ways of naming objects: `TYPE[,TYPE…] [NAME…]` and `TYPE/NAME…`.

use crate::error::{Result, bail};

#[derive(Debug, PartialEq)]
pub(super) enum Arguments<'a> {
    Types(Vec<&'a str>),
    /// Each with its type and name.
    Objects(Vec<(&'a str, &'a str)>),
}

impl<'a> Arguments<'a> {
    pub(super) fn parse(arguments: &'a [String]) -> Result<Self> {
        let Some((types, names)) = arguments.split_first() else {
            bail!("You must provide one or more resources by argument or filename.");
        };
        if arguments.iter().any(|argument| argument.contains('/')) {
            return arguments.iter().map(|argument| type_and_name(argument)).collect::<Result<_>>().map(Self::Objects);
        }
        let types: Vec<_> = types.split(',').filter(|name| !name.is_empty()).collect();
        if types.is_empty() {
            bail!("you must specify the type of resource");
        }
        if names.is_empty() {
            return Ok(Self::Types(types));
        }
        Ok(Self::Objects(
            types.into_iter().flat_map(|kind| names.iter().map(move |name| (kind, name.as_str()))).collect(),
        ))
    }
}

/// The arguments of a command in which a bare name stands for an object of one type.
pub(crate) fn with_default_type(default: &str, names: &[String]) -> Vec<String> {
    names.iter().map(|name| if name.contains('/') { name.clone() } else { format!("{default}/{name}") }).collect()
}

fn type_and_name(argument: &str) -> Result<(&str, &str)> {
    match argument.split_once('/') {
        None => bail!(
            "there is no need to specify a resource type as a separate argument when passing arguments in resource/name form"
        ),
        Some((_, name)) if name.contains('/') => {
            bail!("arguments in resource/name form may not have more than one slash")
        }
        Some((kind, name)) if kind.is_empty() || name.is_empty() || kind.contains(',') => {
            bail!("arguments in resource/name form must have a single resource and name")
        }
        Some(pair) => Ok(pair),
    }
}
