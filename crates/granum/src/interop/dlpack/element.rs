//! The types and the devices that DLPack names.

use crate::device::{Api, Device, Kind};
use crate::error::{Error, Result};
use crate::language::Element;
use crate::language::nesting::Nesting;
use dlpark::TensorRef;
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType};

/// An element that DLPack can describe: a number, `bool`, and with their features `f16`, `bf16` or a complex float; or
/// an array `[T; K]` of such elements, which is one more axis of the tensor.
#[diagnostic::on_unimplemented(
    message = "DLPack has no type for `{Self}`",
    note = "it has numbers, `bool`, and arrays `[T; K]` of them; pass each field of a struct as an array of its own"
)]
pub trait DlpackElement: Element<Leaf: Typed> {
    /// Fails unless the tensor holds such elements along `rank` axes. The error names what it has, and what it needs.
    fn check_tensor(label: &str, tensor: &TensorRef, rank: usize) -> Result<()> {
        let shape = tensor.shape();
        let inner = inner_shape::<Self>();
        let needed = rank + inner.len();
        let problem = if !tensor.dtype().matches(Self::Leaf::DATA_TYPE) {
            format!("holds {}, and must hold {}; convert it", name(tensor.dtype()), name(Self::Leaf::DATA_TYPE))
        } else if shape.len() != needed {
            format!("has rank {} with the shape {shape:?}, and must have rank {needed}; reshape it", shape.len())
        } else if shape[rank..] != inner {
            format!("has the shape {shape:?}, which must end with {inner:?}; reshape or transpose it")
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("{label:?} {problem}")))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element<Leaf: Typed>> DlpackElement for T {}

pub trait Typed {
    const DATA_TYPE: DLDataType;
}

macro_rules! typed {
    ($($code:ident: $($ty:ty),*;)*) => {$($(
        impl Typed for $ty {
            const DATA_TYPE: DLDataType = DLDataType::scalar(DLDataTypeCode::$code, 8 * size_of::<$ty>() as u8);
        }
    )*)*};
}

typed! {
    BOOL: bool;
    INT: i8, i16, i32, i64, isize;
    UINT: u8, u16, u32, u64, usize;
    FLOAT: f32, f64;
}
#[cfg(feature = "half-2")]
typed! {
    FLOAT: half::f16;
    BFLOAT: half::bf16;
}
#[cfg(feature = "num-complex-0_4")]
typed! {
    COMPLEX: num_complex::Complex<f32>, num_complex::Complex<f64>;
}

/// The extents of the axes within an element.
pub(super) fn inner_shape<T: Element>() -> Vec<i64> {
    (0..T::Depth::LEVELS).map(|level| T::level_len(level) as i64).collect()
}

/// As NumPy and PyTorch call the type.
fn name(DLDataType { code, bits, lanes }: DLDataType) -> String {
    let scalar = match code {
        DLDataTypeCode::BOOL => "bool".into(),
        DLDataTypeCode::INT => format!("int{bits}"),
        DLDataTypeCode::UINT => format!("uint{bits}"),
        DLDataTypeCode::FLOAT => format!("float{bits}"),
        DLDataTypeCode::BFLOAT => format!("bfloat{bits}"),
        DLDataTypeCode::COMPLEX => format!("complex{bits}"),
        DLDataTypeCode(code) => format!("DLPack's type {code} of {bits} bits"),
    };
    if lanes == 1 { scalar } else { format!("vectors of {lanes} × {scalar}") }
}

/// These need the feature `dlpark-0_10`.
impl Device {
    /// The device that works in this memory. For the host's, pinned or not, that is `cpu`.
    ///
    /// # Errors
    /// If it is no memory of the host, of CUDA or of HIP, or if that GPU is unavailable.
    pub fn from_dlpack(DLDevice { device_type, device_id }: DLDevice) -> Result<Device> {
        match device_type {
            DLDeviceType::CPU | DLDeviceType::CUDAHOST | DLDeviceType::ROCMHOST => Ok(Device(Kind::Cpu(None))),
            DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => format!("cuda:{device_id}").parse(),
            DLDeviceType::ROCM => format!("hip:{device_id}").parse(),
            DLDeviceType(number) => Err(Error::invalid(format!(
                "Granum cannot reach the memory of DLPack's device type {number}; move the array to the CPU, CUDA or ROCm"
            ))),
        }
    }

    /// DLPack's name for the device's memory. That of OpenCL and `check` has none, because no other library can reach
    /// it.
    pub fn to_dlpack(&self) -> Option<DLDevice> {
        let card = |device_type, number| DLDevice { device_type, device_id: number as i32 };
        match self.0 {
            Kind::Cpu(_) | Kind::Serial => Some(DLDevice::CPU),
            Kind::Card(Api::Cuda, number) => Some(card(DLDeviceType::CUDA, number)),
            Kind::Card(Api::Hip, number) => Some(card(DLDeviceType::ROCM, number)),
            Kind::Card(Api::OpenCl, _) | Kind::Check(_) => None,
        }
    }
}
