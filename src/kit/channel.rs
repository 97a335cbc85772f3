//! A channel is a source of releases. This module says which ones to try, and in what order.

use anyhow::Result;

use crate::support::error::refuse;
use crate::support::words::words;

words! {
    /// Where a missing release comes from.
    pub enum Channel {
        Official = "official",
        Wheel = "wheel",
    }
}

impl Channel {
    /// The channels to try. `FBLAB_FETCH` overrides those that the matrix has `configured`.
    pub fn in_order(configured: Option<Vec<Self>>) -> Result<Vec<Self>> {
        match std::env::var("FBLAB_FETCH") {
            Ok(list) if !list.trim().is_empty() => parse_list(&list),
            _ => Ok(configured.unwrap_or_else(|| Self::ALL.to_vec())),
        }
    }
}

fn parse_list(list: &str) -> Result<Vec<Channel>> {
    if list.trim().eq_ignore_ascii_case("none") {
        return Ok(Vec::new());
    }
    list.split([',', ' '])
        .filter(|word| !word.is_empty())
        .map(str::parse)
        .collect::<Result<_, String>>()
        .map_err(|remedy| refuse(format!("FBLAB_FETCH is `{list}`"), remedy))
}

/// The channels that are worth trying. Wheels have no tools.
pub fn useful(channels: &[Channel], needs_tools: bool) -> Vec<Channel> {
    if needs_tools && channels.contains(&Channel::Official) {
        vec![Channel::Official]
    } else {
        channels.to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::Channel::{Official, Wheel};
    use super::*;

    #[test]
    fn a_list_keeps_its_order_and_may_be_none() {
        assert_eq!(parse_list("Wheel, official").unwrap(), [Wheel, Official]);
        assert_eq!(parse_list(" NONE ").unwrap(), []);
        let error = parse_list("weel").unwrap_err();
        assert_eq!(error.to_string(), "FBLAB_FETCH is `weel`");
    }

    #[test]
    fn a_lab_that_needs_tools_tries_a_wheel_only_if_there_is_nothing_else() {
        assert_eq!(useful(&[Wheel, Official], false), [Wheel, Official]);
        assert_eq!(useful(&[Wheel, Official], true), [Official]);
        assert_eq!(useful(&[Wheel], true), [Wheel]);
    }
}
