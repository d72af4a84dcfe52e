use super::*;

fn build(text: &str) -> Csr<f64> {
    text.parse::<Generator>().unwrap().build(1).unwrap()
}

#[test]
fn a_stencil_keeps_the_offsets_that_land_inside_the_matrix() {
    let matrix = build("stencil5:4");
    assert_eq!(matrix.row(0).0, [0, 1, 4]);
    assert_eq!(matrix.row(7).0, [3, 6, 7, 8, 11]);
    assert_eq!(matrix.pattern().nnz(), 5 * 16 - 2 * (1 + 4));
    assert_eq!(build("stencil27:5").row(62).0.len(), 27);
}

#[test]
fn a_band_wraps_round() {
    let matrix = build("band:2000");
    for row in 0..2000 {
        let ahead = |&col: &u32| (col as usize + 2000 - row) % 2000;
        assert!(matrix.row(row).0.iter().map(ahead).all(|by| by < 500));
    }
}

#[test]
fn a_power_law_has_long_rows_and_hot_columns() {
    let matrix = build("power-law:50000");
    let pattern = matrix.pattern();
    assert!(pattern.longest_row() > 2000);
    let low = pattern.columns.iter().filter(|&&col| col < 50_000 / 8);
    assert!((0.4..0.52).contains(&(low.count() as f64 / pattern.nnz() as f64)));
}

#[test]
fn the_numberings_of_a_mesh_hold_one_symmetric_irregular_graph() {
    let lengths = ["mesh:20", "mesh-curve:20", "mesh-random:20"].map(|text| {
        let matrix = build(text);
        for row in 0..8000 {
            let mirrored = |&col: &u32| matrix.row(col as usize).0.contains(&(row as u32));
            assert!(matrix.row(row).0.iter().all(mirrored));
        }
        let mut lengths: Vec<_> = (0..8000).map(|row| matrix.row(row).0.len()).collect();
        lengths.sort_unstable();
        lengths
    });
    assert!(lengths[0] == lengths[1] && lengths[0] == lengths[2]);
    assert!(lengths[0][400] < 10 && lengths[0][7600] > 16);
    assert!(lengths[0].iter().sum::<usize>() < 8000 * mesh::NEIGHBOURS as usize);
}

#[test]
fn the_seed_alone_decides_the_matrix() {
    let generator: Generator = "uniform:10000".parse().unwrap();
    let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let first = alone.unwrap().install(|| generator.build::<f32>(1));
    assert_eq!(first, generator.build(1));
    assert_ne!(first, generator.build(2));
}

#[test]
fn every_family_works_at_the_smallest_sizes() {
    for (name, ..) in FAMILIES {
        for size in 1..=3 {
            assert!(build(&format!("{name}:{size}")).pattern().nnz() > 0);
        }
    }
}

#[test]
fn a_bad_description_is_explained() {
    for (text, expected) in [
        ("torus", "expected one of stencil5, stencil27"),
        ("band:0", "found \"0\""),
        ("band:ten", "found \"ten\""),
        ("stencil5:8:2", "nothing can follow stencil5:8"),
        ("stencil27:4000000000", "than the limit of 2147483647"),
        ("uniform:200000000", "than the limit of 2147483647"),
    ] {
        let error = text.parse::<Generator>().unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_generator_that_is_stopped_gives_no_matrix() {
    let generator: Generator = "uniform:100000".parse().unwrap();
    assert!(generator.build_unless::<f32>(1, &|| true).is_err());
}
