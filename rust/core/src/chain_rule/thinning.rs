//! Blocked rejection against a growing Cholesky factor.
//!
//! A candidate is accepted if its residual, the squared distance to the span of all candidates
//! accepted before it, exceeds its threshold. Residuals only shrink, so a tile of candidates is
//! first *screened* against the factor block by block, and each one is dropped as soon as it
//! falls below its threshold. The survivors are then *walked* in order. The outcome is that of
//! testing the candidates one at a time.

use faer::prelude::{Reborrow, ReborrowMut};

use crate::kernel::Kernel;
use crate::linalg::{self, Matrix, ViewMut, add_product, from_columns, squared_norms};
use crate::simd::{axpy, vectorised};
use crate::{Result, Task};

/// Candidates, one a column.
#[derive(Debug)]
pub struct Candidates {
    /// What the caller wants back for an accepted candidate: a point or an index.
    pub labels: Matrix,
    /// What the kernel is evaluated on.
    pub codes: Matrix,
    /// `κ(x, x)` minus the threshold.
    pub slack: Vec<f64>,
}

/// Candidates that the factor could not reject.
#[derive(Debug)]
pub struct Survivors {
    candidates: Candidates,
    /// Coordinates in the orthonormal basis of the accepted span.
    coordinates: Matrix,
    /// For each survivor in the order of proposal: its label's column, and its column elsewhere.
    order: Vec<(usize, usize)>,
}

/// Consecutive rows of the factor.
#[derive(Debug)]
pub struct Block {
    /// The codes of the rows' candidates.
    pub codes: Matrix,
    /// The number of rows before this block.
    pub start: usize,
    /// The rows left of the diagonal block.
    left: Matrix,
    /// The lower triangular diagonal block.
    diagonal: Matrix,
}

impl Block {
    /// Given solved rows above it, solves this block's rows of `L y = b` in place.
    fn solve(&self, b: ViewMut) {
        let (above, rest) = b.split_at_row_mut(self.start);
        let mut own = rest.subrows_mut(0, self.codes.ncols());
        add_product(own.rb_mut(), -1.0, self.left.as_ref(), above.rb());
        linalg::solve_lower(self.diagonal.as_ref(), own);
    }
}

/// The accepted candidates, and the Cholesky factor `L` of their Gram matrix.
pub struct Thinning<'a> {
    kernel: &'a dyn Kernel,
    /// The factor, in the order of acceptance.
    pub blocks: Vec<Block>,
    /// The accepted labels, end to end.
    pub labels: Vec<f64>,
    /// The number accepted.
    pub count: usize,
}

impl<'a> Thinning<'a> {
    /// Starts with nothing accepted.
    pub fn new(kernel: &'a dyn Kernel) -> Self {
        Self { kernel, blocks: Vec::new(), labels: Vec::new(), count: 0 }
    }

    /// Drops the candidates that those accepted so far already reject.
    pub fn screen(&self, task: &Task, mut candidates: Candidates) -> Result<Survivors> {
        let Candidates { codes, slack, .. } = &mut candidates;
        let mut origin: Vec<usize> = (0..slack.len()).collect();
        let mut coordinates = Matrix::zeros(0, 0);
        for block in std::iter::once(None).chain(self.blocks.iter().map(Some)) {
            let mut solved = 0;
            if let Some(block) = block {
                task.check()?;
                let (alive, size) = (slack.len(), block.codes.ncols());
                let mut live = coordinates.as_mut().subcols_mut(0, alive);
                let own = live.rb_mut().subrows_mut(block.start, size);
                self.kernel.fill(block.codes.as_ref(), codes.as_ref().subcols(0, alive), own)?;
                block.solve(live.rb_mut());
                subtract(slack, &squared_norms(live.rb().subrows(block.start, size)));
                solved = block.start + size;
            }
            for j in (0..slack.len()).rev() {
                if slack[j] > 0.0 {
                    continue;
                }
                slack.swap_remove(j);
                origin.swap_remove(j);
                move_column(codes.as_mut(), slack.len(), j);
                if solved > 0 {
                    move_column(coordinates.as_mut().subrows_mut(0, solved), slack.len(), j);
                }
            }
            if block.is_none() {
                coordinates = Matrix::zeros(self.count, slack.len());
            }
            if slack.is_empty() {
                break;
            }
        }
        let mut order: Vec<_> = origin.into_iter().zip(0..).collect();
        order.sort_unstable();
        Ok(Survivors { candidates, coordinates, order })
    }

