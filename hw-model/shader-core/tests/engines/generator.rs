//! Makes random routines from the instruction table, without the folding builder.

use fastrand::Rng;
use tuff_isa::unit::{AtomicAccess, AtomicOp, Field};
use tuff_isa::{Block, BlockData, Edge, Elem, ElemSet, Function, Inst, Op, Pattern, Terminator, Type, Value};

/// The memory has a constant region, a region that all warps change, and then each warp's results.
pub const REGION: u64 = 1024;
pub const RESULTS: u64 = 2 * REGION;
pub const RESULT_BYTES: u64 = 32 << 10;
/// The most that one access takes.
const ROW: u64 = 64;
const SCRATCH: u64 = 4 * ROW;

const BOOL: Type = Elem::Bool.scalar();
const INT: Type = Elem::I32.scalar();

/// Bits that are often at the edge of something.
pub fn interesting(rng: &mut Rng, elem: Elem) -> u64 {
    let fraction_bits = match elem {
        Elem::F16 => 10,
        Elem::F32 => 23,
        Elem::F64 => 52,
        _ => {
            let power = 1u64 << rng.u32(..elem.bits());
            let choices = [
                rng.u64(..),
                rng.u64(..) >> rng.u32(..64),
                rng.u64(..40),
                rng.u64(..3).wrapping_neg(),
                power,
                power - 1,
            ];
            return choices[rng.usize(..choices.len())] & elem.ones();
        }
    };
    let (top, ones) = (elem.ones() >> (fraction_bits + 1), (1 << fraction_bits) - 1);
    let one = top / 2;
    let exponents = [
        0,
        1,
        2,
        top - 1,
        top,
        one - 1,
        one,
        one + rng.u64(..8),
        one + 30 + rng.u64(..3),
        one + 63,
        rng.u64(..),
    ];
    let fractions = [0, 0, 1, ones, rng.u64(..), rng.u64(..), rng.u64(..) << rng.u32(..fraction_bits)];
    let exponent = exponents[rng.usize(..exponents.len())] & top;
    rng.u64(..2) << (elem.bits() - 1)
        | exponent << fraction_bits
        | fractions[rng.usize(..fractions.len())] & ones
}

