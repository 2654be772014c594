//! Shader parameters: one declaration is both the binding and the dependency.

use bytemuck::Pod;

use super::{Buffer, Declaration, Field, Marks, Resource, Sampler, Scalar, Shape, Slot, Texture};

/// Something to pass to a shader. Derive it with [`Params`](macro@crate::Params) or [`Value`](macro@crate::Value).
///
/// It is also implemented for numbers, glam's vectors and matrices, arrays, references, and tuples of parameters.
///
/// # Safety
/// [`declare`](Self::declare) declares exactly what [`SHAPE`](Self::SHAPE) lists, and the fields of a struct lie within
/// its size. The graph binds and synchronises by the shape, and does not compare the two in each frame.
///
/// ```compile_fail,E0200
/// struct Short;
/// impl rdg::Params for Short {
///     const SHAPE: &'static rdg::shape::Shape = <f32 as rdg::Params>::SHAPE;
///     fn declare(&self, _: &mut rdg::shape::ParamWriter) {}
/// }
/// ```
pub unsafe trait Params {
    /// The type, as the shader must see it.
    const SHAPE: &'static Shape;

    /// Declares the resources and values, in the order of [`Self::SHAPE`].
    fn declare(&self, out: &mut ParamWriter);
}

/// Where [`Params`] declare themselves.
pub struct ParamWriter<'a>(pub(crate) &'a mut Declaration);

impl ParamWriter<'_> {
    /// Declares plain bytes.
    #[inline]
    pub fn value<T: Pod>(&mut self, value: &T) {
        self.0.values.extend_from_slice(bytemuck::bytes_of(value));
    }
}

/// A texture that a shader samples or fetches from: `sampler2D` and its kin, or a bare `texture2D`.
#[derive(Clone, Copy, Debug)]
pub struct Sampled(Resource);

/// A buffer bound as a uniform block.
#[derive(Clone, Copy, Debug)]
pub struct Uniform(Resource);

/// A `readonly` storage image or buffer, an acceleration structure, or a read-only attachment.
#[derive(Clone, Copy, Debug)]
pub struct Read<T>(pub(crate) T);

/// A storage image or buffer whose earlier contents the shader does not need.
#[derive(Clone, Copy, Debug)]
pub struct Write<T>(pub(crate) T);

/// A storage image or buffer that a shader updates.
#[derive(Clone, Copy, Debug)]
pub struct ReadWrite<T>(pub(crate) T);

/// A buffer passed as a reference in a uniform block. The graph tracks it like any other.
#[derive(Clone, Copy, Debug)]
pub struct Address(Resource);

impl Texture {
    /// For sampling.
    #[inline]
    pub fn sampled(mut self, sampler: Sampler) -> Sampled {
        self.view.words.set_sampler(sampler.pack());
        Sampled(self.view)
    }
}

impl Buffer {
    /// As a uniform block.
    #[inline]
    pub fn uniform(self) -> Uniform {
        Uniform(self.0)
    }
}

macro_rules! storage {
    ($($handle:ident.$view:tt, $texture:literal;)*) => {$(
        impl $handle {
            /// For reading only.
            #[inline]
            pub fn read(mut self) -> Read<$handle> {
                self.$view.words.mark(Marks::READS);
                Read(self)
            }

            /// For writing some or all of the view. What the pass leaves alone survives.
            #[inline]
            pub fn write(mut self) -> Write<$handle> {
                self.$view.words.mark(Marks::WRITES);
                Write(self)
            }

            /// For writing all of the view. Earlier contents are discarded, and their writers may be culled.
            #[inline]
            pub fn overwrite(mut self) -> Write<$handle> {
                self.$view.words.mark(Marks::DISCARDS);
                self.write()
            }

            /// For reading and writing.
            #[inline]
            pub fn read_write(self) -> ReadWrite<$handle> {
                ReadWrite(self.read().0.write().0)
            }
        }

        resources! {
            Read<$handle> => Slot::Storage { texture: $texture, reads: true, writes: false };
            Write<$handle> => Slot::Storage { texture: $texture, reads: false, writes: true };
            ReadWrite<$handle> => Slot::Storage { texture: $texture, reads: true, writes: true };
        }
    )*};
}

