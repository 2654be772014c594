//! What one frame in flight has to itself: mapped memory, timestamps, recordings, and a hold on all that it uses.

use std::any::Any;
use std::sync::{Arc, OnceLock, Weak};

use ash::vk;
use gpu_allocator::MemoryLocation;

use super::object::Owned;
use super::replay::Recordings;
use super::resource::Buffer;
use super::scene::Physical;
use super::{Backing, Device};
use crate::error::Result;
use crate::model::Usage;
use crate::plan::PassTime;

/// Where the bytes of a read-back go if its slot is needed before they are read.
pub(crate) type Delivery = Arc<OnceLock<Vec<u8>>>;

/// A mapped buffer that grows on demand, and shrinks after it has long been too large.
#[derive(Default)]
pub(super) struct Mapped {
    pub buffer: Option<Buffer>,
    size: u64,
    oversized_for: u32,
}

impl Mapped {
    /// Returns whether the buffer is a new one.
    #[inline]
    fn reserve(&mut self, device: &Device, bytes: u64, location: MemoryLocation, usage: Usage) -> Result<bool> {
        self.oversized_for = if self.size > (1 << 20).max(4 * bytes) { self.oversized_for + 1 } else { 0 };
        if bytes <= self.size && self.oversized_for < 64 {
            return Ok(false);
        }
        *self = Mapped::default();
        let size = bytes + (bytes / 2).clamp(4096, 4 << 20);
        (self.buffer, self.size) = (Some(device.buffer_in(location, size, usage, true)?), size);
        Ok(true)
    }

    #[inline]
    pub fn raw(&self) -> vk::Buffer {
        self.buffer.as_ref().map_or(vk::Buffer::null(), |buffer| buffer.raw)
    }

    #[inline]
    pub fn bytes(&mut self) -> &mut [u8] {
        self.buffer.as_mut().map_or(&mut [], Buffer::mapped)
    }
}

#[derive(Default)]
pub(super) struct Slot {
    /// The value of the graphics timeline at which its frame has finished.
    pub done: u64,
    /// Alive while the host has its commands and has not reported on them.
    pub token: Weak<()>,
    /// Whether the host was given its commands and has not said that it submitted them.
    pub lent: bool,
    pub recordings: Recordings,
    pub upload: Mapped,
    pub download: Mapped,
    pub readbacks: Vec<(Delivery, std::ops::Range<usize>)>,
    queries: Option<(Owned<vk::QueryPool>, u32)>,
    /// The passes that were timed, with no times yet.
    pub timed: Vec<PassTime>,
    pub physical: Option<Arc<Physical>>,
    pub imports: Vec<(u64, Arc<Backing>)>,
    /// What users dropped while the frame was in flight.
    pub retired: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Slot {
    /// Lets go of what its frame, which has finished or will never run, was using.
    #[inline]
    pub fn release(&mut self) {
        self.physical = None;
        self.imports.clear();
        self.retired.clear();
    }

    /// Copies out the read-backs that are still wanted. Its frame has finished.
    #[inline]
    pub fn deliver(&mut self) {
        for (delivery, bytes) in self.readbacks.drain(..).filter(|(delivery, _)| Arc::strong_count(delivery) > 1) {
            delivery.get_or_init(|| self.download.bytes()[bytes].to_vec());
        }
    }

    /// Makes room for a frame. Recordings that refer to a buffer or pool that is replaced are let go.
    #[inline]
    pub fn reserve(&mut self, device: &Device, upload: u64, download: u64, queries: u32) -> Result<()> {
        let grown = self.grow(device, upload, download, queries);
        if !matches!(grown, Ok(false)) {
            self.recordings.retain(|_| false);
        }
        grown.map(drop)
    }

    #[inline]
    fn grow(&mut self, device: &Device, upload: u64, download: u64, queries: u32) -> Result<bool> {
        let mut grown =
            self.upload.reserve(device, upload, MemoryLocation::CpuToGpu, Usage::UNIFORM | Usage::COPY_SRC)?;
        grown |= self.download.reserve(device, download, MemoryLocation::GpuToCpu, Usage::COPY_DST)?;
        if queries > 0 {
            if self.queries.as_ref().is_none_or(|pool| pool.1 < queries) {
                let info =
                    vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2 * queries);
                // SAFETY: the count is not zero.
                self.queries = Some((device.own(unsafe { device.raw().create_query_pool(&info, None) })?, 2 * queries));
                grown = true;
            }
            // SAFETY: the slot's last frame has finished, and the pool has this many.
            unsafe { device.raw().reset_query_pool(self.query_pool(), 0, queries) };
        }
        Ok(grown)
    }

    pub fn query_pool(&self) -> vk::QueryPool {
        self.queries.as_ref().map_or(vk::QueryPool::null(), |pool| pool.0.raw)
    }

    /// The times of its frame, which has finished, if that was timed and they have not been taken.
    pub fn take_times(&mut self, device: &Device) -> Option<Vec<PassTime>> {
        let (mut times, details) = (std::mem::take(&mut self.timed), &device.0.details);
        times.retain(|time| details.timestamp_bits[time.queue as usize] > 0);
        // Each value is followed by whether it is there; those of culled passes are not.
        let mut ticks = vec![[0u64; 2]; 2 * (times.iter().map(|time| time.pass).max()? + 1)];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY;
        // SAFETY: these queries were reset, and the call does not wait.
        let result = unsafe { device.raw().get_query_pool_results(self.query_pool(), 0, &mut ticks, flags) };
        result.or_else(|error| if error == vk::Result::NOT_READY { Ok(()) } else { Err(()) }).ok()?;
        let origin = times.iter().map(|time| ticks[2 * time.pass][0]).min()?;
        for time in &mut times {
            let mask = u64::MAX >> (64 - details.timestamp_bits[time.queue as usize]);
            let at = |end: usize| {
                (ticks[2 * time.pass + end][0].wrapping_sub(origin) & mask) as f64
                    * f64::from(details.limits.timestamp_period)
            };
            (time.start_ns, time.end_ns) = (at(0), at(1));
        }
        Some(times)
    }
}