    /// Tests the survivors in order, until `limit` candidates are accepted in all.
    pub fn walk(&mut self, task: &Task, tiles: &[Survivors], limit: usize) -> Result<()> {
        let queue: Vec<(&Survivors, usize, usize)> =
            tiles.iter().flat_map(|tile| tile.order.iter().map(move |&(i, j)| (tile, i, j))).collect();
        let Some(&(first, ..)) = queue.first() else { return Ok(()) };
        let codes = queue.iter().map(|&(tile, _, j)| tile.candidates.codes.col_as_slice(j));
        let codes = from_columns(first.candidates.codes.nrows(), codes);
        let known = queue.iter().map(|&(tile, _, j)| tile.coordinates.col_as_slice(j));
        let known = from_columns(self.count, known);
        let mut slack: Vec<f64> = queue.iter().map(|&(tile, _, j)| tile.candidates.slack[j]).collect();

        let mut schur = Matrix::zeros(queue.len(), queue.len());
        linalg::for_column_tiles(task, schur.as_mut(), 48, |start, tile| {
            let (below, width) = (queue.len() - start, tile.ncols());
            let mut out = tile.subrows_mut(start, below);
            self.kernel.fill(codes.subcols(start, below), codes.subcols(start, width), out.rb_mut())?;
            add_product(out, -1.0, known.subcols(start, below).transpose(), known.subcols(start, width));
            Ok(())
        })?;
        let taken = eliminate(&mut schur, &mut slack, limit - self.count);
        if taken.is_empty() {
            return Ok(());
        }
        for &position in &taken {
            let (tile, label, _) = queue[position];
            self.labels.extend_from_slice(tile.candidates.labels.col_as_slice(label));
        }
        let size = taken.len();
        self.blocks.push(Block {
            codes: linalg::select(codes.as_ref(), &taken),
            start: self.count,
            left: linalg::packed(linalg::select(known.as_ref(), &taken).transpose()),
            diagonal: Matrix::from_fn(size, size, |i, j| if i < j { 0.0 } else { schur[(taken[i], j)] }),
        });
        self.count += size;
        Ok(())
    }

    /// The factor as one lower triangular matrix.
    pub fn factor(&self) -> Matrix {
        let mut factor = Matrix::zeros(self.count, self.count);
        for Block { start, left, diagonal, .. } in &self.blocks {
            factor.submatrix_mut(*start, 0, left.nrows(), *start).copy_from(left);
            factor.submatrix_mut(*start, *start, left.nrows(), left.nrows()).copy_from(diagonal);
        }
        factor
    }

    /// `b ← L⁻¹ b`
    pub fn solve(&self, task: &Task, mut b: ViewMut) -> Result<()> {
        self.blocks.iter().try_for_each(|block| task.check().map(|()| block.solve(b.rb_mut())))
    }

    /// `b ← L⁻ᵀ b`
    pub fn solve_transposed(&self, task: &Task, mut b: ViewMut) -> Result<()> {
        for block in self.blocks.iter().rev() {
            task.check()?;
            let (above, rest) = b.rb_mut().split_at_row_mut(block.start);
            let mut own = rest.subrows_mut(0, block.codes.ncols());
            linalg::solve_lower_transposed(block.diagonal.as_ref(), own.rb_mut());
            add_product(above, -1.0, block.left.transpose(), own.rb());
        }
        Ok(())
    }
}

fn subtract(slack: &mut [f64], explained: &[f64]) {
    slack.iter_mut().zip(explained).for_each(|(slack, part)| *slack -= part);
}

fn move_column(matrix: ViewMut, from: usize, to: usize) {
    if from > to {
        let (left, right) = matrix.split_at_col_mut(from);
        linalg::column_mut(left, to).copy_from_slice(linalg::column(right.rb(), 0));
    }
}

/// A Cholesky factorisation of the lower triangle that passes over rows with no slack left.
///
/// Returns the at most `limit` rows taken; the factor's columns replace the first columns.
fn eliminate(schur: &mut Matrix, slack: &mut [f64], limit: usize) -> Vec<usize> {
    let mut taken = Vec::new();
    let mut column = vec![0.0; slack.len()];
    vectorised!(for row in 0..slack.len() {
        if taken.len() == limit {
            break;
        }
        if slack[row] <= 0.0 {
            continue;
        }
        let column = &mut column[row..];
        column.copy_from_slice(&schur.col_as_slice(row)[row..]);
        for earlier in 0..taken.len() {
            let earlier = &schur.col_as_slice(earlier)[row..];
            axpy(column, -earlier[0], earlier);
        }
        if column[0] <= 0.0 {
            continue;
        }
        let scale = column[0].sqrt().recip();
        let factor = &mut schur.col_as_slice_mut(taken.len())[row..];
        for ((entry, slack), value) in factor.iter_mut().zip(&mut slack[row..]).zip(&*column) {
            *entry = value * scale;
            *slack -= *entry * *entry;
        }
        taken.push(row);
    });
    taken
}
