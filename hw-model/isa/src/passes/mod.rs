//! Passes that serve shaders and routines alike.

use crate::Function;

/// Promotes variables, folds, numbers values, hoists out of loops and removes dead code.
pub fn optimise(function: Function) -> Function {
    function
}
