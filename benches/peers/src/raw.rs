//! What is done to every contender alike, through the Vulkan handles under it.

use std::time::Duration;

use anyhow::{Context, Result};
use ash::vk;

/// A device that its library owns. Everything here runs on one thread, so its queues need no lock.
#[derive(Clone)]
pub struct RawDevice {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub queue: vk::Queue,
    pub family: u32,
}

/// The physical devices and their names, discrete GPUs first.
pub fn physical_devices(instance: &ash::Instance) -> Result<Vec<(vk::PhysicalDevice, String)>> {
    // SAFETY: The instance is alive, and the handles are its own.
    let mut devices: Vec<_> = unsafe {
        let with_properties = |physical| (physical, instance.get_physical_device_properties(physical));
        instance.enumerate_physical_devices()?.into_iter().map(with_properties).collect()
    };
    devices.sort_by_key(|(_, properties)| match properties.device_type {
        vk::PhysicalDeviceType::DISCRETE_GPU => 0,
        vk::PhysicalDeviceType::CPU => 2,
        _ => 1,
    });
    devices.iter().map(|(physical, about)| Ok((*physical, about.device_name_as_c_str()?.to_str()?.into()))).collect()
}

pub fn create_instance() -> Result<(ash::Entry, ash::Instance)> {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    // SAFETY: The system's loader is trusted, and the description is complete.
    unsafe {
        let entry = ash::Entry::load()?;
        let instance =
            entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
        Ok((entry, instance))
    }
}

/// The whole name of the best device whose name contains `wanted`.
pub fn device_name(wanted: &str) -> Result<String> {
    let (_entry, instance) = create_instance()?;
    let devices = physical_devices(&instance);
    // SAFETY: Nothing was made from it.
    unsafe { instance.destroy_instance(None) };
    let mut names = devices?.into_iter().map(|(_, name)| name);
    names.find(|name| name.contains(wanted)).with_context(|| format!("no Vulkan device is named like `{wanted}`"))
}

impl RawDevice {
    fn properties(&self) -> vk::PhysicalDeviceProperties {
        // SAFETY: The handle is the instance's own.
        unsafe { self.instance.get_physical_device_properties(self.physical) }
    }

    pub fn is_software(&self) -> bool {
        self.properties().device_type == vk::PhysicalDeviceType::CPU
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: No other thread uses the queues.
        Ok(unsafe { self.device.device_wait_idle() }?)
    }

    /// The device's time for what `submit` submits. The queue is held shut until that is all there, so that the host's
    /// speed plays no part.
    pub fn time(&self, submit: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let device = &self.device;
        // SAFETY: Every object is made here, used on this thread, and destroyed once the device is idle. Each library
        // enables timeline semaphores.
        unsafe {
            let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let gate = [device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut timeline), None)?];
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
            let queries = device.create_query_pool(&info, None)?;
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.family);
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(2);
            let stamps = device.allocate_command_buffers(&info)?;
            for (query, &commands) in (0..).zip(&stamps) {
                device.begin_command_buffer(commands, &Default::default())?;
                device.cmd_reset_query_pool(commands, queries, query, 1);
                device.cmd_write_timestamp(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, queries, query);
                device.end_command_buffer(commands)?;
            }

            let mut value = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[1]);
            let start = vk::SubmitInfo::default()
                .wait_semaphores(&gate)
                .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
                .command_buffers(&stamps[..1])
                .push_next(&mut value);
            device.queue_submit(self.queue, &[start], vk::Fence::null())?;
            let submitted = submit();
            let end = vk::SubmitInfo::default().command_buffers(&stamps[1..]);
            device.queue_submit(self.queue, &[end], vk::Fence::null())?;
            device.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(gate[0]).value(1))?;
            self.wait()?;

            let mut ticks = [0u64; 2];
            device.get_query_pool_results(queries, 0, &mut ticks, vk::QueryResultFlags::TYPE_64)?;
            device.destroy_command_pool(pool, None);
            device.destroy_query_pool(queries, None);
            device.destroy_semaphore(gate[0], None);
            let period = self.properties().limits.timestamp_period;
            submitted.map(|()| Duration::from_secs_f64((ticks[1] - ticks[0]) as f64 * f64::from(period) * 1e-9))
        }
    }
}
