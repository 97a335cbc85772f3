//! Blocks hold what a report says, and each format draws any blocks. Nothing here knows of labs.

pub mod blocks;
pub mod html;
pub mod markdown;
pub mod scale;
pub mod terminal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum OutputFormat {
    Table,
    #[value(alias = "markdown")]
    Md,
    Html,
    Json,
}
