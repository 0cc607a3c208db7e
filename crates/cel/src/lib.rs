//! The Common Expression Language as Kubernetes 1.34 offers it.
//!
//! An [`Environment`] declares variables and compiles source text into a [`Program`], which knows the most that it can
//! cost. A program runs against [`Bindings`], which borrow the caller's data, and draws on a [`Budget`]. Nothing here
//! waits: a question for the authorizer ends the evaluation with [`EvalError::Undecided`], and the caller answers it
//! and evaluates again.
//!
//! ```
//! use keelson_apimachinery::reflect::Node;
//! use keelson_cel::{Bindings, Budget, Environment};
//!
//! let program = Environment::admission().compile("quantity(object.size).isLessThan(quantity('1Gi'))", &[])?;
//! let (object, mut budget) = (serde_json::json!({"size": "512Mi"}), Budget::VALIDATION);
//! let mut bindings = Bindings::new();
//! bindings.bind("object", Node::from(&object));
//! assert_eq!(program.evaluate(&bindings, &mut budget)?, true);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod authorizer;
mod bindings;
mod check;
mod cost;
mod environment;
mod error;
mod eval;
#[doc(hidden)]
pub mod formats;
mod library;
mod program;
mod syntax;
mod types;
mod value;

pub use authorizer::{AccessCheck, Decision};
pub use bindings::Bindings;
pub use cost::Budget;
pub use environment::Environment;
pub use error::{CompileError, EvalError};
pub use program::Program;
#[doc(hidden)]
pub use syntax::is_identifier;
pub use types::Type;
