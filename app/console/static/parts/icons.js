// Every state has a shape as well as a colour.

import { svg } from "../dom.js";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const PATHS = {
  tick: "M4.5 12.5l5 5 10-11",
  cross: "M6 6l12 12M18 6L6 18",
  dash: "M7 12h10",
  query: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.7 2.2c-.8.4-1.2 1-1.2 1.8M12 17v.01`,
  barred: `${RING}M5.7 5.7l12.6 12.6`,
  warning: "M12 3.5L2.5 20h19zM12 10v4M12 17v.01",
  flask: "M9 3h6M10 3v6l-5.5 10a1.3 1.3 0 0 0 1.2 2h12.6a1.3 1.3 0 0 0 1.2-2L14 9V3M7 15h10",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5",
  wave: "M2 18c2.5 0 2.5-5 4.5-5s2 4 3.5 4c2.5 0 2.5-11 5-11s2.5 10 7 10",
};

export const icon = (name) =>
  svg.svg(
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg.path({ d: PATHS[name] }),
  );
