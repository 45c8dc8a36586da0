//! An orthonormal basis of the directions that no accepted vector spans.
//!
//! Random vectors are projected with the Cholesky factor that the thinning has already built,
//! which for a small complement costs far less than a QR factorisation of the accepted vectors.
//! Normal equations can lose accuracy, so the result is measured and refined until it is sound.

use faer::prelude::{Reborrow, ReborrowMut};

use super::thinning::Thinning;
use crate::linalg::{self, Matrix, View, ViewMut, add_product, column, column_mut, set_product};
use crate::random::{Stream, uniform};
use crate::simd::{axpy, vectorised};
use crate::{Result, Task, invalid};

/// The largest inner product tolerated between an accepted vector and a unit vector of the basis.
const LEAK: f64 = 1e-11;

/// Turns codes into vectors, one a column; the matrix is scratch space.
pub type Decode<'s> = &'s (dyn for<'a> Fn(View<'a>, &'a mut Matrix) -> View<'a> + Sync);

/// A basis, as `dim` rows, of the complement of the accepted vectors.
pub fn complement(
    task: &Task,
    accepted: &Thinning,
    decode: Decode,
    dim: usize,
    rng: &mut Stream,
) -> Result<Matrix> {
    let size = dim - accepted.count;
    let mut random = |rows, cols| Matrix::from_fn(rows, cols, |_, _| uniform(rng) - 0.5);
    let mut basis = random(dim, size);
    // With one entry in each row, the first vectors' overlaps take no matrix product.
    let sparse = size >= 24 && dim >= 12 * size;
    if sparse {
        (0..size).for_each(|j| (0..dim).filter(|i| i % size != j).for_each(|i| basis[(i, j)] = 0.0));
    }
    for attempt in 0..20 {
        let width = if dim < 256 { size } else { (size / 2).clamp(16, 128) };
        linalg::for_column_tiles(task, basis.as_mut(), width, |first, tile| {
            let pattern = (sparse && attempt == 0).then_some((first, size));
            project(task, accepted, decode, overlaps(task, accepted, decode, tile.rb(), pattern)?, tile)
        })?;
        // Cholesky QR is accurate the second time.
        if !(orthonormalise(task, &mut basis)? && orthonormalise(task, &mut basis)?) {
            basis = random(dim, size);
            continue;
        }
        let mixture = random(size, 1);
        let probe = linalg::product(basis.as_ref(), mixture.as_ref());
        if overlaps(task, accepted, decode, probe.as_ref(), None)?.norm_max() <= LEAK * mixture.norm_l2() {
            return Ok(basis);
        }
    }
    Err(invalid("the functions are numerically dependent: use fewer, or a better conditioned basis"))
}

/// The inner products of the accepted vectors with each of `vectors`.
///
/// With a pattern `(first, step)`, vector `j` is zero but for every `step`-th entry from `first + j`.
fn overlaps(
    task: &Task,
    accepted: &Thinning,
    decode: Decode,
    vectors: View,
    pattern: Option<(usize, usize)>,
) -> Result<Matrix> {
    let mut products = Matrix::zeros(accepted.count, vectors.ncols());
    let mut scratch = Matrix::zeros(0, 0);
    for block in &accepted.blocks {
        task.check()?;
        let own = decode(block.codes.as_ref(), &mut scratch);
        let mut out = products.subrows_mut(block.start, own.ncols());
        match pattern.filter(|_| own.col_stride() == 1) {
            None => set_product(out, own.transpose(), vectors),
            Some((first, step)) => vectorised!(for j in 0..vectors.ncols() {
                for i in (first + j..vectors.nrows()).step_by(step) {
                    axpy(column_mut(out.rb_mut(), j), vectors[(i, j)], column(own.transpose(), i));
                }
            }),
        }
    }
    Ok(products)
}

/// Removes from `vectors` their part in the accepted span, given their overlaps as `weights`.
fn project(
    task: &Task,
    accepted: &Thinning,
    decode: Decode,
    mut weights: Matrix,
    mut vectors: ViewMut,
) -> Result<()> {
    accepted.solve(task, weights.as_mut())?;
    accepted.solve_transposed(task, weights.as_mut())?;
    let mut scratch = Matrix::zeros(0, 0);
    for block in &accepted.blocks {
        task.check()?;
        let own = decode(block.codes.as_ref(), &mut scratch);
        add_product(vectors.rb_mut(), -1.0, own, weights.subrows(block.start, own.ncols()));
    }
    Ok(())
}

/// One pass of Cholesky QR; false if the columns are numerically dependent.
fn orthonormalise(task: &Task, basis: &mut Matrix) -> Result<bool> {
    let mut gram = Matrix::zeros(basis.ncols(), basis.ncols());
    linalg::add_lower_gram(task, gram.as_mut(), 1.0, basis.as_ref())?;
    if !linalg::cholesky(gram.as_mut()) {
        return Ok(false);
    }
    linalg::for_column_tiles(task, basis.as_mut().transpose_mut(), 256, |_, rows| {
        linalg::solve_lower(gram.as_ref(), rows);
        Ok(())
    })?;
    Ok(true)
}
