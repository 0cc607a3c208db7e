//! Turns the claims of an ID token into a user, and applies the rules on both.

use keelson_apimachinery::reflect::Node;
use keelson_cel::{Bindings, Budget, Program};
use serde_json::{Value, json};

use crate::authentication::jwt::{self, Claims};
use crate::authentication::{Refusal, User};

/// Where a part of a user comes from.
pub(super) enum Source {
    Claim { name: String, prefix: String },
    Expression(Program),
}

/// An expression that must be true.
pub(super) struct Rule {
    pub(super) program: Program,
    pub(super) failure: String,
}

pub(super) struct Mapping {
    pub(super) username: Source,
    pub(super) groups: Option<Source>,
    pub(super) uid: Option<Source>,
    pub(super) extra: Vec<(String, Source)>,
    pub(super) required_claims: Vec<(String, String)>,
    pub(super) claim_rules: Vec<Rule>,
    pub(super) user_rules: Vec<Rule>,
}

impl Mapping {
    pub(super) fn user(&self, claims: &Claims) -> Result<User, Refusal> {
        let tree = Value::Object(claims.0.clone());
        self.check_claims(claims, &tree)?;
        let mut user = User { name: self.username.one(claims, &tree)?, ..User::default() };
        if user.name.is_empty() {
            return Err(Refusal::new("the token maps to an empty user name"));
        }
        if let Some(source) = &self.uid {
            user.uid = source.one(claims, &tree)?;
        }
        if let Some(source) = &self.groups {
            user.groups = source.many(claims, &tree)?;
        }
        if let Ok(id) = claims.text("jti") {
            user.extra.insert(User::CREDENTIAL_ID.to_owned(), vec![format!("JTI={id}")]);
        }
        for (key, source) in &self.extra {
            let values = source.many(claims, &tree)?;
            if !values.is_empty() {
                user.extra.insert(key.clone(), values);
            }
        }
        let shown = json!({"username": user.name, "uid": user.uid, "groups": user.groups, "extra": user.extra});
        self.user_rules.iter().try_for_each(|rule| rule.check("user", &shown))?;
        Ok(user)
    }

    fn check_claims(&self, claims: &Claims, tree: &Value) -> Result<(), Refusal> {
        let is_named_by_email = matches!(&self.username, Source::Claim { name, .. } if name == "email");
        if is_named_by_email && tree.get("email_verified").is_some_and(|verified| verified != true) {
            return Err(Refusal::new("email not verified"));
        }
        for (name, required) in &self.required_claims {
            if claims.text(name)? != required {
                return Err(Refusal::new(format!("required claim {name} does not have the required value")));
            }
        }
        // Without the groups that are kept elsewhere, a rule that denies by group would not apply.
        if let Some(Source::Claim { name, .. }) = &self.groups
            && tree.get(name).is_none()
            && tree["_claim_names"].get(name).is_some()
        {
            return Err(Refusal::new("distributed claims are not supported"));
        }
        self.claim_rules.iter().try_for_each(|rule| rule.check("claims", tree))
    }
}

impl Source {
    fn one(&self, claims: &Claims, tree: &Value) -> Result<String, Refusal> {
        match self {
            Self::Claim { name, prefix } => Ok(format!("{prefix}{}", claims.text(name)?)),
            Self::Expression(program) => match evaluate(program, "claims", tree)? {
                Value::String(text) => Ok(text),
                _ => Err(Refusal::new("a claim expression must return a string")),
            },
        }
    }

    fn many(&self, claims: &Claims, tree: &Value) -> Result<Vec<String>, Refusal> {
        match self {
            Self::Claim { name, prefix } => {
                Ok(claims.texts(name)?.into_iter().map(|text| format!("{prefix}{text}")).collect())
            }
            Self::Expression(program) => {
                let result = evaluate(program, "claims", tree)?;
                let texts = jwt::strings(&result)
                    .ok_or_else(|| Refusal::new("a claim expression must return a string or a list of strings"))?;
                Ok(texts.into_iter().filter(|text| !text.is_empty()).map(str::to_owned).collect())
            }
        }
    }
}

impl Rule {
    fn check(&self, variable: &'static str, value: &Value) -> Result<(), Refusal> {
        if evaluate(&self.program, variable, value)? == true { Ok(()) } else { Err(Refusal::new(&self.failure)) }
    }
}

fn evaluate(program: &Program, variable: &'static str, value: &Value) -> Result<Value, Refusal> {
    let (mut bindings, mut budget) = (Bindings::new(), Budget::VALIDATION);
    bindings.bind(variable, Node::from(value));
    program.evaluate(&bindings, &mut budget).map_err(|error| Refusal::new(format!("an expression failed: {error}")))
}
