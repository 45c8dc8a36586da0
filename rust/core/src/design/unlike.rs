//! Picks vectors that point in different directions.

use crate::chain_rule::normalise;
use crate::linalg::{Matrix, column, inner, product, select};
use crate::task::tiles;

/// So many vectors are compared with the earlier picks in one product.
const TILE: usize = 128;

/// In order: the first `sure` columns, and then up to `most` in all, each of whose cosines with
/// those before it is below `limit` in size.
pub fn unlike(vectors: Matrix, sure: usize, most: usize, limit: f64) -> Vec<usize> {
    let units = normalise(vectors);
    let mut kept: Vec<usize> = (0..sure).collect();
    for tile in tiles(units.ncols() - sure, TILE) {
        let earlier = kept.len();
        let first = sure + tile.start;
        let cosines = product(select(units.as_ref(), &kept).transpose(), units.subcols(first, tile.len()));
        for (slot, index) in (first..first + tile.len()).enumerate() {
            if kept.len() >= most {
                return kept;
            }
            let unit = column(units.as_ref(), index);
            let within_tile = kept[earlier..].iter().map(|&other| inner(unit, column(units.as_ref(), other)));
            if !cosines.col(slot).iter().copied().chain(within_tile).any(|cosine| cosine.abs() >= limit) {
                kept.push(index);
            }
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_one_vector_of_each_direction() {
        // Seven directions in turn, at growing lengths and with either sign.
        let entry = |i: usize, j: usize| if i == j % 7 { (j as f64 + 1.0) * [1.0, -1.0][j % 2] } else { 0.0 };
        let vectors = Matrix::from_fn(7, 300, entry);
        assert_eq!(unlike(vectors.clone(), 0, 300, 0.9), (0..7).collect::<Vec<_>>());
        assert_eq!(unlike(vectors.clone(), 9, 300, 0.9), (0..9).collect::<Vec<_>>());
        assert_eq!(unlike(vectors, 0, 3, 0.9), [0, 1, 2]);
    }
}
