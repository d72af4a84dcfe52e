//! `spmv --compare` with a cuSPARSE from before CUDA 12.4, which cannot preprocess.

mod on_gpu {
    use std::path::PathBuf;

    use kernels::cuda::runtime::Library;

    use crate::support::{Ran, Scratch};

    const SYMBOL: &[u8] = b"cusparseSpMV_preprocess\0";

    fn installed() -> PathBuf {
        Library::Cusparse.require(&[]).unwrap();
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let line = maps.lines().find(|line| line.contains("libcusparse.so"));
        line.unwrap().rsplit("  ").next().unwrap().trim().into()
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_cusparse_that_cannot_preprocess_is_timed_without() {
        let (scratch, installed) = (Scratch::new(), installed());
        let arguments = "spmv gen:mesh:21 --compare --device cuda -i 3 --json -";
        let says_so = |ran: Ran| ran.exits(0).record().to_string().contains("preprocessed");
        assert!(says_so(scratch.run(arguments)));

        // The name's first place is in the table that the dynamic loader searches.
        let mut library = std::fs::read(&installed).unwrap();
        let at = (library.windows(SYMBOL.len())).position(|name| name == SYMBOL);
        library[at.unwrap()] = b'x';
        scratch.write("libcusparse.so", library);
        let others = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let folders = [scratch.path(""), installed.with_file_name("")];
        let path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&others)));
        let mut command = scratch.command(arguments);
        command.env("LD_LIBRARY_PATH", path.unwrap());
        assert!(!says_so(Ran::of(&mut command)));
    }
}
