//! SciPy's OpenBLAS, loaded into this process so that its calls can be timed between ours.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::process::Command;

const FIND: &str = "import scipy.linalg
print(next(line.split(None, 5)[5] for line in open('/proc/self/maps') if 'libscipy_openblas-' in line), end='')";

/// The library, set to a number of threads.
pub struct OpenBlas(*mut c_void);

impl OpenBlas {
    /// Asks `$PYTHON`, or else `python3`, where the library is. Prints its version and kernels.
    pub fn load(threads: usize) -> Self {
        let mut python = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()));
        let found = python.args(["-c", FIND]).output().ok();
        let found = found.filter(|output| output.status.success());
        let path = found.expect("the comparison needs SciPy: pip install scipy, or set PYTHON");
        let path = CString::new(path.stdout.trim_ascii_end()).unwrap();
        // SAFETY: the path ends in a zero, and the two functions have these signatures.
        unsafe {
            let library = Self(libc::dlopen(path.as_ptr(), libc::RTLD_NOW));
            assert!(!library.0.is_null(), "cannot load {path:?}");
            library.function::<extern "C" fn(c_int)>("openblas_set_num_threads")(threads as c_int);
            let config =
                library.function::<extern "C" fn() -> *const c_char>("openblas_get_config");
            println!("{}", CStr::from_ptr(config()).to_string_lossy());
            library
        }
    }

    /// # Safety
    /// `F` must be the type of a pointer to that function.
    unsafe fn function<F>(&self, name: &str) -> F {
        let name = CString::new(format!("scipy_{name}")).unwrap();
        // SAFETY: the handle is open, and the caller vouches for `F`.
        unsafe {
            let address = libc::dlsym(self.0, name.as_ptr());
            assert!(!address.is_null(), "OpenBLAS has no {name:?}");
            std::mem::transmute_copy(&address)
        }
    }

    /// The asum of every `incx`th element of a slice. `T` is `R`, f32 or f64, or a pair of them.
    pub fn asum<T: Copy, R: Into<f64>>(&self) -> impl Fn(&[T], usize) -> f64 {
        let name = match (size_of::<R>(), size_of::<T>()) {
            (4, 4) => "cblas_sasum",
            (4, 8) => "cblas_scasum",
            (8, 8) => "cblas_dasum",
            (8, 16) => "cblas_dzasum",
            sizes => panic!("no asum has the sizes {sizes:?}"),
        };
        // SAFETY: the name was chosen for these types.
        let asum = unsafe { self.function::<extern "C" fn(c_int, *const T, c_int) -> R>(name) };
        let int = |size: usize| c_int::try_from(size).unwrap();
        move |x, incx| asum(int(x.len().div_ceil(incx)), x.as_ptr(), int(incx)).into()
    }

    /// C = AB for square matrices.
    pub fn sgemm(&self, c: &mut [f32], a: &[f32], b: &[f32]) {
        type I = c_int;
        type Sgemm =
            extern "C" fn(I, I, I, I, I, I, f32, *const f32, I, *const f32, I, f32, *mut f32, I);
        const ROW_MAJOR: I = 101;
        const PLAIN: I = 111;
        assert!(a.len() == c.len() && b.len() == c.len());
        let (n, a, b, c) = (c.len().isqrt() as I, a.as_ptr(), b.as_ptr(), c.as_mut_ptr());
        // SAFETY: this is CBLAS's signature.
        let sgemm = unsafe { self.function::<Sgemm>("cblas_sgemm") };
        sgemm(ROW_MAJOR, PLAIN, PLAIN, n, n, n, 1.0, a, n, b, n, 0.0, c, n);
    }
}
