//! A process of its own, since the heap's counters are the whole process's.

use designs::generate::{Family, Recipe};
use designs::{Dtype, Layout, Problem, Shape};
use npu_matmul_host::{Design, Matmul, Options};

#[test]
fn a_repeated_product_allocates_no_matrix() {
    const SIZE: usize = 512;
    for &layout in Layout::ALL {
        let problem = Problem {
            shape: Shape::new(SIZE, SIZE, SIZE),
            dtype_in: Dtype::I16,
            dtype_out: Dtype::I32,
            b_layout: layout,
            c_layout: layout,
        };
        let recipe = Recipe {
            family: Family::SingleCore,
            tile: Shape::new(32, 32, 32),
            ..Recipe::new(problem)
        };
        let design = Design::generated(recipe.generate().unwrap());
        let mut matmul = Matmul::load(&design, &Options::default()).unwrap();
        let (operand, mut c) = (vec![1i16; SIZE * SIZE], vec![0i32; SIZE * SIZE]);
        let mut multiply = || matmul.multiply(&operand, &operand, &mut c).unwrap();
        multiply();
        let (_, peak) = instruments::with_peak_heap(multiply);
        println!("{layout}: {peak} bytes");
        assert!(peak < size_of_val(&operand[..]), "{layout}: {peak} bytes");
        assert!(c.iter().all(|&sum| sum == SIZE as i32));
    }
}
