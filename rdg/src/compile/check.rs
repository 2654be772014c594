//! Checks of sizes, views and counts against the device's limits.

use super::{MAX_PASSES, MAX_SCOPE_DEPTH, Targets};
use crate::error::{Problem, Result};
use crate::graph::{Binding, ClearValue, Code, Command, Counts, Declaration, NONE, Rect, Work};
use crate::model::{Access, Desc, Features, Layout, Limits, Profile, Stages, State, TextureDesc, TextureKind, Usage};
use crate::shader::{Image, Intake, Link, ViewKind};

/// Checks the limits on a graph as a whole.
pub(super) fn check_graph(decl: &Declaration) -> Result<(), Problem> {
    Problem::within("the number of passes", decl.passes.len() as u64, MAX_PASSES as u64)?;
    Problem::within("the number of resources", decl.resources.len() as u64, MAX_PASSES as u64)?;
    decl.scopes.iter().skip(MAX_SCOPE_DEPTH).try_for_each(|scope| {
        let depth = std::iter::successors(Some(scope), |inner| decl.scopes.get(inner.parent as usize)).count();
        Problem::within("the nesting of scopes", depth as u64, MAX_SCOPE_DEPTH as u64)
    })
}

/// Checks that a resource of this size can exist.
pub(crate) fn check_desc(desc: &Desc, limits: &Limits) -> Result<(), Problem> {
    let reason = match *desc {
        Desc::Buffer { size: 0, .. } => Some("it is empty".into()),
        Desc::Buffer { size, .. } => {
            let limit = limits.allocation.min(u64::from(u32::MAX) - 255);
            (size > limit).then(|| format!("a buffer has at most {limit} bytes"))
        }
        Desc::Texture(texture) => texture_fault(&texture, limits),
    };
    reason.map_or(Ok(()), |reason| Err(Problem::BadSize { desc: *desc, reason }))
}

fn texture_fault(desc: &TextureDesc, limits: &Limits) -> Option<String> {
    let (side, layers) = match desc.kind {
        TextureKind::D2 => (limits.side_2d, 1),
        TextureKind::Array => (limits.side_2d, limits.layers),
        TextureKind::Cube => (limits.side_cube, limits.layers),
        TextureKind::D3 => (limits.side_3d, limits.side_3d),
    };
    let flat = matches!(desc.kind, TextureKind::D2 | TextureKind::Array);
    Some(if [desc.width, desc.height, desc.layers, desc.mips.into()].contains(&0) {
        "it is empty".into()
    } else if desc.width.max(desc.height) > side {
        format!("the device's largest side is {side}")
    } else if desc.layers > layers {
        format!("it can have at most {layers} layers")
    } else if u32::from(desc.mips) > desc.max_mips() {
        format!("it can have at most {} mips", desc.max_mips())
    } else if desc.kind == TextureKind::Cube && (desc.width != desc.height || !desc.layers.is_multiple_of(6)) {
        "a cube is square, with layers in sixes".into()
    } else if !desc.samples.is_power_of_two() || desc.samples > 64 {
        "samples are a power of two up to 64".into()
    } else if desc.samples > 1 && (desc.mips > 1 || !flat) {
        "a multisampled texture is 2D and has one mip".into()
    } else {
        return None;
    })
}

/// Checks that the device can run a pipeline.
pub(super) fn check_link(link: &Link, profile: &Profile) -> Result<(), Problem> {
    let (program, limits) = (&link.program, &profile.limits);
    require(profile, program.features, || format!("shader {:?}", program.name()))?;
    Problem::within("the size of the push constants", link.push_bytes, limits.push_constants)?;
    Problem::within("the number of descriptor sets", program.sets(), limits.descriptor_sets)?;
    for entry in &link.entries {
        if let crate::shader::Entry::Block { bytes, .. } = *entry {
            Problem::within("the size of a uniform block", bytes, limits.uniform_range)?;
        }
    }
    let invocations = program.shaders[0].group_size().into_iter().fold(1, u32::saturating_mul);
    Problem::within("the size of a work group", invocations, limits.group_invocations)?;
    for (side, limit) in program.shaders[0].group_size().into_iter().zip(limits.group_size) {
        Problem::within("a side of a work group", side, limit)?;
    }
    program.check_resources(limits)?;
    let mut attributes = program.raster.iter().flat_map(|state| &state.vertices).flat_map(|buffer| &buffer.attributes);
    for attribute in attributes.clone() {
        Problem::within("the location of a vertex attribute", attribute.location, limits.vertex_attributes - 1)?;
    }
    match attributes.find(|attribute| !profile.supports(attribute.format, Usage::VERTEX)) {
        Some(attribute) => Err(Problem::UnsupportedFormat { format: attribute.format, usage: Usage::VERTEX }),
        None => Ok(()),
    }
}

