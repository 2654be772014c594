//! Puts passes that were declared last into the middle of a frame.

use super::Structure;

impl Structure {
    /// Moves the passes from `first` on, which bake nothing, to before the pass at `place`.
    pub fn move_last_passes(&mut self, first: usize, place: usize) {
        let (next, moved) = (self.passes[place], self.passes[first]);
        // Where an index goes when the items from `first` to `end` move to `place`.
        let shift = |place: u32, first: u32, end: usize| {
            move |index: &mut u32| match *index {
                moving if moving >= first => *index -= first - place,
                passed if passed >= place => *index += end as u32 - first,
                _ => {}
            }
        };
        let (commands, bindings) =
            (self.commands.len() as u32 - moved.first_command, self.bindings.len() as u32 - moved.first_binding);
        // An empty run has no index of its own, so the passes, which know their runs, say where each goes.
        for pass in place..self.passes.len() {
            let (from, to) = if pass < first { (0, bindings) } else { (moved.first_binding, next.first_binding) };
            let own = self.command_range(pass);
            self.commands[own].iter_mut().for_each(|code| code.move_bindings(from, to));
        }
        for pass in &mut self.passes[place..first] {
            pass.first_command += commands;
            pass.first_binding += bindings;
        }
        for pass in &mut self.passes[first..] {
            pass.first_command -= moved.first_command - next.first_command;
            pass.first_binding -= moved.first_binding - next.first_binding;
            pass.first_baked = next.first_baked;
        }
        let ends = self.edges.iter_mut().flat_map(|(earlier, later)| [earlier, later]);
        ends.for_each(shift(place as u32, first as u32, self.passes.len()));
        let handed = self.handovers.iter_mut().map(|handover| &mut handover.binding);
        handed.for_each(shift(next.first_binding, moved.first_binding, self.bindings.len()));
        self.passes[place..].rotate_left(first - place);
        self.commands[next.first_command as usize..].rotate_right(commands as usize);
        self.bindings[next.first_binding as usize..].rotate_right(bindings as usize);
    }
}
