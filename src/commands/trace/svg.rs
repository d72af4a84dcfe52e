//! The few SVG elements that a timeline needs. Lengths are in pixels.

use std::fmt::Write;

/// How a piece of text is set.
#[derive(Clone, Copy)]
pub(super) struct Font {
    pub(super) size: u8,
    pub(super) bold: bool,
    pub(super) colour: &'static str,
    /// `start`, `middle` or `end`.
    pub(super) anchor: &'static str,
}

#[derive(Default)]
pub(super) struct Svg(String);

impl Svg {
    fn element(&mut self, text: std::fmt::Arguments) {
        writeln!(self.0, "{text}").expect("a string takes any text");
    }

    pub(super) fn text(&mut self, x: f64, baseline: f64, font: Font, text: &str) {
        let Font {
            size,
            bold,
            colour,
            anchor,
        } = font;
        let weight = if bold { r#" font-weight="bold""# } else { "" };
        self.element(format_args!(
            r#"<text x="{x:.1}" y="{baseline:.1}" font-size="{size}"{weight} fill="{colour}" text-anchor="{anchor}">{}</text>"#,
            escape(text)
        ));
    }

    pub(super) fn rect(&mut self, x: f64, y: f64, width: f64, height: f64, colour: &str) {
        self.element(format_args!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{colour}"/>"#
        ));
    }

    /// Bars that stand on `baseline`, side by side from `left`, given as (right edge, height).
    pub(super) fn bars(
        &mut self,
        left: f64,
        baseline: f64,
        bars: impl Iterator<Item = (f64, f64)>,
        colour: &str,
    ) {
        let mut path = format!("M{left:.1} {baseline:.1}");
        let mut bars = bars
            .map(|(right, height)| (right, height.round()))
            .peekable();
        while let Some((right, height)) = bars.next() {
            if bars.peek().is_none_or(|next| next.1 != height) {
                path += &format!("V{}H{right:.1}", baseline - height);
            }
        }
        self.element(format_args!(
            r#"<path d="{path}V{baseline:.1}Z" fill="{colour}"/>"#
        ));
    }

    /// The document, on a white ground so that it reads on dark pages too.
    pub(super) fn finish(self, width: f64, height: f64) -> String {
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"Helvetica, Arial, sans-serif\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
            self.0
        )
    }
}

/// `text` as XML character data, which has no way to hold most control characters.
fn escape(text: &str) -> String {
    let is_illegal = |c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}');
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(is_illegal, "\u{FFFD}")
}