macro_rules! resources {
    ($($param:ty => $slot:expr;)*) => {$(
        // SAFETY: one slot, one binding.
        unsafe impl Params for $param {
            const SHAPE: &'static Shape = &Shape::Slot($slot);

            #[inline(always)]
            fn declare(&self, out: &mut ParamWriter) {
                out.0.bind(self.0.into());
            }
        }
    )*};
}

macro_rules! addresses {
    ($($access:ident),*) => {$(
        impl $access<Buffer> {
            /// By address, with this access.
            pub fn address(self) -> Address {
                Address(self.0.into())
            }
        }
    )*};
}

macro_rules! numbers {
    ($($param:ty => $scalar:ident, $rows:literal, $columns:literal;)*) => {$(
        // SAFETY: each of these types is its numbers, with no padding.
        unsafe impl Params for $param {
            const SHAPE: &'static Shape = &Shape::Numbers(Scalar::$scalar, $rows, $columns);

            #[inline(always)]
            fn declare(&self, out: &mut ParamWriter) {
                out.value(self);
            }
        }
    )*};
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        // SAFETY: the parts are declared in order, and each keeps its own contract.
        unsafe impl<$($part: Params),*> Params for ($($part,)*) {
            const SHAPE: &'static Shape =
                &Shape::Group(&[$(Field { name: "", offset: 0, optional: false, shape: $part::SHAPE }),*]);

            #[inline(always)]
            fn declare(&self, _out: &mut ParamWriter) {
                $(self.$index.declare(_out);)*
            }
        }
    )*};
}

storage! {
    Texture.view, true;
    Buffer.0, false;
}

resources! {
    Sampled => Slot::Sampled;
    Uniform => Slot::Uniform;
    Address => Slot::Address;
}

addresses!(Read, Write, ReadWrite);

numbers! {
    f32 => F32, 1, 1;
    i32 => I32, 1, 1;
    u32 => U32, 1, 1;
    u64 => U64, 1, 1;
    glam::Vec2 => F32, 2, 1;
    glam::Vec3 => F32, 3, 1;
    glam::Vec4 => F32, 4, 1;
    glam::IVec2 => I32, 2, 1;
    glam::IVec3 => I32, 3, 1;
    glam::IVec4 => I32, 4, 1;
    glam::UVec2 => U32, 2, 1;
    glam::UVec3 => U32, 3, 1;
    glam::UVec4 => U32, 4, 1;
    glam::Mat3 => F32, 3, 3;
    glam::Mat4 => F32, 4, 4;
}

tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

// SAFETY: it is declared as a `u32`.
unsafe impl Params for bool {
    const SHAPE: &'static Shape = u32::SHAPE;

    #[inline]
    fn declare(&self, out: &mut ParamWriter) {
        out.value(&u32::from(*self));
    }
}

// SAFETY: one slot, one binding.
unsafe impl Params for Sampler {
    const SHAPE: &'static Shape = &Shape::Slot(Slot::Sampler);

    #[inline]
    fn declare(&self, out: &mut ParamWriter) {
        out.0.bindings.push(super::Binding { sampler: self.pack(), ..super::Binding::NONE });
    }
}

// SAFETY: each element keeps its own contract.
unsafe impl<T: Params, const N: usize> Params for [T; N] {
    const SHAPE: &'static Shape = &Shape::Array(T::SHAPE, N as u32);

    #[inline]
    fn declare(&self, out: &mut ParamWriter) {
        self.iter().for_each(|element| element.declare(out));
    }
}

/// Parameters that a shader may lack. `None` is for shaders that do: binding its resources is an error.
// SAFETY: `None` declares as much as `Some` would, and nothing that can be bound.
unsafe impl<T: Params> Params for Option<T> {
    const SHAPE: &'static Shape = &Shape::Group(&[Field { name: "", offset: 0, optional: true, shape: T::SHAPE }]);

    #[inline]
    fn declare(&self, out: &mut ParamWriter) {
        let Some(params) = self else {
            let (resources, bytes) = T::SHAPE.footprint();
            out.0.bindings.extend(std::iter::repeat_n(super::Binding::NONE, resources as usize));
            return out.0.values.extend(std::iter::repeat_n(0, bytes as usize));
        };
        params.declare(out);
    }
}

// SAFETY: it declares what `T` does.
unsafe impl<T: Params> Params for &T {
    const SHAPE: &'static Shape = T::SHAPE;

    #[inline]
    fn declare(&self, out: &mut ParamWriter) {
        T::declare(self, out);
    }
}
