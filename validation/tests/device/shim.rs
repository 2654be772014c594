//! A runtime whose Vulkan calls pass through this module, which can fail them or leave them out.

use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rdg::ash::{self, vk};
use rdg::{Config, Features, Host, Queue, Runtime};
use rdg_validation::TestRuntime;

/// What goes wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    None,
    /// After this many calls that can run out of memory, one does.
    OutOfMemory(u32),
    /// After this many submissions and waits, the device is lost for good.
    Lost(u32),
    /// After this many barrier calls, one is left out.
    NoBarrier(u32),
}

struct Shared {
    /// A passing trouble becomes none when it strikes.
    trouble: Trouble,
    victim: &'static str,
    real: Option<ash::Device>,
}

/// The runtime calls Vulkan from several threads, so this is global, and one test at a time has a [`Shim`].
static SHARED: Mutex<Shared> = Mutex::new(Shared { trouble: Trouble::None, victim: "", real: None });
static TURN: Mutex<()> = Mutex::new(());

fn shared() -> MutexGuard<'static, Shared> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn real() -> ash::Device {
    shared().real.clone().expect("a shim is alive")
}

/// Counts a call against the trouble, if that is of this `kind`, and says whether the call is the one.
fn strikes(kind: fn(u32) -> Trouble, call: &'static str) -> bool {
    let Shared { trouble, victim, .. } = &mut *shared();
    match *trouble {
        Trouble::OutOfMemory(left) | Trouble::Lost(left) | Trouble::NoBarrier(left) if *trouble == kind(left) => {
            match left.checked_sub(1) {
                Some(left) => *trouble = kind(left),
                None if *trouble == Trouble::Lost(0) => {}
                None => (*trouble, *victim) = (Trouble::None, call),
            }
            left == 0
        }
        _ => false,
    }
}

/// Replaces each function of a table by one that first asks `$check` for an error.
macro_rules! intercept {
    ($table:ident from $version:ident, $check:ident: $($call:ident($($argument:ident: $type:ty),*);)*) => {$({
        unsafe extern "system" fn $call($($argument: $type),*) -> vk::Result {
            // SAFETY: the arguments are passed on as they came.
            $check(stringify!($call)).unwrap_or_else(|| unsafe { (real().$version().$call)($($argument),*) })
        }
        $table.$call = $call;
    })*};
}

macro_rules! intercept_creation {
    ($table:ident from $version:ident: $($call:ident($info:ident, $handle:ident);)*) => {
        intercept!($table from $version, shortage:
            $($call(device: vk::Device, info: *const vk::$info<'_>, callbacks: Callbacks<'_>, out: *mut vk::$handle);)*)
    };
}

type Callbacks<'a> = *const vk::AllocationCallbacks<'a>;

fn shortage(call: &'static str) -> Option<vk::Result> {
    strikes(Trouble::OutOfMemory, call).then_some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
}

fn loss(call: &'static str) -> Option<vk::Result> {
    strikes(Trouble::Lost, call).then(|| {
        // SAFETY: only this thread uses the queues. A lost device runs nothing, so what was submitted must end here.
        unsafe { real().device_wait_idle() }.unwrap();
        vk::Result::ERROR_DEVICE_LOST
    })
}

fn either(call: &'static str) -> Option<vk::Result> {
    shortage(call).or_else(|| loss(call))
}

unsafe extern "system" fn barrier(buffer: vk::CommandBuffer, info: *const vk::DependencyInfo<'_>) {
    if !strikes(Trouble::NoBarrier, "cmd_pipeline_barrier2") {
        // SAFETY: the arguments are passed on as they came.
        unsafe { (real().fp_v1_3().cmd_pipeline_barrier2)(buffer, info) };
    }
}

/// Lavapipe 22.3 still touches a timeline just after it has signalled it, so a host of it must drain the queue first.
unsafe extern "system" fn destroy_semaphore(device: vk::Device, semaphore: vk::Semaphore, callbacks: Callbacks<'_>) {
    // SAFETY: only this thread uses the queues, and the arguments are passed on as they came.
    unsafe {
        real().device_wait_idle().unwrap();
        (real().fp_v1_0().destroy_semaphore)(device, semaphore, callbacks);
    }
}

