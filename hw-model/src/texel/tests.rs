//! Conversions against the specification's formulas.
