//! Runs rdg passes on a texture of a wgpu application, in place, within wgpu's own submission.
//!
//! `cargo run --release --manifest-path benches/peers/Cargo.toml --example wgpu`

use anyhow::{Context, Result, ensure};
use ash::vk;
use rdg::{
    Access, Features, Format, Host, Layout, Params, Runtime, Sampled, Sampler, Stages, State, TextureDesc, Usage,
};
use wgpu::hal::api::Vulkan;

const SIDE: u32 = 64;
const FRAMES: u8 = 4;

#[derive(Params)]
struct Turn {
    source: Sampled,
    tint: f32,
}

/// Turns the picture by a quarter, and sets its blue.
const TURN: &str = "#version 460
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1) uniform Constants { float tint; };
void main() { color = vec4(texture(source, vec2(uv.y, 1.0 - uv.x)).rg, tint, 1.0); }";

/// Makes wgpu's device with the features that rdg needs as well. They are those of `DeviceFeatures::new`, but in
/// separate structures, since Vulkan forbids mixing those that wgpu uses with the ones for whole versions.
fn open(adapter: &wgpu::Adapter) -> Result<(wgpu::Device, wgpu::Queue)> {
    let desc = wgpu::DeviceDescriptor::default();
    let mut synchronization = vk::PhysicalDeviceSynchronization2Features::default().synchronization2(true);
    let mut rendering = vk::PhysicalDeviceDynamicRenderingFeatures::default().dynamic_rendering(true);
    let mut queries = vk::PhysicalDeviceHostQueryResetFeatures::default().host_query_reset(true);
    let mut layouts =
        vk::PhysicalDeviceSeparateDepthStencilLayoutsFeatures::default().separate_depth_stencil_layouts(true);
    let mut demote =
        vk::PhysicalDeviceShaderDemoteToHelperInvocationFeatures::default().shader_demote_to_helper_invocation(true);
    let mut terminate =
        vk::PhysicalDeviceShaderTerminateInvocationFeatures::default().shader_terminate_invocation(true);
    let more = vk::DeviceCreateInfo::default()
        .push_next(&mut synchronization)
        .push_next(&mut rendering)
        .push_next(&mut queries)
        .push_next(&mut layouts)
        .push_next(&mut demote)
        .push_next(&mut terminate);
    // SAFETY: The callback only adds features, and every Vulkan 1.3 device has them.
    unsafe {
        let hal = adapter.as_hal::<Vulkan>().context("not a Vulkan adapter")?;
        ensure!(hal.physical_device_capabilities().properties().api_version >= vk::API_VERSION_1_3, "not Vulkan 1.3");
        let amend = Box::new(|device: wgpu::hal::vulkan::CreateDeviceCallbackArgs<'_, '_, '_>| {
            // wgpu has timeline semaphores on, and maintenance4 only for mesh shaders. Asking for those without their
            // extension turns on nothing else.
            let features = desc.required_features | wgpu::Features::EXPERIMENTAL_MESH_SHADER;
            *device.device_features = hal.physical_device_features(device.extensions, features);
            device.create_info.p_next = more.p_next;
        });
        let opened =
            hal.open_with_callback(desc.required_features, &desc.required_limits, &desc.memory_hints, Some(amend))?;
        Ok(adapter.create_device_from_hal(opened, &desc)?)
    }
}

/// # Safety
/// `device` comes from [`open`], and outlives the runtime. No other thread submits to it while the runtime is called.
unsafe fn adopt(device: &wgpu::Device) -> Result<Runtime> {
    // SAFETY: rdg destroys none of these handles; the rest is the caller's contract.
    unsafe {
        let hal = device.as_hal::<Vulkan>().context("not a Vulkan device")?;
        let host = Host {
            entry: hal.shared_instance().entry().clone(),
            instance: hal.shared_instance().raw_instance().clone(),
            physical_device: hal.raw_physical_device(),
            device: hal.raw_device().clone(),
            features: Features::empty(),
            graphics: (hal.queue_family_index(), hal.raw_queue()),
            compute: None,
            transfer: None,
            allocator: None,
            debug_utils: false,
        };
        Ok(Runtime::adopt(host, Default::default())?)
    }
}

