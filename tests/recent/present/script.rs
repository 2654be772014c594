//! Stands between rdg and the driver's swapchain calls, and does what a window system might.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::{CStr, c_char};

use rdg::ash::{self, khr, vk};
use rdg::{Config, Device, Host, Queue, Runtime};

/// The window system's part in the test on this thread.
#[derive(Default)]
pub struct Script {
    /// Results to give in place of the driver's.
    pub acquires: VecDeque<vk::Result>,
    pub presents: VecDeque<vk::Result>,
    /// If there are any, these stand in for the swapchain's images, and are acquired in `order`.
    pub images: Vec<vk::Image>,
    pub order: VecDeque<u32>,
    pub presented: Vec<(u32, vk::Semaphore)>,
    pub swapchains: u32,
    real: Option<(Device, khr::swapchain::Device)>,
}

pub fn script<T>(visit: impl FnOnce(&mut Script) -> T) -> T {
    thread_local!(static SCRIPT: RefCell<Script> = RefCell::default());
    SCRIPT.with_borrow_mut(visit)
}

/// Lets go of the device before its owner's verdict is due.
pub struct Scripted(Runtime);

impl Drop for Scripted {
    fn drop(&mut self) {
        script(|script| script.real = None);
    }
}

impl std::ops::Deref for Scripted {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.0
    }
}

impl std::ops::DerefMut for Scripted {
    fn deref_mut(&mut self) -> &mut Runtime {
        &mut self.0
    }
}

/// A runtime on the device of `owner`, whose swapchain calls go through the script.
pub fn scripted(owner: &Runtime) -> Scripted {
    let (device, instance) = (owner.device(), owner.device().instance());
    let real = Some((device.clone(), khr::swapchain::Device::new(instance, device.raw())));
    script(|script| *script = Script { real, ..Default::default() });
    let calls = ash::InstanceFnV1_0 { get_device_proc_addr: look_up, ..instance.fp_v1_0().clone() };
    let host = Host {
        entry: device.entry().clone(),
        instance: ash::Instance::from_parts_1_3(
            instance.handle(),
            calls,
            instance.fp_v1_1().clone(),
            instance.fp_v1_3().clone(),
        ),
        physical_device: device.physical(),
        device: device.raw().clone(),
        features: device.profile().features,
        graphics: device.queue(Queue::Graphics).unwrap(),
        compute: None,
        transfer: None,
        allocator: None,
        debug_utils: false,
    };
    // SAFETY: these are the handles of `owner`, which each test keeps for longer, on one thread.
    Scripted(unsafe { Runtime::adopt(host, Config::default()) }.unwrap())
}

fn real() -> (Device, khr::swapchain::Device) {
    script(|script| script.real.clone().unwrap())
}

/// Has the queue wait for or signal a semaphore, as a presentation engine would.
unsafe fn pass_on(info: vk::SubmitInfo) -> vk::Result {
    let device = real().0;
    // SAFETY: the caller passes a valid submission.
    let result =
        unsafe { device.raw().queue_submit(device.queue(Queue::Graphics).unwrap().1, &[info], vk::Fence::null()) };
    result.err().unwrap_or(vk::Result::SUCCESS)
}

unsafe extern "system" fn look_up(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the name is a C string, and each stand-in has the signature of the call that it is named for.
    unsafe {
        let stand_in = match CStr::from_ptr(name).to_bytes() {
            b"vkGetSwapchainImagesKHR" => images as *const (),
            b"vkAcquireNextImageKHR" => acquire as *const (),
            b"vkQueuePresentKHR" => present as *const (),
            _ => return real().0.instance().get_device_proc_addr(device, name),
        };
        Some(std::mem::transmute::<*const (), unsafe extern "system" fn()>(stand_in))
    }
}

unsafe extern "system" fn images(
    device: vk::Device,
    chain: vk::SwapchainKHR,
    count: *mut u32,
    out: *mut vk::Image,
) -> vk::Result {
    let stand_ins = script(|script| {
        script.swapchains += u32::from(out.is_null());
        script.images.clone()
    });
    // SAFETY: the caller asks for the count, and then gives room for that many.
    unsafe {
        if stand_ins.is_empty() {
            return (real().1.fp().get_swapchain_images_khr)(device, chain, count, out);
        }
        *count = stand_ins.len() as u32;
        if !out.is_null() {
            out.copy_from(stand_ins.as_ptr(), stand_ins.len());
        }
    }
    vk::Result::SUCCESS
}

unsafe extern "system" fn acquire(
    device: vk::Device,
    chain: vk::SwapchainKHR,
    timeout: u64,
    semaphore: vk::Semaphore,
    fence: vk::Fence,
    index: *mut u32,
) -> vk::Result {
    // SAFETY: the arguments are valid for the real call.
    unsafe {
        match script(|script| (script.acquires.pop_front(), script.order.pop_front())) {
            (Some(error), _) if error != vk::Result::SUBOPTIMAL_KHR => error,
            (_, Some(next)) => {
                *index = next;
                pass_on(vk::SubmitInfo::default().signal_semaphores(&[semaphore]))
            }
            (result, None) => {
                let real = (real().1.fp().acquire_next_image_khr)(device, chain, timeout, semaphore, fence, index);
                result.unwrap_or(real)
            }
        }
    }
}

/// A presentation that is refused still waits for its semaphores, so the real one always runs.
unsafe extern "system" fn present(queue: vk::Queue, info: *const vk::PresentInfoKHR) -> vk::Result {
    // SAFETY: the arguments are valid for the real call, with one image and one semaphore.
    unsafe {
        let (index, semaphore) = (*(*info).p_image_indices, *(*info).p_wait_semaphores);
        script(|script| script.presented.push((index, semaphore)));
        let result = if script(|script| script.images.is_empty()) {
            (real().1.fp().queue_present_khr)(queue, info)
        } else {
            let stages = [vk::PipelineStageFlags::ALL_COMMANDS];
            pass_on(vk::SubmitInfo::default().wait_semaphores(&[semaphore]).wait_dst_stage_mask(&stages))
        };
        script(|script| script.presents.pop_front()).unwrap_or(result)
    }
}
