//! Finds or makes the Vulkan objects that a plan runs on.

use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;

use ash::vk;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bindless::Table;
use super::heaps::Heaps;
use super::pipeline_cache::PipelineCache;
use super::pipelines::{Framing, Loaded};
use super::resource::ViewKey;
use super::scene::{Home, Physical, Samplers};
use super::{Backing, Device, TableEntry};
use crate::compile::{Compiled, Targets};
use crate::error::{Problem, Result};
use crate::graph::{Command, Declaration, Sampler, Span};
use crate::model::{Desc, Layout, Range, TextureKind, Usage};
use crate::plan::{Origin, PassKind};
use crate::shader::ViewKind;

/// The objects that all plans share.
pub(crate) struct Objects {
    pub(super) heaps: Heaps,
    /// Counts the times that a heap was replaced or dropped.
    pub(super) generation: u64,
    programs: FxHashMap<u64, Arc<Loaded>>,
    pub(super) samplers: Samplers,
    pub(super) table: Option<Table>,
    /// None without a file: it would save nothing, and costs NVIDIA's driver time for each pipeline.
    cache: Option<PipelineCache>,
    pub(super) device: Device,
}

impl Objects {
    pub(super) fn new(device: &Device, cache: Option<PathBuf>) -> Result<Objects> {
        let (heaps, generation, programs, samplers, table) = Default::default();
        Ok(Objects {
            heaps,
            generation,
            programs,
            samplers,
            table,
            cache: cache.map(|file| PipelineCache::new(device, file)).transpose()?,
            device: device.clone(),
        })
    }

    pub(super) fn realize(&mut self, decl: &Declaration, compiled: &Compiled, frame: u64) -> Result<Physical> {
        // Replacing one heap moves the others in the list, so their places are asked for once all are there.
        compiled.heaps.iter().try_for_each(|need| self.heaps.provide(&self.device, need).map(drop))?;
        let heaps = compiled
            .heaps
            .iter()
            .map(|need| self.heaps.provide(&self.device, need))
            .collect::<Result<SmallVec<[_; 8]>>>()?;
        let buffers = heaps.iter().map(|&heap| self.heaps.store(heap).buffer()).collect();
        let (mut homes, mut images) = (Vec::<Home>::with_capacity(decl.resources.len()), Vec::with_capacity(64));
        let (mut imports, mut download_bytes) = (0.., 0u64);
        for (declared, block) in decl.resources.iter().zip(&compiled.blocks) {
            let predecessor = homes.get(block.follows as usize).copied();
            homes.push(match (declared.origin, declared.desc(), predecessor) {
                (Origin::Persistent, ..) => Home::Import(imports.next().expect("the range has no end")),
                (Origin::Readback, desc, _) => {
                    let offset = download_bytes.next_multiple_of(64);
                    download_bytes = offset + u64::from(desc.range().count());
                    Home::Download(offset)
                }
                _ if block.needs.size == 0 => Home::Unused,
                (_, Desc::Buffer { .. }, _) => Home::Buffer(block.heap, block.offset),
                (_, _, Some(home)) if compiled.blocks[block.follows as usize].has_image_of(block) => home,
                (_, Desc::Texture(desc), _) => {
                    let (desc, name) = (desc.with_usage(block.usage), decl.name(declared.label.name));
                    let store = self.heaps.store(heaps[block.heap as usize]);
                    images.push(store.image(&self.device, desc, block.offset, frame, name)?);
                    Home::Image(images.len() as u32 - 1)
                }
            });
        }
        Ok(Physical { homes, images, buffers, programs: self.load_programs(decl, compiled)?, download_bytes })
    }

    fn load_programs(&mut self, decl: &Declaration, compiled: &Compiled) -> Result<Vec<Arc<Loaded>>> {
        let (known, mut programs) = (self.programs.len(), Vec::with_capacity(compiled.links.iter().len()));
        for link in compiled.links.iter() {
            let table =
                if link.program.table.is_some() { self.table()?.layout.raw } else { vk::DescriptorSetLayout::null() };
            programs.push(match self.programs.entry(link.program.id) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(place) => {
                    let cache = self.cache.as_ref().map_or(vk::PipelineCache::null(), |cache| cache.handle.raw);
                    place.insert(Arc::new(Loaded::new(&self.device, link, cache, table)?)).clone()
                }
            });
        }
        // Recording would make these pipelines as it met them, but one at a time.
        if self.programs.len() > known + 1 {
            let mut wanted = FxHashMap::default();
            for pass in compiled.passes_of(Span::new(0, compiled.steps.len())) {
                let is_raster = decl.passes[pass].kind == PassKind::Raster;
                let framing =
                    if is_raster { Framing::of(decl, pass, &Targets::of(decl, pass)) } else { Framing::default() };
                for command in decl
                    .command_range(pass)
                    .filter(|&command| matches!(decl.commands[command].get(), Command::Bind { .. }))
                {
                    let link = compiled.link_of(command).0;
                    wanted.insert((link, framing), &programs[link]);
                }
            }
            wanted.into_par_iter().try_for_each(|((_, framing), program)| program.pipeline(framing).map(drop))?;
        }
        Ok(programs)
    }

    /// Lets go of a pipeline that users have dropped.
    pub fn forget_program(&mut self, id: u64) {
        self.programs.remove(&id);
    }

    fn table(&mut self) -> Result<&mut Table> {
        match &mut self.table {
            Some(table) => Ok(table),
            none => Ok(none.insert(Table::new(&self.device)?)),
        }
    }

    /// Puts all of a static texture in the bindless table.
    pub fn enter_in_table(&mut self, texture: &Backing, sampler: Sampler) -> Result<TableEntry> {
        let Backing::Image(image) = texture else { unreachable!("the id is a texture's") };
        let (desc, whole) = (image.desc, image.desc.range());
        if !desc.usage.contains(Usage::SAMPLED) {
            return Err(Problem::MissingUsage { usage: Usage::SAMPLED }.into());
        }
        let usage = if sampler.filters() { Usage::SAMPLED | Usage::FILTER } else { Usage::SAMPLED };
        if !self.device.profile().supports(desc.format, usage) {
            return Err(Problem::UnsupportedFormat { format: desc.format, usage }.into());
        }
        let kind = match (desc.kind, desc.layers) {
            (TextureKind::D2, _) => ViewKind::D2,
            (TextureKind::Cube, 6) => ViewKind::Cube,
            (TextureKind::D3, _) => ViewKind::D3,
            _ => ViewKind::Array,
        };
        let range = Range { aspects: whole.aspects.sampled(), ..whole };
        let image_view = image.view(ViewKey { range, usage: Usage::SAMPLED, kind, format: desc.format })?;
        let (sampler, image_layout) =
            (self.samplers.get(&self.device, sampler.pack())?, Layout::for_sampling(range.aspects).raw());
        self.table()?.insert(vk::DescriptorImageInfo { sampler, image_view, image_layout })
    }
}
