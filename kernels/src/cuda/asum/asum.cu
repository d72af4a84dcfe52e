// The sum of |re| + |im| over each vector. Follows sums.cuh.

struct Magnitude {
    using Sum = real;
    using Wide = double;

    __device__ static real term(scalar x) {
#if IS_COMPLEX
        return fabs(x.re) + fabs(x.im);
#else
        return fabs(x);
#endif
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) asum(const Vectors x, real* result) {
    sum_vectors<Magnitude>(x, result);
}
