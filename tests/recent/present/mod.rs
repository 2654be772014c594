//! The swapchain, on a headless surface. What a window system would do is scripted between rdg and the driver.

mod script;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rdg::ash::{self, ext, khr, vk};
use rdg::plan::Submission;
use rdg::{Config, Device, Format, Layout, Readback, Runtime, Swapchain, SwapchainConfig, TextureDesc, Usage};
use rdg_validation::TestRuntime;
use script::{script, scripted};

const SIZE: [u32; 2] = [40, 24];

fn presenting() -> TestRuntime {
    let mut config = Config::default();
    config.device.instance_extensions = vec![khr::surface::NAME.into(), ext::headless_surface::NAME.into()];
    config.device.device_extensions = vec![khr::swapchain::NAME.into()];
    rdg_validation::runtime_with(config)
}

/// Also returns a count of the surfaces made.
fn headless(device: &Device, config: SwapchainConfig) -> rdg::Result<(Swapchain, Arc<AtomicU32>)> {
    let surfaces = Arc::new(AtomicU32::new(0));
    let count = surfaces.clone();
    let make = move |entry: &ash::Entry, instance: &ash::Instance| {
        count.fetch_add(1, Relaxed);
        // SAFETY: the instance has the extension.
        unsafe {
            ext::headless_surface::Instance::new(entry, instance).create_headless_surface(&Default::default(), None)
        }
    };
    // SAFETY: that makes a new surface, which shows on nothing.
    Ok((unsafe { Swapchain::with_surface(device, make, SIZE, config) }?, surfaces))
}

fn swapchain(runtime: &Runtime) -> (Swapchain, Arc<AtomicU32>) {
    let config = SwapchainConfig { formats: vec![Format::BGRA8], ..Default::default() };
    headless(runtime.device(), config).unwrap()
}

/// Presents a frame of one grey, which comes from an upload so that the frame can be replayed.
fn show(runtime: &mut Runtime, swapchain: &mut Swapchain, grey: u8) -> Option<Readback> {
    let shown = swapchain.present(runtime.graph(), |graph, target| {
        let texel = graph.texture("texel", TextureDesc::d2(1, 1, Format::RGBA8));
        graph.upload(texel, &[grey; 4]);
        graph.transfer("stretch").blit(texel, target, rdg::Filter::Nearest);
        Ok::<_, rdg::Error>(graph.read_back(target))
    });
    shown.unwrap()
}

#[track_caller]
fn assert_shown(runtime: &mut Runtime, shown: Option<Readback>, [width, height]: [u32; 2], grey: u8) {
    let pixels: Vec<[u8; 4]> = runtime.read(shown.expect("the frame was skipped")).unwrap();
    assert!(pixels == vec![[grey; 4]; (width * height) as usize], "{} pixels of {:?}", pixels.len(), pixels[0]);
}

#[track_caller]
fn assert_shows(runtime: &mut Runtime, swapchain: &mut Swapchain, grey: u8) {
    let shown = show(runtime, swapchain, grey);
    assert_shown(runtime, shown, SIZE, grey);
}

#[test]
fn frames_to_a_rotating_image_replay() {
    let mut runtime = presenting();
    let (mut swapchain, _) = swapchain(&runtime);
    let shown: Vec<_> = (0..60).map(|grey| show(&mut runtime, &mut swapchain, grey)).collect();
    let stats = runtime.stats();
    assert_eq!(stats.compiles, 1);
    assert!(stats.recordings < 30, "{stats:?}");
    (0..).zip(shown).for_each(|(grey, shown)| assert_shown(&mut runtime, shown, SIZE, grey));
}

#[test]
fn only_the_passes_from_the_images_first_use_wait_for_it() {
    let mut runtime = presenting();
    let (mut swapchain, _) = swapchain(&runtime);
    assert_shows(&mut runtime, &mut swapchain, 1);
    let plan = runtime.last_plan().unwrap();
    let [early, late] = &plan.submissions[..] else { panic!("{:#?}", plan.submissions) };
    assert!(!early.after_host && late.after_host);
    let passes =
        |submission: &Submission| submission.batches.iter().flat_map(|it| it.groups.concat()).collect::<Vec<_>>();
    assert_eq!((passes(early), passes(late)), (vec![0], vec![1, 2]));

    // The first transition must chain with the semaphore's wait, which an empty source scope would not.
    let image = plan.resources.iter().position(|resource| resource.gated);
    let barriers: Vec<_> = plan.barriers().filter(|barrier| barrier.target.map(|target| target.0) == image).collect();
    assert!(barriers[0].src.layout == Layout::Undefined && !barriers[0].src.stages.is_empty(), "{:?}", barriers[0]);
    assert_eq!(barriers[barriers.len() - 1].dst.layout, Layout::Present);
}

