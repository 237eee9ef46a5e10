//! The choice of instruction set, made once at run time.

use std::sync::LazyLock;

use fearless_simd::Level;

use crate::Result;
use crate::error::invalid;

const OVERRIDE: &str = "MARGRAVE_SIMD";

/// `None` if the override names a set that this processor lacks.
static CHOSEN: LazyLock<Option<(&str, Level)>> = LazyLock::new(|| {
    let wanted = std::env::var(OVERRIDE).unwrap_or_default();
    levels().find(|(name, _)| wanted.is_empty() || *name == wanted)
});

/// Evaluates `$body` with `$simd` bound to the chosen instruction set. Only code inlined into
/// the body is compiled for it.
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::simd::level::chosen(), $simd => $body)
    };
}
pub(crate) use vectorized;

#[inline]
pub(crate) fn chosen() -> Level {
    #[cfg(test)]
    if let Some(level) = FORCED.get() {
        return level;
    }
    CHOSEN.map_or(Level::fallback(), |(_, level)| level)
}

/// The name of the instruction set in use.
pub fn instruction_set() -> Result<&'static str> {
    let unknown = || invalid!("{OVERRIDE} must be one of {} here", available().join(", "));
    CHOSEN.map(|(name, _)| name).ok_or_else(unknown)
}

/// The names of this processor's instruction sets, best first.
pub fn available() -> Vec<&'static str> {
    levels().map(|(name, _)| name).collect()
}

fn levels() -> impl Iterator<Item = (&'static str, Level)> {
    [
        #[cfg(target_arch = "x86_64")]
        ("avx512", Level::new().as_avx512().map(Level::Avx512)),
        #[cfg(target_arch = "x86_64")]
        ("avx2", Level::new().as_avx2().map(Level::Avx2)),
        #[cfg(target_arch = "x86_64")]
        ("sse4.2", Level::new().as_sse4_2().map(Level::Sse4_2)),
        #[cfg(target_arch = "aarch64")]
        ("neon", Level::new().as_neon().map(Level::Neon)),
        ("scalar", Some(Level::fallback())),
    ]
    .into_iter()
    .filter_map(|(name, level)| Some((name, level?)))
}

#[cfg(test)]
thread_local!(static FORCED: std::cell::Cell<Option<Level>> = const { std::cell::Cell::new(None) });

/// Runs `test` once with each of this processor's instruction sets chosen for the calling thread.
#[cfg(test)]
pub(crate) fn on_every_instruction_set(mut test: impl FnMut()) {
    for (name, level) in levels() {
        println!("with {name}");
        FORCED.set(Some(level));
        test();
    }
    FORCED.set(None);
}