#[inline]
pub(super) fn require(profile: &Profile, features: Features, user: impl FnOnce() -> String) -> Result<(), Problem> {
    let missing = features - profile.features;
    if missing.is_empty() {
        return Ok(());
    }
    let names: Vec<&str> = missing.iter_names().map(|(name, _)| name).collect();
    Err(Problem::MissingFeature(format!("{}, which {} needs", names.join(" and "), user())))
}

/// Whether a view is the kind of texture that a shader declares.
#[inline]
pub(super) fn fits(image: &Image, usage: Usage, desc: &TextureDesc, binding: &Binding) -> bool {
    let (layers, volume) = (binding.range.count(), desc.kind == TextureKind::D3);
    let shape = match image.view {
        ViewKind::D2 => layers == 1 && !volume,
        ViewKind::Array => !volume,
        ViewKind::Cube => layers == 6 && desc.kind == TextureKind::Cube,
        ViewKind::CubeArray => layers.is_multiple_of(6) && desc.kind == TextureKind::Cube,
        ViewKind::D3 => volume && layers == desc.layers,
    };
    let stencil = binding.range.aspects == crate::model::Aspects::STENCIL;
    let numeric = if stencil { crate::model::Numeric::Uint } else { binding.format.numeric() };
    shape
        && image.multisampled == (desc.samples > 1)
        && image.numeric.is_none_or(|wanted| wanted == numeric)
        && image.format.is_none_or(|wanted| wanted == binding.format)
        && (usage != Usage::STORAGE || binding.range.mips == 1)
}

/// The two sides of a view that does not [`fits`] its shader.
#[cold]
pub(super) fn describe_misfit(image: &Image, usage: Usage, desc: &TextureDesc, binding: &Binding) -> (String, String) {
    let kind = match image.view {
        ViewKind::D2 => "2D texture",
        ViewKind::Array => "2D array",
        ViewKind::Cube => "cube",
        ViewKind::CubeArray => "cube array",
        ViewKind::D3 => "3D texture",
    };
    let texel = image.format.map(|format| format!(" of {format:?}"));
    let texel = texel.or(image.numeric.map(|numeric| format!(" of {numeric:?} texels"))).unwrap_or_default();
    let mips = if usage == Usage::STORAGE { "one mip of " } else { "" };
    let samples = if image.multisampled { "multisampled " } else { "" };
    let given = format!("{} of a {}", binding.range, TextureDesc { format: binding.format, ..*desc });
    (given, format!("{mips}a {samples}{kind}{texel}"))
}

