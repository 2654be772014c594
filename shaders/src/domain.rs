//! Typed permutation domains: their dimensions, and the policies that a dimension can choose among.

use heck::{ToShoutySnakeCase, ToSnakeCase};

use crate::Defines;

/// The answer of a *should compile* hook: yes, or why not.
pub type Verdict = Result<(), &'static str>;

/// A reusable pair of hooks. Attach policies to the variants of an [`options!`](crate::options) enum, and every shader
/// whose domain holds that enum is compiled with each of them.
///
/// Both hooks see the defines of the material, the vertex factory and the permutation's fields.
#[derive(Debug)]
pub struct Policy {
    /// Shown when the policy filters a permutation out.
    pub name: &'static str,
    /// Should this permutation be compiled?
    pub should_compile: fn(&Defines) -> Verdict,
    /// Adds the policy's defines.
    pub defines: fn(&mut Defines),
}

/// A finite set of values, numbered from zero. Write one with [`domain!`](crate::domain); `()` has one value.
pub trait Domain: Copy + 'static {
    /// The number of values.
    const COUNT: usize;
    /// The number of this value.
    fn index(self) -> usize;
    /// The value numbered `index`, which is less than [`Self::COUNT`].
    fn from_index(index: usize) -> Self;
    /// Calls [`Permutation::add`] for each field.
    fn describe(self, permutation: &mut Permutation);
    /// Every value, in order.
    fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self::from_index)
    }
}

impl Domain for () {
    const COUNT: usize = 1;
    fn index(self) -> usize {
        0
    }
    fn from_index(_: usize) {}
    fn describe(self, _: &mut Permutation) {}
}

/// A field of a [`Domain`]: `bool`, [`Int`], or an [`options!`](crate::options) enum.
pub trait Dimension: Copy + 'static {
    /// The number of values.
    const COUNT: usize;
    /// The names of the values, for an enum.
    const VARIANTS: &'static [&'static str] = &[];
    /// The number of this value.
    fn index(self) -> usize;
    /// The value numbered `index`, which is less than [`Self::COUNT`].
    fn from_index(index: usize) -> Self;
    /// What the field's macro is defined as.
    fn value(self) -> i64 {
        self.index() as i64
    }
    /// The policy that this value stands for.
    fn policy(self) -> Option<&'static Policy> {
        None
    }
}

impl Dimension for bool {
    const COUNT: usize = 2;
    fn index(self) -> usize {
        self.into()
    }
    fn from_index(index: usize) -> Self {
        index != 0
    }
}

/// An integer from `MIN` to `MAX`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Int<const MIN: i32, const MAX: i32>(i32);

impl<const MIN: i32, const MAX: i32> Int<MIN, MAX> {
    /// `value`, if it is in range.
    pub const fn new(value: i32) -> Option<Self> {
        if MIN <= value && value <= MAX { Some(Self(value)) } else { None }
    }

    /// The integer.
    pub const fn get(self) -> i32 {
        self.0
    }
}

impl<const MIN: i32, const MAX: i32> Dimension for Int<MIN, MAX> {
    const COUNT: usize = {
        assert!(MIN <= MAX, "the range is empty");
        (MAX - MIN) as usize + 1
    };
    fn index(self) -> usize {
        (self.0 - MIN) as usize
    }
    fn from_index(index: usize) -> Self {
        Self(MIN + index as i32)
    }
    fn value(self) -> i64 {
        self.0.into()
    }
}

/// A point of a domain with its type erased: a name, defines and policies.
#[derive(Debug)]
pub struct Permutation {
    fields: Vec<String>,
    pub(crate) defines: Defines,
    pub(crate) policies: Vec<&'static Policy>,
}

impl Permutation {
    pub(crate) fn new(point: impl Domain, defines: Defines) -> Self {
        let mut permutation = Self { fields: Vec::new(), defines, policies: Vec::new() };
        point.describe(&mut permutation);
        permutation
    }

    /// Adds the field `name`. It defines `NAME`, and for an enum also `NAME_VARIANT` as 0 or 1 for each variant.
    pub fn add<D: Dimension>(&mut self, name: &str, value: D) {
        let name = name.trim_start_matches("r#");
        let define = name.to_uppercase();
        for (index, variant) in D::VARIANTS.iter().enumerate() {
            self.defines.set(format!("{define}_{}", variant.to_shouty_snake_case()), index == value.index());
        }
        self.defines.set(define, value.value());
        self.fields.push(match D::VARIANTS.get(value.index()) {
            Some(variant) => format!("{name}={}", variant.to_snake_case()),
            None => format!("{name}={}", value.value()),
        });
        self.policies.extend(value.policy());
    }

