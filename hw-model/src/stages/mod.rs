//! The stages of the pipelines. A draw goes through `geometry`, `setup`, `raster`, `fragment` and `rop`.

pub mod bvh;
pub mod compute;
pub mod copy;
pub mod fragment;
pub mod geometry;
pub mod raster;
pub mod rays;
pub mod rop;
pub mod setup;
pub mod state;
pub mod workgroup;
