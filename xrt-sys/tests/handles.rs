//! The calls on which XRT crashes or aborts end in errors here. `.ci/xrt` runs these on the real
//! library, one at a time, over a stand-in whose launches each take 250 ms.

mod real_xrt {
    use std::thread;
    use std::time::Duration;

    use designs::generate::{Family, Generated, Recipe};
    use designs::{Encoding, Shape};
    use npu_matmul_xrt_sys::{
        Argument, Context, Device, Kernel, Memory, Result, Run, State, Xclbin, Xrt,
    };

    const LONG: Duration = Duration::from_secs(60);

    fn design() -> Generated {
        let mut recipe = Recipe {
            family: Family::SingleCore,
            columns: 1,
            ..Recipe::default()
        };
        recipe.problem.shape = Shape::new(64, 64, 32);
        recipe.generate().unwrap()
    }

    fn kernel(image: &[u8]) -> Result<Kernel> {
        let xrt = Xrt::load().unwrap();
        let xclbin = Xclbin::parse(xrt, image)?;
        Kernel::open(&Context::new(&Device::open(xrt, 0)?, &xclbin)?, "MLIR_AIE")
    }

    /// A run that is ready to start, and that alone keeps its kernel, context and device alive.
    fn ready_run(image: &[u8], design: &Generated) -> Result<Run> {
        let mut run = Run::new(&kernel(image)?)?;
        let instructions = design.stream.to_bytes(Encoding::Binary);
        run.set_scalar(0, 3)?;
        run.allocate(1, instructions.len(), Memory::Cacheable)?
            .write(0, &instructions)?;
        run.set_scalar(2, design.stream.words().len() as u64)?;
        for position in 3..6 {
            run.allocate(position, 8192, Memory::HostOnly)?;
        }
        Ok(run)
    }

    fn run() -> Run {
        let design = design();
        ready_run(design.xclbin.bytes(), &design).unwrap()
    }

    #[track_caller]
    fn refused<T>(outcome: Result<T>, words: &str) {
        let message = outcome.err().expect("the call is refused").message;
        assert!(message.contains(words), "{message}");
    }

    #[test]
    #[ignore = "needs the rig of .ci/xrt"]
    fn the_signature_comes_from_the_xclbin() {
        let xclbin = Xclbin::parse(Xrt::load().unwrap(), design().xclbin.bytes()).unwrap();
        let mut expected = [Argument::Buffer; 8];
        (expected[0], expected[2]) = (Argument::Scalar { bytes: 8 }, Argument::Scalar { bytes: 4 });
        assert_eq!(xclbin.kernels()[0].name, "MLIR_AIE");
        assert_eq!(xclbin.kernels()[0].arguments, expected);
    }

    #[test]
    #[ignore = "needs the rig of .ci/xrt"]
    fn wrong_arguments_and_ranges_are_refused() {
        let mut run = run();
        for position in [8, 1 << 32, usize::MAX] {
            refused(
                run.allocate(position, 64, Memory::HostOnly),
                "has 8 arguments",
            );
            refused(run.set_scalar(position, 0), "has 8 arguments");
        }
        refused(run.allocate(2, 64, Memory::HostOnly), "not a buffer");
        refused(run.set_scalar(3, 0), "not a number");
        refused(run.set_scalar(2, 1 << 32), "has 4 bytes");
        refused(run.allocate(3, 0, Memory::HostOnly), "not 0");
        refused(
            run.allocate(3, usize::MAX, Memory::HostOnly),
            "must have 1 to",
        );
        refused(run.allocate(1, 65 << 20, Memory::Cacheable), "CREATE_BO");
        refused(run.buffer(7), "no buffer");
        let buffer = run.buffer(3).unwrap();
        refused(buffer.write(8190, &[0; 3]), "do not fit");
        refused(buffer.read(usize::MAX, &mut [0; 2]), "do not fit");
        buffer.write(8192, &[]).unwrap();
        refused(Device::open(Xrt::load().unwrap(), u32::MAX), "");
        refused(run.wait(LONG), "no launch");

        run.start().unwrap();
        assert_eq!(run.wait(LONG).unwrap(), State::COMPLETED);
    }

    #[test]
    #[ignore = "needs the rig of .ci/xrt"]
    fn a_run_in_flight_can_only_be_read_and_waited_for() {
        let mut run = run();
        run.start().unwrap();
        refused(run.start(), "has not ended");
        refused(run.allocate(3, 64, Memory::HostOnly), "has not ended");
        assert!(run.wait(Duration::ZERO).unwrap().is_in_flight());
        run.buffer(5).unwrap().read(0, &mut [0; 64]).unwrap();
        let ended = thread::spawn(move || run.wait(Duration::MAX));
        assert_eq!(ended.join().unwrap().unwrap(), State::COMPLETED);
    }

    /// The stand-in, like an npu1, has six contexts.
    #[test]
    #[ignore = "needs the rig of .ci/xrt"]
    fn runs_dropped_in_flight_give_their_contexts_back_once_they_end() {
        for _ in 0..3 {
            let mut runs = [(); 4].map(|()| run());
            runs.iter_mut().for_each(|run| run.start().unwrap());
            let [.., mut last] = runs;
            // The stand-in works in order, so the dropped ones have ended when this one has.
            assert_eq!(last.wait(LONG).unwrap(), State::COMPLETED);
        }
    }

    #[test]
    #[ignore = "needs the rig of .ci/xrt"]
    fn no_damaged_xclbin_crashes_xrt() {
        let design = design();
        let _kept_open = Device::open(Xrt::load().unwrap(), 0).unwrap();
        let original = design.xclbin.bytes();
        // The header, and each section's start, where its counts and offsets are.
        let sections = design
            .xclbin
            .sections
            .iter()
            .map(|it| (it.offset as usize, it.size.min(1400) as usize));
        let regions: Vec<_> = sections.chain([(0x128, 0x1C0)]).collect();
        let mut seed = 0x9E37_79B9_7F4A_7C15_u64;
        let mut below = |limit: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) as usize % limit
        };
        let mut accepted = 0;
        const MUTANTS: usize = 2000;
        for _ in 0..MUTANTS {
            let mut image = original.to_vec();
            for _ in 0..=below(3) {
                let (start, length) = regions[below(regions.len())];
                image[start + below(length)] =
                    [0, 1, 7, b'9', 0x80, 0xff, below(256) as u8][below(7)];
            }
            accepted += usize::from(ready_run(&image, &design).is_ok());
        }
        assert!(
            (MUTANTS / 10..MUTANTS * 9 / 10).contains(&accepted),
            "{accepted}"
        );
        for length in (0..original.len()).step_by(97) {
            refused(kernel(&original[..length]), "not a valid xclbin");
        }
    }
}
