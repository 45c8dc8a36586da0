//! Cholesky with greedy pivots: for the largest determinant (Chen, Zhang and Zhou 2018), or for the
//! best fit to one function, which is sequential Bayesian quadrature (Huszár and Duvenaud 2012).

use faer::prelude::{Reborrow, ReborrowMut};

use crate::kernel::Kernel;
use crate::linalg::{self, Matrix, View, add_product, for_column_tiles, select};
use crate::{Result, Task};

/// A residual below this share of `κ(x, x)` is not worth a pivot.
const FLOOR: f64 = 1e-13;
/// Residuals only fall, so several pivots are found among the largest before all are updated.
const SHORTLIST: usize = 384;
const TILE: usize = 1024;

/// A partial Cholesky factor of the kernel matrix of some points.
pub struct Greedy<'a> {
    kernel: &'a dyn Kernel,
    points: View<'a>,
    /// A row for each point, and a column for each pivot.
    factor: Matrix,
    floors: Vec<f64>,
    residuals: Vec<f64>,
    /// What the pivots leave of the function to fit, if there is one.
    left: Option<Vec<f64>>,
    /// The pivots in order, each with its residual when it was taken.
    pub pivots: Vec<(usize, f64)>,
}

impl<'a> Greedy<'a> {
    /// With room for `size` pivots.
    pub fn new(
        kernel: &'a dyn Kernel,
        points: View<'a>,
        target: Option<Vec<f64>>,
        size: usize,
    ) -> Result<Self> {
        let residuals = kernel.diagonal(points)?;
        let floors = residuals.iter().map(|whole| FLOOR * whole).collect();
        let mut factor = Matrix::with_capacity(points.ncols(), size.min(SHORTLIST));
        factor.resize_with(points.ncols(), 0, |_, _| 0.0);
        Ok(Self { kernel, points, factor, floors, residuals, left: target, pivots: Vec::new() })
    }

    /// Takes those of `first` that are independent, and then the best while their gain is over `least`.
    pub fn grow(&mut self, task: &Task, first: &[usize], size: usize, least: f64) -> Result<()> {
        for &item in first {
            if self.residuals[item] > self.floors[item] {
                self.take_one(task, item)?;
            }
        }
        while self.pivots.len() < size {
            let Some(best) = self.best(least) else { break };
            if self.left.is_some() || self.residuals.len() <= 2 * SHORTLIST {
                self.take_one(task, best)?;
            } else {
                self.take_from_shortlist(task, size, least)?;
            }
        }
        Ok(())
    }

    fn gain(&self, item: usize) -> f64 {
        match &self.left {
            _ if self.residuals[item] <= self.floors[item] => f64::NEG_INFINITY,
            Some(left) => left[item] * left[item] / self.residuals[item],
            None => self.residuals[item],
        }
    }

    /// The first of the items with the largest gain.
    fn best(&self, least: f64) -> Option<usize> {
        let better = |best: (Option<usize>, f64), item| match self.gain(item) {
            gain if gain > best.1 => (Some(item), gain),
            _ => best,
        };
        (0..self.residuals.len()).fold((None, least), better).0
    }

    fn take_one(&mut self, task: &Task, item: usize) -> Result<()> {
        let corner = Matrix::from_fn(1, 1, |_, _| self.residuals[item].sqrt());
        self.take(task, &[item], corner.as_ref())
    }

    /// Goes on among the best items for as long as no other can be better.
    fn take_from_shortlist(&mut self, task: &Task, size: usize, least: f64) -> Result<()> {
        let mut ranked: Vec<(f64, usize)> =
            (0..self.residuals.len()).map(|item| (self.gain(item), item)).collect();
        let order = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        let (best, &mut (bound, _), _) = ranked.select_nth_unstable_by(SHORTLIST, order);
        let mut items: Vec<usize> = best.iter().map(|&(_, item)| item).collect();
        items.sort_unstable();
        let points = select(self.points, &items);
        let done = self.pivots.len();
        let mut short = Greedy {
            kernel: self.kernel,
            points: points.as_ref(),
            factor: Matrix::from_fn(SHORTLIST, done, |i, j| self.factor[(items[i], j)]),
            floors: items.iter().map(|&item| self.floors[item]).collect(),
            residuals: items.iter().map(|&item| self.residuals[item]).collect(),
            left: None,
            pivots: Vec::new(),
        };
        short.grow(task, &[], size - done, least.max(bound.next_down()))?;
        let count = short.pivots.len();
        let corner = Matrix::from_fn(count, count, |i, j| short.factor[(short.pivots[i].0, done + j)]);
        let taken: Vec<usize> = short.pivots.iter().map(|&(place, _)| items[place]).collect();
        self.take(task, &taken, corner.as_ref())
    }

    /// `corner` is the Cholesky factor of the items' residual kernel matrix.
    fn take(&mut self, task: &Task, items: &[usize], corner: View) -> Result<()> {
        let (count, done) = self.factor.shape();
        let own = Matrix::from_fn(done, items.len(), |j, k| self.factor[(items[k], j)]);
        let (kernel, points, pivots) = (self.kernel, self.points, select(self.points, items));
        self.factor.resize_with(count, done + items.len(), |_, _| 0.0);
        let (earlier, fresh) = self.factor.as_mut().split_at_col_mut(done);
        let width = TILE.max(64 * kernel.batch());
        for_column_tiles(task, fresh.transpose_mut(), width, |start, mut tile| {
            let rows = tile.ncols();
            kernel.fill(points.subcols(start, rows), pivots.as_ref(), tile.rb_mut().transpose_mut())?;
            add_product(tile.rb_mut().transpose_mut(), -1.0, earlier.rb().subrows(start, rows), own.as_ref());
            linalg::solve_lower(corner, tile);
            Ok(())
        })?;
        for (k, &item) in items.iter().enumerate() {
            let column = self.factor.col_as_slice(done + k);
            if let Some(left) = &mut self.left {
                let share = left[item] / corner[(k, k)];
                crate::simd::axpy(left, -share, column);
            }
            self.residuals.iter_mut().zip(column).for_each(|(residual, entry)| *residual -= entry * entry);
            self.residuals[item] = 0.0;
            self.pivots.push((item, corner[(k, k)].powi(2)));
        }
        Ok(())
    }
}