/// Checks a state that a user spelled out, and returns the usage it implies.
pub(super) fn check_state(state: &State, desc: &Desc, profile: &Profile) -> Result<Usage, Problem> {
    let is_known = Stages::all().contains(state.stages) && Access::all().contains(state.access);
    Problem::unless(is_known, "a state has a bit that is no stage or access")?;
    let traces = state.access.contains(Access::ACCELERATION_READ);
    let at = |stages| state.stages.intersects(stages);
    let needs = [
        (at(Stages::TESSELLATION_CONTROL_SHADER | Stages::TESSELLATION_EVALUATION_SHADER), Features::TESSELLATION),
        (at(Stages::GEOMETRY_SHADER), Features::GEOMETRY),
        (at(Stages::TASK_SHADER | Stages::MESH_SHADER), Features::MESH_SHADER),
        (traces || at(Stages::ACCELERATION_BUILD), Features::ACCELERATION),
        (state.access.contains(Access::ACCELERATION_WRITE), Features::ACCELERATION),
        (state.layout == Layout::Present && desc.texture().is_some(), Features::SWAPCHAIN),
        (traces && !at(Stages::ACCELERATION_BUILD | Stages::ALL_COMMANDS), Features::RAY_QUERY),
    ];
    require(profile, needs.into_iter().filter(|need| need.0).map(|need| need.1).collect(), || "this state".into())?;
    let shaders = Stages::VERTEX_SHADER
        | Stages::TESSELLATION_CONTROL_SHADER
        | Stages::TESSELLATION_EVALUATION_SHADER
        | Stages::GEOMETRY_SHADER
        | Stages::FRAGMENT_SHADER
        | Stages::COMPUTE_SHADER
        | Stages::TASK_SHADER
        | Stages::MESH_SHADER;
    let depth = desc.texture().map(|desc| desc.format.aspects() != crate::model::Aspects::COLOR);
    let sampled = depth.is_some() && state.layout != Layout::General;
    let rules = [
        (Access::INDIRECT_READ, Stages::DRAW_INDIRECT, Usage::INDIRECT),
        (Access::INDEX_READ, Stages::INDEX_INPUT, Usage::INDEX),
        (Access::VERTEX_READ, Stages::VERTEX_ATTRIBUTE_INPUT, Usage::VERTEX),
        (Access::UNIFORM_READ, shaders, Usage::UNIFORM),
        (
            Access::SHADER_READ,
            shaders | Stages::ACCELERATION_BUILD,
            if sampled { Usage::SAMPLED } else { Usage::STORAGE },
        ),
        (Access::SHADER_WRITE, shaders, Usage::STORAGE),
        (Access::COLOR_READ | Access::COLOR_WRITE, Stages::COLOR_ATTACHMENT_OUTPUT, Usage::COLOR),
        (Access::DEPTH_STENCIL_READ | Access::DEPTH_STENCIL_WRITE, Stages::FRAGMENT_TESTS, Usage::DEPTH_STENCIL),
        (Access::TRANSFER_READ, Stages::TRANSFER, Usage::COPY_SRC),
        (Access::TRANSFER_WRITE, Stages::TRANSFER, Usage::COPY_DST),
        (Access::HOST_READ, Stages::HOST, Usage::empty()),
        (Access::ACCELERATION_READ, shaders | Stages::ACCELERATION_BUILD, Usage::empty()),
        (Access::ACCELERATION_WRITE, Stages::ACCELERATION_BUILD, Usage::empty()),
    ];
    let mut usage = match (state.layout, depth) {
        (_, None) | (Layout::General | Layout::Present, _) => Usage::empty(),
        (Layout::ShaderRead, _) | (Layout::ReadOnly, Some(false)) => Usage::SAMPLED,
        (Layout::ColorAttachment, _) | (Layout::Attachment, Some(false)) => Usage::COLOR,
        (Layout::TransferSrc, _) => Usage::COPY_SRC,
        (Layout::TransferDst, _) => Usage::COPY_DST,
        (Layout::Undefined, _) => return Err(Problem::invalid("a texture cannot be put in the undefined layout")),
        _ => Usage::DEPTH_STENCIL,
    };
    for (access, stages, implied) in rules.into_iter().filter(|rule| state.access.intersects(rule.0)) {
        let any = if stages == Stages::HOST { Stages::empty() } else { Stages::ALL_COMMANDS };
        if !state.stages.intersects(stages | any) {
            return Err(Problem::Invalid(format!("{} does not happen in {}", state.access & access, state.stages)));
        }
        usage |= implied;
    }
    Ok(usage)
}

/// Checks that a pipeline can do `work` with these vertex slots, and an index buffer or none.
#[inline]
pub(crate) fn check_work(work: Work, intake: Intake, vertices: u32, indices: bool) -> Result<(), Problem> {
    let Intake::Draws { is_mesh, vertex_buffers } = intake else {
        return Problem::unless(work == Work::Dispatch, "a compute pass cannot draw");
    };
    Problem::unless(work != Work::Dispatch, "a raster pass cannot dispatch")?;
    Problem::unless(is_mesh == (work == Work::DrawMesh), "mesh shaders and draw_mesh go together")?;
    Problem::unless(vertices.trailing_ones() >= vertex_buffers, "a vertex buffer of the pipeline is not bound")?;
    Problem::unless(indices || work != Work::DrawIndexed, "an indexed draw needs an index buffer")
}