fn main() -> Result<()> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = open(&adapter)?;
    let size = wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 };
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: Some("picture"),
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING
            | wgpu::TextureUsages::RENDER_ATTACHMENT
            | wgpu::TextureUsages::COPY_SRC
            | wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(4 * SIDE), rows_per_image: None };
    let result = device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("result"),
        size: (4 * SIDE * SIDE).into(),
        usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
        mapped_at_creation: false,
    });

    let turn = rdg_shaders::fullscreen(TURN, Default::default())?;
    let desc = TextureDesc::d2(SIDE, SIDE, Format::RGBA8);
    // SAFETY: The device and the texture were declared first, and so are dropped last. The description is the texture's.
    let (mut runtime, picture) = unsafe {
        let runtime = adopt(&device)?;
        let image = texture.as_hal::<Vulkan>().context("not a Vulkan texture")?.raw_handle();
        let picture = runtime.device().wrap_texture("picture", image, desc.with_usage(Usage::SAMPLED | Usage::COLOR));
        (runtime, picture)
    };

    for frame in 0..FRAMES {
        // The application's own work, which ends by putting the texture in a known state.
        let pixels: Vec<_> =
            (0..SIDE * SIDE).map(|at| [(at % SIDE) as u8 + frame, (at / SIDE) as u8, 0, 255]).collect();
        queue.write_texture(texture.as_image_copy(), pixels.as_flattened(), layout, size);
        let mut before = device.create_command_encoder(&Default::default());
        let sampled = wgpu::TextureTransition { texture: &texture, selector: None, state: wgpu::TextureUses::RESOURCE };
        before.transition_resources(std::iter::empty(), std::iter::once(sampled));

        // SAFETY: That is the layout of a colour texture as a `RESOURCE`.
        unsafe { picture.set_state(Some(Layout::ShaderRead), None) };
        let mut graph = runtime.graph();
        let (imported, turned) = (graph.import(&picture), graph.texture("turned", desc));
        for (source, target) in [(imported, turned), (turned, imported)] {
            let params = Turn { source: source.sampled(Sampler::NEAREST), tint: f32::from(frame) / 255.0 };
            graph.raster("turn").color(target.overwrite()).fullscreen(&turn, params);
        }
        // wgpu has not seen these passes, so the texture goes back as it came.
        graph.hand_over(imported, State::new(Stages::ALL_COMMANDS, Access::MEMORY_READ, Layout::ShaderRead));
        // An encoder takes either raw commands or wgpu's, so rdg gets one to itself.
        let mut middle = device.create_command_encoder(&Default::default());
        // SAFETY: The command buffer is recording, and is submitted once, below.
        let recorded = unsafe {
            middle.as_hal_mut::<Vulkan, _, _>(|encoder| encoder.map(|encoder| graph.record_into(encoder.raw_handle())))
        };
        let recorded = recorded.context("not a Vulkan encoder")??;

        let mut after = device.create_command_encoder(&Default::default());
        after.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &result, layout },
            size,
        );
        queue.submit([before.finish(), middle.finish(), after.finish()]);
        // SAFETY: It has been submitted.
        unsafe { runtime.submitted(recorded) }?;

        result.map_async(wgpu::MapMode::Read, .., drop);
        device.poll(wgpu::PollType::wait_indefinitely())?;
        let upside_down: Vec<_> = pixels.iter().rev().map(|&[red, green, ..]| [red, green, frame, 255]).collect();
        ensure!(*result.get_mapped_range(..)? == *upside_down.as_flattened(), "frame {frame} is wrong");
        result.unmap();
    }
    println!(
        "{FRAMES} frames on {}: wgpu wrote each, rdg turned it in place, and wgpu read it",
        adapter.get_info().name
    );
    Ok(())
}
