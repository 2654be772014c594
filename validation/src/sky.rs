//! The exact SH, brightness and GGX convolution of a panorama, in double precision and by brute force.
//!
//! It shares nothing with the sky light. Radiance is constant over each pixel.

use std::f64::consts::{PI, TAU};

use rdg::glam::{DVec3, dvec3};

/// Narrower lobes measure mostly how a panorama is interpolated, so they are not scored.
const MIN_ROUGHNESS: f64 = 0.05;
/// About how many texels of a large mip are compared.
const SAMPLES: usize = 96;

#[derive(Clone, Copy)]
struct Pixel {
    direction: DVec3,
    area: f64,
    radiance: DVec3,
}

/// A panorama to measure against.
pub struct Reference {
    width: usize,
    height: usize,
    pixels: Vec<Pixel>,
    /// The pixels with the most light.
    brightest: Vec<Pixel>,
}

/// The exact values of some texels of each scored mip.
pub struct Exact(Vec<Vec<Sample>>);

struct Sample {
    mip: usize,
    index: usize,
    /// How many texels it stands for.
    weight: f64,
    value: DVec3,
}

/// The direction through the centre of a pixel of a panorama, and the pixel's solid angle.
pub fn panorama_cell(x: usize, y: usize, width: usize, height: usize) -> (DVec3, f64) {
    let (longitude, row) = (((x as f64 + 0.5) / width as f64 - 0.5) * TAU, PI / height as f64);
    let (sin, cos) = ((y as f64 + 0.5) * row).sin_cos();
    (dvec3(sin * longitude.cos(), cos, sin * longitude.sin()), 2.0 * sin * (row / 2.0).sin() * TAU / width as f64)
}

/// The direction through the centre of a texel of a cube, counted by face, row and column.
pub fn cube_direction(index: usize, size: usize) -> DVec3 {
    let [s, t] = [index % size, index / size % size].map(|i| (2 * i + 1) as f64 / size as f64 - 1.0);
    let faces = [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]];
    DVec3::from(faces[index / (size * size)]).normalize()
}

/// The nine SH basis functions at a unit direction.
pub fn sh_basis(DVec3 { x, y, z }: DVec3) -> [f64; 9] {
    let norm = |numerator: f64| (numerator / (4.0 * PI)).sqrt();
    let (one, two) = (norm(3.0), norm(15.0));
    let zonal = norm(1.25) * (3.0 * z * z - 1.0);
    [
        norm(1.0),
        -one * y,
        one * z,
        -one * x,
        two * x * y,
        -two * y * z,
        zonal,
        -two * x * z,
        0.5 * two * (x * x - y * y),
    ]
}

/// The relative L2 distance between two sets of SH.
pub fn sh_error(got: [DVec3; 9], want: [DVec3; 9]) -> f64 {
    let difference: f64 = got.iter().zip(want).map(|(got, want)| got.distance_squared(want)).sum();
    (difference / want.iter().map(|term| term.length_squared()).sum::<f64>()).sqrt()
}

/// D times NoL up to a factor, where N = V and so NoH^2 = (1 + NoL) / 2.
fn lobe(no_l: f64, alpha: f64) -> f64 {
    let root = 1.0 + (alpha * alpha - 1.0) * (1.0 + no_l) / 2.0;
    if no_l > 0.0 { no_l / (root * root) } else { 0.0 }
}

fn rgb([r, g, b, _]: [f32; 4]) -> DVec3 {
    dvec3(r.into(), g.into(), b.into())
}

