//! What can go wrong.

use std::fmt;

use ash::vk;

use crate::model::{Desc, Format, Range, Usage};
use crate::plan::Source;

/// The result of most calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The error of a closure pass or a plan hook.
pub type UserError = Box<dyn std::error::Error + Send + Sync>;

/// Any failure. After each but [`Error::DeviceLost`], the runtime can go on with the next frame.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The graph is wrong. Nothing of it was submitted.
    #[error(transparent)]
    Misuse(Box<Misuse>),
    /// SPIR-V that cannot be used, or shaders that form no pipeline.
    #[error("shader {name:?}: {reason}")]
    Shader {
        /// The shader's name.
        name: String,
        /// What is wrong with it.
        reason: String,
    },
    /// No Vulkan loader, driver or suitable device.
    #[error(
        "no usable Vulkan device: {0}. Install your GPU's Vulkan driver or, to run on the CPU, lavapipe \
         (on Debian and Ubuntu: apt install libvulkan1 mesa-vulkan-drivers)"
    )]
    NoDevice(String),
    /// No device has the name that was asked for.
    #[error("no Vulkan 1.3 device matches {wanted:?}; choose one of: {}", found.join(", "))]
    NoSuchDevice {
        /// The name that was asked for.
        wanted: String,
        /// The names of the usable devices.
        found: Vec<String>,
    },
    /// Validation was asked for, but the layer is missing.
    #[error("the Vulkan validation layer is not installed (on Debian and Ubuntu: apt install vulkan-validationlayers)")]
    NoValidationLayer,
    /// Device or host memory ran out.
    #[error("out of memory for {0}")]
    OutOfMemory(&'static str),
    /// The device is lost; make a new runtime.
    #[error("the Vulkan device was lost")]
    DeviceLost,
    /// Another failure of the driver.
    #[error("Vulkan failed to provide {what}: {result}")]
    Vulkan {
        /// What was asked of it.
        what: &'static str,
        /// Its answer.
        result: vk::Result,
    },
    /// A closure pass failed. Nothing of the frame was submitted.
    #[error("pass {pass} failed: {cause}")]
    Pass {
        /// The pass.
        pass: Place,
        /// What it returned.
        cause: UserError,
    },
    /// The plan hook refused the plan. Nothing of the frame was submitted.
    #[error("the plan was rejected: {0}")]
    Rejected(UserError),
}

/// The message, since this is what `unwrap` and a failed `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error {
    /// The rule that the graph broke, if this is misuse.
    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Error::Misuse(misuse) => Some(&misuse.problem),
            _ => None,
        }
    }

    /// Classifies the result of a Vulkan call that was to provide `what`.
    pub fn from_vulkan(what: &'static str, result: vk::Result) -> Error {
        match result {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => Error::OutOfMemory(what),
            vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost,
            _ => Error::Vulkan { what, result },
        }
    }
}

/// A pass or resource, with the line that declared it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The user's name for it.
    pub name: String,
    /// Where it was declared.
    pub source: Source,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} ({})", self.name, self.source)
    }
}

/// A broken rule, and where.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct Misuse {
    /// The pass that broke it.
    pub pass: Option<Place>,
    /// The resource concerned.
    pub resource: Option<Place>,
    /// The part of it.
    pub range: Option<Range>,
    /// The rule.
    pub problem: Problem,
}

impl fmt::Display for Misuse {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let places = [
            self.pass.as_ref().map(|pass| format!("pass {pass}")),
            self.resource.as_ref().map(|resource| format!("resource {resource}")),
            self.range.map(|range| range.to_string()),
        ];
        let places: Vec<String> = places.into_iter().flatten().collect();
        let colon = if places.is_empty() { "" } else { ": " };
        write!(f, "{}{colon}{}", places.join(", "), self.problem)
    }
}

/// A rule that a graph can break.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Problem {
    #[error("read as {role}, but nothing has written it")]
    ReadBeforeWrite { role: String },
    #[error("used both as {first} and as {second} in one pass; split the pass or the range")]
    Conflict { first: String, second: String },
    #[error("out of range; the view it was taken from lies within {allowed}")]
    OutOfRange { allowed: Range },
    #[error("shader {shader:?} needs parameter `{name}` ({wanted}), which the parameters lack")]
    MissingParameter { shader: String, name: String, wanted: String },
    #[error(
        "shader {shader:?} has no parameter `{name}`; it has {known}. Mark the field #[param(optional)] if that is intended"
    )]
    UnknownParameter { shader: String, name: String, known: String },
    #[error("parameter `{name}` is {given} in Rust, but {wanted} in shader {shader:?}")]
    MistypedParameter { shader: String, name: String, given: String, wanted: String },
    #[error("parameter `{name}` is declared {given}, but is {wanted} in shader {shader:?}")]
    ParameterAccess { shader: String, name: String, given: String, wanted: String },
    #[error("{role} is a handle from another graph or frame, or of a dropped resource")]
    ForeignHandle { role: String },
    #[error("order-only edges form a cycle: {}", passes.iter().map(Place::to_string).collect::<Vec<_>>().join(" -> "))]
    Cycle { passes: Vec<Place> },
    #[error("this attachment is {this}, but the pass's first is {first}")]
    AttachmentMismatch { this: String, first: String },
    #[error("the device cannot use {format:?} for {}", names(*usage))]
    UnsupportedFormat { format: Format, usage: Usage },
    #[error("it was made without the usage {}", names(*usage))]
    MissingUsage { usage: Usage },
    #[error("{desc} is not a valid size: {reason}")]
    BadSize { desc: Desc, reason: String },
    #[error("{what} is {value}, past the limit of {limit}")]
    Limit { what: &'static str, value: u64, limit: u64 },
    #[error("the device lacks {0}")]
    MissingFeature(String),
    #[error("{0}")]
    Invalid(String),
}

fn names(usage: Usage) -> String {
    usage.iter_names().map(|(name, _)| name).collect::<Vec<_>>().join(" and ")
}

impl Problem {
    pub(crate) fn invalid(reason: impl Into<String>) -> Problem {
        Problem::Invalid(reason.into())
    }

    /// Fails with `reason` unless `holds`.
    #[inline]
    pub(crate) fn unless(holds: bool, reason: &'static str) -> Result<(), Problem> {
        if holds { Ok(()) } else { Err(Problem::invalid(reason)) }
    }

    /// Fails if `value` is past `limit`.
    #[inline]
    pub(crate) fn within(what: &'static str, value: impl Into<u64>, limit: impl Into<u64>) -> Result<(), Problem> {
        let (value, limit) = (value.into(), limit.into());
        if value <= limit { Ok(()) } else { Err(Problem::Limit { what, value, limit }) }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Error {
        Error::Misuse(Box::new(Misuse { pass: None, resource: None, range: None, problem }))
    }
}
