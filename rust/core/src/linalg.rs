//! The faer routines that the crate uses, always sequential.
//!
//! faer's own parallel results depend on the thread count, so callers tile instead.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve as solve;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::simd::{dot, vectorised};
use crate::task::even_tile;
use crate::{Result, Task};

/// An owned matrix; points and vectors are its columns.
pub type Matrix = Mat<f64>;
/// A borrowed matrix.
pub type View<'a> = MatRef<'a, f64>;
/// A mutably borrowed matrix.
pub type ViewMut<'a> = MatMut<'a, f64>;

/// `out = a b`
#[inline(never)]
pub fn set_product(out: ViewMut, a: View, b: View) {
    matmul(out, Accum::Replace, a, b, 1.0, Par::Seq);
}

/// `out += scale · a b`
#[inline(never)]
pub fn add_product(out: ViewMut, scale: f64, a: View, b: View) {
    matmul(out, Accum::Add, a, b, scale, Par::Seq);
}

/// `a b`
pub fn product(a: View, b: View) -> Matrix {
    let mut out = Matrix::zeros(a.nrows(), b.ncols());
    set_product(out.as_mut(), a, b);
    out
}

/// `a x`
pub fn apply(a: View, x: &[f64]) -> Vec<f64> {
    let mut out = vec![0.0; a.nrows()];
    set_product(ViewMut::from_column_major_slice_mut(&mut out, a.nrows(), 1), a, as_column(x));
    out
}

/// `xᵀy`
pub fn inner(x: &[f64], y: &[f64]) -> f64 {
    vectorised!(dot(x, y))
}

/// A slice as a matrix of one column.
pub fn as_column(x: &[f64]) -> View<'_> {
    View::from_column_major_slice(x, x.len(), 1)
}

/// Column `j` of a column-major matrix.
#[inline(always)]
pub fn column(a: View<'_>, j: usize) -> &[f64] {
    a.col(j).try_as_col_major().expect("columns are contiguous").as_slice()
}

/// Column `j` of a column-major matrix, for writing.
#[inline(always)]
pub fn column_mut(a: ViewMut<'_>, j: usize) -> &mut [f64] {
    a.col_mut(j).try_as_col_major_mut().expect("columns are contiguous").as_slice_mut()
}

/// A column-major copy of a matrix with any strides.
pub fn packed(a: View) -> Matrix {
    let mut out = Matrix::zeros(a.nrows(), a.ncols());
    if a.row_stride() == 1 {
        out.copy_from(a);
        return out;
    }
    for rows in crate::task::tiles(a.nrows(), 8) {
        for j in 0..a.ncols() {
            for (slot, i) in out.col_as_slice_mut(j)[rows.clone()].iter_mut().zip(rows.clone()) {
                *slot = a[(i, j)];
            }
        }
    }
    out
}

/// The matrix with the given columns, each `rows` long.
pub fn from_columns<'a>(rows: usize, columns: impl ExactSizeIterator<Item = &'a [f64]>) -> Matrix {
    let mut out = Matrix::zeros(rows, columns.len());
    for (j, values) in columns.enumerate() {
        out.col_as_slice_mut(j).copy_from_slice(values);
    }
    out
}

/// The listed columns of a column-major matrix.
pub fn select(a: View, columns: &[usize]) -> Matrix {
    from_columns(a.nrows(), columns.iter().map(|&j| column(a, j)))
}

/// The squared norm of each column of a column-major matrix.
pub fn squared_norms(a: View) -> Vec<f64> {
    let mut norms = vec![0.0; a.ncols()];
    vectorised!(for (j, norm) in norms.iter_mut().enumerate() {
        *norm = dot(column(a, j), column(a, j));
    });
    norms
}

/// `b ← l⁻¹ b` for the lower triangle of `l`.
#[inline(never)]
pub fn solve_lower(l: View, b: ViewMut) {
    solve::solve_lower_triangular_in_place(l, b, Par::Seq);
}

/// `b ← l⁻ᵀ b` for the lower triangle of `l`.
#[inline(never)]
pub fn solve_lower_transposed(l: View, b: ViewMut) {
    solve::solve_upper_triangular_in_place(l.transpose(), b, Par::Seq);
}

/// `b ← (l lᵀ)⁻¹ b` for the lower triangle of `l`.
pub fn solve_factored(l: View, mut b: ViewMut) {
    solve_lower(l, b.rb_mut());
    solve_lower_transposed(l, b);
}

/// The inverse of the lower triangle of `l`.
#[inline(never)]
pub fn invert_lower(l: View) -> Matrix {
    let mut inverse = Matrix::zeros(l.nrows(), l.nrows());
    faer::linalg::triangular_inverse::invert_lower_triangular(inverse.as_mut(), l, Par::Seq);
    inverse
}

/// Overwrites the lower triangle with its Cholesky factor; false unless positive definite.
#[inline(never)]
pub fn cholesky(a: ViewMut) -> bool {
    let needs = llt::factor::cholesky_in_place_scratch::<f64>(a.nrows(), Par::Seq, Default::default());
    let mut buffer = MemBuffer::new(needs);
    let stack = MemStack::new(&mut buffer);
    llt::factor::cholesky_in_place(a, Default::default(), Par::Seq, stack, Default::default()).is_ok()
}

/// Runs `work(first column, tile)` on tiles of about `width` columns, in parallel.
pub fn for_column_tiles<T: Send>(
    task: &Task,
    mut a: ViewMut,
    width: usize,
    work: impl Fn(usize, ViewMut) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let width = even_tile(a.ncols(), width);
    let (mut pieces, mut start) = (Vec::new(), 0);
    while a.ncols() > 0 {
        let cut = width.min(a.ncols());
        let (tile, rest) = a.split_at_col_mut(cut);
        pieces.push((start, tile));
        (a, start) = (rest, start + cut);
    }
    task.map(pieces, |(start, tile)| work(start, tile))
}

/// Adds `scale · aᵀa` to the lower triangle of `out`, in parallel; the rest of `out` is spoiled.
pub fn add_lower_gram(task: &Task, out: ViewMut, scale: f64, a: View) -> Result<()> {
    let width = (a.ncols() / 8).clamp(32, 256);
    for_column_tiles(task, out, width, |start, mut tile| {
        let (below, width) = (a.ncols() - start, tile.ncols());
        let out = tile.rb_mut().subrows_mut(start, below);
        add_product(out, scale, a.subcols(start, below).transpose(), a.rb().subcols(start, width));
        Ok(())
    })?;
    Ok(())
}

/// Copies the lower triangle onto the upper one.
pub fn mirror_lower(mut a: ViewMut) {
    for columns in crate::task::tiles(a.ncols(), 16) {
        for i in 0..columns.end {
            for j in columns.start.max(i + 1)..columns.end {
                a[(i, j)] = a[(j, i)];
            }
        }
    }
}
