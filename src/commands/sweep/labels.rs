//! Finds each dot's name a place in a plot where it hides nothing.

/// In pixels.
type Pixel = (i32, i32);

const LINE_HEIGHT: i32 = 12;
/// That of a wide sans-serif font, so that names do not meet in any viewer.
const CHARACTER_WIDTH: f64 = 6.2;
const DOT_RADIUS: i32 = 4;
/// The most lines that a name moves up or down from its dot.
const MAX_LINES_AWAY: i32 = 6;
pub(super) const MAX_CHARACTERS: usize = 48;

#[derive(Clone, Copy, Debug)]
pub(super) struct Area {
    pub(super) top_left: Pixel,
    pub(super) bottom_right: Pixel,
}

impl Area {
    fn overlaps(self, other: Self) -> bool {
        let starts_before = |one: Self, other: Self| {
            one.top_left.0 < other.bottom_right.0 && one.top_left.1 < other.bottom_right.1
        };
        starts_before(self, other) && starts_before(other, self)
    }

    fn holds(self, other: Self) -> bool {
        let in_order = |one: Pixel, other: Pixel| one.0 <= other.0 && one.1 <= other.1;
        in_order(self.top_left, other.top_left) && in_order(other.bottom_right, self.bottom_right)
    }
}

/// The places that are taken in a plot.
pub(super) struct Room {
    frame: Area,
    taken: Vec<Area>,
}

impl Room {
    pub(super) fn new(frame: Area, dots: impl Iterator<Item = Pixel>) -> Self {
        let around = |(x, y): Pixel| Area {
            top_left: (x - DOT_RADIUS, y - DOT_RADIUS),
            bottom_right: (x + DOT_RADIUS, y + DOT_RADIUS),
        };
        let taken = dots.map(around).collect();
        Self { frame, taken }
    }

    /// Takes the free place nearest to `dot`, and gives the middle of its edge that faces the dot.
    pub(super) fn take(&mut self, dot: Pixel, name: &str) -> Option<Pixel> {
        let width = (name.chars().count() as f64 * CHARACTER_WIDTH) as i32;
        let lines = (0..=2 * MAX_LINES_AWAY).flat_map(|half_lines| [half_lines, -half_lines]);
        let mut places = lines.flat_map(|half_lines| {
            let y = dot.1 + half_lines * LINE_HEIGHT / 2;
            // One that has moved leaves room for a line to its dot.
            let gap = if half_lines == 0 { 8 } else { 22 };
            [(dot.0 + gap, 0), (dot.0 - gap, width)].map(|(x, before)| {
                let area = Area {
                    top_left: (x - before, y - LINE_HEIGHT / 2),
                    bottom_right: (x - before + width, y + LINE_HEIGHT / 2),
                };
                ((x, y), area)
            })
        });
        let (edge, area) = places.find(|&(_, area)| {
            self.frame.holds(area) && !self.taken.iter().any(|other| other.overlaps(area))
        })?;
        self.taken.push(area);
        Some(edge)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_one_spot_get_places_of_their_own_until_none_is_left() {
        let frame = Area {
            top_left: (0, 0),
            bottom_right: (200, 60),
        };
        let mut room = Room::new(frame, [(190, 30)].into_iter());
        let places: Vec<_> = std::iter::from_fn(|| room.take((190, 30), "64x64x32")).collect();
        let rows = [(182, 30), (168, 42), (168, 18), (168, 54), (168, 6)];
        assert_eq!(places, rows);
    }
}
