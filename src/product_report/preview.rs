//! Shows the corners of a matrix.

use verify::matrix::Matrix;

/// Rows, and columns, shown at each edge.
const EDGE: usize = 5;

/// The first and last five rows and columns in aligned lines, with no newline after the last.
pub(crate) fn preview(matrix: &Matrix) -> String {
    let shown = |size: usize| -> Vec<Option<usize>> {
        if size <= 2 * EDGE {
            return (0..size).map(Some).collect();
        }
        (0..EDGE)
            .map(Some)
            .chain([None])
            .chain((size - EDGE..size).map(Some))
            .collect()
    };
    let cell =
        |position: Option<(usize, usize)>| match position.map(|(row, col)| matrix.get(row, col)) {
            None => "...".into(),
            Some(value) if !matrix.dtype().is_float() => format!("{value}"),
            Some(value) if value.abs() >= 1e9 => format!("{value:.2e}"),
            Some(value) => format!("{value:.2}"),
        };
    let cols = shown(matrix.cols());
    let cells: Vec<String> = (shown(matrix.rows()).into_iter())
        .flat_map(|row| cols.iter().map(move |&col| cell(row.zip(col))))
        .collect();
    let width = cells.iter().map(String::len).max().unwrap_or(0);
    let line = |cells: &[String]| {
        Vec::from_iter(cells.iter().map(|cell| format!("{cell:>width$}"))).join("  ")
    };
    Vec::from_iter(cells.chunks(cols.len().max(1)).map(line)).join("\n")
}

#[cfg(test)]
mod tests {
    use designs::Dtype;

    use super::*;

    #[test]
    fn a_vector_is_elided_along_its_length_only() {
        let column = Matrix::from_fn(Dtype::I32, 288, 1, |row, _| row as f64);
        assert_eq!(
            preview(&column),
            "  0\n  1\n  2\n  3\n  4\n...\n283\n284\n285\n286\n287"
        );
        assert_eq!(
            preview(&column.transposed()),
            "  0    1    2    3    4  ...  283  284  285  286  287"
        );
    }

    #[test]
    fn floats_have_two_decimals() {
        let matrix = Matrix::new(2, 2, vec![1.0f32, -20.126, f32::NAN, 0.5]);
        assert_eq!(preview(&matrix), "  1.00  -20.13\n   NaN    0.50");
    }
}
