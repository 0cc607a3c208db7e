//! Checks the settings for an issuer, and compiles its expressions.

use std::collections::HashSet;

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_cel::{Environment, Program, Type};
use url::Url;

use super::mapping::{Mapping, Rule, Source};
use crate::authentication::config::{ClaimMapping, ClaimRule, ExtraMapping, Issuer, JwtAuthenticator, UserRule};

pub(super) fn check_issuer(path: FieldPath<'_>, issuer: &Issuer, errors: &mut FieldErrors) {
    if errors.non_empty(path.child("url"), &issuer.url) {
        check_url(path.child("url"), &issuer.url, errors);
    }
    if !issuer.discovery_url.is_empty() {
        check_url(path.child("discoveryURL"), &issuer.discovery_url, errors);
        if issuer.discovery_url.trim_end_matches('/') == issuer.url.trim_end_matches('/') {
            errors.invalid(path.child("discoveryURL"), &issuer.discovery_url, "must be different from url");
        }
    }
    let (audiences, mut seen) = (path.child("audiences"), HashSet::new());
    if issuer.audiences.is_empty() {
        errors.required(audiences, "");
    }
    for (index, audience) in issuer.audiences.iter().enumerate() {
        if errors.non_empty(audiences.index(index), audience) && !seen.insert(audience) {
            errors.duplicate(audiences.index(index), audience);
        }
    }
    if issuer.audiences.len() > 1 || !issuer.audience_match_policy.is_empty() {
        errors.one_of(path.child("audienceMatchPolicy"), &issuer.audience_match_policy, &["MatchAny"]);
    }
    if !issuer.egress_selector_type.is_empty() {
        errors.forbidden(path.child("egressSelectorType"), "egress selectors are not supported");
    }
}

fn check_url(path: FieldPath<'_>, text: &str, errors: &mut FieldErrors) {
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            errors.forbidden(path, "URL must not contain a username or password");
        }
        Ok(url) if url.scheme() != "https" => errors.invalid(path, text, "URL scheme must be https"),
        Ok(url) if url.query().is_some() || url.fragment().is_some() => {
            errors.invalid(path, text, "URL must not contain a query or a fragment");
        }
        Ok(_) => {}
        Err(error) => errors.invalid(path, text, error),
    }
}

/// The mapping, which is only good if no error was added.
pub(super) fn mapping(path: FieldPath<'_>, config: &JwtAuthenticator, errors: &mut FieldErrors) -> Option<Mapping> {
    let (mappings, given) = (path.child("claimMappings"), &config.claim_mappings);
    if given.username.claim.is_empty() && given.username.expression.is_empty() {
        errors.required(mappings.child("username"), "claim or expression is required");
    }
    let username = source(mappings.child("username"), &given.username, true, errors);
    let groups = source(mappings.child("groups"), &given.groups, true, errors);
    let uid = source(mappings.child("uid"), &given.uid, false, errors);
    let extra = extra(mappings.child("extra"), &given.extra, errors);
    let claim_rules = claim_rules(path.child("claimValidationRules"), &config.claim_validation_rules, errors);
    let user_rules = user_rules(path.child("userValidationRules"), &config.user_validation_rules, errors);
    let required = config.claim_validation_rules.iter().filter(|rule| !rule.claim.is_empty());
    let required_claims = required.map(|rule| (rule.claim.clone(), rule.required_value.clone())).collect();
    let mapping = Mapping { username: username?, groups, uid, extra, required_claims, claim_rules, user_rules };
    if trusts_unverified_email(&mapping) {
        let rule = "claims.email_verified must be used here, in claimMappings.extra or in claimValidationRules when \
                    claims.email is used";
        errors.invalid(mappings.child("username.expression"), &given.username.expression, rule);
    }
    Some(mapping)
}

fn trusts_unverified_email(mapping: &Mapping) -> bool {
    let selects = |source: &Source, claim| matches!(source, Source::Expression(code) if code.selects("claims", claim));
    selects(&mapping.username, "email")
        && !selects(&mapping.username, "email_verified")
        && !mapping.extra.iter().any(|(_, source)| selects(source, "email_verified"))
        && !mapping.claim_rules.iter().any(|rule| rule.program.selects("claims", "email_verified"))
}

