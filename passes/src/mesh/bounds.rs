//! Axis-aligned boxes.

use glam::{DAffine3, DMat3, DVec3};

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The lowest corner.
    pub min: DVec3,
    /// The highest corner.
    pub max: DVec3,
}

impl Bounds {
    pub(crate) const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };

    pub(crate) fn point(point: DVec3) -> Self {
        Self { min: point, max: point }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.min.x > self.max.x
    }

    /// The middle.
    pub fn center(&self) -> DVec3 {
        0.5 * (self.min + self.max)
    }

    /// Half the size.
    pub fn extent(&self) -> DVec3 {
        0.5 * (self.max - self.min)
    }

    /// The radius of the sphere through the corners.
    pub fn radius(&self) -> f64 {
        self.extent().length()
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub(crate) fn grown(self, margin: DVec3) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    pub(crate) fn transformed(self, transform: &DAffine3) -> Self {
        if self.is_empty() {
            return self;
        }
        let extent = DMat3::abs(&transform.matrix3) * self.extent();
        Self::point(transform.transform_point3(self.center())).grown(extent)
    }
}

impl FromIterator<Bounds> for Bounds {
    fn from_iter<I: IntoIterator<Item = Self>>(boxes: I) -> Self {
        boxes.into_iter().fold(Self::EMPTY, Self::union)
    }
}
