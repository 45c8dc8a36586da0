//! An orthonormal basis of the directions that no accepted vector spans.
//!
//! Random vectors are projected with the Cholesky factor that the thinning has already built,
//! which for a small complement costs far less than a QR factorisation of the accepted vectors.
//! Normal equations can lose accuracy, so the result is measured and refined until it is sound.

use faer::prelude::{Reborrow, ReborrowMut};

use super::thinning::Thinning;
use crate::linalg::{self, Matrix, View, ViewMut, add_product, set_product};
use crate::random::{Stream, uniform};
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
    for _ in 0..20 {
        let width = if dim < 256 { size } else { (size / 2).clamp(16, 128) };
        linalg::for_column_tiles(task, basis.as_mut(), width, |_, tile| {
            project(task, accepted, decode, tile)
        })?;
        // Cholesky QR is accurate the second time.
        if !(orthonormalise(task, &mut basis)? && orthonormalise(task, &mut basis)?) {
            basis = random(dim, size);
            continue;
        }
        let mixture = random(size, 1);
        let probe = linalg::product(basis.as_ref(), mixture.as_ref());
        if overlaps(task, accepted, decode, probe.as_ref())?.norm_max() <= LEAK * mixture.norm_l2() {
            return Ok(basis);
        }
    }
    Err(invalid("the functions are numerically dependent: use fewer, or a better conditioned basis"))
}

/// The inner products of the accepted vectors with each of `vectors`.
fn overlaps(task: &Task, accepted: &Thinning, decode: Decode, vectors: View) -> Result<Matrix> {
    let mut products = Matrix::zeros(accepted.count, vectors.ncols());
    let mut scratch = Matrix::zeros(0, 0);
    for block in &accepted.blocks {
        task.check()?;
        let own = decode(block.codes.as_ref(), &mut scratch);
        set_product(products.subrows_mut(block.start, own.ncols()), own.transpose(), vectors);
    }
    Ok(products)
}

/// Removes from `vectors` their part in the accepted span.
fn project(task: &Task, accepted: &Thinning, decode: Decode, mut vectors: ViewMut) -> Result<()> {
    let mut weights = overlaps(task, accepted, decode, vectors.rb())?;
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
