//! The values of attributes.

use super::number;
use crate::description::Description;
use crate::element::{FileElement, decode, encode};
use crate::error::Context;
use granum::Result;
use hdf5_metno::types::{FixedAscii, FixedUnicode, TypeDescriptor, VarLenAscii, VarLenUnicode};
use hdf5_metno::{Attribute, H5Type, Location};

/// What an attribute can hold: a [`FileElement`], a `String`, or a `Vec` of either.
pub trait AttributeValue: Convert {}

impl<T: FileElement> AttributeValue for T {}
impl<T: FileElement> AttributeValue for Vec<T> {}
impl AttributeValue for String {}
impl AttributeValue for Vec<String> {}

/// This seals [`AttributeValue`].
pub trait Convert: Sized {
    fn to_value(&self) -> Value;

    fn from_stored(stored: &Stored) -> Result<Self>;
}

/// An attribute that is about to be written.
pub enum Value {
    Numbers { array: Description, bytes: Vec<u8> },
    Texts { shape: Vec<usize>, texts: Vec<String> },
}

impl Value {
    fn numbers<T: FileElement>(shape: &[usize], values: &[T]) -> Value {
        let mut bytes = vec![0; size_of_val(values)];
        encode(values, &mut bytes);
        Value::Numbers { array: Description::of::<T>(shape), bytes }
    }

    pub(super) fn has_nul(&self) -> bool {
        matches!(self, Value::Texts { texts, .. } if texts.iter().any(|text| text.contains('\0')))
    }

    /// Takes the place of any attribute of that name. Text is UTF-8 of variable length, which h5py reads as `str`.
    pub(super) fn write(&self, object: &Location, name: &str) -> hdf5_metno::Result<()> {
        if object.attr_info(name).is_ok() {
            object.delete_attr(name)?;
        }
        match self {
            Value::Numbers { array, bytes } => {
                let builder = object.new_attr_builder().empty_as(&number::descriptor(array.scalar)?);
                let attribute = builder.shape(array.full_shape()).create(name)?;
                number::write(&attribute, array.scalar, None, bytes)
            }
            Value::Texts { shape, texts } => {
                let texts: Result<Vec<VarLenUnicode>, _> = texts.iter().map(|text| text.parse()).collect();
                let texts = texts.map_err(|error| error.to_string())?;
                object.new_attr::<VarLenUnicode>().shape(shape.clone()).create(name)?.write_raw(&texts)
            }
        }
    }
}

/// An attribute in a file.
pub struct Stored<'a> {
    attribute: Attribute,
    shape: Vec<usize>,
    context: &'a Context,
}

impl<'a> Stored<'a> {
    pub(super) fn new(attribute: Attribute, context: &'a Context) -> Result<Self> {
        let damaged = |error| context.damaged(error);
        let space = attribute.space().map_err(damaged)?;
        if space.is_null() {
            return Err(context.invalid("it has no value, as `h5py.Empty` has none; give it one"));
        }
        // Attributes are never compressed, so the file must have room for all of one.
        let shape = space.shape();
        let size = attribute.dtype().map_err(damaged)?.size() as u64;
        let claimed = shape.iter().fold(size, |bytes, &extent| bytes.saturating_mul(extent as u64));
        let file_size = attribute.file().map_err(damaged)?.size();
        if claimed > file_size {
            return Err(context.damaged(format_args!("its header claims {claimed} bytes of the file's {file_size}")));
        }
        Ok(Stored { attribute, shape, context })
    }

    /// All its elements, in row-major order.
    fn numbers<T: FileElement>(&self) -> Result<Vec<T>> {
        let scalar = number::scalar_of(&self.attribute, self.context)?;
        let stored = Description { scalar, shape: self.shape.clone(), components: Vec::new() };
        stored.check_scalar(T::SCALAR, self.context)?;
        let components = T::components();
        if !self.shape.ends_with(&components) {
            let problem = format!("its shape is {:?}, which does not end with {components:?}", self.shape);
            return Err(self.context.invalid(format_args!("{problem}; read it as a `Vec<{scalar}>`")));
        }
        let mut bytes = vec![0; stored.bytes() as usize];
        number::read(&self.attribute, scalar, None, &mut bytes).map_err(|error| self.context.damaged(error))?;
        Ok(decode(&bytes))
    }

