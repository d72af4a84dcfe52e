mod rig;
mod silicon;
