//! Optimal designs: the convex relaxation, the exchange search, and projection onto constraints.
//!
//! A design with model rows `x₁ … xₙ` has the information matrix `M = Λ + Σ xᵢxᵢᵀ`. Every
//! criterion is `log det M` or `−log tr(W M⁻¹)`, and higher is better.

mod coordinates;
mod information;
mod points;
mod polytope;
mod relaxation;
mod scan;
mod simplex;
mod tabu;

pub use coordinates::{Block, Product};
pub use information::Criterion;
pub use points::Candidates;
pub use polytope::nearest;
pub use relaxation::{Relaxed, relax};
pub use tabu::{Walk, Walked};
