//! The rates of points that are all of one size, as bars with the fastest on top.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::plot::{Drawing, Plot, font, style_of};

const MAX_BARS: usize = 60;
/// In pixels.
const WIDTH: u32 = 960;
const ROW_HEIGHT: i32 = 22;
const TITLE_HEIGHT: i32 = 60;
/// That of a name in a wide sans-serif font.
const CHARACTER_WIDTH: i32 = 8;
/// What the figure after the longest bar needs.
const RIGHT_MARGIN: i32 = 90;

pub(super) fn render(plot: &Plot, svg: &mut String) -> Drawing {
    let mut bars = Vec::new();
    for (index, series) in plot.series.iter().enumerate() {
        let rates = series.dots.iter().map(|dot| dot.1);
        bars.extend(
            rates
                .zip(series.names)
                .map(|(rate, name)| (rate, name, index)),
        );
    }
    bars.sort_by(|one, other| other.0.total_cmp(&one.0));
    let left_out = (bars.len() > MAX_BARS)
        .then(|| format!("The fastest {MAX_BARS} of {}; the CSV has all.", bars.len()));
    bars.truncate(MAX_BARS);

    let bottom = TITLE_HEIGHT + ROW_HEIGHT * bars.len() as i32;
    let size = (WIDTH, bottom as u32 + plot.footer_height());
    let area = SVGBackend::with_string(svg, size).into_drawing_area();
    area.fill(&WHITE)?;
    area.draw_text(
        &plot.title,
        &font(24, BLACK, HPos::Center),
        (WIDTH as i32 / 2, 28),
    )?;
    let longest = bars.iter().map(|bar| bar.1.chars().count()).max();
    let left = 30 + CHARACTER_WIDTH * longest.unwrap_or(0) as i32;
    let scale = f64::from(WIDTH as i32 - RIGHT_MARGIN - left) / bars[0].0;
    for (row, &(rate, name, series)) in (0..).zip(&bars) {
        let (y, right) = (
            TITLE_HEIGHT + ROW_HEIGHT * row + 8,
            left + (rate * scale) as i32,
        );
        area.draw_text(name, &font(16, BLACK, HPos::Right), (left - 8, y))?;
        area.draw(&Rectangle::new(
            [(left, y - 8), (right + 1, y + 8)],
            style_of(series).1,
        ))?;
        area.draw_text(
            &format!("{rate:.1}"),
            &font(16, BLACK, HPos::Left),
            (right + 8, y),
        )?;
    }
    plot.draw_footer(&area, bottom, left_out)?;
    area.present()
}
