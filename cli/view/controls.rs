//! What the mouse and the keys mean.

use glam::DVec2;
use winit::event::{ElementState, MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::{Key, NamedKey};

pub const HELP: &str = "Drag to orbit, drag with another button to pan, scroll to zoom.\n\
    F returns to the first view, Space pauses the animation, T prints each pass's GPU time, Q or Escape quits.";

/// A drag is measured in heights of the window, rightwards and downwards.
pub enum Action {
    Orbit(DVec2),
    Pan(DVec2),
    /// Notches of the wheel, towards the scene.
    Zoom(f64),
    Reframe,
    Pause,
    PrintTimings,
    Quit,
}

#[derive(Default)]
pub struct Controls {
    cursor: Option<DVec2>,
    held: Option<MouseButton>,
}

impl Controls {
    pub fn interpret(&mut self, event: &WindowEvent, height: u32) -> Option<Action> {
        const PIXELS_A_NOTCH: f64 = 50.0;
        match *event {
            WindowEvent::CloseRequested => Some(Action::Quit),
            WindowEvent::MouseInput { state, button, .. } => {
                self.held = state.is_pressed().then_some(button);
                None
            }
            WindowEvent::CursorMoved { position, .. } => {
                let cursor = DVec2::new(position.x, position.y);
                let drag = (cursor - self.cursor.replace(cursor)?) / f64::from(height.max(1));
                Some(if self.held? == MouseButton::Left { Action::Orbit(drag) } else { Action::Pan(drag) })
            }
            WindowEvent::MouseWheel { delta, .. } => Some(Action::Zoom(match delta {
                MouseScrollDelta::LineDelta(_, notches) => notches.into(),
                MouseScrollDelta::PixelDelta(pixels) => pixels.y / PIXELS_A_NOTCH,
            })),
            WindowEvent::KeyboardInput { ref event, is_synthetic: false, .. }
                if event.state == ElementState::Pressed =>
            {
                match event.logical_key.as_ref() {
                    Key::Character("f" | "F") => Some(Action::Reframe),
                    Key::Character("t" | "T") => Some(Action::PrintTimings),
                    Key::Character("q" | "Q") | Key::Named(NamedKey::Escape) => Some(Action::Quit),
                    Key::Named(NamedKey::Space) => Some(Action::Pause),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
