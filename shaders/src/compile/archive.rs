//! The one stored format, of cache entries and of bundles: SPIR-V modules by key. A cache entry also has its
//! module's reflection, under the complement of the key.
//!
//! `MAGIC`; for each module its key (16 bytes), its length in bytes (4) and its code; then the XXH3-128 of all that.
//! Numbers are little-endian.

use twox_hash::XxHash3_128;

use super::Key;

/// The digit is the version. It also changes with the compiler's options, which keys do not cover.
const MAGIC: &[u8; 8] = b"rdg-spv1";

pub(crate) fn encode<'a>(modules: impl IntoIterator<Item = (Key, &'a [u8])>) -> Vec<u8> {
    let mut bytes = MAGIC.to_vec();
    for (key, code) in modules {
        bytes.extend(key.to_le_bytes());
        bytes.extend((code.len() as u32).to_le_bytes());
        bytes.extend(code);
    }
    bytes.extend(XxHash3_128::oneshot(&bytes).to_le_bytes());
    bytes
}

/// None if the bytes are damaged or of another version.
pub(crate) fn decode(bytes: &[u8]) -> Option<Vec<(Key, &[u8])>> {
    let (body, checksum) = bytes.split_last_chunk()?;
    let mut rest = body.strip_prefix(MAGIC).filter(|_| XxHash3_128::oneshot(body) == u128::from_le_bytes(*checksum))?;
    let mut modules = Vec::new();
    while !rest.is_empty() {
        let (key, tail) = rest.split_first_chunk()?;
        let (length, tail) = tail.split_first_chunk()?;
        let (code, tail) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        modules.push((Key::from_le_bytes(*key), code));
        rest = tail;
    }
    Some(modules)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_truncation_and_every_flipped_bit_is_refused() {
        let modules = vec![(7, &b"first module"[..]), (u128::MAX, &b""[..])];
        let bytes = encode(modules.clone());
        assert_eq!(decode(&bytes), Some(modules));
        for length in 0..bytes.len() {
            assert_eq!(decode(&bytes[..length]), None);
        }
        for bit in 0..bytes.len() * 8 {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(decode(&damaged), None);
        }
    }
}
