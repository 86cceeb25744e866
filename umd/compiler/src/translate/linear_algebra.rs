//! Products of vectors and matrices, determinants and inverses. A matrix is held column by column.

use spirv::Op as Spv;
use tuff_isa::{Builder, ElemSet, Value};

use super::{Scalars, Translator};
use crate::error::{Result, ensure};
use crate::reader::Instruction;
use crate::types::{Kind, Type};

/// A vector is a matrix of one column.
pub struct Matrix {
    scalars: Scalars,
    rows: usize,
}

impl Matrix {
    fn columns(&self) -> std::slice::Chunks<'_, Value> {
        self.scalars.chunks(self.rows)
    }

    fn transposed(&self) -> Matrix {
        let scalars = (0..self.rows).flat_map(|row| self.columns().map(move |column| column[row])).collect();
        Matrix { scalars, rows: self.columns().len() }
    }

    /// What is left without a row and a column.
    fn minor(&self, row: usize, column: usize) -> Matrix {
        let kept =
            self.scalars.iter().enumerate().filter(|(i, _)| i % self.rows != row && i / self.rows != column);
        Matrix { scalars: kept.map(|(_, &scalar)| scalar).collect(), rows: self.rows - 1 }
    }

    /// Expands along the first row; a matrix has at most four.
    pub fn determinant(&self, b: &mut Builder) -> Value {
        if self.rows == 1 {
            return self.scalars[0];
        }
        let terms: Scalars = (0..self.rows)
            .map(|column| {
                let minor = self.minor(0, column).determinant(b);
                b.fmul(self.scalars[column * self.rows], minor)
            })
            .collect();
        let rest = terms[1..].iter().zip([true, false, true]);
        rest.fold(terms[0], |sum, (&term, is_odd)| if is_odd { b.fsub(sum, term) } else { b.fadd(sum, term) })
    }

    pub fn inverse(&self, b: &mut Builder) -> Scalars {
        let determinant = self.determinant(b);
        let scale = b.fdiv(1.0, determinant);
        let scales = [scale, b.fneg(scale)];
        let entry = |index: usize| {
            let (row, column) = (index % self.rows, index / self.rows);
            let minor = self.minor(column, row).determinant(b);
            b.fmul(minor, scales[(row + column) % 2])
        };
        (0..self.scalars.len()).map(entry).collect()
    }
}

pub fn dot(b: &mut Builder, x: &[Value], y: &[Value], may_fuse: bool) -> Value {
    let first = b.fmul(x[0], y[0]);
    x.iter().zip(y).skip(1).fold(first, |sum, (&x, &y)| {
        if may_fuse {
            return b.fma(x, y, sum);
        }
        let product = b.fmul(x, y);
        b.fadd(sum, product)
    })
}

impl Translator<'_> {
    fn matrix(&mut self, inst: &Instruction, index: usize, allowed: ElemSet) -> Result<Matrix> {
        let scalars = self.operand(inst, index, allowed)?;
        let rows = match &self.data(inst.word(index)?)?.ty.kind {
            Kind::Matrix(column, _) => column.scalars as usize,
            _ => scalars.len(),
        };
        Ok(Matrix { scalars, rows })
    }

    pub(super) fn square_matrix(&mut self, inst: &Instruction, index: usize) -> Result<Matrix> {
        let matrix = self.matrix(inst, index, ElemSet::FLOAT)?;
        ensure!(matrix.rows > 1 && matrix.rows == matrix.columns().len(), "a square matrix is needed");
        Ok(matrix)
    }

    pub(super) fn linear_algebra(&mut self, inst: &Instruction, _: &Type) -> Result<Scalars> {
        let left = self.matrix(inst, 2, ElemSet::FLOAT)?;
        if inst.op == Spv::Transpose {
            return Ok(left.transposed().scalars);
        }
        let right = self.matrix(inst, 3, ElemSet::of(self.elem(left.scalars[0])))?;
        // The columns of the first are the rows of the left factor.
        let (rows, right) = match inst.op {
            Spv::VectorTimesScalar | Spv::MatrixTimesScalar | Spv::OuterProduct => {
                (Matrix { rows: 1, ..left }, Matrix { rows: 1, ..right })
            }
            Spv::Dot | Spv::VectorTimesMatrix => (left, right),
            _ => (left.transposed(), right),
        };
        ensure!(rows.rows == right.rows, "the operands' sizes do not agree");
        let may_fuse = self.may_fuse(inst);
        let pairs = right.columns().flat_map(|column| rows.columns().map(move |row| (row, column)));
        Ok(pairs.map(|(row, column)| dot(&mut self.b, row, column, may_fuse)).collect())
    }
}
