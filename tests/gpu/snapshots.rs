//! Textures read from the middle of a frame, against values that the test put there.

use rdg::plan::{Hazard, Watch};
use rdg::{Aspects, Face, Format, Graph, Numeric, Runtime, Snapshot, TextureDesc, Usage};

fn take(runtime: &mut Runtime, watch: Watch, declare: impl FnOnce(&mut Graph)) -> rdg::Result<Snapshot> {
    let watching = runtime.watch(watch);
    let mut graph = runtime.graph();
    declare(&mut graph);
    graph.execute().unwrap();
    runtime.snapshot(&watching)
}

#[test]
fn each_pass_is_seen_and_the_frame_is_unchanged() {
    let mut runtime = rdg_validation::runtime();
    let watches = ["paint#2", "paint#1", "paint"].map(|pass| runtime.watch(Watch::new(pass, "canvas")));
    // The later frames replay, with other clear values.
    for base in [0.0, 10.0, 20.0, 30.0] {
        let mut graph = runtime.graph();
        let canvas = graph.texture("canvas", TextureDesc::d2(3, 2, Format::R32F));
        let ids = [1.0, 2.0, 3.0].map(|step| graph.raster("paint").color(canvas.cleared([base + step; 4])).id());
        let result = graph.transfer("result").after(ids[2]).read_back(canvas);
        graph.execute().unwrap();

        assert_eq!(runtime.read::<f32>(result).unwrap(), [base + 3.0; 6]);
        for (watching, step) in watches.iter().zip([2.0, 1.0, 3.0]) {
            assert_eq!(runtime.snapshot(watching).unwrap().texels, [[base + step, 0.0, 0.0, 1.0]; 6]);
        }
        let plan = runtime.last_plan().unwrap();
        let order = plan.passes.last().unwrap().waits_for.iter().find(|edge| edge.hazard == Hazard::Order);
        assert_eq!(order.map(|edge| edge.pass), plan.passes.iter().rposition(|pass| pass.name == "paint"));
    }
    drop(watches);
    runtime.graph().execute().unwrap();
    assert!(runtime.last_plan().unwrap().passes.is_empty());
}

#[test]
fn any_mip_face_and_slice_can_be_chosen() {
    let mut runtime = rdg_validation::runtime();
    let numbered = |desc: TextureDesc| {
        move |graph: &mut Graph| {
            let texture = graph.texture("t", desc);
            let numbers: Vec<u32> = (0..desc.packed_bytes(&desc.range()) as u32 / 4).collect();
            graph.upload(texture, &numbers);
            graph.transfer("mark").clear(texture.mip(2), [7u32; 4]);
        }
    };
    let reds = |snapshot: Snapshot| snapshot.texels.iter().map(|texel| texel[0] as u32).collect::<Vec<_>>();
    let at = |mip, layer| Watch { mip: Some(mip), layer: Some(layer), ..Watch::new("upload", "t") };

    let cube = numbered(TextureDesc::cube(4, Format::R32U).all_mips());
    let face = take(&mut runtime, at(1, Face::NegY.index()), cube).unwrap();
    assert_eq!((face.title.as_str(), face.width), ("\"t\" [mip 1, face -Y] after \"upload\"", 2));
    assert_eq!(reds(face), [108, 109, 110, 111]);
    assert_eq!(reds(take(&mut runtime, Watch::new("mark", "t"), cube).unwrap()), [7]);
    let volume = numbered(TextureDesc::d3(4, 4, 4, Format::R32U).all_mips());
    assert_eq!(reds(take(&mut runtime, at(1, 1), volume).unwrap()), [68, 69, 70, 71]);
}

