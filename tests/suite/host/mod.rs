//! Real Claude Code, after a real install into a throwaway home, against the scripted API.

mod main_job;
mod rig;
