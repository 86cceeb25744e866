//! The instruction table. Builder, verifier, text form, binary form and manual all derive from it.
//!
//! Arithmetic writes every lane and is total. It rounds to nearest even, and flushes f32 and f64 denormals to
//! zero on the way in and out. The sign and payload of a NaN result are unspecified.

use crate::types::ElemSet;

/// What an operand or a result must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// The result's type.
    Same,
    /// The result's shape. All `Like` operands of one instruction have the same element.
    Like(ElemSet),
    Scalar(ElemSet),
    Vector(ElemSet),
    Either(ElemSet),
    /// One to four operands of one type; last in the list.
    Several(ElemSet),
    /// Up to [`crate::check::REPORT_ROWS`] vectors of i32, or none; last in the list.
    Rows,
    /// The operands of [`crate::unit::TextureArgs`].
    Texture,
}

/// What the optimiser may do with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Depends on its operands alone: may be merged, dropped, or run where it would not have been.
    Pure,
    /// May be dropped when unused, but not moved across a write or out of its branch.
    Read,
    /// Stays though it has no result, unless the same instruction dominates it. It touches no memory.
    Check,
    /// Stays where it is.
    Write,
}

/// Where an instruction may appear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// In shaders and routines.
    Common,
    /// In shaders: a request to a hardware unit, checked and replaced by microcode.
    Unit,
    /// In routines: unchecked, and so closed to clients.
    Core,
    /// Only while code is being built. `passes::optimise` removes variables, and the compiler the rest.
    Draft,
}

/// One row of the table.
#[derive(Debug)]
pub struct OpInfo {
    pub mnemonic: &'static str,
    pub operands: &'static [Pattern],
    pub result: Pattern,
    pub effect: Effect,
    pub level: Level,
    pub meaning: &'static str,
}