#[test]
fn resizes_with_frames_in_flight_follow_the_window_and_leak_nothing() {
    let mut runtime = presenting();
    let (mut swapchain, _) = swapchain(&runtime);
    let mut alive = Vec::new();
    for _ in 0..2 {
        let mut shown = Vec::new();
        for step in 0..12 {
            let size = [1 + 7 * (step / 2), 50 - step / 3];
            swapchain.resize(size);
            shown.push((show(&mut runtime, &mut swapchain, step as u8), size, step as u8));
        }
        shown.into_iter().for_each(|(shown, size, grey)| assert_shown(&mut runtime, shown, size, grey));
        runtime.trim().unwrap();
        alive.push(runtime.stats().objects_alive);
    }
    assert_eq!(alive[0], alive[1]);
}

#[test]
fn a_minimised_window_skips_its_passes_and_runs_the_others() {
    let mut runtime = presenting();
    let (mut swapchain, _) = swapchain(&runtime);
    assert_shows(&mut runtime, &mut swapchain, 1);
    swapchain.resize([0, 0]);
    let mut graph = runtime.graph();
    let buffer = graph.buffer_from("other work", &[7u32]);
    let other = graph.read_back(buffer);
    let shown = swapchain.present(graph, |_, _| -> rdg::Result<()> { panic!("there is nothing to draw to") });
    assert!(shown.unwrap().is_none());
    assert_eq!(runtime.read::<u32>(other).unwrap(), [7]);
    swapchain.resize(SIZE);
    assert_shows(&mut runtime, &mut swapchain, 2);
}

#[test]
fn frames_that_fail_or_panic_lose_no_image() {
    let mut runtime = presenting();
    let (mut swapchain, _) = swapchain(&runtime);
    // Far more than the swapchain has images.
    for grey in 0..10 {
        let refused = swapchain.present(runtime.graph(), |_, _| Err::<(), rdg::UserError>("no".into()));
        assert_eq!(refused.unwrap_err().to_string(), "no");
        let misused =
            swapchain.present(runtime.graph(), |graph, target| Ok::<_, rdg::Error>(graph.clear(target.mip(3), 0.0)));
        assert!(misused.unwrap_err().problem().is_some());
        let panics = || {
            swapchain.present(runtime.graph(), |_, _| -> rdg::Result<()> { std::panic::resume_unwind(Box::new(())) })
        };
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(panics)).is_err());
        assert_shows(&mut runtime, &mut swapchain, grey);
    }
    // Both replacing and dropping the swapchain must deal with an image that is still held.
    for size in [[8, 8], SIZE] {
        swapchain.resize(size);
        assert!(swapchain.present(runtime.graph(), |_, _| Err::<(), rdg::UserError>("no".into())).is_err());
    }
}

#[test]
fn an_image_can_be_drawn_to_twice_or_not_at_all() {
    let mut runtime = presenting();
    let (mut swapchain, _) = headless(runtime.device(), Default::default()).unwrap();
    swapchain.present(runtime.graph(), |_, _| Ok::<_, rdg::Error>(())).unwrap().unwrap();
    let shown = swapchain.present(runtime.graph(), |graph, target| {
        graph.raster("scene").color(target.cleared([0.5, 0.5, 0.5, 0.737]));
        graph.raster("interface").color(target);
        Ok::<_, rdg::Error>(graph.read_back(target))
    });
    // The default format encodes a linear half as 188.
    assert_shown(&mut runtime, shown.unwrap(), SIZE, 188);
}

#[test]
fn mistakes_are_named() {
    let message = |result: rdg::Result<_>| result.map(drop::<(Swapchain, _)>).unwrap_err().to_string();
    let mut plain = rdg_validation::runtime();
    assert!(message(headless(plain.device(), Default::default())).contains("DeviceConfig::presenting"));

    let runtime = presenting();
    let config = SwapchainConfig { formats: vec![Format::R32U], ..Default::default() };
    assert!(message(headless(runtime.device(), config)).contains("none of the formats [R32U], only ["));
    let foreign = swapchain(&runtime).0.present(plain.graph(), |_, _| Ok::<_, rdg::Error>(()));
    assert!(foreign.unwrap_err().to_string().contains("another runtime"));
}

