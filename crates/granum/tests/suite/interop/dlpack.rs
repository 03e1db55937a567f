//! Tensors of DLPack, in and out. The tests of `granum-python` exchange them with other libraries.

use super::foreign::each_open_device;
use crate::support::*;
use dlpark::ffi::{DLDataType, DLDevice};
use dlpark::{DlpackFlags, legacy, metadata::Fixed, versioned::Dlpack};
use granum::{ErrorKind, Import, ImportMut, Result, prelude::*};
use std::sync::Arc;

#[test]
fn an_array_goes_out_and_comes_back_at_the_same_address() {
    each_open_device(|q| {
        let values = table(6, |k| [k as u32, 10 + k as u32]);
        let mut array = Array::<[u32; 2], 2>::zeros(q, "pairs", column_major([2, 3]))?;
        array.host_mut()?.copy_from_slice(&values)?;
        let address = array.as_ptr();
        let tensor: Dlpack = array.into_dlpack()?;
        let described = tensor.validate_export().unwrap();
        assert_eq!((described.shape(), described.strides().unwrap()), (&[2, 3, 2][..], &[2, 4, 1][..]));
        assert_eq!((described.dtype(), Some(described.device())), (DLDataType::U32, q.device().to_dlpack()));
        // SAFETY: the export has waited, and the import owns the tensor.
        let pairs = unsafe { ImportMut::<[u32; 2], 2>::from_dlpack(q, "again", tensor)? };
        assert_eq!(pairs.as_ptr(), address);
        assert_holds(&pairs, &values);

        let mut late = upload(q, "late", &vec![0; lasting(q, 1 << 22, 100)])?;
        increment(q, &mut late)?;
        let consumer = Queue::new(q.device())?;
        // SAFETY: the stream is the consumer's, and the import owns the tensor.
        let late = unsafe {
            let tensor: legacy::Dlpack = late.into_dlpack_on(consumer.foreign(|foreign| Ok(foreign.stream()))?)?;
            Import::<u32, 1>::from_dlpack(&consumer, "late", tensor)?
        };
        assert_filled(&late, 1);
        Ok(())
    });
}

#[test]
fn a_shared_part_is_read_only_and_keeps_its_array() {
    each_open_device(|q| {
        let array = Arc::new(upload(q, "x", &[0, 1, 2, 3, 4])?);
        let share = || array.share_dlpack(|x| x.slice((0..5).rev().step_by(2)));
        // SAFETY: the export has waited, and the array is shared.
        let part = unsafe {
            assert_invalid(
                &error_of(ImportMut::<i32, 1>::from_dlpack(q, "part", share()?)),
                &["\"part\" is read-only"],
            );
            Import::<i32, 1>::from_dlpack(q, "part", share()?)?
        };
        assert_eq!(Arc::strong_count(&array), 2);
        assert_holds(&part, &[4, 2, 0]);
        drop(part);
        assert_eq!(Arc::strong_count(&array), 1);
        Ok(())
    });
}

#[test]
fn what_a_fault_has_damaged_or_no_library_can_reach_is_not_exported() {
    each_late_device(|q| {
        let mut x = upload(q, "x", &[0; 4])?;
        overrun(q, &mut x)?;
        assert_eq!(error_of::<Dlpack>(x.into_dlpack()).kind(), ErrorKind::Fault);
        if q.device().to_dlpack().is_none() {
            assert_invalid(&error_of::<Dlpack>(upload(q, "y", &[0])?.into_dlpack()), &["no other library can reach"]);
        }
        Ok(())
    });
}

#[test]
fn a_tensor_must_be_what_the_import_says() -> Result<()> {
    let q = open("cpu:1")?;
    let tensor = |flags| -> Dlpack {
        let mut values = Box::new([9.0f32, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
        let data = values.as_mut_ptr().cast();
        let mut tensor = Fixed::new([2, 3], [3, 1]).initialize(values).unwrap();
        tensor.set_data(data).set_byte_offset(4).set_dtype(DLDataType::F32).set_device(DLDevice::CPU);
        // SAFETY: the tensor owns its values.
        unsafe {
            tensor.set_flags_unchecked(flags);
            tensor.finish()
        }
    };
    let plain = || tensor(DlpackFlags::empty());
    // SAFETY: each import owns its tensor.
    unsafe {
        assert_holds(&*Import::<[f32; 3], 1>::from_dlpack(&q, "t", plain())?, &[[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]);
        assert_invalid(&error_of(Import::<i32, 2>::from_dlpack(&q, "t", plain())), &["holds float32", "hold int32"]);
        assert_invalid(&error_of(Import::<f32, 1>::from_dlpack(&q, "t", plain())), &["has rank 2", "have rank 1"]);
        assert_invalid(&error_of(Import::<[f32; 2], 1>::from_dlpack(&q, "t", plain())), &["[2, 3]", "end with [2]"]);
        assert_invalid(
            &error_of(Import::<f32, 2>::from_dlpack(&open("check")?, "t", plain())),
            &["on cpu, not on check"],
        );
        let copy = tensor(DlpackFlags::IS_COPIED);
        assert_invalid(&error_of(ImportMut::<f32, 2>::from_dlpack(&q, "t", copy)), &["was copied", "would be lost"]);
    }
    Ok(())
}

#[test]
fn a_borrowed_tensor_may_have_the_wrapped_strides_of_cupy() -> Result<()> {
    let q = open("cpu:1")?;
    let mut values = Box::new([0.0f32, 1.0, 2.0]);
    let data = values.as_mut_ptr().cast();
    let backwards = (4u64.wrapping_neg() / 4) as i64;
    let mut tensor = Fixed::new([3], [backwards]).initialize(values).unwrap();
    tensor.set_data(data).set_byte_offset(8).set_dtype(DLDataType::F32).set_device(DLDevice::CPU);
    // SAFETY: the tensor owns its values, and outlasts both imports.
    unsafe {
        let tensor: Dlpack = tensor.finish();
        ImportMut::<f32, 1>::from_dlpack_ref(&q, "t", &tensor)?.slice_mut(0).fill(5.0)?;
        assert_holds(&*Import::<f32, 1>::from_dlpack_ref(&q, "t", &tensor)?, &[5.0, 1.0, 0.0]);
    }
    Ok(())
}