pub struct Generator {
    pub rng: Rng,
    pub function: Function,
    block: Block,
    /// The values that may be used here.
    available: Vec<Value>,
    /// The elements that this routine mostly has.
    palette: Vec<Elem>,
    memory: Value,
    results: Value,
    scratch: Value,
    next_result: u64,
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        let mut rng = Rng::with_seed(seed);
        let mut palette = vec![Elem::Bool, Elem::I32, Elem::F32];
        palette.extend(Elem::ALL[2..].iter().filter(|_| rng.u8(..3) == 0));
        let function = Function {
            blocks: vec![BlockData::default()],
            scratch_bytes: SCRATCH as u32,
            ..Function::default()
        };
        let (block, available, unset) = (Block::ENTRY, Vec::new(), Value(0));
        let mut this = Generator {
            rng,
            function,
            block,
            available,
            palette,
            memory: unset,
            results: unset,
            scratch: unset,
            next_result: RESULTS,
        };
        this.memory = this.emit(Op::Argument, Type::POINTER, &[], 0);
        this.scratch = this.emit(Op::Scratch, Type::POINTER, &[], 0);
        let warp = this.emit(Op::WarpIndex, INT, &[], 0);
        let offset = this.with_constant(Op::IMul, warp, RESULT_BYTES);
        this.results = this.advance(this.memory, offset);
        for offset in (0..SCRATCH).step_by(ROW as usize) {
            let row = this.input(Elem::I64.vector());
            this.emit(Op::Store, Type::VOID, &[this.scratch, row], offset);
        }
        this
    }

    fn define(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) -> Value {
        self.function.insts.push(Inst { op, ty, args: args.into(), imm });
        Value(self.function.insts.len() as u32 - 1)
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) -> Value {
        let value = self.define(op, ty, args, imm);
        self.function.blocks[self.block.index()].body.push(value);
        value
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.define(Op::Const, ty, &[], bits & ty.elem.ones())
    }

    fn with_constant(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let ty = self.function.ty(a);
        let b = self.constant(ty, bits);
        self.emit(op, if op == Op::ULt { ty.with_elem(Elem::Bool) } else { ty }, &[a, b], 0)
    }

    fn advance(&mut self, pointer: Value, offset: Value) -> Value {
        let wide = self.emit(Op::UConvert, Type::POINTER, &[offset], 0);
        self.emit(Op::IAdd, Type::POINTER, &[pointer, wide], 0)
    }

    fn elem_in(&mut self, set: ElemSet) -> Elem {
        let among =
            |elems: &[Elem]| elems.iter().copied().filter(|&elem| set.contains(elem)).collect::<Vec<_>>();
        self.rng.choice(among(&self.palette)).or_else(|| self.rng.choice(among(&Elem::ALL))).unwrap()
    }

    fn type_for(&mut self, pattern: Pattern) -> Type {
        match pattern {
            Pattern::Scalar(set) => self.elem_in(set).scalar(),
            Pattern::Vector(set) => self.elem_in(set).vector(),
            Pattern::Either(set) | Pattern::Like(set) => {
                Type { elem: self.elem_in(set), is_vector: self.rng.u8(..3) != 0 }
            }
            _ => unreachable!("{pattern:?} has no type of its own"),
        }
    }

    /// A value from the part of the constant region that has its kind of element.
    fn input(&mut self, ty: Type) -> Value {
        if ty.elem == Elem::Bool {
            let number = self.input(ty.with_elem(Elem::I32));
            return self.with_constant(Op::ULt, number, 1 << 20);
        }
        let part = REGION / 8;
        let offset = (ty.elem as u64 - 1) * part + self.rng.u64(..(part - ROW) / 8) * 8;
        let op = if self.rng.bool() { Op::Load } else { Op::LoadConst };
        self.emit(op, ty, &[self.memory], offset)
    }

    fn pick(&mut self, ty: Type) -> Value {
        let fitting: Vec<_> =
            self.available.iter().copied().filter(|&value| self.function.ty(value) == ty).collect();
        match self.rng.u8(..8) {
            0 => {
                let bits = interesting(&mut self.rng, ty.elem);
                self.constant(ty, bits)
            }
            1..=3 if !fitting.is_empty() => fitting[fitting.len() - 1],
            4..=6 if !fitting.is_empty() => fitting[self.rng.usize(..fitting.len())],
            _ => self.input(ty),
        }
    }

    fn shuffle_picks(&mut self) -> u64 {
        let (a, b, flip) = (self.rng.u8(..), self.rng.u8(..), self.rng.u8(..2) * 8);
        let patterns: [&dyn Fn(u8) -> u8; 8] = [
            &|i| i & 4 | a >> (i % 4 * 2) & 3,
            &|i| i & 4 | a >> (i % 4 * 2) & 3 | (i & 2) << 2,
            &|i| (a >> (i / 2 * 2) & 3) << 1 | i & 1,
            &|i| (a >> (i / 4 * 2) & 3) << 2 | i & 3,
            &|i| i | (a >> i & 1) << 3,
            &|i| i & 4 | a & 2 | i >> 1 & 1 | (i & 1) << 3,
            &|i| 2 * i + a % 2,
            &|i| a.wrapping_mul(i).wrapping_add(b) >> (b % 5),
        ];
        let pattern = patterns[self.rng.usize(..patterns.len())];
        u64::from_le_bytes(std::array::from_fn(|lane| pattern(lane as u8) ^ flip))
    }

    /// Any instruction that computes from its operands alone.
    pub fn compute(&mut self, op: Op) {
        let ty = self.type_for(op.info().result);
        let mut like = None;
        let mut args = Vec::new();
        for &pattern in op.info().operands {
            let operand = match pattern {
                Pattern::Same => ty,
                _ if op == Op::Bitcast => ty.with_elem(
                    self.rng
                        .choice(
                            Elem::ALL.map(|elem| if elem.bits() == ty.elem.bits() { elem } else { ty.elem }),
                        )
                        .unwrap(),
                ),
                Pattern::Like(set) => *like.get_or_insert_with(|| ty.with_elem(self.elem_in(set))),
                _ if args.is_empty() && matches!(op, Op::Splat | Op::ReadLane) => {
                    Type { is_vector: !ty.is_vector, ..ty }
                }
                _ => self.type_for(pattern),
            };
            args.push(self.pick(operand));
        }
        let imm = match op {
            Op::Shuffle => self.shuffle_picks(),
            Op::SwizzleBytes => self.rng.u64(..) & 0x0707_0707,
            Op::Ramp | Op::Lanes | Op::PShl16 | Op::PShr16 => self.rng.u64(..),
            _ => 0,
        };
        let mut value = self.emit(op, ty, &args, imm);
        if ty.elem.is_float()
            && op.is_lanewise()
            && !matches!(op, Op::FNeg | Op::FAbs | Op::Select | Op::Bitcast)
        {
            let (is_nan, nan) =
                (self.emit(Op::FNe, ty.with_elem(Elem::Bool), &[value; 2], 0), self.constant(ty, u64::MAX));
            value = self.emit(Op::Select, ty, &[is_nan, nan, value], 0);
        }
        self.available.push(value);
    }

    /// A pointer, and a displacement after which two rows may be accessed.
    fn pointer(&mut self) -> (Value, u64) {
        let (base, start) = if self.rng.bool() { (self.scratch, 0) } else { (self.memory, REGION) };
        let index = self.pick(Type::POINTER);
        let index = self.with_constant(Op::And, index, 7);
        let index = self.with_constant(Op::Shl, index, 3);
        let sum = if self.rng.bool() { self.emit(Op::IAdd, Type::POINTER, &[index, base], 0) } else { base };
        let shift = [0, 8, 1 << 30, -(1 << 30), 1 << 28][self.rng.usize(..5)];
        (self.with_constant(Op::IAdd, sum, shift as u64), (start as i64 - shift) as u32 as u64)
    }

    /// Offsets between minus one row and one row.
    fn offsets(&mut self) -> Value {
        let ty = self.elem_in(ElemSet::WIDE_INT).vector();
        let any = self.pick(ty);
        let aligned = self.with_constant(Op::And, any, 2 * ROW - 8);
        self.with_constant(Op::ISub, aligned, ROW)
    }

    pub fn access(&mut self, op: Op) {
        let ty = match op {
            Op::Load | Op::Store => self.type_for(Pattern::Either(ElemSet::NUMBER)),
            Op::Atomic => self.elem_in(ElemSet::WIDE_INT).vector(),
            _ => self.elem_in(ElemSet::NUMBER).vector(),
        };
        let (pointer, mut imm) = self.pointer();
        let mut args = vec![pointer];
        match op {
            Op::Load | Op::Store => imm += self.rng.u64(..ROW),
            Op::LoadHalves | Op::StoreHalves => args.push(self.with_constant(Op::IAdd, pointer, ROW)),
            _ => {
                let mask = if self.rng.bool() { self.constant(Type::MASK, 1) } else { self.pick(Type::MASK) };
                args.extend([self.offsets(), mask]);
                imm += ROW;
            }
        }
        if op == Op::Atomic {
            args[0] = self.with_constant(Op::IAdd, pointer, imm as i32 as u64);
            args.extend([self.pick(ty), self.pick(ty)]);
            imm = AtomicAccess { op: *self.rng.choice(AtomicOp::ALL).unwrap(), is_local: self.rng.bool() }
                .to_bits();
        }
        if matches!(op, Op::Store | Op::StoreHalves | Op::Scatter) {
            args.push(self.pick(ty));
            self.emit(op, Type::VOID, &args, imm);
        } else {
            let value = self.emit(op, ty, &args, imm);
            self.available.push(value);
        }
    }

    /// Stores some of the values from `first` on, and puts those out of reach.
    pub fn close_scope(&mut self, first: usize, percent: u8) {
        for mut value in self.available.split_off(first) {
            let ty = self.function.ty(value);
            if self.rng.u8(..100) >= percent || self.next_result == RESULTS + RESULT_BYTES {
                continue;
            } else if ty.elem == Elem::Bool {
                let [set, clear] = [5, 9].map(|bits| self.constant(ty.with_elem(Elem::I32), bits));
                value = self.emit(Op::Select, ty.with_elem(Elem::I32), &[value, set, clear], 0);
            }
            self.emit(Op::Store, Type::VOID, &[self.results, value], self.next_result);
            self.next_result += ROW;
        }
    }

    pub fn statements(&mut self, count: usize, depth: u32) {
        use Op::*;
        for _ in 0..count {
            match self.rng.u8(..100) {
                0..=4 if depth != 0 => self.branch(depth - 1),
                5..=6 if depth != 0 => self.repeat(depth - 1),
                7 => {
                    let op = self.rng.choice([Barrier, Poll, Fence]).unwrap();
                    self.emit(op, Type::VOID, &[], 0);
                }
                8 => {
                    let (argument, service) = (self.pick(Type::POINTER), self.rng.u32(..));
                    let answer = self.emit(Call, Type::POINTER, &[argument], service.into());
                    self.available.push(answer);
                }
                9..=18 => {
                    let op = self
                        .rng
                        .choice([Load, LoadHalves, Gather, Store, StoreHalves, Scatter, Atomic])
                        .unwrap();
                    self.access(op);
                }
                19..=50 => {
                    let op = self
                        .rng
                        .choice([IAdd, ISub, And, Not, Fma, FNeg, ULt, Select, Splat, AnyLane])
                        .unwrap();
                    self.compute(op);
                }
                _ => {
                    let op = Op::ALL[self.rng.usize(IAdd as usize..=AnyLane as usize)];
                    self.compute(op);
                }
            }
        }
    }

    fn new_block(&mut self, types: &[Type]) -> Block {
        let params = types.iter().map(|&ty| self.define(Op::Param, ty, &[], 0)).collect();
        self.function.blocks.push(BlockData {
            params,
            is_cold: self.rng.u8(..8) == 0,
            ..BlockData::default()
        });
        Block(self.function.blocks.len() as u32 - 1)
    }

    fn new_merge(&mut self) -> Block {
        let most = if self.rng.u8(..4) == 0 { 40 } else { 5 };
        let types: Vec<_> =
            (0..self.rng.usize(..most)).map(|_| self.type_for(Pattern::Either(ElemSet::ANY))).collect();
        self.new_block(&types)
    }

    fn edge(&mut self, target: Block) -> Edge {
        let params = self.function.block(target).params.clone();
        Edge { target, args: params.into_iter().map(|param| self.pick(self.function.ty(param))).collect() }
    }

    /// Ends the current block, and goes on in `next`.
    fn terminate(&mut self, terminator: Terminator, next: Block) {
        self.function.blocks[self.block.index()].terminator = terminator;
        self.block = next;
        self.available.extend(&self.function.block(next).params);
    }

    fn fork(&mut self, mut edges: [Edge; 2], next: Block) {
        self.rng.shuffle(&mut edges);
        let condition = self.pick(BOOL);
        self.terminate(Terminator::Branch(condition, edges), next);
    }

    fn body(&mut self, depth: u32) {
        let count = self.rng.usize(..14);
        self.statements(count, depth);
    }

    /// One arm or two, of which the first may return.
    fn branch(&mut self, depth: u32) {
        let merge = self.new_merge();
        let arms = [self.new_block(&[]), if self.rng.bool() { self.new_block(&[]) } else { merge }];
        let edges = arms.map(|arm| self.edge(arm));
        self.fork(edges, arms[0]);
        let first = self.available.len();
        for (arm, next) in [(arms[0], arms[1]), (arms[1], merge)].into_iter().filter(|&(arm, _)| arm != merge)
        {
            self.body(depth);
            let exit = if arm == arms[0] && self.rng.u8(..16) == 0 {
                Terminator::Return
            } else {
                Terminator::Jump(self.edge(merge))
            };
            self.close_scope(first, 50);
            self.terminate(exit, next);
        }
    }

    /// A counted loop, which may be left early.
    fn repeat(&mut self, depth: u32) {
        let (header, exit, rest) = (self.new_merge(), self.new_merge(), self.new_block(&[]));
        let counter = self.define(Op::Param, INT, &[], 0);
        let mut entry = self.edge(header);
        entry.args.push(self.constant(INT, 0));
        self.terminate(Terminator::Jump(entry), header);
        self.available.push(counter);
        self.body(depth);
        let early = if self.rng.bool() { self.edge(exit) } else { rest.into() };
        self.fork([early, rest.into()], rest);
        let first = self.available.len();
        self.body(depth);
        let (mut again, done, turns) = (self.edge(header), self.edge(exit), self.rng.u64(1..5));
        self.close_scope(first, 50);
        let next = self.with_constant(Op::IAdd, counter, 1);
        again.args.push(next);
        self.function.blocks[header.index()].params.push(counter);
        let condition = self.with_constant(Op::ULt, next, turns);
        self.terminate(Terminator::Branch(condition, [again, done]), exit);
    }
}
