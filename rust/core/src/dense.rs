//! Dense Gram matrices: tiled factorisations that can be cancelled, with results that do not
//! depend on the thread count.

use faer::prelude::{Reborrow, ReborrowMut};

use crate::linalg::{self, View, ViewMut, add_lower_gram, add_product, for_column_tiles};
use crate::task::tiles;
use crate::{Result, Task};

const BLOCK: usize = 256;

/// Overwrites the lower triangle with its Cholesky factor and the rest with zeros; false unless
/// the matrix is positive definite.
pub fn cholesky(task: &Task, mut a: ViewMut) -> Result<bool> {
    let size = a.nrows();
    for block in tiles(size, if size <= 3 * BLOCK { size } else { BLOCK }) {
        let rest = a.rb_mut().submatrix_mut(block.start, block.start, size - block.start, size - block.start);
        let (mut corner, _, mut below, trailing) = rest.split_at_mut(block.len(), block.len());
        if !linalg::cholesky(corner.rb_mut()) {
            return Ok(false);
        }
        for_column_tiles(task, below.rb_mut().transpose_mut(), 384, |_, rows| {
            linalg::solve_lower(corner.rb(), rows);
            Ok(())
        })?;
        add_lower_gram(task, trailing, -1.0, below.rb().transpose())?;
    }
    (0..size).for_each(|j| linalg::column_mut(a.rb_mut(), j)[..j].fill(0.0));
    Ok(true)
}

/// Writes the inverse of the lower triangular `factor` into `out`, which starts as zeros.
pub fn invert_factor(task: &Task, factor: View, out: ViewMut) -> Result<()> {
    let size = factor.nrows();
    for_column_tiles(task, out, (size / 8).clamp(48, 96), |start, tile| {
        let mut tile = tile.subrows_mut(start, size - start);
        (0..tile.ncols()).for_each(|j| tile[(j, j)] = 1.0);
        linalg::solve_lower(factor.submatrix(start, start, size - start, size - start), tile);
        Ok(())
    })?;
    Ok(())
}

/// Writes `AᵀA` into `out`, which starts as zeros, for a lower triangular `A`.
pub fn triangular_gram(task: &Task, a: View, mut out: ViewMut) -> Result<()> {
    let size = a.nrows();
    for_column_tiles(task, out.rb_mut(), (size / 8).clamp(48, 96), |start, mut tile| {
        for rows in tiles(size - start, 96) {
            let (first, width) = (start + rows.start, tile.ncols());
            let (left, right) = (
                a.submatrix(first, first, size - first, rows.len()),
                a.submatrix(first, start, size - first, width),
            );
            add_product(tile.rb_mut().subrows_mut(first, rows.len()), 1.0, left.transpose(), right);
        }
        Ok(())
    })?;
    linalg::mirror_lower(out);
    Ok(())
}
