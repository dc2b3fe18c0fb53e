//! Decision memory.
