//! Questions for the authorizer, built step by step.

use std::sync::Arc;

use keelson_apimachinery::names;

use super::sigs::*;
use super::{Args, Table, method};
use crate::authorizer::{AccessCheck, Decision};
use crate::cost::Price;
use crate::error::{EvalError, Fault, fault, no_overload};
use crate::types::{Leaf, Sig};
use crate::value::{Native, Outcome, Val};

const AUTHORIZER: Sig = Sig::Is(Leaf::Authorizer);
const PATH: Sig = Sig::Is(Leaf::PathCheck);
const GROUP: Sig = Sig::Is(Leaf::GroupCheck);
const RESOURCE: Sig = Sig::Is(Leaf::ResourceCheck);
const DECISION: Sig = Sig::Is(Leaf::Decision);

pub(super) const TABLES: &[Table] = &[&[
    method("serviceAccount", &[AUTHORIZER, STRING, STRING], AUTHORIZER, service_account),
    method("path", &[AUTHORIZER, STRING], PATH, |args| require(args, Leaf::PathCheck, |check| &mut check.path)),
    method("group", &[AUTHORIZER, STRING], GROUP, |args| set(args, Leaf::GroupCheck, |check| &mut check.group)),
    method("resource", &[GROUP, STRING], RESOURCE, |args| {
        require(args, Leaf::ResourceCheck, |check| &mut check.resource)
    }),
    method("subresource", &[RESOURCE, STRING], RESOURCE, |args| narrow(args, |check| &mut check.subresource)),
    method("namespace", &[RESOURCE, STRING], RESOURCE, |args| narrow(args, |check| &mut check.namespace)),
    method("name", &[RESOURCE, STRING], RESOURCE, |args| narrow(args, |check| &mut check.name)),
    method("fieldSelector", &[RESOURCE, STRING], RESOURCE, |args| narrow(args, |check| &mut check.field_selector))
        .priced(Price::Selector),
    method("labelSelector", &[RESOURCE, STRING], RESOURCE, |args| narrow(args, |check| &mut check.label_selector))
        .priced(Price::Selector),
    method("check", &[PATH, STRING], DECISION, decide).priced(Price::Authorize),
    method("check", &[RESOURCE, STRING], DECISION, decide).priced(Price::Authorize),
    method("allowed", &[DECISION], BOOL, |args| Ok(Val::Bool(decision(args)?.allowed))),
    method("errored", &[DECISION], BOOL, |args| Ok(Val::Bool(decision(args)?.error.is_some()))),
    method("reason", &[DECISION], STRING, |args| args.new_text(&decision(args)?.reason)),
    method("error", &[DECISION], STRING, |args| args.new_text(decision(args)?.error.as_deref().unwrap_or_default())),
]];

type Part = fn(&mut AccessCheck) -> &mut Arc<str>;

fn check_so_far(args: &Args) -> Result<AccessCheck, Fault> {
    if let Some(Native::Check(_, check)) = args.native(0) { Ok(check.clone()) } else { Err(no_overload()) }
}

fn decision<'c>(args: &Args<'c, '_, '_>) -> Result<&'c Decision, Fault> {
    if let Some(Native::Decision(decision)) = args.native(0) { Ok(decision) } else { Err(no_overload()) }
}

fn set<'a>(args: &mut Args, stage: Leaf, part: Part) -> Outcome<'a> {
    let (mut check, text) = (check_so_far(args)?, args.text(1)?);
    args.meter.allocate(text.len())?;
    *part(&mut check) = text.into();
    Ok(Native::Check(stage, check).into())
}

fn narrow<'a>(args: &mut Args, part: Part) -> Outcome<'a> {
    set(args, Leaf::ResourceCheck, part)
}

fn require<'a>(args: &mut Args, stage: Leaf, part: Part) -> Outcome<'a> {
    if args.text(1)?.trim().is_empty() {
        return Err(fault(format!("{} must not be empty", args.call.function)));
    }
    set(args, stage, part)
}

fn service_account<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let (namespace, name) = (args.text(1)?, args.text(2)?);
    if !names::dns1123_subdomain(name).is_empty() {
        return Err(fault("Invalid service account name"));
    }
    if !names::dns1123_label(namespace).is_empty() {
        return Err(fault("Invalid service account namespace"));
    }
    let check = AccessCheck { service_account: Some((namespace.into(), name.into())), ..AccessCheck::default() };
    Ok(Native::Check(Leaf::Authorizer, check).into())
}

fn decide<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let check = AccessCheck { verb: args.text(1)?.into(), ..check_so_far(args)? };
    match args.answers.iter().find(|(answered, _)| *answered == check) {
        Some((_, decision)) => Ok(Native::Decision(decision.clone()).into()),
        None => Err(EvalError::Undecided(Box::new(check)).into()),
    }
}
