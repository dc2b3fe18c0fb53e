//! Bench.

use crate::measure::Bench;

pub(crate) fn measure(_bench: &Bench) -> anyhow::Result<()> {
    Ok(())
}
