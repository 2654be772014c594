//! Visibility on the host: from commands to the draws and instances of one view.

use bytemuck::Zeroable;
use glam::{Affine3A, Mat4, Vec3, Vec4};

use super::Scene;
use super::commands::{CommandList, Draw, Item, Run, extend_runs};
use super::view::GpuView;

/// How often a view copies its colour for glass to look through. With more panes, neighbours in depth share a copy.
const GLASS_LAYERS: usize = 4;

/// What the eyes of one view can see. cull.comp makes the same test.
pub(crate) struct Frustum<'a> {
    scene: &'a Scene,
    view: GpuView,
    eyes: Vec<[Vec4; 7]>,
}

/// Draws, and the items that their instances index. Hidden ones keep their place with no instances, so that the calls
/// stay the same while the camera moves.
pub(crate) struct Visible {
    pub draws: Vec<Draw>,
    pub items: Vec<Item>,
}

fn from_rows(rows: &[Vec4]) -> Affine3A {
    Affine3A::from_mat4(Mat4::from_cols(rows[0], rows[1], rows[2], Vec4::W).transpose())
}

impl<'a> Frustum<'a> {
    pub fn new(scene: &'a Scene, eyes: &[GpuView]) -> Self {
        let planes = |view: &GpuView| {
            let [x, y, z, w] = [0, 1, 2, 3].map(|row| view.clip_from_world.row(row));
            [w + x, w - x, w + y, w - y, w - z, z, view.clip_plane]
        };
        Self { scene, view: eyes[0], eyes: eyes.iter().map(planes).collect() }
    }

    pub fn eye_count(&self) -> u32 {
        self.eyes.len() as u32
    }

    /// The middle of an item, and whether it can be seen.
    fn test(&self, item: &Item) -> (Vec3, bool) {
        let object = &self.scene.objects.records()[item.object as usize];
        let mut transform = from_rows(&object.rows);
        let high = Vec3::from(transform.translation) - self.view.origin_high;
        transform.translation = (high + (object.low - self.view.origin_low)).into();
        if item.instance != 0 {
            transform *= from_rows(&self.scene.poses.records()[item.instance as usize..]);
        }
        let (center, extent) = (transform.transform_point3(object.center), transform.matrix3.abs() * object.extent);
        let left_out =
            object.flags & self.view.hidden != 0 || (center.abs() + extent).length() < self.view.min_distance;
        let extent = extent + self.view.eye_offset.abs();
        let outside = |plane: &Vec4| plane.dot(center.extend(1.0)) + plane.truncate().abs().dot(extent) < 0.0;
        (center, !left_out && self.eyes.iter().any(|planes| !planes.iter().any(outside)))
    }

    /// One draw for each command, as `list.sorted` has them.
    pub fn by_state(&self, list: &CommandList) -> Visible {
        let mut visible = Visible { draws: list.sorted.draws.clone(), items: vec![Item::zeroed(); list.items.len()] };
        for item in list.live_items().filter(|item| self.test(item).1) {
            let draw = &mut visible.draws[list.sorted.slots[item.command as usize] as usize];
            visible.items[(draw.first_instance + draw.instance_count) as usize] = *item;
            draw.instance_count += 1;
        }
        visible
    }

    /// One draw for each item, the farthest first.
    pub fn back_to_front(&self, lists: [&CommandList; 2]) -> (Vec<Run>, Visible) {
        let all = lists.into_iter().flat_map(|list| list.live_items().map(move |item| (list, item)));
        let mut all: Vec<_> = all.map(|(list, item)| (self.test(item), list, item)).collect();
        // The near plane's function grows with depth, for either projection.
        let depth = |center: Vec3| self.eyes[0][4].dot(center.extend(1.0));
        all.sort_by(|((a, _), ..), ((b, _), ..)| depth(*b).total_cmp(&depth(*a)));

        let panes = all.iter().filter(|(_, list, item)| list.command(item.command).0.transmits).count();
        let (panes_a_layer, mut panes_seen) = (panes.div_ceil(GLASS_LAYERS), 0);
        let (mut runs, mut visible) = (Vec::new(), Visible { draws: Vec::new(), items: Vec::new() });
        for (first_instance, ((_, seen), list, item)) in (0..).zip(all) {
            let (state, mut draw) = list.command(item.command);
            (draw.first_instance, draw.instance_count) = (first_instance, seen.into());
            extend_runs(&mut runs, state, state.transmits && panes_seen % panes_a_layer == 0);
            panes_seen += usize::from(state.transmits);
            visible.draws.push(draw);
            visible.items.push(*item);
        }
        (runs, visible)
    }
}
