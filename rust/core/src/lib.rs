//! The algorithms of volsamp, with no Python in them.
//!
//! Points and vectors are the columns of column-major matrices, which is the memory layout of
//! NumPy's rows. Callers check their input; long loops take a [`Task`] and stop when it says so.

#![warn(missing_docs)]
#![forbid(unsafe_code)]

pub mod chain_rule;
pub mod dense;
pub mod design;
mod error;
pub mod finite;
pub mod intermediate;
pub mod kernel;
pub mod landmarks;
pub mod linalg;
pub mod random;
mod simd;
pub mod task;
pub mod tensor;
pub mod thinning;
pub mod tridiagonal;
pub mod up_down;

pub use error::{Error, Result, invalid};
pub use task::Task;
