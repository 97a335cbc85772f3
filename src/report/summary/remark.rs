//! One item of a summary, in two lengths.

use crate::report::formats::blocks::{Point, Tone};

/// A remark is one item of a summary. Its text stands alone, without its label and its advice.
pub struct Remark {
    pub point: Point,
    /// What a report with little room says instead of the text and the advice.
    pub gist: String,
}

impl Remark {
    pub fn new(text: String, gist: String) -> Self {
        Self {
            point: Point::plain(text),
            gist,
        }
    }

    /// Makes a remark that is short enough as it is.
    pub fn short(text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(text.clone(), text)
    }

    pub fn labelled(mut self, label: &str, tone: Tone) -> Self {
        self.point.label = Some(label.to_owned());
        self.point.tone = Some(tone);
        self
    }

    pub fn advising(mut self, advice: &str) -> Self {
        self.point.advice = Some(advice.to_owned());
        self
    }

    pub fn shortened(&self) -> Point {
        Point {
            text: self.gist.clone(),
            advice: None,
            ..self.point.clone()
        }
    }
}
