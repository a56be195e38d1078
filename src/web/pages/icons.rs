//! Line icons on a 20 by 20 grid.

use maud::{Markup, Render, html};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Icon(&'static str);

pub(super) const PULSE: Icon = Icon("M2 10.5h3.5L8 4l4 12 2.5-5.5H18");
pub(super) const STACK: Icon = Icon("M10 3l7 3.5-7 3.5-7-3.5zM3 10l7 3.5 7-3.5M3 13.5l7 3.5 7-3.5");
pub(super) const SERVER: Icon = Icon("M3 3.5h14v5H3zM3 11.5h14v5H3zM6 6h.5M6 14h.5");
pub(super) const CLOCK: Icon = Icon("M3 10a7 7 0 1014 0 7 7 0 10-14 0M10 6v4l2.5 2");
pub(super) const AGAIN: Icon = Icon("M16.5 11a6.5 6.5 0 11-1.5-5.2L17 8M17 3.5V8h-4.5");
pub(super) const CROSSED: Icon = Icon("M3 10a7 7 0 1014 0 7 7 0 10-14 0M7.5 7.5l5 5M12.5 7.5l-5 5");
pub(super) const CALENDAR: Icon = Icon("M3.5 5h13v11.5h-13zM3.5 9h13M7 3v3M13 3v3");
pub(super) const BARS: Icon = Icon("M4.5 16.5v-6M10 16.5v-13M15.5 16.5v-9");
pub(super) const GRID: Icon =
    Icon("M3.5 3.5h5v5h-5zM11.5 3.5h5v5h-5zM3.5 11.5h5v5h-5zM11.5 11.5h5v5h-5z");
pub(super) const BOXES: Icon = Icon("M3 4h14v4H3zM4.5 8v8.5h11V8M8 11.5h4");
pub(super) const CHAIN: Icon = Icon("M2 8h4v4H2zM14 8h4v4h-4zM6 10h8M9.5 7.5L12 10l-2.5 2.5");
pub(super) const HOURGLASS: Icon = Icon("M5 3h10M5 17h10M6.5 3v3l7 8v3M13.5 3v3l-7 8v3");
pub(super) const LABEL: Icon = Icon("M3 3h6.5l7.5 7.5-6.5 6.5L3 9.5zM6.5 6.5h.1");
pub(super) const LENS: Icon = Icon("M3.5 9a5.5 5.5 0 1011 0 5.5 5.5 0 10-11 0M13 13l4 4");
pub(super) const TICK: Icon = Icon("M4 10.5l4 4 8-9");
pub(super) const WARNING: Icon = Icon("M10 3l8 13.5H2zM10 8.5v3M10 14v.1");

impl Render for Icon {
    fn render(&self) -> Markup {
        html! { svg.icon viewBox="0 0 20 20" aria-hidden="true" { path d=(self.0) {} } }
    }
}