#[test]
fn every_format_of_the_device_is_decoded() {
    let mut runtime = rdg_validation::runtime();
    let profile = runtime.device().profile().clone();
    let usable = |format: &&Format| profile.supports(**format, Usage::SAMPLED | Usage::COPY_DST | Usage::BLIT_SRC);
    let colors: Vec<_> =
        Format::ALL.iter().filter(usable).filter(|format| format.aspects() == Aspects::COLOR).collect();
    assert!(colors.len() >= 45, "{colors:?}");
    for &format in colors {
        let snapshot = take(&mut runtime, Watch::new("fill", "t"), |graph| {
            let texture = graph.texture("t", TextureDesc::d2(4, 4, format));
            let mut pass = graph.transfer("fill");
            match format.numeric() {
                // A block whose first end point is pure red, and whose indices all choose it.
                _ if format.linear() == Format::BC1 => pass.upload(texture, &[0xf800_u16, 0, 0, 0]),
                _ if format.block_side() > 1 => pass.upload(texture, &vec![0_u8; format.bytes() as usize]),
                Numeric::Float => pass.clear(texture, [0.25, 0.5, 0.75, 1.0]),
                Numeric::Int => pass.clear(texture, [-5, 6, -7, 1]),
                Numeric::Uint => pass.clear(texture, [5_u32, 6, 7, 1]),
            };
        });
        let wanted = match format.numeric() {
            _ if format.linear() == Format::BC1 => [1.0, 0.0, 0.0],
            _ if format.block_side() > 1 => [0.0; 3],
            Numeric::Float => [0.25, 0.5, 0.75],
            Numeric::Int => [-5.0, 6.0, -7.0],
            Numeric::Uint => [5.0, 6.0, 7.0],
        };
        let texels = snapshot.unwrap().texels;
        assert_eq!(texels.len(), 16);
        for (got, wanted) in texels[15].iter().zip(wanted).take(format.channels() as usize) {
            assert!((got - wanted).abs() < 0.01, "{format:?}: {:?}", texels[15]);
        }
    }
}

#[test]
fn depth_stencil_and_multisampled_textures_are_read() {
    let mut runtime = rdg_validation::runtime();
    for format in [Format::D16, Format::D32, Format::D24S8, Format::D32S8, Format::RGBA16F] {
        if !runtime.device().profile().supports(format, Usage::COPY_SRC) {
            assert_eq!(format, Format::D24S8, "only this one is missing from any desktop device");
            continue;
        }
        for (samples, stencil) in [(1, false), (4, false), (1, true), (4, true)] {
            let snapshot = take(&mut runtime, Watch { stencil, ..Watch::new("draw", "t") }, |graph| {
                let texture = graph.texture("t", TextureDesc::d2(3, 3, format).with_samples(samples));
                match format.aspects() {
                    Aspects::COLOR => _ = graph.raster("draw").color(texture.cleared([0.25; 4])),
                    _ => _ = graph.raster("draw").depth(texture.cleared((0.25, 9))),
                }
            });
            if stencil && !format.aspects().contains(Aspects::STENCIL) {
                assert!(snapshot.unwrap_err().to_string().starts_with("\"t\" has no stencil"));
                continue;
            }
            let (texels, wanted) = (snapshot.unwrap().texels, if stencil { 9.0 } else { 0.25 });
            assert!(
                texels.len() == 9 && texels.iter().all(|texel| (texel[0] - wanted).abs() < 1e-4),
                "{format:?} {texels:?}"
            );
        }
    }
}

#[test]
fn a_watch_that_finds_nothing_says_why_and_lets_the_frame_run() {
    let mut runtime = rdg_validation::runtime();
    let cases = [
        (Watch::new("frist", "a"), "no pass is named \"frist\"; the closest are \"first\", \"second\""),
        (Watch::new("first", "c"), "no texture is named \"c\"; the closest are \"a\", \"b\""),
        (Watch::new("first", "b"), "\"b\" after \"first\" holds nothing: it has not been written by then"),
        (Watch { mip: Some(1), ..Watch::new("first", "a") }, "\"a\" has no mip 1, layer 0; it is 2x2 R8"),
    ];
    for (watch, message) in cases {
        let snapshot = take(&mut runtime, watch, |graph| {
            let [a, b] = ["a", "b"].map(|name| graph.texture(name, TextureDesc::d2(2, 2, Format::R8)));
            graph.transfer("first").clear(a, [0.0; 4]);
            graph.transfer("second").copy(a, b);
        });
        assert_eq!(snapshot.unwrap_err().to_string(), message);
    }
}
