//! NumPy arrays to and from faer matrices. A NumPy row is a faer column.

use std::ops::Deref;

use numpy::ndarray::{Array2, Dimension, Ix1, Ix2, Ix3};
use numpy::{
    Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use volsamp_core::linalg::{View, ViewMut};

/// An array argument in C order. One that is strided or misaligned, as arrays read from a network
/// buffer can be, is copied; `as_slice` alone would take Fortran order and scramble the rows.
pub struct In<'py, T: Element, D: Dimension>(PyReadonlyArray<'py, T, D>);

impl<'py, T: Element, D: Dimension> FromPyObject<'_, 'py> for In<'py, T, D> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array: PyReadonlyArray<T, D> = object.extract()?;
        let usable = array.is_c_contiguous() && array.as_slice().is_ok();
        Ok(Self(if usable { array } else { object.call_method0("copy")?.extract()? }))
    }
}

impl<'py, T: Element, D: Dimension> Deref for In<'py, T, D> {
    type Target = PyReadonlyArray<'py, T, D>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

pub type In1<'py, T = f64> = In<'py, T, Ix1>;
pub type In2<'py, T = f64> = In<'py, T, Ix2>;
pub type In3<'py> = In<'py, f64, Ix3>;
pub type Out1<'py, T = f64> = Bound<'py, PyArray1<T>>;
pub type Out2<'py, T = f64> = Bound<'py, PyArray2<T>>;

/// The rows of an array, as columns.
pub fn columns<'a>(array: &'a In2) -> PyResult<View<'a>> {
    Ok(View::from_column_major_slice(array.as_slice()?, array.shape()[1], array.shape()[0]))
}

/// An array whose rows are the columns of `matrix`.
pub fn rows<'py>(py: Python<'py>, matrix: View) -> Out2<'py> {
    Array2::from_shape_fn((matrix.ncols(), matrix.nrows()), |(j, i)| matrix[(i, j)]).into_pyarray(py)
}

/// A new array of the given shape, which `fill` writes through its transpose.
pub fn filled<'py, T>(
    py: Python<'py>,
    shape: (usize, usize),
    fill: impl FnOnce(ViewMut) -> PyResult<T>,
) -> PyResult<(Out2<'py>, T)> {
    // NumPy's own constructor raises MemoryError where Rust's would abort.
    let array: Out2 = py.import("numpy")?.call_method1("zeros", (shape,))?.cast_into()?;
    let extra =
        fill(ViewMut::from_column_major_slice_mut(array.readwrite().as_slice_mut()?, shape.1, shape.0))?;
    Ok((array, extra))
}

/// Non-negative integers as indices.
pub fn indices<'a>(values: impl IntoIterator<Item = &'a i64>) -> PyResult<Vec<usize>> {
    values
        .into_iter()
        .map(|&value| usize::try_from(value).map_err(|_| PyValueError::new_err("negative index")))
        .collect()
}

/// Indices as NumPy's integers.
pub fn signed<'py>(py: Python<'py>, indices: &[usize]) -> Out1<'py, i64> {
    PyArray1::from_iter(py, indices.iter().map(|&index| index as i64))
}