impl Reference {
    /// From RGBA pixels in rows of `width`, the top row first.
    pub fn new(width: u32, pixels: &[[f32; 4]]) -> Self {
        let (width, height) = (width as usize, pixels.len() / width as usize);
        let pixel = |(index, &rgba)| {
            let (direction, area) = panorama_cell(index % width, index / width, width, height);
            Pixel { direction, area, radiance: rgb(rgba) }
        };
        let pixels: Vec<Pixel> = pixels.iter().enumerate().map(pixel).collect();
        let mut order: Vec<_> =
            pixels.iter().map(|pixel| -pixel.radiance.element_sum() * pixel.area).zip(&pixels).collect();
        let count = 32.min(order.len() - 1);
        let brightest =
            order.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0)).0.iter().map(|pair| *pair.1).collect();
        Self { width, height, pixels, brightest }
    }

    /// The SH of radiance, after each direction is moved by `place`.
    pub fn sh(&self, place: impl Fn(DVec3) -> DVec3) -> [DVec3; 9] {
        let mut sh = [DVec3::ZERO; 9];
        for pixel in &self.pixels {
            for (sum, basis) in sh.iter_mut().zip(sh_basis(place(pixel.direction))) {
                *sum += pixel.radiance * (pixel.area * basis);
            }
        }
        sh
    }

    /// The mean radiance over the sphere.
    pub fn mean(&self) -> DVec3 {
        self.pixels.iter().map(|pixel| pixel.radiance * pixel.area).sum::<DVec3>() / (4.0 * PI)
    }

    /// The normalised GGX convolution about a unit direction.
    pub fn convolve(&self, normal: DVec3, roughness: f64) -> DVec3 {
        let (alpha, pitch) = (roughness * roughness, (PI / self.height as f64).max(TAU / self.width as f64));
        // Near the peak, a pixel is cut until the lobe is flat over each piece.
        let (cuts, near) = (((4.0 * pitch / alpha).ceil() as usize).min(16), (8.0 * pitch).min(PI).cos());
        // Spelled out in scalars, as this loop runs unoptimised under `cargo test`.
        let (mut r, mut g, mut b, mut total, mut index) = (0.0, 0.0, 0.0, 0.0, 0);
        let pixels = &self.pixels[..];
        let count = pixels.len();
        while index < count {
            let Pixel { direction, area, radiance } = &pixels[index];
            let no_l = direction.x * normal.x + direction.y * normal.y + direction.z * normal.z;
            if no_l > 0.0 {
                let weight =
                    if no_l > near { self.integrate(index, cuts, normal, alpha) } else { lobe(no_l, alpha) * *area };
                r += radiance.x * weight;
                g += radiance.y * weight;
                b += radiance.z * weight;
                total += weight;
            }
            index += 1;
        }
        dvec3(r, g, b) / total
    }

    fn integrate(&self, index: usize, cuts: usize, normal: DVec3, alpha: f64) -> f64 {
        let (left, top) = (index % self.width * cuts, index / self.width * cuts);
        let piece = |i| panorama_cell(left + i % cuts, top + i / cuts, self.width * cuts, self.height * cuts);
        (0..cuts * cuts).map(piece).map(|(direction, area)| lobe(direction.dot(normal), alpha) * area).sum()
    }

    /// Convolves a sample of the texels of a cube of `size` whose mips have this roughness.
    pub fn exact(&self, size: u32, roughness: &[f32]) -> Exact {
        let scored = roughness.iter().map(|&r| f64::from(r)).enumerate().filter(|&(_, r)| r >= MIN_ROUGHNESS);
        Exact(scored.map(|(mip, roughness)| self.sample(mip, size as usize >> mip, roughness)).collect())
    }

    /// A sun puts most of a mip's light in a few texels, so half of the sample follows the brightest pixels.
    fn sample(&self, mip: usize, size: usize, roughness: f64) -> Vec<Sample> {
        let glow = |index| {
            let normal = cube_direction(index, size);
            let light = |pixel: &Pixel| {
                pixel.radiance.x * pixel.area * lobe(pixel.direction.dot(normal), roughness * roughness)
            };
            self.brightest.iter().map(light).sum::<f64>() + f64::MIN_POSITIVE
        };
        let glows: Vec<f64> = (0..6 * size * size).map(glow).collect();
        let (total, count) = (glows.iter().sum::<f64>(), glows.len() as f64);
        let (mut samples, mut due) = (Vec::new(), 0.37);
        for (index, glow) in glows.into_iter().enumerate() {
            let chance = if count <= SAMPLES as f64 {
                1.0
            } else {
                (0.5 * SAMPLES as f64 * (1.0 / count + glow / total)).min(1.0)
            };
            due += chance;
            if due >= 1.0 {
                due -= 1.0;
                samples.push(Sample {
                    mip,
                    index,
                    weight: 1.0 / chance,
                    value: self.convolve(cube_direction(index, size), roughness),
                });
            }
        }
        samples
    }
}

impl Exact {
    /// The mean over the scored mips of the relative L1 error of `texel(mip, index)`.
    pub fn error(&self, texel: impl Fn(usize, usize) -> [f32; 4]) -> f64 {
        let of_mip = |samples: &Vec<Sample>| {
            let sum =
                |of: &dyn Fn(&Sample) -> DVec3| samples.iter().map(|s| s.weight * of(s).element_sum()).sum::<f64>();
            sum(&|s| (rgb(texel(s.mip, s.index)) - s.value).abs()) / sum(&|s| s.value)
        };
        self.0.iter().map(of_mip).sum::<f64>() / self.0.len() as f64
    }
}
