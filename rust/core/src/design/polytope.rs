//! The nearest point of a small polytope, by Goldfarb and Idnani's dual active set method (1983).

use crate::linalg::{self, Matrix, View, ViewMut, column, inner};

const TOLERANCE: f64 = 1e-14;

/// Moves `point` to the nearest `z` in `[−1, 1]ᵐ` with `normalsᵀ z ≥ offsets`; false if there is none.
pub fn nearest(point: &mut [f64], normals: View, offsets: &[f64]) -> bool {
    let (dim, given) = (point.len(), offsets.len());
    let lengths: Vec<f64> = (0..given).map(|k| normals.col(k).norm_l2().max(1e-300)).collect();
    // The given constraints at unit length, then each axis's lower and upper bound.
    let normal = |k: usize| -> Vec<f64> {
        match k.checked_sub(given) {
            None => column(normals, k).iter().map(|entry| entry / lengths[k]).collect(),
            Some(side) => (0..dim).map(|i| if i == side / 2 { [1.0, -1.0][side % 2] } else { 0.0 }).collect(),
        }
    };
    let slack = |k: usize, z: &[f64]| match k.checked_sub(given) {
        None => (inner(column(normals, k), z) - offsets[k]) / lengths[k],
        Some(side) => 1.0 + [1.0, -1.0][side % 2] * z[side / 2],
    };
    // Each active constraint's normal and multiplier. The box alone is solved by clamping.
    let mut active: Vec<(Vec<f64>, f64)> = Vec::new();
    for (i, z) in point.iter_mut().enumerate().filter(|(_, z)| z.abs() > 1.0) {
        active.push((normal(given + 2 * i + usize::from(*z > 0.0)), z.abs() - 1.0));
        *z = z.signum();
    }
    for _ in 0..10 * (dim + given) {
        let slacks = (0..given + 2 * dim).map(|k| (k, slack(k, point)));
        let (worst, mut short) = slacks.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a bound");
        if short >= -TOLERANCE {
            point.iter_mut().for_each(|z| *z = z.clamp(-1.0, 1.0));
            return true;
        }
        let (added, mut multiplier) = (normal(worst), 0.0);
        loop {
            let Some((shares, direction)) = split(&added, &active) else { return false };
            let room = inner(&direction, &direction);
            let full = if room > 1e-12 { -short / room } else { f64::INFINITY };
            let limits =
                (0..active.len()).filter(|&k| shares[k] > 1e-12).map(|k| (k, active[k].1 / shares[k]));
            let blocking = limits.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, limit)| *limit < full);
            let length = blocking.map_or(full, |(_, limit)| limit);
            if !length.is_finite() {
                point.iter_mut().for_each(|z| *z = z.clamp(-1.0, 1.0));
                // Normals that come from differences may just miss a corner.
                return short > -1e-6;
            }
            point.iter_mut().zip(&direction).for_each(|(z, d)| *z += length * d);
            active.iter_mut().zip(&shares).for_each(|(own, share)| own.1 -= length * share);
            (multiplier, short) = (multiplier + length, short + length * room);
            let Some((dropped, _)) = blocking else { break };
            active.swap_remove(dropped);
        }
        active.push((added, multiplier));
    }
    false
}

/// The coefficients of a vector on the active normals, and what is left of it.
fn split(vector: &[f64], active: &[(Vec<f64>, f64)]) -> Option<(Vec<f64>, Vec<f64>)> {
    let size = active.len();
    let mut gram =
        Matrix::from_fn(size, size, |i, j| if i < j { 0.0 } else { inner(&active[i].0, &active[j].0) });
    let mut shares: Vec<f64> = active.iter().map(|(normal, _)| inner(normal, vector)).collect();
    if !linalg::cholesky(gram.as_mut()) {
        return None;
    }
    linalg::solve_factored(gram.as_ref(), ViewMut::from_column_major_slice_mut(&mut shares, size, 1));
    let mut left = vector.to_vec();
    for ((normal, _), share) in active.iter().zip(&shares) {
        left.iter_mut().zip(normal).for_each(|(left, n)| *left -= share * n);
    }
    Some((shares, left))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{stream, uniform};

    #[test]
    fn no_feasible_point_is_nearer() {
        let mut rng = stream(0);
        let mut random = |scale: f64| scale * (2.0 * uniform(&mut rng) - 1.0);
        for _ in 0..200 {
            let (normals, target) = (Matrix::from_fn(3, 4, |_, _| random(1.0)), [0; 3].map(|_| random(4.0)));
            let feasible = |z: &[f64]| (0..4).all(|k| inner(normals.col_as_slice(k), z) >= -0.3 - 1e-12);
            let mut point = target;
            assert!(nearest(&mut point, normals.as_ref(), &[-0.3; 4]) && feasible(&point));
            for other in (0..300).map(|_| [0; 3].map(|_| random(1.0))).filter(|z| feasible(z)) {
                assert!((0..3).map(|i| (target[i] - point[i]) * (other[i] - point[i])).sum::<f64>() < 1e-9);
            }
        }
        assert!(!nearest(&mut [0.0], Matrix::ones(1, 1).as_ref(), &[2.0]));
    }
}