    /// Such as `texel=half,sun=1`.
    pub(crate) fn name(&self) -> String {
        if self.fields.is_empty() { "default".into() } else { self.fields.join(",") }
    }
}

/// Declares an enum that can be a field of a [`domain!`](crate::domain). A variant may name a [`Policy`].
///
/// ```
/// use rdg_shaders::{Policy, options};
///
/// static BAKED: Policy = Policy {
///     name: "baked light map",
///     should_compile: |d| if d.flag("USAGE_STATIC_LIGHTING") { Ok(()) } else { Err("no static lighting") },
///     defines: |d| d.set("LIGHT_MAP_TEXTURES", 2),
/// };
/// options! { pub enum LightMap { None, Baked => &BAKED } }
/// ```
#[macro_export]
macro_rules! options {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident $(=> $policy:expr)?),+ $(,)?
    }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $(#[$meta])*
        $vis enum $name { $($(#[$variant_meta])* $variant),+ }

        impl $crate::Dimension for $name {
            const COUNT: usize = <Self as $crate::Dimension>::VARIANTS.len();
            const VARIANTS: &'static [&'static str] = &[$(stringify!($variant)),+];
            fn index(self) -> usize {
                self as usize
            }
            fn from_index(index: usize) -> Self {
                [$(Self::$variant),+][index]
            }
            fn policy(self) -> Option<&'static $crate::Policy> {
                match self {
                    $(Self::$variant => None$(.or(Some($policy)))?),+
                }
            }
        }
    };
}

/// Declares a struct of [`Dimension`]s as a [`Domain`].
///
/// ```
/// use rdg_shaders::{Domain, Int, Quality, domain};
///
/// domain! { pub struct Blur { pub vertical: bool, pub radius: Int<1, 4>, pub quality: Quality } }
/// assert_eq!(Blur::COUNT, 2 * 4 * 3);
/// ```
#[macro_export]
macro_rules! domain {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty),+ $(,)?
    }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $(#[$meta])*
        $vis struct $name { $($(#[$field_meta])* $field_vis $field: $type),+ }

        impl $crate::Domain for $name {
            const COUNT: usize = 1 $(* <$type as $crate::Dimension>::COUNT)+;
            fn index(self) -> usize {
                let mut index = 0;
                $(index = index * <$type as $crate::Dimension>::COUNT + $crate::Dimension::index(self.$field);)+
                index
            }
            fn from_index(index: usize) -> Self {
                let mut stride = <Self as $crate::Domain>::COUNT;
                Self {$($field: {
                    let count = <$type as $crate::Dimension>::COUNT;
                    stride /= count;
                    $crate::Dimension::from_index(index / stride % count)
                }),+}
            }
            fn describe(self, permutation: &mut $crate::Permutation) {
                $(permutation.add(stringify!($field), self.$field);)+
            }
        }
    };
}

options! {
    /// How much a shader may spend on looks.
    #[derive(Default, PartialOrd, Ord)]
    pub enum Quality {
        /// The cheapest.
        Low,
        /// In between.
        Medium,
        /// The best.
        #[default]
        High,
    }
}

options! {
    /// The kind of renderer that a shader is for.
    #[derive(Default, PartialOrd, Ord)]
    pub enum FeatureLevel {
        /// Mobile-style forward shading.
        Forward,
        /// Desktop deferred shading.
        #[default]
        Deferred,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    domain! { struct Mixed { sun: bool, bias: Int<-1, 2>, feature_level: FeatureLevel, quality: Quality } }

    #[test]
    fn numbering_is_one_to_one() {
        assert_eq!(Mixed::all().collect::<HashSet<_>>().len(), 2 * 4 * 2 * 3);
        assert!(Mixed::all().map(Domain::index).eq(0..Mixed::COUNT));
        assert_eq!(Int::<-1, 2>::new(3), None);
    }

    #[test]
    fn fields_become_a_name_and_defines() {
        let point = Mixed { sun: true, bias: Int(-1), feature_level: FeatureLevel::Forward, quality: Quality::High };
        let permutation = Permutation::new(point, Defines::default());
        assert_eq!(permutation.name(), "sun=1,bias=-1,feature_level=forward,quality=high");
        let defines: Vec<_> = permutation.defines.iter().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(
            defines.join(" "),
            "BIAS=-1 FEATURE_LEVEL=0 FEATURE_LEVEL_DEFERRED=0 FEATURE_LEVEL_FORWARD=1 \
             QUALITY=2 QUALITY_HIGH=1 QUALITY_LOW=0 QUALITY_MEDIUM=0 SUN=1"
        );
    }
}