#[test]
fn a_swapchain_that_is_out_of_date_is_replaced() {
    let owner = presenting();
    let mut runtime = scripted(&owner);
    let (mut swapchain, surfaces) = swapchain(&runtime);
    let (out_of_date, suboptimal) = (vk::Result::ERROR_OUT_OF_DATE_KHR, vk::Result::SUBOPTIMAL_KHR);
    // On acquiring, on presenting, and how many swapchains that should cost.
    for (acquires, presents, made) in [
        (vec![out_of_date], vec![], 1),
        (vec![], vec![out_of_date], 1),
        (vec![out_of_date; 2], vec![out_of_date], 3),
        (vec![suboptimal; 3], vec![suboptimal; 3], 0),
    ] {
        script(|script| (script.acquires, script.presents, script.swapchains) = (acquires.into(), presents.into(), 0));
        (0..4).for_each(|grey| assert_shows(&mut runtime, &mut swapchain, grey));
        assert_eq!(script(|script| script.swapchains), made);
    }
    script(|script| script.acquires = [out_of_date; 3].into());
    assert!(
        show(&mut runtime, &mut swapchain, 0).is_none(),
        "a window that never settles does not hold up the program"
    );
    assert_shows(&mut runtime, &mut swapchain, 9);
    assert_eq!(surfaces.load(Relaxed), 1);
}

#[test]
fn a_lost_surface_is_replaced_and_a_lost_device_is_reported() {
    let owner = presenting();
    let mut runtime = scripted(&owner);
    let (mut swapchain, surfaces) = swapchain(&runtime);
    script(|script| script.acquires.push_back(vk::Result::ERROR_SURFACE_LOST_KHR));
    assert_shows(&mut runtime, &mut swapchain, 1);
    script(|script| script.presents.push_back(vk::Result::ERROR_SURFACE_LOST_KHR));
    (2..4).for_each(|grey| assert_shows(&mut runtime, &mut swapchain, grey));
    assert_eq!(surfaces.load(Relaxed), 3);

    script(|script| script.acquires.push_back(vk::Result::ERROR_DEVICE_LOST));
    assert!(matches!(swapchain.present(runtime.graph(), |_, _| Ok(())), Err(rdg::Error::DeviceLost)));
}

#[test]
fn images_may_come_in_any_order_and_each_has_its_own_semaphore() {
    const ORDER: [u32; 10] = [0, 1, 0, 0, 2, 2, 1, 0, 0, 1];
    let mut owner = presenting();
    let usage = Usage::COLOR | Usage::COPY_SRC | Usage::COPY_DST;
    let desc = TextureDesc::d2(SIZE[0], SIZE[1], Format::BGRA8).with_usage(usage);
    let images = [(); 3].map(|()| owner.device().texture("stand-in", desc).unwrap());
    let mut runtime = scripted(&owner);
    script(|script| (script.images, script.order) = (images.iter().map(|image| image.raw()).collect(), ORDER.into()));
    let (mut swapchain, _) = swapchain(&runtime);
    (0..ORDER.len()).for_each(|frame| drop(show(&mut runtime, &mut swapchain, frame as u8)));
    drop((swapchain, runtime));

    let presented = script(|script| script.presented.clone());
    assert!(presented.iter().map(|(index, _)| *index).eq(ORDER));
    let semaphores: HashMap<_, _> = presented.iter().copied().collect();
    assert!(presented.iter().all(|(index, semaphore)| semaphores[index] == *semaphore));
    assert_eq!(semaphores.values().collect::<HashSet<_>>().len(), 3);
    for (index, image) in (0..).zip(&images) {
        // SAFETY: each frame left its image so.
        unsafe { image.set_state(Some(Layout::Present), None) };
        let mut graph = owner.graph();
        let image = graph.import(image);
        let last = graph.read_back(image);
        graph.execute().unwrap();
        assert_shown(&mut owner, Some(last), SIZE, ORDER.iter().rposition(|&shown| shown == index).unwrap() as u8);
    }
}