    fn texts(&self) -> Result<Vec<String>> {
        use TypeDescriptor as Type;
        // The library converts between fixed lengths, but wants the one in memory as a constant.
        const SHORT: usize = 1 << 8;
        const MEDIUM: usize = 1 << 16;
        const LONG: usize = 1 << 24;
        let dtype = self.attribute.dtype().map_err(|error| self.context.damaged(error))?;
        match dtype.to_descriptor() {
            Ok(Type::VarLenAscii) => self.texts_as(VarLenAscii::as_bytes),
            Ok(Type::VarLenUnicode) => self.texts_as(VarLenUnicode::as_bytes),
            Ok(Type::FixedAscii(..=SHORT)) => self.texts_as(FixedAscii::<SHORT>::as_bytes),
            Ok(Type::FixedAscii(..=MEDIUM)) => self.texts_as(FixedAscii::<MEDIUM>::as_bytes),
            Ok(Type::FixedAscii(..=LONG)) => self.texts_as(FixedAscii::<LONG>::as_bytes),
            Ok(Type::FixedUnicode(..=SHORT)) => self.texts_as(FixedUnicode::<SHORT>::as_bytes),
            Ok(Type::FixedUnicode(..=MEDIUM)) => self.texts_as(FixedUnicode::<MEDIUM>::as_bytes),
            Ok(Type::FixedUnicode(..=LONG)) => self.texts_as(FixedUnicode::<LONG>::as_bytes),
            _ => Err(self.context.invalid(format_args!(
                "the file has {dtype}, not text of up to {LONG} bytes; read it as the type that it has"
            ))),
        }
    }

    /// What a file calls ASCII is often UTF-8, and what it calls UTF-8 may be anything. So the bytes decide.
    fn texts_as<S: H5Type>(&self, as_bytes: fn(&S) -> &[u8]) -> Result<Vec<String>> {
        let texts = self.attribute.read_raw::<S>().map_err(|error| self.context.damaged(error))?;
        let texts: Result<_, _> = texts.iter().map(|text| str::from_utf8(as_bytes(text)).map(String::from)).collect();
        texts.map_err(|error| self.context.invalid(format_args!("the text is not UTF-8 ({error}); save it as that")))
    }

    /// Many writers store one value as an array of length 1.
    fn only<V>(&self, values: Vec<V>) -> Result<V> {
        <[V; 1]>::try_from(values).map(|[value]| value).map_err(|_| {
            self.context.invalid(format_args!("its shape is {:?}, not that of one value; read a `Vec`", self.shape))
        })
    }
}

impl<T: FileElement> Convert for T {
    fn to_value(&self) -> Value {
        Value::numbers(&[], &[*self])
    }

    fn from_stored(stored: &Stored) -> Result<Self> {
        stored.only(stored.numbers()?)
    }
}

impl<T: FileElement> Convert for Vec<T> {
    fn to_value(&self) -> Value {
        Value::numbers(&[self.len()], self)
    }

    fn from_stored(stored: &Stored) -> Result<Self> {
        stored.numbers()
    }
}

impl Convert for String {
    fn to_value(&self) -> Value {
        Value::Texts { shape: Vec::new(), texts: vec![self.clone()] }
    }

    fn from_stored(stored: &Stored) -> Result<Self> {
        stored.only(stored.texts()?)
    }
}

impl Convert for Vec<String> {
    fn to_value(&self) -> Value {
        Value::Texts { shape: vec![self.len()], texts: self.clone() }
    }

    fn from_stored(stored: &Stored) -> Result<Self> {
        stored.texts()
    }
}
