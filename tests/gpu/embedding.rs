//! rdg inside a hand-written engine: the ways of examples/embedding, and what rdg promises its host.

#[path = "../../examples/embedding/engine.rs"]
mod engine;
#[path = "../../examples/embedding/post.rs"]
mod post;
#[path = "../../examples/embedding/rims.rs"]
mod rims;
#[path = "../../examples/embedding/scene.rs"]
mod scene;
#[path = "../../examples/embedding/ways.rs"]
mod ways;

use engine::Engine;
use rdg::ash::vk;
use rdg::glam::{DAffine3, DVec3, Vec3};
use rdg::{Layout, Runtime, Usage};
use rdg_passes::mesh;
use scene::{FRAMES, SIZE};
use ways::{Effects, Picture};

type Result<T = ()> = std::result::Result<T, rdg::UserError>;

/// Runs `test` on a new engine, whose instance has the validation layer. Its verdict covers the engine's clean-up.
fn with_engine(test: impl FnOnce(&Engine, Picture) -> Result) {
    let mut own = rdg_validation::runtime();
    let expected = ways::on_its_own(&mut own).unwrap();
    test(&Engine::new(own.device().entry(), own.device().instance()).unwrap(), expected).unwrap();
}

fn checked(engine: &Engine) -> Result<Runtime> {
    let mut runtime = engine.adopted()?;
    runtime.on_plan(|plan| Ok(rdg_validation::check(plan).map(drop)?));
    Ok(runtime)
}

#[test]
fn the_example_glows_around_its_lamp_and_trails_behind_it() {
    let picture = ways::on_its_own(&mut rdg_validation::runtime()).unwrap();
    let [x, y] = scene::lamp(FRAMES - 1);
    let red = |x: u32| picture[(y * SIZE[0] + x) as usize][0];
    assert_eq!(red(x), 255);
    let (behind, ahead, far) = (red(x - 12), red(x + 12), red(SIZE[0] - 1));
    assert!(behind > ahead + 10 && ahead > far, "{behind}, {ahead}, {far}");
}

#[test]
fn the_mesh_pass_rims_what_is_seen_of_the_movable_ball() {
    let picture = ways::on_its_own(&mut rdg_validation::runtime()).unwrap();
    // The balls are ten pixels in radius. The movable one is at x = 34, and the one in front of it at x = 21.
    let pixel = |x: usize| picture[32 * SIZE[0] as usize + x].map(i32::from);
    let [in_front, hidden_rim, middle, rim, outside] =
        [12, 25, 35, 43, 46].map(pixel).map(|[red, green, ..]| green - red);
    assert!(rim > 100 && [in_front, hidden_rim, middle, outside].iter().all(|&rest| rest < 40), "{rim}, {middle}");
}

#[test]
fn the_mesh_renderer_needs_only_the_features_that_it_names() {
    let device = rdg::DeviceConfig { without: !mesh::FEATURES, ..Default::default() };
    let mut runtime = rdg_validation::runtime_with(rdg::Config { device, ..Default::default() });
    let mut scene = mesh::Scene::new();
    let ball = scene.add_mesh(&mesh::MeshData::sphere(8)).unwrap();
    for transmission in [0.0, 1.0] {
        let material = scene.add_material(mesh::Material { transmission, ..Default::default() }).unwrap();
        scene.add(mesh::Primitive::new(ball, material, DAffine3::IDENTITY)).unwrap();
    }
    scene.lights.push(rdg_passes::shading::Light::directional(Vec3::ONE, Vec3::ONE));
    let settings = mesh::Settings { shadow_size: 64, ..Default::default() };
    let mut renderer = mesh::Renderer::new(scene, settings).unwrap();
    let view = mesh::View::new(mesh::Camera::look_at(DVec3::Z * 4.0, DVec3::ZERO, 0.7, 0.01), [9, 9]);
    let mut graph = runtime.graph();
    let frame = renderer.render(&mut graph, &[view], None).unwrap();
    let picture = graph.read_back(frame.color);
    graph.execute().unwrap();
    assert!(runtime.read::<[f32; 4]>(picture).unwrap()[40][0] > 0.0);
}

#[test]
fn every_way_in_gives_the_same_picture() {
    with_engine(|engine, expected| {
        for (name, way) in ways::INSIDE_AN_ENGINE {
            assert!(way(engine, &mut checked(engine)?)? == expected, "{name}");
        }
        Ok(())
    });
}

#[test]
fn a_host_that_submits_keeps_replay_and_one_that_records_keeps_the_plan() {
    with_engine(|engine, _| {
        let [_, (_, records), (_, submits)] = ways::INSIDE_AN_ENGINE;
        for (way, replays) in [(records, false), (submits, true)] {
            let mut runtime = checked(engine)?;
            way(engine, &mut runtime)?;
            let stats = runtime.stats();
            assert_eq!(stats.passes_recorded, if replays { 0 } else { stats.passes_run });
            assert!(stats.compiles <= 3, "only a history that is not yet full makes a new plan: {stats:?}");
        }
        Ok(())
    });
}

