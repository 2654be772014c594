//! The words in which every tool speaks of a plan.

use super::{Barrier, Hazard, Load, Origin, PassKind, Plan, Store};
use crate::model::{Desc, Effect, Face, Layout, Queue, Range, State, TextureKind};

/// A user's text, safe to print on one line: characters that would move the cursor or reverse the line, or that XML
/// forbids, are spelled out, and the middle of a very long text is dropped.
pub(super) fn shown(text: &str) -> String {
    let mut line = String::new();
    for c in shortened(text, 240).chars() {
        match c {
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
                line.extend(c.escape_unicode())
            }
            _ if c.is_control() => line.extend(c.escape_default()),
            _ => line.push(c),
        }
    }
    if line.trim().is_empty() { "(unnamed)".into() } else { line }
}

/// Both ends of `text`, if it has more than `most` characters.
pub(super) fn shortened(text: &str, most: usize) -> String {
    match (text.char_indices().nth(most / 2), text.char_indices().nth_back(most / 2 - 1)) {
        (Some((head, _)), Some((tail, _))) if head < tail => format!("{}…{}", &text[..head], &text[tail..]),
        _ => text.into(),
    }
}

/// `1 pass`, `2 passes`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ if noun.ends_with('s') => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}

pub(super) fn bytes(count: u64) -> String {
    match count {
        0..0x400 => counted(count as usize, "byte"),
        0x400..0x10_0000 => format!("{:.1} KiB", count as f64 / 1024.0),
        _ => format!("{:.1} MiB", count as f64 / f64::from(1 << 20)),
    }
}

/// What tells `range` from the rest of its resource, with the faces of a cube by name. Empty if the resource has no
/// parts to tell apart.
pub(super) fn part(desc: &Desc, range: &Range) -> String {
    let Some(texture) = desc.texture() else {
        return if *range == desc.range() { String::new() } else { range.to_string() };
    };
    let span = |noun: &str, span: std::ops::Range<u32>| match span.len() {
        1 => format!("{noun} {}", span.start),
        _ => format!("{noun}s {span:?}"),
    };
    let mut words = Vec::new();
    if range.aspects != texture.format.aspects() {
        words.extend(range.aspects.iter_names().map(|(name, _)| name.to_lowercase()));
    }
    if texture.mips > 1 {
        words.push(span("mip", range.mip_range()));
    }
    match texture.kind {
        TextureKind::Cube if range.count() == texture.layers => words.push("all faces".into()),
        TextureKind::Cube if texture.layers == 6 => {
            let faces: Vec<String> =
                (range.start..range.end).map(|face| Face::ALL[face as usize].to_string()).collect();
            words.push(format!("{} {}", if faces.len() == 1 { "face" } else { "faces" }, faces.join(" ")));
        }
        TextureKind::D3 if range.count() < texture.layers => words.push(span("slice", range.start..range.end)),
        TextureKind::Cube | TextureKind::Array if texture.layers > 1 => {
            words.push(span("layer", range.start..range.end))
        }
        _ => {}
    }
    words.join(", ")
}

/// ` [mip 1]`, to follow the name of a resource.
pub(super) fn bracketed(desc: &Desc, range: &Range) -> String {
    Some(part(desc, range)).filter(|part| !part.is_empty()).map(|part| format!(" [{part}]")).unwrap_or_default()
}

pub(super) fn state(state: &State) -> String {
    match state.layout {
        Layout::Undefined => format!("{} / {}", state.stages, state.access),
        layout => format!("{} / {} / {layout:?}", state.stages, state.access),
    }
}

/// `Undefined → General`, if the barrier changes a layout.
pub(super) fn transition(Barrier { src, dst, .. }: &Barrier) -> Option<String> {
    (src.layout != dst.layout).then(|| format!("{:?} → {:?}", src.layout, dst.layout))
}

pub(super) fn hazard(hazard: Hazard) -> &'static str {
    match hazard {
        Hazard::ReadAfterWrite => "read after write",
        Hazard::WriteAfterRead => "write after read",
        Hazard::WriteAfterWrite => "write after write",
        Hazard::Layout => "change of layout",
        Hazard::Queue => "change of queue",
        Hazard::FirstUse => "first use",
        Hazard::Aliasing => "reuse of memory",
        Hazard::EarlierWork => "earlier frames",
        Hazard::Order => "order-only edge",
        Hazard::Forced => "forced full barrier",
    }
}

pub(super) fn effect(effect: Effect) -> &'static str {
    match effect {
        Effect::Read => "reads",
        Effect::ReadWrite => "updates",
        Effect::Write => "writes",
        Effect::Overwrite => "overwrites",
        Effect::Touch => "holds",
    }
}

pub(super) fn ops((load, store): (Load, Store)) -> String {
    let load = match load {
        Load::Load => "loaded",
        Load::Clear => "cleared",
        Load::DontCare => "not loaded",
    };
    format!("{load}, {}", if store == Store::Store { "stored" } else { "not stored" })
}

pub(super) fn queue(queue: Queue) -> &'static str {
    ["graphics", "compute", "transfer"][queue as usize]
}

pub(super) fn kind(kind: PassKind) -> &'static str {
    ["raster", "compute", "transfer"][kind as usize]
}

pub(super) fn origin(origin: Origin) -> &'static str {
    ["transient", "persistent", "read-back"][origin as usize]
}

impl Plan {
    /// The totals in one line: passes, levels, barriers and memory.
    pub fn summary(&self) -> String {
        let culled = self.passes.iter().filter(|pass| pass.fate == super::Fate::Culled).count();
        let levels = self.batches().filter(|(_, batch)| !batch.groups.is_empty()).map(|(_, batch)| batch.level).max();
        format!(
            "{} ({culled} culled) in {}, {} in {}, {} of transient memory",
            counted(self.passes.len(), "pass"),
            counted(levels.unwrap_or(0) as usize, "level"),
            counted(self.barriers().count(), "barrier"),
            counted(self.barrier_calls(), "call"),
            bytes(self.transient_bytes()),
        )
    }
}
