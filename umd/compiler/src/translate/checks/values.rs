//! Where values become suspect, and where that matters.

use spirv::{GlslStd450Op as Glsl, Op as Spv, StorageClass};
use tuff_isa::check::{CheckSite, SiteKind, Suspicion, site_flag};
use tuff_isa::shader::slot;
use tuff_isa::unit::{Field, MemoryAccess, Space};
use tuff_isa::{Builder, Check, Elem, Op, Type, Value, Var};

use super::super::pointer::{Pointer, Root};
use super::super::{Item, Scalars};
use super::Translator;
use crate::error::Result;
use crate::reader::Instruction;

/// How a result's origin follows from those of the operands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    /// Each component depends on the same one of each operand.
    ByComponent,
    /// Each depends on all.
    Mixed,
    /// As `ByComponent`, and an infinity is as good as any number.
    Compares,
    /// As `ByComponent`, and it is how programs deal with a NaN.
    Guards,
}

fn flow(inst: &Instruction, glsl: Option<Glsl>) -> Option<Flow> {
    use Glsl::*;
    Some(match (inst.op, glsl) {
        (_, Some(FMin | FMax | FClamp | NMin | NMax | NClamp)) | (Spv::IsNan | Spv::IsInf, _) => Flow::Guards,
        (_, Some(Step | FSign)) => Flow::Compares,
        (
            _,
            Some(
                Normalize | Length | Distance | Cross | Reflect | Refract | FaceForward | Determinant
                | MatrixInverse,
            ),
        ) => Flow::Mixed,
        (
            _,
            Some(
                Modf
                | Frexp
                | ModfStruct
                | FrexpStruct
                | InterpolateAtCentroid
                | InterpolateAtSample
                | InterpolateAtOffset,
            ),
        ) => return None,
        (_, Some(op)) if (PackSnorm4x8 as u32..=UnpackDouble2x32 as u32).contains(&(op as u32)) => {
            return None;
        }
        (_, Some(_)) => Flow::ByComponent,
        (
            Spv::Dot
            | Spv::VectorTimesMatrix
            | Spv::MatrixTimesVector
            | Spv::MatrixTimesMatrix
            | Spv::OuterProduct,
            _,
        ) => Flow::Mixed,
        (
            Spv::FAdd | Spv::FSub | Spv::FMul | Spv::FDiv | Spv::FRem | Spv::FMod | Spv::VectorTimesScalar,
            _,
        ) => Flow::ByComponent,
        (Spv::UDiv | Spv::SDiv | Spv::UMod | Spv::SRem | Spv::SMod, _) => Flow::ByComponent,
        (Spv::ShiftLeftLogical | Spv::ShiftRightLogical | Spv::ShiftRightArithmetic, _) => Flow::ByComponent,
        (Spv::FOrdNotEqual | Spv::FUnordNotEqual | Spv::FOrdEqual, _)
            if inst.operands.get(2) == inst.operands.get(3) =>
        {
            Flow::Guards
        }
        (op, _) if (Spv::FOrdEqual as u32..=Spv::FUnordGreaterThanEqual as u32).contains(&(op as u32)) => {
            Flow::Compares
        }
        _ => return None,
    })
}

/// The operands for which SPIR-V leaves a result undefined, and what to call that.
fn undefined(
    b: &mut Builder,
    op: Spv,
    glsl: Option<Glsl>,
    x: &[Value],
) -> Option<(Value, Suspicion, &'static str)> {
    let (condition, what) = match (op, glsl, x) {
        (Spv::FDiv, _, &[_, divisor]) => {
            return Some((b.feq(divisor, 0.0), Suspicion::Infinite, "a division by zero"));
        }
        (Spv::FRem | Spv::FMod, _, &[_, divisor]) => (b.feq(divisor, 0.0), "a division by zero"),
        (Spv::UDiv | Spv::SDiv | Spv::UMod | Spv::SRem | Spv::SMod, _, &[_, divisor]) => {
            (b.ieq(divisor, 0), "a division by zero")
        }
        (
            Spv::ShiftLeftLogical | Spv::ShiftRightLogical | Spv::ShiftRightArithmetic,
            _,
            &[base, distance],
        ) => (b.ule(b.ty(base).elem.bits(), distance), "a shift by the whole width or more"),
        (_, Some(Glsl::Pow), &[base, exponent]) => {
            let (is_negative, is_zero, shrinks) = (b.flt(base, 0.0), b.feq(base, 0.0), b.fle(exponent, 0.0));
            let is_unbounded = b.and(is_zero, shrinks);
            (
                b.or(is_negative, is_unbounded),
                "`pow` of a negative number, or of zero with no positive exponent",
            )
        }
        (_, Some(Glsl::Sqrt | Glsl::InverseSqrt), &[x]) => (b.flt(x, 0.0), "the root of a negative number"),
        (_, Some(Glsl::Log | Glsl::Log2), &[x]) => (b.flt(x, 0.0), "the logarithm of a negative number"),
        (_, Some(Glsl::Asin | Glsl::Acos), &[x]) => {
            let magnitude = b.fabs(x);
            (b.flt(1.0, magnitude), "`asin` or `acos` of a number beyond 1")
        }
        (_, Some(Glsl::Normalize), _) => {
            let all = b.mask(true);
            let is_zero = x.iter().fold(all, |all, &component| {
                let is_zero = b.feq(component, 0.0);
                b.and(all, is_zero)
            });
            (is_zero, "`normalize` of a zero vector")
        }
        _ => return None,
    };
    Some((condition, Suspicion::Undefined, what))
}

