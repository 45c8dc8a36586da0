//! Classical ensembles on the line, as eigenvalues of random tridiagonal matrices in `O(N²)`
//! (Dumitriu and Edelman 2002; Killip and Nenciu 2004).

mod eigenvalues;

use rand_distr::{Distribution, Gamma, StandardNormal};

use crate::random::Stream;
use crate::{Result, Task, invalid};
pub use eigenvalues::eigenvalues;

/// The weight of a classical orthogonal polynomial ensemble.
#[derive(Clone, Copy, Debug)]
pub enum Ensemble {
    /// `exp(−x²/2)`
    Hermite,
    /// `x^(shape − 1) exp(−x)` on `x > 0`
    Laguerre(f64),
    /// `(1 − x)^a (1 + x)^b` on `[−1, 1]`
    Jacobi(f64, f64),
}

impl Ensemble {
    /// The `n` points of one draw, in increasing order. Advances the task by one for each point.
    pub fn sample(self, task: &Task, n: usize, rng: &mut Stream) -> Result<Vec<f64>> {
        let (diagonal, squares) = match self {
            Self::Hermite => (
                (0..n).map(|_| StandardNormal.sample(rng)).collect(),
                (1..n).map(|k| gamma((n - k) as f64, rng)).collect::<Result<_>>()?,
            ),
            Self::Laguerre(shape) => {
                let shapes =
                    (0..2 * n - 1).map(|j| (n - 1 - j / 2) as f64 + if j % 2 == 0 { shape } else { 0.0 });
                from_bidiagonal(&shapes.map(|shape| gamma(shape, rng)).collect::<Result<Vec<_>>>()?)
            }
            Self::Jacobi(a, b) => {
                let (diagonal, squares) = from_bidiagonal(&canonical_chain(a, b, n, rng)?);
                (diagonal.iter().map(|d| 2.0 * d - 1.0).collect(), squares.iter().map(|s| 4.0 * s).collect())
            }
        };
        eigenvalues(task, &diagonal, &squares)
    }
}

fn gamma(shape: f64, rng: &mut Stream) -> Result<f64> {
    Ok(Gamma::new(shape, 1.0).map_err(invalid)?.sample(rng))
}

/// The chain sequence `(1 − c_{j−1}) c_j` of independent beta canonical moments, on `[0, 1]`.
fn canonical_chain(a: f64, b: f64, n: usize, rng: &mut Stream) -> Result<Vec<f64>> {
    let mut rest = 1.0;
    (0..2 * n - 1)
        .map(|j| {
            let left = (n - 1 - j / 2) as f64;
            let shapes =
                if j % 2 == 0 { (left + b + 1.0, left + a + 1.0) } else { (left, left + a + b + 1.0) };
            let moment = rand_distr::Beta::new(shapes.0, shapes.1).map_err(invalid)?.sample(rng);
            Ok(std::mem::replace(&mut rest, 1.0 - moment) * moment)
        })
        .collect()
}

/// The diagonal and squared off-diagonal of `B Bᵀ`, from the squared entries of a bidiagonal `B`.
fn from_bidiagonal(chain: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let diagonal = (0..chain.len()).step_by(2).map(|j| chain[j] + if j == 0 { 0.0 } else { chain[j - 1] });
    (diagonal.collect(), chain.chunks_exact(2).map(|pair| pair[0] * pair[1]).collect())
}
