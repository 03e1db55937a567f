//! Multiplies two of Granum's arrays with cuBLAS, between two kernels and with no wait or copy.
//!
//! ```sh
//! cargo run --release --example cublas   # needs an NVIDIA GPU, and libcublas from the CUDA toolkit
//! ```

use cudarc::cublas::{result as blas, sys, sys::cublasOperation_t::CUBLAS_OP_N};
use granum::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let q = Queue::new(&"cuda:0".parse()?)?;
    // SAFETY: loading cuBLAS runs only its initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err("cuBLAS was not found; install the CUDA toolkit, and add its `lib64` to LD_LIBRARY_PATH".into());
    }

    let (m, n, k) = (300, 200, 100);
    let whole = Array::from_fn(&q, "a", column_major([m + 8, k]), kernel!(|[i, l]| ((i + 3 * l) % 7) as f64))?;
    let a = whole.slice((8.., ..));
    let b = Array::from_fn(&q, "b", column_major([k, n]), kernel!(|[l, j]| ((2 * l + j) % 5) as f64))?;
    let mut c = Array::<f64, 2>::zeros(&q, "c", column_major([m, n]))?;

    let sizes = [m, n, k, a.strides()[1], b.strides()[1], c.strides()[1]];
    let [rows, columns, inner, lda, ldb, ldc] = sizes.map(|size| size as i32);
    let handle = q.foreign(|foreign| {
        let (a, b, c) = (foreign.read(&a)?, foreign.read(&b)?, foreign.write(&mut c)?);
        Ok(blas::create_handle().and_then(|handle| {
            // SAFETY: the addresses, sizes and strides are those of three column-major arrays on the stream's device.
            unsafe {
                blas::set_stream(handle, foreign.stream().cast())?;
                blas::dgemm(
                    handle,
                    CUBLAS_OP_N,
                    CUBLAS_OP_N,
                    rows,
                    columns,
                    inner,
                    &1.0,
                    a,
                    lda,
                    b,
                    ldb,
                    &0.0,
                    c,
                    ldc,
                )?;
            }
            Ok(handle)
        }))
    })??;

    // The entries are small integers, so every order of the sum gives the same number.
    let is_wrong = kernel!(|[i, j]: [usize; 2]| u32::from(c[[i, j]] != simd(0..k).sum(|l| a[[i, l]] * b[[l, j]])));
    assert_eq!(q.parallel_reduce("compare", c.indices(), Sum, is_wrong)?, 0);
    println!("cuBLAS and a kernel agree on all {} entries of the product", c.len());
    // SAFETY: the handle is not used again.
    Ok(unsafe { blas::destroy_handle(handle) }?)
}
