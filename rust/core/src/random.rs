//! The random stream of one draw, and weighted choices.

use rand::{Rng, RngExt, SeedableRng};
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{Result, invalid};

/// A generator whose output is fixed across releases of `rand`.
pub type Stream = Xoshiro256PlusPlus;

/// The stream of a seed.
pub fn stream(seed: u64) -> Stream {
    Stream::seed_from_u64(seed)
}

/// An independent stream for a piece of parallel work.
pub fn fork(rng: &mut Stream) -> Stream {
    stream(rng.next_u64())
}

/// A uniform number in `[0, 1)`.
#[inline]
pub fn uniform(rng: &mut Stream) -> f64 {
    rng.random()
}

/// A uniform index below `len`.
#[inline]
pub fn index(rng: &mut Stream, len: usize) -> usize {
    rng.random_range(0..len)
}

/// One index with probability proportional to its weight, by a linear scan.
pub fn choose(weights: &[f64], rng: &mut Stream) -> usize {
    let mut left = uniform(rng) * weights.iter().sum::<f64>();
    let passed = weights.iter().position(|w| {
        left -= w;
        left < 0.0
    });
    passed.or_else(|| weights.iter().rposition(|&w| w > 0.0)).unwrap_or(0)
}

/// Walker's alias table: many weighted choices, each in constant time.
#[derive(Debug)]
pub struct Alias(WeightedAliasIndex<f64>);

impl Alias {
    /// Fails unless the weights are finite, non-negative and not all zero.
    pub fn new(weights: Vec<f64>) -> Result<Self> {
        let table = WeightedAliasIndex::new(weights);
        table.map(Self).map_err(|cause| invalid(format!("unusable sampling weights: {cause}")))
    }

    /// One index with probability proportional to its weight.
    #[inline]
    pub fn sample(&self, rng: &mut Stream) -> usize {
        self.0.sample(rng)
    }
}