macro_rules! instructions {
    ($($level:ident $effect:ident { $($name:ident $mnemonic:literal [$($operand:expr),*] -> $result:expr, $meaning:literal;)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Op { $($(#[doc = $meaning] $name,)*)* }

        impl Op {
            /// Every instruction, indexed by its opcode.
            pub const ALL: &[Op] = &[$($(Op::$name,)*)*];
        }

        static TABLE: &[OpInfo] = &[$($(OpInfo {
            mnemonic: $mnemonic,
            operands: &[$($operand),*],
            result: $result,
            effect: Effect::$effect,
            level: Level::$level,
            meaning: $meaning,
        },)*)*];
    };
}

impl Op {
    pub fn info(self) -> &'static OpInfo {
        &TABLE[self as usize]
    }

    /// Whether each lane of the result depends only on the same lane of the operands, so that the instruction
    /// has a scalar and a vector form and [`crate::eval::lane`] defines it.
    pub fn is_lanewise(self) -> bool {
        (Op::IAdd..=Op::SwizzleBytes).contains(&self)
    }

    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, IAdd | IMul | UMulHi | SMulHi | SMin | SMax | UMin | UMax | And | Or | Xor | IEq | INe)
            || matches!(self, FAdd | FMul | FEq | FNe | PAdd16 | PMul16 | PMulHi16 | PMulRound16 | PAddSat8)
    }
}

use Pattern::{Either, Like, Same, Scalar, Several, Texture, Vector};
const ANY: ElemSet = ElemSet::ANY;
const BITS: ElemSet = ElemSet::BITS;
const BOOL: ElemSet = ElemSet::BOOL;
const F32: ElemSet = ElemSet::F32;
const FLOAT: ElemSet = ElemSet::FLOAT;
const I32: ElemSet = ElemSet::I32;
const I64: ElemSet = ElemSet::I64;
const INT: ElemSet = ElemSet::INT;
const NUMBER: ElemSet = ElemSet::NUMBER;
const WIDE_INT: ElemSet = ElemSet::WIDE_INT;
const WORD: ElemSet = ElemSet::WORD;
const VOID: Pattern = Scalar(ElemSet::VOID);
const MASK: Pattern = Vector(BOOL);
const POINTER: Pattern = Scalar(I64);

instructions! {
    Common Pure {
        Const "const" [] -> Either(ANY), "The bits `imm`, in every lane. It belongs to no block.";
        Param "param" [] -> Either(ANY), "A block parameter.";
        Part "part" [Same] -> Either(NUMBER), "Result `imm` (1 to 3) of a unit instruction with several.";

        IAdd "iadd" [Same, Same] -> Either(INT), "Wrapping sum.";
        ISub "isub" [Same, Same] -> Either(INT), "Wrapping difference.";
        IMul "imul" [Same, Same] -> Either(INT), "Low half of the product.";
        UMulHi "umulhi" [Same, Same] -> Either(INT), "High half of the unsigned product.";
        SMulHi "smulhi" [Same, Same] -> Either(INT), "High half of the signed product.";
        UDiv "udiv" [Same, Same] -> Either(INT), "Unsigned quotient; all ones for a zero divisor.";
        SDiv "sdiv" [Same, Same] -> Either(INT), "Signed wrapping quotient; all ones for a zero divisor.";
        URem "urem" [Same, Same] -> Either(INT), "`a - b * udiv(a, b)`.";
        SRem "srem" [Same, Same] -> Either(INT), "`a - b * sdiv(a, b)`.";
        SMin "smin" [Same, Same] -> Either(INT), "Signed minimum.";
        SMax "smax" [Same, Same] -> Either(INT), "Signed maximum.";
        UMin "umin" [Same, Same] -> Either(INT), "Unsigned minimum.";
        UMax "umax" [Same, Same] -> Either(INT), "Unsigned maximum.";
        IAbs "iabs" [Same] -> Either(INT), "Wrapping magnitude.";
        And "and" [Same, Same] -> Either(BITS), "Bitwise and.";
        Or "or" [Same, Same] -> Either(BITS), "Bitwise or.";
        Xor "xor" [Same, Same] -> Either(BITS), "Bitwise exclusive or.";
        AndNot "andnot" [Same, Same] -> Either(BITS), "`a & !b`.";
        Not "not" [Same] -> Either(BITS), "Bitwise complement.";
        Shl "shl" [Same, Same] -> Either(INT), "Left shift by `b` modulo the width.";
        LShr "lshr" [Same, Same] -> Either(INT), "Logical right shift by `b` modulo the width.";
        AShr "ashr" [Same, Same] -> Either(INT), "Arithmetic right shift by `b` modulo the width.";
        PopCount "popcount" [Same] -> Either(INT), "Number of set bits.";
        Clz "clz" [Same] -> Either(INT), "Leading zeros; the width for zero.";
        Ctz "ctz" [Same] -> Either(INT), "Trailing zeros; the width for zero.";
        BitReverse "bitreverse" [Same] -> Either(INT), "The bits in reverse order.";

        FAdd "fadd" [Same, Same] -> Either(FLOAT), "Sum.";
        FSub "fsub" [Same, Same] -> Either(FLOAT), "Difference.";
        FMul "fmul" [Same, Same] -> Either(FLOAT), "Product.";
        FDiv "fdiv" [Same, Same] -> Either(FLOAT), "Quotient.";
        Fma "fma" [Same, Same, Same] -> Either(FLOAT), "`a * b + c`, rounded once (f16: to f32 first).";
        FSqrt "fsqrt" [Same] -> Either(FLOAT), "Square root.";
        FMin "fmin" [Same, Same] -> Either(FLOAT), "`a` if `a < b`, else `b`.";
        FMax "fmax" [Same, Same] -> Either(FLOAT), "`a` if `a > b`, else `b`.";
        FNeg "fneg" [Same] -> Either(FLOAT), "Flips the sign bit.";
        FAbs "fabs" [Same] -> Either(FLOAT), "Clears the sign bit.";
        FFloor "ffloor" [Same] -> Either(FLOAT), "Rounds down.";
        FCeil "fceil" [Same] -> Either(FLOAT), "Rounds up.";
        FTrunc "ftrunc" [Same] -> Either(FLOAT), "Rounds towards zero.";
        FRound "fround" [Same] -> Either(FLOAT), "Rounds to nearest even.";

        IEq "ieq" [Like(INT), Like(INT)] -> Either(BOOL), "Equal.";
        INe "ine" [Like(INT), Like(INT)] -> Either(BOOL), "Not equal.";
        SLt "slt" [Like(INT), Like(INT)] -> Either(BOOL), "Signed less.";
        SLe "sle" [Like(INT), Like(INT)] -> Either(BOOL), "Signed less or equal.";
        ULt "ult" [Like(INT), Like(INT)] -> Either(BOOL), "Unsigned less.";
        ULe "ule" [Like(INT), Like(INT)] -> Either(BOOL), "Unsigned less or equal.";
        FEq "feq" [Like(FLOAT), Like(FLOAT)] -> Either(BOOL), "Ordered and equal.";
        FNe "fne" [Like(FLOAT), Like(FLOAT)] -> Either(BOOL), "Unordered or not equal.";
        FLt "flt" [Like(FLOAT), Like(FLOAT)] -> Either(BOOL), "Ordered and less.";
        FLe "fle" [Like(FLOAT), Like(FLOAT)] -> Either(BOOL), "Ordered and less or equal.";
        Select "select" [Like(BOOL), Same, Same] -> Either(ANY), "`b` where `a` holds, else `c`.";

        Bitcast "bitcast" [Like(NUMBER)] -> Either(NUMBER), "The same bits as a type of the same width.";
        UConvert "uconvert" [Like(INT)] -> Either(INT), "Zero-extends or truncates.";
        SConvert "sconvert" [Like(INT)] -> Either(INT), "Sign-extends or truncates.";
        FConvert "fconvert" [Like(FLOAT)] -> Either(FLOAT), "Changes precision (f64 to f16: by way of f32).";
        SToF "stof" [Like(INT)] -> Either(FLOAT), "Signed to float (to f16: by way of f32).";
        UToF "utof" [Like(INT)] -> Either(FLOAT), "Unsigned to float (to f16: by way of f32).";
        FToS "ftos" [Like(FLOAT)] -> Either(WIDE_INT), "Truncates; NaN and overflow give the least integer.";
        FToU "ftou" [Like(FLOAT)] -> Either(WIDE_INT), "Truncates and saturates; NaN gives zero.";
        FRoundToS "froundtos" [Like(F32)] -> Either(I32), "As `ftos`, but rounds to nearest even.";
        Pair "pair" [Like(I32), Like(I32)] -> Either(I64), "`a` in the low half and `b` in the high half.";
        High "high" [Like(I64)] -> Either(I32), "The high half.";

        PAdd16 "padd16" [Same, Same] -> Either(I32), "Wrapping sum of each 16-bit half.";
        PSub16 "psub16" [Same, Same] -> Either(I32), "Wrapping difference of each 16-bit half.";
        PMul16 "pmul16" [Same, Same] -> Either(I32), "Low 16 bits of each half's product.";
        PMulHi16 "pmulhi16" [Same, Same] -> Either(I32), "High 16 bits of each half's unsigned product.";
        PMulRound16 "pmulround16" [Same, Same] -> Either(I32), "`(a * b + 0x4000) >> 15` of each signed half.";
        PDot16 "pdot16" [Same, Same] -> Either(I32), "Wrapping sum of the two signed halves' products.";
        PShl16 "pshl16" [Same] -> Either(I32), "Each half shifted left by `imm` modulo 16.";
        PShr16 "pshr16" [Same] -> Either(I32), "Each half shifted right, logically, by `imm` modulo 16.";
        PAddSat8 "paddsat8" [Same, Same] -> Either(I32), "Saturating sum of each unsigned byte.";
        PSubSat8 "psubsat8" [Same, Same] -> Either(I32), "Saturating difference of each unsigned byte.";
        SwizzleBytes "swizzlebytes" [Same] -> Either(I32), "Byte `i` is the byte that byte `i` of `imm` names; above 3, zero.";

        Splat "splat" [Scalar(ANY)] -> Vector(ANY), "The scalar in every lane.";
        Ramp "ramp" [Scalar(I32)] -> Vector(I32), "`a + lane * imm`, wrapping: an affine value.";
        Lanes "lanes" [] -> Vector(I32), "Lane `i` holds signed byte `i` of `imm`.";
        Shuffle "shuffle" [Same, Same] -> Vector(ANY), "Byte `i` of `imm`, modulo 16, picks lane `i` from `a` (0 to 7) or `b`.";
        Permute "permute" [Same, Vector(I32)] -> Vector(ANY), "Each lane reads lane `b` modulo 8 of `a`.";
        ReadLane "readlane" [Vector(ANY), Scalar(I32)] -> Scalar(ANY), "Lane `b` modulo 8 of `a`.";
        MaskBits "maskbits" [MASK] -> Scalar(I32), "Bit `i` is lane `i`.";
        BitsMask "bitsmask" [Scalar(I32)] -> MASK, "Lane `i` is bit `i`.";
        AnyLane "any" [MASK] -> Scalar(BOOL), "Whether any lane is set.";
    }
    Common Write {
        Barrier "barrier" [] -> VOID, "Yields until every unfinished warp of the group has reached a barrier.";
        Fence "fence" [] -> VOID, "Orders this warp's earlier memory accesses before its later ones, as `FenceKind` `imm` says.";
    }
    Draft Read {
        GetVar "getvar" [] -> Either(ANY), "The value of variable `imm`; zero if it was never set.";
        Executing "executing" [] -> MASK, "The lanes that have come here together.";
        Ballot "ballot" [MASK] -> Vector(I32), "In every lane, a bit for each executing lane that is set.";
        Exchange "exchange" [Same, Vector(I32)] -> Vector(ANY), "As `permute`, among the executing lanes.";
        Peek "peek" [Vector(I32)] -> Vector(I32), "What invocation `a` of the workgroup last published.";
    }
    Draft Pure {
        Suspect "suspect" [Same, Vector(I32)] -> Vector(ANY), "`a`, whose origin as a suspect value is now `b`.";
        OriginOf "originof" [Either(ANY)] -> Vector(I32), "The origin of `a` as a suspect value, or zero.";
        Twin "twin" [Same, Same] -> Either(NUMBER), "`a` for the first of two warps that will be paired, and `b` for the second.";
        Shortcut "shortcut" [Scalar(BOOL)] -> Scalar(BOOL), "Whether `a` holds for both of two warps that will be paired.";
    }
    Draft Write {
        SetVar "setvar" [Either(ANY)] -> VOID, "Sets variable `imm`.";
        Publish "publish" [Vector(I32)] -> VOID, "Shows all lanes of `a` to the workgroup, whose warps then run in step.";
    }
    Draft Check {
        Undefine "undefine" [] -> VOID, "Starts the life of array variable `imm`: what it held before is not needed.";
    }
    Core Pure {
        Argument "argument" [] -> POINTER, "Argument `imm` (0 to 3) of the routine.";
        Scratch "scratch" [] -> POINTER, "This warp's `scratch_bytes` of memory, aligned to 32 and not cleared.";
        WarpIndex "warpindex" [] -> Scalar(I32), "This warp's place in its group.";
        LoadConst "loadconst" [POINTER] -> Either(NUMBER), "As `load`, from memory that is unchanging and always readable.";
        PureCall "purecall" [Scalar(BOOL), POINTER, POINTER] -> POINTER, "`b` if `a` holds; else as `call` with `c`, for a service that has no effect but its answer.";
    }
    Core Read {
        Load "load" [POINTER] -> Either(NUMBER), "One element, or eight in a row, at `a` plus the signed 32-bit `imm`.";
        LoadHalves "loadhalves" [POINTER, POINTER] -> Vector(NUMBER), "Four elements at `a + imm`, then four at `b + imm`.";
        Gather "gather" [POINTER, Vector(WIDE_INT), MASK] -> Vector(NUMBER), "The element at `a + imm` plus signed `b` in each set lane; zero elsewhere.";
    }
    Core Write {
        Store "store" [POINTER, Either(NUMBER)] -> VOID, "One element, or eight in a row, to `a + imm`.";
        StoreHalves "storehalves" [POINTER, POINTER, Vector(NUMBER)] -> VOID, "Four lanes to `a + imm`, then four to `b + imm`.";
        Scatter "scatter" [POINTER, Vector(WIDE_INT), MASK, Vector(NUMBER)] -> VOID, "Each set lane, lowest first, to `a + imm` plus signed `b`.";
        Atomic "atomic" [POINTER, Vector(WIDE_INT), MASK, Same, Same] -> Vector(WIDE_INT), "`AtomicAccess` `imm` with value `d` and comparand `e` at aligned `a + b`, lowest set lane first; gives the old values, and zero elsewhere.";
        Call "call" [POINTER] -> POINTER, "Calls service `imm` of the host with `a`. The host may abort the routine.";
        Invoke "invoke" [POINTER, Several(I64)] -> VOID, "Runs one warp of the routine `a`, which has no barrier, with up to four arguments.";
        Poll "poll" [] -> VOID, "Counts `imm + 1` units of work, and now and then lets the host abort or park the routine. Every unbounded loop has one.";
    }
    Unit Pure {
        System "system" [] -> Either(WORD.or(BOOL)), "The `SystemValue` `imm`.";
        Attribute "attribute" [] -> Vector(WORD), "Word `imm % 4` of the vertex attribute at location `imm / 4`.";
        Interpolate "interpolate" [Vector(I32), Vector(F32), Vector(F32)] -> Vector(WORD), "The fragment input `Interpolation` `imm`; sample `a` and offset `b`, `c` serve the places that name them.";
        ReadInput "readinput" [Vector(I32), Vector(I32)] -> Vector(WORD), "Slot `b` of input vertex `a`, or of the patch if `imm` is 1.";
        BufferSize "buffersize" [Scalar(I32)] -> Scalar(I32), "Bytes in element `a` of buffer resource `imm`.";
        ReadConst "readconst" [MASK, Scalar(I32), Either(WIDE_INT)] -> Either(NUMBER), "As `read`, where no write of the shader can come before it. It never faults.";
    }
    Unit Read {
        Read "read" [MASK, Scalar(I32), Either(WIDE_INT)] -> Either(NUMBER), "`MemoryAccess` `imm` at byte `c` of array element `b`, with a result for each element. The result has the shape of `c`, but is a vector for a lane's own memory. Lanes outside the mask are unspecified.";
        ReadOutput "readoutput" [Vector(I32), Vector(I32)] -> Vector(WORD), "Slot `b` of output vertex `a`; or if `imm` is 1, of the patch or of primitive `a`.";
        TextureRead "texture" [Texture] -> Vector(WORD), "The `TextureAccess` `imm` that reads or queries; four results.";
        IsHelper "ishelper" [] -> MASK, "The fragment lanes that are uncovered or discarded.";
    }
    Unit Check {
        CheckBuffer "checkbuffer" [MASK, Scalar(I32)] -> VOID, "Faults if a lane is set and element `b` of buffer resource `imm` is stale or garbage. It stands in for a `readconst` or `buffersize`, which may run where it would not have.";
    }
    Unit Write {
        Write "write" [MASK, Scalar(I32), Either(WIDE_INT), Several(NUMBER)] -> VOID, "`MemoryAccess` `imm` at byte `c` of array element `b`. Helper lanes write only their own memory.";
        Update "update" [MASK, Scalar(I32), Either(WIDE_INT), Same, Same] -> Vector(WIDE_INT), "The atomic `MemoryAccess` `imm` with value `d` and comparand `e`; gives the old values.";
        TextureWrite "texturewrite" [Texture] -> Vector(WORD), "The `TextureAccess` `imm` that stores or is atomic; gives an atomic's old values.";
        Export "export" [MASK, Vector(WORD)] -> VOID, "Sets output slot `imm`.";
        WriteOutput "writeoutput" [MASK, Vector(I32), Vector(I32), Vector(WORD)] -> VOID, "Sets slot `c` of output vertex `b`; or if `imm` is 1, of the patch or of primitive `b`.";
        EmitVertex "emit" [MASK] -> VOID, "Appends the exported slots to stream `imm`.";
        EndPrimitive "endprimitive" [MASK] -> VOID, "Ends the strip of stream `imm`.";
        Discard "discard" [MASK] -> VOID, "Turns these fragment lanes into helpers.";
        SetCounts "setcounts" [MASK, Vector(I32), Vector(I32), Vector(I32)] -> VOID, "Sets a task's grid of mesh workgroups, or a meshlet's vertices and primitives. The workgroup's first invocation that does so decides.";
        Traverse "traverse" [MASK, Scalar(I32)] -> VOID, "Takes the rays of record `b` to their next candidates, or to their ends. `imm` is the source line.";
        CallShader "callshader" [MASK, Scalar(I32), Vector(I32)] -> VOID, "Runs the `ShaderCall` `imm` that entry `c` of its binding table names, on ray record `b` and the outgoing payload. An intersection shader passes on its own ray and payload.";
        Report "report" [MASK, Scalar(I32), Pattern::Rows] -> Vector(I32), "Tells the checker, if there is one, of site `imm` and array element `b` of its resource. Most kinds of site give zero.";
        Clock "clock" [] -> Vector(I64), "The nanoseconds that a timestamp would give now.";
        Locate "locate" [MASK] -> VOID, "Notes, for the report of a hang, that these lanes are in the loop at source line `imm`.";
        Mark "mark" [MASK, MASK] -> VOID, "Notes, for the profiler, that lanes `a` go on at source line `imm`, and that those of `b` branch off there.";
    }
}
