mod chess;
mod pipeline;
mod rig;
mod silicon;
