//! The same frame, run in each of the ways that rdg can sit in a program. See docs/embedding.md.
//!
//! `cargo run --example embedding`

mod engine;
mod post;
mod rims;
mod scene;
mod ways;

use engine::Engine;
use rdg::ash::{self, vk};

type Result<T = ()> = std::result::Result<T, rdg::UserError>;

fn main() -> Result {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    // SAFETY: this loads the system's Vulkan loader, and the description is complete.
    let (entry, instance) = unsafe {
        let entry = ash::Entry::load()?;
        let instance =
            entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
        (entry, instance)
    };
    let expected = ways::on_its_own(&mut rdg::Runtime::new(Default::default())?)?;
    for (name, way) in ways::INSIDE_AN_ENGINE {
        let engine = Engine::new(&entry, &instance)?;
        assert!(way(&engine, &mut engine.adopted()?)? == expected, "{name}: another picture");
        println!("{name}: the same picture as on rdg's own device");
    }
    // SAFETY: each engine has destroyed its device.
    unsafe { instance.destroy_instance(None) };
    Ok(())
}
