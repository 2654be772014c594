//! Puts a workload together, and works out what follows from its passes.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::{Change, Format, Frame, Kind, Life, Pass, Program, Texture, View, Workload, Write};

#[derive(Default)]
pub(super) struct Builder {
    pub textures: Vec<Texture>,
    pub passes: Vec<Pass>,
    programs: Vec<Program>,
    setup: Vec<Pass>,
}

impl Builder {
    /// Adds a texture and returns all mips of its first layer.
    pub fn array(&mut self, name: &'static str, size: [u32; 2], format: Format, mips: u32, layers: u32) -> View {
        self.textures.push(Texture {
            name,
            size: size.map(|side| side.max(1)),
            format,
            mips,
            layers,
            cube: false,
            life: Life::Transient,
            storage: false,
            attachment: false,
            first_image: 0,
        });
        View { texture: self.textures.len() as u32 - 1, mip: 0, mips: mips as u8, layer: 0, layers: 1 }
    }

    pub fn texture(&mut self, name: &'static str, size: [u32; 2], format: Format) -> View {
        self.array(name, size, format, 1, 1)
    }

    pub fn lasting(&mut self, name: &'static str, size: [u32; 2], format: Format, life: Life) -> View {
        let view = self.texture(name, size, format);
        self.textures[view.texture as usize].life = life;
        view
    }

    /// Adds a texture that the setup frame fills.
    pub fn input(&mut self, name: &'static str, size: [u32; 2], format: Format) -> View {
        let view = self.lasting(name, size, format, Life::Kept);
        self.fill(view);
        view
    }

    /// Has the setup frame write `view`.
    pub fn fill(&mut self, view: View) {
        self.dispatch("fill", &[], view);
        let mut pass = self.passes.pop().expect("just added");
        pass.salt = !(self.setup.len() as u32);
        self.setup.push(pass);
    }

    pub fn dispatch(&mut self, name: &'static str, reads: &[View], target: View) -> View {
        self.textures[target.texture as usize].storage = true;
        self.pass(name, Kind::Compute, reads, &[target], None);
        target
    }

    /// A dispatch that writes a new texture.
    pub fn compute(&mut self, name: &'static str, reads: &[View], size: [u32; 2], format: Format) -> View {
        let target = self.texture(name, size, format);
        self.dispatch(name, reads, target)
    }

    /// A draw that loads each attachment that an earlier pass wrote.
    pub fn draw(&mut self, name: &'static str, reads: &[View], colors: &[View], depth: Option<View>) {
        for view in colors.iter().chain(&depth) {
            self.textures[view.texture as usize].attachment = true;
        }
        self.pass(name, Kind::Raster { depth: depth.is_some() }, reads, colors, depth);
    }

    /// A draw that covers a new texture.
    pub fn fullscreen(&mut self, name: &'static str, reads: &[View], size: [u32; 2], format: Format) -> View {
        let target = self.texture(name, size, format);
        self.draw(name, reads, &[target], None);
        target
    }

    fn pass(&mut self, name: &'static str, kind: Kind, reads: &[View], writes: &[View], depth: Option<View>) {
        let program = Program {
            kind,
            inputs: reads.len() as u32,
            cube: reads.iter().any(|view| view.layers == 6),
            outputs: writes.iter().map(|view| self.textures[view.texture as usize].format).collect(),
        };
        let known = self.programs.iter().position(|known| *known == program);
        let index = known.unwrap_or(self.programs.len());
        self.programs.extend(known.is_none().then_some(program));

        let written = |view| self.passes.iter().flat_map(Pass::outputs).any(|write| write.view == view);
        let write = |&view: &View| Write { view, load: kind != Kind::Compute && written(view) };
        let first = writes.first().or(depth.as_ref()).expect("a pass writes something");
        let writes: SmallVec<[Write; 4]> = writes.iter().map(write).collect();
        self.passes.push(Pass {
            name,
            program: index,
            reads: reads.into(),
            partial: depth.is_some() || writes.iter().any(|write| write.load),
            writes,
            depth: depth.as_ref().map(write),
            size: self.textures[first.texture as usize].mip_size(first.mip.into()),
            never_cull: false,
            asynchronous: false,
            after: SmallVec::new(),
            salt: self.passes.len() as u32,
        });
    }

    pub fn finish(mut self, name: String, outputs: Vec<View>, change: Change) -> Workload {
        let mut images = 0;
        for texture in &mut self.textures {
            texture.first_image = images;
            images += texture.life.images();
        }
        let mut setup = link(&self.textures, self.setup);
        // vulkano-taskgraph refuses a graph in several pieces.
        for (before, pass) in setup.passes.iter_mut().skip(1).enumerate() {
            pass.after.push(before as u32);
        }
        let steady = link(&self.textures, self.passes);
        Workload { name, textures: self.textures, programs: self.programs, setup, steady, outputs, change }
    }
}

/// Makes a frame of `passes`: finds their order, their textures, and those that nothing would keep alive.
pub(super) fn link(textures: &[Texture], mut passes: Vec<Pass>) -> Frame {
    #[derive(Default)]
    struct Users {
        writer: Option<u32>,
        readers: Vec<u32>,
    }
    let mut users: HashMap<_, Users> = HashMap::new();
    let mut needed = vec![false; passes.len()];
    for (index, pass) in (0..).zip(&mut passes) {
        let mut after = SmallVec::new();
        for view in &pass.reads {
            for at in view.subresources() {
                let users = users.entry((view.texture, at)).or_default();
                users.readers.push(index);
                after.extend(users.writer.inspect(|&writer| needed[writer as usize] = true));
            }
        }
        for &Write { view, load } in pass.outputs() {
            let users = users.entry((view.texture, (view.mip.into(), view.layer.into()))).or_default();
            after.extend(users.writer.replace(index).inspect(|&writer| needed[writer as usize] |= load));
            after.extend(users.readers.drain(..));
            needed[index as usize] |= textures[view.texture as usize].life != Life::Transient;
        }
        after.sort_unstable();
        after.dedup();
        pass.after = after;
    }
    for (pass, needed) in passes.iter_mut().zip(needed) {
        pass.never_cull = !needed;
    }
    let mut textures: Vec<u32> = users.keys().map(|&(texture, _)| texture).collect();
    textures.sort_unstable();
    textures.dedup();
    Frame { passes, textures }
}