fn intercepted(real: &ash::Device) -> ash::Device {
    let (mut v0, mut v1, mut v2, mut v3) =
        (real.fp_v1_0().clone(), real.fp_v1_1().clone(), real.fp_v1_2().clone(), real.fp_v1_3().clone());
    intercept_creation!(v0 from fp_v1_0:
        allocate_memory(MemoryAllocateInfo, DeviceMemory);
        create_buffer(BufferCreateInfo, Buffer);
        create_command_pool(CommandPoolCreateInfo, CommandPool);
        create_descriptor_pool(DescriptorPoolCreateInfo, DescriptorPool);
        create_descriptor_set_layout(DescriptorSetLayoutCreateInfo, DescriptorSetLayout);
        create_image(ImageCreateInfo, Image);
        create_image_view(ImageViewCreateInfo, ImageView);
        create_pipeline_cache(PipelineCacheCreateInfo, PipelineCache);
        create_pipeline_layout(PipelineLayoutCreateInfo, PipelineLayout);
        create_query_pool(QueryPoolCreateInfo, QueryPool);
        create_sampler(SamplerCreateInfo, Sampler);
        create_semaphore(SemaphoreCreateInfo, Semaphore);
        create_shader_module(ShaderModuleCreateInfo, ShaderModule);
    );
    intercept_creation!(v1 from fp_v1_1:
        create_descriptor_update_template(DescriptorUpdateTemplateCreateInfo, DescriptorUpdateTemplate);
    );
    intercept!(v0 from fp_v1_0, shortage:
        allocate_command_buffers(device: vk::Device, info: *const vk::CommandBufferAllocateInfo<'_>, out: *mut vk::CommandBuffer);
        allocate_descriptor_sets(device: vk::Device, info: *const vk::DescriptorSetAllocateInfo<'_>, out: *mut vk::DescriptorSet);
        begin_command_buffer(buffer: vk::CommandBuffer, info: *const vk::CommandBufferBeginInfo<'_>);
        end_command_buffer(buffer: vk::CommandBuffer);
        reset_command_pool(device: vk::Device, pool: vk::CommandPool, flags: vk::CommandPoolResetFlags);
        bind_buffer_memory(device: vk::Device, buffer: vk::Buffer, memory: vk::DeviceMemory, offset: u64);
        bind_image_memory(device: vk::Device, image: vk::Image, memory: vk::DeviceMemory, offset: u64);
        map_memory(device: vk::Device, memory: vk::DeviceMemory, offset: u64, size: u64, flags: vk::MemoryMapFlags, out: *mut *mut c_void);
        create_compute_pipelines(device: vk::Device, cache: vk::PipelineCache, count: u32,
            infos: *const vk::ComputePipelineCreateInfo<'_>, callbacks: Callbacks<'_>, out: *mut vk::Pipeline);
        create_graphics_pipelines(device: vk::Device, cache: vk::PipelineCache, count: u32,
            infos: *const vk::GraphicsPipelineCreateInfo<'_>, callbacks: Callbacks<'_>, out: *mut vk::Pipeline);
    );
    intercept!(v2 from fp_v1_2, loss:
        wait_semaphores(device: vk::Device, info: *const vk::SemaphoreWaitInfo<'_>, timeout: u64);
        get_semaphore_counter_value(device: vk::Device, semaphore: vk::Semaphore, out: *mut u64);
    );
    intercept!(v3 from fp_v1_3, either:
        queue_submit2(queue: vk::Queue, count: u32, infos: *const vk::SubmitInfo2<'_>, fence: vk::Fence);
    );
    (v0.destroy_semaphore, v3.cmd_pipeline_barrier2) = (destroy_semaphore, barrier);
    ash::Device::from_parts_1_3(real.handle(), v0, v1, v2, v3)
}

/// A device under the layer, on which to make runtimes that meet trouble. They must be dropped before it.
pub struct Shim {
    pub owner: TestRuntime,
    _turn: MutexGuard<'static, ()>,
}

impl Shim {
    pub fn new() -> Shim {
        let (_turn, owner) = (TURN.lock().unwrap_or_else(PoisonError::into_inner), rdg_validation::runtime());
        *shared() = Shared { trouble: Trouble::None, victim: "", real: Some(owner.device().raw().clone()) };
        Shim { owner, _turn }
    }

    /// Sets what goes wrong next, and returns what is left of the last trouble.
    pub fn cause(&self, trouble: Trouble) -> Trouble {
        std::mem::replace(&mut shared().trouble, trouble)
    }

    /// The call that a passing trouble last struck.
    pub fn victim(&self) -> &'static str {
        shared().victim
    }

    pub fn messages(&self) -> Vec<String> {
        self.owner.device().messages().take()
    }

    /// A checked runtime that takes the graphics queue for all three, so that on any device its frames have several
    /// submissions with semaphores between them.
    pub fn adopt(&self) -> rdg::Result<Runtime> {
        self.adopt_without(Features::empty())
    }

    pub fn adopt_without(&self, features: Features) -> rdg::Result<Runtime> {
        let device = self.owner.device();
        let queue = device.queue(Queue::Graphics);
        let host = Host {
            entry: device.entry().clone(),
            instance: device.instance().clone(),
            physical_device: device.physical(),
            device: intercepted(device.raw()),
            features: device.profile().features - features,
            graphics: queue.unwrap(),
            compute: queue,
            transfer: queue,
            allocator: None,
            debug_utils: true,
        };
        // SAFETY: these are the handles of `device`, which outlives the runtime, and one thread uses the queue.
        let mut runtime = unsafe { Runtime::adopt(host, Config { threads: 1, ..Config::default() }) }?;
        runtime.on_plan(rdg_validation::prove);
        Ok(runtime)
    }
}