/// Whether it adds or multiplies by an ordinary constant, which makes no NaN of any number.
fn is_harmless(b: &Builder, op: Spv, operands: &[Value]) -> bool {
    let is_ordinary = |&x: &Value| {
        b.ty(x).elem == Elem::F32 && b.known(x).is_some_and(|bits| f32::from_bits(bits as u32).is_normal())
    };
    matches!(op, Spv::FAdd | Spv::FSub | Spv::FMul | Spv::VectorTimesScalar)
        && operands.iter().any(is_ordinary)
}

/// Forgets the origins below `least`.
fn at_least(b: &mut Builder, origin: Value, least: Suspicion) -> Value {
    let is_kept = b.ule(least as u32, origin);
    b.select(is_kept, origin, 0)
}

impl Translator<'_> {
    pub(super) fn follows_values(&self) -> bool {
        self.checks.has(Check::Uninit) || self.checks.has(Check::Nan)
    }

    /// The greatest of their origins.
    pub(super) fn origin_of(&mut self, values: &[Value]) -> Value {
        let (mut greatest, b) = (self.b.int(0), &mut self.b);
        for &value in values {
            if b.known(value).is_none() {
                let own = b.emit(Op::OriginOf, Elem::I32.vector(), &[value], 0);
                greatest = b.umax(greatest, own);
            }
        }
        greatest
    }

    pub(super) fn suspect(&mut self, value: Value, origin: Value) -> Value {
        self.b.emit(Op::Suspect, self.elem(value).vector(), &[value, origin], 0)
    }

    fn new_origin(&mut self, suspicion: Suspicion, subject: String) -> u32 {
        suspicion.at(self.site(CheckSite { kind: SiteKind::Origin, subject, ..CheckSite::default() }))
    }

    /// `purpose` finishes the sentence "A suspect value ...".
    pub(in super::super) fn report_use(&mut self, values: &[Value], purpose: &str) {
        if !self.follows_values() {
            return;
        }
        let origin = self.origin_of(values);
        if self.b.known(origin).is_none() {
            let (is_suspect, subject) = (self.b.ine(origin, 0), purpose.to_owned());
            self.report(
                CheckSite { kind: SiteKind::Use, subject, ..CheckSite::default() },
                Some(is_suspect),
                None,
                &[origin],
            );
        }
    }

    /// Takes each output's slot and value. Only the linker knows which of them reach an attachment.
    pub(in super::super) fn report_fragment_outputs(&mut self, outputs: &[(u8, Value)]) {
        if !self.follows_values() || outputs.is_empty() {
            return;
        }
        let mut origins = vec![self.b.int(0); usize::from(slot::STENCIL) + 1];
        for &(slot, value) in outputs.iter().filter(|(slot, _)| *slot <= slot::STENCIL) {
            origins[usize::from(slot)] = self.origin_of(&[value]);
        }
        let (flags, subject) = (site_flag::OUTPUTS, "is written to an attachment".into());
        self.report(
            CheckSite { kind: SiteKind::Use, flags, subject, ..CheckSite::default() },
            None,
            None,
            &origins,
        );
    }

    /// Makes all of a variable that has no initialiser suspect.
    pub(in super::super) fn leave_unset(&mut self, variable: &Instruction, pointer: &Pointer) -> Result<()> {
        let is_own = [StorageClass::Function, StorageClass::Private]
            .iter()
            .any(|&class| variable.operands.get(2) == Some(&(class as u32)));
        if !self.checks.has(Check::Uninit) || !is_own || pointer.place.ty.is_opaque() {
            return Ok(());
        }
        let name = self.subject(variable.result_id()?);
        let origin = self.new_origin(Suspicion::Uninitialised, name);
        let (origin, ty) = (self.b.int(origin as i32), &pointer.place.ty);
        match self.in_memory(pointer)?.root {
            Root::Vars(first) => {
                for (zero, var) in self.zeros(ty)?.into_iter().zip(first..) {
                    let unset = self.suspect(zero, origin);
                    self.b.set(Var(var), unset);
                }
            }
            Root::Array { index, words } if ty.scalars > 0 => {
                let (zero, count) = (self.b.int(0), self.b.int((ty.scalars * words) as i32));
                let (unset, all) = (self.suspect(zero, origin), self.b.mask(true));
                let access = MemoryAccess {
                    space: Space::Private,
                    resource: index,
                    count: 1,
                    ..MemoryAccess::default()
                };
                let (b, start) = (&mut self.b, zero);
                let first = b.splat(start);
                let word = b.var_with(first);
                b.repeat(|b| {
                    let own = b.get(word);
                    let (offset, next) = (b.imul(own, size_of::<u32>() as u32), b.iadd(own, 1));
                    b.emit(Op::Write, Type::VOID, &[all, zero, offset, unset], access.to_bits());
                    b.set(word, next);
                    b.ult(next, count)
                });
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives an instruction's results their origins, where those do not simply follow from the code that it became.
    pub(in super::super) fn judge_result(&mut self, inst: &Instruction, results: &mut Scalars) -> Result<()> {
        if inst.op == Spv::Undef && self.checks.has(Check::Uninit) {
            let origin =
                self.new_origin(Suspicion::Uninitialised, format!("%{}, an OpUndef,", inst.result_id()?));
            let origin = self.b.int(origin as i32);
            results.iter_mut().for_each(|result| *result = self.suspect(*result, origin));
        }
        if !self.checks.has(Check::Nan) || self.frames.is_empty() {
            return Ok(());
        }
        let glsl = if inst.op == Spv::ExtInst { Glsl::from_u32(inst.word(3)?) } else { None };
        let Some(flow) = flow(inst, glsl) else { return Ok(()) };
        let mut operands = Vec::new();
        for &id in inst.rest(if glsl.is_some() { 4 } else { 2 }) {
            let Item::Data(data) = self.item(id)? else { return Ok(()) };
            operands.push(data.scalars.clone());
        }
        for (index, result) in results.iter_mut().enumerate() {
            let own: Vec<Value> = match flow {
                Flow::Mixed => operands.iter().flatten().copied().collect(),
                _ => operands
                    .iter()
                    .filter_map(|scalars| scalars.get(index).or(scalars.first()).copied())
                    .collect(),
            };
            let origin = self.origin_after(inst.op, glsl, flow, &own, *result);
            if self.b.known(origin) != Some(0) {
                *result = self.suspect(*result, origin);
            }
        }
        Ok(())
    }

    fn origin_after(
        &mut self,
        op: Spv,
        glsl: Option<Glsl>,
        flow: Flow,
        operands: &[Value],
        result: Value,
    ) -> Value {
        let mut origin = self.origin_of(operands);
        match flow {
            Flow::Guards => return at_least(&mut self.b, origin, Suspicion::Uninitialised),
            Flow::Compares => return at_least(&mut self.b, origin, Suspicion::Undefined),
            _ => {}
        }
        let mut own = self.b.int(0);
        if self.elem(result).is_float() {
            let b = &mut self.b;
            // Sums and products cannot make an infinity finite again.
            if glsl.is_some() || matches!(op, Spv::FDiv | Spv::FRem | Spv::FMod) {
                let magnitude = b.fabs(result);
                let (is_finite, lasting) =
                    (b.flt(magnitude, f32::INFINITY), at_least(b, origin, Suspicion::Undefined));
                origin = b.select(is_finite, lasting, origin);
            }
            let (is_nan, none) = (b.fne(result, result), b.mask(false));
            let floats: Vec<Value> = operands.iter().copied().filter(|&x| b.ty(x).elem.is_float()).collect();
            let was_nan = floats.into_iter().fold(none, |any, operand| {
                let is_nan = b.fne(operand, operand);
                b.or(any, is_nan)
            });
            let is_new = if is_harmless(b, op, operands) { none } else { b.and_not(is_nan, was_nan) };
            if self.b.known(is_new) != Some(0) {
                let made = self.new_origin(Suspicion::Undefined, "an operation that gave NaN".into());
                own = self.b.select(is_new, made, 0);
            }
        }
        if let Some((condition, suspicion, what)) = undefined(&mut self.b, op, glsl, operands)
            && self.b.known(condition) != Some(0)
        {
            // Zero by zero is a NaN, but has a better name.
            let (weak, strong) =
                (self.new_origin(suspicion, what.into()), self.new_origin(Suspicion::Undefined, what.into()));
            let is_nan = self.b.ine(own, 0);
            let named = self.b.select(is_nan, strong, weak);
            own = self.b.select(condition, named, own);
            // The first cause is the one to tell.
            let is_first = self.b.ult(origin, Suspicion::Undefined as u32);
            own = self.b.select(is_first, own, 0);
        }
        self.b.umax(origin, own)
    }
}