/// Checks the numbers of a direct draw or dispatch. `indices` is how many the index buffer holds.
#[inline]
pub(crate) fn check_counts(work: Work, counts: &Counts, indices: u32, limits: &Limits) -> Result<(), Problem> {
    let groups = |limits: [u32; 3]| {
        (0..3)
            .try_for_each(|axis| Problem::within("the number of work groups along an axis", counts[axis], limits[axis]))
    };
    match work {
        Work::Dispatch => groups(limits.groups),
        // The least that a device with mesh shaders must allow.
        Work::DrawMesh => groups([65535; 3]).and_then(|()| {
            Problem::within(
                "the number of mesh groups",
                counts[..3].iter().map(|&side| u64::from(side)).product::<u64>(),
                1u64 << 22,
            )
        }),
        Work::DrawIndexed => {
            Problem::within("the end of the indices", u64::from(counts[0]) + u64::from(counts[2]), indices)
        }
        Work::Draw => Ok(()),
    }
}

pub(crate) fn check_viewport(rect: Rect, [width, height]: [u32; 2]) -> Result<(), Problem> {
    Problem::unless(rect.width > 0 && rect.height > 0, "the viewport is empty")?;
    Problem::within("the right edge of the viewport", rect.x.saturating_add(rect.width), width)?;
    Problem::within("the bottom edge of the viewport", rect.y.saturating_add(rect.height), height)
}

/// Whether a pass has baked words that [`are_usual`] does not answer for.
pub(super) fn has_rare_words(decl: &Declaration, pass: usize) -> bool {
    decl.commands(pass).any(|command| match command {
        Command::Direct { work, .. } => !matches!(work, Work::Draw | Work::Dispatch),
        other => matches!(other, Command::Clear { .. } | Command::Viewport { .. }),
    })
}

/// Whether all of a frame's dispatches and cleared attachments are sure to pass [`check_baked`].
pub(super) fn are_usual(decl: &Declaration, limits: &Limits) -> bool {
    !decl.has_odd_depth && limits.groups.iter().all(|&most| decl.group_bits <= most)
}

/// Checks the baked words of some passes, whose structure is sound. They can change while the plan stays.
#[inline(never)]
pub(crate) fn check_baked(decl: &Declaration, passes: std::ops::Range<usize>, limits: &Limits) -> Result<()> {
    let first = |pass: usize| decl.passes.get(pass).map_or(decl.commands.len(), |pass| pass.first_command as usize);
    let pass_of = |command: &Code| {
        let index = decl.commands.element_offset(command).expect("it is one of them");
        decl.passes.partition_point(|pass| pass.first_command as usize <= index) - 1
    };
    let depth = |binding: u32, baked: u32| {
        let is_depth = decl.bindings[binding as usize].range.aspects.contains(crate::model::Aspects::DEPTH);
        let legal = baked == NONE || !is_depth || decl.baked::<ClearValue>(baked).is_depth();
        Problem::unless(legal, "depth is cleared to a value from 0 to 1")
    };
    let mut indices = 0;
    for command in &decl.commands[first(passes.start)..first(passes.end)] {
        let checked = match command.get() {
            Command::Direct { work, baked } => check_counts(work, &decl.baked(baked), indices, limits),
            Command::Attach { texture: target, baked, .. } | Command::Clear { target, baked } => depth(target, baked),
            Command::Viewport { baked } => {
                check_viewport(decl.baked(baked), Targets::of(decl, pass_of(command)).extent(decl))
            }
            Command::Indices { buffer, wide } => {
                indices = decl.bindings[buffer as usize].range.count() / if wide { 4 } else { 2 };
                continue;
            }
            _ => continue,
        };
        checked.map_err(|problem| decl.misuse(pass_of(command), None, None, problem))?;
    }
    Ok(())
}