fn source(path: FieldPath<'_>, given: &ClaimMapping, has_prefix: bool, errors: &mut FieldErrors) -> Option<Source> {
    let needs_prefix = has_prefix && !given.claim.is_empty();
    match given.prefix {
        None if needs_prefix => errors.required(path.child("prefix"), "must be set with claim, if only to \"\""),
        Some(_) if !needs_prefix => errors.forbidden(path.child("prefix"), "only for a username or groups claim"),
        _ => {}
    }
    match (given.claim.as_str(), given.expression.as_str()) {
        ("", "") => None,
        (name, "") => Some(Source::Claim { name: name.to_owned(), prefix: given.prefix.clone().unwrap_or_default() }),
        ("", code) => claims_expression(path.child("expression"), code, errors),
        _ => {
            errors.forbidden(path, "claim and expression can't both be set");
            None
        }
    }
}

fn extra(path: FieldPath<'_>, given: &[ExtraMapping], errors: &mut FieldErrors) -> Vec<(String, Source)> {
    let (mut seen, mut sources) = (HashSet::new(), Vec::new());
    for (index, ExtraMapping { key, value_expression }) in given.iter().enumerate() {
        let path = path.index(index);
        names::domain_prefixed_path(path.child("key"), key, errors);
        if *key != key.to_lowercase() {
            errors.invalid(path.child("key"), key, "must be lowercase");
        }
        let domain = format!(".{}", key.split('/').next().unwrap_or_default());
        if domain.ends_with(".k8s.io") || domain.ends_with(".kubernetes.io") {
            errors.invalid(path.child("key"), key, "k8s.io, kubernetes.io and their subdomains are reserved");
        }
        if !seen.insert(key) {
            errors.duplicate(path.child("key"), key);
        }
        let source = claims_expression(path.child("valueExpression"), value_expression, errors);
        sources.extend(source.map(|source| (key.clone(), source)));
    }
    sources
}

fn claim_rules(path: FieldPath<'_>, given: &[ClaimRule], errors: &mut FieldErrors) -> Vec<Rule> {
    let (mut seen, mut rules) = (HashSet::new(), Vec::new());
    for (index, ClaimRule { claim, required_value, expression, message }) in given.iter().enumerate() {
        let path = path.index(index);
        if !seen.insert((claim, expression)) {
            errors.duplicate(path, format!("{claim}{expression}"));
        }
        match (claim.is_empty(), expression.is_empty()) {
            (false, true) if message.is_empty() => {}
            (true, false) if required_value.is_empty() => {
                rules.extend(rule(path, &Environment::token_claims(), expression, message, errors));
            }
            _ => errors.forbidden(path, "must have either claim and requiredValue, or expression and message"),
        }
    }
    rules
}

fn user_rules(path: FieldPath<'_>, given: &[UserRule], errors: &mut FieldErrors) -> Vec<Rule> {
    let (mut seen, mut rules) = (HashSet::new(), Vec::new());
    for (index, UserRule { expression, message }) in given.iter().enumerate() {
        if !seen.insert(expression) {
            errors.duplicate(path.index(index), expression);
        }
        rules.extend(rule(path.index(index), &Environment::user_info(), expression, message, errors));
    }
    rules
}

fn rule(path: FieldPath<'_>, scope: &Environment, code: &str, message: &str, errors: &mut FieldErrors) -> Option<Rule> {
    let program = compile(path.child("expression"), scope, code, &[Type::bool()], errors)?;
    Some(Rule { program, failure: format!("validation expression '{code}' failed: {message}") })
}

fn claims_expression(path: FieldPath<'_>, code: &str, errors: &mut FieldErrors) -> Option<Source> {
    compile(path, &Environment::token_claims(), code, &[], errors).map(Source::Expression)
}

/// Compiles an expression of a configuration file, or says why not.
pub(crate) fn compile(
    path: FieldPath<'_>,
    scope: &Environment,
    code: &str,
    results: &[Type],
    errors: &mut FieldErrors,
) -> Option<Program> {
    if !errors.non_empty(path, code.trim()) {
        return None;
    }
    scope.compile(code, results).map_err(|error| errors.invalid(path, code, error)).ok()
}