#[test]
fn rdg_destroys_all_that_it_made_and_nothing_else() {
    with_engine(|engine, expected| {
        let owners = || -> Vec<_> {
            let report = engine.allocator.lock().unwrap().generate_report();
            report.allocations.into_iter().map(|allocation| allocation.name).collect()
        };
        let (_, way) = ways::INSIDE_AN_ENGINE[0];
        let mut runtime = checked(engine)?;
        way(engine, &mut runtime)?;
        // SAFETY: the engine's buffer has this usage and more than four bytes.
        let buffer = unsafe { runtime.device().wrap_buffer("staging", engine.staging, 4, Usage::COPY_DST) };
        let mut graph = runtime.graph();
        let imported = graph.import(&buffer);
        graph.fill(imported, 0);
        graph.execute()?;
        assert!(owners().len() > 3, "rdg allocates from the engine's allocator");
        drop((buffer, runtime));
        assert_eq!(owners(), ["engine"; 3]);
        assert_eq!(std::sync::Arc::strong_count(&engine.allocator), 1);

        // The device, queue, images and buffer still work. When the engine destroys them, the layer would report any
        // that was destroyed before, and any object of rdg's that is left.
        assert!(way(engine, &mut checked(engine)?)? == expected);
        Ok(())
    });
}

#[test]
fn abandoned_recordings_change_nothing() {
    with_engine(|engine, expected| {
        let mut runtime = checked(engine)?;
        let mut effects = Effects::new(engine, &runtime)?;
        for frame in 0..FRAMES {
            // More in a row than there are frames in flight. Had any counted, the history would have swapped.
            for by_drop in [true, false, true] {
                let before = effects.picture.state();
                let [commands, _] = engine.begin_frame()?;
                let mut graph = effects.declare(runtime.graph())?;
                let picture = graph.import(&effects.picture);
                let never = graph.read_back(picture);
                // SAFETY: the command buffer is recording, and is reset without being submitted.
                let recorded = unsafe { graph.record_into(commands) }?;
                assert_eq!(effects.picture.state(), before);
                if by_drop {
                    drop(recorded)
                } else {
                    recorded.abandon()
                }
                assert_eq!(effects.picture.state(), before);
                assert!(runtime.read::<u8>(never).unwrap_err().to_string().contains("not submitted"));
            }

            let [commands, _] = engine.begin_frame()?;
            engine.draw_scene(commands, frame)?;
            // SAFETY: the command buffer is recording, and is submitted once.
            unsafe {
                let recorded = effects.declare(runtime.graph())?.record_into(commands)?;
                engine.copy_picture(commands);
                engine.submit(&[commands])?;
                assert_eq!(effects.picture.state().is_empty(), frame == 0);
                runtime.submitted(recorded)?;
            }
            assert_eq!(effects.picture.state()[0].layout, Layout::TransferSrc);
        }
        assert!(engine.picture()? == expected);
        Ok(())
    });
}

#[test]
fn a_resource_cannot_be_used_while_its_recording_is_unreported() {
    with_engine(|engine, _| {
        let mut runtime = checked(engine)?;
        let mut effects = Effects::new(engine, &runtime)?;
        let [commands, _] = engine.begin_frame()?;
        // SAFETY: the command buffer is recording, and is never submitted.
        let recorded = unsafe { effects.declare(runtime.graph())?.record_into(commands) }?;
        let clear = |runtime: &mut Runtime| {
            let mut graph = runtime.graph();
            let picture = graph.import(&effects.picture);
            graph.raster("clear").color(picture.cleared([0.0; 4]));
            graph.execute()
        };
        let error = clear(&mut runtime).unwrap_err().to_string();
        assert!(error.contains("\"picture\"") && error.contains("submitted or abandoned"), "{error}");
        recorded.abandon();
        Ok(clear(&mut runtime)?)
    });
}

#[test]
fn a_submission_that_the_host_refuses_changes_nothing() {
    with_engine(|engine, expected| {
        let mut runtime = checked(engine)?;
        let mut effects = Effects::new(engine, &runtime)?;
        for frame in 0..FRAMES {
            let [before, after] = engine.begin_frame()?;
            engine.draw_scene(before, frame)?;
            engine.submit(&[before])?;
            let refuse = |_, _: &[vk::SubmitInfo2]| Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY);
            // SAFETY: it submits nothing, and says so.
            let refused = unsafe { effects.declare(runtime.graph())?.execute_with(refuse) };
            assert!(matches!(refused, Err(rdg::Error::OutOfMemory(_))));
            effects.declare(runtime.graph())?.execute()?;
            engine.copy_picture(after);
            engine.submit(&[after])?;
        }
        assert!(engine.picture()? == expected);
        Ok(())
    });
}
