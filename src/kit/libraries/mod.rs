//! A Linux kit gets the shared libraries that this system lacks, inside the kit's own `lib` folder.

mod distribution;
mod packages;
mod supply;
mod system;
