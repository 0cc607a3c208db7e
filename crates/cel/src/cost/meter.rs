//! Counts what an evaluation uses, and stops it at its limits.

use crate::error::{EvalError, Fault};

/// The cost allowed to one evaluation.
const CALL_LIMIT: u64 = 1_000_000;
/// Upstream's prices miss some real work, such as comparing nested lists or anything done to a `dyn`. So the steps
/// taken under one budget and the memory that one evaluation asks for have limits of their own.
const MAX_STEPS: u64 = 64_000_000;
const MAX_ALLOCATED_BYTES: u64 = 128 << 20;
const BYTES_PER_STEP: usize = 64;

/// The cost that a series of evaluations may have together. Each is also limited to 1,000,000.
#[derive(Debug, Clone)]
pub struct Budget {
    cost: u64,
    steps: u64,
}

impl Budget {
    /// For all validation rules of one custom resource, or one binding of an admission policy.
    pub const VALIDATION: Self = Self::new(10_000_000);
    /// For the match conditions of one webhook or policy.
    pub const MATCH_CONDITIONS: Self = Self::new(2_500_000);

    /// A budget of `cost` units.
    pub const fn new(cost: u64) -> Self {
        Self { cost, steps: MAX_STEPS }
    }

    /// The units that are left.
    pub fn remaining(&self) -> u64 {
        self.cost
    }
}

/// The account of one evaluation.
pub(crate) struct Meter<'b> {
    budget: &'b mut Budget,
    /// The cost so far of the expression being evaluated, without the policy variables that it uses.
    pub(crate) spent: u64,
    allocated: u64,
}

impl<'b> Meter<'b> {
    pub(crate) fn new(budget: &'b mut Budget) -> Self {
        Self { budget, spent: 0, allocated: 0 }
    }

    pub(crate) fn charge(&mut self, cost: u64) -> Result<(), Fault> {
        let Some(left) = self.budget.cost.checked_sub(cost) else {
            self.budget.cost = 0;
            return Err(EvalError::OutOfBudget.into());
        };
        self.budget.cost = left;
        self.spent = self.spent.saturating_add(cost);
        if self.spent > CALL_LIMIT { Err(EvalError::CostLimit.into()) } else { Ok(()) }
    }

    /// Takes back the cost of an expression that will be evaluated again.
    pub(crate) fn refund(&mut self) {
        self.budget.cost = self.budget.cost.saturating_add(std::mem::take(&mut self.spent));
    }

    pub(crate) fn step(&mut self, count: usize) -> Result<(), Fault> {
        self.budget.steps = self.budget.steps.saturating_sub(count as u64);
        if self.budget.steps == 0 { Err(EvalError::CostLimit.into()) } else { Ok(()) }
    }

    pub(crate) fn scan(&mut self, bytes: usize) -> Result<(), Fault> {
        self.step(bytes / BYTES_PER_STEP)
    }

    /// To be called before the memory is taken.
    pub(crate) fn allocate(&mut self, bytes: usize) -> Result<(), Fault> {
        self.allocated = self.allocated.saturating_add(bytes as u64);
        if self.allocated > MAX_ALLOCATED_BYTES { Err(EvalError::CostLimit.into()) } else { self.scan(bytes) }
    }

    pub(crate) fn allocate_items(&mut self, count: usize) -> Result<(), Fault> {
        self.allocate(count.saturating_mul(size_of::<crate::value::Val>()))
    }
}
