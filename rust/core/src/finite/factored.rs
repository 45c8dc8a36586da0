//! A DPP from the Cholesky factor of `I + L`, after Launay, Galerne and Desolneux (2020).
//!
//! Items are decided in blocks, from the last to the first. With `I + L = CCᵀ` and `S` taken so
//! far, the items that a block leaves out form a DPP with the kernel `D⁻ᵀ(I + WᵀG⁻¹W)D⁻¹`. Here
//! `D` is the block's corner of `C`, `W = C[S, block]`, and `G + I` is the Gram matrix of the rows
//! `S` of `C` on the columns decided so far.

use faer::prelude::ReborrowMut;

use crate::linalg::{self, Matrix, ViewMut, add_product, column};
use crate::random::{Stream, uniform};
use crate::task::tiles;
use crate::{Result, Task, dense, invalid};

const BLOCK_WIDTHS: (usize, usize) = (24, 192);
/// Rounding ends a pass about once in 1e8, so this many failures in a row have another cause.
const MOST_RESTARTS: usize = 16;

/// The factor, mirrored so that its rows are contiguous too.
pub struct Factored {
    factor: Matrix,
    /// The rows that stand for one item: one, or two for the real form of a complex matrix.
    width: usize,
}

impl Factored {
    /// From the lower triangle of `I + L`; none unless that is positive definite.
    pub fn new(task: &Task, mut matrix: Matrix, width: usize) -> Result<Option<Self>> {
        if !dense::cholesky(task, matrix.as_mut())? {
            return Ok(None);
        }
        linalg::mirror_lower(matrix.as_mut());
        Ok(Some(Self { factor: matrix, width }))
    }

    /// The rows of the factor.
    pub fn rows(&self) -> usize {
        self.factor.nrows()
    }

    /// `log det(I + L)`, for a real `L`.
    pub fn log_determinant(&self) -> f64 {
        self.factor.diagonal().column_vector().iter().map(|pivot| 2.0 * pivot.ln()).sum()
    }

    /// A sorted draw; none if it has more than `most` items.
    pub fn sample(&self, task: &Task, most: usize, rng: &mut Stream) -> Result<Option<Vec<usize>>> {
        for _ in 0..MOST_RESTARTS {
            if let Some(rows) = self.pass(task, most.saturating_mul(self.width), rng)? {
                let items = rows.iter().rev().step_by(self.width).map(|row| row / self.width);
                return Ok(Some(items.collect::<Vec<_>>()).filter(|items| items.len() <= most));
            }
        }
        Err(invalid("the kernel matrix is too ill-conditioned to draw from"))
    }

    /// The rows taken, in decreasing order, until they are over `most`; none if rounding broke `G`.
    fn pass(&self, task: &Task, most: usize, rng: &mut Stream) -> Result<Option<Vec<usize>>> {
        let mut taken: Vec<usize> = Vec::new();
        let mut gram = Matrix::zeros(0, 0);
        let mut end = self.rows();
        while end > 0 && taken.len() <= most {
            task.check()?;
            // Wider blocks spread the cost of factorising `G` over more items.
            let size = (taken.len() / 3).clamp(BLOCK_WIDTHS.0, BLOCK_WIDTHS.1).next_multiple_of(4).min(end);
            let start = end - size;
            let Some(mut absent) = self.absence_kernel(&gram, self.crossing(&taken, start, size), start)
            else {
                return Ok(None);
            };
            let earlier = taken.len();
            taken.extend(decide(absent.as_mut(), self.width, rng).iter().map(|row| start + row));
            gram.resize_with(
                taken.len(),
                taken.len(),
                |i, j| if i == j && i >= earlier { -1.0 } else { 0.0 },
            );
            let crossing = self.crossing(&taken, start, size);
            add_product(gram.as_mut(), 1.0, crossing.transpose(), crossing.as_ref());
            end = start;
        }
        Ok(Some(taken))
    }

    /// `Wᵀ`: some rows of the factor on a block's columns, as columns.
    fn crossing(&self, rows: &[usize], start: usize, size: usize) -> Matrix {
        let mut out = Matrix::zeros(size, rows.len());
        for (j, &row) in rows.iter().enumerate() {
            let filled = size.min(row + 1 - start);
            out.col_as_slice_mut(j)[..filled]
                .copy_from_slice(&column(self.factor.as_ref(), row)[start..][..filled]);
        }
        out
    }

    fn absence_kernel(&self, gram: &Matrix, mut crossing: Matrix, start: usize) -> Option<Matrix> {
        let size = crossing.nrows();
        let mut kernel = Matrix::identity(size, size);
        if gram.nrows() > 0 {
            let mut root = gram.clone();
            linalg::cholesky(root.as_mut()).then_some(())?;
            linalg::solve_lower(root.as_ref(), crossing.as_mut().transpose_mut());
            add_product(kernel.as_mut(), 1.0, crossing.as_ref(), crossing.transpose());
        }
        let corner = self.factor.submatrix(start, start, size, size);
        linalg::solve_lower_transposed(corner, kernel.as_mut());
        linalg::solve_lower_transposed(corner, kernel.as_mut().transpose_mut());
        Some(kernel)
    }
}

/// Decides each item in turn, and conditions the rest on it (Poulson 2020). Returns the rows taken.
fn decide(mut absent: ViewMut, width: usize, rng: &mut Stream) -> Vec<usize> {
    let mut taken = Vec::new();
    let items: Vec<_> = tiles(absent.nrows(), width).collect();
    crate::simd::vectorised!(for rows in items.into_iter().rev() {
        let is_taken = uniform(rng) >= absent[(rows.start, rows.start)];
        for row in rows.rev() {
            let (mut earlier, own) = absent.rb_mut().split_at_col_mut(row);
            let own = linalg::column_mut(own, 0);
            let pivot = own[row] - f64::from(is_taken);
            for j in 0..row {
                crate::simd::axpy(
                    &mut linalg::column_mut(earlier.rb_mut(), j)[..=j],
                    -own[j] / pivot,
                    &own[..=j],
                );
            }
            taken.extend(is_taken.then_some(row));
        }
    });
    taken
}
