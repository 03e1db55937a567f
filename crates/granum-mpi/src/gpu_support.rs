//! Asks MPI whether it takes a GPU's pointers. The functions for that are extensions, which differ between MPIs.

use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

/// `family` is a back end, such as `cuda`.
pub fn takes_pointers(family: &str) -> bool {
    says_yes(family, find)
}

/// `find` must give only functions of MPI.
fn says_yes(family: &str, find: impl Fn(&CStr) -> Option<NonNull<c_void>>) -> bool {
    // The numbers are MPICH's `MPIX_GPU_SUPPORT_CUDA` and `MPIX_GPU_SUPPORT_HIP`.
    let (names, kind): (&[&CStr], c_int) = match family {
        "cuda" => (&[c"MPIX_Query_cuda_support"], 0),
        "hip" => (&[c"MPIX_Query_rocm_support", c"MPIX_Query_hip_support"], 2),
        _ => return false,
    };
    let by_name = |query| {
        // SAFETY: where such a function exists, it has this type.
        let query = unsafe { transmute::<NonNull<c_void>, extern "C" fn() -> c_int>(query) };
        query() == 1
    };
    // For AMD's GPUs, Cray MPICH has only this one.
    let by_kind = |query| {
        // SAFETY: as above.
        let query = unsafe { transmute::<NonNull<c_void>, extern "C" fn(c_int, &mut c_int) -> c_int>(query) };
        let mut is_supported = 0;
        query(kind, &mut is_supported) == 0 && is_supported != 0
    };
    names.iter().copied().filter_map(&find).any(by_name) || find(c"MPIX_GPU_query_support").is_some_and(by_kind)
}

fn find(name: &CStr) -> Option<NonNull<c_void>> {
    cfg_select! {
        // SAFETY: the name ends with a NUL.
        unix => NonNull::new(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    extern "C" fn answer<const ANSWER: c_int>() -> c_int {
        ANSWER
    }

    extern "C" fn supports<const KIND: c_int, const STATUS: c_int>(kind: c_int, is_supported: &mut c_int) -> c_int {
        *is_supported = (kind == KIND).into();
        STATUS
    }

    /// The back ends whose pointers an MPI with just these functions takes.
    fn taken(functions: &[(&CStr, *mut c_void)]) -> Vec<&'static str> {
        let find = |name: &CStr| NonNull::new(functions.iter().find(|function| function.0 == name)?.1);
        ["cuda", "hip", "opencl"].into_iter().filter(|family| says_yes(family, find)).collect()
    }

    #[test]
    fn each_mpi_is_asked_in_its_own_way() {
        let no_cuda = (c"MPIX_Query_cuda_support", answer::<0> as _);
        assert_eq!(taken(&[(c"MPIX_Query_cuda_support", answer::<1> as _)]), ["cuda"]);
        assert_eq!(taken(&[no_cuda, (c"MPIX_Query_rocm_support", answer::<1> as _)]), ["hip"]);
        assert_eq!(taken(&[no_cuda, (c"MPIX_Query_hip_support", answer::<1> as _)]), ["hip"]);
        assert_eq!(taken(&[no_cuda, (c"MPIX_GPU_query_support", supports::<2, 0> as _)]), ["hip"]);
        assert_eq!(taken(&[(c"MPIX_GPU_query_support", supports::<0, 0> as _)]), ["cuda"]);
        assert!(taken(&[no_cuda, (c"MPIX_GPU_query_support", supports::<2, 12> as _)]).is_empty());
        assert!(taken(&[]).is_empty());
    }
}
