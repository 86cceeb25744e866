//! Order, dominators and loops of a function's control flow.
