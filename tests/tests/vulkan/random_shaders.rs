//! Seeded random functions, whose control flow mixes uniform and divergent conditions, against a plain evaluator.

use std::fmt::{self, Display, Formatter};

use fastrand::Rng;

use crate::common::*;

const FUNCTIONS: usize = 24;
const INVOCATIONS: u32 = 48;
/// Variables 0 and 1 start uniform, 2 and 3 affine, and the rest random. Loop counters come after them.
const VARIABLES: usize = 6;
const MAX_DEPTH: usize = 4;

enum Statement {
    /// `target = left op right + constant`.
    Assign {
        target: usize,
        left: usize,
        op: char,
        right: usize,
        constant: u32,
    },
    If(Test, [Body; 2]),
    /// Counts to the low bits of a variable, or to 3.
    For {
        counter: usize,
        bound: Option<usize>,
        body: Body,
    },
    /// The first arm falls through to the second.
    Switch(usize, [Body; 3]),
    Leave(Flow),
}

/// Whether these bits of a variable are all zero.
struct Test(usize, u32);
struct Body(Vec<Statement>);

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Break,
    Continue,
    Return,
}

fn body(rng: &mut Rng, depth: usize, loops: usize) -> Body {
    let mut statements = Vec::new();
    for _ in 0..rng.u32(1..4) {
        let (any, uniform) = (rng.usize(..VARIABLES + loops), rng.usize(..2));
        let variable = if rng.bool() { any } else { uniform };
        let inner = |rng: &mut Rng| body(rng, depth + 1, loops);
        statements.push(match rng.u32(..if depth < MAX_DEPTH { 10 } else { 4 }) {
            0..4 => {
                // Mostly like from like, so that some values stay uniform or affine.
                let (target, op) = (rng.usize(..VARIABLES), ['+', '+', '^', '*'][rng.usize(..4)]);
                Statement::Assign {
                    target,
                    left: target ^ rng.usize(..2),
                    op,
                    right: variable,
                    constant: rng.u32(..9),
                }
            }
            4..7 => Statement::If(Test(variable, rng.u32(1..8)), [inner(rng), inner(rng)]),
            7..9 => {
                let bound = rng.bool().then_some(variable);
                Statement::For { counter: VARIABLES + loops, bound, body: body(rng, depth + 1, loops + 1) }
            }
            _ => Statement::Switch(variable, [inner(rng), inner(rng), inner(rng)]),
        });
    }
    match rng.u32(..14) {
        0 if depth > 1 => statements.push(Statement::Leave(Flow::Return)),
        1..3 if loops > 0 => statements.push(Statement::Leave(Flow::Break)),
        3 if loops > 0 => statements.push(Statement::Leave(Flow::Continue)),
        _ => {}
    }
    Body(statements)
}

const RESULT: &str = "return v0 + 3 * v1 + 5 * v2 + 7 * v3 + 11 * v4 + 13 * v5;";

impl Display for Body {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|statement| match statement {
            Statement::Assign { target, left, op, right, constant } => {
                writeln!(f, "v{target} = (v{left} {op} v{right}) + {constant};")
            }
            Statement::If(Test(variable, bits), [a, b]) => {
                writeln!(f, "if ((v{variable} & {bits}) == 0) {{ {a} }} else {{ {b} }}")
            }
            Statement::For { counter: k, bound, body } => {
                let bound = bound.map_or("3".to_owned(), |variable| format!("v{variable} & 3"));
                writeln!(f, "for (uint n = {bound}, v{k} = 0; v{k} < n; v{k}++) {{ {body} }}")
            }
            Statement::Switch(variable, [a, b, c]) => {
                writeln!(f, "switch (v{variable} & 3) {{ case 0: {a} case 1: {b} break; case 3: {c} }}")
            }
            Statement::Leave(Flow::Break) => writeln!(f, "break;"),
            Statement::Leave(Flow::Continue) => writeln!(f, "continue;"),
            Statement::Leave(Flow::Return) => writeln!(f, "{RESULT}"),
        })
    }
}

impl Body {
    fn run(&self, v: &mut [u32]) -> Result<(), Flow> {
        self.0.iter().try_for_each(|statement| statement.run(v))
    }
}

impl Statement {
    fn run(&self, v: &mut [u32]) -> Result<(), Flow> {
        let result = match *self {
            Statement::Assign { target, left, op, right, constant } => {
                let value = match op {
                    '+' => v[left].wrapping_add(v[right]),
                    '*' => v[left].wrapping_mul(v[right]),
                    _ => v[left] ^ v[right],
                };
                v[target] = value.wrapping_add(constant);
                Ok(())
            }
            Statement::If(Test(variable, bits), ref arms) => {
                return arms[usize::from(v[variable] & bits != 0)].run(v);
            }
            Statement::For { counter, bound, ref body } => (0..bound.map_or(3, |variable| v[variable] & 3))
                .try_for_each(|turn| {
                    v[counter] = turn;
                    stop_at(Flow::Continue, body.run(v))
                }),
            Statement::Switch(variable, ref arms) => arms
                [[0..2, 1..2, 0..0, 2..3][v[variable] as usize & 3].clone()]
            .iter()
            .try_for_each(|arm| arm.run(v)),
            Statement::Leave(flow) => return Err(flow),
        };
        stop_at(Flow::Break, result)
    }
}

fn stop_at(caught: Flow, result: Result<(), Flow>) -> Result<(), Flow> {
    if result == Err(caught) { Ok(()) } else { result }
}

/// The workgroups have 12 invocations, so that every second warp is partly empty, or 16.
fn check(seed: u64) {
    let (mut rng, size) = (Rng::with_seed(seed), [12, 16][seed as usize % 2]);
    let bodies: Vec<Body> = (0..FUNCTIONS).map(|_| body(&mut rng, 0, 0)).collect();
    let inputs = seeded_words(seed, FUNCTIONS * INVOCATIONS as usize, u32::MAX);
    let start = "uint v0 = gl_WorkGroupID.x, v1 = 5, v2 = i, v3 = 3 * i + v0, v4 = x, v5 = x >> 9;";
    let define = |(n, body)| format!("uint f{n}(uint i, uint x) {{ {start}\n{body} {RESULT} }}\n");
    let call = |n| format!("case {n}: data[i] = f{n}(i, data[i]); break;\n");
    let functions: String = bodies.iter().enumerate().map(define).collect();
    let calls: String = (0..FUNCTIONS).map(call).collect();
    let main = format!("switch (gl_WorkGroupID.x / {}) {{ {calls} }}", INVOCATIONS / size);
    let found = compute_over(&inputs, size, &functions, &main);
    for ((i, x), found) in (0..).zip(inputs).zip(found) {
        let body = &bodies[(i / INVOCATIONS) as usize];
        let mut v = [0; VARIABLES + MAX_DEPTH];
        v[..VARIABLES].copy_from_slice(&[i / size, 5, i, 3 * i + i / size, x, x >> 9]);
        assert!(stop_at(Flow::Return, body.run(&mut v)).is_ok());
        let terms = v.iter().zip([1, 3, 5, 7, 11, 13]).map(|(v, factor)| v.wrapping_mul(factor));
        assert_eq!(found, terms.fold(0, u32::wrapping_add), "seed {seed}, invocation {i}:\n{body}");
    }
}

#[test]
fn random_control_flow_gives_each_invocation_its_own_result() {
    (0..8).for_each(check);
}
